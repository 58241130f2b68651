//! Values that agree, never repeat, only rise or move: `of`, `pattern`, `unique`, `counter` and `route`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use zerobus_feeder::encode::JsonEncoder;
use zerobus_feeder::schema::{Format, Schema};
use zerobus_feeder::source::{Generate, Generator, Rows};

use crate::support::{Folder, Outcome, ROW_TRANSPORTS, Server, columns, each};

const REPEATABLE: &str = "--seed 7 --clock 2026-01-01T00:00:00Z";
const ORIGIN: i64 = 1_767_225_600_000_000;
const SECOND: i64 = 1_000_000;

fn run(yaml: &str, flags: &str) -> Outcome {
    let folder = Folder::new();
    folder.write("s.yaml", yaml).feeder(&format!("generate --schema-file s.yaml {flags}")).run()
}

#[track_caller]
fn generate(yaml: &str, flags: &str) -> Vec<Value> {
    run(yaml, &format!("{REPEATABLE} {flags}")).exits(0).json_lines()
}

fn one_column(options: &str) -> String {
    format!("entities: 5\ncolumns: [{{name: a, {options}}}]")
}

fn text<'a>(row: &'a Value, name: &str) -> &'a str {
    row[name].as_str().unwrap()
}

/// A decimal is written as text.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn distinct(rows: &[Value], name: &str) -> usize {
    rows.iter().map(|row| row[name].to_string()).collect::<HashSet<_>>().len()
}

fn schema(entities: u64, mut options: Value) -> Result<Schema, String> {
    options["name"] = "a".into();
    let document = json!({"entities": entities, "columns": [options]});
    Schema::from_json(&document.to_string()).map_err(|problems| problems.to_string())
}

/// The values of the column `a` in these rows.
fn values(schema: &Schema, seed: u64, rows: Rows) -> Vec<Value> {
    let batch = Generator::starting_at(schema, seed, ORIGIN, None).make(rows).unwrap().batch;
    let lines = JsonEncoder::new(schema).encode(&batch);
    (0..lines.len()).map(|row| serde_json::from_slice::<Value>(lines.get(row)).unwrap()["a"].take()).collect()
}

/// The great-circle distance in kilometres between two objects with `lat` and `lon`, and its first bearing.
fn way(from: &Value, to: &Value) -> (f64, f64) {
    let radians = |place: &Value, name: &str| number(&place[name]).to_radians();
    let (a, b, east) = (radians(from, "lat"), radians(to, "lat"), radians(to, "lon") - radians(from, "lon"));
    let half_chord = ((b - a) / 2.0).sin().powi(2) + a.cos() * b.cos() * (east / 2.0).sin().powi(2);
    let bearing = (east.sin() * b.cos()).atan2(a.cos() * b.sin() - a.sin() * b.cos() * east.cos());
    (2.0 * 6371.0 * half_chord.sqrt().asin(), bearing.to_degrees())
}

const CUSTOMERS: &str = "
columns:
  - {name: name, type: string, format: name, of: customer}
  - {name: first, type: string, format: first_name, of: Customer}
  - {name: last, type: string, format: last_name, of: customer}
  - {name: email, type: string, format: email, of: customer}
  - {name: phone, type: string, format: phone, of: customer}
  - {name: country, type: string, format: country, of: customer}
  - {name: company, type: string, format: company, of: customer}
  - {name: product, type: string, format: product, of: customer}
  - {name: seller, type: string, format: name, of: seller}
  - name: home
    type: struct
    fields:
      - {name: street, type: string, format: street, of: customer}
      - {name: zip, type: string, format: postal_code, of: customer}
      - {name: city, type: string, format: city, of: customer}
      - {name: code, type: string, format: country_code, of: customer}
      - {name: short, type: char(2), format: country, of: customer}
      - {name: lat, type: float, format: latitude, of: customer}
      - {name: lon, type: 'decimal(9,6)', format: longitude, of: customer}
";

#[test]
fn columns_with_one_label_describe_one_person_in_one_place() {
    let rows = generate(CUSTOMERS, "--count 2000");
    let mut cities = BTreeMap::<&str, Vec<&Value>>::new();
    for row in &rows {
        let (first, last) = (text(row, "first"), text(row, "last"));
        assert_eq!(text(row, "name"), format!("{first} {last}"));
        let (mailbox, host) = text(row, "email").split_once('@').unwrap();
        let letters = mailbox.replace(|it: char| !it.is_ascii_alphabetic(), "");
        assert!(letters == format!("{first}{last}").to_lowercase() && host.starts_with("example."), "{row}");
        assert_eq!(text(row, "company").split(' ').next(), text(row, "product").split(' ').next());
        assert_eq!(row["home"]["code"], row["home"]["short"]);
        cities.entry(text(&row["home"], "city")).or_default().push(row);
    }
    for rows in cities.values() {
        let is_near = |row: &&Value| way(&row["home"], &rows[0]["home"]).0 < 12.0;
        assert!(rows.iter().all(|row| is_near(row) && row["country"] == rows[0]["country"]), "{}", rows[0]);
    }
    for (city, country, code, phone, zip, street, [lat, lon]) in [
        (
            "Berlin",
            "Germany",
            "DE",
            "+49 30 23125",
            "10",
            char::is_alphabetic as fn(char) -> bool,
            [52.52, 13.405],
        ),
        ("New York", "United States", "US", "+1 212 555 01", "100", char::is_numeric, [40.713, -74.006]),
        ("Sydney", "Australia", "AU", "+61 2 5550 ", "20", char::is_numeric, [-33.869, 151.209]),
    ] {
        for (row, home) in cities[city].iter().map(|row| (row, &row["home"])) {
            assert_eq!((text(row, "country"), text(home, "code")), (country, code));
            assert!(text(row, "phone").starts_with(phone) && text(home, "zip").starts_with(zip), "{row}");
            assert!(text(home, "street").starts_with(street), "{row}");
            assert!(way(home, &json!({"lat": lat, "lon": lon})).0 < 10.0, "{row}");
        }
    }
    assert!(cities.len() > 70 && distinct(&rows, "name") > 1750 && distinct(&rows, "home") == 2000);
    assert!(distinct(&rows[..300], "product") > 295);
    assert!(rows.iter().filter(|row| row["seller"] == row["name"]).count() < 5);
}

#[test]
fn an_entity_stays_the_same_person_and_each_entry_of_an_array_is_another() {
    let yaml = "
entities: 3
columns:
  - {name: last, type: string, format: last_name, of: owner, per_entity: true}
  - {name: owner, type: struct, per_entity: true, fields: [{name: name, type: string, format: name, of: owner}]}
  - name: guests
    type: array
    length: 4
    element:
      type: struct
      fields: [{name: name, type: string, format: name, of: guest}, {name: last, type: string, format: last_name, of: guest}]
";
    let rows = generate(yaml, "--count 30");
    assert_eq!(distinct(&rows, "owner"), 3);
    assert!(rows.iter().all(|row| text(&row["owner"], "name").ends_with(text(row, "last"))));
    let guests = Vec::from_iter(rows.iter().flat_map(|row| row["guests"].as_array().unwrap().clone()));
    assert!(guests.iter().all(|guest| text(guest, "name").ends_with(text(guest, "last"))));
    assert!(distinct(&guests, "name") > 110);
}

#[test]
fn unique_columns_of_a_label_still_agree_with_the_others() {
    let unique = |formats: &[&str]| {
        let with = |yaml: String, it| {
            yaml.replace(&format!("format: {it},"), &format!("unique: true, format: {it},"))
        };
        formats.iter().fold(CUSTOMERS.to_owned(), with)
    };
    let rows = generate(&unique(&["name", "email", "phone", "company", "product", "city"]), "--count 80");
    let homes = Vec::from_iter(rows.iter().map(|row| row["home"].clone()));
    assert_eq!((distinct(&homes, "city"), distinct(&rows, "country")), (80, 20));
    for row in &rows {
        assert_eq!(text(row, "name"), format!("{} {}", text(row, "first"), text(row, "last")));
        assert!(text(row, "email").contains(&text(row, "last").to_lowercase()), "{row}");
        assert_eq!(text(row, "phone").starts_with("+49 00"), row["country"] == "Germany", "{row}");
    }
    assert_eq!(distinct(&generate(&unique(&["country_code", "city"]), "--count 20"), "country"), 20);
}

#[test]
fn a_pattern_fills_its_digits_and_letters_and_keeps_the_rest() {
    let rows = generate(&one_column(r"type: varchar(9), prefix: '#', pattern: 'é?\?-#\#\\#'"), "--count 500");
    let at = |index| {
        String::from_iter(BTreeSet::from_iter(rows.iter().filter_map(|it| text(it, "a").chars().nth(index))))
    };
    let (letters, digits) = (String::from_iter('A'..='Z'), "0123456789");
    assert_eq!(
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(at),
        ["#", "é", &letters, "?", "-", digits, "#", r"\", digits, ""]
    );
}

#[test]
fn a_unique_column_gives_each_of_its_values_once_and_no_run_gets_more() {
    let cases = [
        ("type: byte, min: -128, max: 127", 256),
        ("type: long, min: 9223372036854775805, max: 9223372036854775807", 3),
        ("type: int, min: 4, max: 4", 1),
        ("type: 'decimal(4,2)', min: -1, max: 1", 201),
        ("type: float, min: 0.05, max: 9.99, precision: 1", 99),
        ("type: string, choices: [a, b, c, d, e]", 5),
        ("type: string, pattern: '?-#'", 260),
        ("type: string, min_length: 3, max_length: 5, alphabet: aé漢", 27),
        ("type: date, min: 2024-01-01, max: 2024-12-31", 366),
        ("type: timestamp, min: '2024-01-01T00:00:00Z', max: '2024-01-01T00:00:00.000099Z'", 100),
        ("type: long, format: epoch_seconds, min: '2024-01-01T00:00:00.5Z', max: '2024-01-01T00:01:00Z'", 60),
        ("type: string, format: iso_date, min: 2023-02-01, max: 2023-02-28", 28),
        ("type: byte, sequence: {start: 100, step: 9}", 4),
        ("type: varchar(3), prefix: n, sequence: {start: 1}", 99),
        ("type: char(2), format: country", 20),
    ];
    each(cases, |(options, count)| {
        let yaml = one_column(&format!("{options}, unique: true"));
        assert_eq!(distinct(&generate(&yaml, &format!("--count {count}")), "a"), count);
        let refusal = format!(
            "column `a` is `unique` and has {count} values, too few for the run's {} rows",
            count + 1
        );
        assert_eq!(run(&yaml, &format!("--count {}", count + 1)).exits(2).says(&refusal).stdout, "");
    });
}

#[test]
fn a_unique_format_has_the_values_that_it_promises_and_none_is_cut() {
    let formats =
        Format::NAMED.into_iter().filter_map(|(name, format)| Some((name, format.unique_values()?)));
    each(formats, |(name, (count, width))| {
        let schema = schema(1, json!({"type": "string", "format": name, "unique": true})).unwrap();
        let rows = if count <= 100_000 { count } else { 5_000 };
        let starts = BTreeSet::from([0, count - rows]);
        let part = |first: &u64| values(&schema, 7, Rows::stepped(*first, 1, vec![ORIGIN; rows as usize]));
        let drawn = HashSet::<Value>::from_iter(starts.iter().flat_map(part));
        assert_eq!(drawn.len(), starts.len() * rows as usize);
        assert!(drawn.iter().all(|value| value.as_str().unwrap().len() <= width));
    });
}

#[test]
fn shards_and_entities_share_the_unique_values() {
    let yaml = one_column("type: int, min: 1, max: 90, unique: true");
    let shards = [0, 1, 2].map(|index| generate(&yaml, &format!("--count 90 --shard {index}/3"))).concat();
    assert_eq!(distinct(&shards, "a"), 90);
    let rows =
        generate(&one_column("type: int, min: 1, max: 5, unique: true, per_entity: true"), "--count 50");
    assert!(distinct(&rows, "a") == 5 && rows[..45] == rows[5..]);
}

#[test]
fn a_rate_or_stages_with_too_many_rows_are_refused_and_an_open_run_ends_with_the_cause() {
    let yaml = one_column("type: int, min: 1, max: 100, unique: true");
    for (flags, rows) in
        [("--eps 50 --duration 3s", 150), ("--stage 10s:0..20 --stage 9s:10 --duration 12s", 120)]
    {
        run(&yaml, flags).exits(2).says(&format!("too few for the run's {rows} rows"));
    }
    assert_eq!(generate(&yaml, "--eps 50 --duration 2s --count 900").len(), 100);

    let server = Server::with_schema(columns("a INT"));
    let feed = Folder::new().write("s.yaml", &yaml).feed(&server, "--schema-file s.yaml --eps 500").run();
    feed.exits(1).says("column `a` is `unique` and has 100 values, too few for this run");
    assert!((1..=100).contains(&server.rows().len()) && server.distinct_rows().len() == server.rows().len());
}

#[test]
fn times_between_bounds_cover_them_and_are_not_the_time_of_the_row() {
    let yaml = "
columns:
  - {name: day, type: date, min: 1969-12-30, max: 1970-01-02}
  - {name: at, type: timestamp, min: '1970-01-01T01:00:00+01:00', max: '1970-01-01T00:00:00.000002Z'}
  - {name: millis, type: long, format: epoch_millis, min: 1970-01-01, max: '1970-01-01T00:00:00.001Z'}
  - {name: text, type: string, format: iso_timestamp, min: '1999-12-31T23:59:59.999Z', max: 2000-01-01}
  - {name: python, type: timestamp, min: 0, max: 5}
";
    let rows = generate(yaml, "--count 200");
    let seen =
        |name| Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row[name].to_string()))).join(" ");
    assert_eq!(["day", "at", "millis"].map(seen), ["-1 -2 0 1", "0 1 2", "0 1"]);
    assert_eq!(seen("text"), r#""1999-12-31T23:59:59.999Z" "2000-01-01T00:00:00.000Z""#);
    assert_eq!(rows[0]["python"], ORIGIN);
    let bounded = schema(1, json!({"type": "timestamp", "min": "2020-01-01", "max": "2030-01-01"})).unwrap();
    assert!(bounded.time_column(None).is_err());
}

#[test]
fn each_counter_begins_at_its_start_and_rises_at_a_smooth_pace_of_its_own() {
    each(["long", "double", "'decimal(12,3)'"], |data_type| {
        let yaml =
            one_column(&format!("type: {data_type}, counter: {{start: 1000..2000, per_second: 100..300}}"));
        let rows = generate(&yaml, "--eps 1 --count 2000");
        assert_eq!(distinct(&rows[..5], "a"), 5);
        let mut means = Vec::new();
        for entity in 0..5 {
            let counts = Vec::from_iter(rows[entity..].iter().step_by(5).map(|row| number(&row["a"])));
            assert!((1000.0..=2000.0 + 300.0 * entity as f64).contains(&counts[0]));
            let paces = Vec::from_iter(counts.array_windows().map(|[a, b]| (b - a) / 5.0));
            assert!(paces.iter().all(|pace| (99.8..=300.2).contains(pace)), "{paces:?}");
            assert!(paces.array_windows().all(|[a, b]| (a - b).abs() < 8.0), "{paces:?}");
            assert!(paces.iter().any(|pace| (pace - paces[0]).abs() > 4.0), "{paces:?}");
            means.push(paces.iter().sum::<f64>() / paces.len() as f64);
        }
        assert!(means.iter().any(|mean| (mean - means[0]).abs() > 20.0), "{means:?}");
    });
}

#[test]
fn a_counter_without_entities_stays_at_the_end_of_its_type() {
    let yaml = "
columns:
  - {name: a, type: byte, counter: {start: 100, per_second: 10}}
  - {name: b, type: 'decimal(3,1)', counter: {per_second: 40.5}}
  - {name: c, type: long, counter: {start: 9223372036854775805, per_second: 1}}
";
    let rows = generate(yaml, "--eps 1 --count 5");
    let column = |name| Value::from_iter(rows.iter().map(|row| row[name].clone()));
    assert_eq!(column("a"), json!([100, 110, 120, 127, 127]));
    assert_eq!(column("b"), json!(["0.0", "40.5", "81.0", "99.9", "99.9"]));
    assert_eq!(column("c"), json!([i64::MAX - 2, i64::MAX - 1, i64::MAX, i64::MAX, i64::MAX]));
}

const ROUTE: &str = "type: struct, route: {center: [52.52, 13.4], radius_km: 15, speed_kmh: 15..70}";

#[test]
fn each_entity_has_a_route_of_its_own_with_turns_and_stops() {
    let rows = generate(&one_column(ROUTE), "--eps 0.5 --count 5000");
    assert_eq!((distinct(&rows[..5], "a"), &rows[0]["a"]["distance_km"]), (5, &json!(0.0)));
    for entity in 0..5 {
        let path = Vec::from_iter(rows[entity..].iter().step_by(5).map(|row| row["a"].clone()));
        let stopped = path.iter().filter(|it| it["speed_kmh"] == 0.0).count();
        assert!((50..400).contains(&stopped) && distinct(&path, "heading") > 40, "{stopped}");
        assert!(path.iter().any(|it| way(it, &path[0]).0 > 5.0));
    }
}

#[test]
fn a_route_is_written_out_and_fits_a_table_with_its_fields_in_another_order() {
    let folder = Folder::new();
    let written = folder.write("s.yaml", one_column(ROUTE)).feeder("schema --schema-file s.yaml --as json");
    folder.write("s.json", written.run().exits(0).stdout);
    let flags = format!("--schema-file s.json {REPEATABLE} --eps 1000 --count 20");
    let expected = generate(&one_column(ROUTE), "--eps 1000 --count 20");
    assert_eq!(folder.feeder(&format!("generate {flags}")).run().exits(0).json_lines(), expected);
    each(ROW_TRANSPORTS, |transport| {
        let fields =
            "Heading: FLOAT, note: STRING, distance_km: DOUBLE, lon: FLOAT, speed_kmh: FLOAT, lat: DOUBLE";
        let server = Server::with_schema(columns(&format!("a STRUCT<{fields}>")));
        folder
            .feeder(&format!("{flags} --transport {transport} --streams 1 --concurrency 1"))
            .to(&server)
            .run()
            .exits(0);
        let stored = server.rows();
        for ours in expected.iter().map(|row| &row["a"]) {
            let agrees = |row: &Value| {
                ["Heading", "distance_km", "lon", "speed_kmh", "lat"]
                    .iter()
                    .all(|name| (number(&row["a"][name]) - number(&ours[name.to_lowercase()])).abs() < 1e-4)
            };
            assert!(stored.iter().any(agrees), "{ours} is not in {stored:?}");
        }
    });
}

#[test]
fn a_field_of_a_route_that_only_the_table_has_stays_null() {
    let fields = json!([{"name": "lat", "type": "double"}]);
    let ours = schema(1, json!({"type": "struct", "route": {"center": [50, 0]}, "fields": fields})).unwrap();
    let fitted = ours.fit_to(&columns("a STRUCT<heading: INT, lat: DOUBLE>")).unwrap();
    let [ours, fitted] = [ours, fitted].map(|it| values(&it, 7, Rows::stepped(0, 1, vec![ORIGIN])));
    assert!(ours == fitted && (49.9..50.1).contains(&number(&ours[0]["lat"])));
}

#[test]
fn what_cannot_hold_is_refused_with_the_reason() {
    let kind = "{name: kind, type: string, choices: [x, y]}";
    let cases = [
        ("type: int, unique: true, distribution: {kind: zipf}", "`unique` cannot hold beside `distribution`"),
        (
            "type: int, unique: true, choices: [1, 2], weights: [1, 9]",
            "`unique` cannot hold beside `weights`",
        ),
        ("type: int, unique: true, choices: [1, 2, 1]", "`choices` has a value twice"),
        ("type: string, unique: true, alphabet: aba", "`alphabet` has a character twice"),
        ("type: float, unique: true, max: 1000", "change `precision`"),
        ("type: timestamp, unique: true", "give `min` and `max`"),
        ("type: int, unique: true, expr: 1 + 1", "beside `expr`"),
        ("type: string, unique: true, format: street", "only for uuid,"),
        ("type: varchar(20), unique: true, format: email", "needs 50 characters, and there is room for 20"),
        ("type: int, unique: true, max: 3, per_entity: true", "4 values, too few for 5 entities"),
        ("type: array, element: {type: int, unique: true}", "inside an array or a map"),
        ("type: int, unique: true, cases: {column: kind, when: {x: {max: 5}}}", "`cases` or an incident"),
        ("type: int, cases: {column: id, when: {x: {max: 5}}}", "cannot name `id`, which is `unique`"),
        ("type: string, format: city, of: user, per_entity: true", "make both `per_entity` or neither"),
        ("type: array, element: {type: string, format: city, of: user}", "use another label"),
        ("type: string, format: uuid, of: user", "`of` has no effect"),
        ("type: 'decimal(8,6)', format: longitude", "needs 3 digits before the point"),
        (r"type: string, pattern: '#\'", "a character follows each"),
        ("type: varchar(3), pattern: '####'", "needs 4 characters"),
        ("type: date, min: 2020-01-01", "`max` is missing"),
        ("type: date, min: 2021-01-01, max: 2020-01-01", "is later than `max`"),
        ("type: date, min: yesterday, max: 2020-01-01", "must be a date or a time"),
        ("type: int, counter: {per_second: 5..1}", "a rising range"),
        ("type: int, counter: {per_second: -1}", "a number of 0 or more"),
        ("type: byte, counter: {start: 200, per_second: 1}", "from -128 to 127"),
        ("type: int, counter: {per_second: 1}, per_entity: true", "would hold it still"),
        ("type: struct, route: {center: [89, 0]}", "within 85 degrees"),
        ("type: struct, route: {center: [0, 0], speed_kmh: 0}", "at least 0.1"),
        (
            "type: struct, route: {center: [0, 0]}, fields: [{name: lat, type: int}]",
            "must be a float or double",
        ),
        (
            "type: struct, route: {center: [0, 0]}, fields: [{name: lat, type: float}, {name: b, expr: lat}]",
            "beside the struct",
        ),
    ];
    let others = "{name: id, type: string, choices: [x, y], unique: true}, {name: n, type: string, format: name, of: user}";
    each(cases, |(options, reason)| {
        run(&format!("entities: 5\ncolumns: [{kind}, {others}, {{name: a, {options}}}]"), "--count 1")
            .exits(2)
            .says(reason);
    });
    for (options, set, reason) in [
        ("type: int, unique: true", "a", "`cases` or an incident set the column"),
        (ROUTE, "a.speed_kmh", "that no option or incident sets"),
    ] {
        let incident = format!("incidents: {{spike: {{at: 1s, for: 1s, set: {{{set}: {{max: 5}}}}}}}}");
        let yaml = format!("{}\n{incident}", one_column(options));
        Folder::new().write("c.yaml", yaml).feeder("generate --config c.yaml").run().exits(2).says(reason);
    }
}

#[test]
fn the_presets_add_up() {
    let rows = |flags: &str| {
        Folder::new().feeder(&format!("generate {REPEATABLE} {flags}")).run().exits(0).json_lines()
    };
    let (mut orders_of, mut prices) = (BTreeMap::<String, usize>::new(), BTreeMap::new());
    let orders = rows("--preset orders --count 15000");
    for order in &orders {
        let customer = &order["customer"];
        let last_name = text(customer, "name").split(' ').next_back().unwrap();
        assert!(text(customer, "email").contains(&last_name.to_lowercase()), "{order}");
        *orders_of.entry(customer.to_string()).or_default() += 1;
        for item in order["items"].as_array().unwrap() {
            assert_eq!(*prices.entry(text(item, "sku")).or_insert(&item["unit_price"]), &item["unit_price"]);
        }
    }
    assert_eq!(
        orders_of.len(),
        HashSet::<&Value>::from_iter(orders.iter().map(|it| &it["customer"]["id"])).len()
    );
    assert_eq!(BTreeSet::from_iter(orders_of.into_values()), BTreeSet::from([1, 2, 3]));
    for flow in rows("--preset netflow --count 500") {
        assert!((64.0..=1500.0).contains(&(number(&flow["bytes"]) / number(&flow["packets"]))), "{flow}");
    }
}

fn extreme() -> impl Strategy<Value = &'static str> {
    let numbers = "0 1 -1 0.01 0.1 84 180 2000 1e-320 1e17 1e308 127 9223372036854775807 -9223372036854775808 \
                   99999999999999999999999999999999999999 -99999999999999999999999999999999999999";
    prop::sample::select(Vec::from_iter(numbers.split_whitespace()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_unique_range_of_any_size_is_shuffled_whole(seed: u64, min in -5_000..5_000_i64, count in 1..3_000_i64) {
        let schema = schema(1, json!({"type": "int", "min": min, "max": min + count - 1, "unique": true})).unwrap();
        let drawn = values(&schema, seed, Rows::stepped(0, 1, vec![ORIGIN; count as usize]));
        let mut drawn = Vec::from_iter(drawn.iter().map(|value| value.as_i64().unwrap()));
        let rises = drawn.array_windows().filter(|[a, b]| a < b).count() as f64;
        prop_assert!(count < 300 || (0.4..0.6).contains(&(rises / count as f64)));
        drawn.sort();
        prop_assert_eq!(drawn, Vec::from_iter(min..min + count));
        prop_assert!(Generator::new(&schema, seed).make(Rows::stepped(count as u64, 1, vec![ORIGIN])).is_err());
    }

    #[test]
    fn more_unique_values_than_rows_can_be_numbered_stay_apart(seed: u64, first in 0..1_u64 << 59) {
        let widest = "9".repeat(38);
        for mut options in [
            json!({"type": "long", "min": i64::MIN, "max": i64::MAX}),
            json!({"type": "decimal(38,0)", "min": format!("-{widest}"), "max": widest}),
            json!({"type": "string", "pattern": "?#".repeat(20)}),
            json!({"type": "string", "length": 70, "alphabet": "01"}),
        ] {
            options["unique"] = true.into();
            let drawn = values(&schema(1, options).unwrap(), seed, Rows::stepped(first, 1, vec![ORIGIN; 100]));
            prop_assert_eq!(HashSet::<Value>::from_iter(drawn).len(), 100);
        }
    }

    #[test]
    fn a_counter_never_falls_however_close_its_rows(seed: u64, years in 0..100_i64, power in 0..8_u32) {
        let options = json!({"type": "double", "precision": 12, "counter": {"start": "-5..5", "per_second": "0..1e6"}});
        let times = (-3..500).map(|row| ORIGIN + years * 31_557_600 * SECOND + row * 10_i64.pow(power));
        let drawn = values(&schema(1, options).unwrap(), seed, Rows::stepped(0, 1, times.collect()));
        prop_assert!(drawn.iter().map(number).is_sorted() && drawn[0] != drawn[502]);
    }

    #[test]
    fn the_fields_of_a_route_agree_anywhere_and_at_any_time(
        seed: u64,
        lat in -70.0..70.0,
        lon in prop_oneof![-180.0..180.0, Just(180.0)],
        radius in 5.0..300.0,
        slowest in prop_oneof![Just(0.0), 10.0..50.0],
        days in 0..4_000_i64,
    ) {
        let fastest = slowest + 60.0;
        let route = json!({"center": [lat, lon], "radius_km": radius, "speed_kmh": format!("{slowest}..{fastest}")});
        // About ten rows for each block, and for longer than one tour.
        let step = (radius / 200.0 / fastest * 3600.0 * 1e6) as i64;
        let times = (0..4_000).map(|row| ORIGIN + days * 86_400 * SECOND + row * step).collect();
        let path = values(&schema(1, json!({"type": "struct", "route": route})).unwrap(), seed, Rows::stepped(0, 1, times));
        let center = json!({"lat": lat, "lon": lon});
        let (hours, mut straight, mut by_speed) = (step as f64 / 3.6e9, 0.0, 0.0);
        for [from, to] in path.array_windows() {
            let ((km, bearing), field) = (way(from, to), |name: &str| (number(&from[name]), number(&to[name])));
            let (speeds, headings) = (field("speed_kmh"), field("heading"));
            let driven = field("distance_km").1 - field("distance_km").0;
            prop_assert!(way(from, &center).0 <= radius && field("lon").0.abs() <= 180.0);
            prop_assert!(speeds.0 == 0.0 || (slowest..=fastest).contains(&speeds.0));
            prop_assert!((0.0..360.0).contains(&headings.0));
            prop_assert!(driven >= 0.0 && driven <= fastest * hours + 0.002 && km <= driven * 1.01 + 0.002, "{} {}", from, to);
            if headings.0 == headings.1 && km > 0.01 {
                prop_assert!((km - driven).abs() < 0.01 * km + 0.002, "{} {}", from, to);
                prop_assert!((bearing - headings.0).to_radians().cos() > 0.999, "{} {}", from, to);
            }
            (straight, by_speed) = (straight + km, by_speed + speeds.0 * hours);
        }
        let driven = number(&path[3_999]["distance_km"]) - number(&path[0]["distance_km"]);
        prop_assert!((straight / driven - 1.0).abs() < 0.03 && (by_speed / driven - 1.0).abs() < 0.03);
    }

    #[test]
    fn extreme_figures_give_rows_or_a_message(figures in prop::collection::vec([extreme(), extreme()], 12)) {
        for [a, b] in figures {
            let range = format!("{a}..{b}");
            let mut columns = vec![
                json!({"type": "struct", "route": {"center": [a, b]}}),
                json!({"type": "struct", "route": {"center": [0, 0], "radius_km": a, "speed_kmh": format!("0..{b}")}}),
            ];
            for name in ["byte", "long", "float", "double", "decimal(38,0)", "decimal(38,38)"] {
                columns.push(json!({"type": name, "counter": {"start": range, "per_second": b}}));
                columns.push(json!({"type": name, "counter": {"per_second": range}}));
                columns.push(json!({"type": name, "min": a, "max": b, "unique": true}));
            }
            for schema in columns.into_iter().filter_map(|options| schema(3, options).ok()) {
                for time in [-62_135_596_800 * SECOND, ORIGIN + SECOND, 253_402_300_799 * SECOND] {
                    prop_assert!(!values(&schema, 7, Rows::stepped(0, 1, vec![time]))[0].is_null());
                }
            }
        }
    }
}
