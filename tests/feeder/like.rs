//! `--like`: rows that are spread as a sample's are, and hold none of its personal data.

mod options;
mod samples;

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, NaiveTime, Timelike};
use serde_json::{Value, json};

use crate::support::{Folder, each};

const SAME_ROWS: &str = "--seed 5 --clock 2026-03-01T00:00:00.001Z";

fn with_sample(rows: &[Value]) -> Folder {
    let folder = Folder::new();
    folder.write("sample.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    folder
}

fn rows_like(sample: &[Value]) -> Vec<Value> {
    let command = format!("generate --like sample.jsonl {SAME_ROWS} --count {}", sample.len());
    with_sample(sample).feeder(&command).run().exits(0).json_lines()
}

/// A time as a sample has it, or as the feeder writes it.
fn micros(value: &Value) -> Option<f64> {
    if let Some(number) = value.as_f64() {
        return (number > 1e15).then_some(number);
    }
    Some(DateTime::parse_from_rfc3339(value.as_str()?).ok()?.timestamp_micros() as f64)
}

/// The values at each path. An array counts as its length, and a time as how far it is from the row's `at`.
fn by_path(rows: &[Value]) -> BTreeMap<String, Vec<Value>> {
    fn add(path: String, value: &Value, at: f64, all: &mut BTreeMap<String, Vec<Value>>) {
        let own = match value {
            Value::Null => return,
            Value::Object(fields) => {
                fields.iter().for_each(|(name, it)| add(format!("{path}.{name}"), it, at, all));
                json!(true)
            }
            Value::Array(items) => {
                items.iter().for_each(|it| add(format!("{path}[]"), it, at, all));
                json!(items.len())
            }
            other => micros(other).map_or_else(|| other.clone(), |time| json!(time - at)),
        };
        all.entry(path).or_default().push(own);
    }
    let mut all = BTreeMap::new();
    rows.iter().for_each(|row| add(String::new(), row, micros(&row["at"]).unwrap(), &mut all));
    all
}

fn kolmogorov_smirnov(sides: [Vec<f64>; 2]) -> f64 {
    let [one, other] = sides.map(|mut numbers| {
        numbers.sort_by(f64::total_cmp);
        numbers
    });
    let up_to =
        |sorted: &[f64], value: f64| sorted.partition_point(|it| *it <= value) as f64 / sorted.len() as f64;
    one.iter().chain(&other).map(|it| (up_to(&one, *it) - up_to(&other, *it)).abs()).fold(0.0, f64::max)
}

fn total_variation(sides: [&Vec<Value>; 2]) -> f64 {
    let mut shares = HashMap::<&Value, f64>::new();
    for (values, sign) in sides.into_iter().zip([1.0, -1.0]) {
        values.iter().for_each(|value| *shares.entry(value).or_default() += sign / values.len() as f64);
    }
    shares.values().map(|it| it.abs()).sum::<f64>() / 2.0
}

/// Its bytes as JSON, without the nulls that only one side may spell out.
fn size(value: &Value) -> usize {
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|it| !it.1.is_null()).map(|(name, it)| name.len() + 4 + size(it)).sum()
        }
        Value::Array(items) => items.iter().map(|it| size(it) + 1).sum(),
        other => micros(other).map_or_else(|| other.to_string().len(), |time| time.to_string().len()),
    }
}

/// The texts at the `replaced` paths must be new ones. Those at `same_length` are held to the sample's lengths.
fn assert_alike(sample: &[Value], rows: &[Value], replaced: &[&str], same_length: &[&str]) {
    let (theirs, ours) = (by_path(sample), by_path(rows));
    assert_eq!(Vec::from_iter(theirs.keys()), Vec::from_iter(ours.keys()));
    for (path, values) in &theirs {
        let sides = [values, &ours[path]];
        let measure = |of: fn(&Value) -> f64| kolmogorov_smirnov(sides.map(|it| it.iter().map(of).collect()));
        let distance = match &values[0] {
            _ if same_length.contains(&path.as_str()) => measure(|it| it.as_str().unwrap().len() as f64),
            _ if replaced.contains(&path.as_str()) => 0.0,
            Value::Number(_) => measure(|it| it.as_f64().unwrap()),
            _ => total_variation(sides),
        };
        assert!(distance <= 0.03, "{path} is {distance} from the sample");
        let nulls_off =
            values.len().abs_diff(ours[path].len()) as f64 / values.len().max(sample.len()) as f64;
        assert!(nulls_off <= 0.03, "{path} has {} values for {}", ours[path].len(), values.len());
    }
    let [their_size, our_size] = [sample, rows].map(|rows| rows.iter().map(size).sum::<usize>() as f64);
    assert!((our_size / their_size - 1.0).abs() <= 0.05, "{our_size} bytes for {their_size}");

    let mut counts = HashMap::<&str, usize>::new();
    theirs.values().flatten().filter_map(Value::as_str).for_each(|it| *counts.entry(it).or_default() += 1);
    let real: HashSet<_> =
        replaced.iter().flat_map(|path| &theirs[*path]).filter_map(Value::as_str).collect();
    for text in ours.values().flatten().filter_map(Value::as_str) {
        assert!(
            counts.get(text).is_none_or(|count| *count >= 10) && !real.contains(text),
            "{text} is the sample's"
        );
    }
}

fn distinct(rows: &[Value], column: &str) -> usize {
    rows.iter().map(|row| &row[column]).collect::<HashSet<_>>().len()
}

#[test]
fn rows_like_a_skewed_sample_keep_its_tails_and_its_repeats() {
    let sample = samples::skewed(10_000);
    let rows = rows_like(&sample);
    assert_alike(
        &sample,
        &rows,
        &[".email", ".client_ip", ".request_id"],
        &[".request_id", ".path", ".note"],
    );
    assert_eq!([distinct(&rows, "id"), distinct(&rows, "request_id")], [rows.len(); 2]);
    let users = distinct(&rows, "email") as f64 / distinct(&sample, "email") as f64;
    assert!((0.8..1.2).contains(&users), "{users} times as many users");
    assert!(rows.iter().all(|row| row["email"].as_str().unwrap().contains("@example.")));
    assert!(rows.iter().all(|row| row["path"].as_str().unwrap().starts_with("/api/v1/")));
}

#[test]
fn rows_like_a_multi_modal_sample_keep_its_humps_and_what_decides_them() {
    let sample = samples::multi_modal(10_000);
    let rows = rows_like(&sample);
    assert_alike(&sample, &rows, &[".serial"], &[".serial"]);
    let between_humps = rows.iter().filter(|row| (25.0..150.0).contains(&row["latency"].as_f64().unwrap()));
    assert!(between_humps.count() < 50);
    for row in &rows {
        assert_eq!(row["celsius"].as_f64().unwrap() > 50.0, row["state"] == "fault", "{row}");
        assert_eq!(row["error_code"].is_null(), row["state"] != "fault", "{row}");
    }
}

#[test]
fn rows_like_a_nested_sample_keep_its_lengths_and_the_order_of_its_times() {
    let sample = samples::nested(10_000);
    let rows = rows_like(&sample);
    let replaced = [".order_id", ".customer.name", ".customer.phone", ".customer.address.street"];
    assert_alike(&sample, &rows, &replaced, &[".order_id", ".customer.phone", ".items[].sku"]);
    for row in &rows {
        let [at, shipped, delivered] = ["at", "shipped_at", "delivered_at"].map(|it| micros(&row[it]));
        assert!(shipped.is_none_or(|it| Some(it) > at), "{row}");
        assert!(delivered.is_none_or(|it| shipped.is_some_and(|shipped| it > shipped)), "{row}");
    }
}

#[test]
fn nothing_personal_reaches_the_schema_or_the_rows_however_frequent_it_is() {
    let (sample, secrets) = samples::personal(600);
    let folder = with_sample(&sample);
    each(["schema", "generate --seed 1 --count 600"], |command| {
        let run = folder.feeder(&format!("{command} --like sample.jsonl")).run().exits(0);
        let output = run.stdout.to_lowercase();
        for secret in &secrets {
            assert!(!output.contains(&secret.to_lowercase()), "{secret} is in\n{output:.9000}");
        }
        for kept in ["enterprise", "credit card", "approved by", "dark"] {
            assert!(output.contains(kept), "{kept} is not in\n{output:.9000}");
        }
    });
}

/// The schema and the rows for a sample in which each column goes through its values. `{}` is the row's number.
fn learned_from(columns: &[(&str, &[&str])]) -> String {
    let row = |row: usize| {
        let value = |values: &[&str]| values[row % values.len()].replace("{}", &row.to_string());
        Value::from_iter(columns.iter().map(|(name, values)| (*name, value(values))))
    };
    let folder = with_sample(&Vec::from_iter((0..600).map(row)));
    let output = |command| folder.feeder(&format!("{command} --like sample.jsonl")).run().exits(0).stdout;
    ["schema", "generate --seed 1 --count 300"].map(output).concat()
}

fn assert_keeps_only(output: &str, kept: &[&str], personal: &str) {
    for text in personal.split(", ") {
        assert!(!output.contains(text), "{text} is in\n{output:.9000}");
    }
    for text in kept {
        assert!(output.contains(text), "{text} is not in\n{output:.9000}");
    }
}

#[test]
fn names_are_not_kept_in_columns_that_are_named_as_categories() {
    let output = learned_from(&[
        ("support_agent", &["Peter Jones", "tnkosi"]),
        ("agent_name", &["Paul Weller"]),
        ("host_name", &["Laura Palmer", "Kevin Hart"]),
        (
            "label",
            &["Priyanka Raghunathan", "Okafor, Chidi", "S. O'Driscoll", "tnkosi", "In Progress", "urgent"],
        ),
        ("product", &["Emma Thackeray", "Anouk Verhoeven"]),
        ("city", &["Buenos Aires", "San Jose"]),
        ("agent", &["curl/8.1"]),
        ("event", &["user.subscribed", "Internal Server Error"]),
    ]);
    assert_keeps_only(
        &output,
        &[
            "In Progress",
            "urgent",
            "Buenos Aires",
            "San Jose",
            "curl/8.1",
            "user.subscribed",
            "Internal Server Error",
        ],
        "Peter Jones, tnkosi, Weller, Laura Palmer, Kevin Hart, Raghunathan, Chidi, Driscoll, Thackeray, Verhoeven",
    );
}

#[test]
fn users_in_log_lines_and_streets_are_not_kept() {
    let output = learned_from(&[
        ("a", &["Failed password for jkowalski from port {}", "login failed for m.rossetti code {}"]),
        (
            "b",
            &[
                "login failed for tnkosi",
                "assigned to pnovotny",
                "wzhang logged in",
                "disk full",
                "disk full",
            ],
        ),
        ("c", &["call {} with Priyanka Raghunathan"]),
        ("d", &["12 Sunset Blvd", "Lindenallee 7b", "Hauptstraße 12", "9 Broadway", "Kamp 3a"]),
        ("e", &["Kerkstraat {}"]),
        ("f", &["job {} at 12:30wzhang"]),
        ("status", &["404 Not Found", "Android 14"]),
    ]);
    assert_keeps_only(
        &output,
        &["Failed password for ", " from port ", "404 Not Found", "Android 14"],
        "jkowalski, rossetti, tnkosi, pnovotny, wzhang, Priyanka, Raghunathan, Sunset, Lindenallee, Hauptstra, \
         Broadway, Kamp 3a, Kerkstraat",
    );
}

#[test]
fn long_numbers_that_repeat_are_replaced_unless_they_are_round() {
    let (ids, sizes) = ([40_012_345, 40_055_512, 40_099_871], [250_000, 604_800, 1_048_576]);
    let row = |it: usize| json!({"cust": ids[it % 3], "x": ids[it / 3 % 3], "size": sizes[it / 9 % 3]});
    let rows = rows_like(&Vec::from_iter((0..540).map(row)));
    for row in &rows {
        assert!(ids.iter().all(|id| row["cust"] != *id && row["x"] != *id), "{row}");
        assert!(sizes.iter().any(|size| row["size"] == *size), "{row}");
    }
    assert_eq!([distinct(&rows, "cust"), distinct(&rows, "x")], [3, 3]);
}

#[test]
fn frequent_birth_dates_are_spread_over_a_year() {
    each([("dob", true), ("x", true), ("x", false)], |(column, has_time)| {
        let row = |it: usize| {
            let at = has_time.then(|| format!("2026-03-01T10:{:02}:00Z", it / 10));
            json!({"at": at, column: (["1984-03-07", "1991-11-23"][it % 2])})
        };
        let rows = rows_like(&Vec::from_iter((0..600).map(row)));
        let mut counts = HashMap::<&Value, usize>::new();
        rows.iter().for_each(|row| *counts.entry(&row[column]).or_default() += 1);
        assert!(counts.len() > 300 && counts.values().all(|it| *it < 12), "{counts:?}");
    });
}

#[test]
fn times_of_day_are_valid_and_keep_their_hours() {
    let forms = ["%H:%M:%S", "%H:%M", "%H:%M:%S%.6f", "%I:%M:%S %p", "up since %H:%M:%S"];
    let row = |it: i64| {
        let time = DateTime::from_timestamp_micros((8 * 3600 + it * 59) * 1_000_000 + it * 997).unwrap();
        Value::from_iter(
            forms.iter().enumerate().map(|(at, form)| (format!("t{at}"), time.format(form).to_string())),
        )
    };
    let rows = rows_like(&Vec::from_iter((0..600).map(row)));
    for (at, form) in forms.into_iter().enumerate() {
        let hour = |row: &Value| {
            let text = row[format!("t{at}")].as_str().unwrap();
            NaiveTime::parse_from_str(text, form).unwrap_or_else(|_| panic!("{text} is not {form}")).hour()
        };
        let hours: HashSet<u32> = rows.iter().map(hour).collect();
        assert!(form.starts_with("up") || hours == (8..18).collect(), "{form}: {hours:?}");
    }
}

#[test]
fn common_names_are_replaced_by_names_that_the_sample_lacks() {
    let (given, family) =
        (["Maria", "James", "Sofia", "Omar"], ["Garcia", "Smith", "Novak", "Chen", "Patel"]);
    let sample =
        Vec::from_iter((0..200).map(|it| json!({"who": format!("{} {}", given[it % 4], family[it % 5])})));
    for row in rows_like(&sample) {
        assert!(!sample.contains(&row), "{row}");
        assert_eq!(row["who"].as_str().unwrap().matches(char::is_uppercase).count(), 2, "{row}");
    }
}

#[test]
fn a_count_since_1970_and_a_time_in_a_variant_follow_the_rows_time() {
    let row = |it: i64| {
        let body = if it == 0 { json!(0) } else { json!({"due": "2020-09-16"}) };
        json!({"ts": 1_600_000_000 + it, "seen": (1_600_000_000 + it) * 1000 + 250, "body": body})
    };
    let row = &rows_like(&Vec::from_iter((0..50).map(row)))[0];
    assert_eq!([&row["ts"], &row["seen"]], [1_772_323_200_i64, 1_772_323_200_251]);
    assert_eq!(row["body"], r#"{"due":"2026-03-04"}"#);
}

#[test]
fn the_printed_schema_gives_the_same_rows() {
    each([samples::skewed, samples::multi_modal, samples::nested], |sample| {
        let folder = with_sample(&sample(400));
        let output = |command: &str| folder.feeder(command).run().exits(0).stdout;
        let rows = |source: &str| output(&format!("generate {source} {SAME_ROWS} --count 200"));
        let learned = rows("--like sample.jsonl");
        for form in ["json", "yaml"] {
            folder.write(
                &format!("printed.{form}"),
                output(&format!("schema --like sample.jsonl --as {form}")),
            );
            assert_eq!(rows(&format!("--schema-file printed.{form}")), learned);
        }
    });
}

#[test]
fn a_sample_feeds_a_table_or_one_of_a_scenario() {
    let folder = with_sample(&samples::nested(300));
    for transport in ["arrow", "grpc-proto"] {
        let run = folder
            .feeder(&format!("--local --like sample.jsonl --transport {transport} --report report.json --eps max --count 500"))
            .run();
        assert_eq!(run.exits(0).rows("acked"), 500);
    }
    let sql = folder.feeder("schema --like sample.jsonl --as sql --table-name a.b.c").run().exits(0).stdout;
    assert!(sql.contains("delivered_at") && !sql.contains("row_time"), "{sql}");
    folder.write(
        "scenario.yaml",
        "tables:
  orders: {like: sample.jsonl, eps: 10, count: 20}
  mails: {for_each: orders, columns: [{name: order_id, expr: orders.order_id}]}",
    );
    folder.feeder("generate --config scenario.yaml --output out").run().exits(0);
    let [orders, mails] = ["orders", "mails"].map(|table| {
        let text = folder.read(&format!("out/{table}.jsonl"));
        Vec::from_iter(text.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()["order_id"].clone()))
    });
    assert_eq!((orders.len(), &orders), (20, &mails));
}

#[test]
fn a_sorted_sample_is_learned_from_end_to_end() {
    let sample =
        Vec::from_iter((0..60_000).map(|row| json!({"half": if row < 30_000 { "early" } else { "late" }})));
    let rows = with_sample(&sample)
        .feeder("generate --like sample.jsonl --seed 1 --count 4000")
        .run()
        .exits(0)
        .json_lines();
    assert!((1880..2120).contains(&rows.iter().filter(|row| row["half"] == "late").count()));
}

#[test]
fn tiny_and_odd_samples_give_rows() {
    let odd = json!({"text": "#?\\ü€", "none": null, "empty": [], "blank": "", "big": i64::MAX, "low": -1e300,
        "times": ["2020-01-01T00:00:00Z"], "day": "1970-01-01", "deep": {"a": [{"b": [1]}]}, "created_at": 1_700_000_000});
    let mixed = [json!({"any": 1}), json!({"any": [1, null]}), json!({"any": {"": 2}}), json!({"any": "x"})];
    each([vec![odd.clone()], vec![odd; 30], mixed.to_vec()], |sample| {
        assert_eq!(rows_like(&sample).len(), sample.len());
    });
}

#[test]
fn what_cannot_be_learned_from_is_refused() {
    let folder = with_sample(&samples::skewed(20));
    folder.write("empty.jsonl", "");
    for (flags, problem) in [
        ("--like missing.jsonl", "missing.jsonl"),
        ("--like empty.jsonl", "cannot learn from empty.jsonl"),
        ("--like sample.jsonl --preset iot", "not both"),
        ("--like sample.jsonl --schema-file sample.jsonl", "not both"),
        ("--like sample.jsonl --input-file sample.jsonl", "not both"),
        ("--like sample.jsonl --time-column status", "no column of times named `status`"),
    ] {
        folder.feeder(&format!("--local --count 1 {flags}")).run().exits(2).says(problem);
    }
}
