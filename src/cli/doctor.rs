//! The `doctor` command: walks the way to the table step by step, and writes no row.

use std::rc::Rc;

use anyhow::{Context, Result};
use dialoguer::console::{Term, style};
use url::Url;

use super::terminal::Terminal;
use super::{Exit, gather_logged, signals};
use crate::config::{Draft, Flags, Key, Purpose};
use crate::databricks::TableDefinition;
use crate::files::stdio;
use crate::net::{Failure, HttpVersion, Network, retry};
use crate::run::{self, Connection, Console, Dataset, FeedPlan, StopSignal, TIMEOUT, Target};
use crate::schema::table_name_warning;
use crate::text::wrap;
use crate::transport::InFlight;
use crate::units::show;
use crate::wizard;

const STEPS: [&str; 7] = ["settings", "dns", "tls", "token", "grants", "table", "stream"];
/// The columns of the mark and the step's name.
const MARGIN: usize = 18;

pub async fn run(flags: Flags) -> Result<Exit> {
    let (mut signals, mut checklist) = (signals::listen()?, Checklist { passed: 0, warnings: Vec::new() });
    match signals.race(examine(gather_logged(&flags), &mut checklist)).await {
        Err(error) if !error.is::<StopSignal>() => Ok(checklist.fail(&error)),
        outcome => outcome.map(|()| Exit::Success),
    }
}

/// Passes the steps in the order of [`STEPS`].
async fn examine(mut draft: Draft, checklist: &mut Checklist) -> Result<()> {
    let (network, terminal): (_, Rc<dyn Console>) =
        (&Network::from_environment(), Rc::new(Terminal::default()));
    draft.settings.clear(&[Key::CreateSp, Key::CreateTable]);
    wizard::discover(&mut draft, network, &*terminal).await?;
    let plan = &draft.plan(Purpose::Feed)?;
    let FeedPlan { dataset, transport, compression, .. } = &plan.feeds[0];
    let target = &Target::existing(plan, network, &terminal)?;
    let emulated = if target.is_emulated.get() { ", emulated" } else { "" };
    checklist.pass(format!("{} over {transport}{emulated}", dataset.name()));

    let Connection { endpoint, workspace_url, .. } = &target.connection;
    let mut hosts = vec![workspace_url.url(), endpoint];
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
    checklist.pass(format!("the workspace accepts client {}", target.credentials.client_id));

    let destination = target.destination(dataset)?;
    if let Err(failure) = target.sign_in(&destination).await {
        checklist.warnings = target.warnings_after(dataset, &failure).await;
        return Err(run::explain(target, &plan.feeds, failure).await.into());
    }
    checklist.pass(match target.is_emulated.get() {
        true => "it may write to the emulated table",
        false => "it may write to the table",
    });

    let TableDefinition { schema: table, warnings } = target.definition(dataset).await;
    checklist.warnings.extend(table_name_warning(dataset.name()).into_iter().chain(warnings));
    let unreadable = table.as_ref().err().map(|failure| failure.to_string().replace('\n', " "));
    let fitted = dataset.fitted_to(table)?;
    checklist.pass(match (&fitted, unreadable) {
        (Dataset::Telemetry { .. }, _) => "OTLP's tables are fixed, and were not compared".to_owned(),
        (_, Some(reason)) => format!("not compared, since it cannot be read: {reason}"),
        (Dataset::Table { schema, .. }, None) => {
            let finding =
                if dataset.if_known().is_some() { "the schema fits:" } else { "rows would follow its own" };
            format!("{finding} {}", show::counted(schema.columns.len() as u64, "column"))
        }
    });

    let connector = fitted.protocol(*transport, *compression)?.connector(&destination, InFlight::ONE)?;
    let stream = retry(destination.host(), TIMEOUT, || connector.open()).await?;
    tokio::time::timeout(TIMEOUT, stream.close()).await.context("the stream opens, but does not close")?;
    checklist.pass(format!("{transport} opens; no row was written"));
    Ok(())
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
