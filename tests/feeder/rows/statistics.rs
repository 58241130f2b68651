//! Values follow their distributions and are independent. The seeds are fixed; each bound is about four
//! standard errors wide, so that a sound change to the generator passes too.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{NOW, batch, column, drawn, number, schema};

const COUNT: usize = 20_000;

fn numbers(options: Value) -> Vec<f64> {
    drawn(options, COUNT).iter().map(number).collect()
}

#[track_caller]
fn assert_share<T>(values: &[T], expected: f64, counts: impl Fn(&T) -> bool) {
    let share = values.iter().filter(|value| counts(value)).count() as f64 / values.len() as f64;
    let error = (expected * (1.0 - expected) / values.len() as f64).sqrt();
    assert!((share - expected).abs() <= 4.0 * error, "a share of {share}, not {expected}");
}

/// Pearson's test that the `buckets` different values are equally likely.
#[track_caller]
fn assert_even(buckets: usize, values: impl Iterator<Item = usize>) {
    let mut counts = vec![0.0; buckets];
    values.for_each(|value| counts[value] += 1.0);
    let expected = counts.iter().sum::<f64>() / buckets as f64;
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    let freedom = (buckets - 1) as f64;
    assert!(
        (statistic - freedom).abs() < 4.5 * (2.0 * freedom).sqrt(),
        "chi-squared {statistic} of {freedom}"
    );
}

/// Both hold numbers from 0 to 15.
#[track_caller]
fn assert_independent(first: &[Value], second: &[Value]) {
    assert_even(
        256,
        first.iter().zip(second).map(|(first, second)| (16.0 * number(first) + number(second)) as usize),
    );
}

#[test]
fn columns_rows_elements_and_neighbouring_seeds_are_independent() {
    let digit = |name| json!({"name": name, "type": "int", "min": 0, "max": 15});
    let list = json!({"name": "list", "type": "array", "length": 2, "element": {"type": "int", "min": 0, "max": 15}});
    let schema = schema(json!([digit("c1"), digit("c2"), list]));
    let (rows, next_seed) = (batch(&schema, 0, COUNT), batch(&schema, 1, COUNT));
    let (first, lists) = (column(&rows, "c1"), column(&rows, "list"));
    let element = |index: usize| lists.iter().map(|list| list[index].clone()).collect::<Vec<_>>();
    assert_independent(&first, &column(&rows, "c2"));
    assert_independent(&first, &first[1..]);
    assert_independent(&first, &first[256..]);
    assert_independent(&first, &column(&next_seed, "c1"));
    assert_independent(&first[1..], &column(&next_seed, "c1"));
    assert_independent(&element(0), &element(1));
    assert_independent(&element(1), &element(0)[1..]);
}

#[test]
fn the_characters_of_a_string_are_even_and_independent() {
    let texts = drawn(json!({"type": "string", "length": 10, "alphabet": "0123456789"}), COUNT);
    let digit = |text: &Value, place: usize| usize::from(text.as_str().unwrap().as_bytes()[place] - b'0');
    for place in 0..9 {
        assert_even(100, texts.iter().map(|text| 10 * digit(text, place) + digit(text, place + 1)));
    }
    assert_even(
        9,
        drawn(json!({"type": "string"}), COUNT).iter().map(|text| text.as_str().unwrap().len() - 8),
    );
}

#[test]
fn ids_do_not_repeat_across_rows_columns_or_elements() {
    for id in [
        json!({"type": "string", "format": "uuid"}),
        json!({"type": "long", "min": i64::MIN, "max": i64::MAX}),
    ] {
        let named = |name: &str| {
            let mut column = id.clone();
            column["name"] = name.into();
            column
        };
        let list = json!({"name": "list", "type": "array", "length": 3, "element": id});
        let rows = batch(&schema(json!([named("a"), named("b"), list])), 7, COUNT);
        let elements = column(&rows, "list").into_iter().flat_map(|list| list.as_array().unwrap().clone());
        let ids: HashSet<Value> = elements.chain(column(&rows, "a")).chain(column(&rows, "b")).collect();
        assert_eq!(ids.len(), 5 * COUNT);
    }
}

#[test]
fn even_ranges_include_both_ends() {
    let assert_steps = |options, min: f64, step: f64, count| {
        assert_even(count, numbers(options).iter().map(|value| ((value - min) / step).round() as usize));
    };
    assert_steps(json!({"type": "byte", "min": -128, "max": 127}), -128.0, 1.0, 256);
    assert_steps(json!({"type": "decimal(3,2)", "min": -0.25, "max": 0.24}), -0.25, 0.01, 50);
    assert_steps(json!({"type": "int", "choices": [10, 20, 30, 40, 50, 60, 70]}), 10.0, 10.0, 7);
}

#[test]
fn the_widest_ranges_are_covered_evenly() {
    let nines = "9".repeat(38);
    for (options, max) in [
        (json!({"type": "long", "min": i64::MIN, "max": i64::MAX}), i64::MAX as f64),
        (json!({"type": "decimal(38,0)", "min": format!("-{nines}"), "max": nines}), 1e38),
        (json!({"type": "double", "min": -1.7e308, "max": 1.7e308}), 1.7e308),
    ] {
        assert_even(20, numbers(options).iter().map(|value| (10.0 + value / max * 10.0) as usize));
    }
}

#[test]
fn probabilities_and_weights_are_kept() {
    let flags = drawn(
        json!({"type": "boolean", "true_probability": 0.9, "nullable": true, "null_probability": 0.25}),
        COUNT,
    );
    assert_share(&flags, 0.25, Value::is_null);
    assert_share(&flags, 0.75 * 0.9, |flag| flag == true);

    let weights = [0.0, 5.0, 0.1, 3.0, 1.9, 0.0];
    let chosen = numbers(json!({"type": "int", "choices": [0, 1, 2, 3, 4, 5], "weights": weights}));
    for (choice, weight) in weights.into_iter().enumerate() {
        assert_share(&chosen, weight / 10.0, |&value| value == choice as f64);
    }
}

#[test]
fn distributions_have_their_quantiles() {
    let shaped =
        |kind, shape| numbers(json!({"type": kind, "min": -1000, "max": 9000, "distribution": shape}));
    for kind in ["double", "decimal(9,3)"] {
        let normal = shaped(kind, json!({"kind": "normal", "mean": 50, "stddev": 10}));
        let lognormal = shaped(kind, json!({"kind": "lognormal", "median": 20, "sigma": 0.5}));
        for (deviations, share) in [(-2.0, 0.02275), (0.0, 0.5), (1.0, 0.84134)] {
            assert_share(&normal, share, |&value| value < 50.0 + 10.0 * deviations);
            assert_share(&lognormal, share, |&value| value < 20.0 * f64::exp(0.5 * deviations));
        }
        let exponential = shaped(kind, json!({"kind": "exponential", "mean": 30}));
        for means in [0.1, 1.0, 4.0] {
            assert_share(&exponential, f64::exp(-means), |&value| value > 30.0 * means);
        }
    }
}

#[test]
fn a_distribution_is_held_within_its_bounds() {
    let values = numbers(
        json!({"type": "int", "min": -3, "max": 3, "distribution": {"kind": "normal", "mean": 0, "stddev": 2.5}}),
    );
    assert_share(&values, 0.15866, |&value| value == 3.0);
    assert_share(&values, 0.15866, |&value| value == -3.0);
    assert_share(&values, 1.0, |value| value.abs() <= 3.0);
}

#[test]
fn zipf_ranks_have_their_weights_however_many_there_are() {
    for (ranks, exponent) in [(5, 2.0), (129, 0.1), (50_000, 0.5), (50_000, 1.0), (50_000, 1.3)] {
        let values = numbers(
            json!({"type": "int", "min": 1, "max": ranks, "distribution": {"kind": "zipf", "exponent": exponent}}),
        );
        let weight_up_to =
            |last: u32| (1..=last.min(ranks)).map(|rank| f64::from(rank).powf(-exponent)).sum::<f64>();
        for rank in [1, 2, 128, 129, 2_000, 30_000] {
            assert_share(&values, weight_up_to(rank) / weight_up_to(ranks), |&value| {
                value <= f64::from(rank)
            });
        }
    }
}

#[test]
fn anomalies_and_late_rows_come_as_often_as_asked() {
    let values = numbers(
        json!({"type": "int", "min": 0, "max": 9, "anomaly": {"probability": 0.05, "min": 100, "max": 101}}),
    );
    assert_share(&values, 0.95, |&value| value <= 9.0);
    assert_share(&values, 0.025, |&value| value == 101.0);

    let seconds_off = |options| {
        let off = |(row, time): (usize, f64)| (time - NOW as f64) / 1e6 - row as f64;
        numbers(options).into_iter().enumerate().map(off).collect::<Vec<_>>()
    };
    let late = seconds_off(json!({"type": "timestamp", "late": {"probability": 0.1, "seconds": 600}}));
    assert_share(&late, 0.9, |&off| off == 0.0);
    assert_share(&late, 0.05, |off| (-600.0..-300.0).contains(off));
    let jittered = seconds_off(json!({"type": "timestamp", "offset_seconds": 100, "jitter_seconds": 5}));
    assert_even(10, jittered.iter().map(|off| (off - 95.0) as usize));
}
