//! The whole search, held to the capacity of a model server.

use proptest::prelude::*;

use super::hold::Step;
use super::*;
use crate::load::Load;
use crate::simulation::{Simulation, cases, seconds, texts};
use crate::transport::simulated::{Model, Truth};

fn search_with(simulation: Simulation, step: f64, checks: &[&str]) -> (Option<f64>, Vec<Step>, Truth) {
    let thresholds =
        Thresholds::new(checks.iter().map(|check| check.parse().unwrap()).collect(), None).unwrap();
    let (done, (found, steps)) = simulation.run_beside(async |feed| {
        let mut search = RateSearch::new(None, feed.info.peak_rate.unwrap(), seconds(step));
        let mut stepper = Stepper::new(&feed.control, &feed.info, &feed.metrics, &thresholds);
        let searching = take_steps(&mut search, &mut stepper, seconds(step), drop);
        tokio::time::timeout(seconds(36_000.0), searching).await.expect("the run ended before the search");
        feed.control.send(Command::Stop);
        (search.confirmed, stepper.steps)
    });
    (found, steps, done.truth)
}

fn up_to(ceiling: f64, model: Model) -> Simulation {
    Simulation { ceiling: Some(Rate::RowsPerSecond(ceiling)), ..Simulation::of(model, Load::default()) }
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn the_search_ends_within_5_percent_of_the_capacity(
        capacity in 30.0..150.0, calls: bool, ack_delay in 0.02..0.6, jitter in 0.0..0.03, seed: u64,
    ) {
        let model = Model { capacity, calls, ack_delay, jitter, seed, ..Model::default() };
        let found = search_with(up_to(400.0, model), 10.0, &[]).0.unwrap();
        prop_assert!((0.95..1.01).contains(&(found / capacity)), "{found}");
    }
}

#[test]
fn one_pause_does_not_bound_the_search() {
    for checks in [&[][..], &["p99<500ms"]] {
        for from in [1.0, 2.5, 3.5, 20.0] {
            let model = Model { stall: from..from + 1.0, ..Model::default() };
            assert_eq!(search_with(up_to(200.0, model), 3.0, checks).0, Some(200.0), "{from} {checks:?}");
        }
    }
}

#[test]
fn a_step_has_its_own_errors_and_reconnects() {
    let (_, steps, _) = search_with(up_to(200.0, Model { outage: 4.0..4.5, ..Model::default() }), 3.0, &[]);
    let reports = steps.iter().map(|step| serde_json::to_value(&step.report).unwrap());
    let troubles: Vec<_> = reports
        .map(|it| (it["reconnects"].as_u64().unwrap(), it["errors"].as_array().unwrap().len()))
        .collect();
    assert_eq!(troubles[..3], [(0, 0), (1, 1), (0, 0)]);
}

#[test]
fn a_backlog_of_over_two_minutes_does_not_end_the_search() {
    let (found, steps, _) =
        search_with(up_to(3200.0, Model { capacity: 5.0, ..Model::default() }), 10.0, &[]);
    assert!(
        serde_json::to_value(&steps[0].report).unwrap()["latency_ms"]["ack"]["max"].as_f64() > Some(120e3)
    );
    assert!(found.is_some_and(|found| (4.5..=5.1).contains(&found)), "{found:?}");
}

#[test]
fn no_step_writes_more_than_a_volume_ceiling() {
    let source = texts(|row| if row < 600 { 10 } else { 1000 });
    let simulation =
        Simulation { source, ceiling: Some(Rate::BytesPerSecond(100e3)), ..up_to(0.0, Model::default()) };
    let (found, steps, _) = search_with(simulation, 3.0, &[]);
    let confirmed = steps.last().unwrap().report.bytes as f64;
    assert!(found.is_some() && (0.99..1.01).contains(&(confirmed / 900e3)), "{confirmed}");
}

#[test]
fn a_search_is_named_the_highest_only_for_a_higher_capacity() {
    let search = |model| {
        let (found, steps, _) = search_with(up_to(400.0, model), 3.0, &[]);
        Document::search(steps.into_iter().map(|step| step.report).collect(), found, String::new())
    };
    let of = |capacity| Model { capacity, jitter: 0.02, ..Model::default() };
    for (other, highest) in [
        (of(200.0), &["grpc-json #2"][..]),
        (of(1e6), &["grpc-json #2"]),
        (of(50.0), &["grpc-json #1"]),
        (Model { seed: 1, ..of(100.0) }, &[]),
        (of(108.0), &[]),
        (Model { outage: 7.0..12.0, ..of(100.0) }, &[]),
    ] {
        let reports = vec![search(of(100.0)), search(other.clone())];
        let page = Document::Collection(Collection { reports, ..Collection::default() });
        let answer = &serde_json::to_value(&page).unwrap()["answers"][0];
        assert_eq!(answer["highest"], serde_json::json!(highest), "{other:?}: {page}");
        assert!(page.to_string().starts_with("Completed") && !page.to_string().contains("FAIL"), "{page}");
    }
}
