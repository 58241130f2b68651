//! Each guide, followed from its own text, with an emulator as the reader's workspace.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use zerobus_feeder::emulator::{ACCOUNT_ID, ADMIN_TOKEN, GITHUB_REQUEST_PATH, GITHUB_REQUEST_TOKEN};

use crate::support::{Folder, Outcome, Page, Server, Step, faults};

/// Replaces parts of a page, to keep its runs short and their checks independent of this machine's speed.
fn shortened(mut page: Page, shortcuts: &[(&str, &str)]) -> Page {
    for (long, short) in shortcuts {
        assert!(page.text.contains(long), "{} no longer says {long:?}", page.path.display());
        page.text = page.text.replace(long, short);
    }
    page
}

struct Reader {
    guide: Page,
    folder: Folder,
    workspace: Server,
}

impl Reader {
    /// Has saved the guide's files, and is logged in.
    fn of(guide: &str, shortcuts: &[(&str, &str)]) -> Self {
        let guide = shortened(Page::read(format!("docs/guides/{guide}.md")), shortcuts);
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

    /// The guide's commands, of which there must be `N`.
    fn steps<const N: usize>(&self) -> [Step; N] {
        self.guide.steps().try_into().unwrap()
    }

    fn run(&self, step: &Step) -> Outcome {
        // The endpoint of a real workspace is discovered. The proxy keeps a run on loopback even if it tried that.
        let url = self.workspace.url();
        step.run(&self.folder, |it| it.env("ZEROBUS_SERVER_ENDPOINT", url).env("https_proxy", url))
    }

    /// Runs the commands, which must all succeed.
    fn follow<const N: usize>(&self) -> [Outcome; N] {
        self.steps().map(|step| self.run(&step).exits(0))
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
            ("2m:2000 --stage 3m:2000..20000 --stage 10m:20000", "500ms:2 --stage 500ms:2..20 --stage 1s:20"),
            ("compare --eps 20k", "compare --eps 20k --count 20"),
            ("--ceiling 200k --check 'p99<1s'", "--eps 10 --ceiling 10 --step 500ms --check 'p99<1h'"),
        ],
    );
    let sample = reader.folder.feeder("generate --preset orders --count 300 --seed 1 --output orders.jsonl");
    sample.run().exits(0);
    let [_schema, generate, _local, _hold, _compare, _find_max, _report] = reader.follow();
    assert_eq!(generate.json_lines().len(), 5);
    assert!(reader.workspace.rows().iter().all(|row| row["order_id"].is_i64()));
    let page = reader.folder.read("sizing.html");
    for text in ["Orders at ten times the peak", "us-west-2", "payments", "estimated", "$", "kafka", "arrow"]
    {
        assert!(page.contains(text), "the page lacks {text:?}");
    }
}

#[test]
fn the_nightly_gate_passes_fails_and_keeps_a_baseline_without_a_secret() {
    let lenient = [("p99<1s", "p99<1h"), ("eps>=99%", "eps>0"), ("p95<+25%", "p95<+100000%")];
    let reader = Reader::of("nightly-gate", &[&lenient[..], &[("--duration 10s", "--count 20")]].concat());
    let [good, bad, compared, provision] = reader.steps();
    reader.run(&good).exits(0);
    assert!(reader.folder.read("reports/junit.xml").contains("p99&lt;1h"));
    reader.run(&bad).exits(3);
    reader.run(&compared).exits(0).says("not checked");
    assert!(!reader.run(&compared).exits(0).stdout.contains("not checked"));
    let created = reader.run(&provision).exits(0).stderr;
    let client_id = created.split("client id ").nth(1).unwrap().split_whitespace().next().unwrap();

    let short = ("--duration 2m --warmup 15s", "--count 20");
    let workflow = Page::read("examples/github-actions/ingest-gate.yml");
    let mut workflow = shortened(workflow, &[&lenient[..], &[short]].concat()).text;
    let url = reader.workspace.url();
    for (name, value) in [
        ("DATABRICKS_HOST", url),
        ("DATABRICKS_CLIENT_ID", client_id),
        ("DATABRICKS_TOKEN_AUDIENCE", ACCOUNT_ID),
        ("ZEROBUS_SERVER_ENDPOINT", url),
        ("ZEROBUS_TABLE_NAME", "my_catalog.ci.gate"),
        ("FEEDER_REPOSITORY", "owner/name"),
    ] {
        assert!(reader.guide.text.contains(&format!("| `{name}` |")), "the guide does not set {name}");
        workflow = workflow.replace(&format!("${{{{ vars.{name} }}}}"), value);
    }
    assert!(!workflow.contains("vars.") && !workflow.contains("secrets."), "{workflow}");
    let workflow: Value = serde_yaml::from_str(&workflow).unwrap();
    let steps = workflow["jobs"]["gate"]["steps"].as_array().unwrap();
    let feed = steps.iter().find(|step| step["name"] == "Feed and check").unwrap();
    let command = Step(feed["run"].as_str().unwrap().strip_prefix("./zerobus-feeder ").unwrap().to_owned());

    // Each night has a fresh machine, to which the cache brings the baseline.
    let night = |runner: &Folder| {
        let run = command.run(runner, |feeder| {
            let variables = feed["env"].as_object().unwrap().iter();
            let feeder = variables.fold(feeder, |it, (name, value)| it.env(name, value.as_str().unwrap()));
            feeder
                .env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{url}{GITHUB_REQUEST_PATH}?api-version=2.0"))
                .env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", GITHUB_REQUEST_TOKEN)
        });
        run.exits(0).folder.read("reports/junit.xml")
    };
    let (first, second) = (Folder::new(), Folder::new());
    assert!(night(&first).contains("<skipped"));
    assert!(!night(second.write("baseline.json", first.read("baseline.json"))).contains("<skipped"));
    assert_eq!(reader.workspace.rows().len(), 10 + 20 + 20);
}
