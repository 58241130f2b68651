//! A replay at the times of its input.

use std::sync::Arc;

use arrow_array::{ArrayRef, LargeStringArray, RecordBatch};

use super::{Simulation, seconds};
use crate::feed::Command;
use crate::load::Load;
use crate::source::{Replayed, Source, TimedBatch};
use crate::transport::simulated::Model;

/// 20 s of rows: in each two seconds, 1,000 rows over the first and none in the second.
fn bursts(model: Model, duration: Option<f64>) -> Simulation {
    let texts: ArrayRef = Arc::new(LargeStringArray::from_iter_values(vec!["text"; 1000]));
    let batch = RecordBatch::try_from_iter([("text", texts)]).unwrap();
    let timed = (0..10).map(move |burst| TimedBatch {
        replayed: Replayed { batch: batch.clone(), invalid: Vec::new(), notes: Vec::new() },
        due: (0..1000).map(|row| burst * 2_000_000 + row * 1000).collect(),
    });
    let load = Load { duration: duration.map(seconds), max_in_flight: Some(100_000), ..Load::default() };
    Simulation { source: Source::read_ahead_of(timed), ..Simulation::of(model, load) }
}

#[test]
fn bursts_stay_bursts() {
    let done = bursts(Model::default(), None).run();
    let sent = Vec::from_iter(done.snapshot.timeline.points.iter().map(|point| point.sent.div_ceil(5) / 20));
    assert_eq!(sent[..6], [10, 0, 10, 0, 10, 0]);
    assert!(done.passes("eps>=100%") && done.passes("p99<160ms") && done.truth.rows == 10_000);
}

#[test]
fn a_slow_or_stalled_server_fails_the_gate_against_the_rate_of_the_input() {
    let slow = Model { capacity: 100.0, ..Model::default() };
    let done = bursts(slow.clone(), None).run();
    assert!(
        (done.rate() - 100.0).abs() < 2.0 && (done.report.target_rate().unwrap() - 526.0).abs() < 1.0,
        "{}",
        done.report
    );
    for (model, rate) in [(slow, 100.0), (Model { stall: 0.0..30.0, ..Model::default() }, 0.0)] {
        let done = bursts(model, Some(16.0)).run();
        assert!((done.rate() - rate).abs() < 12.0, "{}", done.rate());
        assert_eq!(
            (done.report.target_rate(), done.report.rows.sent + done.report.rows.missed),
            (Some(500.0), 8000)
        );
    }
}

#[test]
fn keys_pause_the_input_and_change_its_pace() {
    let (done, ()) = bursts(Model::default(), None).run_beside(async |run| {
        for command in [Command::TogglePause, Command::ScaleRate(2.0), Command::TogglePause] {
            tokio::time::sleep(seconds(3.0)).await;
            run.control.send(command);
        }
    });
    assert_eq!((done.snapshot.live.seconds.send.round(), done.truth.rows), (17.0, 10_000));
}
