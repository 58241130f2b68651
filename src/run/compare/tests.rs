//! What a comparison concludes, held to model servers whose truth is known.

use serde_json::{Value, json};

use crate::load::{Load, Rate, Stage};
use crate::report::Document;
use crate::simulation::{Simulation, paced, seconds, texts};
use crate::transport::simulated::Model;

fn answer(document: &Document) -> Value {
    serde_json::to_value(document).unwrap()["answers"][0].take()
}

/// The runs are named `grpc-json #1`, `grpc-json #2` and so on.
fn compared(simulations: impl IntoIterator<Item = Simulation>) -> Value {
    answer(&Document::comparison(simulations.into_iter().map(|it| it.run().report).collect()))
}

/// The numbers of the cheapest, the quickest and the highest runs.
fn named(answer: &Value) -> [String; 3] {
    let numbers = |names: &Value| names.to_string().matches(char::is_numeric).collect();
    ["cheapest", "quickest", "highest"].map(|superlative| numbers(&answer[superlative]))
}

#[test]
fn of_two_equal_transports_neither_is_named_whatever_befalls_one() {
    let noisy = |seed| Model { ack_delay: 0.02, jitter: 0.3, seed, ..Model::default() };
    let troubles = [
        Model { stall: 2.0..7.0, ..noisy(0) },
        Model { stall: 0.0..9.0, ..noisy(0) },
        Model { stall: 0.0..15.0, ..noisy(0) },
        Model { outage: 2.0..6.0, ..noisy(0) },
        Model { outage: 1.0..1e6, ..noisy(0) },
        Model { later_ack_delay: (3.0, 0.5), ..noisy(0) },
    ];
    for (seed, model) in (100..).zip((1..20).map(noisy).chain(troubles)) {
        let answer = compared([model.clone(), noisy(seed)].map(|it| Simulation::of(it, paced(20.0, 10.0))));
        assert_eq!(named(&answer), [""; 3], "{model:?}: {answer}");
    }
}

#[test]
fn a_true_difference_is_named_if_the_run_is_long_enough_to_show_it() {
    let run = |ack_delay, length: fn(u64) -> usize, duration| {
        let model = Model { ack_delay, jitter: 0.01, ..Model::default() };
        Simulation { source: texts(length), ..Simulation::of(model, paced(50.0, duration)) }
    };
    for (runs, expected, words) in [
        (
            vec![run(0.2, |_| 187, 10.0), run(0.1, |_| 187, 10.0)],
            ["", "2", ""],
            "none is clearly the cheapest",
        ),
        (
            vec![run(0.2, |_| 487, 10.0), run(0.21, |_| 187, 10.0)],
            ["2", "", ""],
            "59% less than grpc-json #1",
        ),
        (vec![run(0.2, |_| 487, 2.0), run(0.1, |_| 187, 2.0)], ["2", "", ""], "too short to name a quickest"),
        (
            vec![run(0.2, |_| 487, 10.0), run(0.2, |_| 187, 10.0), run(0.1, |_| 188, 10.0)],
            ["23", "3", ""],
            "grpc-json #2 and grpc-json #3 are the cheapest",
        ),
    ] {
        let answer = compared(runs);
        assert_eq!(named(&answer), expected, "{answer}");
        assert!(answer["text"].as_str().unwrap().contains(words), "{answer}");
    }
}

#[test]
fn at_full_speed_only_a_higher_capacity_is_the_highest() {
    let run = |capacity, stall| {
        let load = Load { rate: Rate::Max, ..paced(0.0, 10.0) };
        let model = Model { capacity, stall, ..Model::default() };
        Simulation { source: texts(|_| 20_000), ..Simulation::of(model, load) }
    };
    for (capacity, stall, highest) in
        [(1000.0, 0.0..0.0, "2"), (520.0, 0.0..0.0, ""), (500.0, 3.0..12.0, ""), (500.0, 0.0..9.0, "")]
    {
        let answer = compared([run(500.0, 0.0..0.0), run(capacity, stall)]);
        assert_eq!(named(&answer), ["", "", highest], "{answer}");
    }
}

#[test]
fn a_run_with_stages_speaks_of_the_highest_rate_that_it_held() {
    let stage = |from, to| Stage { duration: seconds(10.0), from, to };
    let stages = vec![stage(0.0, 50.0), stage(50.0, 50.0), stage(80.0, 80.0), stage(200.0, 200.0)];
    let model = Model { capacity: 100.0, ..Model::default() };
    let answer =
        answer(&Document::run(Simulation::of(model, Load { stages, ..Load::default() }).run().report));
    let expected = "sustained 80 rows/s over grpc-json for 10s, with 99% of rows durable within 1";
    assert!(answer["text"].as_str().unwrap().contains(expected), "{answer}");
    assert!(answer["text"].as_str().unwrap().ends_with("The stage at 200 rows/s was not held."), "{answer}");
    assert_eq!(answer["costs"][0]["eps"], json!(80.0));
}
