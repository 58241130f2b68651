//! Observes JSON. Values are taken as text, so that a number's digits can be counted.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use zerobus_feeder_schema::DataType;

use super::{Fields, MAX_DEPTH, Observed, VARIANT};

impl Fields {
    /// Observes a row, and returns whether it is a JSON object.
    pub fn json(&mut self, json: &str) -> bool {
        self.object(json, 0)
    }

    fn object(&mut self, json: &str, depth: usize) -> bool {
        let Ok(entries) = serde_json::Deserializer::from_str(json).deserialize_map(Entries) else {
            return false;
        };
        for (key, value) in &entries {
            if self.is_too_wide() {
                break;
            }
            let is_rival = |other: &str| entries.iter().any(|(key, _)| key == other);
            self.field(key, is_rival).json(value.get(), depth);
        }
        true
    }
}

impl Observed {
    fn json(&mut self, json: &str, depth: usize) {
        match json.bytes().next() {
            Some(b'n') => self.has_null = true,
            Some(b't' | b'f') => self.scalar(DataType::Boolean),
            Some(b'"') => self.text(&serde_json::from_str::<String>(json).unwrap_or_default()),
            Some(b'{' | b'[') if depth == MAX_DEPTH => self.scalar(VARIANT),
            Some(b'{') => drop(self.object().map(|fields| fields.object(json, depth + 1))),
            Some(b'[') => {
                let Some(element) = self.array() else { return };
                let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
                items.iter().for_each(|item| element.json(item.get(), depth + 1));
            }
            _ if self.number(json) => {}
            _ => self.text(json),
        }
    }
}

/// An object's entries in their order.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
