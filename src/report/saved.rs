//! Reads JSON reports back.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{FORMAT, Report, RunSet};
use crate::files;

/// Hundreds of long runs' reports.
const MAX_FILE_BYTES: u64 = 256 << 20;

pub enum Saved {
    Run(Box<Report>),
    Set(RunSet),
}

#[derive(Deserialize)]
struct Header {
    format: u32,
    runs: Option<serde::de::IgnoredAny>,
}

impl Saved {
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
        let header: Header = serde_json::from_str(json).context(FOREIGN)?;
        if header.format != FORMAT {
            bail!(
                "it has format {}, and this version reads format {FORMAT}; upgrade zerobus-feeder",
                header.format
            );
        }
        if header.runs.is_some() {
            return Ok(Self::Set(serde_json::from_str(json).context(FOREIGN)?));
        }
        let report: Report = serde_json::from_str(json).context(FOREIGN)?;
        ensure!(is_sound(&report), "it is damaged: its figures do not add up");
        Ok(Self::Run(Box::new(report)))
    }
}

/// What merging and the verdict rely on.
fn is_sound(report: &Report) -> bool {
    let rows = report.rows;
    rows.acked.checked_add(rows.lost()) == Some(rows.sent)
        && report.measured.ack.count().max(report.measured.scheduled.count()) <= rows.acked
        && report.workload.shard.is_none_or(|shard| shard.index < shard.count)
        && report.timeline.width >= 1.0
}
