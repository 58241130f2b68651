//! Reads a YAML file of settings into a layer.
//!
//! Values are kept as the text that was typed, so that they are read exactly as flags are, and so that an id
//! such as `0123e4` does not pass through a number.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::declare::Arity;
use super::layer::{Layer, Origin};
use super::values::MAX_STAGES;
use super::variables::{self, Expanded};
use super::{Key, Topic};
use crate::schema::json_schema::{COMMENTS, Entry, Form, SCHEMA_KEY, entry};
use crate::schema::{self, FILE_KEYS};
use crate::text::{closest, excerpt};

/// Room for `MAX_STAGES`, written out in full.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
/// The section whose settings give way to flags.
pub(super) const DEFAULTS: &str = "defaults";
// An alias repeats a value without making the file larger, so what it expands to has limits of its own.
const MAX_VALUE: usize = 4096;
const MAX_LIST: usize = 1000;
const MAX_TABLES: usize = 100;

/// With `FILE_KEYS`, the keys that are no settings. Their values have any shape, and are read from the file's [`Value`].
pub(super) const FOLLOWER_KEYS: [Entry; 4] = [
    entry("for_each", Form::Scalar, "The table whose rows this one's follow"),
    entry("where", Form::Scalar, "An SQL condition for the rows that are followed"),
    entry("after", Form::Number, "How much later a row follows, such as 2h..48h"),
    entry("repeat", Form::Number, "How many rows follow each, such as 1..5"),
];
pub(super) const TABLES: &str = "tables";
pub(super) const INCIDENTS: &str = "incidents";

/// The settings of a file: those at its top, and those under `defaults`.
pub(super) struct Layers {
    pub top: Layer,
    pub defaults: Layer,
    pub content: Content,
}

/// What a file says of columns, tables and incidents.
#[derive(Clone, Default)]
pub(super) struct Content {
    /// The file's name, for messages.
    pub place: String,
    /// The whole file, if it has any of these.
    pub value: Value,
    /// Each table's name and settings.
    pub tables: Vec<(String, Layer)>,
}

impl Content {
    /// The part of `entry`, which is the file or one of its tables, that a schema file would hold.
    pub fn columns(entry: &Value) -> Option<schema::Document> {
        let written = FILE_KEYS
            .iter()
            .map(|key| key.name)
            .filter_map(|key| Some((key.to_string(), entry.get(key).filter(|it| !it.is_null())?.clone())));
        Some(Map::from_iter(written))
            .filter(|it| !it.is_empty())
            .map(|it| schema::Document::Written(it.into()))
    }

    pub fn has_columns(&self) -> bool {
        !self.value["columns"].is_null()
    }

    pub fn table(&self, name: &str) -> &Value {
        &self.value[TABLES][name]
    }
}

/// The settings in `text`, which was read from `path`. An error means that it is not YAML of the right shape.
pub(super) fn layers(text: &str, path: &Path, origin: Origin) -> Result<Layers> {
    let (mut top, mut defaults) = (Layer::new(origin), Layer::new(Origin::ConfigDefaults));
    let mut content = Content { place: path.display().to_string(), ..Content::default() };
    let (section, mut has_content) = (Section::Top(Some(&mut defaults), &mut content.tables), false);
    let document = Document { text, path, layer: &mut top, section, has_content: &mut has_content };
    schema::yaml::read(text, |deserializer| deserializer.deserialize_any(document))?;
    if has_content {
        content.value = schema::yaml::parse(text)?;
        expand_content(&mut content.value, &mut (MAX_FILE_BYTES as usize))?;
    }
    Ok(Layers { top, defaults, content })
}

/// Expands the variables in what the file, or one of its tables, has besides settings.
fn expand_content(section: &mut Value, room: &mut usize) -> Result<()> {
    for (key, value) in section.as_object_mut().into_iter().flatten() {
        if key == TABLES {
            for (name, table) in value.as_object_mut().into_iter().flatten() {
                expand_content(table, room).with_context(|| format!("table `{}`", excerpt(name, 60)))?;
            }
        } else if key == INCIDENTS || FILE_KEYS.iter().chain(&FOLLOWER_KEYS).any(|it| it.name == key) {
            variables::expand_within(key, value, room)?;
        }
    }
    Ok(())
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
    section: Section<'a>,
    has_content: &'a mut bool,
}

enum Section<'a> {
    /// With the places for its `defaults`, until those are read, and for its tables.
    Top(Option<&'a mut Layer>, &'a mut Vec<(String, Layer)>),
    Defaults,
    Table(&'a str),
}

impl Document<'_> {
    fn place(&self, name: &str) -> String {
        let way = match self.section {
            Section::Top(..) => vec![name],
            Section::Defaults => vec![DEFAULTS, name],
            Section::Table(table) => vec![TABLES, table, name],
        };
        let (mut lines, mut found) = (self.text.lines().enumerate(), None);
        for key in way {
            let starts_entry =
                |(_, line): &(usize, &str)| line.split(':').next().is_some_and(|it| it.trim() == key);
            found = lines.find(starts_entry).or(found);
        }
        match found {
            Some((index, _)) => format!("{}, line {}", self.path.display(), index + 1),
            None => self.path.display().to_string(),
        }
    }

    /// The keys that this section takes besides settings.
    fn other_keys(&self) -> Vec<&'static str> {
        let (columns, follower) = (FILE_KEYS.map(|key| key.name), FOLLOWER_KEYS.map(|key| key.name));
        match self.section {
            Section::Top(..) => {
                [&columns[..], &[DEFAULTS, TABLES, INCIDENTS, SCHEMA_KEY], &COMMENTS].concat()
            }
            Section::Defaults => Vec::new(),
            Section::Table(_) => [&columns[..], &follower, &COMMENTS].concat(),
        }
    }

    /// Sets `key` from a value as it is written.
    fn read_setting(&mut self, key: Key, written: &str, place: &str) {
        // We wrote it, from values that had been expanded already.
        if self.layer.origin == Origin::Remembered {
            return self.layer.read(key, written, place);
        }
        match variables::expand(written, key == Key::ClientSecret, MAX_VALUE) {
            Ok(Expanded { text, names }) if names.is_empty() => self.layer.read(key, &text, place),
            // A CI system sets a variable that was never defined to nothing. A default says that this is meant.
            Ok(Expanded { text, names }) if text.trim().is_empty() && !written.contains(":-") => {
                let (names, advice) = (names.join(", "), "to allow that, put :- before the closing brace");
                self.layer.fault(Some(key), format!("{place}: {names} gives no value; {advice}"));
            }
            Ok(Expanded { text, names }) => self.layer.read_unseen(key, &text, place, &names),
            Err(error) => self.layer.fault(Some(key), format!("{place}: {error}")),
        }
    }

    /// Reads the value of a key that is no setting.
    fn read_other<'de, A: MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error> {
        let Document { text, path, section, has_content, .. } = self;
        match (name, section) {
            (DEFAULTS, Section::Top(defaults, _)) => {
                let layer = defaults.take().ok_or_else(|| de::Error::custom("`defaults` is given twice"))?;
                map.next_value_seed(AnyValue(Document {
                    text,
                    path,
                    layer,
                    section: Section::Defaults,
                    has_content,
                }))
            }
            (TABLES, Section::Top(_, tables)) => {
                map.next_value_seed(AnyValue(Tables { text, path, tables, has_content }))
            }
            _ => {
                **has_content = true;
                map.next_value::<IgnoredAny>().map(drop)
            }
        }
    }

    fn unknown_key(&mut self, name: &str) {
        // In `{client_secret:abc}` the key runs on into the value, which must not be shown.
        let name = name.split([':', '=']).next().unwrap_or_default();
        // Whoever writes `schema` means the columns, and not the key for editors.
        let others = self.other_keys().into_iter().filter(|key| *key != SCHEMA_KEY);
        let advice = match closest(name, Key::ALL.iter().map(|key| key.name()).chain(others)) {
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
            if self.other_keys().contains(&name.as_str()) {
                self.read_other(&name, &mut map)?;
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
            let texts = if key.declaration().arity == Arity::Many || key == Key::Traffic {
                let mut items = Items { key, texts: Vec::new(), bytes: 0 };
                map.next_value_seed(AnyValue(&mut items))?;
                items.texts
            } else {
                map.next_value::<Option<Scalar>>()?.into_iter().map(|scalar| scalar.0).collect()
            };
            let place = format!("{}: {name}", self.place(&name));
            if self.layer.origin == Origin::ConfigDefaults && key.declaration().topic == Topic::Target {
                self.layer.fault(Some(key), format!("{place} cannot be a default; move it to the top level"));
                continue;
            }
            if matches!(self.section, Section::Table(_)) && !key.belongs_to_feed() {
                self.layer.fault(None, format!("{place} holds for all tables; move it to the top level"));
                continue;
            }
            texts.iter().for_each(|text| self.read_setting(key, text, &place));
        }
        Ok(())
    }
}

/// The value of `tables`.
struct Tables<'a> {
    text: &'a str,
    path: &'a Path,
    tables: &'a mut Vec<(String, Layer)>,
    has_content: &'a mut bool,
}

impl<'de> Visitor<'de> for Tables<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the name of each table and a colon, with its settings indented below")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { text, path, tables, has_content } = self;
        *has_content = true;
        while let Some(Scalar(name)) = map.next_key()? {
            if tables.len() == MAX_TABLES {
                return Err(de::Error::custom(format!(
                    "there are more tables than the limit of {MAX_TABLES}"
                )));
            }
            let (mut layer, section) = (Layer::new(Origin::ConfigFile), Section::Table(&name));
            map.next_value_seed(AnyValue(Document { text, path, layer: &mut layer, section, has_content }))?;
            tables.push((name, layer));
        }
        if tables.is_empty() { Err(de::Error::custom("there is no table")) } else { Ok(()) }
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
    key: Key,
    texts: Vec<String>,
    bytes: u64,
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
        let max_items = if self.key == Key::Stages { MAX_STAGES } else { MAX_LIST };
        if self.texts.len() > max_items {
            return Err(E::custom(format!("a list is longer than the limit of {max_items}")));
        }
        if self.bytes > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(E::custom(format!("a list is larger than the limit of {limit} MiB")));
        }
        Ok(())
    }

    /// A stage or a shape of traffic, rewritten as its flag takes it.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if self.key == Key::Traffic {
            let mut entries = Vec::new();
            while let Some((Scalar(key), Scalar(value))) =
                map.next_entry()?.filter(|_| entries.len() < MAX_LIST)
            {
                if variables::expand(&value, false, MAX_VALUE).is_ok_and(|it| it.text.contains(',')) {
                    return Err(de::Error::custom(format!("`{}` takes one value", excerpt(&key, 40))));
                }
                entries.push(format!("{key}={value}"));
            }
            return self.visit_str(&entries.join(","));
        }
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
