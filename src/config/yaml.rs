//! Reads a YAML file of settings into a layer.
//!
//! Values are kept as the text that was typed, so that they are read exactly as flags are, and so that an id
//! such as `0123e4` does not pass through a number.

use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::Location;

use super::Key;
use super::declare::Arity;
use super::layer::{Layer, Origin};
use crate::text::{closest, excerpt};

pub(super) const LARGEST_FILE: u64 = 256 << 10;
// An alias repeats a value without making the file larger, so what it expands to has limits of its own.
const LONGEST_VALUE: usize = 4096;
const LONGEST_LIST: usize = 1000;
// The parser takes time that grows with the square of the nesting.
const MOST_BRACKETS: usize = 4 * LONGEST_LIST;

/// The settings in `text`, which was read from `path`. An error means that it is not YAML of the right shape.
pub(super) fn layer(text: &str, path: &Path, origin: Origin) -> Result<Layer> {
    ensure!(text.matches(['[', '{']).count() <= MOST_BRACKETS, "it has over {MOST_BRACKETS} brackets");
    let mut layer = Layer::new(origin);
    let document = Document { text, path, layer: &mut layer };
    serde_yaml::Deserializer::from_str(text)
        .deserialize_any(document)
        .map_err(|error| explain(error, text))?;
    Ok(layer)
}

/// Of a tab, the parser says only that no token can start with it.
fn explain(error: serde_yaml::Error, text: &str) -> anyhow::Error {
    let is_tab = |place: &Location| text.as_bytes().get(place.index()) == Some(&b'\t');
    match error.location().filter(is_tab) {
        Some(place) => anyhow!("line {} is indented with a tab; YAML takes only spaces", place.line()),
        None => error.into(),
    }
}

/// A key may also be spelled as its flag is, and early versions of the Python tool called the rate `qps`.
fn key_named(name: &str) -> Option<Key> {
    let name = if name == "qps" { "eps" } else { name };
    let as_flag = format!("--{}", name.replace('_', "-"));
    Key::ALL.iter().copied().find(|key| key.name() == name || key.flag() == as_flag)
}

struct Document<'a> {
    text: &'a str,
    path: &'a Path,
    layer: &'a mut Layer,
}

impl Document<'_> {
    fn place(&self, name: &str) -> String {
        let starts_entry = |line: &str| line.split(':').next().is_some_and(|first| first.trim() == name);
        match self.text.lines().position(starts_entry) {
            Some(index) => format!("{}, line {}", self.path.display(), index + 1),
            None => self.path.display().to_string(),
        }
    }

    fn unknown_key(&mut self, name: &str) {
        // In `{client_secret:abc}` the key runs on into the value, which must not be shown.
        let name = name.split([':', '=']).next().unwrap_or_default();
        let advice = match closest(name, Key::ALL.iter().map(|key| key.name())) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "sample_config.yaml lists every key".to_owned(),
        };
        let message = format!("{}: unknown key `{}`; {advice}", self.place(name), excerpt(name, 40));
        self.layer.fault(None, message);
    }
}

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("lines of `key: value`")
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    /// The default would quote the text, which may hold a secret.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom("expected lines of `key: value`, with a space after each colon"))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let mut seen = Vec::new();
        while let Some(Scalar(name)) = map.next_key()? {
            let key = key_named(&name);
            if key.is_some() && seen.contains(&key) {
                return Err(de::Error::custom(format!("`{name}` is given twice")));
            }
            seen.push(key);
            if seen.len() > 2 * Key::ALL.len() {
                return Err(de::Error::custom("it has far more keys than there are settings"));
            }
            let Some(key) = key else {
                map.next_value::<IgnoredAny>()?;
                // Other versions may have remembered other things.
                if self.layer.origin == Origin::ConfigFile {
                    self.unknown_key(&name);
                }
                continue;
            };
            let texts = match key.declaration().arity {
                Arity::Many => map.next_value::<Items>()?.0,
                _ => map.next_value::<Option<Scalar>>()?.into_iter().map(|scalar| scalar.0).collect(),
            };
            let place = format!("{}: {name}", self.place(&name));
            texts.iter().for_each(|text| self.layer.read(key, text, &place));
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Scalar(String);

impl TryFrom<String> for Scalar {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > LONGEST_VALUE {
            return Err(format!("a value is longer than the limit of {LONGEST_VALUE} bytes"));
        }
        Ok(Self(text))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StageFields {
    duration: Scalar,
    eps: Option<Scalar>,
    from: Option<Scalar>,
    to: Option<Scalar>,
}

/// The value of a list setting: nothing, one item, or a list of items.
struct Items(Vec<String>);

impl<'de> Deserialize<'de> for Items {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Items(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text, or a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![Scalar::try_from(text.to_owned()).map_err(E::custom)?.0]))
    }

    /// A stage, rewritten as `--stage` takes it.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        let StageFields { duration, eps, from, to } =
            Deserialize::deserialize(MapAccessDeserializer::new(map))?;
        match (eps, from, to) {
            (Some(eps), None, None) => self.visit_str(&format!("{}:{}", duration.0, eps.0)),
            (None, Some(from), Some(to)) => self.visit_str(&format!("{}:{}..{}", duration.0, from.0, to.0)),
            _ => Err(de::Error::custom("a stage is {duration, eps} or {duration, from, to}")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Items(items)) = list.next_element()? {
            self.0.extend(items);
            if self.0.len() > LONGEST_LIST {
                return Err(de::Error::custom(format!("a list is longer than the limit of {LONGEST_LIST}")));
            }
        }
        Ok(self)
    }
}
