//! Fits a schema to the table that it feeds, which decides order, spelling, nullability and widths.

use std::collections::HashMap;

use serde_json::json;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::closest;

use super::{Column, DataType, Draw, Schema, path_of};

impl Schema {
    /// The same values in the table's own layout, or each reason why they do not fit it.
    pub fn fit_to(&self, table: &Schema) -> Result<Schema, Problems> {
        let mut problems = Problems::default();
        let columns = fit_fields(&self.columns, &table.columns, "", &mut problems);
        if columns.is_empty() {
            return Err(problems);
        }
        let fitted = Schema { columns, ..self.clone() }.resolve(Problems::default());
        let in_table = |mismatch| mismatch + " (going by the table's definition)";
        let fitted = problems.note_all(fitted.map_err(|it| it.0.into_iter().map(in_table).collect()));
        problems.or_some(fitted.map(|fitted| Schema { warnings: self.warnings.clone(), ..fitted }))
    }
}

fn fit_fields(ours: &[Column], theirs: &[Column], parent: &str, problems: &mut Problems) -> Vec<Column> {
    let mut unmatched: HashMap<String, &Column> =
        ours.iter().map(|column| (column.name.to_ascii_lowercase(), column)).collect();
    let (mut fitted, mut unfilled) = (Vec::new(), Vec::new());
    for their in theirs {
        let path = path_of(parent, &their.name);
        if let Some(our) = unmatched.remove(&their.name.to_ascii_lowercase()) {
            fitted.push(fit_column(our, their, &path, problems));
            continue;
        }
        unfilled.push(their.name.as_str());
        if their.required {
            problems.push_at(&path, "is NOT NULL in the table, but the schema does not fill it");
        } else if !parent.is_empty() {
            // Arrow may skip a column, but not a field of a struct.
            let mut always_null = their.clone();
            always_null.set(json!({"nullable": true, "null_probability": 1}));
            fitted.push(always_null);
        }
    }
    for our in ours.iter().filter(|our| unmatched.contains_key(&our.name.to_ascii_lowercase())) {
        let advice = match closest(&our.name, unfilled.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => r#"remove it, or add "omit": true"#.to_owned(),
        };
        problems.push_at(
            &path_of(parent, &our.name),
            format!("the table has no such column to write to; {advice}"),
        );
    }
    fitted
}

fn fit_column(our: &Column, their: &Column, path: &str, problems: &mut Problems) -> Column {
    let mut part =
        |our: &Column, their: &Column| Box::new(fit_column(our, their, &path_of(path, &our.name), problems));
    let data_type = match (&our.data_type, &their.data_type) {
        (DataType::Array(our), DataType::Array(their)) => DataType::Array(part(our, their)),
        (DataType::Map { key, value }, DataType::Map { key: their_key, value: their_value }) => {
            DataType::Map { key: part(key, their_key), value: part(value, their_value) }
        }
        (DataType::Struct(ours), DataType::Struct(theirs)) => {
            DataType::Struct(fit_fields(ours, theirs, path, problems))
        }
        (ours @ DataType::Variant(_), DataType::Variant(_)) => ours.clone(),
        (ours, theirs) if are_compatible(ours, theirs) => theirs.clone(),
        (ours, theirs) => {
            problems.push_at(
                path,
                format!("is {} in the schema, but {} in the table", ours.name(), theirs.name()),
            );
            ours.clone()
        }
    };
    let mut fitted = Column {
        options: our.options.clone(),
        hidden: our.hidden.clone(),
        ..Column::unresolved(&their.name, data_type, their.required)
    };
    if fitted.data_type != our.data_type {
        keep_default_range(&mut fitted, our);
    }
    fitted
}

/// Keeps the schema's range where the table's type holds it, since that type has other defaults.
fn keep_default_range(fitted: &mut Column, our: &Column) {
    match (our.recipe.draw.plain(), &fitted.data_type) {
        (Draw::Integer(numbers), data_type) => {
            let (min, max) = (numbers.bounds.min, numbers.bounds.max);
            if data_type.integer_bounds().is_some_and(|limits| limits.contains(&min) && limits.contains(&max))
            {
                fitted.set(json!({"min": min, "max": max}));
            }
        }
        (Draw::Text { prefix, length, .. }, DataType::String(width))
            if width.holds(prefix.chars().count() + length.max) =>
        {
            fitted.set(json!({"min_length": length.min, "max_length": length.max}));
        }
        _ => {}
    }
}

fn are_compatible(ours: &DataType, theirs: &DataType) -> bool {
    use DataType::*;
    match (ours, theirs) {
        (Byte | Short | Int | Long, Byte | Short | Int | Long)
        | (Float | Double, Float | Double)
        | (Decimal { .. }, Decimal { .. })
        | (String(_), String(_))
        | (Timestamp | TimestampNtz, Timestamp | TimestampNtz) => true,
        _ => ours == theirs,
    }
}
