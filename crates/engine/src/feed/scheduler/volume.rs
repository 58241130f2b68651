//! A rate in bytes. The size of a row is known only once it is encoded, so it is estimated and then corrected.

/// No more than this many seconds of the volume are ever being made on an estimate.
const MAX_ESTIMATED_SECONDS: f64 = 0.1;
/// The first reservation has at most this many rows, and later ones grow by one for so many that have been measured.
const FIRST_ROWS: u64 = 100;
const MEASURED_PER_ESTIMATED: u64 = 8;

pub(super) struct Volume {
    bytes_per_second: f64,
    /// The bytes of a row in the sample. Stages are given in rows of this size.
    pub sampled_row_bytes: f64,
    /// Rows that are reserved and not yet measured.
    estimated_rows: u64,
    rows: u64,
    bytes: u64,
}

impl Volume {
    pub fn new(bytes_per_second: f64, sampled_row_bytes: f64) -> Self {
        Self { bytes_per_second, sampled_row_bytes, estimated_rows: 0, rows: 0, bytes: 0 }
    }

    /// The second at which a row would be due if all were of the sampled size.
    pub fn sampled_due(&self, row: u64) -> f64 {
        row as f64 * self.sampled_row_bytes / self.bytes_per_second
    }

    pub fn mean_row_bytes(&self) -> f64 {
        if self.bytes == 0 { self.sampled_row_bytes } else { self.bytes as f64 / self.rows as f64 }
    }

    /// How many more rows may be reserved on an estimate. With nothing else being made, `min` always may.
    pub fn reservable(&self, min: u64, bytes_per_second: f64) -> u64 {
        let max = ((bytes_per_second * MAX_ESTIMATED_SECONDS / self.mean_row_bytes()) as u64)
            .min(FIRST_ROWS + self.rows / MEASURED_PER_ESTIMATED);
        Some(max.max(min).saturating_sub(self.estimated_rows)).filter(|rows| *rows >= min).unwrap_or(0)
    }

    pub fn reserved(&mut self, rows: u64) {
        self.estimated_rows += rows;
    }

    pub fn measured(&mut self, rows: u64, bytes: u64) {
        self.estimated_rows = self.estimated_rows.saturating_sub(rows);
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + bytes);
    }

    /// The rows that were being made will never be measured.
    pub fn discard_estimates(&mut self) {
        self.estimated_rows = 0;
    }
}
