//! Whatever is written in a schema or an input file, the outcome is rows or a message, and never a panic.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use zerobus_feeder::encode::JsonEncoder;
use zerobus_feeder::schema::{Preset, Schema, TableName, TimeUnit};
use zerobus_feeder::source::{Generate, Generator, Replay, ReplayOptions, Rows};

use crate::support::{Folder, TABLE};

/// Each type with the options that it takes. `#` stands for a number and `$` for a value of any kind.
const NUMERIC: &str = r##""min": #|"max": #|"choices": [#, #]|"choices": [#, null], "weights": [#, #]
    |"distribution": {"kind": "normal", "mean": #, "stddev": #}|"distribution": {"kind": "zipf", "exponent": #}
    |"distribution": {"kind": "lognormal", "median": #, "sigma": #}|"distribution": {"kind": "exponential", "mean": #}
    |"drift": {"period_seconds": #, "noise": #}|"anomaly": {"probability": 0.5, "min": #, "max": #}
    |"sequence": {"start": #, "step": #}|"precision": #|"format": "epoch_nanos", "offset_seconds": #"##;
const TEXTUAL: &str = r##""length": #|"min_length": #|"max_length": #|"prefix": $|"alphabet": $|"choices": [$, $]
    |"format": "email"|"format": "uuid"|"format": "iso_timestamp", "jitter_seconds": #|"sequence": {"start": #, "step": #}"##;
const TEMPORAL: &str = r##""offset_seconds": #|"jitter_seconds": #|"late": {"probability": 1, "seconds": #}
    |"offset_days": #|"range_days": #|"choices": [#, "2026-01-31"]"##;
const COMMON: &str = r##""nullable": true, "null_probability": #|"per_entity": true|"required": true|"choices": $
    |"true_probability": #|"sequence": $|"cases": $"##;
const TYPES: [(&str, &str); 4] = [
    ("byte short int long float double decimal(38,0) decimal(38,38) decimal(5,2)", NUMERIC),
    ("string varchar(3) char(2) varchar(40) binary", TEXTUAL),
    ("timestamp timestamp_ntz date", TEMPORAL),
    ("boolean variant", COMMON),
];
const NUMBERS: &str = "0 1 2 3 0.5 -1 -0.0 127 -128 1e-320 1e-9 6e9 73000 1e38 3.4028235e38 -3.4028235e38 1e308 -1e308 \
                       1e999 9223372036854775807 -9223372036854775808 99999999999999999999999999999999999999";
const VALUES: &str = r#"null true [] {} "" "a" "größe😀" "\"\\\u0000" "AAAA" "NaN" 7 [[]] {"column":"kind"}"#;
const SQL: &str = "CREATE TABLE ${c}.s.t (`a` BIGINT NOT NULL COMMENT 'x', b STRUCT<c: ARRAY<DECIMAL(5, 2)>, \
                   d MAP<STRING, VARCHAR(3)>>, e INT GENERATED ALWAYS AS (a + 1), CONSTRAINT k PRIMARY KEY (a)) \
                   PARTITIONED BY (a, f DATE); -- end";

fn pick<'a>(random: &mut StdRng, list: &'a str, separator: char) -> &'a str {
    list.split(separator).collect::<Vec<_>>().choose(random).unwrap()
}

fn options(random: &mut StdRng, own: &str) -> String {
    let mut text = r#""comment": """#.to_owned();
    for _ in 0..random.random_range(0..3) {
        let list = if random.random_bool(0.8) { own } else { COMMON };
        text += ", ";
        for letter in pick(random, list, '|').chars() {
            match letter {
                '#' => text += pick(random, NUMBERS, ' '),
                '$' => text += pick(random, VALUES, ' '),
                letter => text.push(letter),
            }
        }
    }
    text
}

fn column(random: &mut StdRng) -> String {
    match random.random_range(0..12) {
        0 => format!(r#""type": "array", "element": {{{}}}"#, column(random)),
        1 => format!(r#""type": "map", "key": {{{}}}, "value": {{{}}}"#, column(random), column(random)),
        2 => format!(
            r#""type": "struct", {}, "fields": [{{"name": "f", {}}}]"#,
            options(random, COMMON),
            column(random)
        ),
        3 => format!(r#""type": "variant", "fields": [{{"name": "\"é", {}}}]"#, column(random)),
        _ => {
            let (names, own) = TYPES.choose(random).unwrap();
            let plain = format!(r#""type": "{}", {}"#, pick(random, names, ' '), options(random, own));
            match random.random_range(0..6) {
                0 => format!(
                    r#"{plain}, "cases": {{"column": "kind", "when": {{"a": {{{}}}}}}}"#,
                    options(random, own)
                ),
                _ => plain,
            }
        }
    }
}

/// The text with a few pieces dropped or copied elsewhere.
fn damaged(random: &mut StdRng, text: &str) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..letters.len());
        let piece = start..letters.len().min(start + random.random_range(1..8));
        if random.random() {
            letters.drain(piece);
        } else {
            let (copy, place) = (letters[piece].to_vec(), random.random_range(0..letters.len()));
            letters.splice(place..place, copy);
        }
    }
    letters.into_iter().collect()
}

fn json_lines(schema: &Schema, batch: &arrow_array::RecordBatch) -> Vec<String> {
    let records = JsonEncoder::new(schema).encode(batch);
    (0..records.len()).map(|row| String::from_utf8(records.get(row).to_vec()).unwrap()).collect()
}

fn generated(schema: &Schema) -> Vec<String> {
    let rows = Rows::stepped(0, 1, vec![1_767_225_600_000_000; 4]);
    json_lines(schema, &Generator::new(schema, 7).generate(&rows))
}

/// The valid rows, and why the others are not.
fn replayed(schema: &Schema, input: &str) -> anyhow::Result<(Vec<String>, Vec<String>)> {
    let folder = Folder::new();
    let path = folder.write("rows", input).path("rows");
    let time_unit = Some(TimeUnit::Micros);
    let options = ReplayOptions { paths: vec![path], time_unit, ..ReplayOptions::default() };
    let (mut rows, mut invalid) = (Vec::new(), Vec::new());
    for part in Replay::open(options, schema)? {
        let part = part.unwrap();
        rows.extend(json_lines(schema, &part.batch));
        invalid.extend(part.invalid.iter().map(ToString::to_string));
    }
    Ok((rows, invalid))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default()
    })]

    #[test]
    fn a_schema_that_loads_can_be_written_out_generated_and_replayed(seed: u64) {
        let (mut random, table) = (StdRng::seed_from_u64(seed), TABLE.parse::<TableName>().unwrap());
        let mut loaded = 0;
        for _ in 0..200 {
            let kind = r#"{"name": "kind", "type": "string", "choices": ["a", "b"]}"#;
            let text = format!(r#"{{"entities": 3, "columns": [{kind}, {{"name": "c", {}}}]}}"#, column(&mut random));
            let Ok(schema) = Schema::from_json(&text) else { continue };
            prop_assert_eq!(&Schema::from_json(&schema.to_json()).unwrap(), &schema);
            let yaml = Folder::new().write("s.yaml", schema.to_yaml().unwrap()).clone();
            prop_assert_eq!(&zerobus_feeder::schema::load(&yaml.path("s.yaml"), None, None).unwrap(), &schema);
            let in_catalog = Schema::from_unity_catalog(&schema.to_unity_catalog(&table).to_string()).unwrap();
            prop_assert_eq!(&schema.fit_to(&in_catalog).unwrap(), &schema);
            let rows = generated(&schema);
            prop_assert_eq!(replayed(&schema, &rows.join("\n")).unwrap(), (rows, vec![]), "{}", text);
            loaded += 1;
            if loaded == 4 {
                return Ok(());
            }
        }
        prop_assert!(false, "too few schemas loaded to tell");
    }

    #[test]
    fn a_damaged_definition_gives_rows_or_a_message(seed: u64) {
        let mut random = StdRng::seed_from_u64(seed);
        let reply = Schema::from_ddl(SQL, None).unwrap().to_unity_catalog(&TABLE.parse().unwrap()).to_string();
        for outcome in [
            Schema::from_ddl(&damaged(&mut random, SQL), None),
            Schema::from_json(&damaged(&mut random, &reply)),
            Schema::from_json(&damaged(&mut random, &Preset::AirQuality.schema().to_json())),
        ] {
            match outcome {
                Ok(schema) => prop_assert_eq!(generated(&schema).len(), 4),
                Err(problems) => prop_assert!(!problems.to_string().is_empty()),
            }
        }
    }

    #[test]
    fn a_damaged_line_leaves_no_trace_in_the_rows_around_it(seed: u64) {
        let schema = Preset::Orders.schema();
        let rows = generated(&schema);
        let middle = damaged(&mut StdRng::seed_from_u64(seed), &rows[1]);
        let (mut kept, invalid) = replayed(&schema, &[&*rows[0], &middle, &rows[2]].join("\n")).unwrap();
        prop_assert_eq!(kept.len() + invalid.len(), 3);
        prop_assert_eq!(kept.pop().unwrap(), rows[2].as_str());
        prop_assert_eq!(&kept[0], &rows[0]);
    }
}
