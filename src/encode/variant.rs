//! JSON text in the Parquet Variant binary encoding, written as it is parsed.
//!
//! The `parquet-variant` builders go through a tree of the whole value and several hash tables, which takes
//! longer than sending the row does. The tests read what is written here with that crate.

mod dictionary;
mod long_number;

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{Array, ArrayRef, LargeStringArray};
use arrow_schema::ArrowError;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use dictionary::Dictionary;

/// The two low bits of a value's first byte.
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

/// The six high bits, when the low ones are zero.
enum Primitive {
    Null = 0,
    True = 1,
    False = 2,
    Int8 = 3,
    Int16 = 4,
    Int32 = 5,
    Int64 = 6,
    Double = 7,
    Decimal16 = 10,
    String = 16,
}

const METADATA_VERSION: u8 = 1;

/// The `metadata` and `value` columns.
pub fn from_json(texts: &LargeStringArray) -> Result<Vec<ArrayRef>, ArrowError> {
    // Each takes about half as many bytes as the text.
    let length = texts.value_offsets()[texts.len()] - texts.value_offsets()[0];
    let builder = || LargeBinaryBuilder::with_capacity(texts.len(), length as usize * 3 / 4);
    let (mut metadata, mut values) = (builder(), builder());
    let mut writer = Writer::default();
    for text in texts {
        let parsed = writer.write(text.unwrap_or("null"));
        parsed.map_err(|error| ArrowError::JsonError(format!("a VARIANT is not valid JSON: {error}")))?;
        writer.finish(&mut metadata, &mut values);
    }
    Ok(vec![Arc::new(metadata.finish()), Arc::new(values.finish())])
}

#[derive(Default)]
struct Writer {
    value: Vec<u8>,
    names: Dictionary,
    /// The members of all the objects and arrays that are open: a name's id, and where the value starts.
    members: Vec<(usize, usize)>,
    header: Vec<u8>,
    /// Whether each value's own text is looked at, which is slow and keeps every digit of a number.
    exact: bool,
}

impl Writer {
    fn write(&mut self, json: &str) -> serde_json::Result<()> {
        self.parse(json, false)?;
        // Only now, since the first pass is the one that refuses nesting too deep for the stack.
        if long_number::may_be_in(json) {
            *self = Self::default();
            self.parse(json, true)?;
        }
        Ok(())
    }

    fn parse(&mut self, json: &str, exact: bool) -> serde_json::Result<()> {
        self.exact = exact;
        let mut parser = serde_json::Deserializer::from_str(json);
        self.deserialize(&mut parser).and_then(|()| parser.end())
    }

    fn decimal<E>(&mut self, unscaled: i128, scale: u8) -> Result<(), E> {
        self.primitive(Primitive::Decimal16, &[&[scale][..], &unscaled.to_le_bytes()].concat())
    }

    fn primitive<E>(&mut self, kind: Primitive, bytes: &[u8]) -> Result<(), E> {
        self.value.push((kind as u8) << 2);
        self.value.extend_from_slice(bytes);
        Ok(())
    }

    /// Puts the header in front of the values that were written since `start`.
    fn close(&mut self, kind: u8, first_member: usize, start: usize) {
        let (members, length) = (&self.members[first_member..], self.value.len() - start);
        let (is_large, offset_width, id_width) =
            (members.len() > 0xff, width(length), width(self.names.len()));
        let sizes = match kind {
            OBJECT => u8::from(is_large) << 4 | (id_width - 1) << 2,
            _ => u8::from(is_large) << 2,
        };
        self.header.clear();
        self.header.push((sizes | (offset_width - 1)) << 2 | kind);
        put_all(&mut self.header, [members.len()], if is_large { 4 } else { 1 });
        if kind == OBJECT {
            put_all(&mut self.header, members.iter().map(|&(id, _)| id), id_width);
        }
        put_all(
            &mut self.header,
            members.iter().map(|&(_, offset)| offset - start).chain([length]),
            offset_width,
        );
        self.value.extend_from_slice(&self.header);
        self.value.copy_within(start..start + length, start + self.header.len());
        self.value[start..start + self.header.len()].copy_from_slice(&self.header);
        self.members.truncate(first_member);
    }

    /// An object lists its members by name. Of several with one name the last counts, as in most parsers.
    fn sort_members(&mut self, first: usize) {
        let order = |a: &(usize, usize), b: &(usize, usize)| self.names.compare(a.0, b.0);
        self.members[first..].sort_by(order);
        let mut kept = first;
        for index in first..self.members.len() {
            if self.members.get(index + 1).is_none_or(|next| order(&self.members[index], next).is_ne()) {
                self.members[kept] = self.members[index];
                kept += 1;
            }
        }
        self.members.truncate(kept);
    }

    fn finish(&mut self, metadata: &mut LargeBinaryBuilder, values: &mut LargeBinaryBuilder) {
        let Dictionary { text, names } = &mut self.names;
        let width = width(text.len().max(names.len()));
        self.header.clear();
        self.header.push((width - 1) << 6 | METADATA_VERSION);
        put_all(&mut self.header, [names.len(), 0], width);
        put_all(&mut self.header, names.drain(..).map(|name| name.place.end), width);
        self.header.append(text);
        metadata.append_value(&self.header);
        values.append_value(&self.value);
        self.value.clear();
    }
}

/// How many bytes it takes.
fn width(number: usize) -> u8 {
    (number | 1).ilog2() as u8 / 8 + 1
}

#[inline(always)]
fn put_all(bytes: &mut Vec<u8>, numbers: impl IntoIterator<Item = usize>, width: u8) {
    match width {
        1 => bytes.extend(numbers.into_iter().map(|number| number as u8)),
        _ => bytes.extend(
            numbers.into_iter().flat_map(|number| number.to_le_bytes().into_iter().take(width.into())),
        ),
    }
}

impl<'de> DeserializeSeed<'de> for &mut Writer {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if !self.exact {
            return parser.deserialize_any(self);
        }
        let value = <&RawValue>::deserialize(parser)?;
        match long_number::as_decimal(value.get()) {
            Some((unscaled, scale)) => self.decimal(unscaled, scale),
            None => value.deserialize_any(self).map_err(Error::custom),
        }
    }
}

impl<'de> Visitor<'de> for &mut Writer {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.primitive(Primitive::Null, &[])
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.primitive(if value { Primitive::True } else { Primitive::False }, &[])
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        let bytes = value.to_le_bytes();
        match value {
            -0x80..0x80 => self.primitive(Primitive::Int8, &bytes[..1]),
            -0x8000..0x8000 => self.primitive(Primitive::Int16, &bytes[..2]),
            -0x8000_0000..0x8000_0000 => self.primitive(Primitive::Int32, &bytes[..4]),
            _ => self.primitive(Primitive::Int64, &bytes),
        }
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        match i64::try_from(value) {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.decimal(value.into(), 0),
        }
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.primitive(Primitive::Double, &value.to_le_bytes())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        match text.len() {
            length @ ..64 => self.value.push((length as u8) << 2 | SHORT_STRING),
            length => self.primitive(Primitive::String, &(length as u32).to_le_bytes())?,
        }
        self.value.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let (first, start) = (self.members.len(), self.value.len());
        let mut offset = start;
        while elements.next_element_seed(&mut *self)?.is_some() {
            self.members.push((0, offset));
            offset = self.value.len();
        }
        self.close(ARRAY, first, start);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (first, start) = (self.members.len(), self.value.len());
        while let Some(id) = entries.next_key_seed(&mut self.names)? {
            self.members.push((id, self.value.len()));
            entries.next_value_seed(&mut *self)?;
        }
        self.sort_members(first);
        self.close(OBJECT, first, start);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use parquet_variant::Variant;
    use parquet_variant_json::VariantToJson;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn any_json_reads_back_the_same() {
        let many: Value =
            (0..300).map(|index| (format!("a long name {}", index * 7 % 300), json!([index]))).collect();
        let texts = [
            r#" {"b": [], "a": {"b": null, "": {}}, "b": [true, false, -0.5, "\u00e9\n"], "é": 1} "#
                .to_owned(),
            json!([127, 128, -128, -129, 32_768, -2_147_483_649i64, i64::MIN, i64::MAX]).to_string(),
            json!(["x".repeat(63), "x".repeat(64), "x".repeat(70_000)]).to_string(),
            json!([many, many, vec![0; 256]]).to_string(),
            "null".to_owned(),
        ];
        let columns = from_json(&LargeStringArray::from_iter_values(&texts)).unwrap();
        for (row, text) in texts.iter().enumerate() {
            let [metadata, value] = [0, 1].map(|part| columns[part].as_binary::<i64>().value(row));
            let read = Variant::try_new(metadata, value).unwrap().to_json_value().unwrap();
            assert_eq!(read, serde_json::from_str::<Value>(text).unwrap());
        }
    }

    #[test]
    fn a_number_of_up_to_38_digits_stays_exact_wherever_it_stands() {
        let numbers = [
            "18446744073709551615",
            "-99999999999999999999999999999999999999",
            "1234567890123456789012345678.0123456789",
            "-0.10000000000000000001",
            "9007199254740.993",
            "0.30000000000000004",
        ];
        for (number, padding) in
            numbers.into_iter().flat_map(|number| (0..20).map(move |padding| (number, padding)))
        {
            let text = format!(r#"["{}",{{"a":[{number},0.5,1]}}]"#, "x".repeat(padding));
            let columns = from_json(&LargeStringArray::from(vec![text.as_str()])).unwrap();
            let [metadata, value] = [0, 1].map(|part| columns[part].as_binary::<i64>().value(0));
            assert_eq!(Variant::try_new(metadata, value).unwrap().to_json_string().unwrap(), text);
        }
    }

    #[test]
    fn text_that_is_not_json_is_an_error() {
        assert!(from_json(&LargeStringArray::from(vec!["{} x"])).is_err());
    }
}
