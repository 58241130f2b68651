//! Warns of what a scenario allows, but what is seldom meant. Each warning goes with its table's schema.

use crate::load::{IncidentPlan, ScenarioPlan, micros};
use crate::run::{Dataset, FeedPlan, SchemaSource};

pub(super) fn add(scenario: &ScenarioPlan, feeds: &mut [FeedPlan]) {
    for (index, (table, feed)) in scenario.tables.iter().zip(feeds).enumerate() {
        let Dataset::Table { schema: SchemaSource::Given(schema), .. } = &mut feed.dataset else { continue };
        for incident in scenario.incidents.iter().filter(|it| it.table == index && is_too_early(it, scenario))
        {
            let name = &incident.name;
            schema.warnings.push(format!(
                "incident `{name}` is over before the history begins; give it a later `at`, or a longer `backfill`"
            ));
        }
        if let Some(parent) = schema.surroundings.parent.as_ref().map(|parent| &parent.table)
            && schema.references.iter().any(|reference| reference.path == [parent.as_str()])
        {
            schema.warnings.push(format!(
                "in `{}`, `references: {parent}.COLUMN` picks any row; for the one that it follows, write `expr: {parent}.COLUMN`",
                table.name
            ));
        }
    }
}

/// Whether it can reach no row, because nothing starts it but an `at` before the first.
fn is_too_early(incident: &IncidentPlan, scenario: &ScenarioPlan) -> bool {
    let rates = scenario.tables.iter().filter_map(|table| table.cadence.rate());
    let history = rates.map(|rate| micros(rate.backfill)).max().unwrap_or(0);
    incident.key.is_none() && incident.at.is_some_and(|at| at + micros(incident.length) <= -history)
}
