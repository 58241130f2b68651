//! Which rate to try next: up in doubling steps, then narrowing down, then a longer hold to confirm.
//! A rate that fails is tried once more, since one pause of the service must not bound the search.

use std::time::Duration;

/// Without a first rate, the search starts at this share of the ceiling. Below half of it, steps quadruple.
const FIRST_SHARE: f64 = 1.0 / 32.0;
/// The search ends when the lowest failure is within this factor of the highest pass.
const RESOLUTION: f64 = 1.05;
/// A step with fewer rows shows no trend, so lower rates are not tried.
const MIN_ROWS: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub rate: f64,
    pub confirms: bool,
}

#[derive(Default)]
pub struct RateSearch {
    /// What to try next; `None` once the search has ended.
    pub trial: Option<Trial>,
    /// The lowest rate that has failed twice, which bounds the search.
    pub failed: Option<f64>,
    /// The result: the rate that passed the longer hold.
    pub confirmed: Option<f64>,
    ceiling: f64,
    floor: f64,
    /// The rates that have passed, rising. All are below `failed`.
    passed: Vec<f64>,
    has_failed_once: bool,
    failed_confirmations: u32,
}

impl RateSearch {
    pub fn new(first: Option<f64>, ceiling: f64, step: Duration) -> Self {
        let floor = (MIN_ROWS / step.as_secs_f64()).min(ceiling);
        let rate = first.unwrap_or(round_down(ceiling * FIRST_SHARE)).clamp(floor, ceiling);
        Self { ceiling, floor, trial: Some(Trial { rate, confirms: false }), ..Self::default() }
    }

    /// Takes in the result of the present trial.
    pub fn learn(&mut self, passed: bool) {
        self.has_failed_once = !passed && !self.has_failed_once;
        let Some(Trial { rate, confirms }) = self.trial.take_if(|_| !self.has_failed_once) else { return };
        match (passed, confirms) {
            (true, true) => return self.confirmed = Some(rate),
            (true, false) => self.passed.push(rate),
            (false, _) => self.failed = Some(rate),
        }
        self.passed.retain(|lower| self.failed.is_none_or(|failed| *lower < failed));
        let trial = |rate| Trial { rate, confirms: false };
        let confirmation = |rate| Trial { rate, confirms: true };
        self.trial = match (self.passed.last().copied(), self.failed) {
            // Short steps have misled, as a server that allows bursts does, so only long ones count from here.
            _ if confirms => {
                self.failed_confirmations += 1;
                let lower = if self.failed_confirmations == 1 {
                    round_between(rate / RESOLUTION, rate, 0.2)
                } else {
                    round_down(rate * 0.9)
                };
                Some(lower).filter(|lower| *lower >= self.floor).map(confirmation)
            }
            (None, _) => (rate > self.floor).then(|| trial(round_down(rate / 4.0).max(self.floor))),
            (Some(best), None) if best >= self.ceiling => Some(confirmation(best)),
            (Some(best), None) => {
                let growth = if best < self.ceiling * FIRST_SHARE / 2.0 { 4.0 } else { 2.0 };
                let next = round_down(best * growth);
                Some(trial(if next * RESOLUTION >= self.ceiling { self.ceiling } else { next }))
            }
            (Some(best), Some(failed)) => {
                let between = round_between(best, failed, 0.5);
                Some(if failed > best * RESOLUTION && between > best {
                    trial(between)
                } else {
                    confirmation(best)
                })
            }
        };
    }
}

/// Rounds down to two digits. A result should not pretend to be finer than a step can tell.
fn round_down(rate: f64) -> f64 {
    round_to_digits(rate, 2.0)
}

/// A rate so far along the way from `low` to `high`, with a third digit where two do not get it above `low`.
fn round_between(low: f64, high: f64, share: f64) -> f64 {
    let rate = low + (high - low) * share;
    Some(round_down(rate)).filter(|round| *round > low).unwrap_or(round_to_digits(rate, 3.0))
}

fn round_to_digits(rate: f64, digits: f64) -> f64 {
    let unit = 10f64.powf(rate.log10().floor() + 1.0 - digits);
    if unit >= 1.0 { (rate / unit).floor() * unit } else { (rate / unit).floor() / unit.recip().round() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The result, and each rate that was tried.
    fn search(first: Option<f64>, passes: impl Fn(Trial) -> bool) -> (Option<f64>, Vec<f64>) {
        let (mut search, mut tried) =
            (RateSearch::new(first, 100_000.0, Duration::from_secs(10)), Vec::new());
        while let Some(trial) = search.trial {
            tried.push(trial.rate);
            search.learn(passes(trial));
        }
        (search.confirmed, tried)
    }

    #[test]
    fn a_target_that_takes_everything_is_limited_by_the_ceiling() {
        let (found, tried) = search(None, |_| true);
        assert_eq!(found, Some(100_000.0));
        assert_eq!(tried, [3100.0, 6200.0, 12_000.0, 24_000.0, 48_000.0, 100_000.0, 100_000.0]);
    }

    #[test]
    fn a_rate_that_fails_only_once_does_not_bound_the_search() {
        for unlucky in 0..7 {
            let trials = std::cell::Cell::new(0);
            let (found, tried) = search(None, |_| trials.replace(trials.get() + 1) != unlucky);
            assert_eq!((found, tried.len(), tried[unlucky]), (Some(100_000.0), 8, tried[unlucky + 1]));
        }
    }

    #[test]
    fn a_target_that_takes_nothing_gives_no_result() {
        let (found, tried) = search(None, |_| false);
        assert_eq!((found, tried.last()), (None, Some(&1.0)));
    }

    #[test]
    fn a_burst_that_does_not_last_is_not_the_result() {
        let (found, _) = search(None, |trial| trial.rate <= if trial.confirms { 5000.0 } else { 7000.0 });
        assert!(found.is_some_and(|found| (4400.0..=5000.0).contains(&found)), "{found:?}");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_result_is_just_under_the_capacity(digits in 0.1..5.0f64, first in prop::option::of(1.0..1e6)) {
            let capacity = 10f64.powf(digits);
            let (found, tried) = search(first, |trial| trial.rate <= capacity);
            prop_assert!(found.is_some_and(|found| found <= capacity && found > capacity * 0.95), "{found:?}");
            prop_assert!(tried.len() < 30 && tried.iter().all(|rate| *rate <= 100_000.0), "{tried:?}");
        }
    }
}
