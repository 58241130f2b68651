//! `emulator`: serves the emulator until it is told to stop.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use futures::future::try_join_all;

use super::{Exit, say, warn};
use crate::config::{DEFAULT_NAMESPACE, Draft, Flags, Key, PresetName, Purpose, shell_word};
use crate::emulator::{
    CLIENT_ID, CLIENT_SECRET, Counters, Emulator, EmulatorOptions, Faults, TlsFiles, WAREHOUSE_ID,
    WORKSPACE_ID,
};
use crate::files::{self, NamedFile, stdio};
use crate::problems::Problems;
use crate::run::Signals;
use crate::schema::{Namespace, TableName};
use crate::text::printable;
use crate::units::{parse, show};

const DEFAULT_TABLE: &str = "main.default.events";

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file of settings, whose tables are served
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    config: Option<String>,
    /// The table's columns: a JSON or YAML schema, or a table's definition [default: the sample]
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    schema_file: Option<String>,
    /// The message of a .proto schema file [default: the only one that no other uses]
    #[arg(long, value_name = "NAME")]
    message: Option<String>,
    /// A built-in schema or scenario, in place of a file
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "schema_file")]
    preset: Option<PresetName>,
    /// The table, which is also the prefix of three OTLP tables [default: main.default.events]
    #[arg(long, value_name = "CATALOG.SCHEMA.TABLE")]
    table_name: Option<TableName>,
    /// Where a scenario's tables are [default: main.default]
    #[arg(long, value_name = "CATALOG.SCHEMA")]
    namespace: Option<Namespace>,
    /// A port on loopback, or ADDRESS:PORT [default: any free port]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// How long an ack takes [default: 150ms]
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    ack_delay: Option<Duration>,
    /// The time between commits, which make rows visible to queries [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    commit_delay: Option<Duration>,
    /// Write the accepted rows to this file, as JSON Lines; of several tables, each with its table's name
    #[arg(long, value_name = "FILE", value_parser = parse::path)]
    record: Option<PathBuf>,
    /// Count rows without checking them, to measure the feeder's own ceiling
    #[arg(long, conflicts_with = "record")]
    discard: bool,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", value_parser = parse::path, requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", value_parser = parse::path, requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    faults: Faults,
}

impl Args {
    /// The settings of a feed with `--local`, which reads no target from the environment or from the last run.
    fn flags(&self) -> Flags {
        let values = [
            (Key::Local, Some("true".to_owned())),
            (Key::SchemaFile, self.schema_file.clone()),
            (Key::Message, self.message.clone()),
            (Key::Preset, self.preset_name()),
            (Key::TableName, self.table_name.as_ref().map(ToString::to_string)),
            (Key::Namespace, self.namespace.as_ref().map(ToString::to_string)),
        ];
        let given = values.into_iter().filter_map(|(key, text)| Some((key, text?)));
        Flags::new(self.config.clone(), given.collect())
    }

    fn preset_name(&self) -> Option<String> {
        Some(self.preset?.to_possible_value()?.get_name().to_owned())
    }

    /// The flags that give a feed these tables.
    fn hint(&self, draft: &Draft, first: &TableName) -> String {
        let config = self.config.clone().map(|path| format!("--config {}", shell_word(path)));
        let is_scenario = self.preset.is_some_and(|preset| preset.scenario().is_some());
        let preset = self.preset_name().filter(|_| is_scenario).map(|name| format!("--preset {name}"));
        let place = match &draft.settings.namespace {
            _ if !draft.has_tables() => format!("--table-name {first}"),
            Some(namespace) => format!("--namespace {namespace}"),
            None => format!("--namespace {DEFAULT_NAMESPACE}"),
        };
        Vec::from_iter([config, preset, Some(place)].into_iter().flatten()).join(" ")
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    let draft = Draft::gather(&args.flags());
    draft.warnings.iter().for_each(warn);
    let tls = [("--tls-cert", &args.tls_cert), ("--tls-key", &args.tls_key)];
    let tls = tls.into_iter().filter_map(|(flag, path)| Some(NamedFile::new(flag, path.as_ref()?)));
    let inputs = Vec::from_iter(draft.input_files.iter().cloned().chain(tls));
    let record = args.record.as_ref().map(|path| NamedFile::new("--record", path));
    files::check_outputs(record.as_slice(), &inputs)?;

    let feeds = draft.preview(Purpose::Generate)?.feeds;
    let mut tables = try_join_all(feeds.iter().map(|feed| feed.dataset.emulated())).await?;
    if !draft.has_tables() && draft.settings.table_name.is_none() {
        tables[0].0 = DEFAULT_TABLE.parse().map_err(Problems::one)?;
    }
    let hint = args.hint(&draft, &tables[0].0);
    let defaults = EmulatorOptions::default();
    let options = EmulatorOptions {
        tables,
        listen: args.listen.unwrap_or(defaults.listen),
        tls: args.tls_cert.zip(args.tls_key).map(|(certificate, key)| TlsFiles { certificate, key }),
        ack_delay: args.ack_delay.unwrap_or(defaults.ack_delay),
        commit_delay: args.commit_delay.unwrap_or(defaults.commit_delay),
        record: args.record,
        discard: args.discard,
        faults: args.faults,
        on_refusal: |cause| say(format_args!("Refused: {}", printable(cause))),
    };
    let emulator = Emulator::start(options).map_err(Problems::one)?;

    let mut signals = Signals::listen()?;
    let url = emulator.url();
    stdio::print(format!("{url}\n"));
    say(format_args!(
        "Emulating Zerobus and a workspace; Ctrl+C stops. To feed it:\n\n  \
         zerobus-feeder --endpoint {url} --workspace-url {url} \\\n    \
         --workspace-id {WORKSPACE_ID} --warehouse-id {WAREHOUSE_ID} \\\n    \
         --client-id {CLIENT_ID} --client-secret {CLIENT_SECRET} {hint}\n"
    ));
    signals.next().await;
    tell_totals(&emulator.counters());
    Ok(Exit::Success)
}

fn address(text: &str) -> Result<SocketAddr> {
    let text = text.trim();
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| parse::expected("a port, or an address such as 127.0.0.1:8080", text))
}

fn tell_totals(counters: &Counters) {
    let (rows, requests) = (show::counted(counters.rows, "row"), show::counted(counters.requests, "request"));
    say(format_args!("Stored {rows} from {requests}."));
    for (table, rows) in &counters.rows_by_table {
        say(format_args!("  {table}: {}", show::count(*rows)));
    }
    if counters.unretired_streams > 0 {
        say(format_args!("Not retired: {}.", show::counted(counters.unretired_streams, "persistent stream")));
    }
}
