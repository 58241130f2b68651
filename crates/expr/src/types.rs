//! SQL types, and the rules of Spark's ANSI mode for mixing them.

use std::fmt;

use arrow_schema::{DataType, TimeUnit};

pub const MAX_PRECISION: i32 = 38;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Null,
    Boolean,
    /// Of so many bits.
    Integer(u32),
    Float,
    Double,
    /// Precision and scale.
    Decimal(i32, i32),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// Counts months or microseconds. The unit is the finest that was written.
    Interval(Unit),
    /// A struct, an array or a map.
    Nested(DataType),
}

pub const INT: Type = Type::Integer(32);
pub const BIGINT: Type = Type::Integer(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    pub fn counts_months(self) -> bool {
        self <= Unit::Month
    }

    /// In months or microseconds.
    pub const fn length(self) -> i64 {
        match self {
            Unit::Year => 12,
            Unit::Month => 1,
            Unit::Day => 86_400_000_000,
            Unit::Hour => 3_600_000_000,
            Unit::Minute => 60_000_000,
            Unit::Second => 1_000_000,
        }
    }

    /// The kind of interval that a lower-case word makes, and the word's length in months or microseconds.
    pub fn named(word: &str) -> Option<(Unit, i64)> {
        let unit = match word {
            "quarter" => return Some((Unit::Month, 3)),
            "week" => return Some((Unit::Day, 7 * Unit::Day.length())),
            "millisecond" => return Some((Unit::Second, 1000)),
            "microsecond" => return Some((Unit::Second, 1)),
            "year" => Unit::Year,
            "month" => Unit::Month,
            "day" => Unit::Day,
            "hour" => Unit::Hour,
            "minute" => Unit::Minute,
            "second" => Unit::Second,
            _ => return None,
        };
        Some((unit, unit.length()))
    }
}

impl Type {
    pub fn of(data_type: &DataType) -> Type {
        match data_type {
            DataType::Null => Type::Null,
            DataType::Boolean => Type::Boolean,
            DataType::Int8 => Type::Integer(8),
            DataType::Int16 => Type::Integer(16),
            DataType::Int32 => INT,
            DataType::Int64 => BIGINT,
            DataType::Float32 => Type::Float,
            DataType::Float64 => Type::Double,
            DataType::Decimal128(precision, scale) => Type::Decimal((*precision).into(), (*scale).into()),
            DataType::LargeUtf8 => Type::String,
            DataType::LargeBinary => Type::Binary,
            DataType::Date32 => Type::Date,
            DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => Type::Timestamp,
            DataType::Timestamp(TimeUnit::Microsecond, None) => Type::TimestampNtz,
            other => Type::Nested(other.clone()),
        }
    }

    /// The type of a column of these. An interval has none.
    pub fn to_arrow(&self) -> Option<DataType> {
        Some(match self {
            Type::Null => DataType::Null,
            Type::Boolean => DataType::Boolean,
            Type::Integer(8) => DataType::Int8,
            Type::Integer(16) => DataType::Int16,
            Type::Integer(32) => DataType::Int32,
            Type::Integer(_) => DataType::Int64,
            Type::Float => DataType::Float32,
            Type::Double => DataType::Float64,
            Type::Decimal(precision, scale) => DataType::Decimal128(*precision as u8, *scale as i8),
            Type::String => DataType::LargeUtf8,
            Type::Binary => DataType::LargeBinary,
            Type::Date => DataType::Date32,
            Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
            Type::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Type::Interval(_) => return None,
            Type::Nested(data_type) => data_type.clone(),
        })
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Type::Integer(_) | Type::Float | Type::Double | Type::Decimal(..))
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Type::Date | Type::Timestamp | Type::TimestampNtz)
    }

    /// Passes the values that fit this type, of those that are held as `i64`.
    pub fn range_check(&self) -> impl Fn(i64) -> Option<i64> + Copy + use<> {
        let spare_bits = match self {
            Type::Integer(bits) => 64 - bits,
            Type::Date | Type::Interval(Unit::Year | Unit::Month) => 32,
            _ => 0,
        };
        move |value| (value << spare_bits >> spare_bits == value).then_some(value)
    }

    /// The precision and scale that Spark gives an exact number.
    pub fn as_decimal(&self) -> Option<(i32, i32)> {
        match self {
            Type::Integer(8) => Some((3, 0)),
            Type::Integer(16) => Some((5, 0)),
            Type::Integer(32) => Some((10, 0)),
            Type::Integer(_) => Some((20, 0)),
            Type::Decimal(precision, scale) => Some((*precision, *scale)),
            _ => None,
        }
    }

    /// The type in which values of both meet.
    pub fn common(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Type::Null, one) | (one, Type::Null) => one.clone(),
            (Type::String, one) | (one, Type::String) => match one {
                Type::Integer(_) => BIGINT,
                Type::Float | Type::Decimal(..) => Type::Double,
                Type::Interval(_) | Type::Nested(_) => return None,
                _ => one.clone(),
            },
            (Type::Integer(a), Type::Integer(b)) => Type::Integer(*a.max(b)),
            (a, b) if a.is_number() && b.is_number() => match a.as_decimal().zip(b.as_decimal()) {
                Some(((p1, s1), (p2, s2))) => {
                    let whole = (p1 - s1).max(p2 - s2);
                    let scale = s1.max(s2).min(MAX_PRECISION - whole);
                    Type::Decimal(whole + scale, scale)
                }
                None => Type::Double,
            },
            (Type::Date, one) | (one, Type::Date) if one.is_time() => one.clone(),
            (a, b) if a.is_time() && b.is_time() => Type::Timestamp,
            (Type::Interval(a), Type::Interval(b)) if a.counts_months() == b.counts_months() => {
                Type::Interval(*a.max(b))
            }
            _ => return None,
        })
    }

    /// Whether a function that wants `wanted` takes this type without a CAST.
    pub fn passes_for(&self, wanted: &Type) -> bool {
        self == wanted
            || matches!(self, Type::Null | Type::String)
            || (self.is_number() && wanted.is_number())
            || (self.is_time() && wanted.is_time())
            || (*wanted == Type::String && !matches!(self, Type::Nested(_)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Type::Null => "NULL",
            Type::Boolean => "BOOLEAN",
            Type::Integer(8) => "TINYINT",
            Type::Integer(16) => "SMALLINT",
            Type::Integer(32) => "INT",
            Type::Integer(_) => "BIGINT",
            Type::Float => "FLOAT",
            Type::Double => "DOUBLE",
            Type::Decimal(precision, scale) => return write!(f, "DECIMAL({precision},{scale})"),
            Type::String => "STRING",
            Type::Binary => "BINARY",
            Type::Date => "DATE",
            Type::Timestamp => "TIMESTAMP",
            Type::TimestampNtz => "TIMESTAMP_NTZ",
            Type::Interval(unit) => return write!(f, "INTERVAL {}", format!("{unit:?}").to_uppercase()),
            Type::Nested(DataType::List(_)) => "ARRAY",
            Type::Nested(DataType::Map(..)) => "MAP",
            Type::Nested(_) => "STRUCT",
        })
    }
}
