//! Latency histograms, which count every sample and store none.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer, V2Serializer};
use serde::{Deserialize, Serialize};

/// Figures are within 0.1% of the samples.
const DIGITS: u8 = 3;
/// The timeline keeps a histogram for each point, and 1% is finer than a chart can show.
const PACKED_DIGITS: u8 = 2;
/// Bounds the memory of one histogram. A longer latency is counted as this one.
const MAX_LATENCY: Duration = Duration::from_secs(30 * 86_400);

/// An HDR histogram of microseconds. It is saved as base64 of the compressed V2 format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Latency(Form);

/// An array of all buckets takes a few hundred kilobytes, which is too much for each of many stages.
#[derive(Clone, Debug, Default)]
enum Form {
    #[default]
    Empty,
    Open(Box<Histogram<u64>>),
    /// In the V2 format.
    Shrunk(Arc<[u8]>),
}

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

impl Latency {
    fn histogram(&self) -> Cow<'_, Histogram<u64>> {
        match &self.0 {
            Form::Empty => Cow::Owned(with_digits(DIGITS)),
            Form::Open(histogram) => Cow::Borrowed(histogram),
            Form::Shrunk(bytes) => Cow::Owned(decode(bytes).expect("`shrink` wrote it")),
        }
    }

    pub fn record(&mut self, latency: Duration, rows: u64) {
        if rows > 0 {
            self.record_micros(latency.min(MAX_LATENCY).as_micros() as u64, rows);
        }
    }

    fn record_micros(&mut self, micros: u64, rows: u64) {
        if !matches!(self.0, Form::Open(_)) {
            self.0 = Form::Open(Box::new(self.histogram().into_owned()));
        }
        if let Form::Open(histogram) = &mut self.0
            && histogram.record_n(micros, rows).is_err()
        {
            histogram.saturating_record_n(micros, rows);
        }
    }

    /// Frees most of its memory, until the next sample is recorded.
    pub fn shrink(&mut self) {
        if let Form::Open(histogram) = &self.0 {
            let mut bytes = Vec::new();
            // A count too large for the format stays as it is.
            if V2Serializer::new().serialize(histogram, &mut bytes).is_ok() {
                self.0 = Form::Shrunk(bytes.into());
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        let is_added = match (&mut self.0, &other.0) {
            (_, Form::Empty) => true,
            (Form::Empty, Form::Open(_)) => return *self = other.clone(),
            // Many times as quick as going by the recorded values, which a live view of many tables needs.
            (Form::Open(ours), Form::Open(theirs)) => ours.add(&**theirs).is_ok(),
            _ => false,
        };
        if !is_added {
            other.recorded().into_iter().for_each(|(micros, rows)| self.record_micros(micros, rows));
        }
    }

    fn recorded(&self) -> Vec<(u64, u64)> {
        recorded(&self.histogram())
    }

    /// Each latency that occurred, in rising order and in milliseconds, with its number of rows.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        self.recorded().into_iter().map(|(micros, rows)| (millis(micros), rows))
    }

    pub fn count(&self) -> u64 {
        self.histogram().len()
    }

    /// The milliseconds within which this share (0 to 1) of the rows lies; `None` with no rows.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let histogram = self.histogram();
        (!histogram.is_empty()).then(|| millis(histogram.value_at_quantile(share)))
    }

    /// In milliseconds; `None` with no rows.
    pub fn mean(&self) -> Option<f64> {
        let histogram = self.histogram();
        (!histogram.is_empty()).then(|| millis(histogram.mean().round() as u64))
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let histogram = self.histogram();
        let [p50, p95, p99, p999] =
            [0.5, 0.95, 0.99, 0.999].map(|share| millis(histogram.value_at_quantile(share)));
        let (count, min, max) = (histogram.len(), millis(histogram.min()), millis(histogram.max()));
        (count > 0).then_some(Percentiles { count, min, p50, p95, p99, p999, max })
    }
}

impl PartialEq for Latency {
    fn eq(&self, other: &Self) -> bool {
        self.recorded() == other.recorded()
    }
}

/// The highest microseconds of each bucket that has rows, with their number.
fn recorded(histogram: &Histogram<u64>) -> Vec<(u64, u64)> {
    histogram.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value())).collect()
}

fn with_digits(digits: u8) -> Histogram<u64> {
    Histogram::new(digits).expect("HDR histograms take up to five digits")
}

fn decode(mut bytes: &[u8]) -> Result<Histogram<u64>, String> {
    let mut histogram: Histogram<u64> = Deserializer::new()
        .deserialize(&mut bytes)
        .map_err(|error| format!("a histogram is damaged: {error}"))?;
    histogram.auto(true);
    Ok(histogram)
}

fn from_text(text: &str) -> Result<Histogram<u64>, String> {
    decode(&base64_simd::STANDARD.decode_to_vec(text).map_err(|_| "a histogram is not base64")?)
}

fn millis(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

impl From<Latency> for String {
    fn from(latency: Latency) -> Self {
        let mut bytes = Vec::new();
        V2DeflateSerializer::new()
            .serialize(&latency.histogram(), &mut bytes)
            .expect("row counts fit 63 bits");
        base64_simd::STANDARD.encode_to_string(bytes)
    }
}

impl TryFrom<String> for Latency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut latency = Self(Form::Open(Box::new(from_text(&text)?)));
        latency.shrink();
        Ok(latency)
    }
}

/// A finished histogram, kept coarse and sparse so that hundreds of them are small.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Latency", try_from = "String")]
pub struct PackedLatency(Arc<Packed>);

#[derive(Debug, Default)]
struct Packed {
    /// As [`recorded`] gives them.
    buckets: Vec<(u64, u64)>,
    /// Worked out on demand, since those of a thousand shards are only added up.
    percentiles: OnceLock<Option<Percentiles>>,
}

impl PackedLatency {
    fn new(mut buckets: Vec<(u64, u64)>) -> Self {
        buckets.sort_by_key(|(micros, _)| *micros);
        let joined = buckets.chunk_by(|a, b| a.0 == b.0);
        let joined = joined.map(|same| (same[0].0, same.iter().fold(0, |sum, it| it.1.saturating_add(sum))));
        Self(Arc::new(Packed { buckets: joined.collect(), percentiles: OnceLock::new() }))
    }

    fn of(histogram: &Histogram<u64>) -> Self {
        let coarse = with_digits(PACKED_DIGITS);
        let buckets = recorded(histogram).into_iter();
        Self::new(buckets.map(|(micros, rows)| (coarse.highest_equivalent(micros), rows)).collect())
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        *self.0.percentiles.get_or_init(|| Latency::from(self.clone()).percentiles())
    }

    pub fn add(&mut self, other: &Self) {
        *self = Self::sum([&*self, other]);
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::new(parts.into_iter().flat_map(|part| part.0.buckets.iter().copied()).collect())
    }
}

impl PartialEq for PackedLatency {
    fn eq(&self, other: &Self) -> bool {
        self.0.buckets == other.0.buckets
    }
}

impl From<&Latency> for PackedLatency {
    fn from(latency: &Latency) -> Self {
        Self::of(&latency.histogram())
    }
}

impl TryFrom<String> for PackedLatency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self::of(&from_text(&text)?))
    }
}

impl From<PackedLatency> for Latency {
    fn from(packed: PackedLatency) -> Self {
        let mut latency = Self(Form::Open(Box::new(with_digits(PACKED_DIGITS))));
        packed.0.buckets.iter().for_each(|&(micros, rows)| latency.record_micros(micros, rows));
        latency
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
    fn packed_histograms_add_up_like_their_samples_and_read_back_the_same() {
        let packed = |samples: &[(u64, u64)]| PackedLatency::from(&of(samples));
        let sum = PackedLatency::sum([&packed(&[(150, 7), (900, 1)]), &packed(&[(1, 3), (150, 2)])]);
        assert_eq!(sum, packed(&[(1, 3), (150, 9), (900, 1)]));
        assert!((sum.percentiles().unwrap().p50 / 150.0 - 1.0).abs() < 0.01);
        assert_eq!(
            serde_json::from_str::<PackedLatency>(&serde_json::to_string(&sum).unwrap()).unwrap(),
            sum
        );
    }

    #[test]
    fn a_saved_histogram_adds_up_like_its_samples() {
        let mut sum = Latency::try_from(String::from(of(&[(1, 3), (150, 7)]))).unwrap();
        sum.add(&of(&[(90_000, 1)]));
        assert_eq!(sum.percentiles(), of(&[(1, 3), (150, 7), (90_000, 1)]).percentiles());
    }
}
