//! Checks JSON rows while serde parses them, without building a tree.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{
    DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor,
};
use serde_json::Value;
use zerobus_feeder_schema::{Column, DataType};

use super::scalar::{self, Scalar};
use super::{DecodedRows, FieldValues};

pub fn check_record(record: &[u8], rows: &mut DecodedRows) -> Result<(), String> {
    read(record, |reader| Row(rows).deserialize(reader))
}

pub fn check_array(body: &[u8], rows: &mut DecodedRows) -> Result<(), String> {
    read(body, |reader| reader.deserialize_seq(RowList(rows)))
}

type Reader<'a> = serde_json::Deserializer<serde_json::de::StrRead<'a>>;

fn read(bytes: &[u8], walk: impl FnOnce(&mut Reader) -> serde_json::Result<()>) -> Result<(), String> {
    let mut reader = Reader::from_str(str::from_utf8(bytes).map_err(|error| error.to_string())?);
    walk(&mut reader).and_then(|()| reader.end()).map_err(|error| error.to_string())
}

/// An object's key, borrowed from the input unless it has escapes.
#[derive(Deserialize)]
struct ObjectKey<'a>(#[serde(borrow)] Cow<'a, str>);

struct RowList<'a, 'table>(&'a mut DecodedRows<'table>);

impl<'de> Visitor<'de> for RowList<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if self.0.discard {
            while list.next_element::<IgnoredAny>()?.is_some() {
                self.0.count += 1;
            }
        } else {
            while list.next_element_seed(Row(self.0))?.is_some() {}
        }
        Ok(())
    }
}

struct Row<'a, 'table>(&'a mut DecodedRows<'table>);

impl<'de> DeserializeSeed<'de> for Row<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Row<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<(), A::Error> {
        let row = fill(self.0.start_row(), object)?;
        self.0.add(row).map_err(Error::custom)
    }
}

fn fill<'a, 'de, A: MapAccess<'de>>(
    mut fields: FieldValues<'a>,
    mut object: A,
) -> Result<FieldValues<'a>, A::Error> {
    while let Some(ObjectKey(name)) = object.next_key()? {
        let position = fields.position(&name).map_err(Error::custom)?;
        let cell = Cell { column: &fields.columns[position], keep: fields.keeps(position) };
        fields.values[position] = object.next_value_seed(cell)?;
    }
    Ok(fields)
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    column: &'a Column,
    keep: bool,
}

impl Cell<'_> {
    fn scalar<E: Error>(self, scalar: Scalar) -> Result<Option<Value>, E> {
        scalar::check(scalar, self.column, self.keep).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Cell<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Cell<'_> {
    type Value = Option<Value>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} for field '{}'", scalar::expected(&self.column.data_type), self.column.name)
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        self.scalar(Scalar::Boolean(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        self.scalar(Scalar::Integer(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        self.scalar(i64::try_from(number).map_or(Scalar::Float(number as f64), Scalar::Integer))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        self.scalar(Scalar::Float(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        self.scalar(Scalar::Text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let DataType::Array(element) = &self.column.data_type else {
            return Err(Error::invalid_type(Unexpected::Seq, &self));
        };
        let mut elements = Vec::new();
        while let Some(value) = list.next_element_seed(Cell { column: element, ..self })? {
            elements.push(Ok(value));
        }
        super::array(elements.into_iter()).map_err(Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let checked = match &self.column.data_type {
            DataType::Struct(columns) => {
                fill(FieldValues::new(columns, self.keep), object)?.finish().map(Some)
            }
            DataType::Map { key, value } => {
                let mut entries = Vec::new();
                while let Some(ObjectKey(text)) = object.next_key()? {
                    let value = object.next_value_seed(Cell { column: value, ..self })?;
                    entries.push((scalar::check(map_key(&text, &key.data_type), key, true), Ok(value)));
                }
                super::map(entries.into_iter())
            }
            _ => return Err(Error::invalid_type(Unexpected::Map, &self)),
        };
        checked.map_err(Error::custom)
    }
}

/// Parses a map's key, which JSON writes as a string whatever its type.
fn map_key<'a>(text: &'a str, data_type: &DataType) -> Scalar<'a> {
    let parsed = match data_type {
        DataType::Boolean => text.parse().ok().map(Scalar::Boolean),
        DataType::Float | DataType::Double => text.parse().ok().map(Scalar::Float),
        _ => None,
    };
    parsed.unwrap_or(Scalar::Text(text))
}
