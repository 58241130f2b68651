//! VARIANTs in the Parquet Variant binary encoding, as the `metadata` and `value` columns that Arrow carries.
//!
//! The `parquet-variant` builders go through a tree of the whole value and several hash tables, which takes
//! longer than sending the row does. The tests read what is written here with that crate.

mod dictionary;
mod fields;
mod format;
mod groups;
mod long_number;
mod names;
mod text;

pub use dictionary::JsonKey;
pub use fields::from_fields;
pub use text::from_json;
