//! Scenarios: related tables, their history, and their incidents.

mod columns;
mod continuing;
mod mistakes;
mod presets;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Feeder, Folder, ROW_TRANSPORTS, Server, each};

const CLOCK: &str = "--clock 2026-01-07T12:00:00Z";
const CLOCK_MICROS: i64 = 1_767_787_200_000_000;
const SECOND: i64 = 1_000_000;

const SHOP: &str = r#"
namespace: main.default
seed: 5
arrivals: poisson
traffic: {peak: "12:10", low: 0.5, noise: 0.2}
defaults: {eps: 40, backfill: 10s}
tables:
  lines:
    for_each: orders
    where: orders.state = 'paid'
    repeat: 1..3
    after: 0s..1500ms
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: at, type: timestamp}
      - {name: order_id, expr: orders.id}
      - {name: label, expr: "concat(customers.name, '/', row_index)"}
  customers:
    count: 50
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: name, type: string, format: name}
  orders:
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: at, type: timestamp}
      - {name: customer_id, references: customers.id, distribution: {kind: zipf}}
      - {name: state, type: string, choices: [paid, open], weights: [3, 1]}
  returns:
    eps: 10
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: at, type: timestamp}
      - {name: order_id, references: orders.id}
      - {name: line_id, references: lines.id}
incidents:
  rush: {at: -4s, for: 2s, table: orders, rate: 3, set: {state: {choices: [open]}}}
"#;
const SHOP_TABLES: [&str; 4] = ["customers", "orders", "lines", "returns"];

/// The rows of each table, in the order of their `id`.
type Tables = BTreeMap<&'static str, Vec<Value>>;

fn with_scenario(yaml: &str) -> Folder {
    let folder = Folder::new();
    folder.write("scenario.yaml", yaml);
    folder
}

fn by_id(mut rows: Vec<Value>) -> Vec<Value> {
    rows.sort_by_key(|row| row["id"].as_i64());
    rows
}

fn int(row: &Value, column: &str) -> i64 {
    row[column].as_i64().unwrap_or_else(|| panic!("no {column} in {row}"))
}

fn generate(folder: &Folder, flags: &str, tables: &[&'static str]) -> Tables {
    folder.feeder(&format!("generate --output out {CLOCK} {flags}")).run().exits(0);
    let rows = |table| {
        let text = folder.read(&format!("out/{table}.jsonl"));
        by_id(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    };
    tables.iter().map(|table| (*table, rows(table))).collect()
}

fn generate_shop(flags: &str) -> Tables {
    generate(&with_scenario(SHOP), &format!("--config scenario.yaml {flags}"), &SHOP_TABLES)
}

fn stored(server: &Server, tables: &[&'static str]) -> Tables {
    tables.iter().map(|table| (*table, by_id(server.rows_of(&format!("main.default.{table}"))))).collect()
}

/// Feeds the folder's scenario to a server, on which it creates the tables.
fn feed(folder: &Folder, server: &Server, flags: &str) -> Feeder {
    let flags = format!("--config scenario.yaml --profile admin --create-table --no-table-latency {flags}");
    folder.write_admin_profile(server).feed(server, &flags)
}

#[test]
fn every_transport_stores_the_rows_that_generate_writes() {
    let expected = generate_shop("--duration 2s");
    assert!(expected.values().all(|rows| rows.len() >= 50));
    each(ROW_TRANSPORTS, |transport| {
        let server = Server::without_tables();
        let flags = format!("{CLOCK} --duration 2s --transport {transport} --verify");
        let run = feed(&with_scenario(SHOP), &server, &flags).run().exits(0);
        assert_eq!(stored(&server, &SHOP_TABLES), expected);

        let live = expected.values().flatten().filter(|row| row["at"].as_i64() >= Some(CLOCK_MICROS)).count();
        assert_eq!(run.rows("acked"), live as u64);
        assert_eq!(
            run.figure("/backfill/rows/acked") as usize + live,
            expected.values().map(Vec::len).sum::<usize>()
        );
    });
}

#[test]
fn three_shards_together_send_the_whole_scenario_and_keep_no_file() {
    let (server, folder) = (Server::without_tables(), with_scenario(SHOP));
    for shard in 0..3 {
        feed(&folder, &server, &format!("{CLOCK} --duration 1s --shard {shard}/3")).run().exits(0);
    }
    assert_eq!(stored(&server, &SHOP_TABLES), generate_shop("--duration 1s"));
    assert!(folder.files().iter().all(|(path, _)| !path.to_string_lossy().contains("feeder_scenario")));
}

#[test]
fn a_reference_picks_only_rows_that_exist_by_then() {
    let tables = generate_shop("--duration 20s");
    let times = |table| BTreeMap::from_iter(tables[table].iter().map(|row| (int(row, "id"), int(row, "at"))));
    let (orders, lines) = (times("orders"), times("lines"));
    let first_line = *lines.values().min().unwrap();
    for row in &tables["returns"] {
        assert!(row["order_id"].as_i64().is_none_or(|id| orders[&id] <= int(row, "at")), "{row}");
        match row["line_id"].as_i64() {
            Some(id) => assert!(lines[&id] <= int(row, "at"), "{row}"),
            None => assert!(int(row, "at") < first_line + SECOND, "{row}"),
        }
    }
    let latest = tables["returns"].iter().filter_map(|row| row["order_id"].as_i64()).max().unwrap();
    assert!(latest > orders.len() as i64 * 3 / 4);
}

#[test]
fn an_incident_changes_the_rate_and_the_values_only_while_it_lasts_and_followers_see_that() {
    let tables = generate_shop("--eps 500");
    let second = |row: &Value| (int(row, "at") - CLOCK_MICROS).div_euclid(SECOND);
    for at in -10..0 {
        let orders = Vec::from_iter(tables["orders"].iter().filter(|row| second(row) == at));
        let paid = orders.iter().filter(|row| row["state"] == "paid").count();
        let (rows, paid_share) = if (-4..-2).contains(&at) { (1100..1600, 0..1) } else { (330..560, 68..82) };
        assert!(
            rows.contains(&orders.len()) && paid_share.contains(&(paid * 100 / orders.len())),
            "second {at}"
        );
    }
    let order = |line: &Value| &tables["orders"][int(line, "order_id") as usize - 1];
    assert!(tables["lines"].iter().all(|line| order(line)["state"] == "paid"));
}

#[test]
fn a_backfill_joins_the_live_rows_without_a_gap_and_stays_out_of_the_figures() {
    let columns = r#"[{"name": "id", "type": "long", "sequence": {}}, {"name": "at", "type": "timestamp"}]"#;
    // The history takes about two seconds, so more of it comes due meanwhile.
    let server = Server::with(|options| {
        options.tables[0].1 = crate::support::columns("id BIGINT, at TIMESTAMP");
        options.faults = crate::support::faults("--capacity 3000");
    });
    let folder = Folder::new();
    let flags = "--schema-file t.json --eps 100 --backfill 1m --duration 2s --check eps>=100%";
    let run = folder.write("t.json", columns).feed(&server, flags).run().exits(0).says("6,000 rows");
    let rows = by_id(server.rows());
    for (number, row) in (0..).zip(&rows) {
        assert_eq!(int(row, "id"), number);
        assert!((int(row, "at") - int(&rows[0], "at") - number * 10_000).abs() <= 1);
    }
    assert!(run.figure("/backfill/rows/acked") > 6100.0);
    assert_eq!((run.figure("/measured/rows/acked"), run.figure("/eps/actual")), (200.0, 100.0));
    assert_eq!(run.figure("/backfill/rows/acked") as u64 + run.rows("acked"), rows.len() as u64);
}

#[test]
fn a_table_that_is_refused_in_the_backfill_ends_the_run_before_its_live_part() {
    let server = Server::with(|options| {
        options.tables.clear();
        options.faults = crate::support::faults("--reject-after 200");
    });
    let run = feed(&with_scenario(SHOP), &server, "--duration 1s").run().exits(1);
    assert_eq!(run.rows("sent"), 0);
    assert!(run.figure("/backfill/rows/failed") > 0.0);
}
