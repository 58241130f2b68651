//! This shard's place in the schedule: hands out its rows in order, and accounts for the time that passes.

mod by_rate;
mod by_time;
mod replay_times;
mod row_times;
mod scenario_times;
mod volume;

use std::time::Duration;

pub use by_rate::ByRate;
pub use by_time::ByTime;
pub use replay_times::ReplayTimes;
pub use scenario_times::ScenarioTimes;

use super::schedule::DueTimes;
use crate::metrics::{Recorder, Section};
use crate::source::Rows;

/// Rows that are to be made together.
pub struct Reservation {
    pub section: Section,
    pub rows: Rows,
    /// `None` at `max`.
    pub due: Option<DueTimes>,
    /// How far it has moved the position in a volume.
    pub advance: u64,
}

/// The methods that have a default matter only at `max`, under a volume, or where the feed sets its own rate.
pub trait Scheduler: Send + Sync {
    fn is_paced(&self) -> bool {
        true
    }

    fn is_volume(&self) -> bool {
        false
    }

    /// Whether a paced run's count comes before the end of its duration or its stages.
    fn ends_by_count(&self) -> bool;

    fn is_paused(&self) -> bool;

    fn has_reached_count(&self) -> bool;

    /// When the duration or the stages are over.
    fn time_limit(&self) -> Option<Duration>;

    /// How long the schedule is, if it has an end.
    fn length(&self) -> Option<Duration>;

    /// How many rows of this shard it has left, if that is known.
    fn rows_left(&self) -> Option<u64>;

    /// The most rows that may be reserved now, due or not: none, or at least `min`.
    fn reservable(&self, _min: u64, _now: Duration) -> u64 {
        u64::MAX
    }

    /// A reservation of so many rows has been encoded. A volume's later rows are due by its true size.
    fn correct_for_size(&mut self, _advance: u64, _rows: u64, _bytes: u64) {}

    /// The reservations that were being made are dropped. From here a volume's rows are taken to be of the mean size.
    fn discard_reservations(&mut self) {}

    /// The rows that can be reserved together, due or not. No reservation spans two sections.
    fn left_in_section(&self, now: Duration) -> u64;

    /// When the last of the next `rows` is due, or the section's last if that comes first.
    fn due_time(&self, rows: u64, now: Duration) -> Option<Duration>;

    fn due_rows(&self, now: Duration) -> u64;

    /// Up to `rows` of the next rows.
    fn reserve(&mut self, rows: u64, now: Duration) -> Option<Reservation>;

    /// Passes over up to `max` rows that are due before `time`, and counts them as missed.
    fn miss_until(&mut self, time: Duration, max: u64, recorder: &mut Recorder);

    /// Counts up to `max` rows that the run would still have sent as missed. An endless one misses only what was due.
    fn miss_the_rest(&mut self, max: u64, recorder: &mut Recorder);

    fn toggle_pause(&mut self, _now: Duration) {}

    fn scale(&mut self, _by: f64, _now: Duration) {}

    /// Holds a rate from now on, in place of whatever was still to come. Under a volume it is in rows of the sampled size.
    fn hold(&mut self, _rate: f64, _length: Duration, _now: Duration) {}

    /// The section that is due now, or else the last.
    fn section(&self, now: Duration) -> Section;

    /// This shard's target rate; `None` at `max`.
    fn rate(&self, now: Duration) -> Option<f64>;

    /// The highest rate that is still to come, over all shards.
    fn peak_rate(&self) -> f64;

    /// Tells the recorder what the schedule has asked for up to `time`.
    fn account_until(&mut self, time: Duration, recorder: &mut Recorder);

    /// As [`Self::account_for_last_row`] for a run that was stopped, which owes nothing to a later stage.
    fn account_for_stop(&mut self, recorder: &mut Recorder);

    /// Extends the schedule to when the next row would be due, so that ten rows at 10 a second take a second, not 0.9.
    fn account_for_last_row(&mut self, recorder: &mut Recorder);

    /// Whether an endless run may drop rows that are long overdue.
    fn may_skip_late_rows(&self) -> bool;
}
