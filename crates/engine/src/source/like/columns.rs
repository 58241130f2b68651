//! Writes fields as the columns of a schema file.

use serde_json::{Map, Value, json};

use super::dependence::{Category, deciders};
use super::field::{Cell, Field, Kind};
use super::personal::Secrets;
use super::sample::Datum;
use super::text::Text;
use super::times::{RowTime, Times};
use super::{numbers, quantiles};

const MAX_COLLECTION: usize = 100_000;
const MAX_BINARY: usize = 16 << 20;
/// Of a column that others follow.
const MAX_CHOICES: usize = 30;
const MAX_CATEGORIES: usize = 30;

pub struct Learner<'a> {
    pub secrets: &'a Secrets,
    pub row_time: &'a RowTime,
    /// How many rows of the input each of the sample stands for.
    pub thinning: f64,
    /// By how many bytes all the values of a column may be off, for the sake of a `format`.
    pub spare_bytes: f64,
}

/// One of the columns that stand side by side, while its options are worked out.
struct Sibling<'a> {
    field: &'a Field<'a>,
    /// `None` where its value has no effect.
    cells: Vec<Option<Cell<'a>>>,
    text: Option<Text<'a>>,
    options: Value,
    may_follow: bool,
}

impl Learner<'_> {
    /// The fields of a struct, a variant or the row, and the hidden ones that their times need.
    pub fn fields(&self, owner: &Field) -> Vec<Value> {
        let times = self.row_time.relate(&owner.parts);
        let mut gaps = Vec::new();
        for (time, (name, values)) in times.iter().filter_map(|it| Some((it, it.gap.as_ref()?))) {
            let field = &owner.parts[time.index];
            let cells = field
                .cells
                .iter()
                .zip(values)
                .map(|(it, gap)| Some(Cell { row: it.row, value: gap.as_ref()? }));
            let cells = Vec::from_iter(cells);
            gaps.push((field.beside(name.clone(), cells.iter().flatten().copied().collect()), cells));
        }
        let mut siblings = Vec::new();
        for (index, field) in owner.parts.iter().enumerate() {
            siblings.push(match times.iter().find(|it| it.index == index) {
                Some(time) => {
                    // A gap that is null makes the time null.
                    let nulls = if time.gap.is_some() { json!({}) } else { nulls(field, &field.cells) };
                    let options = merged([time.options.clone(), nulls]);
                    Sibling { field, cells: Vec::new(), text: None, options, may_follow: false }
                }
                None => {
                    self.sibling(field, field.cells.iter().copied().map(Some).collect(), !field.in_collection)
                }
            });
        }
        siblings.extend(gaps.iter().map(|(field, cells)| self.sibling(field, cells.clone(), false)));

        let categories = siblings[..owner.parts.len()]
            .iter()
            .enumerate()
            .filter_map(|(it, sibling)| category(it, sibling));
        let categories = Vec::from_iter(categories.take(MAX_CATEGORIES));
        let followers = Vec::from_iter(siblings.iter().map(|it| it.may_follow.then_some(&it.cells[..])));
        let deciders = deciders(&followers, &categories);
        let column = |(index, sibling): (usize, &Sibling)| {
            let field = sibling.field;
            let options = match deciders[index] {
                Some(category) => self.cases(sibling, category, &siblings[category.column].field.name),
                // `cases` can follow only `choices`.
                None if field.kind == Kind::Boolean
                    && deciders.iter().flatten().any(|it| it.column == index) =>
                {
                    let count =
                        |flag| field.cells.iter().filter(|it| it.value.magnitude() == Some(flag)).count();
                    let choices = json!({"choices": [true, false], "weights": [count(1.0), count(0.0)]});
                    merged([choices, nulls(field, &field.cells)])
                }
                None => sibling.options.clone(),
            };
            let hidden = if index < owner.parts.len() { json!({}) } else { json!({"omit": true}) };
            merged([json!({"name": field.name}), self.column(field, options), hidden])
        };
        siblings.iter().enumerate().map(column).collect()
    }

    fn sibling<'f>(
        &'f self,
        field: &'f Field<'f>,
        cells: Vec<Option<Cell<'f>>>,
        may_be_unique: bool,
    ) -> Sibling<'f> {
        let text = (field.kind == Kind::Text).then(|| Text::new(field, self.secrets, self.spare_bytes));
        let unique = may_be_unique.then(|| numbers::unique(field, self.thinning)).flatten();
        let values = unique.unwrap_or_else(|| values(field, text.as_ref(), &field.cells, may_be_unique));
        let may_follow = values.get("unique").or(values.get("sequence")).is_none();
        Sibling { field, cells, text, options: merged([values, nulls(field, &field.cells)]), may_follow }
    }

    /// The options for each of a category's choices, and the column's own for the rows where that is null.
    fn cases(&self, sibling: &Sibling, category: &Category, name: &str) -> Value {
        let options = |group: usize| {
            let members = sibling.cells.iter().zip(&category.groups).filter(|(_, it)| **it == group);
            let cells = Vec::from_iter(members.filter_map(|(cell, _)| *cell));
            let values = values(sibling.field, sibling.text.as_ref(), &cells, false);
            (!cells.is_empty()).then(|| merged([values, nulls(sibling.field, &cells)]))
        };
        let has_nulls = category.groups.contains(&category.labels.len());
        let own = has_nulls.then(|| options(category.labels.len())).flatten().unwrap_or(json!({}));
        // A case would keep those of the column's options that it does not set.
        let unset: Value =
            own.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::Null)).collect();
        let case = |(group, label): (usize, &String)| {
            Some((label.clone(), merged([unset.clone(), options(group)?])))
        };
        let when: Value = category.labels.iter().enumerate().filter_map(case).collect();
        merged([own, json!({"cases": {"column": name, "when": when}})])
    }

    /// A column without its name.
    fn column(&self, field: &Field, options: Value) -> Value {
        let parts = match field.kind {
            Kind::Fields => json!({"fields": self.fields(field)}),
            Kind::Array => json!({"element": self.entry(&field.parts[0])}),
            Kind::Map => json!({"key": self.entry(&field.parts[0]), "value": self.entry(&field.parts[1])}),
            _ => json!({}),
        };
        merged([json!({"type": field.type_name, "required": field.required}), options, parts])
    }

    /// An array's element, or a map's key or value, which are never null.
    fn entry(&self, field: &Field) -> Value {
        let options =
            Times::of(field).map(|times| self.row_time.spread(field, &times)).unwrap_or_else(|| {
                let text =
                    (field.kind == Kind::Text).then(|| Text::new(field, self.secrets, self.spare_bytes));
                values(field, text.as_ref(), &field.cells, false)
            });
        self.column(field, options)
    }
}

/// The options that give the values of some of a field's cells.
fn values<'a>(field: &Field, text: Option<&Text<'a>>, cells: &[Cell<'a>], may_be_unique: bool) -> Value {
    let present = Vec::from_iter(cells.iter().copied().filter(|it| !it.value.is_null()));
    let magnitudes = present.iter().filter_map(|it| it.value.magnitude());
    match (field.kind, text) {
        _ if present.is_empty() => json!({}),
        (_, Some(text)) => text.options(&present, may_be_unique),
        (Kind::Boolean, _) => {
            json!({"true_probability": share(magnitudes.sum::<f64>() as usize, present.len())})
        }
        (Kind::Integer | Kind::Float | Kind::Decimal { .. }, _) => numbers::options(field, &present),
        (Kind::Binary, _) => quantiles::lengths(magnitudes, MAX_BINARY),
        (Kind::Array, _) => quantiles::lengths(magnitudes, MAX_COLLECTION),
        (Kind::Map, _) => {
            quantiles::lengths(present.iter().map(|it| field.entries_of(it) as f64), MAX_COLLECTION)
        }
        _ => json!({}),
    }
}

fn nulls(field: &Field, cells: &[Cell]) -> Value {
    match cells.iter().filter(|it| it.value.is_null()).count() {
        nulls if nulls == 0 || field.required => json!({}),
        nulls => json!({"nullable": true, "null_probability": share(nulls, cells.len())}),
    }
}

fn share(part: usize, all: usize) -> Value {
    quantiles::number((part as f64 / all as f64 * 1e5).round() / 1e5)
}

/// The sibling as a category, if it has a few choices and nothing else.
fn category(column: usize, sibling: &Sibling) -> Option<Category> {
    let label = |choice: &Value| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
    let labels = match sibling.field.kind {
        Kind::Boolean => vec!["true".to_owned(), "false".to_owned()],
        Kind::Text | Kind::Integer => sibling.options["choices"].as_array()?.iter().map(label).collect(),
        _ => return None,
    };
    let group = |cell: &Cell| {
        let position = |text: &str| labels.iter().position(|it| it == text);
        // A value that was too rare to be kept counts as the most frequent.
        match cell.value {
            Datum::Null => Some(labels.len()),
            Datum::Boolean(flag) => Some(usize::from(!flag)),
            Datum::Integer(number) => position(&number.to_string()),
            other => other.text().and_then(position),
        }
        .unwrap_or(0)
    };
    let groups =
        (2..=MAX_CHOICES).contains(&labels.len()).then(|| sibling.field.cells.iter().map(group).collect())?;
    Some(Category { column, labels, groups })
}

/// The entries of these objects, of which a later one replaces an earlier one.
fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let entries =
        objects.into_iter().flat_map(|it| if let Value::Object(entries) = it { entries } else { Map::new() });
    Value::Object(entries.collect())
}
