//! The column model: what a table holds, and how each of its values is drawn.

mod avro;
mod constraints;
mod data_type;
mod ddl;
pub mod declared;
mod document;
mod embedded;
mod fit;
mod formula;
mod json;
pub mod json_schema;
pub mod key_names;
mod keys;
mod layout;
mod load;
pub mod otel;
mod other_kinds;
mod pattern;
mod placed;
mod plausible;
mod preset;
mod protobuf;
mod recipe;
mod replayed;
mod resolve;
mod row_limit;
pub mod signatures;
mod spark;
mod sql;
mod table_name;
mod time_column;
mod unity_catalog;
mod writable;
pub mod yaml;
mod yaml_writer;

pub use data_type::{DataType, Width};
pub use document::Document;
pub use formula::{
    Formula, IncidentChanges, Link, Operand, OperandValue, Parent, Path, Reference, Surroundings,
};
pub use layout::Layout;
pub use load::{load, read};
pub use pattern::Pattern;
pub use plausible::NameWords;
pub use preset::Preset;
pub use recipe::{
    Anomaly, Axis, Bounds, Cases, Choices, Counter, Draw, Format, Late, Length, Numbers, Quantiles, Recipe,
    Route, Sequence, Shape, Time, TimeText, TimeUnit, Values,
};
pub use resolve::declarations::{FILE_KEYS, columns_json_schema, define_columns, is_flag_option};
pub use row_limit::RowLimit;
pub use table_name::{Namespace, TableName, quote_identifier};
pub use time_column::TimeColumn;
pub use writable::{table_name_warning, table_warnings};

/// Options as a schema file spells them.
type RawOptions = serde_json::Map<String, serde_json::Value>;

/// The service's limit.
pub const MAX_COLUMNS: usize = 2_000;
/// How deep structs, variants, arrays and maps may nest in each other.
const MAX_NESTING: usize = 20;

/// The columns of a table. A schema that was loaded is valid, so its users need not check it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub columns: Vec<Column>,
    /// Row n belongs to entity n mod `entities`. At least 1.
    pub entities: u64,
    /// What was ignored in a table's definition, to be shown to the user.
    pub warnings: Vec<String>,
    /// Omitted columns whose values others use.
    pub hidden: Vec<Column>,
    pub references: Vec<Reference>,
    /// The `where` of a table that follows another.
    pub filter: Option<Formula>,
    /// The `where` of each of the incidents in `surroundings`.
    pub incident_filters: Vec<Option<Formula>>,
    pub surroundings: Surroundings,
    options: RawOptions,
}

/// A column, or a part of one: a field of a struct or variant, an array's `element`, a map's `key` or `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// ASCII letters, digits and underscores, not starting with a digit; unique among its siblings, ignoring
    /// case. The fields of a variant are JSON keys, and may be any text.
    pub name: String,
    pub data_type: DataType,
    /// `NOT NULL` in the table. Always true of a map's key.
    pub required: bool,
    pub recipe: Recipe,
    /// What replaces `recipe` during an incident, which is given by its position among the schema's.
    pub incident_recipes: Vec<(usize, Recipe)>,
    /// Omitted fields of a struct or variant whose values its other fields use.
    pub hidden: Vec<Column>,
    /// No type was given, and that of its `expr` or `references` is not known yet.
    is_untyped: bool,
    /// What `recipe` is resolved from; kept to be written out again, or resolved for a table's own types.
    options: RawOptions,
}

impl Column {
    /// A column as a reader found it. [`Schema::resolve`] checks it and gives it its recipe.
    fn unresolved(name: &str, data_type: DataType, required: bool) -> Column {
        let recipe = Recipe { null_probability: 0.0, per_entity: false, draw: Draw::Fields };
        Column {
            name: name.to_owned(),
            data_type,
            required,
            recipe,
            incident_recipes: Vec::new(),
            hidden: Vec::new(),
            is_untyped: false,
            options: RawOptions::new(),
        }
    }

    /// Its fields, its element, or its key and value; and then its hidden fields.
    pub fn parts(&self) -> Vec<&Column> {
        match &self.data_type {
            DataType::Struct(fields) | DataType::Variant(fields) => {
                fields.iter().chain(&self.hidden).collect()
            }
            DataType::Array(element) => vec![element],
            DataType::Map { key, value } => vec![key, value],
            _ => Vec::new(),
        }
    }

    fn parts_mut(&mut self) -> Vec<&mut Column> {
        match &mut self.data_type {
            DataType::Struct(fields) | DataType::Variant(fields) => {
                fields.iter_mut().chain(&mut self.hidden).collect()
            }
            DataType::Array(element) => vec![element],
            DataType::Map { key, value } => vec![key, value],
            _ => Vec::new(),
        }
    }

    /// Every recipe that may draw its value: its own or those of its cases, and those of incidents.
    pub fn recipes(&self) -> impl Iterator<Item = &Recipe> {
        let own = match &self.recipe.draw {
            Draw::Cases(cases) => cases.recipes.iter().chain([&*cases.otherwise]),
            _ => [].iter().chain([&self.recipe]),
        };
        own.chain(self.incident_recipes.iter().map(|(_, recipe)| recipe))
    }

    /// The expressions that may give its value.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.recipes().filter_map(|recipe| if let Draw::Formula(it) = &recipe.draw { Some(it) } else { None })
    }

    /// Whether an expression may give its value, or that of a part of it.
    pub fn has_formula(&self) -> bool {
        self.formulas().next().is_some() || self.parts().into_iter().any(Column::has_formula)
    }

    /// Which of [`Route::FIELDS`] it is in a struct with a route. One that is always null is left to be that.
    pub fn route_field(&self) -> Option<usize> {
        let named = Route::FIELDS.iter().position(|field| field.eq_ignore_ascii_case(&self.name));
        named.filter(|_| self.recipe.null_probability < 1.0)
    }

    /// Adds the entries of an object to the options.
    fn set(&mut self, options: serde_json::Value) {
        if let serde_json::Value::Object(options) = options {
            self.options.extend(options);
        }
    }

    /// The position of `name` among `columns`. Like the service's SQL, it ignores case.
    pub fn position(columns: &[Column], name: &str) -> Option<usize> {
        columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }
}

/// The path of the part `name` of the column at `parent`, which is empty for the row itself.
pub fn path_of(parent: &str, name: &str) -> String {
    let name = zerobus_feeder_base::text::excerpt(name, 80);
    if parent.is_empty() { name } else { format!("{parent}.{name}") }
}
