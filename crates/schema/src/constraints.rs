//! What a table's definition demands of its rows, beyond their types.

use super::Bounds;

#[derive(Default)]
pub struct Constraints {
    /// The primary key, and those that are declared UNIQUE.
    pub keys: Vec<Key>,
    pub checks: Vec<Check>,
}

pub struct Key {
    pub name: String,
    pub columns: Vec<String>,
    pub is_primary: bool,
}

pub struct Check {
    pub name: String,
    pub sql: String,
    /// A row that meets all of these passes. `None` if the condition is not that simple.
    pub terms: Option<Vec<Term>>,
}

pub struct Term {
    pub column: String,
    pub rule: Rule,
}

/// Values are the text of their literals.
pub enum Rule {
    Null,
    NotNull,
    NotInFuture,
    Above {
        value: String,
        is_strict: bool,
    },
    Below {
        value: String,
        is_strict: bool,
    },
    OneOf(Vec<String>),
    NoneOf(Vec<String>),
    Length(Bounds<usize>),
    Like(String),
    /// Less than this other column.
    Before(String),
}

/// The name of the CHECK that Delta keeps in this table property, if it is one.
pub fn check_in_property(key: &str) -> Option<&str> {
    key.strip_prefix("delta.constraints.")
}
