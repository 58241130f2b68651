//! The options that learned schemas use, as a user writes them.

use super::*;
use crate::support::Outcome;

fn generate(options: &str) -> Outcome {
    let folder = Folder::new();
    folder.write("schema.yaml", format!("columns: [{{name: it, {options}}}]"));
    folder.feeder("generate --schema-file schema.yaml --seed 1 --count 2000").run()
}

fn values(options: &str) -> Vec<Value> {
    generate(options).exits(0).json_lines().iter().map(|row| row["it"].clone()).collect()
}

#[track_caller]
fn assert_share(values: &[Value], expected: f64, counts: impl Fn(&Value) -> bool) {
    let share = values.iter().filter(|it| counts(it)).count() as f64 / values.len() as f64;
    assert!((share - expected).abs() < 0.04, "{share} is not {expected}");
}

#[test]
fn quantiles_give_each_step_its_weight() {
    let numbers =
        values("type: int, distribution: {kind: quantiles, values: [-5, -5, 100, 200], weights: [1, 0, 3]}");
    assert_share(&numbers, 0.25, |it| *it == -5);
    assert_share(&numbers, 0.375, |it| (100..=150).contains(&it.as_i64().unwrap()));
    assert!(numbers.iter().all(|it| *it == -5 || (100..=200).contains(&it.as_i64().unwrap())));
}

#[test]
fn lengths_follow_their_distribution_within_their_bounds() {
    let lengths = "length_distribution: {kind: quantiles, values: [2, 2, 900]}, max_length: 40";
    each(["type: string", "type: string, alphabet: äö", "type: array, element: int"], |column| {
        let length =
            |it: &Value| it.as_str().map_or_else(|| it.as_array().unwrap().len(), |it| it.chars().count());
        let values = values(&format!("{column}, {lengths}"));
        assert_share(&values, 0.5, |it| length(it) == 2);
        assert_share(&values, 0.48, |it| length(it) == 40);
    });
}

#[test]
fn a_mix_draws_each_part_by_its_weight() {
    let texts = values(
        "type: string, nullable: true, null_probability: 0.2, mix: [{choices: [none]}, \
         {pattern: 'A-?#', alphabet: xy, weight: 2}, {format: uuid, pool: {size: 7}}]",
    );
    let starts = |it: &Value, start: &str| it.as_str().is_some_and(|it| it.starts_with(start));
    assert_share(&texts, 0.2, Value::is_null);
    assert_share(&texts, 0.2, |it| *it == "none");
    assert_share(&texts, 0.4, |it| starts(it, "A-x") || starts(it, "A-y"));
    assert_eq!(texts.iter().collect::<HashSet<_>>().len(), 1 + 1 + 20 + 7);
}

#[test]
fn a_pool_is_picked_from_by_its_distribution() {
    let numbers = values("type: int, sequence: {start: 10}, pool: {size: 3, distribution: {kind: zipf}}");
    for (number, share) in [(10, 6.0), (11, 3.0), (12, 2.0)] {
        assert_share(&numbers, share / 11.0, |it| *it == number);
    }
}

#[test]
fn mistakes_in_them_are_named() {
    let mistakes = [
        ("type: int, distribution: {kind: quantiles, values: [2, 1]}", "none below the one before it"),
        ("type: int, distribution: {kind: quantiles, values: [1, 2], weights: [0]}", "must add up"),
        ("type: int, distribution: {kind: quantiles, values: [1, 2], weights: [1, 1]}", "one for each step"),
        ("type: string, length_distribution: {kind: zipf}", "cannot be zipf"),
        ("type: string, mix: []", "`mix` must be a list"),
        ("type: string, mix: [{patern: '#'}]", "`mix.1.patern` is not an option; did you mean `pattern`?"),
        ("type: string, mix: [{mix: [{}]}]", "`mix.1.mix` has no effect"),
        ("type: string, mix: [{choices: [a, null]}]", "cannot give nulls"),
        ("type: string, mix: [{weight: 0}]", "add up"),
        ("type: timestamp, pool: {size: 3}", "change with the row's time"),
        ("type: string, pool: {size: 3}, unique: true", "`unique` cannot hold"),
        ("type: string, pattern: '?', alphabet: aa", "ASCII characters that all differ"),
    ];
    each(mistakes, |(options, problem)| _ = generate(options).exits(2).says(problem));
}
