//! The options of a column of numbers: a few choices, ids, or a distribution.

use serde_json::{Value, json};

use super::field::{Cell, Field, Kind};
use super::personal::{Subject, is_frequent};
use super::quantiles::{self, MAX_SMALL_ID, blurred, may_be_exact, number, roundest};

const MAX_CHOICES: usize = 100;
/// Fewer values than this may all differ by chance.
pub const ENOUGH_TO_BE_UNIQUE: usize = 20;

/// `cells` are some of the field's, and none is null.
pub fn options(field: &Field, cells: &[Cell]) -> Value {
    let sorted = quantiles::sorted(cells.iter().filter_map(|it| it.value.number()));
    let (Some(&first), Some(&last)) = (sorted.first(), sorted.last()) else { return json!({}) };
    let runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
    // Whatever their column's name, long numbers of one size that keep coming back are ids.
    let look_like_ids = is_whole(field)
        && first * 10.0 > last
        && runs.len() * 2 <= sorted.len()
        && runs.iter().filter(|run| !may_be_exact(run[0])).count() * 2 > runs.len();
    let is_id = look_like_ids || (is_id(field) && last.abs().max(first.abs()) >= 100.0);
    let private = is_id || field.subject == Subject::Coordinate;
    let is_choice = |run: &&[f64]| is_frequent(run.len(), sorted.len()) && may_be_exact(run[0]);
    let choices = Vec::from_iter(runs.iter().copied().filter(is_choice));
    if !private && choices.len() <= MAX_CHOICES && choices.concat().len() * 200 >= sorted.len() * 199 {
        return choose(choices.iter().map(|run| (number(run[0]), run.len())).collect());
    }
    let is_sparse = last - first > 4.0 * runs.len() as f64 || runs.len() < ENOUGH_TO_BE_UNIQUE;
    let needs_pool = is_id && is_sparse && last >= MAX_SMALL_ID;
    // Other ids of the same size, which repeat as the sample's do.
    let Some(pool) =
        needs_pool.then(|| quantiles::pool(runs.iter().map(|run| run.len()).collect())).flatten()
    else {
        return distribution(field, &sorted, private);
    };
    if runs.len() < ENOUGH_TO_BE_UNIQUE {
        let near = |id: f64| number(roundest(id, id - id.abs() / 8.0, id + id.abs() / 8.0, 1.0));
        let values = [first - first.abs() / 4.0, last + last.abs() / 4.0].map(near);
        return json!({"distribution": {"kind": "quantiles", "values": values}, "pool": pool});
    }
    let mut options = distribution(field, &Vec::from_iter(runs.iter().map(|run| run[0])), private);
    options["pool"] = pool;
    options
}

fn distribution(field: &Field, sorted: &[f64], private: bool) -> Value {
    let places = places(field, sorted);
    let (sorted, unit) = (quantiles::trimmed(sorted), libm::pow(10.0, -f64::from(places)));
    let distribution = quantiles::distribution(sorted, unit, &|rank| blurred(sorted, rank, unit, private));
    let mut options = json!({"distribution": distribution});
    if field.kind == Kind::Float {
        options["precision"] = places.into();
    }
    options
}

/// The options of integers of which none repeats, unless that is by chance. Each of the field's cells stands for
/// `thinning` rows.
pub fn unique(field: &Field, thinning: f64) -> Option<Value> {
    let sorted = quantiles::sorted(field.cells.iter().filter_map(|it| it.value.number()));
    let (first, last, count) = (*sorted.first()?, *sorted.last()?, sorted.len() as f64);
    let expected_repeats = count * count / 2.0 / (last - first + 1.0);
    let is_unique = field.kind == Kind::Integer
        && sorted.len() >= ENOUGH_TO_BE_UNIQUE
        && (is_id(field) || expected_repeats >= 8.0)
        // Past 53 bits, neighbours may be the same float.
        && sorted.windows(2).all(|pair| pair[0] < pair[1] || pair[0].abs() > 9e15);
    let step = ((last - first) / (field.cells.len() as f64 * thinning)).round().max(1.0);
    let reach = ((last - first) / 200.0).max(2.0);
    let [low, high] = [first, last].map(|it| roundest(it, it - reach, it + reach, 1.0));
    // A sequence over a wide range would soon wrap around.
    is_unique.then(|| match step > 1e3 && high - low >= 1e9 && field.type_name == "long" {
        true => json!({"min": low as i64, "max": high as i64, "unique": true}),
        false => {
            let start = if first >= 0.0 { low.max(first.min(1.0)) } else { first };
            json!({"sequence": {"start": start as i64, "step": step as i64}})
        }
    })
}

/// `choices` and their `weights`, the most frequent first.
pub fn choose(mut counted: Vec<(Value, usize)>) -> Value {
    counted.sort_by_key(|(_, count)| usize::MAX - count);
    let (choices, weights): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
    if choices.len() == 1 {
        json!({"choices": choices})
    } else {
        json!({"choices": choices, "weights": weights})
    }
}

fn is_whole(field: &Field) -> bool {
    matches!(field.kind, Kind::Integer | Kind::Decimal { scale: 0 })
}

fn is_id(field: &Field) -> bool {
    is_whole(field)
        && matches!(field.subject, Subject::Id | Subject::Secret | Subject::Person(_) | Subject::Address)
}

/// How many decimal places all but a few of the numbers keep within.
fn places(field: &Field, numbers: &[f64]) -> u8 {
    match field.kind {
        Kind::Decimal { scale } => scale,
        Kind::Float => {
            let of =
                |number: &f64| number.to_string().split_once('.').map_or(0, |it| it.1.len().min(17)) as f64;
            let places = quantiles::sorted(numbers.iter().step_by(numbers.len() / 2000 + 1).map(of));
            places[places.len() * 19 / 20] as u8
        }
        _ => 0,
    }
}
