//! The `doctor` command: walks the way to the table step by step, and writes no row.

use anyhow::{Context, Result};
use dialoguer::console::{Term, style};
use url::Url;

use super::signals::Signals;
use super::{Exit, gather_logged, prepare};
use crate::config::{Connection, Draft, Flags, Key, Plan, Purpose};
use crate::files::stdio;
use crate::net::{Failure, HttpVersion, Network, retry};
use crate::run::provision;
use crate::run::target::{Definition, TIMEOUT, Target, wire_schema};
use crate::schema::{Schema, table_name_warning};
use crate::text::wrap;
use crate::transport::{Destination, InFlight};
use crate::units::show;

const STEPS: [&str; 7] = ["settings", "dns", "tls", "token", "grants", "table", "stream"];
/// The columns of the mark and the step's name.
const MARGIN: usize = 18;

pub async fn run(flags: Flags) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let mut checklist = Checklist { passed: 0, warnings: Vec::new() };
    Ok(match signals.race(examine(gather_logged(&flags), &mut checklist)).await {
        Some(Ok(())) => Exit::Success,
        Some(Err(error)) => {
            checklist.fail(&error);
            Exit::Failed
        }
        None => signals.exit(),
    })
}

/// Passes the steps in the order of [`STEPS`].
async fn examine(mut draft: Draft, checklist: &mut Checklist) -> Result<()> {
    let network = &Network::from_environment();
    draft.settings.clear(&[Key::CreateSp, Key::CreateTable]);
    prepare::discover(&mut draft, network).await?;
    let plan = &draft.plan(Purpose::Feed)?;
    let target = &Target::of(plan, network)?;
    let emulated = if target.is_emulated() { ", emulated" } else { "" };
    checklist.pass(format!("{} over {}{emulated}", plan.table, plan.transport));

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
    checklist.pass(format!("the workspace accepts client {}", target.credentials()?.client_id));

    let access = target.access(plan)?;
    if let Err(failure) = target.sign_in(&access).await {
        checklist.warnings = target.warnings_after(plan, &failure).await;
        return Err(provision::explain(plan, &target.network, failure).await.into());
    }
    checklist.pass(match target.is_emulated() {
        true => "it may write to the emulated table",
        false => "it may write to the table",
    });

    let Definition { schema: definition, warnings } = target.definition(plan).await;
    checklist.warnings.extend(table_name_warning(&plan.table).into_iter().chain(warnings));
    let unreadable = definition.as_ref().err().map(|error| error.to_string().replace('\n', " "));
    let schema = wire_schema(plan, definition)?;
    let columns = schema.as_ref().map(|schema| show::counted(schema.columns.len() as u64, "column"));
    checklist.pass(match (columns, unreadable) {
        (None, _) => "OTLP's tables are fixed, and were not compared".to_owned(),
        (_, Some(reason)) => format!("not compared, since it cannot be read: {reason}"),
        (Some(columns), None) if plan.data.schema.is_some() => format!("the schema fits: {columns}"),
        (Some(columns), None) => format!("rows would follow its own {columns}"),
    });

    open_and_close(plan, schema.as_ref(), &access).await?;
    checklist.pass(format!("{} opens; no row was written", plan.transport));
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

/// Any reply will do. A server that speaks only HTTP/2 hangs up instead, but only after the handshake.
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

async fn open_and_close(plan: &Plan, schema: Option<&Schema>, access: &Destination) -> Result<()> {
    let protocol = plan.transport.protocol(schema.unwrap_or(&Schema::sample()), plan.compression)?;
    let connector = protocol.connector(access, InFlight::ONE)?;
    let stream = retry(access.host(), TIMEOUT, || connector.open()).await?;
    tokio::time::timeout(TIMEOUT, stream.close()).await.context("the stream opens, but does not close")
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

    fn fail(&mut self, error: &anyhow::Error) {
        let mut left = STEPS.into_iter().skip(self.passed);
        print(
            style("FAILED").red().bold(),
            left.next().unwrap_or_default(),
            &self.with_warnings(&format!("{error:#}")),
        );
        left.for_each(|step| print(style("-").dim(), step, "not tried"));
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
