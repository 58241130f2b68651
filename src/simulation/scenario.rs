//! A scenario's table, whose rows each have a time of their own.

use proptest::prelude::*;

use super::{Finished, Simulation, cases, paced, seconds};
use crate::load::{Arrivals, Follows, Position, RatePlan, Shard};
use crate::net::FailureKind;
use crate::source::Cursor;
use crate::source::scenarios::{START, chain, generators, rows_before, steady};
use crate::source::{Scenario, Source};
use crate::transport::simulated::Model;

/// Runs one table for 10 s: random arrivals, or their followers. Also returns the rows that were due.
fn run(model: Model, rate: f64, follows: bool) -> (Finished, Vec<Position>) {
    let root =
        RatePlan { arrivals: Arrivals::Poisson, backfill: seconds(5.0), ..steady(rate, Some(seconds(10.0))) };
    let follower = Follows { parent: 0, after: 0..=2_000_000, repeat: 1..=3, duration: None };
    let generator = generators(&Scenario::new(chain(root, vec![follower]), None, 0)).remove(follows.into());
    let (shard, from) = (Shard::default(), Position::at(START));
    let (due, cursor) =
        (rows_before(&generator, shard, from, START + 10_000_000), Cursor::new(&generator, shard, from));
    let simulation = Simulation {
        source: Source::generated(generator),
        cursor,
        ..Simulation::of(model, paced(rate, 10.0))
    };
    (simulation.run(), due)
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn a_healthy_server_gets_every_row_at_its_time(rate in 2.0..300.0, follows: bool, calls: bool) {
        let (done, due) = run(Model { calls, ..Model::default() }, rate, follows);
        prop_assert_eq!((done.truth.rows, done.rate()), (due.len() as u64, due.len() as f64 / 10.0));
        prop_assert!(done.passes("eps>=100%") && done.passes("p99<160ms") && !done.passes("p50<150ms"));
        prop_assert_eq!(done.snapshot.live.acked_until, due.last().map(|last| last.next()));
    }

    #[test]
    fn a_slow_server_shows_in_the_rate_and_no_row_goes_uncounted(share in 0.2..0.7, follows: bool) {
        let capacity = 500.0 * share;
        let (done, due) = run(Model { capacity, ..Model::default() }, 500.0, follows);
        prop_assert!((done.rate() / capacity - 1.0).abs() < 0.03, "{} of {capacity}", done.rate());
        prop_assert_eq!(done.report.target_rate(), Some(due.len() as f64 / 10.0));
        prop_assert_eq!(done.report.rows.acked + done.report.rows.missed, due.len() as u64);
        prop_assert_eq!(done.snapshot.live.acked_until, Some(due[done.truth.rows as usize - 1].next()));
    }
}

#[test]
fn no_gate_passes_while_the_server_is_stalled_or_away() {
    for model in
        [Model { stall: 0.0..20.0, ..Model::default() }, Model { outage: 0.001..20.0, ..Model::default() }]
    {
        let (done, due) = run(model, 200.0, true);
        assert_eq!((done.rate(), done.report.target_rate()), (0.0, Some(due.len() as f64 / 10.0)));
        assert!(!done.passes("eps>=1%") && !done.passes("p50<5s"));
    }
}

#[test]
fn a_refusal_leaves_the_position_before_the_first_row_that_was_not_stored() {
    let model = Model { outage: 4.0..20.0, outage_kind: FailureKind::Refused, ..Model::default() };
    let (done, due) = run(model, 200.0, true);
    let (rows, position) = (done.report.rows, done.snapshot.live.acked_until.unwrap());
    assert_eq!(due.partition_point(|row| *row < position) as u64, rows.acked);
    assert!(rows.acked > 0 && rows.failed > 0);
    assert_eq!(rows.sent + rows.missed, due.len() as u64);
}
