//! The schemas that `like` learns. A draft is resolved many times, and a sample is read only once.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Settings;
use crate::schema::{Schema, TimeUnit};
use crate::source::{self, ReplayOptions};
use crate::text::printable;

#[derive(Clone, Debug, PartialEq)]
struct Sample {
    path: PathBuf,
    time_unit: Option<TimeUnit>,
    raw_column: Option<String>,
    time_column: Option<String>,
}

type Learned = Result<Schema, String>;

/// Clones share what has been learned.
#[derive(Clone, Debug, Default)]
pub(super) struct Samples(Arc<Mutex<Vec<(Sample, Learned)>>>);

impl Samples {
    /// The schema of the sample that the settings name, if they name one.
    pub fn learn(&self, settings: &Settings) -> Option<Learned> {
        let Settings { like, time_unit, raw_column, time_column, .. } = settings.clone();
        let (sample, mut known) = (Sample { path: like?, time_unit, raw_column, time_column }, self.0.lock());
        if let Some((_, learned)) = known.iter().find(|(other, _)| *other == sample) {
            return Some(learned.clone());
        }
        let (paths, raw_column) = (vec![sample.path.clone()], sample.raw_column.clone());
        let input = ReplayOptions { paths, time_unit, raw_column, ..ReplayOptions::default() };
        let learned = source::learn(&input, sample.time_column.as_deref())
            .map_err(|error| printable(&format!("cannot learn from {}: {error:#}", sample.path.display())));
        known.push((sample, learned.clone()));
        Some(learned)
    }
}
