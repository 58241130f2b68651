//! The JSON Schema of a settings file, made from the declarations that read one.

use serde_json::{Map, Value, json};

use super::declare::Arity;
use super::yaml::{DEFAULTS, FOLLOWER_KEYS, INCIDENTS, TABLES};
use super::{Key, Settings, Topic, expand_help, incidents, traffic};
use crate::schema::json_schema::{
    Entry, Form, JsonSchema, SCHEMA_KEY, any_spelling, described, entry, object,
};
use crate::schema::{FILE_KEYS, define_columns};

/// How `--help` names the values that begin with a number.
const QUANTITIES: [&str; 7] = ["N", "ROWS", "DIGITS", "RATE", "TIME", "SIZE", "FACTOR"];
/// What some of those take in place of a number.
const QUANTITY_WORDS: [&str; 2] = ["max", "auto"];
const STAGE: &[Entry] = &[
    entry("duration", Form::Number, "How long the stage lasts"),
    entry("eps", Form::Number, "The rate that it holds"),
    entry("from", Form::Number, "The rate at which a ramp begins"),
    entry("to", Form::Number, "The rate at which it ends"),
];

pub fn settings_json_schema() -> Value {
    let mut schema = JsonSchema::new(true);
    let settings = Vec::from_iter(Key::ALL.iter().map(|&key| {
        let definition = described(value(key, &schema), &expand_help(key.declaration().help));
        (key, schema.define(&format!("setting.{}", key.name()), definition))
    }));
    define_columns(&mut schema);
    let given = schema.define("given", json!({"not": {"enum": [null, false, "", []]}}));

    let section = |takes: fn(Key) -> bool, others: Map<String, Value>| {
        let (mut properties, mut as_flags) = (Map::new(), Map::new());
        for (key, reference) in settings.iter().filter(|(key, _)| takes(*key)) {
            properties.insert(key.name().into(), reference.clone());
            // As patterns, the flags' spellings are allowed but not suggested.
            let flag = key.flag().trim_start_matches('-');
            if flag != key.name() {
                as_flags.insert(format!("^{}$", flag.replace('-', "[-_]")), reference.clone());
            }
        }
        let both = Key::EXCLUSIVE.iter().map(|(one, other)| {
            let (one, other) = (one.name(), other.name());
            json!({"type": "object", "required": [one, other], "properties": {one: given, other: given}})
        });
        let mut section = object(properties.into_iter().chain(others).collect(), &[]);
        (section["patternProperties"], section["not"]) =
            (as_flags.into(), json!({"anyOf": Vec::from_iter(both)}));
        section
    };
    let table = section(Key::belongs_to_feed, schema.properties(&[&FILE_KEYS[..], &FOLLOWER_KEYS].concat()));
    let named = |each: Value| json!({"type": ["object", "null"], "additionalProperties": each});
    let mut top = schema.properties(&FILE_KEYS);
    for (name, value, help) in [
        (
            DEFAULTS,
            section(|key| key.declaration().topic != Topic::Target, Map::new()),
            "Settings that flags may change",
        ),
        (TABLES, named(table), "The tables of a scenario, each with its columns and settings"),
        (
            INCIDENTS,
            named(schema.form(Form::Object(&incidents::KEYS, &["for"]))),
            "What happens to the rows for a while",
        ),
        (SCHEMA_KEY, json!({"type": "string"}), "This JSON Schema, for editors"),
    ] {
        top.insert(name.into(), described(value, help));
    }
    let root = section(|_| true, top);
    schema.finish("The settings of zerobus-feeder", root)
}

fn value(key: Key, schema: &JsonSchema) -> Value {
    let declaration = key.declaration();
    let is_quantity = declaration.usage.split_once(' ').is_some_and(|(_, name)| QUANTITIES.contains(&name));
    let choices = (declaration.choices)();
    let names = Vec::from_iter(choices.iter().flat_map(|choice| choice.get_name_and_aliases()));
    let mut forms = vec![if declaration.arity == Arity::Switch {
        let words = any_spelling(&["true", "false", "yes", "no", "on", "off", "1", "0", ""]);
        schema.single(json!({"enum": [true, false, 1, 0, null]}), &[&words])
    } else if !names.is_empty() {
        schema.keyword(&names, &[])
    } else if is_quantity {
        let taken =
            Vec::from_iter(QUANTITY_WORDS.into_iter().filter(|it| Settings::default().set(key, it).is_ok()));
        if taken.is_empty() { schema.number(&[]) } else { schema.number(&[&any_spelling(&taken)]) }
    } else {
        schema.form(Form::Scalar)
    }];
    match key {
        Key::Stages => forms.push(schema.form(Form::Object(STAGE, &["duration"]))),
        Key::Traffic => forms.push(schema.form(Form::Object(&traffic::KEYS, &[]))),
        _ if (is_quantity || !names.is_empty()) && !Key::SAFEGUARDS.contains(&key) => {
            // These leave it unset.
            forms.push(json!({"enum": ["", false]}));
        }
        _ => {}
    }
    if declaration.arity == Arity::Many {
        forms.push(json!({"type": "array", "items": {"anyOf": forms}}));
    }
    if forms.len() == 1 { forms.remove(0) } else { json!({"anyOf": forms}) }
}
