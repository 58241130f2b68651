//! Walks the way to a plan's tables step by step, for `doctor`. It writes no row.

mod checklist;
mod hosts;

use anyhow::{Result, ensure};
pub use checklist::{Checklist, StepStatus};
use futures::future::join_all;

use super::try_stream::try_stream;
use super::{Dataset, FeedPlan, Plan, Target, explain};
use crate::databricks::TableDefinition;
use crate::schema::{Schema, table_name_warning};
use crate::transport::{Carries, Destination, Transport};
use crate::units::show;

/// The transports to try in place of the plan's own.
#[derive(Clone, Debug)]
pub struct TransportList {
    pub transports: Vec<Transport>,
    /// None was asked for by name, so it is enough that one opens.
    pub is_all: bool,
}

/// Passes the checklist's steps in order. An error is the failure of the step in progress.
pub async fn diagnose(
    plan: &Plan,
    choice: Option<&TransportList>,
    target: &Target,
    checklist: &mut Checklist,
) -> Result<()> {
    let emulated = if target.is_emulated.get() { ", emulated" } else { "" };
    let over = plan.feeds.iter().map(|feed| format!("over {}{emulated}", feed.transport));
    checklist.pass(by_table(&plan.feeds, over.collect(), " "));

    hosts::examine(plan, target, checklist).await?;

    target.workspace()?.sign_in().await?;
    checklist.pass(format!("the workspace accepts {}", target.credentials));

    examine_tables(plan, choice, target, checklist).await
}

/// Each step is passed for all tables before the next is tried for any.
async fn examine_tables(
    plan: &Plan,
    choice: Option<&TransportList>,
    target: &Target,
    checklist: &mut Checklist,
) -> Result<()> {
    let (feeds, is_alone) = (&plan.feeds, plan.feeds.len() == 1);
    let named = |feed: &FeedPlan, error: anyhow::Error| {
        if is_alone { error } else { error.context(feed.dataset.name().to_string()) }
    };
    let summary =
        |findings: Vec<String>| if is_alone { findings.concat() } else { by_table(feeds, findings, ": ") };

    let mut destinations = Vec::new();
    for feed in feeds {
        let destination = check_grants(feed, target, &mut checklist.warnings).await;
        destinations.push(destination.map_err(|error| named(feed, error))?);
    }
    let emulated = if target.is_emulated.get() { "emulated " } else { "" };
    checklist.pass(match feeds.len() {
        1 => format!("it may write to the {emulated}table"),
        tables => format!("it may write to all {tables} {emulated}tables"),
    });

    let (mut datasets, mut findings) = (Vec::new(), Vec::new());
    for feed in feeds {
        let checked = check_table(&feed.dataset, target, is_alone, &mut checklist.warnings).await;
        let (dataset, finding) = checked.map_err(|error| named(feed, error))?;
        datasets.push(dataset);
        findings.push(finding);
    }
    checklist.pass(summary(findings));

    if let Some(choice) = choice {
        checklist.pass(survey(choice, plan, &datasets, target).await?);
        return Ok(());
    }
    for ((feed, dataset), destination) in feeds.iter().zip(&datasets).zip(&destinations) {
        let tried = async { Ok(try_stream(&*feed.protocol(dataset)?, destination).await?) };
        tried.await.map_err(|error| named(feed, error))?;
    }
    let kind = |feed: &FeedPlan| if feed.exactly_once { " a persistent stream" } else { "" };
    let opened = feeds.iter().map(|feed| format!("{} opens{}", feed.transport, kind(feed)));
    checklist.pass(summary(opened.collect()) + if is_alone { "; " } else { "\n" } + "no row was written");
    Ok(())
}

async fn check_grants(feed: &FeedPlan, target: &Target, warnings: &mut Vec<String>) -> Result<Destination> {
    let destination = target.destination(feed)?;
    if let Err(failure) = target.sign_in(&destination).await {
        warnings.extend(target.warnings_after(&feed.dataset, &failure).await);
        return Err(explain(target, std::slice::from_ref(feed), failure).await.into());
    }
    Ok(destination)
}

/// Returns the dataset as it would be sent, and what was found.
async fn check_table(
    dataset: &Dataset,
    target: &Target,
    counts_columns: bool,
    warnings: &mut Vec<String>,
) -> Result<(Dataset<Schema>, String)> {
    let TableDefinition { schema: table, warnings: found } = target.definition(dataset).await;
    warnings.extend(table_name_warning(dataset.name()).into_iter().chain(found));
    let unreadable = table.as_ref().err().map(|failure| failure.to_string().replace('\n', " "));
    let fitted = dataset.fitted_to(table)?;
    let finding = match (&fitted, unreadable) {
        (Dataset::Telemetry { .. }, _) => "OTLP's tables are fixed, and were not compared".to_owned(),
        (_, Some(reason)) => format!("not compared, since it cannot be read: {reason}"),
        (Dataset::Table { schema, .. }, None) => {
            let columns = show::counted(schema.columns.len() as u64, "column");
            match (dataset.if_known(), counts_columns) {
                (Some(_), true) => format!("the schema fits: {columns}"),
                (Some(_), false) => "the schema fits".to_owned(),
                (None, _) => format!("rows would follow its own {columns}"),
            }
        }
    };
    Ok((fitted, finding))
}

/// A line for each transport. It fails if one that was asked for by name does not open, or if none does.
async fn survey(
    choice: &TransportList,
    plan: &Plan,
    datasets: &[Dataset<Schema>],
    target: &Target,
) -> Result<String> {
    let tries = choice.transports.iter().map(|&transport| try_transport(transport, plan, datasets, target));
    let results = join_all(tries).await;
    let lines = choice.transports.iter().zip(&results).map(|(transport, result)| match result {
        Ok(()) => format!("{transport} opens"),
        Err(error) => format!("{transport} does not open: {}", format!("{error:#}").replace('\n', " ")),
    });
    let text = Vec::from_iter(lines).join("\n") + "\nno row was written";
    ensure!(
        if choice.is_all { results.iter().any(Result::is_ok) } else { results.iter().all(Result::is_ok) },
        text
    );
    Ok(text)
}

/// Tries a transport other than the plan's own on each of its tables, whose columns are in `datasets`.
async fn try_transport(
    transport: Transport,
    plan: &Plan,
    datasets: &[Dataset<Schema>],
    target: &Target,
) -> Result<()> {
    for (feed, dataset) in plan.over(transport, false).feeds.iter().zip(datasets) {
        if transport.carries == Carries::Rows && matches!(dataset, Dataset::Telemetry { .. }) {
            continue;
        }
        let (protocol, destination) = (feed.protocol(dataset)?, target.destination(feed)?);
        try_stream(&*protocol, &destination).await?;
    }
    Ok(())
}

/// A line for each different finding, after the tables of which it holds.
fn by_table(feeds: &[FeedPlan], findings: Vec<String>, separator: &str) -> String {
    const MAX_NAMED: usize = 3;
    let firsts = findings.iter().enumerate().filter(|(index, it)| !findings[..*index].contains(it));
    let lines = firsts.map(|(_, finding)| {
        let alike = feeds.iter().zip(&findings).filter(|(_, other)| *other == finding);
        let names = Vec::from_iter(alike.map(|(feed, _)| feed.dataset.name().to_string()));
        let tables = match names.len() {
            count if count > MAX_NAMED => format!("{} and {} more tables", names[0], count - 1),
            _ => names.join(", "),
        };
        format!("{tables}{separator}{finding}")
    });
    Vec::from_iter(lines).join("\n")
}
