//! The column model: what a table holds, and how each of its values is drawn.

mod data_type;
mod layout;
pub mod otel;
mod recipe;
mod table_name;
mod time_column;

pub use data_type::{DataType, Width};
pub use recipe::{
    Anomaly, Bounds, Cases, Choices, Draw, Format, Late, Numbers, Recipe, Sequence, Shape, Time, TimeUnit,
    Values,
};
pub use table_name::{TableName, quote_identifier};
pub use time_column::TimeColumn;

/// The columns of a table. A schema that was loaded is valid, so its users need not check it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub columns: Vec<Column>,
    /// Row n belongs to entity n mod `entities`. At least 1.
    pub entities: u64,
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
}

impl Column {
    /// The position of `name` among `columns`. Like the service's SQL, it ignores case.
    pub fn position(columns: &[Column], name: &str) -> Option<usize> {
        columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }
}
