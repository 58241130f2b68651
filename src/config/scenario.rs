//! Resolves the feeds of a run, and the scenario that ties them together if there is one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use super::tables::{self, MAX_REPEAT, Table};
use super::{Draft, Key, Purpose, feed, incidents, row_count, scenario_warnings};
use crate::load::{Cadence, Follows, IncidentPlan, Load, Rate, RatePlan, ScenarioPlan, Stage, TablePlan};
use crate::problems::Problems;
use crate::run::{FeedPlan, ScenarioFile};
use crate::schema::{Document, IncidentChanges, Schema, Surroundings};
use crate::source::table_seed;

/// How many rows `generate` gives of a table that nothing else ends.
const DEFAULT_COUNT: u64 = 10;

pub struct Feeds {
    /// At least one, unless there is a problem.
    pub feeds: Vec<FeedPlan>,
    pub scenario: Option<ScenarioPlan>,
    pub(super) file: Option<ScenarioFile>,
}

pub(super) fn resolve(draft: &Draft, purpose: Purpose, problems: &mut Problems) -> Feeds {
    let (settings, tables) = (&draft.settings, tables::read(draft, problems));
    let is_whole = tables.len() >= draft.content.tables.len();
    let incidents = if is_whole { incidents::read(&draft.content, &tables, problems) } else { Vec::new() };
    let file = problems.note(scenario_file(draft, purpose, &tables).transpose()).flatten();
    // A short seed is easy to copy from a summary, and passes through any JSON reader whole.
    let seed = settings
        .seed
        .or(file.as_ref().and_then(ScenarioFile::seed))
        .unwrap_or_else(|| rand::random::<u32>().into());
    let is_scenario = draft.has_tables() || !incidents.is_empty() || settings.has_timing();
    let has_backfill =
        tables.iter().any(|table| !table.draft.settings.backfill.unwrap_or_default().is_zero());

    // What is wrong at the top level is listed once, and not again for each table that inherits it.
    let mut shared = Problems::default();
    feed::load(draft, purpose, &mut shared);
    problems.0.extend(shared.0.iter().filter(|_| draft.has_tables()).cloned());
    let (mut feeds, mut planned) = (Vec::new(), Vec::new());
    for (table, schema) in tables.iter().zip(schemas(&tables, &incidents, problems)) {
        let mut found = Problems::default();
        let seed = table
            .place
            .as_ref()
            .map_or(seed, |_| table.own.settings.seed.unwrap_or(table_seed(seed, &table.name)));
        let mut feed = feed::resolve(&table.draft, purpose, (schema, seed), &mut found);
        if draft.has_tables() {
            found.0.retain(|problem| !shared.0.contains(problem));
            feed.checks = table.own.settings.checks.clone();
            feed.has_table_check |=
                !table.is_filled_once && settings.checks.iter().any(|check| check.needs_table());
        }
        feed.has_history = draft.has_tables() || has_backfill;
        if feed.changes.until.is_some() {
            // The input's own times end it.
            (feed.load.rate, feed.load.duration) = (Rate::Max, None);
            feed.load.clock.get_or_insert_with(Utc::now);
        } else if purpose == Purpose::Generate && table.follower.is_none() && !table.is_filled_once {
            limit_for_generate(&mut feed.load, has_backfill, is_scenario);
        }
        if is_scenario {
            let cadence = cadence(table, &feed, &planned, &mut found);
            planned.push(TablePlan { name: table.name.clone(), seed, cadence });
        }
        table.note(found, problems);
        feeds.push(feed);
    }
    let scenario = is_scenario.then(|| ScenarioPlan {
        seed,
        fixed_start: settings.clock.or(settings.start_at).map(|start| start.timestamp_micros()),
        tables: planned,
        incidents: incidents.into_iter().map(|(plan, _)| plan).collect(),
    });
    if let Some(scenario) = &scenario {
        check(draft, purpose, scenario, problems);
        scenario_warnings::add(scenario, &mut feeds);
        // An earlier run's history, and not the plan, decides the rows of one that goes on.
        if problems.0.is_empty() && file.as_ref().and_then(ScenarioFile::seed).is_none() {
            let found = row_count::check_scenario(scenario, &feeds);
            tables.iter().zip(found).for_each(|(table, found)| table.note(found, problems));
        }
        problems.note_all(
            file.as_ref()
                .filter(|_| problems.0.is_empty())
                .map(|it| it.compare(scenario, &feeds))
                .transpose(),
        );
    }
    Feeds { feeds, scenario, file }
}

fn scenario_file(draft: &Draft, purpose: Purpose, tables: &[Table]) -> Option<anyhow::Result<ScenarioFile>> {
    let settings = &draft.settings;
    let is_kept =
        draft.has_tables() && purpose == Purpose::Feed && !settings.local && settings.shard.is_none();
    let workspace = settings.workspace_url.as_ref().filter(|_| is_kept)?.to_string();
    let names = Vec::from_iter(tables.iter().filter_map(|table| table.draft.settings.table_name.clone()));
    Some(ScenarioFile::find(&workspace, &names, settings.restart))
}

/// The columns of each table, where they are given and nothing is wrong with them or with those that they need.
fn schemas(
    tables: &[Table],
    incidents: &[(IncidentPlan, IncidentChanges)],
    problems: &mut Problems,
) -> Vec<Option<Schema>> {
    let mut words = BTreeSet::new();
    tables.iter().flat_map(|table| &table.columns).for_each(|(document, _)| document.add_words(&mut words));
    if let Some(table) = tables.first() {
        Document::Written(table.draft.content.value.clone()).add_words(&mut words);
    }
    words.extend(
        incidents.iter().flat_map(|(_, changes)| changes.set.keys().map(|name| name.to_ascii_lowercase())),
    );
    let (words, mut resolved) = (Arc::new(words), Vec::<(String, Arc<Schema>)>::new());
    let mut resolve = |(index, table): (usize, &Table)| {
        let changes =
            incidents.iter().filter(|(plan, changes)| plan.table == index && !changes.set.is_empty());
        let incidents = Vec::from_iter(changes.map(|(_, changes)| changes.clone()));
        let needs = table.needs();
        let is_related = !incidents.is_empty() || table.follower.is_some();
        let is_needed = tables.iter().any(|other| other.needs().contains(&table.name));
        let is_generated = !table.draft.settings.sends_telemetry() && !table.draft.mentions(Key::InputFile);
        if (is_related || is_needed)
            && !(is_generated && (table.draft.gives_columns() || table.columns.is_some()))
        {
            let problem = "only generated rows with columns of their own can follow, be followed, be referenced or have an \
                           incident; a replay, telemetry and columns that are read from the table cannot";
            table.note(Problems::one(problem), problems);
            return None;
        }
        let (document, file) = table.columns.clone()?;
        if table.place.is_some()
            && !needs.iter().all(|needed| resolved.iter().any(|(name, _)| name == needed))
        {
            return None;
        }
        let parent = table.follower.as_ref().map(|follower| follower.parent.clone());
        let tables = if needs.is_empty() { Vec::new() } else { resolved.clone() };
        let schema = document.resolve(Surroundings { tables, parent, incidents, words: words.clone() });
        let in_file = |found: Problems| if let Some(file) = file { found.within(file) } else { found };
        let schema = schema.map_err(|found| table.note(in_file(found), problems)).ok()?;
        resolved.extend(is_needed.then(|| (table.name.clone(), Arc::new(schema.clone()))));
        Some(schema)
    };
    tables.iter().enumerate().map(&mut resolve).collect()
}

/// Ends a table that would go on for ever, and dates its rows as a feed that starts now would.
fn limit_for_generate(load: &mut Load, has_backfill: bool, is_scenario: bool) {
    let is_timed = !load.stages.is_empty() || (load.duration.is_some() && load.rate != Rate::Max);
    if is_timed && !is_scenario {
        load.clock = load.clock.or(Some(Utc::now()));
    } else if !is_timed && load.count.is_none() && has_backfill && matches!(load.rate, Rate::RowsPerSecond(_))
    {
        load.duration = Some(Duration::ZERO);
    } else if !is_timed {
        load.count = load.count.or(Some(DEFAULT_COUNT));
    }
}

fn cadence(table: &Table, feed: &FeedPlan, earlier: &[TablePlan], problems: &mut Problems) -> Cadence {
    let (load, settings) = (&feed.load, &table.draft.settings);
    let position = |name: &String| earlier.iter().position(|table| table.name == *name);
    let backfill = settings.backfill.unwrap_or_default();
    for needed in table.needs().iter().filter_map(position).map(|index| &earlier[index]) {
        let name = &needed.name;
        let is_followed = table.follower.as_ref().is_some_and(|follower| follower.parent.table == *name);
        match &needed.cadence {
            Cadence::Untimed => problems.push(format!(
                "it needs the times of the rows of `{name}`, so that table needs a rate in rows; \
                 for full speed, use {}",
                Key::Backfill
            )),
            Cadence::Rate(_) | Cadence::Follows(_) if table.is_filled_once => problems.push(format!(
                "it is filled once before `{name}` has any row to refer to; give it a rate, or fill `{name}` once too"
            )),
            Cadence::Rate(rate) if !is_followed && rate.backfill < backfill => {
                problems.push(format!("its history is longer than that of `{name}`, whose rows it refers to"))
            }
            _ => {}
        }
    }
    if let Some(follower) = &table.follower {
        let Some(parent) = position(&follower.parent.table) else { return Cadence::Untimed };
        let follows = Follows {
            parent,
            after: follower.after.clone(),
            repeat: follower.repeat.clone(),
            duration: load.duration,
        };
        let chain = std::iter::successors(Some(&follows), |follows| match &earlier[follows.parent].cadence {
            Cadence::Follows(follows) => Some(follows),
            _ => None,
        });
        if chain.fold(1, |rows, follows| follows.repeat.end().saturating_mul(rows)) > MAX_REPEAT {
            problems
                .push(format!("the `repeat`s along its chain multiply to more than {MAX_REPEAT}, the limit"));
        }
        return Cadence::Follows(follows);
    }
    let is_generated = !settings.sends_telemetry() && feed.dataset.input().is_none();
    let stages = match load.rate {
        _ if table.is_filled_once && is_generated => return Cadence::Once(load.count.unwrap_or(0)),
        _ if is_generated && !load.stages.is_empty() => load.stages.clone(),
        Rate::RowsPerSecond(rate) if is_generated => vec![Stage::hold(rate, Duration::MAX)],
        _ => {
            let needs = if is_generated {
                "a rate in rows, not max or a volume"
            } else {
                "rows that are generated from a schema"
            };
            let own = table.draft.for_table(&table.own, &Key::TIMING);
            let given =
                Key::TIMING.into_iter().filter(|key| own.settings.has_timing() && own.settings.has(*key));
            given.for_each(|key| problems.push(format!("{key} needs {needs}")));
            return Cadence::Untimed;
        }
    };
    let (traffic, arrivals) =
        (settings.traffic.and_then(|shape| shape.0), settings.arrivals.unwrap_or_default());
    Cadence::Rate(RatePlan {
        stages,
        duration: load.duration,
        count: load.count,
        backfill,
        traffic,
        arrivals,
    })
}

/// Notes what is wrong with the scenario as a whole.
fn check(draft: &Draft, purpose: Purpose, scenario: &ScenarioPlan, problems: &mut Problems) {
    let rates = || scenario.tables.iter().filter_map(|table| table.cadence.rate());
    let has_backfill = rates().any(|rate| !rate.backfill.is_zero());
    let needs_one_start = draft.has_tables() || has_backfill || rates().any(|rate| rate.traffic.is_some());
    if draft.settings.shard.is_some() && scenario.fixed_start.is_none() && needs_one_start {
        let (start_at, clock) = (Key::StartAt, Key::Clock);
        problems.push(format!(
            "shards must agree on when the live part starts: give each the same {start_at} or {clock}"
        ));
    }
    match purpose {
        Purpose::FindMax(_) if draft.has_tables() || !scenario.incidents.is_empty() => {
            problems.push("find-max takes one table, without `tables` and `incidents`")
        }
        Purpose::Compare(_) if draft.has_tables() || has_backfill => {
            problems.push(format!("compare takes one table, without `tables` and {}", Key::Backfill))
        }
        _ => {}
    }
    for incident in &scenario.incidents {
        let cause = match &scenario.tables[incident.table].cadence {
            Cadence::Once(_) => {
                "its table is filled once, before anything happens; change a column of a table that refers to it"
            }
            other if incident.rate != 1.0 && other.rate().is_none() => {
                "`rate` needs a table that has a rate in rows of its own"
            }
            _ => continue,
        };
        problems.push(format!("{}: incident `{}`: {cause}", draft.content.place, incident.name));
    }
}
