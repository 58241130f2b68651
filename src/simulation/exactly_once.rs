//! Persistent streams, held to the rows that a model server has stored.

use std::num::NonZeroUsize;

use proptest::prelude::*;
use tokio::time::sleep;

use super::{Finished, Simulation, cases, numbered, paced, seconds};
use crate::feed::Command;
use crate::load::{BatchSize, Load};
use crate::metrics::Outcome;
use crate::net::FailureKind;
use crate::transport::simulated::Model;

fn simulation(model: Model, load: Load) -> Simulation {
    Simulation { source: numbered(), ..Simulation::of(Model { tells_rows_apart: true, ..model }, load) }
}

fn once(model: Model, load: Load) -> Finished {
    simulation(Model { persistent: true, ..model }, load).run()
}

#[track_caller]
fn assert_exactly_once(done: &Finished) {
    let (rows, truth) = (done.report.rows, &done.truth);
    assert_eq!((done.report.outcome, rows.acked), (Outcome::Completed, rows.sent), "{}", done.report);
    assert_eq!((truth.rows, truth.distinct_rows()), (rows.acked, rows.acked), "{}", done.report);
    assert_eq!((truth.streams.len(), truth.unretired()), (done.snapshot.live.streams, 0));
    assert_eq!(done.left_behind, [""; 0]);
}

/// Any mixture of faults, all of which are over in time for the drain.
fn faulty() -> impl Strategy<Value = Model> {
    const NEVER: f64 = f64::INFINITY;
    let share = || prop_oneof![Just(0.0), 0.002..0.05];
    let window =
        || prop_oneof![Just(NEVER..NEVER), (0.5..8.0, 0.1..9.0).prop_map(|(at, time)| at..at + time)];
    let time = |least: f64| prop_oneof![Just(NEVER), least..8.0];
    let kinds = vec![FailureKind::Unreachable, FailureKind::Unavailable, FailureKind::Throttled];
    let server = (any::<u64>(), 0.01..1.0, any::<bool>(), prop::sample::select(kinds));
    (server, (share(), share()), (window(), window()), (time(1.5), time(0.5))).prop_map(
        |((seed, ack_delay, drops_at_resume, kind), shares, (stall, outage), (rotate_every, black_hole))| {
            Model {
                seed,
                ack_delay,
                jitter: 0.05,
                drops_at_resume,
                cut_share: shares.0,
                lost_ack_share: shares.1,
                stall,
                outage,
                outage_kind: kind,
                rotate_every,
                black_hole,
                ..Model::default()
            }
        },
    )
}

fn loads() -> impl Strategy<Value = Load> {
    (1..4usize, prop::option::of(1..20usize), prop::option::of(1..50usize)).prop_map(
        |(streams, rows, limit)| Load {
            streams: NonZeroUsize::new(streams),
            batch_size: rows.and_then(NonZeroUsize::new).map_or(Load::default().batch_size, BatchSize::Rows),
            concurrency: limit.and_then(NonZeroUsize::new),
            ..paced(60.0, 10.0)
        },
    )
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn each_row_is_stored_once_and_every_stream_retired_whatever_goes_wrong(model in faulty(), load in loads()) {
        assert_exactly_once(&once(model, load));
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn without_it_the_copies_show_in_resent(model in faulty(), load in loads()) {
        let done = simulation(Model { lost_ack_share: 0.3, ack_delay: 0.05, ..model }, load).run();
        let (rows, truth) = (done.report.rows, &done.truth);
        prop_assert_eq!(truth.distinct_rows(), rows.acked, "{}", done.report);
        prop_assert!((1..=rows.resent).contains(&(truth.rows - rows.acked)), "{}", done.report);
    }
}

#[test]
fn what_the_server_has_committed_is_not_sent_again_and_waits_for_the_resume() {
    let done = once(Model { outage: 1.0..2.0, ..Model::default() }, paced(200.0, 5.0));
    assert_exactly_once(&done);
    assert_eq!((done.report.rows.acked, done.snapshot.live.reconnects), (1000, 1));
    // Of the 30 rows that lost their acks, none is among these.
    assert!(done.report.rows.resent < 10, "{}", done.report);
    assert!(done.snapshot.measured.ack.quantile(1.0).unwrap() >= 1100.0, "{}", done.report);
}

#[test]
fn a_slow_server_gets_each_row_once_and_soon_keeps_its_connection() {
    for (ack_delay, drops_at_resume) in [(4.0, false), (12.0, false), (12.0, true), (18.0, true)] {
        let load = Load { warmup: seconds(80.0), ..paced(20.0, 120.0) };
        let done = once(Model { ack_delay, drops_at_resume, ..Model::default() }, load);
        assert_exactly_once(&done);
        assert_eq!(done.snapshot.live.reconnects, u64::from(ack_delay > 5.0), "{}", done.report);
        let latency = done.snapshot.measured.ack.quantile(0.99).unwrap() / 1000.0;
        assert!((latency / ack_delay - 1.0).abs() < 0.01, "{}", done.report);
    }
}

#[test]
fn a_dead_connection_is_resumed_after_five_seconds_even_when_no_row_follows() {
    let done = once(Model { black_hole: 1.9, ..Model::default() }, paced(200.0, 2.0));
    assert_exactly_once(&done);
    assert!((4.5..6.0).contains(&done.snapshot.live.seconds.drain), "{}", done.report);
}

#[test]
fn a_watermark_that_cannot_be_right_fails_the_run() {
    for (watermark_error, words) in [(-100, "below its last ack"), (100, "above the last offset sent")] {
        let done = once(Model { outage: 1.0..2.0, watermark_error, ..Model::default() }, paced(200.0, 5.0));
        assert!(done.report.first_failure().unwrap().contains(words), "{}", done.report);
        assert_eq!((done.truth.rows, done.truth.unretired()), (done.truth.distinct_rows(), 0));
        assert!(done.report.rows.acked <= done.truth.rows);
    }
}

#[test]
fn streams_that_a_higher_rate_adds_are_retired_too() {
    let simulation = simulation(Model { persistent: true, ..Model::default() }, paced(50_000.0, 0.2));
    let (done, ()) = simulation.run_beside(async |feed| {
        sleep(seconds(0.1)).await;
        feed.control.send(Command::ScaleRate(2.0));
    });
    assert_exactly_once(&done);
    assert_eq!(done.truth.streams.len(), 2);
}

#[test]
fn retiring_outlasts_a_short_outage_and_names_what_it_leaves_behind() {
    let load = Load { streams: NonZeroUsize::new(2), ..paced(100.0, 2.0) };
    assert_eq!(once(Model { outage: 2.1..3.0, ..Model::default() }, load.clone()).truth.unretired(), 0);

    let hasty = Load { drain_timeout: Some(seconds(1.0)), ..load.clone() };
    assert_eq!(once(Model { outage: 1.0..4.0, ..Model::default() }, hasty).truth.unretired(), 0);

    let away = once(Model { outage: 1.0..1e6, ..Model::default() }, load.clone());
    assert_eq!(away.truth.unretired(), 2);
    assert!(away.left_behind.concat().contains("could not be retired"), "{:?}", away.left_behind);
    assert!(away.left_behind.concat().ends_with("for 0, 1"), "{:?}", away.left_behind);

    let orphaned = once(Model { lost_create_replies: 1, ..Model::default() }, load);
    assert_eq!((orphaned.truth.rows, orphaned.truth.unretired()), (200, 1));
    assert!(orphaned.left_behind.concat().starts_with("1 call to create"), "{:?}", orphaned.left_behind);
}
