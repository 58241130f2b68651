//! `emulator`: serves the emulator until it is told to stop.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::{Exit, say, signals};
use crate::emulator::{
    CLIENT_ID, CLIENT_SECRET, Counters, Emulator, EmulatorOptions, Faults, TlsFiles, WAREHOUSE_ID,
    WORKSPACE_ID,
};
use crate::files::{self, NamedFile, stdio};
use crate::problems::Problems;
use crate::schema::{self, Preset, Schema, TableName};
use crate::text::printable;
use crate::units::{parse, show};

#[derive(clap::Args)]
pub struct Args {
    /// The table's columns: a JSON schema, a Unity Catalog reply or CREATE TABLE [default: the sample]
    #[arg(long, value_name = "FILE", value_parser = parse::path)]
    schema_file: Option<PathBuf>,
    /// A built-in schema, in place of a file
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "schema_file")]
    preset: Option<Preset>,
    /// The table, which is also the prefix of three OTLP tables [default: main.default.events]
    #[arg(long, value_name = "CATALOG.SCHEMA.TABLE")]
    table_name: Option<TableName>,
    /// A port on loopback, or ADDRESS:PORT [default: any free port]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// How long an ack takes [default: 150ms]
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    ack_delay: Option<Duration>,
    /// The time between commits, which make rows visible to queries [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    commit_delay: Option<Duration>,
    /// Write the accepted rows to this file, as JSON Lines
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

pub async fn run(args: Args) -> Result<Exit> {
    let inputs =
        [("--schema-file", &args.schema_file), ("--tls-cert", &args.tls_cert), ("--tls-key", &args.tls_key)];
    let inputs: Vec<_> =
        inputs.into_iter().filter_map(|(flag, path)| Some(NamedFile::new(flag, path.as_ref()?))).collect();
    let record = args.record.as_ref().map(|path| NamedFile::new("--record", path));
    files::check_outputs(record.as_slice(), &inputs)?;

    let schema = match (&args.schema_file, args.preset) {
        (Some(path), _) => schema::load(path, args.table_name.as_ref())?,
        (None, Some(preset)) => preset.schema(),
        (None, None) => Schema::sample(),
    };
    let table = args.table_name.map_or_else(|| "main.default.events".parse(), Ok).map_err(Problems::one)?;
    let defaults = EmulatorOptions::default();
    let options = EmulatorOptions {
        tables: vec![(table.clone(), schema)],
        listen: args.listen.unwrap_or(defaults.listen),
        tls: args.tls_cert.zip(args.tls_key).map(|(certificate, key)| TlsFiles { certificate, key }),
        ack_delay: args.ack_delay.unwrap_or(defaults.ack_delay),
        commit_delay: args.commit_delay.unwrap_or(defaults.commit_delay),
        record: args.record,
        discard: args.discard,
        faults: args.faults,
    };
    let emulator = Emulator::start(options).map_err(Problems::one)?;

    let mut signals = signals::listen()?;
    let url = emulator.url();
    stdio::print(format!("{url}\n"));
    say(format_args!(
        "Emulating Zerobus and a workspace; Ctrl+C stops. To feed it:\n\n  \
         zerobus-feeder --endpoint {url} --workspace-url {url} \\\n    \
         --workspace-id {WORKSPACE_ID} --warehouse-id {WAREHOUSE_ID} \\\n    \
         --client-id {CLIENT_ID} --client-secret {CLIENT_SECRET} --table-name {table}\n"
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
    if let Some(first) = counters.refusals.first() {
        say(format_args!("The first refusal: {}", printable(first)));
    }
}
