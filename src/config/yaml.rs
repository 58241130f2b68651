//! Reads a YAML file of settings into a layer.
//!
//! Values are kept as the text that was typed, so that they are read exactly as flags are, and so that an id
//! such as `0123e4` does not pass through a number.

use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::Location;

use super::declare::Arity;
use super::layer::{Layer, Origin};
use super::values::MAX_STAGES;
use super::{Key, Topic};
use crate::text::{closest, excerpt};

/// Room for `MAX_STAGES`, written out in full.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
/// The section whose settings give way to flags.
pub(super) const DEFAULTS: &str = "defaults";
// An alias repeats a value without making the file larger, so what it expands to has limits of its own.
const MAX_VALUE: usize = 4096;
const MAX_LIST: usize = 1000;
// The parser takes time that grows with the square of the nesting.
const MAX_OPEN_BRACKETS: usize = 200;

/// The settings of a file: those at its top, and those under `defaults`.
pub(super) struct Layers {
    pub top: Layer,
    pub defaults: Layer,
}

/// The settings in `text`, which was read from `path`. An error means that it is not YAML of the right shape.
pub(super) fn layers(text: &str, path: &Path, origin: Origin) -> Result<Layers> {
    ensure!(nesting(text) <= MAX_OPEN_BRACKETS, "it has over {MAX_OPEN_BRACKETS} brackets open at once");
    let (mut top, mut defaults) = (Layer::new(origin), Layer::new(Origin::ConfigDefaults));
    let document = Document { text, path, layer: &mut top, defaults: Some(&mut defaults) };
    serde_yaml::Deserializer::from_str(text)
        .deserialize_any(document)
        .map_err(|error| explain(error, text))?;
    Ok(Layers { top, defaults })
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

/// The parser's error, or a plainer one for a tab, of which it says only that no token can start with it.
fn explain(error: serde_yaml::Error, text: &str) -> anyhow::Error {
    let is_tab = |place: &Location| text.as_bytes().get(place.index()) == Some(&b'\t');
    match error.location().filter(is_tab) {
        Some(place) => anyhow!("line {} is indented with a tab; YAML takes only spaces", place.line()),
        None => error.into(),
    }
}

/// The setting with this name, which may also be spelled as its flag is.
fn key_named(name: &str) -> Option<Key> {
    let as_flag = format!("--{}", name.replace('_', "-"));
    Key::ALL.iter().copied().find(|key| key.name() == name || key.flag() == as_flag)
}

struct Document<'a> {
    text: &'a str,
    path: &'a Path,
    layer: &'a mut Layer,
    /// Where the `defaults` section goes; `None` within it.
    defaults: Option<&'a mut Layer>,
}

impl Document<'_> {
    fn place(&self, name: &str) -> String {
        let starts_entry =
            |line: &str, name| line.split(':').next().is_some_and(|first| first.trim() == name);
        let is_top = self.layer.origin != Origin::ConfigDefaults;
        let mut lines =
            self.text.lines().enumerate().skip_while(|(_, line)| !is_top && !starts_entry(line, DEFAULTS));
        match lines.find(|(_, line)| starts_entry(line, name)) {
            Some((index, _)) => format!("{}, line {}", self.path.display(), index + 1),
            None => self.path.display().to_string(),
        }
    }

    fn unknown_key(&mut self, name: &str) {
        // In `{client_secret:abc}` the key runs on into the value, which must not be shown.
        let name = name.split([':', '=']).next().unwrap_or_default();
        let advice = match closest(name, Key::ALL.iter().map(|key| key.name()).chain([DEFAULTS])) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "sample_config.yaml lists every key".to_owned(),
        };
        let message = format!("{}: unknown key `{}`; {advice}", self.place(name), excerpt(name, 40));
        self.layer.fault(None, message);
    }
}

/// Gives a value of any shape to a visitor.
struct AnyValue<V>(V);

impl<'de, V: Visitor<'de, Value = ()>> DeserializeSeed<'de> for AnyValue<V> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self.0)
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

    /// Refuses plain text. The default would quote the text, which may hold a secret.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom("expected lines of `key: value`, with a space after each colon"))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let mut seen = Vec::new();
        while let Some(Scalar(name)) = map.next_key()? {
            if name == DEFAULTS {
                let layer =
                    self.defaults.take().ok_or_else(|| de::Error::custom("`defaults` is given twice"))?;
                map.next_value_seed(AnyValue(Document { layer, defaults: None, ..self }))?;
                continue;
            }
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
                if self.layer.origin != Origin::Remembered {
                    self.unknown_key(&name);
                }
                continue;
            };
            let texts = match key.declaration().arity {
                Arity::Many => {
                    let max_items = if key == Key::Stages { MAX_STAGES } else { MAX_LIST };
                    let mut items = Items { texts: Vec::new(), bytes: 0, max_items };
                    map.next_value_seed(AnyValue(&mut items))?;
                    items.texts
                }
                _ => map.next_value::<Option<Scalar>>()?.into_iter().map(|scalar| scalar.0).collect(),
            };
            let place = format!("{}: {name}", self.place(&name));
            if self.layer.origin == Origin::ConfigDefaults && key.declaration().topic == Topic::Target {
                self.layer.fault(Some(key), format!("{place} cannot be a default; move it to the top level"));
                continue;
            }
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
        if text.len() > MAX_VALUE {
            return Err(format!("a value is longer than the limit of {MAX_VALUE} bytes"));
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
struct Items {
    texts: Vec<String>,
    bytes: u64,
    max_items: usize,
}

impl<'de> Visitor<'de> for &mut Items {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text, or a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    /// A file or a column may be named by a number.
    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.texts.push(Scalar::try_from(text.to_owned()).map_err(E::custom)?.0);
        self.bytes += text.len() as u64;
        if self.texts.len() > self.max_items {
            return Err(E::custom(format!("a list is longer than the limit of {}", self.max_items)));
        }
        if self.bytes > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(E::custom(format!("a list is larger than the limit of {limit} MiB")));
        }
        Ok(())
    }

    /// A stage, rewritten as `--stage` takes it.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let StageFields { duration, eps, from, to } =
            Deserialize::deserialize(MapAccessDeserializer::new(map))?;
        match (eps, from, to) {
            (Some(eps), None, None) => self.visit_str(&format!("{}:{}", duration.0, eps.0)),
            (None, Some(from), Some(to)) => self.visit_str(&format!("{}:{}..{}", duration.0, from.0, to.0)),
            _ => Err(de::Error::custom("a stage is {duration, eps} or {duration, from, to}")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let mut length = self.texts.len();
        while list.next_element_seed(AnyValue(&mut *self))?.is_some() {
            if self.texts.len() == length {
                // An item without a value is read as an empty one, which a stage or a check must not be.
                self.visit_str("")?;
            }
            length = self.texts.len();
        }
        Ok(())
    }
}
