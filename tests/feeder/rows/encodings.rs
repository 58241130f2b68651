//! Every encoding of a batch says the same, and a row depends on nothing but its seed, number and time.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Float64Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use zerobus_feeder::encode::{ArrowEncoder, JsonEncoder, ProtoEncoder};
use zerobus_feeder::schema::{Layout, Preset, Schema};
use zerobus_feeder::source::{Generate, Generator, Telemetry};

use super::{batch, decode, drawn, random_schemas, rows, schema};

#[track_caller]
fn assert_all_encodings_agree(schema: &Schema, batch: &RecordBatch) {
    let generated = decode::arrow(schema, batch);
    let sent = ArrowEncoder::new(schema).unwrap().encode(batch).unwrap();
    assert_eq!(decode::json(schema, batch), generated);
    assert_eq!(decode::proto(schema, batch), generated);
    assert_eq!(decode::arrow(schema, &sent), generated);
    // Random schemas with maps have a test of their own for Avro.
    if let Some(avro) = decode::avro(schema, batch) {
        assert_eq!(avro, generated);
    }
}

fn lines(schema: &Schema, batch: &RecordBatch) -> Vec<String> {
    JsonEncoder::new(schema).encode(batch).texts(0..batch.num_rows()).map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_slice_of_a_batch_decodes_to_the_same_rows_from_each_encoding(
        columns in random_schemas::columns(false), seed: u64, skipped in 0..12usize, count in 0..80usize,
    ) {
        let schema = schema(columns);
        assert_all_encodings_agree(&schema, &batch(&schema, seed, skipped + count + 1).slice(skipped, count));
    }

    #[test]
    fn json_also_carries_collections_of_collections(columns in random_schemas::columns(true), seed: u64) {
        let schema = schema(columns);
        let batch = batch(&schema, seed, 12).slice(2, 8);
        prop_assert_eq!(decode::json(&schema, &batch), decode::arrow(&schema, &batch));
    }

    #[test]
    fn avro_carries_any_nesting_whose_maps_have_string_keys(
        mut columns in random_schemas::columns(true), seed: u64, skipped in 0..12usize, count in 0..80usize,
    ) {
        random_schemas::use_string_keys(&mut columns);
        let schema = schema(columns);
        let batch = batch(&schema, seed, skipped + count + 1).slice(skipped, count);
        prop_assert_eq!(decode::avro(&schema, &batch), Some(decode::arrow(&schema, &batch)));
    }

    #[test]
    fn a_variant_holds_any_fields_on_every_transport(
        fields in random_schemas::columns(true), seed: u64, skipped in 0..12usize,
    ) {
        let schema = schema(json!([
            {"name": "a", "type": "variant", "fields": fields, "nullable": true, "null_probability": 0.2},
        ]));
        assert_all_encodings_agree(&schema, &batch(&schema, seed, skipped + 20).slice(skipped, 19));
    }

    #[test]
    fn a_row_is_the_same_in_any_batch_and_shard(
        columns in random_schemas::columns(true), seed: u64, first in 0..20u64, step in 1..5u64, count in 1..15usize,
    ) {
        let schema = schema(columns);
        let whole = lines(&schema, &batch(&schema, seed, 80));
        let part = lines(&schema, &Generator::new(&schema, seed).generate(&rows(first, step, count)));
        let expected: Vec<_> = whole.into_iter().skip(first as usize).step_by(step as usize).take(count).collect();
        prop_assert_eq!(part, expected);
    }

    #[test]
    fn a_column_is_the_same_whatever_stands_beside_it_and_however_it_is_spelt(
        columns in random_schemas::columns(true), seed: u64,
    ) {
        let together = batch(&schema(columns.clone()), seed, 20);
        let mut last = columns.as_array().unwrap().last().unwrap().clone();
        last["name"] = last["name"].as_str().unwrap().to_uppercase().into();
        let alone = batch(&schema(json!([last])), seed, 20);
        prop_assert_eq!(together.columns().last(), alone.columns().last());
    }
}

#[test]
fn the_sample_and_the_presets_decode_to_the_same_rows_from_each_encoding() {
    let presets = <Preset as clap::ValueEnum>::value_variants().iter().map(|preset| preset.schema());
    for schema in presets.chain([Schema::sample()]) {
        assert_all_encodings_agree(&schema, &batch(&schema, 7, 300));
    }
}

#[test]
fn very_wide_rows_and_very_uneven_values_are_encoded_whole() {
    let wide: Value = (0..2000).map(|index| json!({"name": format!("c{index}"), "type": "long"})).collect();
    let uneven =
        json!([{"name": "a", "type": "string", "choices": ["a", "b".repeat(300_000)], "weights": [9, 1]}]);
    for (schema, count) in [(schema(wide), 12), (schema(uneven), 120)] {
        assert_all_encodings_agree(&schema, &batch(&schema, 7, count));
    }
}

#[test]
fn a_variant_may_have_any_number_of_names_and_values_of_any_length() {
    let name = |index: usize| format!("{}\"é\n{}", index * 7 % 300, "x".repeat(index % 9));
    let field =
        |index| json!({"name": name(index), "type": "int", "nullable": true, "null_probability": 0.15});
    let lengths = |kind: &str, length: usize, mut parts: Value| {
        parts.as_object_mut().unwrap().extend([
            ("name".to_owned(), format!("{kind} of {length}").into()),
            ("type".to_owned(), kind.into()),
            ("min_length".to_owned(), (length - 2).into()),
            ("max_length".to_owned(), (length + 2).into()),
        ]);
        parts
    };
    let variants = [
        (0..300).map(field).collect(),
        json!([lengths("string", 64, json!({})), lengths("string", 250, json!({}))]),
        json!([lengths("binary", 49_150, json!({})), lengths("array", 256, json!({"element": "byte"}))]),
        json!([
            lengths("map", 256, json!({"key": {"type": "string", "length": 256}, "value": "boolean"})),
            lengths(
                "map",
                3,
                json!({"key": "double", "value": {"type": "map", "key": "binary", "value": "float"}})
            ),
        ]),
    ];
    for fields in variants {
        let schema = schema(json!([{"name": "a", "type": "variant", "fields": fields}]));
        assert_all_encodings_agree(&schema, &batch(&schema, 7, 20));
    }
}

#[test]
fn a_variant_is_a_string_of_json_and_one_within_it_is_an_object() {
    let text = json!({"name": "c", "type": "string", "choices": ["\\\"\u{1b}"]});
    let inner = json!({"name": "a \"b\"", "type": "variant", "fields": [text]});
    let schema = schema(json!([{"name": "v", "type": "variant", "fields": [inner]}]));
    let expected = json!({"v": r#"{"a \"b\"":{"c":"\\\"\u001b"}}"#});
    assert_eq!(lines(&schema, &batch(&schema, 7, 1)), [expected.to_string()]);
}

#[test]
fn a_variant_whose_fields_look_like_its_encoding_is_encoded_too() {
    let field = |name| json!({"name": name, "type": "binary", "required": true, "choices": ["AAAA"]});
    let schema =
        schema(json!([{"name": "v", "type": "variant", "fields": [field("metadata"), field("value")]}]));
    let sent = ArrowEncoder::new(&schema).unwrap().encode(&batch(&schema, 7, 1)).unwrap();
    assert_eq!(decode::arrow(&schema, &sent), [json!({"v": {"metadata": "AAAA", "value": "AAAA"}})]);
}

#[test]
fn protobuf_writes_zero_false_and_empty_but_not_null() {
    let schema = schema(json!([
        {"name": "a", "type": "int", "choices": [0]},
        {"name": "b", "type": "boolean", "true_probability": 0},
        {"name": "c", "type": "string", "length": 0},
        {"name": "d", "type": "int", "nullable": true, "null_probability": 1},
    ]));
    let batch = batch(&schema, 7, 1);
    assert_eq!(ProtoEncoder::new(&schema).unwrap().encode(&batch).get(0), [0x08, 0, 0x10, 0, 0x1a, 0]);
    assert_eq!(lines(&schema, &batch), [r#"{"a":0,"b":false,"c":""}"#]);
}

#[test]
fn arrows_kernels_take_a_batch_as_it_is_and_the_wire_gets_the_services_forms() {
    let schema = schema(json!([
        {"name": "price", "type": "decimal(6,2)", "choices": [-12.5]},
        {"name": "at", "type": "timestamp"},
    ]));
    let batch = batch(&schema, 7, 1);
    assert_eq!(batch["price"].data_type(), &DataType::Decimal128(6, 2));
    let shown = |name| arrow_cast::display::array_value_to_string(&batch[name], 0).unwrap();
    assert_eq!(["price", "at"].map(shown), ["-12.50", "2026-01-01T00:00:00.123456Z"]);

    let sent = ArrowEncoder::new(&schema).unwrap().encode(&batch).unwrap();
    assert_eq!(sent["price"].as_string::<i64>().value(0), "-12.50");
    assert_eq!(sent["at"].data_type(), &DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())));
}

#[test]
fn a_decimal_has_all_its_places_in_every_encoding_at_every_scale() {
    let column = |scale: u32| {
        let units = [
            0,
            -1,
            127,
            128,
            -128,
            -129,
            99_999_999,
            -100_000_000,
            u64::MAX.into(),
            -1 << 64,
            1 - 10_i128.pow(38),
        ];
        let choices = units.map(|units| format!("{units}e-{scale}"));
        json!({"name": format!("c{scale}"), "type": format!("decimal(38,{scale})"), "choices": choices})
    };
    let schema = schema((0..=38).map(column).collect());
    assert_all_encodings_agree(&schema, &batch(&schema, 7, 60));
}

#[test]
fn floats_that_json_has_no_number_for_become_strings() {
    let schema = schema(json!([{"name": "a", "type": "double"}]));
    let values = Float64Array::from(vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    let batch = RecordBatch::try_new(Layout::Generated.schema(&schema), vec![Arc::new(values)]).unwrap();
    assert_eq!(lines(&schema, &batch), [r#"{"a":"NaN"}"#, r#"{"a":"Infinity"}"#, r#"{"a":"-Infinity"}"#]);
}

#[test]
fn a_shape_that_only_json_carries_is_refused_with_its_path_and_the_transports_that_can() {
    for (shape, said) in [
        ("ARRAY<ARRAY<INT>>", "an array of arrays or maps"),
        ("MAP<STRING, ARRAY<INT>>", "a map of arrays or maps"),
        ("MAP<DOUBLE, INT>", "a map with FLOAT, DOUBLE or BINARY keys"),
    ] {
        let schema = Schema::from_ddl(&format!("CREATE TABLE t (trip STRUCT<legs: {shape}>)"), None).unwrap();
        for refusal in [ProtoEncoder::new(&schema).err(), ArrowEncoder::new(&schema).err()] {
            let message = refusal.unwrap().to_string();
            assert!(message.contains(&format!("trip.legs is {said}")), "{message}");
            assert!(message.contains("grpc-json") && message.contains("rest"), "{message}");
        }
    }
}

/// Users keep seeds in scripts, and compare tables across versions and machines.
#[test]
fn a_seed_gives_the_rows_that_it_always_gave() {
    let mut columns = random_schemas::scalars();
    columns.extend([
        json!({"type": "map", "key": {"type": "string", "format": "city"}, "value": {"type": "string", "format": "email"}}),
        json!({"type": "array", "element": {"type": "double", "distribution": {"kind": "lognormal", "median": 9, "sigma": 1}}}),
        json!({"type": "variant", "fields": [{"name": "a", "type": "int", "distribution": {"kind": "exponential", "mean": 50}}]}),
    ]);
    let mut pinned = lines(&Schema::sample(), &batch(&Schema::sample(), 7, 2));
    pinned.extend(columns.into_iter().map(|column| Value::from(drawn(column, 3)).to_string()));
    let events = Telemetry::new(7).generate(&rows(0, 1, 6));
    let events = JsonEncoder::for_fields(events.schema_ref().fields()).encode(&events);
    pinned.extend(events.texts(0..6).map(str::to_owned));
    insta::assert_snapshot!("seed_7", pinned.join("\n"));
}
