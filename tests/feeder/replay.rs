//! Replaying files: exact values, the forms that files come in, and rows that do not fit.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::data_type::{FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value, json};

use crate::support::{Folder, Outcome, ROW_TRANSPORTS, Server, each, wait_until};

/// Replays `input` into a table of these columns, and gives the rows that it then holds.
fn replay(columns: &str, input: impl AsRef<[u8]>, flags: &str) -> (Outcome, Vec<Value>) {
    let server = Server::with_columns(columns);
    let run =
        Folder::new().write("rows", input).feed(&server, "--input-file rows --eps max").flags(flags).run();
    (run, server.rows())
}

fn ids(rows: &[Value]) -> Vec<i64> {
    rows.iter().map(|row| row["id"].as_i64().unwrap()).collect()
}

#[test]
fn every_value_arrives_exactly_on_every_transport() {
    let columns = "id BIGINT, d DECIMAL(38,10), s STRING, f FLOAT, x DOUBLE, b BINARY, day DATE, at TIMESTAMP, \
                   v VARIANT, m MAP<INT, STRUCT<ok: BOOLEAN>>, a ARRAY<STRING>";
    let input = r#"
        {"id": 9007199254740993, "d": 1234567890123456789012345678.9012345678, "s": "größe \ud83d\ude00\n", "f": 0.1}
        {"ID": "-9223372036854775808", "D": "-0.5", "s": "", "x": 0.30000000000000004, "b": "/+8=", "a": ["", "é"]}
        {"id": 3, "s": null, "day": "1969-12-31", "at": "2026-01-01T05:30:00.123456+05:30", "m": {"-1": {"ok": false}}}
        {"id": 4, "day": 20454, "at": 1767225600123456, "v": {"k": [1, null, "x"]}}
        {"id": 5, "v": "{\"k\": 9007199254740993}"}
        {"id": 6, "v": "plain"}
        {"id": 7, "v": {"k": {"k": 1, "K": 2}, "l": [{"k": 3}, {"k": 4}]}}"#;
    let expected = [
        json!({"id": i64::MIN, "d": "-0.5000000000", "s": "", "x": 0.30000000000000004, "b": "/+8=", "a": ["", "é"]}),
        json!({"id": 3, "day": -1, "at": 1767225600123456_i64, "m": {"-1": {"ok": false}}}),
        json!({"id": 4, "day": 20454, "at": 1767225600123456_i64, "v": r#"{"k":[1,null,"x"]}"#}),
        json!({"id": 5, "v": r#"{"k":9007199254740993}"#}),
        json!({"id": 6, "v": r#""plain""#}),
        json!({"id": 7, "v": r#"{"k":{"K":2,"k":1},"l":[{"k":3},{"k":4}]}"#}),
        json!({"id": 9007199254740993_i64, "d": "1234567890123456789012345678.9012345678", "s": "größe 😀\n", "f": 0.1}),
    ];
    each(ROW_TRANSPORTS, |transport| {
        let keys = if transport == "grpc-avro" { "MAP<STRING" } else { "MAP<INT" };
        let (run, mut rows) =
            replay(&columns.replace("MAP<INT", keys), input, &format!("--transport {transport}"));
        run.exits(0);
        rows.sort_by_key(|row| row["id"].as_i64());
        assert_eq!(rows, expected);
    });
}

#[test]
fn a_null_struct_may_have_required_fields_of_any_type() {
    let types =
        ["VARIANT", "DECIMAL(4,2)", "BINARY", "DATE", "ARRAY<VARIANT>", "STRUCT<v: VARIANT NOT NULL>"];
    let fields = types.iter().zip('a'..).map(|(kind, name)| format!("{name}: {kind} NOT NULL"));
    let columns = format!("id INT, s STRUCT<{}>", fields.collect::<Vec<_>>().join(", "));
    each(ROW_TRANSPORTS, |transport| {
        let (run, rows) = replay(&columns, r#"{"id": 1}"#, &format!("--transport {transport}"));
        run.exits(0);
        assert_eq!(rows, [json!({"id": 1})]);
    });
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let forms = [
        "\u{feff}{\"id\": 1, \"s\": \"}],\\\"\"}\r\n\r\n  \r\n{\"id\": 2}",
        "[{\"id\":1,\"s\":\"}],\\\"\"},{\"id\":2}]",
        "\u{feff}\r\n[\r\n  {\r\n    \"id\": 1, \"s\": \"}],\\\"\"\r\n  },\r\n  {\"id\": 2},\r\n]\r\n",
        "{\n  \"id\": 1, \"s\": \"}],\\\"\"\n}\n{\n  \"id\": 2\n}\n",
    ];
    each(forms, |input| {
        let (run, rows) = replay("id INT, s STRING", input, "");
        run.exits(0);
        assert_eq!(rows, [json!({"id": 1, "s": "}],\""}), json!({"id": 2})]);
    });
}

#[test]
fn a_missing_field_is_reported_with_its_line_and_path_and_the_run_goes_on() {
    let columns = "id INT, addr STRUCT<zip: STRING NOT NULL>, items ARRAY<STRUCT<id: INT NOT NULL>>, \
                   props MAP<STRING, STRUCT<zip: STRING NOT NULL>>";
    let input = r#"{"id": 1, "extra": 1}
        {"id": 2, "addr": {}}

        {"id": 4, "items": [{"id": 1}, {"id": 2}, {"id": null}]}
        {"id": 5, "props": {"work": {"zip": "1"}, "home": {}}}
        {"id": 6, "extra": 2, "items": [{"id": 7, "colour": "red"}]}"#;
    let (run, rows) = replay(columns, input, "");
    let run = run.exits(1).says("line 2: addr.zip: is required").says("line 4: items[2].id: is required");
    let run = run.says("line 5: props[home].zip: is required").says("items[].colour");
    assert_eq!(run.output().matches("extra").count(), 1, "{}", run.output());
    assert_eq!((run.rows("acked"), run.rows("invalid")), (2, 3));
    assert_eq!(rows, [json!({"id": 1}), json!({"id": 6, "items": [{"id": 7}]})]);
}

#[test]
fn a_value_that_its_column_cannot_hold_exactly_makes_the_row_invalid() {
    let columns = "id TINYINT, d DECIMAL(4,2), s VARCHAR(2), a ARRAY<INT>, m MAP<INT, INT>, v VARIANT";
    let cases = [
        (r#"{"id": 128}"#, "id: expected a whole number from -128 to 127, found 128"),
        (r#"{"id": 1.5}"#, "id: expected a whole number"),
        (r#"{"d": 1.234}"#, "d: expected a number that fits DECIMAL(4,2) without rounding"),
        (r#"{"s": "abc"}"#, "s: expected a string of at most 2 characters"),
        (r#"{"a": [1, null]}"#, "a[1]: is null"),
        (r#"{"m": {"1": 1, "01": 2}}"#, "m: has the same key twice"),
        (r#"{"v": [1e999]}"#, "v: expected JSON with finite numbers"),
        (r#"{"v": {"k": "\ud800"}}"#, r"v: expected JSON with finite numbers and whole \u surrogate pairs"),
        (r#"{"v": [{"a": 1, "b": {"a": 2}, "\u0061": 3}]}"#, "v: has the same key twice"),
        (r#"{"v": "{\"a\": 1, \"a\": 1}"}"#, "v: has the same key twice"),
        (r#"{"id": 1, "ID": 2}"#, "id: is given twice"),
        (r#"{"other": 1}"#, "no key matches a column"),
        (r#"{"id": 1} x"#, "not valid JSON"),
    ];
    each(cases, |(line, reason)| {
        let (run, rows) = replay(columns, format!("{line}\n{{\"id\": 9}}"), "");
        run.exits(1).says(&format!("line 1: {reason}"));
        assert_eq!(rows, [json!({"id": 9})]);
    });
}

#[test]
fn an_overlong_line_and_a_cut_off_array_are_invalid_rows() {
    let input = format!("{{\"id\": 1}}\n{{\"id\": 2{}}}\n{{\"id\": 3}}", " ".repeat(33 << 20));
    let (run, rows) = replay("id INT", input, "");
    run.exits(1).says("line 2: a row is longer than the limit of 32 MiB");
    assert_eq!(ids(&rows), [1, 3]);

    let (run, rows) = replay("id INT", r#"[{"id": 1}, {"id": "x"}, {"id": 3}"#, "");
    run.exits(1).says("line 1 (row 2): id").says("may be cut off");
    assert_eq!(ids(&rows), [1, 3]);
}

#[test]
fn timestamps_in_seconds_need_their_unit_stated() {
    let input = "{\"at\": 1767225600}\n{\"at\": 1767225600.25}";
    assert_eq!(replay("at TIMESTAMP", input, "").0.exits(1).says("--time-unit").rows("invalid"), 2);
    let (run, rows) = replay("at TIMESTAMP", input, "--time-unit s");
    run.exits(0);
    assert_eq!(rows, [json!({"at": 1767225600000000_i64}), json!({"at": 1767225600250000_i64})]);
}

#[test]
fn a_date_that_is_written_as_a_time_must_be_its_midnight() {
    let input = r#"{"day": "2026-01-31T00:00:00.000", "at": "2026-01-01 00:00:00 UTC"}
        {"day": "2026-01-31 00:00:00+05:30"}
        {"day": 1769817600000}
        {"day": "2026-01-31T23:00:00-05:00"}
        {"day": 1769817600001}"#;
    let (run, rows) = replay("day DATE, at TIMESTAMP", input, "--time-unit ms");
    assert_eq!(
        run.exits(1).says("line 4: day: expected an ISO 8601 date with no time of day").rows("invalid"),
        2
    );
    let day = json!({"day": 20484});
    assert_eq!(rows, [json!({"day": 20484, "at": 1767225600000000_i64}), day.clone(), day]);
}

#[test]
fn a_loop_repeats_the_file_and_restamps_a_column_that_it_need_not_have() {
    let flags = "--loop --count 5 --eps 1000 --clock 2026-01-01T00:00:00Z --restamp AT";
    let (run, rows) =
        replay("id INT, at TIMESTAMP NOT NULL", "{\"id\": 0}\n{\"id\": 1, \"at\": \"never\"}", flags);
    run.exits(0);
    let expected = (0..5_i64).map(|n| json!({"id": n % 2, "at": 1767225600000000 + n * 1000}));
    assert_eq!(rows, expected.collect::<Vec<_>>());
    replay("id INT", "{\"id\": 0}", "--restamp id").0.exits(2).says("must be a timestamp");
}

#[test]
fn a_loop_over_nothing_valid_ends() {
    replay("id INT", "{\"id\": \"x\"}", "--loop").0.exits(2).says("no valid row");
}

#[test]
fn shards_divide_a_file_between_them() {
    let input: String = (0..2_500).map(|id| format!("{{\"id\": {id}}}\n")).collect();
    let (run, rows) = replay("id INT", input, "--shard 1/2 --seed 1");
    run.exits(0);
    assert_eq!(ids(&rows), (1..2_500).step_by(2).collect::<Vec<_>>());
}

#[test]
fn a_file_with_no_rows_to_read_fails_before_any_load() {
    let cases = [
        (&b""[..], "holds no rows"),
        (b" [ ]\n", "holds no rows"),
        (b"[1, 2]\n", "must be JSON Lines"),
        (b"id,name\n", "holds no rows"),
        (b"\xff\xfe{\0\"\0i\0d\0\"\0:\x001\0}\0\n\0", "saved as UTF-8"),
        (b"PAR1 and no more", "Parquet file that is damaged"),
    ];
    each(cases, |(input, reason)| drop(replay("id INT", input, "").0.exits(2).says(reason)));
}

#[test]
fn a_row_on_stdin_is_sent_without_waiting_for_the_next() {
    let (server, folder) = (Server::with_columns("id INT"), Folder::new());
    let mut feeder = folder.feed(&server, "--input-file - --eps max");
    let (reader, mut writer) = std::io::pipe().unwrap();
    feeder.command.stdin(Stdio::from(reader));
    let running = feeder.spawn();
    writer.write_all(b"{\"id\": 1}\n\n{\"id\"").unwrap();
    wait_until("the first row is stored", || server.counters().rows == 1);
    writer.write_all(b": 2}").unwrap();
    drop(writer);
    running.finish().exits(0);
    assert_eq!(ids(&server.rows()), [1, 2]);
}

#[test]
fn parquet_values_arrive_exactly() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("k");
    map.values().append_value(1);
    [true, false, false].into_iter().for_each(|present| map.append(present).unwrap());
    let (metadata, value) = parquet_variant::VariantBuilder::new().with_value("12").finish();
    let part = |bytes: &[u8]| Arc::new(BinaryArray::from_vec(vec![bytes; 3])) as ArrayRef;
    let decimals = Decimal128Array::from(vec![Some(10_i128.pow(38) - 1), None, None]);
    let columns: [(&str, ArrayRef); 8] = [
        ("ID", Arc::new(Int64Array::from(vec![Some(i64::MAX), Some(2), None]))),
        ("d", Arc::new(decimals.with_precision_and_scale(38, 2).unwrap())),
        ("s", Arc::new(DictionaryArray::<Int32Type>::from_iter([Some("größe\""), Some(""), None]))),
        (
            "at",
            Arc::new(
                TimestampMillisecondArray::from(vec![Some(1767225600123), None, None]).with_timezone("UTC"),
            ),
        ),
        ("day", Arc::new(Date32Array::from(vec![Some(-1), None, None]))),
        (
            "a",
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([
                Some([Some(7), Some(8)]),
                None,
                None,
            ])),
        ),
        ("m", Arc::new(map.finish())),
        (
            "v",
            Arc::new(
                StructArray::try_from(vec![("metadata", part(&metadata)), ("value", part(&value))]).unwrap(),
            ),
        ),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();

    let table = "id BIGINT NOT NULL, d DECIMAL(38,2), s STRING, at TIMESTAMP, day DATE, a ARRAY<INT>, \
                 m MAP<STRING, BIGINT>, v VARIANT";
    let (run, rows) = replay(table, writer.into_inner().unwrap(), "");
    run.exits(1).says("row 3: id: is required");
    let first = json!({
        "id": i64::MAX, "d": format!("{}.99", "9".repeat(36)), "s": "größe\"", "at": 1767225600123000_i64,
        "day": -1, "a": [7, 8], "m": {"k": 1}, "v": "\"12\"",
    });
    assert_eq!(rows, [first, json!({"id": 2, "s": "", "v": "\"12\""})]);
}

#[test]
fn parquet_bytes_are_base64_only_for_a_binary_column() {
    let bytes = |bytes: &[u8]| Arc::new(BinaryArray::from_vec(vec![bytes])) as ArrayRef;
    let plain_struct = StructArray::try_from(vec![("metadata", bytes(b"x"))]).unwrap();
    let columns =
        [("n", bytes(b"12")), ("v", bytes(b"[1]")), ("b", bytes(b"12")), ("w", Arc::new(plain_struct))];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let (run, rows) = replay("n INT, v VARIANT, b BINARY, w VARIANT", writer.into_inner().unwrap(), "");
    run.exits(0);
    assert_eq!(rows, [json!({"n": 12, "v": "[1]", "b": "MTI=", "w": r#"{"metadata":"eA=="}"#})]);
}

#[test]
fn spark_timestamps_far_ahead_and_uuids_in_parquet_keep_their_values() {
    let layout = "message row { required fixed_len_byte_array(16) id (UUID); repeated int96 until; }";
    let layout = Arc::new(parquet::schema::parser::parse_message_type(layout).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), layout, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<FixedLenByteArrayType>()
        .write_batch(&[Vec::from_iter(0..16_u8).into()], None, None)
        .unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let julian_day_of_9999_12_31 = 5_373_484;
    let until = Int96::from(vec![0, 0, julian_day_of_9999_12_31]);
    column.typed::<Int96Type>().write_batch(&[until], Some(&[1]), Some(&[0])).unwrap();
    column.close().unwrap();
    group.close().unwrap();

    let (run, rows) = replay("id STRING, until ARRAY<TIMESTAMP>", writer.into_inner().unwrap(), "");
    run.exits(0);
    assert_eq!(
        rows,
        [json!({"id": "00010203-0405-0607-0809-0a0b0c0d0e0f", "until": [253402214400000000_i64]})]
    );
}

#[test]
fn a_very_long_unknown_key_does_not_hide_later_ones() {
    let row = format!("{{\"id\": 1, \"{}\": 0}}\n", "é".repeat(300));
    let (run, rows) = replay("id INT", row.repeat(150) + r#"{"id": 2, "later": 0}"#, "");
    run.exits(0).says("later matches no column");
    assert_eq!(rows.len(), 151);
}
