//! Small scenarios for tests, and the rows that they have.

use std::sync::Arc;
use std::time::Duration;

use zerobus_feeder_schema::{Document, Parent, Surroundings};

use super::Cursor;
use crate::load::{Arrivals, Cadence, Follows, Position, RatePlan, ScenarioPlan, Shard, Stage, TablePlan};
use crate::source::{Generator, InScenario, Scenario};

/// 2026-01-05T00:00:00Z, a Monday.
pub const START: i64 = 1_767_571_200_000_000;

pub fn steady(rate: f64, duration: Option<Duration>) -> RatePlan {
    let (stages, backfill) = (vec![Stage::hold(rate, Duration::MAX)], Duration::ZERO);
    RatePlan { stages, duration, count: None, backfill, traffic: None, arrivals: Arrivals::Even }
}

/// A table with a rate, and a chain of followers. Each has one column, `text`, and follows two rows in three.
pub fn chain(root: RatePlan, followers: Vec<Follows>) -> ScenarioPlan {
    let cadences = [Cadence::Rate(root)].into_iter().chain(followers.into_iter().map(Cadence::Follows));
    let tables =
        cadences.zip(0..).map(|(cadence, seed)| TablePlan { name: format!("t{seed}"), seed, cadence });
    ScenarioPlan { seed: 1, fixed_start: Some(START), tables: tables.collect(), incidents: Vec::new() }
}

pub fn generators(scenario: &Scenario) -> Vec<Generator> {
    let (mut tables, mut earlier) = (Vec::new(), Vec::new());
    for (index, table) in scenario.plan().tables.iter().enumerate() {
        let parent = index
            .checked_sub(1)
            .map(|it| Parent { table: format!("t{it}"), filter: Some(format!("t{it}.text <> 'c'")) });
        let columns = serde_json::json!([{"name": "text", "type": "string", "choices": ["a", "b", "c"]}]);
        let surroundings = Surroundings { tables: tables.clone(), parent, ..Surroundings::default() };
        let schema = Document::Written(columns).resolve(surroundings).unwrap();
        earlier.push(Some(Generator::starting_at(
            &schema,
            table.seed,
            0,
            Some(InScenario { scenario, earlier: &earlier }),
        )));
        tables.push((table.name.clone(), Arc::new(schema)));
    }
    earlier.into_iter().flatten().collect()
}

pub fn rows_before(generator: &Generator, shard: Shard, from: Position, end: i64) -> Vec<Position> {
    let mut cursor = Cursor::new(generator, shard, from).unwrap();
    cursor.catch_up(end);
    while !cursor.has_searched(end) {
        cursor.search(end);
    }
    cursor.found.into()
}
