//! What a feed writes: its tables, their DDL, their time column, and the source of their rows.

use std::hash::Hasher;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::files::{self, STDIO};
use crate::net::Failure;
use crate::problems::Problems;
use crate::schema::otel::{self, Signal};
use crate::schema::{Bounds, Schema, TableName, TimeColumn};
use crate::source::{self, ReplayOptions};
use crate::transport::{Compression, Protocol, Transport};

/// Spans and logs are dated up to the length of their trace after the time at which they are sent.
const MAX_TRACE_LENGTH: Duration = Duration::from_secs(3);

/// A plan has a `Dataset`. Once its columns are known, it becomes a `Dataset<Schema>`.
#[derive(Clone, Debug)]
pub enum Dataset<S = SchemaSource> {
    /// One table, of rows that are generated, or replayed from `input`.
    Table { name: TableName, schema: S, input: Option<ReplayOptions> },
    /// Spans, logs and metrics, in three tables with fixed columns.
    Telemetry { prefix: TableName },
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a run has one for each table")]
pub enum SchemaSource {
    Given(Schema),
    /// The table's own. A table that is yet to be made gets those of the input, if there is one.
    FromTable,
}

impl<S> Dataset<S> {
    /// The name that the user gave.
    pub fn name(&self) -> &TableName {
        let (Self::Table { name, .. } | Self::Telemetry { prefix: name }) = self;
        name
    }

    pub fn tables(&self) -> Vec<TableName> {
        match self {
            Self::Table { name, .. } => vec![name.clone()],
            Self::Telemetry { prefix } => Signal::ALL.map(|signal| signal.table(prefix)).into(),
        }
    }

    pub fn input(&self) -> Option<&ReplayOptions> {
        if let Self::Table { input, .. } = self { input.as_ref() } else { None }
    }

    pub fn reads_stdin(&self) -> bool {
        self.input().is_some_and(|input| input.paths.iter().any(|path| path == STDIO))
    }

    /// Whether a read may have to wait for another program, as with a pipe.
    pub(super) fn may_block(&self) -> bool {
        let mut paths = self.input().into_iter().flat_map(|input| &input.paths);
        paths.any(|path| files::input_metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir()))
    }

    /// How far the dataset dates a row ahead of its sending, beyond what its time column declares.
    pub(super) fn max_time_lead(&self) -> Option<Duration> {
        matches!(self, Self::Telemetry { .. }).then_some(MAX_TRACE_LENGTH)
    }
}

impl Dataset {
    /// The dataset with its columns, unless those must be read from the table.
    pub fn if_known(&self) -> Option<Dataset<Schema>> {
        match self {
            Self::Table { schema: SchemaSource::FromTable, .. } => None,
            Self::Table { name, schema: SchemaSource::Given(schema), input } => {
                Some(Dataset::Table { name: name.clone(), schema: schema.clone(), input: input.clone() })
            }
            Self::Telemetry { prefix } => Some(Dataset::Telemetry { prefix: prefix.clone() }),
        }
    }

    /// The dataset with the columns for a new table: those that are given, or else those of its input.
    pub async fn for_new_table(&self) -> Result<Option<Dataset<Schema>>, Problems> {
        let Self::Table { name, schema: SchemaSource::FromTable, input: Some(input) } = self.clone() else {
            return Ok(self.if_known());
        };
        let (sender, inferred) = oneshot::channel();
        // A plain thread, since a pipe may never give a row and must not hold up a signal or the exit.
        std::thread::spawn(move || {
            let schema = source::infer(&input);
            sender.send(schema.map(|schema| Dataset::Table { name, schema, input: Some(input) })).ok();
        });
        inferred.await.map_err(Problems::one)?.map(Some).map_err(Problems::one)
    }

    /// The table that an emulator needs for it. An emulator also takes each name as a prefix for telemetry.
    pub async fn emulated(&self) -> Result<(TableName, Schema), Problems> {
        Ok(match self.for_new_table().await? {
            Some(Dataset::Table { name, schema, .. }) => (name, schema),
            _ => (self.name().clone(), Schema::sample()),
        })
    }

    /// The dataset as it goes on the wire, given the table's own columns or why they cannot be read.
    /// A given schema is put in the table's layout, or else is left as it is.
    pub fn fitted_to(&self, table: Result<Schema, Failure>) -> Result<Dataset<Schema>> {
        let name = self.name().clone();
        let Self::Table { schema, input, .. } = self else { return Ok(Dataset::Telemetry { prefix: name }) };
        let schema = match (schema, table) {
            (SchemaSource::Given(schema), Ok(table)) => schema.fit_to(&table).map_err(|misfits| {
                Problems::from_iter(
                    misfits.0.iter().map(|why| format!("the schema does not fit {name}: {why}")),
                )
            })?,
            (SchemaSource::Given(schema), Err(failure)) => {
                tracing::info!("going by the schema as given, since the table cannot be read: {failure}");
                schema.clone()
            }
            (SchemaSource::FromTable, table) => table.with_context(|| {
                format!("without --schema-file or --preset the columns are read from {name}, and that failed")
            })?,
        };
        Ok(Dataset::Table { name, schema, input: input.clone() })
    }
}

impl Dataset<Schema> {
    /// The `CREATE TABLE` of each of its tables, in their order.
    pub fn create_statements(&self) -> Vec<String> {
        match self {
            Self::Table { name, schema, .. } => vec![schema.create_table_sql(name)],
            Self::Telemetry { prefix } => Signal::ALL.map(|it| otel::create_table_sql(it, prefix)).into(),
        }
    }

    pub fn warnings(&self) -> &[String] {
        if let Self::Table { schema, .. } = self { &schema.warnings } else { &[] }
    }

    /// A hash of the schema. Reports store it, so it must not change between builds, as the standard one may.
    pub(super) fn digest(&self) -> String {
        let Self::Table { schema, .. } = self else { return String::new() };
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(schema.to_json().as_bytes());
        format!("{:016x}", hasher.finish())
    }

    /// The table and column that tell when a row was sent, or why there are none. `chosen` is `--time-column`.
    pub(super) fn time_column(&self, chosen: Option<&str>) -> Result<(TableName, TimeColumn), String> {
        match self {
            Self::Table { name, schema, input: None } => Ok((name.clone(), schema.time_column(chosen)?)),
            Self::Table { name, schema, input: Some(ReplayOptions { restamp, .. }) } => {
                let chosen = restamp.iter().find(|column| Some(column.as_str()) == chosen);
                let usable = restamp.iter().find(|column| schema.time_column(Some(column)).is_ok());
                let column = chosen.or(usable).or(restamp.first());
                let column = column.ok_or("replayed rows keep their own times; see --restamp")?;
                // Every row gets the exact time, whatever the column's options say.
                let (deviation, column) = (Bounds { min: 0, max: 0 }, schema.time_column(Some(column))?);
                Ok((name.clone(), TimeColumn { deviation, has_nulls: false, ..column }))
            }
            // A span's time is that of its trace, which at a low rate began long before the span was sent.
            Self::Telemetry { prefix } => {
                Ok((Signal::Metrics.table(prefix), Signal::Metrics.schema().time_column(None)?))
            }
        }
    }

    /// The transport, set up for these rows. The problem is a column that it cannot carry.
    pub fn protocol(
        &self,
        transport: Transport,
        compression: Compression,
    ) -> Result<Arc<dyn Protocol>, Problems> {
        let schema = if let Self::Table { schema, .. } = self { schema } else { &Schema::sample() };
        transport.protocol(schema, compression).map_err(Problems::one)
    }
}
