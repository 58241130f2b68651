//! A replayed VARIANT, written as its JSON text is parsed.

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{Array, ArrayRef, LargeStringArray};
use arrow_schema::ArrowError;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::dictionary::{Dictionary, JsonKey};
use super::format::{self, MAX_SCALAR_BYTES, max_header_len};
use super::long_number;
use crate::buffers::ByteWriter;

/// Encodes JSON texts as the `metadata` and `value` columns. No object in them may have a key twice.
pub fn from_json(texts: &LargeStringArray) -> Result<Vec<ArrayRef>, ArrowError> {
    // Each takes about half as many bytes as the text.
    let length = texts.value_offsets()[texts.len()] - texts.value_offsets()[0];
    let builder = || LargeBinaryBuilder::with_capacity(texts.len(), length as usize * 3 / 4);
    let (mut metadata, mut values) = (builder(), builder());
    let mut writer = VariantWriter::default();
    for text in texts {
        let parsed = writer.write(text.unwrap_or("null"));
        parsed.map_err(|error| ArrowError::JsonError(format!("a VARIANT is not valid JSON: {error}")))?;
        writer.finish(&mut metadata, &mut values);
    }
    Ok(vec![Arc::new(metadata.finish()), Arc::new(values.finish())])
}

#[derive(Default)]
struct VariantWriter {
    /// The first `end` bytes are in use.
    value: Vec<u8>,
    end: usize,
    dictionary: Dictionary,
    /// The members of all the objects and arrays that are open: a name's id, and where the value starts.
    members: Vec<(usize, usize)>,
    header: Vec<u8>,
    /// Whether each value's own text is looked at, which is slow and keeps every digit of a number.
    exact: bool,
}

impl VariantWriter {
    fn write(&mut self, json: &str) -> serde_json::Result<()> {
        self.parse(json, false)?;
        // The exact pass comes second, since only the first refuses nesting that is too deep for the stack.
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

    #[inline(always)]
    fn put<E>(&mut self, max_len: usize, write: impl FnOnce(&mut ByteWriter)) -> Result<(), E> {
        self.end = ByteWriter::append(&mut self.value, self.end, max_len, write);
        Ok(())
    }

    /// Puts the header in front of the values that were written since `start`.
    fn close<E>(&mut self, is_object: bool, first_member: usize, start: usize) -> Result<(), E> {
        let (members, length) = (&self.members[first_member..], self.end - start);
        let header_length = ByteWriter::append(&mut self.header, 0, max_header_len(members.len()), |out| {
            let offset_width = if is_object {
                let (id_width, offset_width) =
                    format::open_object(out, members.len(), length, self.dictionary.names.len());
                members.iter().for_each(|&(id, _)| id_width.put(out, id));
                offset_width
            } else {
                format::open_array(out, members.len(), length)
            };
            members.iter().for_each(|&(_, offset)| offset_width.put(out, offset - start));
            offset_width.put(out, length);
        });
        self.members.truncate(first_member);
        self.put(header_length, |out| out.end += header_length)?;
        self.value.copy_within(start..start + length, start + header_length);
        self.value[start..start + header_length].copy_from_slice(&self.header[..header_length]);
        Ok(())
    }

    fn finish(&mut self, metadata: &mut LargeBinaryBuilder, values: &mut LargeBinaryBuilder) {
        let Dictionary { text, names } = &mut self.dictionary;
        let length =
            ByteWriter::append(&mut self.header, 0, max_header_len(names.len()) + text.len(), |out| {
                let width = format::open_dictionary(out, names.len(), text.len());
                names.drain(..).for_each(|name| width.put(out, name.place.end));
                out.put(text);
            });
        text.clear();
        metadata.append_value(&self.header[..length]);
        values.append_value(&self.value[..std::mem::take(&mut self.end)]);
    }
}

impl<'de> DeserializeSeed<'de> for &mut VariantWriter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if !self.exact {
            return parser.deserialize_any(self);
        }
        let value = <&RawValue>::deserialize(parser)?;
        match long_number::as_decimal(value.get()) {
            Some((unscaled, scale)) => {
                self.put(MAX_SCALAR_BYTES, |out| format::decimal(out, unscaled, scale))
            }
            None => value.deserialize_any(self).map_err(Error::custom),
        }
    }
}

impl<'de> Visitor<'de> for &mut VariantWriter {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.put(MAX_SCALAR_BYTES, format::null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.put(MAX_SCALAR_BYTES, |out| format::boolean(out, value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.put(MAX_SCALAR_BYTES, |out| format::integer(out, value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        match i64::try_from(value) {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.put(MAX_SCALAR_BYTES, |out| format::decimal(out, value.into(), 0)),
        }
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.put(MAX_SCALAR_BYTES, |out| format::double(out, value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.put(MAX_SCALAR_BYTES + text.len(), |out| {
            format::open_string(out, text.len());
            out.put(text.as_bytes());
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let (first, start) = (self.members.len(), self.end);
        let mut offset = start;
        while elements.next_element_seed(&mut *self)?.is_some() {
            self.members.push((0, offset));
            offset = self.end;
        }
        self.close(false, first, start)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (first, start) = (self.members.len(), self.end);
        while let Some(JsonKey(name)) = entries.next_key()? {
            self.members.push((self.dictionary.id_of(&name), self.end));
            entries.next_value_seed(&mut *self)?;
        }
        self.members[first..].sort_unstable_by(|a, b| self.dictionary.compare(a.0, b.0));
        self.close(true, first, start)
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
            r#" {"c": [], "a": {"b": null, "": {}}, "b": [true, false, -0.5, "\u00e9\n"], "é": 1} "#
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
