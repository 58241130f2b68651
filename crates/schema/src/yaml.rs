//! Parses YAML into the values that JSON has, without losing a digit.

use std::cell::Cell;
use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use zerobus_feeder_base::text::excerpt;

use super::RawOptions;
use super::json::SAFE_DIGITS;

/// The parser takes time that grows with the square of the nesting.
const MAX_OPEN_BRACKETS: usize = 200;
/// An alias repeats a value without making the file larger, so what the file expands to has a limit of its own.
const MAX_EXPANDED_MIB: usize = 64;
const MERGE_KEY: &str = "<<";

pub fn parse(text: &str) -> Result<Value> {
    let pass = |first_pass: Option<&Value>| {
        let bytes_left = Cell::new(MAX_EXPANDED_MIB << 20);
        read(text, |document| Reader { first_pass, bytes_left: &bytes_left }.deserialize(document))
    };
    // The parser gives either a scalar's type or its text, so one pass finds the numbers and the next reads them.
    pass(Some(&pass(None)?))
}

/// Hands the document in `text` to `visit`, and explains what the parser finds wrong.
pub fn read<T>(
    text: &str,
    visit: impl FnOnce(serde_yaml::Deserializer) -> Result<T, serde_yaml::Error>,
) -> Result<T> {
    ensure!(nesting(text) <= MAX_OPEN_BRACKETS, "it has over {MAX_OPEN_BRACKETS} brackets open at once");
    visit(serde_yaml::Deserializer::from_str(text)).map_err(|error| explain(error, text))
}

/// The greatest depth of brackets in the text.
fn nesting(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'[' | b'{' => *depth += 1,
            b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

/// The parser's error, or a plainer one for a tab or a variable, of which it says only what it did not expect.
fn explain(error: serde_yaml::Error, text: &str) -> anyhow::Error {
    let Some(place) = error.location() else { return error.into() };
    match text.as_bytes().split_at_checked(place.index()) {
        Some((_, [b'\t', ..])) => {
            anyhow!("line {} is indented with a tab; YAML takes only spaces", place.line())
        }
        Some(([.., b'$'], [b'{', ..])) => {
            anyhow!("line {}: inside [ ] or {{ }}, put a value with ${{ in quotes", place.line())
        }
        _ => error.into(),
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    /// What the first pass found in this place.
    first_pass: Option<&'a Value>,
    bytes_left: &'a Cell<usize>,
}

impl Reader<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        let too_large = || E::custom(format!("it expands to more than the limit of {MAX_EXPANDED_MIB} MiB"));
        self.bytes_left.get().checked_sub(bytes).map(|left| self.bytes_left.set(left)).ok_or_else(too_large)
    }

    fn at(self, index: impl serde_json::value::Index) -> Self {
        Self { first_pass: self.first_pass.map(|value| &value[index]), ..self }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.spend(size_of::<Value>())?;
        let Some(number) = self.first_pass.filter(|value| value.is_f64()) else {
            return deserializer.deserialize_any(self);
        };
        let text = String::deserialize(deserializer)?;
        let is_exact = text.bytes().filter(u8::is_ascii_digit).count() <= SAFE_DIGITS;
        Ok(if is_exact { number.clone() } else { text.into() })
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value without a tag; put text that starts with ! in quotes")
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i128<E: Error>(self, number: i128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_u128<E: Error>(self, number: u128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        Ok(if number.is_finite() { number.into() } else { number.to_string().into() })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        self.spend(text.len()).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.at(items.len()))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut object = RawOptions::new();
        while let Some(key) = map.next_key::<String>()? {
            self.spend(key.len())?;
            let value = map.next_value_seed(self.at(&key))?;
            if let Some((cut, Value::String(text))) = object.iter().next_back().filter(|_| value.is_null())
                && text.matches('(').count() > text.matches(')').count()
            {
                let cut = excerpt(cut, 60);
                return Err(Error::custom(format!(
                    "inside {{ }} a comma ends `{cut}`; put its value in quotes"
                )));
            }
            if object.contains_key(&key) {
                return Err(Error::custom(format!("`{}` is given twice", excerpt(&key, 60))));
            }
            object.insert(key, value);
        }
        if self.first_pass.is_some()
            && let Some(Value::Object(merged)) = object.shift_remove(MERGE_KEY)
        {
            merged.into_iter().for_each(|(key, value)| _ = object.entry(key).or_insert(value));
        }
        Ok(object.into())
    }
}
