//! Whether a command's time grows faster than its input, and what it costs to start.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores, Cost};
use crate::throughput::{ROUNDS, SINK, median};
use crate::{heading, row};

/// Runs a command on an input of this size.
type Case = fn(&Bench, u64) -> Result<Cost>;

/// Each with its larger size. The smaller is a tenth of that.
const CASES: &[(&str, u64, Case)] = &[
    ("`generate` of tables", 100, |bench, size| scenario(bench, &tables(size))),
    ("A feed of tables", 100, |bench, size| feed(bench, &tables(size), "--duration 200ms")),
    ("Followers of each row", 1000, |bench, size| {
        scenario(bench, &orders(1000, &follower("a", "orders", &format!("repeat: 1..{size}, after: 1s..1h"))))
    }),
    ("Tables in a chain of followers", 10, |bench, size| {
        let name = |index| if index == 0 { "orders".to_owned() } else { format!("a{index}") };
        let link = |index| follower(&name(index), &name(index - 1), "after: 1s..2s");
        scenario(bench, &orders(100_000, &String::from_iter((1..size).map(link))))
    }),
    ("Followers that a `where` mostly leaves out", 2_000_000, |bench, size| {
        scenario(bench, &orders(size, &follower("a", "orders", "where: orders.id % 1000 = 0")))
    }),
    ("References to a growing table", 1_000_000, |bench, size| scenario(bench, &references(size, "orders"))),
    ("References to a follower", 1_000_000, |bench, size| scenario(bench, &references(size, "a"))),
    ("Incidents", 100, |bench, size| {
        let incident = |index| {
            format!(
                "  i{index}: {{table: orders, at: {index}s, for: 1m, rate: 1.01, set: {{n: {{max: 9}}}}}}\n"
            )
        };
        scenario(
            bench,
            &format!("{}incidents:\n{}", orders(500_000, ""), String::from_iter((0..size).map(incident))),
        )
    }),
    ("Days of backfill, sent", 3000, |bench, size| {
        let flags =
            format!("--backfill {size}d --eps 0.0002 --traffic low=0.5 --arrivals poisson --duration 1ms");
        feed(bench, &format!("tables:\n  orders: {{{COLUMNS}}}\n"), &flags)
    }),
    ("Columns in JSON", 2000, |bench, size| {
        let columns =
            Vec::from_iter((0..size).map(|index| json!({"name": format!("c{index}"), "type": "string"})));
        schema(bench, "json", &json!({"columns": columns}).to_string())
    }),
    ("Computed columns", 2000, |bench, size| {
        let column = |index| format!("- {{name: c{index}, expr: n + {index}}}\n");
        schema(
            bench,
            "yaml",
            &format!("- {{name: n, type: int}}\n{}", String::from_iter((1..size).map(column))),
        )
    }),
    ("Columns in DDL", 2000, |bench, size| schema(bench, "sql", &ddl(size))),
    ("Columns in Python", 2000, |bench, size| {
        schema(bench, "py", &format!(r#"spark.sql("""{}""")"#, ddl(size)))
    }),
    ("Columns in Avro", 2000, |bench, size| {
        let fields =
            Vec::from_iter((0..size).map(|index| json!({"name": format!("c{index}"), "type": "string"})));
        schema(bench, "avsc", &json!({"type": "record", "name": "R", "fields": fields}).to_string())
    }),
    ("Columns in protobuf", 2000, |bench, size| {
        let fields = String::from_iter((1..=size).map(|index| format!("string c{index} = {index};\n")));
        schema(bench, "proto", &format!("syntax = \"proto3\";\nmessage R {{\n{fields}}}"))
    }),
    ("Choices", 100_000, |bench, size| {
        let choices = Vec::from_iter((0..size).map(|index| format!("v{index}")));
        schema(bench, "json", &json!([{"name": "c", "type": "string", "choices": choices}]).to_string())
    }),
    ("Columns for `--like`", 2000, |bench, size| {
        bench.write("wide.sql", ddl(size))?;
        bench.run("generate --schema-file wide.sql --count 300 --output wide.csv")?;
        bench.run("generate --like wide.csv")
    }),
    ("Files to replay", 5000, |bench, size| {
        fs::create_dir(bench.path(&format!("files{size}")))?;
        (0..size).try_for_each(|index| bench.write(&format!("files{size}/{index}.csv"), "n,s\n1,a\n"))?;
        bench.run(&format!("generate --input-file files{size} --count {size}"))
    }),
    ("Reports of shards to merge", 1000, merge),
];
const COLUMNS: &str = "columns: [{name: id, type: long, sequence: {start: 1}}, {name: n, type: int}]";

pub fn of_inputs(bench: &Bench) -> Result<()> {
    heading(&["Ten times the input", "Sizes", "CPU-seconds", "Times as long", "Peak MiB"]);
    for (name, size, case) in CASES {
        let (small, large) = (case(bench, size / 10)?, case(bench, *size)?);
        let cells = [
            format!("{}, {}", show::compact((size / 10) as f64), show::compact(*size as f64)),
            format!("{:.2}, {:.2}", small.cpu_seconds, large.cpu_seconds),
            format!("{:.1}", large.cpu_seconds / small.cpu_seconds),
            format!("{:.0}, {:.0}", small.peak_mebibytes, large.peak_mebibytes),
        ];
        row(name, cells);
    }
    Ok(())
}

pub fn start(bench: &Bench) -> Result<()> {
    let sink = bench.emulator(SINK)?;
    heading(&["Start-up", "ms", "CPU-ms"]);
    let time = |name: &str, run: &dyn Fn() -> Result<Cost>| {
        let costs = (0..ROUNDS).map(|_| run()).collect::<Result<Vec<_>>>()?;
        let millis = |of: fn(&Cost) -> f64| format!("{:.0}", 1e3 * median(costs.iter().map(of).collect()));
        row(name, [millis(|cost| cost.seconds), millis(|cost| cost.cpu_seconds)]);
        anyhow::Ok(())
    };
    for command in ["--version", "generate", "schema --preset retail --as yaml"] {
        time(&format!("`{command}`"), &|| bench.run(command))?;
    }
    time("A feed of one row", &|| Ok(bench.feed(&sink, Cores::Both, "--count 1")?.cost))
}

fn tables(count: u64) -> String {
    let table = |index| format!("  t{index}: {{eps: 1000, duration: 200ms, {COLUMNS}}}\n");
    format!("tables:\n{}", String::from_iter((0..count).map(table)))
}

/// A scenario of so many orders, which take an hour or more, and of other tables.
fn orders(count: u64, others: &str) -> String {
    let rate = (count as f64 / 3600.0).min(100.0);
    format!("tables:\n  orders: {{eps: {rate}, count: {count}, {COLUMNS}}}\n{others}")
}

fn follower(name: &str, parent: &str, options: &str) -> String {
    format!("  {name}: {{for_each: {parent}, {options}, columns: [{{name: id, expr: {parent}.id}}]}}\n")
}

fn references(count: u64, table: &str) -> String {
    let follower = follower("a", "orders", "repeat: 0..2, after: 1s..1m");
    let column = format!("{{name: id, references: {table}.id, distribution: {{kind: zipf}}}}");
    orders(count, &format!("{follower}  b: {{for_each: orders, columns: [{column}]}}\n"))
}

fn ddl(columns: u64) -> String {
    let kinds = ["amount DOUBLE", "city STRING", "id BIGINT", "at TIMESTAMP"].iter().cycle();
    let columns = Vec::from_iter((0..columns).zip(kinds).map(|(index, kind)| format!("c{index}_{kind}")));
    format!("CREATE TABLE t ({})", columns.join(",\n"))
}

fn scenario(bench: &Bench, yaml: &str) -> Result<Cost> {
    bench.write("scenario.yaml", yaml)?;
    let cost = bench.generate(Cores::First, "--config scenario.yaml --output written/", None)?;
    fs::remove_dir_all(bench.path("written"))?;
    Ok(cost)
}

fn feed(bench: &Bench, yaml: &str, flags: &str) -> Result<Cost> {
    bench.write("scenario.yaml", yaml)?;
    let scenario = "--config scenario.yaml --namespace main.default";
    let sink = bench.emulator(&format!("{SINK} {scenario}"))?;
    Ok(bench.feed(&sink, Cores::First, &format!("{scenario} --restart {flags}"))?.cost)
}

fn schema(bench: &Bench, extension: &str, text: &str) -> Result<Cost> {
    bench.write(&format!("schema.{extension}"), text)?;
    bench.run(&format!("generate --schema-file schema.{extension}"))
}

/// One real shard's report stands for all, with its seconds repeated for a minute.
fn merge(bench: &Bench, shards: u64) -> Result<Cost> {
    let flags = format!("--shard 0/{shards} --eps {} --duration 1s", 1000 * shards);
    bench.feed(&bench.emulator("--discard")?, Cores::Both, &flags)?;
    let mut report: Value = serde_json::from_slice(&fs::read(bench.path("report.json"))?)?;
    let point = |second| {
        let mut point = report["timeline"]["points"][0].clone();
        point["start"] = json!(second);
        point
    };
    report["timeline"]["points"] = (0..60).map(point).collect();
    let (report, mut command) = (report.to_string(), "report --report merged.html".to_owned());
    for shard in 0..shards {
        let own = report.replacen(r#""shard":{"index":0"#, &format!(r#""shard":{{"index":{shard}"#), 1);
        bench.write(&format!("{shard}.json"), own)?;
        command += &format!(" {shard}.json");
    }
    bench.run(&command)
}
