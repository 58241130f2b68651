//! The first rows of a feed, which tell how large its rows are before any is sent.

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::sizing::Sizing;
use super::supply::Supply;
use crate::transport::{EncodedBatch, Packer};

/// A sample has this many rows, or as many as fill the bytes.
const SAMPLE_ROWS: usize = 500;
const SAMPLE_BYTES: f64 = 1e6;

pub(super) struct Sample {
    /// `None` for an input without rows.
    batch: Option<RecordBatch>,
    pub fields: Fields,
    /// The mean bytes of a row in a large request.
    pub row_bytes: f64,
}

impl Sample {
    pub fn of(supply: &Supply, packer: &Packer) -> Result<Self> {
        let sample = supply.sampler();
        let Some(first) = sample(0, 1) else {
            return Ok(Self { batch: None, fields: Fields::empty(), row_bytes: 1.0 });
        };
        let first_bytes = all_bytes(&packer.pack(&first, 1)?).saturating_sub(packer.request_overhead());
        let rows = SAMPLE_BYTES / first_bytes as f64;
        let batch = sample(0, (rows as usize).clamp(3, SAMPLE_ROWS)).unwrap_or(first);
        let encoded = packer.pack(&batch, usize::MAX)?;
        if let (0, [row, _, ..]) = (encoded.requests(), encoded.oversized.as_slice()) {
            bail!(row.failure());
        }
        let row_bytes = all_bytes(&encoded) as f64 / batch.num_rows() as f64;
        Ok(Self { fields: batch.schema().fields().clone(), batch: Some(batch), row_bytes })
    }

    /// The mean bytes of a row in the requests that this sizing leads to. Small ones have more overhead.
    pub fn row_bytes_as_sent(&self, packer: &Packer, sizing: &Sizing) -> Result<f64> {
        let Some(batch) = &self.batch else { return Ok(self.row_bytes) };
        let reserve = sizing.usual_batch_rows().min(batch.num_rows());
        let (reservations, mut bytes) = (batch.num_rows() / reserve, 0);
        for index in 0..reservations {
            bytes += all_bytes(&packer.pack(&batch.slice(index * reserve, reserve), sizing.request_rows)?);
        }
        Ok(bytes as f64 / (reservations * reserve) as f64)
    }
}

fn all_bytes(encoded: &EncodedBatch) -> usize {
    encoded.bytes() + encoded.oversized.iter().map(|row| row.bytes).sum::<usize>()
}
