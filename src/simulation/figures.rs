//! The whole feed and its report, held to the truth of a model server.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, LargeStringArray, RecordBatch};
use proptest::prelude::*;
use tokio::time::{advance, sleep};

use super::{Finished, Simulation, cases, paced, seconds, texts};
use crate::feed::Command;
use crate::load::{BatchSize, Load, Rate, Stage};
use crate::metrics::Outcome;
use crate::metrics::{Bottleneck, Latency};
use crate::net::FailureKind;
use crate::report::progress_line;
use crate::source::Replayed;
use crate::source::Source;
use crate::transport::simulated::Model;

fn run(model: Model, load: Load) -> Finished {
    Simulation::of(model, load).run()
}

fn on_streams_and_calls(model: Model, test: impl Fn(Model)) {
    [false, true].into_iter().for_each(|calls| test(Model { calls, ..model.clone() }));
}

fn at_max(duration: f64) -> Load {
    Load { rate: Rate::Max, ..paced(1.0, duration) }
}

fn batches_of(rows: usize) -> BatchSize {
    BatchSize::Rows(NonZeroUsize::new(rows).unwrap())
}

fn quantile_seconds(latency: &Latency, share: f64) -> f64 {
    latency.quantile(share).unwrap() / 1000.0
}

#[track_caller]
fn assert_near(found: f64, truth: f64, tolerance: f64) {
    assert!((found / truth - 1.0).abs() <= tolerance, "{found} is not within {tolerance} of {truth}");
}

/// An input of so many rows.
fn input(rows: usize) -> impl Iterator<Item = anyhow::Result<Replayed>> + Send {
    let texts: ArrayRef = Arc::new(LargeStringArray::from(vec!["x"; rows]));
    let all = RecordBatch::try_from_iter([("text", texts)]).unwrap();
    [Ok(Replayed { batch: all, invalid: Vec::new(), notes: Vec::new() })].into_iter()
}

fn healthy() -> impl Strategy<Value = Model> {
    let parts = (any::<bool>(), prop_oneof![0.01..0.3, 0.3..2.5], 0.0..0.05, any::<u64>());
    parts.prop_map(|(calls, ack_delay, jitter, seed)| Model {
        calls,
        ack_delay,
        jitter,
        seed,
        ..Model::default()
    })
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn a_healthy_server_gives_the_whole_target_and_its_own_latency(
        model in healthy(), digits in -0.3..2.7f64, duration in 4.0..9.0,
    ) {
        let done = run(model.clone(), paced(10f64.powf(digits), duration));
        prop_assert!(done.passes("eps>=100%") && !done.passes("eps>100%"), "{}", done.report);
        let (ack, rows) = (&done.snapshot.measured.ack, done.report.rows);
        prop_assert!(quantile_seconds(ack, 0.0) >= model.ack_delay * 0.999);
        prop_assert!(quantile_seconds(ack, 1.0) <= model.ack_delay + model.jitter + 0.005);
        prop_assert_eq!((rows.acked, rows.resent, rows.missed), (done.truth.rows, 0, 0));
    }

    #[test]
    fn the_rate_of_an_overloaded_server_is_its_capacity(
        model in healthy(), capacity in 200.0..900.0, overload in prop::option::of(1.03..5.0),
    ) {
        let load = overload.map_or(at_max(30.0), |overload| paced(capacity * overload, 30.0));
        let load = Load { warmup: seconds(10.0), batch_size: batches_of(50), ..load };
        let done = run(Model { capacity, ..model }, load);
        let delivered: u64 = done.truth.acks.iter().filter(|(at, _)| (9.9..30.1).contains(at)).map(|ack| ack.1).sum();
        prop_assert!(done.rate() * 20.0 <= delivered as f64, "{}", done.report);
        prop_assert!((done.rate() / capacity - 1.0).abs() < 0.02, "{}", done.report);
        prop_assert!(done.snapshot.measured.bottleneck().is_some());
    }

    #[test]
    fn no_gate_passes_while_the_server_is_down(
        model in healthy(), fault in 0..3, from in 0.0..3.0, beyond in 0.05..20.0,
    ) {
        let down = from..5.0 + beyond;
        let model = match fault {
            0 => Model { stall: down, ack_delay: 0.15, ..model },
            1 => Model { outage: from + 0.001..down.end, ack_delay: 0.15, ..model },
            _ => Model { outage: from + 0.001..down.end, outage_kind: FailureKind::Throttled, ack_delay: 0.15, ..model },
        };
        let done = run(model, paced(200.0, 5.0));
        prop_assert!(done.rate() <= 200.0 * from / 5.0 + 1.0, "{}", done.report);
        prop_assert!(!done.passes("eps>=99%") && !done.passes("p99<1s"), "{}", done.report);
    }

    #[test]
    fn an_outage_is_one_reconnect_and_one_cause_and_its_resends_are_counted(
        model in healthy(), from in 3.0..4.0, length in 0.5..9.0,
    ) {
        let done = run(Model { outage: from..from + length, ..model }, paced(100.0, 20.0));
        let (live, rows) = (&done.snapshot.live, done.report.rows);
        prop_assert_eq!((rows.acked, live.reconnects, live.errors.len()), (2000, 1, 1), "{}", done.report);
        prop_assert!(live.errors[0].fix.is_some());
        prop_assert!(done.truth.rows - rows.acked <= rows.resent || model.calls);
    }
}

#[test]
fn an_outage_that_the_server_announces_is_one_reconnect_too() {
    let done =
        run(Model { outage: 3.0..6.0, announces_outage: true, ..Model::default() }, paced(100.0, 10.0));
    let live = &done.snapshot.live;
    assert_eq!((done.report.rows.acked, live.reconnects, live.errors.len()), (1000, 1, 2), "{}", done.report);
}

#[test]
fn a_short_pause_over_the_end_of_a_healthy_run_does_not_lower_its_rate() {
    on_streams_and_calls(Model { stall: 9.9..10.2, ..Model::default() }, |model| {
        assert_eq!(run(model, paced(500.0, 10.0)).rate(), 500.0);
    });
}

#[test]
fn a_queue_that_grows_by_less_than_a_second_is_not_keeping_up() {
    let done = run(Model { capacity: 480.0, ..Model::default() }, paced(500.0, 10.0));
    assert!((470.0..=480.0).contains(&done.rate()), "{}", done.report);
}

#[test]
fn a_burst_of_milliseconds_is_no_faster_than_its_server() {
    on_streams_and_calls(Model { capacity: 4000.0, ..Model::default() }, |model| {
        for rate in [100e3, 1e6, 1e9] {
            let load =
                Load { count: Some(2000), duration: None, batch_size: batches_of(100), ..paced(rate, 1.0) };
            let done = run(model.clone(), load);
            assert!((2900.0..=4000.0).contains(&done.rate()) && !done.passes("eps>=99%"), "{}", done.report);
        }
    });
}

#[test]
fn a_stage_inside_an_outage_has_no_rate_and_the_others_keep_theirs() {
    let stages = vec![Stage { duration: seconds(3.0), from: 100.0, to: 100.0 }; 3];
    let done = run(Model { stall: 2.9..6.1, ..Model::default() }, Load { stages, ..Load::default() });
    let rates: Vec<_> =
        done.snapshot.stages.iter().map(|stage| stage.actual_rate().unwrap().round()).collect();
    assert_eq!((rates, done.rate()), (vec![92.0, 0.0, 100.0], 100.0));
}

#[test]
fn a_run_that_ends_by_its_count_is_no_faster_than_its_link() {
    let load =
        Load { count: Some(16_000), duration: None, batch_size: batches_of(1000), ..paced(100e3, 1.0) };
    on_streams_and_calls(Model { bandwidth: 400e3, ..Model::default() }, |model| {
        let done = run(model, load.clone());
        assert!((1900.0..=2010.0).contains(&done.rate()), "{}", done.report);
        assert_eq!(done.snapshot.measured.bottleneck(), Some(Bottleneck::Network));
    });
}

#[test]
fn a_very_slow_server_gets_requests_that_it_can_answer_in_time() {
    on_streams_and_calls(Model { capacity: 100.0, ..Model::default() }, |model| {
        let load = Load { max_in_flight: Some(400_000), ..paced(400.0, 60.0) };
        let done = run(model, load);
        assert_eq!((done.report.rows.resent, done.report.rows.unconfirmed), (0, 0), "{}", done.report);
        assert_near(done.rate(), 100.0, 0.05);
    });
}

#[test]
fn a_narrow_link_holds_a_few_seconds_of_rows_and_is_named() {
    for (bandwidth, load) in [(1e6, at_max(10.0)), (250e3, at_max(20.0)), (250e3, paced(5000.0, 20.0))] {
        on_streams_and_calls(Model { bandwidth, ..Model::default() }, |model| {
            let done = run(model, load.clone());
            let rows = done.report.rows;
            assert_eq!((rows.acked, rows.resent), (rows.sent, 0));
            assert!(done.snapshot.live.seconds.drain < 5.0, "{}", done.report);
            assert_near(done.rate() * 200.0, bandwidth, 0.06);
            assert_eq!(done.snapshot.measured.bottleneck(), Some(Bottleneck::Network));
        });
    }
}

#[test]
fn a_busy_server_is_not_taken_for_a_narrow_link_or_a_limit_to_raise() {
    on_streams_and_calls(Model { capacity: 3000.0, ..Model::default() }, |model| {
        assert_eq!(run(model, at_max(10.0)).snapshot.measured.bottleneck(), Some(Bottleneck::SlowAcks));
    });
}

#[test]
fn a_server_that_is_merely_slow_shows_its_latency_and_gets_each_row_once() {
    for ack_delay in [4.0, 12.0, 20.0] {
        let done = run(Model { ack_delay, ..Model::default() }, paced(200.0, 30.0));
        assert_eq!((done.truth.rows, done.snapshot.live.reconnects, done.rate()), (6000, 0, 200.0));
        assert_near(quantile_seconds(&done.snapshot.measured.scheduled, 0.99), ack_delay, 0.01);
    }
}

#[test]
fn a_server_that_turns_slow_gets_its_whole_load_again() {
    for (delay, calls) in [(3.0, false), (5.0, false), (5.0, true)] {
        let model = Model { later_ack_delay: (5.0, delay), calls, ..Model::default() };
        let load = Load { warmup: seconds(40.0), concurrency: NonZeroUsize::new(1000), ..paced(100.0, 50.0) };
        let done = Simulation { source: texts(|_| 10_000), ..Simulation::of(model, load) }.run();
        assert_eq!(done.rate(), 100.0, "{}", done.report);
        assert_near(quantile_seconds(&done.snapshot.measured.scheduled, 0.99), delay, 0.02);
    }
}

#[test]
fn a_dead_connection_is_replaced_in_time_even_when_no_row_follows() {
    let fast = Model { black_hole: 1.0, capacity: 5000.0, ..Model::default() };
    let four_streams = Load { streams: NonZeroUsize::new(4), ..at_max(15.0) };
    for load in [paced(200.0, 2.0), paced(200.0, 15.0), at_max(15.0), four_streams] {
        on_streams_and_calls(fast.clone(), |model| {
            let done = run(model, load.clone());
            let (rows, live) = (done.report.rows, &done.snapshot.live);
            assert_eq!((rows.acked, live.reconnects), (rows.sent, live.streams as u64), "{}", done.report);
            assert!(done.truth.rows - rows.acked <= rows.resent);
            assert!(
                live.seconds.send < 3.1 || live.seconds.drain < 5.0 && rows.missed == 0,
                "{}",
                done.report
            );
        });
    }
}

#[test]
fn the_drain_waits_while_acks_flow_unless_it_has_a_timeout() {
    let (model, load) = (Model { capacity: 10.0, ..Model::default() }, paced(1000.0, 2.0));
    let patient = run(model.clone(), load.clone());
    assert_eq!((patient.report.rows.lost(), patient.report.rows.resent), (0, 0));
    assert!(patient.snapshot.live.seconds.drain > 100.0);
    let limited = run(model, Load { drain_timeout: Some(seconds(30.0)), ..load });
    assert_near(limited.snapshot.live.seconds.drain, 30.0, 0.01);
    assert!(limited.report.rows.unconfirmed > 500);
}

#[test]
fn the_drain_gives_up_after_30_seconds_of_silence() {
    let done = run(Model { stall: 1.0..1e6, ..Model::default() }, paced(100.0, 2.0));
    assert_near(done.snapshot.live.seconds.drain, 30.0, 0.01);
    assert!(done.passes("ack.p50<1s") == (done.report.rows.acked > 100) && !done.passes("ack.p95<1h"));
}

#[test]
fn a_latency_check_takes_in_the_rows_that_got_no_answer() {
    let done = run(Model { stall: 9.85..1e6, ..Model::default() }, paced(100.0, 10.0));
    assert_eq!(done.report.rows.unconfirmed, 30);
    assert!(done.passes("p95<1s") && !done.passes("p99<1h") && !done.passes("ack.max<1h"));
}

#[test]
fn a_bounded_run_gives_up_after_two_minutes_without_an_ack_and_no_sooner() {
    let slow = run(Model { capacity: 1.0, ..Model::default() }, paced(10.0, 130.0));
    assert_eq!((slow.report.outcome, slow.report.rows.acked), (Outcome::Completed, 1300));
    let silent = run(Model { stall: 5.0..1e6, ..Model::default() }, paced(1.0, 3600.0));
    assert_eq!(silent.report.outcome, Outcome::Failed);
    assert_near(silent.snapshot.live.seconds.send, 125.0, 0.01);
    assert_eq!(silent.report.rows.sent + silent.report.rows.missed, 3600);
    // One request tries a new connection each minute.
    assert!(silent.report.rows.resent <= 2, "{}", silent.report);
}

#[test]
fn an_endless_run_misses_the_rows_that_are_ten_seconds_late_and_outlasts_a_bad_certificate() {
    let model = Model { outage: 5.0..200.0, outage_kind: FailureKind::Untrusted, ..Model::default() };
    let load = Load { concurrency: NonZeroUsize::new(5), ..Load::default() };
    let (done, ()) = Simulation::of(model, load).run_beside(async |feed| {
        sleep(seconds(220.0)).await;
        feed.control.send(Command::Stop);
    });
    assert_eq!((done.report.outcome, done.report.rows.lost()), (Outcome::Completed, 0));
    assert!((1840..1890).contains(&done.report.rows.missed), "{}", done.report);
}

#[test]
fn a_frozen_feeder_names_this_machine_and_reads_its_acks_first() {
    let (done, ()) = Simulation::of(Model::default(), paced(100.0, 10.0)).run_beside(async |_| {
        sleep(seconds(5.0)).await;
        advance(seconds(300.0)).await;
    });
    let (rows, measured) = (done.report.rows, &done.snapshot.measured);
    assert_eq!((done.report.outcome, rows.lost(), rows.resent), (Outcome::Completed, 0, 0));
    assert_eq!(measured.bottleneck(), Some(Bottleneck::Machine));
    assert!(
        quantile_seconds(&measured.ack, 1.0) < 0.16 && quantile_seconds(&measured.scheduled, 1.0) > 299.0
    );
    assert!(done.report.notes[0].contains("did not run the feeder for 5m"), "{}", done.report);
}

#[test]
fn a_progress_line_has_the_latency_of_the_moment_or_none() {
    let model = Model { stall: 20.0..30.0, later_ack_delay: (30.0, 0.8), ..Model::default() };
    let (_, lines) = Simulation::of(model, paced(100.0, 40.0)).run_beside(async |feed| {
        let mut lines = Vec::new();
        for wait in [19.1, 6.0, 10.0] {
            sleep(seconds(wait)).await;
            lines.push(progress_line(&feed.info, &feed.metrics.snapshot()));
        }
        lines
    });
    assert!(
        lines[0].contains("ack p50 15") && !lines[1].contains("p50") && lines[2].contains("ack p50 80"),
        "{lines:#?}"
    );
}

#[test]
fn a_volume_follows_the_bytes_that_are_sent() {
    let sizes: [fn(u64) -> usize; 3] = [
        |row| if row % 1000 == 999 { 100_000 } else { 10 },
        |row| if row < 600 { 10 } else { 2000 },
        |row| if row < 600 { 2000 } else { 100 },
    ];
    for size in sizes {
        let load = Load { rate: Rate::BytesPerSecond(500e3), ..paced(1.0, 6.0) };
        let done = Simulation { source: texts(size), ..Simulation::of(Model::default(), load) }.run();
        assert_near(done.truth.bytes as f64, 3e6, 0.04);
        assert!(done.passes("eps>=100%") && done.passes("p99<250ms"), "{}", done.report);
    }
}

#[test]
fn a_key_that_changes_the_load_fails_every_check() {
    for command in [Command::ScaleRate(0.5), Command::TogglePause] {
        let (done, ()) = Simulation::of(Model::default(), paced(100.0, 4.0)).run_beside(async |feed| {
            sleep(seconds(2.0)).await;
            feed.control.send(command);
        });
        assert!(!done.passes("eps>=99%") && !done.passes("p99<1h"));
    }
}

#[test]
fn a_crash_of_a_stream_or_of_the_input_fails_the_run() {
    let stream = run(Model { crash: 1.0, ..Model::default() }, paced(100.0, 2.0));
    assert_eq!(stream.report.outcome, Outcome::Failed);
    assert!(stream.report.to_string().contains("crashed"));

    let source = Source::read_from(false, input(10).chain(std::iter::from_fn(|| panic!("on purpose"))), None);
    let load = Load { rate: Rate::Max, ..Load::default() };
    let input = Simulation { source, ..Simulation::of(Model::default(), load) }.run();
    assert_eq!(input.report.outcome, Outcome::Failed);
    assert!(input.report.to_string().contains("crashed"));
}
