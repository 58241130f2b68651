//! Validates a schema, whatever it was read from: checks names and limits, and gives each column its recipe.

mod cases;
mod choices;
mod counter;
mod cycles;
pub(super) mod declarations;
mod draw;
mod incidents;
mod inference;
mod length;
mod mix;
mod names;
mod numbers;
mod options;
mod period;
mod pool;
mod quantiles;
mod references;
mod route;
mod size;
mod subjects;
mod unique;

use std::collections::HashMap;

use serde_json::json;
use zerobus_feeder_base::problems::Problems;

use self::draw::Placement;
use self::names::{Names, Scope};
use self::options::{Diagnostics, IGNORED_WITH_CHOICES, Options};
use super::{
    Column, DataType, Draw, MAX_COLUMNS, MAX_NESTING, Path, RawOptions, Recipe, Schema, Surroundings, path_of,
};

pub(super) const MAX_FIELDS_IN_ALL: usize = 20_000;
const MAX_NAME: usize = 255;
const MAX_ROW_MIB: usize = 64;
const MAX_CASES_MIB: usize = 8;

impl Schema {
    /// Columns as a reader found them.
    pub(super) fn unresolved(columns: Vec<Column>) -> Schema {
        Schema {
            columns,
            entities: 1,
            warnings: Vec::new(),
            hidden: Vec::new(),
            references: Vec::new(),
            filter: None,
            incident_filters: Vec::new(),
            surroundings: Surroundings::default(),
            options: RawOptions::new(),
        }
    }

    /// Checks the columns and gives each its recipe. The reader's `problems` are reported with the rest.
    pub(super) fn resolve(self, problems: Problems) -> Result<Schema, Problems> {
        let Schema { columns, hidden, surroundings, options: written, .. } = self;
        let mut diagnostics = Diagnostics { problems, warnings: Problems::default() };
        let mut options = Options::new(&written, "", &mut diagnostics);
        let entities = options.whole("entities", 1, i64::MAX).unwrap_or(1).unsigned_abs();
        let has_entities = options.has("entities");
        options.allow(["columns"]);
        options.finish(&[], "");

        let problems = &mut diagnostics.problems;
        if columns.is_empty() {
            problems.push_at("", "the schema has no column to fill");
        } else if columns.len() > MAX_COLUMNS {
            problems.push_at(
                "",
                format!("there are {} columns, and Zerobus takes at most {MAX_COLUMNS}", columns.len()),
            );
        }
        let mut cases_bytes = 0_usize;
        for column in columns.iter().chain(&hidden) {
            cases_bytes = cases_bytes.saturating_add(cases::expanded_bytes(column, 1));
            if cases_bytes > MAX_CASES_MIB << 20 {
                let problem = format!(
                    "with each case written out in full, the schema would pass the limit of {MAX_CASES_MIB} MiB; \
                     use fewer cases, or fewer within each other"
                );
                problems.push_at(&path_of("", &column.name), problem);
                return Err(diagnostics.problems);
            }
        }
        let mut row = Column { hidden, ..Column::unresolved("", DataType::Struct(columns), true) };
        let references = references::declared(&row, &surroundings, &mut diagnostics);
        if !inference::infer_types(&mut row, &references, &surroundings, &mut diagnostics.problems) {
            return Err(diagnostics.problems);
        }
        let names = Names { row: &row.clone(), references: &references, surroundings: &surroundings };
        let mut resolver = Resolver { diagnostics, has_entities, seen: 0, names, path: Path::new() };
        resolver.fields(&mut row, "", Level { depth: 0, in_variant: false });
        let Diagnostics { mut problems, warnings } = resolver.diagnostics;
        let filter = surroundings.parent.as_ref().and_then(|parent| parent.filter.as_deref());
        let filter = filter.and_then(|text| names.condition(text, "`where`", &mut problems));
        let incident_filters = incidents::filters(names, &mut problems);
        cycles::check(&row, &mut problems);
        let placed = super::placed::all(row.parts());
        route::check(&placed, &mut problems);
        subjects::check(&placed, &mut problems);
        unique::check(&placed, entities, &mut problems);
        let Column { data_type: DataType::Struct(columns), hidden, .. } = row else { return Err(problems) };

        if size::max_row_bytes(&columns) > MAX_ROW_MIB << 20
            && let Some(largest) = columns.iter().max_by_key(|column| size::max_bytes(column))
        {
            let problem =
                format!("a row could be larger than the limit of {MAX_ROW_MIB} MiB; lower the lengths");
            problems.push_at(&path_of("", &largest.name), problem);
        }
        problems.or(Schema {
            columns,
            entities,
            warnings: warnings.0,
            hidden,
            references,
            filter,
            incident_filters,
            surroundings,
            options: written,
        })
    }
}

struct Resolver<'a> {
    diagnostics: Diagnostics,
    has_entities: bool,
    seen: usize,
    names: Names<'a>,
    /// Of the column that is being resolved.
    path: Path,
}

#[derive(Clone, Copy)]
struct Level {
    depth: usize,
    in_variant: bool,
}

impl Resolver<'_> {
    /// Resolves the fields of a struct, a variant or the row, the hidden ones among them.
    fn fields(&mut self, owner: &mut Column, parent: &str, level: Level) {
        let (DataType::Struct(fields) | DataType::Variant(fields)) = &mut owner.data_type else { return };
        let visible = fields.len();
        fields.append(&mut owner.hidden);
        self.siblings(fields, parent, level);
        owner.hidden = fields.split_off(visible);
    }

    fn siblings(&mut self, columns: &mut [Column], parent: &str, level: Level) {
        let mut names = HashMap::new();
        for column in columns.iter_mut() {
            let path = path_of(parent, &column.name);
            if let Some(problem) = name_problem(&column.name, level) {
                self.diagnostics.problems.push_at(if path.is_empty() { " " } else { &path }, problem);
            }
            if let Some(earlier) = names.insert(column.name.to_ascii_lowercase(), path.clone()) {
                self.diagnostics.problems.push_at(
                    &path,
                    format!("repeats `{earlier}`; names must differ in more than letter case"),
                );
            }
            self.column(column, &path, level, false);
        }
        if self.seen > MAX_FIELDS_IN_ALL {
            return;
        }
        // A second pass, because a column may follow one that stands after it.
        for index in 0..columns.len() {
            let column = &columns[index];
            let path = path_of(parent, &column.name);
            let own_path = [&self.path[..], &[column.name.to_ascii_lowercase()]].concat();
            let scope = Scope { names: self.names, path: &own_path };
            let place = Placement { has_entities: self.has_entities, in_collection: false, scope };
            let mut options = Options::new(&column.options, &path, &mut self.diagnostics);
            if let Some(cases) =
                options.object("cases", |options| cases::read(options, column, columns, place))
            {
                columns[index].recipe =
                    Recipe { null_probability: 0.0, per_entity: false, draw: Draw::Cases(cases) };
            }
        }
    }

    fn column(&mut self, column: &mut Column, path: &str, level: Level, in_collection: bool) {
        self.seen += 1;
        if self.seen > MAX_FIELDS_IN_ALL {
            if self.seen == MAX_FIELDS_IN_ALL + 1 {
                self.diagnostics.problems.push_at(
                    "",
                    format!("there are over {MAX_FIELDS_IN_ALL} columns and nested fields, the limit"),
                );
            }
            return;
        }
        let mut options = Options::new(&column.options, path, &mut self.diagnostics);
        self.path.push(column.name.to_ascii_lowercase());
        let scope = Scope { names: self.names, path: &self.path };
        let place = Placement { has_entities: self.has_entities, in_collection, scope };
        let recipe = draw::recipe(&mut options, column, place);
        let incident_recipes = incidents::recipes(&mut options, column, place);
        // A case may use the options that the column itself ignores.
        if options.has("cases") && (options.has("choices") || options.has("length")) {
            options.allow(IGNORED_WITH_CHOICES);
        }
        if !in_collection {
            options.allow(["cases"]);
        }
        draw::finish(options, column);
        (column.recipe, column.incident_recipes) = (recipe, incident_recipes);
        self.parts(column, path, level);
        self.path.pop();
    }

    fn parts(&mut self, column: &mut Column, path: &str, level: Level) {
        if level.depth == MAX_NESTING && !column.data_type.is_scalar() {
            return self
                .diagnostics
                .problems
                .push_at(path, format!("types nest deeper than the limit of {MAX_NESTING}"));
        }
        let inner = Level { depth: level.depth + 1, ..level };
        match &mut column.data_type {
            DataType::Struct(fields) if fields.is_empty() => {
                self.diagnostics.problems.push_at(path, "a struct needs at least one field")
            }
            DataType::Struct(_) => self.fields(column, path, inner),
            DataType::Variant(fields) => {
                if fields.is_empty() {
                    *fields = default_variant_fields();
                }
                self.fields(column, path, Level { in_variant: true, ..inner });
            }
            DataType::Array(element) => self.column(element, &path_of(path, "element"), inner, true),
            DataType::Map { key, value } => {
                if !key.data_type.is_scalar() {
                    self.diagnostics
                        .problems
                        .push_at(path, format!("a map's key cannot be of the type {}", key.data_type.name()));
                }
                self.column(key, &path_of(path, "key"), inner, true);
                self.column(value, &path_of(path, "value"), inner, true);
                if key.formulas().next().is_some() || !key.incident_recipes.is_empty() {
                    let problem = "a map's keys must come out distinct, so no `expr`, `references` or incident may set them";
                    self.diagnostics.problems.push_at(path, problem);
                }
                let keys = key.recipe.draw.max_distinct();
                if let Draw::Collection { length } = &column.recipe.draw
                    && keys < length.min
                {
                    let problem =
                        format!("needs at least {} distinct keys, but `key` has only {keys}", length.min);
                    self.diagnostics.problems.push_at(path, problem);
                }
            }
            _ => {}
        }
    }
}

/// Why Zerobus cannot take this name for a column, or for a field of a struct.
pub(super) fn column_name_problem(name: &str, is_top_level: bool) -> Option<String> {
    name_problem(name, Level { depth: usize::from(!is_top_level), in_variant: false })
}

fn name_problem(name: &str, level: Level) -> Option<String> {
    if name.is_empty() || name.len() > MAX_NAME {
        Some(format!("a name must have 1 to {MAX_NAME} characters"))
    } else if level.in_variant {
        None
    } else if let Some(odd) = name.chars().find(|letter| !letter.is_ascii_alphanumeric() && *letter != '_') {
        Some(format!("Zerobus takes only ASCII letters, digits and _ in a name, not {odd:?}"))
    } else if name.starts_with(|letter: char| letter.is_ascii_digit()) {
        Some("Zerobus takes no name that starts with a digit".to_owned())
    } else if level.depth == 0 && name.eq_ignore_ascii_case("_metadata") {
        Some("Databricks keeps this name for a hidden column of its own".to_owned())
    } else {
        None
    }
}

fn default_variant_fields() -> Vec<Column> {
    let field = |name, data_type, key: &str, value| Column {
        options: RawOptions::from_iter([(key.to_owned(), value)]),
        ..Column::unresolved(name, data_type, false)
    };
    vec![
        field(
            "source",
            DataType::String(super::Width::Unlimited),
            "choices",
            json!(["web", "mobile", "device"]),
        ),
        field("value", DataType::Int, "max", json!(1000)),
        field("ok", DataType::Boolean, "true_probability", json!(0.9)),
    ]
}
