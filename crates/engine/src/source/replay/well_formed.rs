//! Checks the JSON of a VARIANT without building it. serde's `IgnoredAny` checks too little.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::encode::JsonKey;

#[derive(PartialEq)]
pub enum Malformed {
    Unreadable,
    /// The binary encoding has no place for it, so the transports would disagree.
    RepeatedKey,
}

pub fn check(json: &str) -> Result<(), Malformed> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let checked = Checker(&mut Vec::new()).deserialize(&mut parser).and_then(|()| parser.end());
    checked.map_err(|error| if error.is_data() { Malformed::RepeatedKey } else { Malformed::Unreadable })
}

/// Visits every value, and holds the keys of all the objects that are open.
struct Checker<'k, 'de>(&'k mut Vec<JsonKey<'de>>);

impl<'de> DeserializeSeed<'de> for Checker<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E: Error>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Checker<'_, 'de> {
    type Value = ();

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Checker(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let first = self.0.len();
        while let Some(key) = entries.next_key()? {
            self.0.push(key);
            entries.next_value_seed(Checker(self.0))?;
        }
        // Most keys differ in length, which spares a look at their text.
        self.0[first..].sort_unstable_by(|a, b| (a.0.len(), a).cmp(&(b.0.len(), b)));
        if self.0[first..].array_windows().any(|[a, b]| a == b) {
            return Err(Error::custom("a key is repeated"));
        }
        self.0.truncate(first);
        Ok(())
    }
}
