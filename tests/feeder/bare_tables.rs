//! The rows of a table that has only a definition: its keys, constraints, comments and names.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::support::Folder;

const CLOCK_SECONDS: i64 = 1_767_225_600;

/// The rows and the warnings. The schema file that `schema` prints must give the same rows.
fn generate(name: &str, definition: &str, count: usize) -> (Vec<Value>, String) {
    let folder = Folder::new();
    folder.write(name, definition);
    folder
        .write("printed.json", folder.feeder(&format!("schema --schema-file {name}")).run().exits(0).stdout);
    let [direct, printed] = [name, "printed.json"].map(|name| {
        let flags =
            format!("generate --schema-file {name} --count {count} --seed 3 --eps 1e7 --clock 2026-01-01");
        folder.feeder(&flags).run().exits(0)
    });
    assert!(direct.stdout == printed.stdout && printed.stderr.is_empty(), "{}", printed.stderr);
    (direct.json_lines(), direct.stderr)
}

/// The rows of a table that gets no warning.
fn rows(ddl: &str, count: usize) -> Vec<Value> {
    let (rows, warnings) = generate("t.sql", ddl, count);
    assert_eq!(warnings, "");
    rows
}

fn distinct(rows: &[Value], columns: &str) -> usize {
    let key = |row: &Value| Vec::from_iter(columns.split(", ").map(|name| row[name].to_string()));
    HashSet::<_>::from_iter(rows.iter().map(key)).len()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| text(value).parse().unwrap())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

#[track_caller]
fn spans(rows: &[Value], column: &str, min: f64, max: f64) {
    let values = || rows.iter().map(|row| number(&row[column]));
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    assert!(min <= low && high <= max && high - low > (max - min) / 2.0, "{column} is from {low} to {high}");
}

#[test]
fn a_key_is_unique_and_checks_hold_wherever_the_ddl_declares_them() {
    let ddl = "CREATE TABLE loans (loan_no BIGINT PRIMARY KEY, status STRING, lent TIMESTAMP, back TIMESTAMP, n INT)
        TBLPROPERTIES ('a' = 'b', 'delta.constraints.later' = 'back > lent');
        ALTER TABLE loans ADD CONSTRAINT old CHECK (status = 'lost');
        ALTER TABLE loans DROP CONSTRAINT old;
        ALTER TABLE loans ADD CONSTRAINT known CHECK (status IN ('out', 'in'))";
    let rows = rows(ddl, 10_000);
    assert_eq!((distinct(&rows, "loan_no"), distinct(&rows, "status")), (10_000, 2));
    assert!(rows.iter().all(|row| ["out", "in"].contains(&text(&row["status"]))));
    assert!(rows.iter().all(|row| number(&row["back"]) > number(&row["lent"])));
}

#[test]
fn a_key_of_any_type_is_unique_and_outlasts_a_long_run() {
    let columns = [
        "n INT",
        "n DECIMAL(12,0)",
        "n DOUBLE",
        "sku STRING",
        "city VARCHAR(12)",
        "email STRING",
        "n TIMESTAMP",
    ];
    for column in columns {
        let name = column.split(' ').next().unwrap();
        let ddl = format!("CREATE TABLE t ({column} PRIMARY KEY, x INT CHECK (x > 0))");
        assert_eq!(distinct(&rows(&ddl, 3_000), name), 3_000, "{column}");
        Folder::new()
            .write("t.sql", ddl)
            .feeder("schema --schema-file t.sql --count 2000000000")
            .run()
            .exits(0);
    }
    let rows = rows("CREATE TABLE t (n BIGINT CHECK (n >= 5000), PRIMARY KEY (n))", 2);
    assert_eq!(rows, [json!({"n": 5000}), json!({"n": 5001})]);
}

#[test]
fn in_a_key_of_a_device_and_a_time_the_devices_still_repeat() {
    let rows = rows(
        "CREATE TABLE t (device_id STRING, ts TIMESTAMP, PRIMARY KEY (device_id, ts TIMESERIES))",
        3_000,
    );
    assert_eq!((distinct(&rows, "device_id"), distinct(&rows, "device_id, ts")), (100, 3_000));
    assert!(rows.iter().all(|row| (number(&row["ts"]) / 1e6) as i64 == CLOCK_SECONDS));
}

#[test]
fn simple_checks_hold() {
    let ddl = "CREATE TABLE t (
        a INT CHECK (a BETWEEN -5 AND 5), price DECIMAL(8,2) CHECK (price > 1000), rebate DECIMAL(8,2),
        share DOUBLE CHECK (share IS NULL OR (share >= 0.25 AND 0.5 > share)), b SMALLINT CHECK (b = 7 OR b = 9),
        status STRING CHECK (status <> 'failed'), code STRING CHECK (length(code) = 3), ref STRING CHECK (ref LIKE 'R#-%'),
        ok BOOLEAN CHECK (ok = true), day DATE CHECK (day BETWEEN DATE '1970-01-02' AND '1970-01-11'),
        seen TIMESTAMP CHECK (seen > '1900-01-01' AND seen <= current_timestamp()), lat DOUBLE CHECK (lat >= -90),
        big FLOAT CHECK (big > 2000000), lon DECIMAL(38,38) CHECK (lon <= 0.5),
        CONSTRAINT less CHECK (rebate <= price AND a IS NOT NULL))";
    let rows = rows(ddl, 300);
    spans(&rows, "a", -5.0, 5.0);
    spans(&rows, "share", 0.25, 0.4999);
    spans(&rows, "b", 7.0, 9.0);
    spans(&rows, "day", 1.0, 10.0);
    for row in &rows {
        assert!(number(&row["price"]) > 1000.0 && number(&row["rebate"]) <= number(&row["price"]), "{row}");
        assert!(number(&row["big"]) > 2e6 && number(&row["lon"]) <= 0.5, "{row}");
        assert!(row["status"] != "failed" && row["b"] != 8 && row["ok"] == true, "{row}");
        assert!(text(&row["code"]).len() == 3 && text(&row["ref"]).starts_with("R#-"), "{row}");
        assert_eq!((number(&row["seen"]) / 1e6) as i64, CLOCK_SECONDS);
    }
}

#[test]
fn a_constraint_that_cannot_be_kept_gets_a_warning() {
    for condition in
        ["a + b = 10", "a > 5 AND a < 3", "a < b AND b < a", "s RLIKE 'x'", "s IN ('long')", "gone > 0"]
    {
        let ddl = format!("CREATE TABLE t (a INT, b INT, s CHAR(2), CONSTRAINT odd CHECK ({condition}))");
        let warnings = generate("t.sql", &ddl, 1).1;
        assert!(
            warnings.contains(&format!("may break the constraint odd CHECK ({condition})")),
            "{warnings}"
        );
    }
    assert!(
        generate("t.sql", "CREATE TABLE t (b BOOLEAN PRIMARY KEY)", 1).1.contains("may repeat the key (b)")
    );
}

#[test]
fn the_constraints_of_a_table_in_unity_catalog_hold_too() {
    let column = |name, kind| json!({"name": name, "type_text": kind});
    let reply = json!({
        "name": "loans",
        "columns": [column("code", "varchar(3)"), column("n", "int")],
        "table_constraints": [{"foreign_key_constraint": {"child_columns": ["n"]}}, {"primary_key_constraint": {"child_columns": ["code"]}}],
        "properties": {"delta.constraints.few": "n IN ( 1 , 0 )", "delta.constraints.even": "n % 2 = 0"},
    });
    let (rows, warnings) = generate("reply.json", &reply.to_string(), 3_000);
    assert_eq!(distinct(&rows, "code"), 3_000);
    spans(&rows, "n", 0.0, 1.0);
    assert!(warnings.contains("even CHECK (n % 2 = 0)") && !warnings.contains("few"), "{warnings}");
}

#[test]
fn a_count_of_time_has_the_unit_of_its_name_or_comment_and_otherwise_the_run_says_which() {
    let ddl = "CREATE TABLE t (
        ts BIGINT COMMENT 'in microseconds since 1970', shut_ms BIGINT COMMENT 'when it shut, epoch millis',
        begin_ms BIGINT, paid INT COMMENT 'Unix timestamp',
        sent BIGINT, -- epoch nanoseconds
        wait_ms BIGINT, epoch INT, logged_time BIGINT, created_at DOUBLE)";
    let (rows, warnings) = generate("t.sql", ddl, 1);
    let per_second = [
        ("ts", 1e6),
        ("shut_ms", 1e3),
        ("begin_ms", 1e3),
        ("paid", 1.0),
        ("sent", 1e9),
        ("logged_time", 1e3),
        ("created_at", 1.0),
    ];
    for (name, per_second) in per_second {
        assert_eq!(number(&rows[0][name]), CLOCK_SECONDS as f64 * per_second, "{name}");
    }
    assert!(number(&rows[0]["wait_ms"]) <= 2e3 && number(&rows[0]["epoch"]) <= 1e6);
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    assert!(warnings.contains("`logged_time`: generated times are assumed to be milliseconds since 1970"));
    assert!(warnings.contains("`created_at`: generated times are assumed to be seconds"));
}

#[test]
fn a_comment_may_give_a_unit_a_range_or_the_values() {
    let ddl =
        "CREATE TABLE t (temperature DOUBLE COMMENT 'In Fahrenheit', score INT COMMENT 'Risk (300-850)',
        kind STRING COMMENT 'Kind of trip: day, night or airport', place STRING COMMENT 'Position (lat, lon)',
        latency INT COMMENT 'in seconds')";
    let rows = rows(ddl, 200);
    spans(&rows, "temperature", 14.0, 104.0);
    spans(&rows, "score", 300.0, 850.0);
    spans(&rows, "latency", 1.0, 600.0);
    assert!(rows.iter().all(|row| ["day", "night", "airport"].contains(&text(&row["kind"]))));
    assert_eq!(distinct(&rows, "place"), 200);
}

#[test]
fn a_name_is_followed_only_where_it_is_clear() {
    let ddl = "CREATE TABLE t (severity_text STRING, md5_of_message STRING, service STRUCT<name: STRING>, opc_path STRING,
        protocol INT, heading_deg DOUBLE, list_price_eur DOUBLE, shipping_method STRING, name STRING, requests_per_day INT)";
    let rows = rows(ddl, 200);
    spans(&rows, "protocol", 0.0, 255.0);
    spans(&rows, "heading_deg", 0.0, 360.0);
    spans(&rows, "list_price_eur", 1.0, 500.0);
    spans(&rows, "requests_per_day", 0.0, 1e6);
    for row in &rows {
        assert!(["DEBUG", "INFO", "WARN", "ERROR"].contains(&text(&row["severity_text"])));
        assert!(
            text(&row["md5_of_message"]).len() == 32
                && u128::from_str_radix(text(&row["md5_of_message"]), 16).is_ok()
        );
        assert!(
            text(&row["service"]["name"]).bytes().all(|it| it.is_ascii_lowercase())
                && !text(&row["name"]).contains(' ')
        );
    }
    assert_eq!((distinct(&rows, "opc_path"), distinct(&rows, "shipping_method")), (200, 200));
}

#[test]
fn ids_of_things_repeat_with_what_describes_them_unless_the_table_lists_them() {
    let columns =
        "(machine_id STRING, machine_type STRING, machine_status STRING, site_id INT, event_id STRING)";
    let readings = rows(&format!("CREATE TABLE readings {columns}"), 1_000);
    assert_eq!(
        (distinct(&readings, "machine_id"), distinct(&readings, "machine_id, machine_type")),
        (100, 100)
    );
    assert!(distinct(&readings, "machine_id, machine_status") > 300 && distinct(&readings, "site_id") <= 100);
    assert_eq!(distinct(&readings, "event_id"), 1_000);
    assert_eq!(distinct(&rows(&format!("CREATE TABLE dim_machines {columns}"), 1_000), "machine_id"), 1_000);
}

#[test]
fn related_columns_agree() {
    let ddl = "CREATE TABLE t (home_city STRING, home_country STRING, work_city STRING, work_lat DOUBLE,
        start_time TIMESTAMP, end_time TIMESTAMP, valid_from DATE, valid_to DATE, min_price INT, max_price INT)";
    let rows = rows(ddl, 500);
    assert_eq!(distinct(&rows, "home_city, home_country"), distinct(&rows, "home_city"));
    assert!(distinct(&rows, "home_city, work_city") > 2 * distinct(&rows, "home_city"));
    let mut latitudes = HashMap::new();
    for row in &rows {
        let latitude = number(&row["work_lat"]);
        assert!((*latitudes.entry(text(&row["work_city"])).or_insert(latitude) - latitude).abs() < 0.1);
        for (low, high) in
            [("start_time", "end_time"), ("valid_from", "valid_to"), ("min_price", "max_price")]
        {
            assert!(number(&row[low]) < number(&row[high]), "{row}");
        }
    }
}

#[test]
fn checks_between_columns_hold_together_with_their_bounds() {
    let ddl = "CREATE TABLE t (a INT CHECK (a >= 0), b INT, c INT CHECK (c <= 10), d1 DATE, d2 DATE,
        t1 TIMESTAMP, t2 TIMESTAMP, x DECIMAL(38,2) CHECK (x > 5000), y DECIMAL(38,2),
        CONSTRAINT chain CHECK (a < b AND b < c AND x < y), CONSTRAINT late CHECK (d2 > d1 AND d1 >= '2100-01-01'),
        CONSTRAINT early CHECK (t1 < t2 AND t2 < '2000-01-01'))";
    let rows = rows(ddl, 500);
    for row in &rows {
        let [a, b, c, d1, d2, t1, t2, x, y] =
            ["a", "b", "c", "d1", "d2", "t1", "t2", "x", "y"].map(|name| number(&row[name]));
        assert!(0.0 <= a && a < b && b < c && c <= 10.0 && 5000.0 < x && x < y, "{row}");
        assert!(47_482.0 <= d1 && d1 < d2 && t1 < t2 && t2 < 946_684_800e6, "{row}");
    }
    assert!(["a", "b", "c", "d1", "d2", "t1", "y"].iter().all(|name| distinct(&rows, name) > 1));
    let tight = "CREATE TABLE t (a INT, b INT, c INT, CONSTRAINT tight CHECK (0 <= a AND a < b AND b < c AND c <= 1))";
    assert!(generate("t.sql", tight, 1).1.contains("may break the constraint tight"));
}
