//! The types that a column can have.

use zerobus_feeder_base::text::{closest, excerpt};

use super::{Bounds, Column};

const MAX_DECIMAL: u8 = 38;

/// The types that take no arguments: the name in a schema file first, then the other names.
static NAMED: [(DataType, &[&str]); 12] = [
    (DataType::Boolean, &["boolean", "bool"]),
    (DataType::Byte, &["byte", "tinyint"]),
    (DataType::Short, &["short", "smallint"]),
    (DataType::Int, &["int", "integer"]),
    (DataType::Long, &["long", "bigint"]),
    (DataType::Float, &["float", "real"]),
    (DataType::Double, &["double"]),
    (DataType::String(Width::Unlimited), &["string", "text", "varchar"]),
    (DataType::Binary, &["binary"]),
    (DataType::Date, &["date"]),
    (DataType::Timestamp, &["timestamp", "timestamp_ltz"]),
    (DataType::TimestampNtz, &["timestamp_ntz"]),
];
const DECIMAL_ALIASES: [&str; 2] = ["dec", "numeric"];
const OTHER_NAMES: [&str; 6] = ["decimal", "char", "variant", "struct", "array", "map"];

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

    pub(super) fn holds(self, characters: usize) -> bool {
        self.limit().is_none_or(|limit| characters <= limit)
    }
}

impl DataType {
    /// Reads the name of a type that has no parts, such as `BIGINT`, `decimal(10, 2)` or `variant`.
    pub(super) fn parse(text: &str) -> Result<DataType, String> {
        let plain: String = text.to_lowercase().split_whitespace().collect();
        if let Some((data_type, _)) = NAMED.iter().find(|(_, names)| names.contains(&plain.as_str())) {
            return Ok(data_type.clone());
        }
        let (name, arguments) = match plain.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((name, arguments)) => (name, Some(arguments)),
            None => (plain.as_str(), None),
        };
        let shown = excerpt(text, 60);
        let width = |digits: &str| {
            let width = digits.parse().ok().filter(|width| *width > 0);
            width.ok_or_else(|| format!("the length in \"{shown}\" must be a whole number above 0"))
        };
        match (name, arguments) {
            ("variant", None) => Ok(DataType::Variant(Vec::new())),
            ("varchar", Some(digits)) => Ok(DataType::String(Width::Varchar(width(digits)?))),
            ("char", digits) => Ok(DataType::String(Width::Char(width(digits.unwrap_or("1"))?))),
            (_, arguments) if name == "decimal" || DECIMAL_ALIASES.contains(&name) => {
                decimal(arguments.unwrap_or("10")).ok_or_else(|| {
                    format!(
                        "\"{shown}\" must be decimal(p,s) with p from 1 to {MAX_DECIMAL} and s from 0 to p"
                    )
                })
            }
            _ => {
                let names = || NAMED.iter().map(|(_, names)| names[0]).chain(OTHER_NAMES);
                let advice = match closest(name, names()) {
                    Some(name) => format!("did you mean {name}?"),
                    None => format!("the types are {}", names().collect::<Vec<_>>().join(", ")),
                };
                Err(format!("\"{shown}\" is not a type that Zerobus takes; {advice}"))
            }
        }
    }

    /// Every name that a type has without arguments.
    pub(super) fn spellings() -> Vec<&'static str> {
        NAMED
            .iter()
            .flat_map(|(_, names)| *names)
            .copied()
            .chain(OTHER_NAMES)
            .chain(DECIMAL_ALIASES)
            .collect()
    }

    /// The types that take no arguments.
    pub(super) fn named() -> impl Iterator<Item = DataType> {
        NAMED.iter().map(|(data_type, _)| data_type.clone())
    }

    /// The type as a schema file spells it, without its parts.
    pub fn name(&self) -> String {
        match self {
            DataType::Decimal { precision, scale } => format!("decimal({precision},{scale})"),
            DataType::String(Width::Varchar(limit)) => format!("varchar({limit})"),
            DataType::String(Width::Char(limit)) => format!("char({limit})"),
            DataType::Variant(_) => "variant".to_owned(),
            DataType::Struct(_) => "struct".to_owned(),
            DataType::Array(_) => "array".to_owned(),
            DataType::Map { .. } => "map".to_owned(),
            plain => NAMED.iter().filter(|(named, _)| named == plain).map(|(_, names)| names[0]).collect(),
        }
    }

    pub fn array(element: DataType, required: bool) -> DataType {
        DataType::Array(Box::new(Column::unresolved("element", element, required)))
    }

    pub fn map(key: DataType, value: DataType, required: bool) -> DataType {
        DataType::Map {
            key: Box::new(Column::unresolved("key", key, true)),
            value: Box::new(Column::unresolved("value", value, required)),
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(
            self,
            DataType::Variant(_) | DataType::Struct(_) | DataType::Array(_) | DataType::Map { .. }
        )
    }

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

fn decimal(arguments: &str) -> Option<DataType> {
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
    ((1..=MAX_DECIMAL).contains(&precision) && scale <= precision)
        .then_some(DataType::Decimal { precision, scale })
}
