//! The first rows of a feed, which tell how large its rows are before any is sent.

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::sizing::Sizing;
use crate::load::{Load, Rate};
use crate::source::Source;
use crate::transport::{EncodedBatch, Protocol};

/// A sample has this many rows, or as many as fill the bytes.
const SAMPLE_ROWS: usize = 500;
const SAMPLE_BYTES: f64 = 1e6;
/// The rows of a volume depend on their size, and their size on how many share a request. This many rounds settle both.
const VOLUME_ROUNDS: usize = 3;

pub(super) struct Sample {
    /// `None` for an input without rows.
    batch: Option<RecordBatch>,
    pub fields: Fields,
    /// The mean bytes of a row in a large request.
    pub row_bytes: f64,
}

impl Sample {
    pub fn of(source: &Source, protocol: &dyn Protocol) -> Result<Self> {
        let sample = source.sampler();
        let Some(first) = sample(0, 1) else {
            return Ok(Self { batch: None, fields: Fields::empty(), row_bytes: 1.0 });
        };
        let first_bytes = all_bytes(&protocol.pack(&first, 1)?).saturating_sub(protocol.request_overhead());
        let rows = SAMPLE_BYTES / first_bytes as f64;
        let batch = sample(0, (rows as usize).clamp(3, SAMPLE_ROWS)).unwrap_or(first);
        let encoded = protocol.pack(&batch, usize::MAX)?;
        if let (0, [row, _, ..]) = (encoded.requests(), encoded.oversized.as_slice()) {
            bail!(row.failure());
        }
        let row_bytes = all_bytes(&encoded) as f64 / batch.num_rows() as f64;
        Ok(Self { fields: batch.schema().fields().clone(), batch: Some(batch), row_bytes })
    }

    /// What suits this load, and the mean bytes of a row in the requests that it leads to.
    pub fn size(&self, load: &Load, protocol: &dyn Protocol) -> Result<(Sizing, f64)> {
        let size = |row_bytes: f64| {
            let rate = load.rate.in_rows(row_bytes).map_or(Rate::Max, Rate::RowsPerSecond);
            Sizing::new(&Load { rate, ..load.clone() }, protocol, self.row_bytes)
        };
        let mut row_bytes = self.row_bytes;
        for _ in 0..if load.volume_rate().is_some() { VOLUME_ROUNDS } else { 1 } {
            row_bytes = self.row_bytes_as_sent(protocol, &size(row_bytes))?;
        }
        Ok((size(row_bytes), row_bytes))
    }

    /// The mean bytes of a row in the requests that this sizing leads to. Small ones have more overhead.
    fn row_bytes_as_sent(&self, protocol: &dyn Protocol, sizing: &Sizing) -> Result<f64> {
        let Some(batch) = &self.batch else { return Ok(self.row_bytes) };
        let reserve = sizing.usual_batch_rows().min(batch.num_rows());
        let (reservations, mut bytes) = (batch.num_rows() / reserve, 0);
        for index in 0..reservations {
            bytes += all_bytes(&protocol.pack(&batch.slice(index * reserve, reserve), sizing.request_rows)?);
        }
        Ok(bytes as f64 / (reservations * reserve) as f64)
    }
}

fn all_bytes(encoded: &EncodedBatch) -> usize {
    encoded.bytes() + encoded.oversized.iter().map(|row| row.bytes).sum::<usize>()
}
