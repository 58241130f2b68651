//! A scenario while it runs: its plan, what has happened so far, and the [`Timing`] that follows from the two.
//!
//! Whatever happens takes effect from that moment on. So a row never changes once it is due, and the latest timing
//! is right for every earlier row too.

mod arrivals;
mod curve;
mod follower;
mod history;
mod timing;
mod traffic;

use std::sync::Arc;

pub(super) use curve::first_where;
pub(super) use follower::Lane;
pub use history::{History, Occurrence};
use parking_lot::Mutex;
pub use timing::Timing;
use timing::UNSAVED_MICROS;
use tokio::time::Instant;

use super::random::Seed;
use crate::load::{ScenarioPlan, micros, scaled_factor};

/// How much further than asked a timing is worked out, in microseconds.
const HORIZON_MARGIN: i64 = 86_400_000_000;

/// The seed of a table that has none of its own.
pub fn table_seed(scenario_seed: u64, name: &str) -> u64 {
    Seed::new(scenario_seed).child(name).hash(0)
}

/// Clones share the scenario.
#[derive(Clone)]
pub struct Scenario {
    plan: Arc<ScenarioPlan>,
    state: Arc<Mutex<State>>,
}

struct State {
    /// All but what the plan lays out from the live start.
    past: History,
    live_start: i64,
    /// The live start on this machine's clock, once it has come.
    origin: Option<Instant>,
    factor: f64,
    is_paused: bool,
    timing: Arc<Timing>,
}

impl Scenario {
    /// Begins at `now`, or goes on from an `earlier` run.
    pub fn new(plan: ScenarioPlan, earlier: Option<History>, now: i64) -> Self {
        let earlier_end = earlier.as_ref().map_or(i64::MIN, |history| history.end);
        // An earlier run has not sent rows that are dated after now, though its history allows for some.
        let start = plan
            .fixed_start
            .map_or(now.max(earlier_end.saturating_sub(UNSAVED_MICROS)), |it| it.max(earlier_end));
        let past = History::leading_up_to(start, &plan, earlier);
        let timing = Timing::new(&plan, past.with_live_part(&plan, start), start, start + HORIZON_MARGIN);
        let state = State {
            past,
            live_start: start,
            origin: None,
            factor: 1.0,
            is_paused: false,
            timing: timing.into(),
        };
        Self { plan: plan.into(), state: Arc::new(Mutex::new(state)) }
    }

    pub fn plan(&self) -> &ScenarioPlan {
        &self.plan
    }

    /// The latest timing, which holds for all rows up to `time` at least.
    pub fn timing(&self, time: i64) -> Arc<Timing> {
        let mut state = self.state.lock();
        if time >= state.timing.horizon() {
            // Growing by the span so far keeps the work of a long scenario linear.
            let margin = HORIZON_MARGIN.max(time.saturating_sub(state.live_start));
            self.refresh(&mut state, time.saturating_add(margin));
        }
        state.timing.clone()
    }

    pub fn latest_timing(&self) -> Arc<Timing> {
        self.timing(i64::MIN)
    }

    fn refresh(&self, state: &mut State, horizon: i64) {
        let history = state.past.with_live_part(&self.plan, state.live_start);
        let horizon = horizon.max(state.timing.horizon());
        state.timing = Timing::new(&self.plan, history, state.live_start, horizon).into();
    }

    /// Makes the history last until `now`, unless the live start is fixed. Returns the live start.
    pub fn extend_history(&self, now: i64) -> i64 {
        let state = &mut *self.state.lock();
        if self.plan.fixed_start.is_none() && now > state.live_start {
            state.live_start = now;
            self.refresh(state, now + HORIZON_MARGIN);
        }
        state.live_start
    }

    /// The live part begins at `origin`, which is `now` on the wall clock.
    pub fn go_live(&self, origin: Instant, now: i64) {
        self.extend_history(now);
        self.state.lock().origin = Some(origin);
    }

    /// The time that the scenario has reached.
    pub fn now(&self) -> i64 {
        self.state.lock().now()
    }

    /// The most that keys and incidents may multiply a planned rate by, as things stand.
    pub fn max_factor(&self) -> f64 {
        self.state.lock().factor
            * self.plan.incidents.iter().map(|incident| incident.rate).fold(1.0, f64::max)
    }

    pub fn is_paused(&self) -> bool {
        self.state.lock().is_paused
    }

    pub fn toggle_pause(&self) {
        self.change_rate(|state| state.is_paused = !state.is_paused);
    }

    pub fn scale_rate(&self, by: f64) {
        self.change_rate(|state| state.factor = scaled_factor(state.factor, by));
    }

    fn change_rate(&self, change: impl FnOnce(&mut State)) {
        self.change(|state, from| {
            change(state);
            state.past.rate_changes.push((from, if state.is_paused { 0.0 } else { state.factor }));
        });
    }

    /// Starts the incident now, or ends it if it is under way.
    pub fn toggle_incident(&self, name: &str) {
        let Some(incident) = self.plan.incidents.iter().find(|incident| incident.name == name) else {
            return;
        };
        self.change(|state, from| {
            // One that is planned for later is kept, since it could no longer be told from one that has been.
            state.past.incidents = state.timing.history().incidents.clone();
            match state.past.incidents.iter_mut().find(|it| it.name == name && it.lasts_at(from)) {
                Some(under_way) => under_way.end = from,
                None => state.past.incidents.push(Occurrence::of(incident, &self.plan, from)),
            }
        });
    }

    /// The time is read under the lock, so no feed can have taken a row that is due after it.
    fn change(&self, change: impl FnOnce(&mut State, i64)) {
        let state = &mut *self.state.lock();
        let from = state.now() + 1;
        change(state, from);
        self.refresh(state, from + HORIZON_MARGIN);
    }
}

impl State {
    fn now(&self) -> i64 {
        self.live_start + self.origin.map_or(0, |origin| micros(origin.elapsed()))
    }
}
