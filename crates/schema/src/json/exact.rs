//! Parses JSON without losing anything: long numbers become strings, and a repeated key is an error.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use zerobus_feeder_base::text::excerpt;

use crate::{MAX_NESTING, RawOptions};

/// A level of columns takes two of JSON, and the innermost column's options a few more.
const MAX_JSON_DEPTH: usize = 2 * MAX_NESTING + 16;
/// An `f64` keeps any number of this many digits.
pub const SAFE_DIGITS: usize = 15;

pub fn parse(text: &str) -> Result<Value, String> {
    let raw = serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))?;
    convert(raw, text, 0)
}

fn convert(raw: &RawValue, document: &str, depth: usize) -> Result<Value, String> {
    let text = raw.get();
    let at_line = |problem: &dyn fmt::Display| {
        let offset = text.as_ptr().addr() - document.as_ptr().addr();
        format!("line {}: {problem}", document[..offset].matches('\n').count() + 1)
    };
    let invalid = |error: serde_json::Error| at_line(&format_args!("not valid JSON: {error} of the value"));
    if depth > MAX_JSON_DEPTH {
        return Err(at_line(&format_args!("types nest deeper than the limit of {MAX_NESTING}")));
    }
    match text.as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
            items.into_iter().map(|item| convert(item, document, depth + 1)).collect()
        }
        Some(b'{') => {
            let Entries(entries) = serde_json::from_str(text).map_err(invalid)?;
            let mut object = RawOptions::new();
            for (key, value) in entries {
                if object.contains_key(&key) {
                    return Err(at_line(&format_args!("this object has `{}` twice", excerpt(&key, 60))));
                }
                object.insert(key, convert(value, document, depth + 1)?);
            }
            Ok(object.into())
        }
        Some(b'-' | b'0'..=b'9') => {
            let short = text.bytes().filter(u8::is_ascii_digit).count() <= SAFE_DIGITS;
            let number = serde_json::from_str(text).ok().filter(|number: &Value| short || number.is_i64());
            Ok(number.unwrap_or_else(|| text.into()))
        }
        _ => serde_json::from_str(text).map_err(invalid),
    }
}

struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
