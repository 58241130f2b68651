//! Reads JSON reports back.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Document, FORMAT, Report};
use crate::files;

/// Room for the joined reports of hundreds of long runs.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The fields that tell what kind of report a file holds.
#[derive(Deserialize)]
struct Header {
    format: u32,
    runs: Option<IgnoredAny>,
    conclusion: Option<IgnoredAny>,
}

impl Document {
    /// The reports in a file. There are several where the outputs of shards were joined.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let read = || Self::parse(&files::read_text(path, MAX_FILE_BYTES)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn parse(text: &str) -> Result<Vec<Self>> {
        let reports = serde_json::Deserializer::from_str(text)
            .into_iter::<&RawValue>()
            .map(|value| {
                Self::parse_one(value.context("it is not JSON; save a report with --report NAME.json")?.get())
            })
            .collect::<Result<Vec<_>>>()?;
        ensure!(!reports.is_empty(), "it is empty");
        Ok(reports)
    }

    fn parse_one(json: &str) -> Result<Self> {
        const FOREIGN: &str = "it is not a report of zerobus-feeder";
        let Header { format, runs, conclusion } = serde_json::from_str(json).context(FOREIGN)?;
        ensure!(
            format == FORMAT,
            "it has format {format}, and this version reads format {FORMAT}; upgrade zerobus-feeder"
        );
        let document = match (runs, conclusion) {
            (None, _) => serde_json::from_str(json).map(Self::Run),
            (Some(_), None) => serde_json::from_str(json).map(Self::Comparison),
            (Some(_), Some(_)) => serde_json::from_str(json).map(Self::Search),
        };
        match document.context(FOREIGN)? {
            Self::Run(report) if !is_sound(&report) => bail!("it is damaged: its figures do not add up"),
            document => Ok(document),
        }
    }
}

/// What merging and the verdict rely on.
fn is_sound(report: &Report) -> bool {
    let rows = report.rows;
    rows.acked.checked_add(rows.lost()) == Some(rows.sent)
        && report.measured.ack.count().max(report.measured.scheduled.count()) <= rows.acked
        && report.workload.shard.is_none_or(|shard| shard.index < shard.count)
        && report.timeline.width >= 1.0
        && report.tables.iter().all(|table| table.tables.is_empty() && is_sound(table))
}
