//! `mix`: each value is drawn in one of several ways, by weight.

use zerobus_feeder_schema::Draw;

use super::cases::Alternatives;
use super::choices::Weights;
use super::formula::with_nulls;
use super::{ColumnFn, Context, FillFn};

pub fn fill(context: Context, parts: &[Draw], weights: &[f64]) -> FillFn {
    let column = |part: &Draw| -> ColumnFn {
        let fill = context.fill(part);
        Box::new(move |frame| fill(frame, None))
    };
    let alternatives = Alternatives::new(context, parts.iter().map(column).collect());
    let (seed, weights) = (context.seed.child("mix"), Weights::new(weights));
    Box::new(move |frame, nulls| {
        let chosen = Vec::from_iter(frame.iter().map(|cell| weights.index(&mut cell.random(seed))));
        with_nulls(alternatives.draw(frame, &chosen), nulls)
    })
}
