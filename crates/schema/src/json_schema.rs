//! Declares the keys of a file and the forms of their values, and writes those as a JSON Schema for editors.
//!
//! The result may let through what the parser refuses, but must not refuse a file that works.

use serde_json::{Map, Value, json};

/// The key by which a file names its JSON Schema. Only editors read it.
pub const SCHEMA_KEY: &str = "$schema";
/// The keys for the user's own remarks.
pub const COMMENTS: [&str; 2] = ["description", "comment"];
const NUMBER: &str = r"^\s*[-+]?[0-9.]";

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub form: Form,
    pub help: &'static str,
}

pub const fn entry(name: &'static str, form: Form, help: &'static str) -> Entry {
    Entry { name, form, help }
}

#[derive(Clone, Copy)]
pub enum Form {
    /// Text, a number or a boolean.
    Scalar,
    Flag,
    /// Also as text, which may go on with a unit or as a range.
    Number,
    Probability,
    Keyword(fn() -> Vec<&'static str>),
    List(&'static Form),
    /// These keys, of which those in the second list are required.
    Object(&'static [Entry], &'static [&'static str]),
    /// Keys of the user's own.
    Named(&'static Form),
    /// One of the JSON Schema's definitions.
    Defined(&'static str),
}

/// A JSON Schema in the making.
pub struct JsonSchema {
    /// Whether any single value may be written with `${NAME}`.
    takes_variables: bool,
    definitions: Map<String, Value>,
}

impl JsonSchema {
    pub fn new(takes_variables: bool) -> Self {
        Self { takes_variables, definitions: Map::new() }
    }

    /// Adds a definition, and returns a reference to it.
    pub fn define(&mut self, name: &str, schema: Value) -> Value {
        self.definitions.insert(name.to_owned(), schema);
        reference(name)
    }

    /// Null is allowed throughout, since a key with nothing after it counts as left out.
    pub fn form(&self, form: Form) -> Value {
        match form {
            Form::Scalar => json!({"type": ["string", "number", "boolean", "null"]}),
            Form::Flag => self.single(json!({"type": ["boolean", "null"]}), &[]),
            Form::Number => self.number(&[]),
            Form::Probability => {
                self.single(json!({"type": ["number", "null"], "minimum": 0, "maximum": 1}), &[NUMBER])
            }
            Form::Keyword(words) => self.keyword(&words(), &[]),
            Form::List(item) => json!({"type": ["array", "null"], "items": self.form(*item)}),
            Form::Object(entries, required) => object(self.properties(entries), required),
            Form::Named(value) => {
                let comments = Map::from_iter(COMMENTS.map(|key| (key.to_owned(), json!({}))));
                json!({"type": ["object", "null"], "properties": comments, "additionalProperties": self.form(*value)})
            }
            Form::Defined(name) => reference(name),
        }
    }

    pub fn properties(&self, entries: &[Entry]) -> Map<String, Value> {
        entries
            .iter()
            .map(|entry| (entry.name.to_owned(), described(self.form(entry.form), entry.help)))
            .collect()
    }

    /// A number, or text that matches one of `patterns`.
    pub fn number(&self, patterns: &[&str]) -> Value {
        self.single(json!({"type": ["number", "null"]}), &[&[NUMBER], patterns].concat())
    }

    /// One of `words`, which editors suggest, or text that matches one of `patterns`.
    pub fn keyword(&self, words: &[&str], patterns: &[&str]) -> Value {
        let listed = Vec::from_iter(words.iter().map(|word| json!(word)).chain([Value::Null]));
        self.single(json!({"enum": listed}), &[&[any_spelling(words).as_str()], patterns].concat())
    }

    /// A value that fits `usual`, or text that matches one of `patterns`.
    pub fn single(&self, usual: Value, patterns: &[&str]) -> Value {
        let variable = self.takes_variables.then_some(r"\$\{");
        match Vec::from_iter(patterns.iter().copied().chain(variable)).join("|") {
            pattern if pattern.is_empty() => usual,
            pattern => json!({"anyOf": [usual, {"type": "string", "pattern": pattern}]}),
        }
    }

    /// The whole document. Draft 7 is the one that all editors know.
    pub fn finish(self, title: &str, root: Value) -> Value {
        let mut document = json!({SCHEMA_KEY: "http://json-schema.org/draft-07/schema#", "title": title});
        for (key, value) in root.as_object().into_iter().flatten() {
            document[key] = value.clone();
        }
        document["definitions"] = self.definitions.into();
        document
    }
}

fn reference(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

/// An object of these keys and comments, and of no others.
pub fn object(mut properties: Map<String, Value>, required: &[&str]) -> Value {
    properties.extend(COMMENTS.map(|key| (key.to_owned(), json!({}))));
    let mut object =
        json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        object["required"] = json!(required);
    }
    object
}

pub fn described(schema: Value, help: &str) -> Value {
    // In draft 7 whatever stands beside a reference is ignored.
    let mut schema = if schema.get("$ref").is_some() { json!({"allOf": [schema]}) } else { schema };
    schema["description"] = help.into();
    schema
}

/// A pattern for these words in any letter case, and with `_` for `-`. JSON Schema has no switch for that.
pub fn any_spelling(words: &[&str]) -> String {
    let letter = |letter: char| match letter {
        '-' => "[-_]".to_owned(),
        'a'..='z' => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        _ => letter.to_string(),
    };
    let words = Vec::from_iter(words.iter().map(|word| word.chars().map(letter).collect::<String>()));
    format!(r"^\s*({})\s*$", words.join("|"))
}
