//! Random schemas, built from every type and option, with the awkward values of each.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

/// Those that protobuf and Arrow take as a map's key.
const KEYS: &str = r#"[
    {"type": "boolean", "true_probability": 0.7},
    {"type": "byte", "min": -128, "max": 127},
    {"type": "short", "min": -2, "max": 2},
    {"type": "int", "sequence": {"start": 2147483640, "step": 3}},
    {"type": "int", "min": 1, "max": 100000, "distribution": {"kind": "zipf", "exponent": 1}},
    {"type": "long", "min": -9223372036854775808, "max": 9223372036854775807},
    {"type": "long", "choices": [0, 127, 128, 99999999, 100000000, 72057594037927936, -9223372036854775808]},
    {"type": "long", "format": "epoch_millis", "jitter_seconds": 5},
    {"type": "string"},
    {"type": "string", "min_length": 0, "max_length": 200, "prefix": "a prefix that is longer than one short copy "},
    {"type": "string", "min_length": 0, "max_length": 40, "alphabet": "\"\\\n\t\u0000\u001b/aé漢😀"},
    {"type": "string", "choices": ["", "a,", "say \"hi\"", "größe"], "weights": [1, 2, 3, 4]},
    {"type": "varchar(5)", "prefix": "é", "sequence": {"start": 9990}},
    {"type": "varchar(6)", "format": "name"},
    {"type": "string", "format": "uuid"},
    {"type": "string", "format": "user_agent"},
    {"type": "decimal(38,0)", "min": "-99999999999999999999999999999999999999", "max": "99999999999999999999999999999999999999"},
    {"type": "decimal(38,38)"},
    {"type": "decimal(6,2)", "min": -5, "max": 5, "distribution": {"kind": "normal", "mean": 0, "stddev": 2}},
    {"type": "date", "offset_days": -20454, "range_days": 3},
    {"type": "timestamp", "jitter_seconds": 0.5, "late": {"probability": 0.2, "seconds": 3600}},
    {"type": "timestamp_ntz"}
]"#;

const OTHER_SCALARS: &str = r#"[
    {"type": "float", "min": -1000, "max": 1000},
    {"type": "float", "min": 0, "max": 50, "precision": 1, "drift": {"period_seconds": 60, "noise": 1}},
    {"type": "double", "precision": 17},
    {"type": "double", "min": -1.7e308, "max": 1.7e308},
    {"type": "double", "min": 0, "max": 9, "precision": 2, "anomaly": {"probability": 0.3, "min": 1e14, "max": 1e16}},
    {"type": "binary"},
    {"type": "binary", "min_length": 0, "max_length": 150}
]"#;

/// They clash with the SDK's names for nested types, unless those are changed.
const NAMES: [&str; 6] =
    ["a", "Address", "AddressValue", "Row", "time", "a_name_that_is_longer_than_one_short_copy"];

pub fn scalars() -> Vec<Value> {
    [KEYS, OTHER_SCALARS]
        .into_iter()
        .flat_map(|list| serde_json::from_str::<Vec<Value>>(list).unwrap())
        .collect()
}

fn one_of(list: &str) -> impl Strategy<Value = Value> + use<> {
    select(serde_json::from_str::<Vec<Value>>(list).unwrap())
}

fn named(field: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((field, 0..5), 1..=NAMES.len()).prop_map(|fields| {
        let finish = |((mut field, nulls), name): ((Value, i32), &str)| {
            field["name"] = name.into();
            match nulls {
                0 => field["required"] = true.into(),
                1 | 2 => {
                    (field["nullable"], field["null_probability"]) =
                        (true.into(), (f64::from(nulls) / 2.0).into())
                }
                _ => {}
            }
            field
        };
        fields.into_iter().zip(NAMES).map(finish).collect()
    })
}

fn collection(item: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    (item, prop::option::of(one_of(KEYS))).prop_map(|(item, key)| match key {
        None => json!({"type": "array", "min_length": 0, "max_length": 4, "element": item}),
        Some(key) => json!({"type": "map", "min_length": 0, "max_length": 4, "key": key, "value": item}),
    })
}

/// A schema's columns. Only JSON carries collections of collections.
pub fn columns(collections_nest: bool) -> impl Strategy<Value = Value> {
    let field = move |item: BoxedStrategy<Value>| {
        let once = collection(item.clone()).boxed();
        let deepest = if collections_nest { collection(once.clone()).boxed() } else { once.clone() };
        prop_oneof![4 => item, 1 => once, 1 => deepest]
    };
    let scalar = prop_oneof![3 => one_of(KEYS), 1 => one_of(OTHER_SCALARS)];
    let item = scalar.prop_recursive(2, 12, 3, move |item| {
        (select(&["struct", "variant"][..]), named(field(item)))
            .prop_map(|(kind, fields)| json!({"type": kind, "fields": fields}))
    });
    named(field(item.boxed()))
}

pub fn use_string_keys(columns: &mut Value) {
    match columns {
        Value::Array(fields) => fields.iter_mut().for_each(use_string_keys),
        Value::Object(options) => {
            if let Some(key) = options.get_mut("key").filter(|key| key["type"] != "string") {
                *key = json!({"type": "string"});
            }
            options.values_mut().for_each(use_string_keys);
        }
        _ => {}
    }
}
