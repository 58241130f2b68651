//! The valid whole that a run is started from.

use std::path::PathBuf;

use super::remembered::LastRun;
use super::{Connection, Data, Draft, Key, Settings};
use crate::load::{Load, Rate};
use crate::problems::Problems;
use crate::report::Check;
use crate::schema::TableName;
use crate::transport::{Carries, Compression, Transport};

/// The table of a `--local` run that names none.
pub(super) const LOCAL_TABLE: &str = "main.default.zerobus_feeder_events";

/// The command that a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Feed,
    /// Ends by itself, and chooses its own transports.
    Compare,
    /// Ends by itself.
    FindMax,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// With OTLP, the prefix of the tables.
    pub table: TableName,
    /// `None` with `--local`.
    pub connection: Option<Connection>,
    pub data: Data,
    pub load: Load,
    pub transport: Transport,
    pub compression: Compression,
    pub output: Output,
    /// What the plan was made from, with the seed and whatever was inferred filled in.
    pub settings: Settings,
    pub(super) last_run: LastRun,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub reports: Vec<PathBuf>,
    pub checks: Vec<Check>,
    pub baseline: Option<PathBuf>,
    pub verify: bool,
    pub table_latency: bool,
    pub time_column: Option<String>,
    /// Whether the dashboard may be shown, given a terminal.
    pub dashboard: bool,
}

/// The part of a plan that takes no connection, for the commands that send nothing.
#[derive(Clone, Debug)]
pub struct Preview {
    /// Always present when the schema is to be read from the table.
    pub table: Option<TableName>,
    pub data: Data,
    pub load: Load,
    pub transport: Transport,
}

impl Draft {
    pub fn preview(&self) -> Result<Preview, Problems> {
        let mut problems = self.faults_where(|key| key.is_none_or(|key| !Key::CONNECTION.contains(&key)));
        let preview = self.preview_noting(&mut problems);
        problems.or(preview)
    }

    pub fn plan(&self, purpose: Purpose) -> Result<Plan, Problems> {
        let settings = &self.settings;
        let mut problems = self.faults_where(|_| true);
        let needs_sql = settings.verify || settings.checks.iter().any(Check::needs_table);
        let connection = match settings.local {
            true => Some(None),
            false => self.connection(needs_sql && settings.warehouse_id.is_none(), &mut problems).map(Some),
        };
        let Preview { table, data, load, transport } = self.preview_noting(&mut problems);
        let output = self.output(purpose, &mut problems);

        let compression = settings.compression.unwrap_or_default();
        if purpose != Purpose::Compare && !transport.supports(compression) && !self.is_faulty(Key::Transport)
        {
            let key = Key::Compression;
            problems.push(format!(
                "{key} does not suit {transport}: arrow takes zstd or lz4, and otlp takes gzip"
            ));
        }
        let has_schema = self.mentions(Key::SchemaFile) || self.mentions(Key::Preset);
        if settings.create_table && !has_schema && transport.carries == Carries::Rows {
            problems.push(format!("{} needs {} or {}", Key::CreateTable, Key::SchemaFile, Key::Preset));
        }
        if needs_sql && !settings.local && !self.mentions(Key::Profile) && !self.mentions(Key::WarehouseId) {
            let (profile, warehouse) = (Key::Profile, Key::WarehouseId);
            problems
                .push(format!("--verify and `table.` checks run SQL, which needs {profile} or {warehouse}"));
        }

        let mut settings = Settings {
            seed: Some(data.seed),
            workspace_id: settings.known_workspace_id(),
            cloud: self.cloud(),
            ..settings.clone()
        };
        if settings.endpoint.is_some() {
            settings.clear(Key::Endpoint.alternatives());
        }
        if settings.create_sp {
            settings.clear(&[Key::ClientId, Key::ClientSecret]);
        }
        let last_run = self.last_run.clone();
        problems.or_some(table.zip(connection).map(|(table, connection)| Plan {
            table,
            connection,
            data,
            load,
            transport,
            compression,
            output,
            settings,
            last_run,
        }))
    }

    fn preview_noting(&self, problems: &mut Problems) -> Preview {
        let settings = &self.settings;
        Preview {
            table: settings
                .table_name
                .clone()
                .or_else(|| LOCAL_TABLE.parse().ok().filter(|_| settings.local)),
            data: self.data(problems),
            load: self.load(problems),
            transport: settings.transport_kind(),
        }
    }

    fn output(&self, purpose: Purpose, problems: &mut Problems) -> Output {
        let settings = &self.settings;
        let is_bounded = purpose != Purpose::Feed
            || [Key::Duration, Key::Count, Key::Stages].into_iter().any(|key| self.mentions(key))
            || (self.mentions(Key::InputFile) && !settings.r#loop);
        if !settings.checks.is_empty() && !is_bounded {
            problems
                .push(format!("{} need a run that ends: give --duration, --count or --stage", Key::Checks));
        }
        for check in &settings.checks {
            if check.needs_baseline() && !self.mentions(Key::Baseline) {
                problems.push(format!(
                    "check `{check}` compares with an earlier run, and needs {}",
                    Key::Baseline
                ));
            }
            if check.needs_target_rate() && settings.eps == Some(Rate::Max) {
                problems.push(format!("check `{check}` is a share of the target rate, and max has none"));
            }
            if check.needs_table() && settings.disable_table_latency {
                problems
                    .push(format!("check `{check}` cannot be measured with {}", Key::DisableTableLatency));
            }
        }
        if settings.verify && settings.shard.is_some() {
            let verify = Key::Verify;
            problems
                .push(format!("{verify} cannot be used with {}: the other shards add rows too", Key::Shard));
        }
        Output {
            reports: settings.reports.clone(),
            checks: settings.checks.clone(),
            baseline: settings.baseline.clone(),
            verify: settings.verify,
            table_latency: !settings.disable_table_latency,
            time_column: settings.time_column.clone(),
            dashboard: !settings.no_dashboard,
        }
    }
}
