//! The `doctor` command: walks the way to the tables step by step, and writes no row.

use std::rc::Rc;
use std::str::FromStr;

use anyhow::{Result, ensure};
use dialoguer::console::{Term, style};
use futures::future::join_all;
use url::Url;

use super::terminal::Terminal;
use super::{Exit, gather_logged, signals};
use crate::config::{Draft, Flags, Key, Purpose, TransportList};
use crate::databricks::TableDefinition;
use crate::files::stdio;
use crate::net::{Failure, HttpVersion, Network, retry};
use crate::run::{self, Console, Dataset, FeedPlan, Plan, StopSignal, TIMEOUT, Target};
use crate::schema::{Schema, table_name_warning};
use crate::text::wrap;
use crate::transport::Destination;
use crate::units::show;
use crate::wizard;

const STEPS: [&str; 7] = ["settings", "dns", "tls", "token", "grants", "table", "stream"];
/// The columns of the mark and the step's name.
const MARGIN: usize = 18;

#[derive(clap::Args)]
pub struct Args {
    /// Try these transports, or all, and show which of them this workspace offers
    #[arg(long, value_name = "A,B", value_parser = TransportList::from_str)]
    transports: Option<TransportList>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { transports, flags }: Args) -> Result<Exit> {
    let (mut signals, mut checklist) = (signals::listen()?, Checklist { passed: 0, warnings: Vec::new() });
    // Kept out here, so that its streams are retired after a signal too.
    let mut target = None;
    let examined =
        signals.race(examine(gather_logged(&flags), transports.as_ref(), &mut target, &mut checklist)).await;
    if let Some(target) = target {
        target.retire_streams().await;
    }
    match examined {
        Err(error) if !error.is::<StopSignal>() => Ok(checklist.fail(&error)),
        outcome => outcome.map(|()| Exit::Success),
    }
}

/// Passes the steps in the order of [`STEPS`].
async fn examine(
    mut draft: Draft,
    choice: Option<&TransportList>,
    target: &mut Option<Target>,
    checklist: &mut Checklist,
) -> Result<()> {
    let (network, terminal): (_, Rc<dyn Console>) =
        (&Network::from_environment(), Rc::new(Terminal::default()));
    draft.settings.clear(&[Key::CreateSp, Key::CreateTable]);
    choice.inspect(|choice| Purpose::Compare(&choice.transports).adapt(&mut draft.settings));
    wizard::discover(&mut draft, network, &*terminal).await?;
    let plan = &draft.plan(Purpose::Feed)?;
    let target = &*target.insert(Target::existing(plan, network, &terminal).await?);
    let emulated = if target.is_emulated.get() { ", emulated" } else { "" };
    let over = plan.feeds.iter().map(|feed| format!("over {}{emulated}", feed.transport));
    checklist.pass(by_table(&plan.feeds, over.collect(), " "));

    let endpoints =
        Vec::from_iter(plan.feeds.iter().map(|feed| target.connection.endpoint_of(feed.transport)));
    let mut hosts = Vec::from_iter([target.connection.workspace_url.url()].into_iter().chain(&endpoints));
    hosts.dedup();
    let mut found = Vec::new();
    for host in &hosts {
        found.push(resolve(host, &target.network).await?);
    }
    found.dedup();
    checklist.pass(found.join("; "));

    for host in &hosts {
        probe(host, &target.network).await?;
    }
    checklist.pass(match hosts.iter().all(|host| host.scheme() == "https") {
        true => "the workspace and the endpoint answer, with trusted certificates",
        false => "the workspace and the endpoint answer; http:// is not encrypted",
    });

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
        let tried = async { Ok(run::try_stream(&*feed.protocol(dataset)?, destination).await?) };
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
        return Err(run::explain(target, std::slice::from_ref(feed), failure).await.into());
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
    let tries =
        choice.transports.iter().map(|&transport| run::try_transport(transport, plan, datasets, target));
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

async fn resolve(url: &Url, network: &Network) -> Result<String, Failure> {
    let host = url.host_str().unwrap_or_default();
    if network.proxy_for(url)?.is_some() {
        return Ok(format!("{host} is left to the proxy"));
    }
    let socket = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let look_up = || async {
        let found = tokio::net::lookup_host(&socket).await.map(|mut addresses| addresses.next());
        let first = found.map_err(|error| Failure::unreachable(host, &error.to_string()))?;
        first.ok_or_else(|| Failure::unreachable(host, "the name has no address"))
    };
    Ok(format!("{host} is {}", retry(host, TIMEOUT, look_up).await?.ip()))
}

/// Connects to the host; any reply will do. A server that speaks only HTTP/2 hangs up, but after the handshake.
async fn probe(url: &Url, network: &Network) -> Result<(), Failure> {
    let client = network.client(url, HttpVersion::One)?;
    let call = || async {
        match client.get(url.clone()).send().await {
            Err(error) if error.is_connect() => Err(Failure::from_http(url.authority(), &error)),
            _ => Ok(()),
        }
    };
    retry(url.authority(), TIMEOUT, call).await
}

/// Prints each step as soon as it is settled.
struct Checklist {
    passed: usize,
    /// About the step in progress.
    warnings: Vec<String>,
}

impl Checklist {
    fn pass(&mut self, finding: impl AsRef<str>) {
        let mark = if self.warnings.is_empty() { style("ok").green() } else { style("warning").yellow() };
        print(mark, STEPS[self.passed], &self.with_warnings(finding.as_ref()));
        self.passed += 1;
    }

    fn fail(&mut self, error: &anyhow::Error) -> Exit {
        let mut left = STEPS.into_iter().skip(self.passed);
        print(
            style("FAILED").red().bold(),
            left.next().unwrap_or_default(),
            &self.with_warnings(&format!("{error:#}")),
        );
        left.for_each(|step| print(style("-").dim(), step, "not tried"));
        Exit::Failed
    }

    fn with_warnings(&mut self, text: &str) -> String {
        self.warnings.drain(..).fold(text.to_owned(), |text, warning| format!("{text}\n{warning}"))
    }
}

fn print(mark: impl std::fmt::Display, step: &str, text: &str) {
    tracing::info!("doctor, {step}: {text}");
    let room = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns).saturating_sub(MARGIN));
    let lines = wrap(text, room.unwrap_or(usize::MAX));
    // The status still tells the outcome when nobody reads stdout.
    stdio::print(format!("{mark:<7} {step:<9} {}\n", lines.join(&format!("\n{:MARGIN$}", ""))));
}
