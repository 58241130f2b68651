//! Latency histograms, which count every sample and store none.

use std::sync::Arc;
use std::time::Duration;

use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use serde::{Deserialize, Serialize};

/// Figures are within 0.1% of the samples.
const DIGITS: u8 = 3;
/// The timeline keeps a histogram for each point, and 1% is finer than a chart can show.
const PACKED_DIGITS: u8 = 2;
/// Bounds the memory of one histogram. A longer latency is counted as this one.
const LONGEST: Duration = Duration::from_secs(30 * 86_400);

/// An HDR histogram of microseconds. It is saved as base64 of the compressed V2 format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Latency(Histogram<u64>);

/// Milliseconds, but for `count`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub count: u64,
    pub min: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Default for Latency {
    fn default() -> Self {
        Self::with_digits(DIGITS)
    }
}

impl Latency {
    fn with_digits(digits: u8) -> Self {
        Self(Histogram::new(digits).expect("HDR histograms take up to five digits"))
    }

    pub fn record(&mut self, latency: Duration, rows: u64) {
        if rows > 0 {
            self.record_micros(latency.min(LONGEST).as_micros() as u64, rows);
        }
    }

    fn record_micros(&mut self, micros: u64, rows: u64) {
        if self.0.record_n(micros, rows).is_err() {
            self.0.saturating_record_n(micros, rows);
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (micros, rows) in other.recorded() {
            self.record_micros(micros, rows);
        }
    }

    fn recorded(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
    }

    /// Each latency that occurred, in rising order and in milliseconds, with its number of rows.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        self.recorded().map(|(micros, rows)| (millis(micros), rows))
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The milliseconds within which this share (0 to 1) of the rows lies; `None` with no rows.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| millis(self.0.value_at_quantile(share)))
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        Some(Percentiles {
            count: self.count(),
            p50: self.quantile(0.5)?,
            p95: self.quantile(0.95)?,
            p99: self.quantile(0.99)?,
            p999: self.quantile(0.999)?,
            min: millis(self.0.min()),
            max: millis(self.0.max()),
        })
    }
}

fn millis(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

impl From<Latency> for String {
    fn from(latency: Latency) -> Self {
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(&latency.0, &mut bytes).expect("row counts fit 63 bits");
        base64_simd::STANDARD.encode_to_string(bytes)
    }
}

impl TryFrom<String> for Latency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = base64_simd::STANDARD.decode_to_vec(text).map_err(|_| "a histogram is not base64")?;
        let mut histogram: Histogram<u64> = Deserializer::new()
            .deserialize(&mut bytes.as_slice())
            .map_err(|error| format!("a histogram is damaged: {error}"))?;
        histogram.auto(true);
        Ok(Self(histogram))
    }
}

/// A finished histogram, kept coarse and sparse so that hundreds of them are small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Latency", from = "Latency")]
pub struct PackedLatency {
    buckets: Arc<[(u64, u64)]>,
    percentiles: Option<Percentiles>,
}

impl PackedLatency {
    pub fn percentiles(&self) -> Option<Percentiles> {
        self.percentiles
    }

    pub fn add(&mut self, other: &Self) {
        *self = coarse(self.buckets.iter().chain(other.buckets.iter()).copied()).into();
    }
}

fn coarse(buckets: impl Iterator<Item = (u64, u64)>) -> Latency {
    let mut latency = Latency::with_digits(PACKED_DIGITS);
    buckets.for_each(|(micros, rows)| latency.record_micros(micros, rows));
    latency
}

impl From<&Latency> for PackedLatency {
    fn from(latency: &Latency) -> Self {
        let coarse = coarse(latency.recorded());
        Self { buckets: coarse.recorded().collect(), percentiles: coarse.percentiles() }
    }
}

impl From<Latency> for PackedLatency {
    fn from(latency: Latency) -> Self {
        Self::from(&latency)
    }
}

impl From<PackedLatency> for Latency {
    fn from(packed: PackedLatency) -> Self {
        coarse(packed.buckets.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: &[(u64, u64)]) -> Latency {
        let mut latency = Latency::default();
        samples.iter().for_each(|&(millis, rows)| latency.record(Duration::from_millis(millis), rows));
        latency
    }

    #[test]
    fn no_samples_give_no_figures() {
        assert_eq!(of(&[(5, 0)]).percentiles(), None);
    }

    #[test]
    fn every_row_of_a_batch_weighs_in() {
        let figures = of(&[(150, 980), (2000, 20)]).percentiles().unwrap();
        assert_eq!(figures.count, 1000);
        assert!((figures.p95 - 150.0).abs() < 0.15 && (figures.p99 - 2000.0).abs() < 2.0, "{figures:?}");
    }

    #[test]
    fn a_saved_histogram_adds_up_like_its_samples() {
        let mut sum = Latency::try_from(String::from(of(&[(1, 3), (150, 7)]))).unwrap();
        sum.add(&of(&[(90_000, 1)]));
        assert_eq!(sum.percentiles(), of(&[(1, 3), (150, 7), (90_000, 1)]).percentiles());
    }
}
