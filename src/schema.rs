//! The column model: what a table holds, and how each of its values is drawn.

mod data_type;
mod ddl;
mod declared;
mod fit;
mod json;
mod layout;
pub(crate) mod literal;
mod load;
pub mod otel;
mod plausible;
mod preset;
mod problems;
mod recipe;
mod resolve;
mod sql;
mod table_name;
mod time_column;
mod unity_catalog;
mod writable;

pub use data_type::{DataType, Width};
pub use layout::Layout;
pub use load::load;
pub use preset::Preset;
pub use recipe::{
    Anomaly, Bounds, Cases, Choices, Draw, Format, Late, Numbers, Recipe, Sequence, Shape, Time, TimeText,
    TimeUnit, Values,
};
pub use table_name::{TableName, quote_identifier};
pub use time_column::TimeColumn;
pub use writable::{table_name_warning, table_warnings};

/// Options as a schema file spells them.
type RawOptions = serde_json::Map<String, serde_json::Value>;

/// The service's limit.
const MAX_COLUMNS: usize = 2_000;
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
    /// What `recipe` is resolved from; kept to be written out again, or resolved for a table's own types.
    options: RawOptions,
}

impl Column {
    /// A column as a reader found it. [`Schema::resolve`] checks it and gives it its recipe.
    fn unresolved(name: &str, data_type: DataType, required: bool) -> Column {
        let recipe = Recipe { null_probability: 0.0, per_entity: false, draw: Draw::Fields };
        Column { name: name.to_owned(), data_type, required, recipe, options: RawOptions::new() }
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
fn path_of(parent: &str, name: &str) -> String {
    let name = crate::text::excerpt(name, 80);
    if parent.is_empty() { name } else { format!("{parent}.{name}") }
}
