//! `distribution: {kind: quantiles}`: any shape, as steps between rising values.

use serde_json::Value;

use super::options::{Options, float};
use crate::Quantiles;

const MAX_VALUES: usize = 10_000;

/// `in_units` turns a value into the figure that the column counts.
pub fn read(options: &mut Options, in_units: impl Fn(f64) -> f64) -> Option<Quantiles> {
    let numbers = |value: &Value| value.as_array()?.iter().map(float).collect::<Option<Vec<f64>>>();
    options.need(&["values"]);
    options.allow(["weights"]);
    let expected = format!("a list of 2 to {MAX_VALUES} numbers, none below the one before it");
    let values = options.get("values", &expected, |value| {
        numbers(value).filter(|values| (2..=MAX_VALUES).contains(&values.len()) && values.is_sorted())
    })?;
    let steps = values.len() - 1;
    let weights = options.weights(steps, "step from a value to the next").unwrap_or(vec![1.0; steps]);
    if !weights.iter().sum::<f64>().is_normal() {
        options.report("weights", "must add up to a finite number above 0");
    }
    Some(Quantiles { values: values.into_iter().map(in_units).collect(), weights: weights.into() })
}
