//! The sources of a run's rows. In a scenario, those of later tables build on those of earlier ones.

use anyhow::Result;
use chrono::Utc;

use super::{Dataset, FeedPlan};
use crate::load::{Cadence, Position, Shard, Traffic};
use crate::metrics::{IncidentInfo, TableInfo};
use crate::schema::Schema;
use crate::source::{Cursor, Generator, InScenario, Scenario, Source, Telemetry, replay};

pub struct Sources {
    pub scenario: Option<Scenario>,
    /// For each table of a scenario that continues: how far earlier runs have come.
    positions: Vec<Option<Position>>,
    /// Of the feeds that have been opened, where their rows are generated from a schema.
    generators: Vec<Option<Generator>>,
}

impl Sources {
    pub fn new(scenario: Option<Scenario>) -> Self {
        Self { scenario, positions: Vec::new(), generators: Vec::new() }
    }

    pub(super) fn continuing(self, positions: Vec<Option<Position>>) -> Self {
        Self { positions, ..self }
    }

    /// The first row of a table that earlier runs have not sent, if they have sent any.
    pub(super) fn position(&self, table: usize) -> Option<Position> {
        *self.positions.get(table)?
    }

    /// The source of the plan's next feed.
    pub async fn open(&mut self, feed: &FeedPlan, dataset: &Dataset<Schema>) -> Result<Source> {
        let (table, source) = (self.generators.len(), self.open_from_start(feed, dataset).await?);
        let is_untimed = self
            .scenario
            .as_ref()
            .is_some_and(|it| matches!(it.plan().tables[table].cadence, Cadence::Untimed));
        Ok(match (self.positions.get(table), dataset) {
            (Some(sent), Dataset::Table { .. }) if is_untimed => {
                source.resumed(sent.map_or(0, |sent| sent.number))
            }
            _ => source,
        })
    }

    async fn open_from_start(&mut self, feed: &FeedPlan, dataset: &Dataset<Schema>) -> Result<Source> {
        if let Dataset::Table { schema, input: None, .. } = dataset {
            let origin = match &self.scenario {
                Some(scenario) => scenario.latest_timing().history().origin,
                None => start_of(feed),
            };
            let place =
                self.scenario.as_ref().map(|scenario| InScenario { scenario, earlier: &self.generators });
            let generator = Generator::starting_at(schema, feed.seed, origin, place);
            self.generators.push(Some(generator.clone()));
            return Ok(Source::generated(generator));
        }
        self.generators.push(None);
        let Dataset::Table { schema, input: Some(input), .. } = dataset.clone() else {
            return Ok(Source::generated(Telemetry::new(feed.seed)));
        };
        let (changes, looped, run) = (feed.changes.clone(), input.looped, (feed.seed, start_of(feed)));
        // Opening reads from stdin, which must not keep a signal waiting.
        let (batches, rewrite) =
            tokio::task::spawn_blocking(move || replay(input, &changes, &schema, run)).await??;
        Ok(Source::read_from(looped, batches, rewrite)
            .on_clock(feed.load.clock.map(|it| it.timestamp_micros())))
    }

    /// A table's rows from `position` on, if they have times of their own.
    pub fn cursor(&self, table: usize, shard: Shard, position: Position) -> Option<Cursor> {
        Cursor::new(self.generators[table].as_ref()?, shard, position)
    }

    /// A table's part in the scenario.
    pub(super) fn describe(&self, table: usize, shard: Shard) -> Option<TableInfo> {
        let position = self.position(table).unwrap_or(Position::START);
        let (plan, timing) = self.scenario.as_ref().map(|it| (it.plan(), it.latest_timing()))?;
        let (cursor, live_start) = (self.cursor(table, shard, position), timing.live_start());
        let incidents = plan.incidents.iter().filter(|incident| incident.table == table);
        Some(TableInfo {
            name: plan.tables[table].name.clone(),
            follows: match &plan.tables[table].cadence {
                Cadence::Follows(follows) => Some(plan.tables[follows.parent].name.clone()),
                _ => None,
            },
            is_history_only: cursor.is_some() && timing.end(table).is_some_and(|end| end <= live_start),
            is_filled_once: matches!(plan.tables[table].cadence, Cadence::Once(_)),
            traffic_level: (plan.tables[timing.root(table)].cadence.rate())
                .and_then(|rate| rate.traffic.as_ref().map(Traffic::mean_level)),
            backfill_row_bytes: 0.0,
            backfill_rows: cursor.map_or(0, |cursor| cursor.estimate_rows(live_start)),
            incidents: incidents
                .map(|it| IncidentInfo { name: it.name.clone(), key: it.key, length: it.length })
                .collect(),
        })
    }
}

/// The time of a feed's first row, in microseconds.
fn start_of(feed: &FeedPlan) -> i64 {
    feed.load.clock.or(feed.load.start_at).unwrap_or_else(Utc::now).timestamp_micros()
}
