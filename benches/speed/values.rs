//! What a value costs to make and to write as JSON: each generator option, and each operator and function.

use anyhow::Result;
use serde_json::json;
use zerobus_feeder::schema::Format;

use crate::process::{Bench, Cores};
use crate::{heading, row};

const COLUMNS: usize = 10;
const ROWS: usize = 300_000;

/// Each as the type and the options of a column.
const OPTIONS: &[(&str, &str)] = &[
    ("string", r#""string""#),
    ("alphabet", r#""string", "alphabet": "äöüß\"xyz""#),
    ("choices", r#""string", "choices": ["created", "paid", "shipped"]"#),
    ("weights", r#""string", "choices": ["created", "paid", "shipped"], "weights": [7, 2, 1]"#),
    ("sequence", r#""string", "prefix": "id-", "sequence": {"start": 1}"#),
    ("long", r#""long""#),
    ("double", r#""double""#),
    ("decimal(38,10)", r#""decimal(38,10)""#),
    ("binary", r#""binary""#),
    ("null_probability", r#""long", "nullable": true, "null_probability": 0.2"#),
    ("normal", r#""double", "max": 100, "distribution": {"kind": "normal", "mean": 50, "stddev": 9}"#),
    ("lognormal", r#""double", "max": 999, "distribution": {"kind": "lognormal", "median": 50, "sigma": 1}"#),
    ("exponential", r#""double", "max": 999, "distribution": {"kind": "exponential", "mean": 50}"#),
    ("zipf", r#""long", "distribution": {"kind": "zipf", "exponent": 1.2}"#),
    ("per_entity", r#""string", "per_entity": true"#),
    ("drift", r#""double", "drift": {"period_seconds": 60, "noise": 0.01}"#),
    ("anomaly", r#""long", "anomaly": {"probability": 0.01, "min": -9, "max": -1}"#),
    ("late", r#""timestamp", "late": {"probability": 0.1, "seconds": 60}"#),
    ("cases", r#""long", "cases": {"column": "kind", "when": {"a": {"max": 9}, "b": {"min": 99}}}"#),
    ("epoch_millis", r#""long", "format": "epoch_millis""#),
    ("of", r#""string", "format": "email", "of": "user""#),
    ("unique", r#""long", "unique": true"#),
    ("pattern", r#""string", "pattern": "??-#####""#),
    ("counter", r#""double", "counter": {"per_second": "1..5"}"#),
    ("route", r#""struct", "route": {"center": [52.5, 13.4]}"#),
    ("unique string", r#""string", "unique": true"#),
    ("unique email", r#""string", "format": "email", "unique": true"#),
    ("mix", r#""string", "mix": [{"pattern": "A-###", "weight": 9}, {"format": "uuid"}]"#),
    ("pool", r#""string", "format": "email", "pool": {"size": 5000}"#),
    ("quantiles", r#""double", "distribution": {"kind": "quantiles", "values": [0, 0, 10, 500]}"#),
    (
        "length_distribution",
        r#""string", "max_length": 60, "length_distribution": {"kind": "exponential", "mean": 9}"#,
    ),
    ("time between", r#""timestamp", "min": "1950-01-01", "max": "2005-01-01""#),
    ("iso_timestamp", r#""string", "format": "iso_timestamp""#),
    ("iso_date", r#""string", "format": "iso_date""#),
    ("latitude", r#""double", "format": "latitude""#),
];

/// What the expressions read. It is drawn once for all columns, and not written.
const OPERANDS: &str = r#"
    {"name": "kind", "type": "string", "choices": ["a", "b", "c"], "omit": true},
    {"name": "n", "type": "int", "min": -999, "max": 999, "omit": true},
    {"name": "maybe", "type": "int", "nullable": true, "null_probability": 0.3, "omit": true},
    {"name": "x", "type": "double", "min": 0.5, "max": 90, "omit": true},
    {"name": "price", "type": "decimal(10,2)", "min": 1, "omit": true},
    {"name": "wide", "type": "decimal(38,18)", "min": 1, "omit": true},
    {"name": "s", "type": "string", "omit": true},
    {"name": "foreign", "type": "string", "alphabet": "äöüßxyz", "omit": true},
    {"name": "digits", "type": "string", "pattern": "1###", "omit": true},
    {"name": "day", "type": "string", "pattern": "19##-11-1#", "omit": true},
    {"name": "at", "type": "timestamp", "min": "1990-01-01", "max": "2030-01-01", "omit": true},
    {"name": "list", "type": "array", "element": "int", "omit": true}"#;

/// Separated by semicolons.
const EXPRESSIONS: &str = "n; n + maybe; n * n; n / 7; n % 7; x * x; x % 7; price + price; price * n; price / 3; \
    price % 7; wide * wide; wide / price; -price; n < 5; s = kind; maybe <=> n; n > 0 AND x > 9 OR NOT n = 3; \
    kind IN ('a', 'c', 'e'); n BETWEEN 0 AND 99; s LIKE '%a_b%'; maybe IS NULL; \
    CASE WHEN n > 0 THEN s WHEN x > 9 THEN kind END; CASE kind WHEN 'a' THEN 1 ELSE n END; if(n > 0, x, 0); \
    coalesce(maybe, n); nvl(maybe, 0); least(n, x); greatest(s, kind); \
    n::string; x::string; price::string; at::string; list::string; digits::int; digits::double; digits::decimal(9,2); \
    day::timestamp; x::decimal(9,2); price::double; wide::double; \
    round(x, 2); round(price, 1); floor(x); ceil(price); abs(n); pow(x, 1.5); sqrt(x); exp(x); ln(x); sin(x); cos(x); \
    concat(s, '-', kind); s || n; upper(s); lower(s); upper(foreign); substring(s, 2, 5); substring(foreign, 2, 5); \
    lpad(digits, 8, '0'); replace(s, 'a', 'bb'); length(s); length(foreign); size(list); \
    at + n * INTERVAL 1 HOUR; timestampadd(MONTH, n, at); dateadd(DAY, n, at); date_trunc('month', at); to_date(at); \
    to_date(day, 'yyyy-MM-dd'); date_format(at, 'yyyy-MM-dd HH:mm:ss'); hour(at); dayofweek(at); unix_millis(at); \
    unix_micros(at)";

pub fn options(bench: &Bench) -> Result<()> {
    let options = OPTIONS.iter().map(|(name, options)| (*name, format!(r#""type": {options}"#)));
    let formats = Format::NAMED.map(|(name, _)| (name, format!(r#""type": "string", "format": "{name}""#)));
    time_each(bench, options.chain(formats))
}

pub fn expressions(bench: &Bench) -> Result<()> {
    time_each(bench, EXPRESSIONS.split("; ").map(|text| (text, format!(r#""expr": {}"#, json!(text)))))
}

/// Takes each name with the keys of its columns, and prints the slowest first.
fn time_each<'a>(bench: &Bench, cases: impl Iterator<Item = (&'a str, String)>) -> Result<()> {
    let mut costs = Vec::new();
    for (name, keys) in cases {
        let columns =
            String::from_iter((0..COLUMNS).map(|index| format!(r#", {{"name": "column_{index}", {keys}}}"#)));
        bench.write("values.json", format!(r#"{{"entities": 1000, "columns": [{OPERANDS}{columns}]}}"#))?;
        let seconds = |rows| {
            let flags = format!("--schema-file values.json --count {rows}");
            anyhow::Ok(bench.generate(Cores::First, &flags, None)?.cpu_seconds)
        };
        let start = seconds(10)?;
        costs.push((name, start, (seconds(ROWS)? - start) / (ROWS * COLUMNS) as f64));
    }
    costs.sort_by(|a, b| b.2.total_cmp(&a.2));
    heading(&["`generate`, ten columns of", "ms for 10 rows", "ns for each further value"]);
    for (name, start, value) in costs {
        let name = format!("`{}`", name.replace('|', "\\|"));
        row(&name, [format!("{:.0}", start * 1e3), format!("{:.0}", value * 1e9)]);
    }
    Ok(())
}
