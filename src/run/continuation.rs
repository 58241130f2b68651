//! The file in the working folder from which a scenario goes on when it is started again.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::DateTime;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Console, FeedPlan, Observer, RunEvent};
use crate::files;
use crate::load::{Cadence, Position, ScenarioPlan, TablePlan};
use crate::metrics::Metrics;
use crate::problems::Problems;
use crate::schema::TableName;
use crate::source::{History, Scenario};
use crate::text::printable;

const VERSION: u32 = 1;
const PREFIX: &str = ".zerobus_feeder_scenario_";
const MAX_FILE_BYTES: u64 = 64 << 20;
const SAVE_EVERY: Duration = Duration::from_secs(1);
const RESTART: &str =
    "--restart begins the scenario anew, which repeats its keys unless you empty its tables";
/// The parts of a table's definition that decide which row a number stands for.
const FIXED: [&str; 6] = ["seed", "kind", "arrivals", "for_each", "after", "repeat"];

/// A scenario is known by its workspace and its tables, wherever its YAML file is and whatever that is called.
#[derive(Clone)]
pub struct ScenarioFile {
    path: PathBuf,
    workspace: String,
    earlier: Option<Saved>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    version: u32,
    workspace: String,
    /// Text, because many JSON readers round a 64-bit number.
    seed: String,
    history: History,
    /// By their short names. One that has left the scenario stays, in case it comes back.
    tables: BTreeMap<String, SavedTable>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedTable {
    table_name: String,
    acked_until: Option<Position>,
    definition: BTreeMap<String, String>,
}

/// What tells whose file it is, in any version.
#[derive(Deserialize)]
struct Header {
    version: u32,
    workspace: String,
    tables: BTreeMap<String, TableHeader>,
}

#[derive(Deserialize)]
struct TableHeader {
    table_name: String,
}

impl ScenarioFile {
    /// The file of the scenario that has written to any of these tables, or a new one. To `restart` is to overwrite it.
    pub fn find(workspace: &str, tables: &[TableName], restart: bool) -> Result<Self> {
        let names = Vec::from_iter(tables.iter().map(|table| table.to_string().to_lowercase()));
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(format!("{workspace} {}", names.join(" ")).as_bytes());
        let own = PathBuf::from(format!("{PREFIX}{:08x}.json", hasher.finish() as u32));
        let listed = std::fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut paths =
            Vec::from_iter(listed.filter(|it| it.to_string_lossy().starts_with(PREFIX)).map(PathBuf::from));
        paths.sort_by_key(|path| (*path != own, path.clone()));
        let is_ours = |path: &PathBuf| {
            let header = read::<Header>(path).ok().filter(|header| header.workspace == workspace);
            *path == own
                || header.is_some_and(|it| it.tables.values().any(|it| names.contains(&it.table_name)))
        };
        let found = paths.into_iter().find(is_ours);
        let earlier = found.as_deref().filter(|_| !restart).map(|path| {
            read_saved(path).with_context(|| format!("cannot continue from {} ({RESTART})", path.display()))
        });
        Ok(Self {
            earlier: earlier.transpose()?,
            path: found.unwrap_or(own),
            workspace: workspace.to_owned(),
        })
    }

    pub fn seed(&self) -> Option<u64> {
        self.earlier.as_ref()?.seed.parse().ok()
    }

    pub(super) fn history(&self) -> Option<History> {
        self.earlier.as_ref().map(|saved| saved.history.clone())
    }

    fn saved_table(&self, table: &TablePlan, feed: &FeedPlan) -> Option<&SavedTable> {
        self.earlier.as_ref()?.tables.get(&table.name).filter(|saved| saved.table_name == full_name(feed))
    }

    /// How far an earlier run got with this table.
    pub(super) fn position(&self, table: &TablePlan, feed: &FeedPlan) -> Option<Position> {
        self.saved_table(table, feed)?.acked_until
    }

    /// What to tell the user of going on, or the changes that rule it out.
    pub fn compare(&self, plan: &ScenarioPlan, feeds: &[FeedPlan]) -> Result<Vec<String>, Problems> {
        let Some(earlier) = &self.earlier else { return Ok(Vec::new()) };
        if self.seed() != Some(plan.seed) {
            let seed = &earlier.seed;
            return Err(Problems::one(format!(
                "this scenario was started with the seed {seed}; keep it. {RESTART}"
            )));
        }
        let stopped =
            DateTime::from_timestamp_micros(earlier.history.end).unwrap_or_default().format("%F %R UTC");
        let mut notes =
            vec![format!("Continuing the scenario from {stopped}; --restart would begin it anew.")];
        let mut problems = Problems::default();
        for (table, feed) in plan.tables.iter().zip(feeds) {
            let name = &table.name;
            if self.saved_table(table, feed).is_none() {
                notes.push(format!("{} is new, and gets its history too.", feed.dataset.name()));
            }
            let Some(saved) = earlier.tables.get(name) else { continue };
            let changed = definition(plan, table, feed)
                .into_iter()
                .filter(|(key, now)| saved.definition.get(key) != Some(now));
            let (fixed, free): (Vec<_>, Vec<_>) =
                changed.map(|(key, _)| key).partition(|key| FIXED.contains(&&**key));
            if !fixed.is_empty() {
                let what =
                    if fixed.iter().any(|key| key == "kind") { "kind".to_owned() } else { fixed.join(", ") };
                problems.push(format!("table `{name}` cannot continue, since its {what} changed. {RESTART}"));
            } else if !free.is_empty() {
                notes.push(format!(
                    "Changed in {name}: {}. Rows that were sent stay as they are.",
                    free.join(", ")
                ));
            }
        }
        let gone = earlier.tables.keys().filter(|name| plan.tables.iter().all(|table| table.name != **name));
        notes.extend(gone.map(|name| format!("{} is no longer in the scenario.", printable(name))));
        problems.or(notes)
    }
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&files::read_text(path, MAX_FILE_BYTES)?).context("it is damaged")
}

fn read_saved(path: &Path) -> Result<Saved> {
    let version = read::<Header>(path)?.version;
    ensure!(version == VERSION, "it has version {version}; upgrade zerobus-feeder");
    let saved = read::<Saved>(path)?;
    ensure!(saved.history.is_sound(), "it is damaged");
    Ok(saved)
}

fn full_name(feed: &FeedPlan) -> String {
    feed.dataset.name().to_string().to_lowercase()
}

/// The parts of a table's definition, each as text that differs if the part does.
fn definition(plan: &ScenarioPlan, table: &TablePlan, feed: &FeedPlan) -> BTreeMap<String, String> {
    let json = |value: serde_json::Value| value.to_string();
    let mut parts = match &table.cadence {
        Cadence::Once(count) => vec![("kind", "once".to_owned()), ("count", count.to_string())],
        Cadence::Rate(rate) => vec![
            ("kind", "rate".to_owned()),
            ("rate", json(serde_json::json!([rate.first_rate(), rate.peak_rate()]))),
            ("traffic", json(serde_json::json!(rate.traffic))),
            ("arrivals", format!("{:?}", rate.arrivals)),
        ],
        Cadence::Follows(follows) => vec![
            ("kind", "follower".to_owned()),
            ("for_each", plan.tables[follows.parent].name.clone()),
            ("after", json(serde_json::json!(follows.after))),
            ("repeat", json(serde_json::json!(follows.repeat))),
        ],
        Cadence::Untimed => vec![("kind", "untimed".to_owned())],
    };
    parts.push(("seed", table.seed.to_string()));
    parts.push(("columns", feed.dataset.if_known().map(|dataset| dataset.digest()).unwrap_or_default()));
    parts.into_iter().map(|(key, text)| (key.to_owned(), text)).collect()
}

/// Writes the file before the first row, every second, and after the drain.
pub(super) struct Saver {
    path: PathBuf,
    saved: Saved,
    scenario: Scenario,
    /// In the order of the scenario's tables.
    metrics: Vec<Metrics>,
    console: Rc<dyn Console>,
    last_saved: Instant,
    has_warned: bool,
}

impl Saver {
    pub fn new(
        file: &ScenarioFile,
        scenario: &Scenario,
        feeds: &[FeedPlan],
        metrics: Vec<Metrics>,
        console: Rc<dyn Console>,
    ) -> Self {
        let plan = scenario.plan();
        let mut tables = file.earlier.as_ref().map(|earlier| earlier.tables.clone()).unwrap_or_default();
        for (table, feed) in plan.tables.iter().zip(feeds) {
            let (table_name, definition) = (full_name(feed), definition(plan, table, feed));
            tables.insert(table.name.clone(), SavedTable { table_name, acked_until: None, definition });
        }
        let (workspace, history) = (file.workspace.clone(), scenario.latest_timing().history().clone());
        Self {
            path: file.path.clone(),
            saved: Saved { version: VERSION, workspace, seed: plan.seed.to_string(), history, tables },
            scenario: scenario.clone(),
            metrics,
            console,
            last_saved: Instant::now(),
            has_warned: false,
        }
    }

    fn save(&mut self) -> Result<()> {
        for (table, metrics) in self.scenario.plan().tables.iter().zip(&self.metrics) {
            let acked_until = metrics.recorder().live().acked_until;
            self.saved.tables.entry(table.name.clone()).and_modify(|saved| saved.acked_until = acked_until);
        }
        // After the positions, so that it covers them.
        self.saved.history = self.scenario.latest_timing().history_until(self.scenario.now());
        Ok(files::write_private(&self.path, &serde_json::to_string(&self.saved)?)?)
    }
}

impl Observer for Saver {
    fn notify(&mut self, event: RunEvent) {
        self.last_saved = Instant::now();
        if matches!(event, RunEvent::Started | RunEvent::Tick | RunEvent::Ended)
            && let Err(error) = self.save()
            && !std::mem::replace(&mut self.has_warned, true)
        {
            let path = self.path.display();
            self.console
                .warn(&format_args!("cannot write {path}, so the next run may repeat rows: {error:#}"));
        }
    }

    fn next_tick(&self) -> Instant {
        self.last_saved + SAVE_EVERY
    }
}
