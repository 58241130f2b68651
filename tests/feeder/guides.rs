//! Each guide, followed from its own text, with an emulator as the reader's workspace.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use zerobus_feeder::emulator::ADMIN_TOKEN;

use crate::support::{Folder, Outcome, Page, Server, faults};

struct Reader {
    guide: Page,
    folder: Folder,
    workspace: Server,
}

impl Reader {
    /// Has saved the guide's files, and is logged in. `shortcuts` replace parts of its text, to keep the runs short.
    fn of(guide: &str, shortcuts: &[(&str, &str)]) -> Self {
        let mut guide = Page::read(format!("docs/guides/{guide}.md"));
        for (long, short) in shortcuts {
            assert!(guide.text.contains(long), "the guide no longer says {long:?}");
            guide.text = guide.text.replace(long, short);
        }
        let workspace = Server::with(|options| {
            options.tables.clear();
            options.faults = faults("--catalog my_catalog");
        });
        let folder = Folder::new();
        let profile = format!("[DEFAULT]\nhost = {}\ntoken = {ADMIN_TOKEN}\n", workspace.url());
        fs::write(folder.home().join(".databrickscfg"), profile).unwrap();
        guide.save_files(&folder);
        Self { guide, folder, workspace }
    }

    /// Runs the guide's `N` commands, which must all succeed.
    fn follow<const N: usize>(&self) -> [Outcome; N] {
        let steps: [_; N] = self.guide.steps().try_into().unwrap();
        // The endpoint of a real workspace is discovered. The proxy keeps a run on loopback even if it tried that.
        let url = self.workspace.url();
        steps.map(|step| {
            step.run(&self.folder, |it| it.env("ZEROBUS_SERVER_ENDPOINT", url).env("https_proxy", url))
                .exits(0)
        })
    }
}

#[test]
fn the_first_feed_fills_a_table_and_the_second_needs_no_target() {
    let reader =
        Reader::of("first-feed", &[("--duration 20s", "--count 40"), ("--duration 1m", "--count 30")]);
    let [local, first, second, _doctor] = reader.follow();
    local.says("40 acked").says("scheduled");
    first.says("Created the service principal");
    second.says("grew by exactly");
    let rows = reader.workspace.rows();
    assert_eq!(rows.len(), 60);
    assert!(rows.iter().all(|row| row["device_id"].is_string()));
    assert!(reader.folder.read("run.html").contains("my_catalog.demo.iot"));
}

#[test]
fn the_demo_serves_every_cup_that_was_paid_for() {
    // At the morning's peak, so that the number of sales does not depend on when the test runs.
    let reader = Reader::of(
        "demo",
        &[("--config cafe.yaml", "--config cafe.yaml --backfill 20m --clock 2026-01-07T08:00:00Z --count 5")],
    );
    let [_generate, _local, _workspace] = reader.follow();
    assert!(
        reader.folder.read("cafe/sales.csv").starts_with("id,sold_at,till,drink_id,cups,total,payment\n")
    );

    let table = |name| reader.workspace.rows_of(&format!("my_catalog.cafe.{name}"));
    let int = |row: &Value, column| row[column].as_i64().unwrap();
    let (sales, mut served) = (table("sales"), BTreeMap::new());
    table("servings").iter().for_each(|serving| *served.entry(int(serving, "sale_id")).or_insert(0) += 1);
    let six_minutes_ago = sales.iter().map(|sale| int(sale, "sold_at")).max().unwrap() - 361_000_000;
    let early = sales.iter().filter(|sale| int(sale, "sold_at") < six_minutes_ago);
    assert!(early.clone().count() > 1000);
    for sale in early {
        let cups = if sale["payment"] == "ok" { int(sale, "cups") } else { 0 };
        assert_eq!(served.get(&int(sale, "id")).copied().unwrap_or(0), cups);
    }
    assert_eq!(table("drinks").len(), 20);
}

#[test]
fn sizing_goes_from_a_sample_to_one_page() {
    let reader = Reader::of(
        "sizing",
        &[
            ("--eps 20k --duration 30s", "--eps 20k --count 100"),
            (
                "2m:2000 --stage 3m:2000..20000 --stage 10m:20000",
                "300ms:20 --stage 300ms:20..200 --stage 1s:200",
            ),
        ],
    );
    let sample = reader.folder.feeder("generate --preset orders --count 300 --seed 1 --output orders.jsonl");
    sample.run().exits(0);
    let [_schema, generate, _local, _hold] = reader.follow();
    assert_eq!(generate.json_lines().len(), 5);
    assert!(reader.workspace.rows().iter().all(|row| row["order_id"].is_i64()));
}
