//! The `generate` command.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use arrow_array::RecordBatch;

use super::{Exit, schema, warn};
use crate::config::{Draft, Flags};
use crate::encode::JsonEncoder;
use crate::feed::Batches;
use crate::load::Load;
use crate::metrics::MAX_INVALID_LISTED;
use crate::problems::Problems;
use crate::run::{Sink, export};
use crate::source::InputProblem;
use crate::units::show;

const DEFAULT_COUNT: u64 = 10;

pub async fn run(flags: Flags) -> Result<Exit> {
    let draft = Draft::gather(&flags);
    draft.warnings.iter().for_each(warn);
    let feed = draft.preview()?;
    let load = Load { count: feed.load.count.or(Some(DEFAULT_COUNT)), ..feed.load };
    let dataset = schema::with_columns(&draft, &feed.dataset).await?;
    let source = dataset.source(feed.seed).await.map_err(Problems::one)?;
    let protocol = dataset.protocol(feed.transport, feed.compression)?;

    let invalid = Arc::new(AtomicU64::new(0));
    let counted = invalid.clone();
    let report = move |problem| match problem {
        InputProblem::InvalidRow(_) if counted.fetch_add(1, Relaxed) >= MAX_INVALID_LISTED as u64 => {}
        problem => warn(problem),
    };
    let batches = Batches::new(&load, source, &*protocol, report).await.map_err(Problems::one)?;
    let lines = JsonLines(JsonEncoder::for_fields(&batches.fields));
    export(batches, lines).await?;

    match invalid.load(Relaxed) {
        0 => Ok(Exit::Success),
        rows => bail!("{} of the input did not fit the table", show::counted(rows, "row")),
    }
}

/// JSON Lines on stdout.
struct JsonLines(JsonEncoder);

impl Sink for JsonLines {
    type Rendered = Vec<u8>;

    fn render(&self, batch: &RecordBatch) -> Vec<u8> {
        self.0.encode(batch).lines()
    }

    fn write(&self, lines: Vec<u8>) -> Result<()> {
        io::stdout().write_all(&lines).context("could not write to stdout")
    }

    fn finish(&self) -> Result<()> {
        io::stdout().flush().context("could not write to stdout")
    }
}
