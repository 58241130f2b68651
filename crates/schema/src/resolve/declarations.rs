//! Every option of a column, declared once for the reader and for the JSON Schema that editors go by.

use serde_json::{Map, Value, json};

use super::numbers::distribution_kinds;
use super::subjects::AXES;
use crate::json_schema::Form::{Defined, Flag, Keyword, List, Named, Number, Object, Probability, Scalar};
use crate::json_schema::{Entry, JsonSchema, SCHEMA_KEY, entry, object};
use crate::{DataType, Format, TimeText, TimeUnit};

/// The keys of a schema file, which a settings file and its tables may have too.
pub const FILE_KEYS: [Entry; 2] = [
    entry("columns", List(&Defined("column")), "The table's columns, and how the values of each are drawn"),
    entry("entities", Number, "How many devices, users or other things the rows take turns to describe"),
];

pub const OPTIONS: &[Entry] = &[
    entry("expr", Scalar, "An SQL expression that computes the value from other columns"),
    entry("references", Scalar, "TABLE.COLUMN: the value of a row of another table of the scenario"),
    entry("mix", List(&Defined("mix_part")), "Sets of options, of which each value takes one by its weight"),
    entry("choices", List(&Scalar), "The value is one of these"),
    entry("sequence", Object(SEQUENCE, &[]), "Counts the rows, or with per_entity the entities"),
    entry("format", Keyword(formats), "A named kind of value"),
    entry("pattern", Scalar, "A string by example: # is a digit, and ? a letter"),
    entry("counter", Object(COUNTER, &["per_second"]), "A number that only rises as time passes"),
    entry("route", Object(ROUTE, &["center"]), "A position that moves along streets"),
    entry("drift", Object(DRIFT, &["period_seconds"]), "Wanders smoothly between min and max"),
    entry("distribution", Defined("distribution"), "Which values are frequent"),
    entry("min", Scalar, "The lowest number, or the earliest time"),
    entry("max", Scalar, "The highest number, or the latest time"),
    entry("precision", Number, "The decimal places of a float or a double"),
    entry("length", Number, "The exact length, without the prefix"),
    entry("min_length", Number, "The shortest length"),
    entry("max_length", Number, "The longest length"),
    entry("prefix", Scalar, "What each string starts with"),
    entry("alphabet", Scalar, "The characters that a string is made of"),
    entry("true_probability", Probability, "The share of true"),
    entry("required", Flag, "NOT NULL in the table"),
    entry("omit", Flag, "Leaves the column out of the rows; expr and cases can still use it"),
    entry("nullable", Flag, "Lets null_probability give nulls"),
    entry("null_probability", Probability, "The share of nulls"),
    entry("per_entity", Flag, "Each entity keeps its value"),
    entry("cases", Object(CASES, &["column", "when"]), "Other options, chosen by another column's value"),
    entry("weights", List(&Number), "How likely each of the choices is"),
    entry("anomaly", Object(ANOMALY, &["probability", "min", "max"]), "Outliers from another range"),
    entry("offset_seconds", Number, "Added to the row's time"),
    entry("jitter_seconds", Number, "How far a time may stray, both ways"),
    entry("late", Object(LATE, &["probability", "seconds"]), "Some times lie in the past"),
    entry("offset_days", Number, "Added to the row's day"),
    entry("range_days", Number, "How far a date may stray, both ways"),
    entry("fields", List(&Defined("column")), "The fields of a struct or a variant"),
    entry("element", Defined("part"), "The elements of an array"),
    entry("as", Scalar, "The name by which expressions know the row that `references` picks"),
    entry("of", Scalar, "Columns with the same label describe the same person, place or product"),
    entry("unique", Flag, "No value repeats"),
    entry("pool", Object(POOL, &["size"]), "Only so many values are drawn, and rows pick among them"),
    entry("length_distribution", Defined("distribution"), "Which lengths are frequent"),
];

/// What the reader takes from a column before its options.
const STRUCTURE: &[Entry] = &[
    entry("name", Scalar, "The column's name"),
    entry("type", Defined("type"), "The column's type in the table"),
    entry("key", Defined("part"), "The keys of a map"),
    entry("value", Defined("part"), "The values of a map"),
];
const WEIGHT: &[Entry] = &[entry("weight", Number, "How likely this part is; 1 by default")];
const SEQUENCE: &[Entry] =
    &[entry("start", Number, "The first value; 0 by default"), entry("step", Number, "1 by default")];
const COUNTER: &[Entry] = &[
    entry("start", Number, "The first value, or a range such as 100..9000"),
    entry("per_second", Number, "How fast it rises, or a range"),
];
const ROUTE: &[Entry] = &[
    entry("center", List(&Number), "A latitude and a longitude"),
    entry("radius_km", Number, "How far from the center it goes; 10 by default"),
    entry("speed_kmh", Number, "A speed or a range; 20..60 by default"),
];
const DRIFT: &[Entry] = &[
    entry("period_seconds", Number, "How slowly it wanders"),
    entry("noise", Number, "How far one value may stray"),
];
const DISTRIBUTION: &[Entry] = &[
    entry("kind", Keyword(distribution_kinds), "The shape"),
    entry("mean", Number, "Of normal and exponential"),
    entry("stddev", Number, "Of normal"),
    entry("median", Number, "Of lognormal"),
    entry("sigma", Number, "Of lognormal"),
    entry("exponent", Number, "Of zipf; 1 by default"),
    entry("values", List(&Number), "Of quantiles: rising numbers"),
    entry("weights", List(&Number), "Of quantiles: how likely each step from one value to the next is"),
];
const CASES: &[Entry] = &[
    entry("column", Scalar, "A column beside this one that has choices"),
    entry("when", Named(&Defined("options")), "The options for each of its choices"),
];
const ANOMALY: &[Entry] = &[
    entry("probability", Probability, "The share of outliers"),
    entry("min", Number, "The lowest outlier"),
    entry("max", Number, "The highest outlier"),
];
const LATE: &[Entry] = &[
    entry("probability", Probability, "The share of late times"),
    entry("seconds", Number, "How late they are at most"),
];
const POOL: &[Entry] = &[
    entry("size", Number, "How many values there are"),
    entry("distribution", Defined("distribution"), "Which of them are frequent"),
];

fn formats() -> Vec<&'static str> {
    let names = Format::NAMED.map(|(name, _)| name).into_iter().chain(TimeText::NAMED.map(|(name, _)| name));
    names.chain(TimeUnit::ALL.map(TimeUnit::epoch_format)).chain(AXES.map(|(name, _)| name)).collect()
}

/// Whether the option takes true or false.
pub fn is_flag_option(name: &str) -> bool {
    OPTIONS.iter().any(|option| option.name == name && matches!(option.form, Flag))
}

/// Adds the definitions that [`FILE_KEYS`] lead to. `options` is what a case or an incident may set.
pub fn define_columns(schema: &mut JsonSchema) {
    let shared = schema.properties(OPTIONS).into_iter();
    let options =
        Map::from_iter(shared.map(|(name, it)| (name.clone(), schema.define(&format!("option.{name}"), it))));
    let with = |more: &[Entry]| schema.properties(more).into_iter().chain(options.clone()).collect();

    let (mut column, part) = (object(with(STRUCTURE), &["name"]), object(with(STRUCTURE), &[]));
    column["anyOf"] = ["type", "expr", "references", "omit"].map(|key| json!({"required": [key]})).into();
    let with_arguments = r"^\s*[A-Za-z]+\s*\([0-9, ]+\)\s*$";
    let definitions = [
        ("column", column),
        ("part", json!({"anyOf": [part, schema.form(Defined("type"))]})),
        ("mix_part", object(with(WEIGHT), &[])),
        ("options", object(with(&[]), &[])),
        ("distribution", schema.form(Object(DISTRIBUTION, &["kind"]))),
        ("type", schema.keyword(&DataType::spellings(), &[with_arguments])),
    ];
    for (name, definition) in definitions {
        schema.define(name, definition);
    }
}

/// The JSON Schema of a schema file, which may also be its list of columns alone.
pub fn columns_json_schema() -> Value {
    let mut schema = JsonSchema::new(false);
    define_columns(&mut schema);
    let mut properties = schema.properties(&FILE_KEYS);
    properties.insert(SCHEMA_KEY.into(), json!({"type": "string"}));
    let mut root = object(properties, &["columns"]);
    (root["type"], root["items"]) = (json!(["object", "array"]), schema.form(Defined("column")));
    schema.finish("A schema file of zerobus-feeder", root)
}
