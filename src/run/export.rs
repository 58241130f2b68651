//! Writes the rows of a feed to a file in place of sending them, as fast as the cores allow.

mod in_order;
mod invalid_rows;
mod outputs;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use in_order::in_order;
pub use invalid_rows::InvalidRows;
pub use outputs::{OutputFile, Outputs};

use super::{Dataset, FeedPlan, Sources};
use crate::encode::{FileEncoder, FileFormat};
use crate::feed::Batches;
use crate::load::{Load, Position, Rate};
use crate::schema::{Layout, Schema};
use crate::source::{InputProblem, MakeBatch, Source};

/// The rows of one table, ready to be written.
pub struct Export {
    batches: Batches,
    format: FileFormat,
    encoder: FileEncoder,
    invalid: Arc<InvalidRows>,
}

impl Export {
    /// Opens the feed at `index` in the plan, after those before it.
    pub async fn open(
        (index, feed): (usize, &FeedPlan),
        dataset: &Dataset<Schema>,
        sources: &mut Sources,
        format: FileFormat,
        invalid: Arc<InvalidRows>,
    ) -> Result<Self> {
        let (mut source, mut load) = (sources.open(feed, dataset).await?, feed.load.clone());
        if let Some(cursor) = sources.cursor(index, load.shard, Position::START) {
            let end = cursor.scenario().latest_timing().end(index).with_context(|| {
                format!(
                    "the rows of {} would take over 20 years; raise the rate or lower the count",
                    dataset.name()
                )
            })?;
            (source, load) = (Source::dated(cursor, end), Load { rate: Rate::Max, ..Load::default() });
        }
        let noted = invalid.clone();
        let report = Box::new(move |problem| noted.note(problem));
        let batches = Batches::new(&load, source, &*feed.protocol(dataset)?, report).await?;
        let fields = match dataset {
            Dataset::Table { schema, input: None, .. } => Layout::Generated.fields(&schema.columns),
            Dataset::Table { schema, .. } => Layout::Replayed.fields(&schema.columns),
            Dataset::Telemetry { .. } => {
                ensure!(format == FileFormat::Jsonl, "telemetry can only be written with --format jsonl");
                batches.fields.clone()
            }
        };
        Ok(Self { encoder: FileEncoder::new(format, &fields)?, batches, format, invalid })
    }

    /// Blocks until the file is complete, and returns how many rows it has.
    pub fn write(self, file: &mut OutputFile) -> Result<u64> {
        let Self { mut batches, format, encoder, invalid } = self;
        let parts = std::iter::from_fn(|| batches.next_part(format.part_bytes()).transpose());
        let encode = |part: Vec<MakeBatch>| {
            let (mut rows, mut causes) = (0, Vec::new());
            let encoded = encoder.encode(&mut part.into_iter().map(|make| {
                let made = make()?;
                rows += made.batch.num_rows() as u64;
                causes.extend(made.invalid.into_iter().map(|(_, cause)| cause));
                Ok(made.batch)
            }))?;
            Ok((encoded, rows, causes))
        };
        let mut all_rows = 0;
        file.write(&encoder.header())?;
        in_order(parts, encode, |(encoded, rows, causes)| {
            all_rows += rows;
            causes.into_iter().for_each(|cause| invalid.note(InputProblem::Incomplete(cause)));
            file.write(&encoder.append(encoded)?)
        })?;
        file.write(&encoder.footer()?)?;
        Ok(all_rows)
    }
}
