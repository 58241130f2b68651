//! The types that a column can have.

use super::{Bounds, Column};

#[derive(Clone, Debug, PartialEq)]
pub enum DataType {
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// `precision` is 1 to 38, and `scale` at most `precision`.
    Decimal {
        precision: u8,
        scale: u8,
    },
    String(Width),
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// Any JSON. Generated values are objects with these fields, of which there is at least one.
    Variant(Vec<Column>),
    /// Has at least one field.
    Struct(Vec<Column>),
    Array(Box<Column>),
    /// The key is of a scalar type.
    Map {
        key: Box<Column>,
        value: Box<Column>,
    },
}

/// How many characters a string column takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Unlimited,
    Varchar(u32),
    Char(u32),
}

impl Width {
    pub fn limit(self) -> Option<usize> {
        match self {
            Width::Unlimited => None,
            Width::Varchar(limit) | Width::Char(limit) => Some(limit as usize),
        }
    }
}

impl DataType {
    /// What an integer type can hold; `None` for any other type.
    pub fn integer_bounds(&self) -> Option<Bounds<i64>> {
        let (min, max) = match self {
            DataType::Byte => (i8::MIN.into(), i8::MAX.into()),
            DataType::Short => (i16::MIN.into(), i16::MAX.into()),
            DataType::Int => (i32::MIN.into(), i32::MAX.into()),
            DataType::Long => (i64::MIN, i64::MAX),
            _ => return None,
        };
        Some(Bounds { min, max })
    }
}
