//! `pool`: a cell picks a number, and takes the value that the row of that number would have.

use zerobus_feeder_schema::{Draw, Numbers};

use super::{Cell, Context, FillFn, numbers};

pub fn fill(context: Context, draw: &Draw, picks: &Numbers<i64>) -> FillFn {
    let picker = Context { seed: context.seed.child("pool"), ..context };
    let (picks, values) = (numbers::shaped(picker, &picks.shape, picks.bounds), context.fill(draw));
    Box::new(move |frame, nulls| {
        let picked = picks(frame).into_iter().map(|pick| Cell::of_row(pick.unsigned_abs() - 1, 0));
        values(&frame.with_cells(picked.collect()), nulls)
    })
}
