//! `pool`: so many values are drawn once, and rows pick among them.

use super::numbers::distribution;
use super::options::Options;
use crate::{Bounds, Draw, Numbers, Shape};

/// Makes `draw` that of a pool's values, if the options ask for one. `moves` is whether time changes its values.
pub fn read(options: &mut Options, draw: Draw, moves: bool) -> Draw {
    let picks = options.object("pool", |options| {
        options.need(&["size"]);
        let shape = options.object("distribution", |it| distribution(it, 1.0)).unwrap_or(Shape::Uniform);
        let bounds = Bounds { min: 1, max: options.whole("size", 1, i64::MAX)? };
        Some(Numbers { bounds, shape, anomaly: None })
    });
    let Some(picks) = picks else { return draw };
    if moves {
        options.report("pool", "cannot hold values that change with the row's time; remove it");
    } else if draw.label().is_some() {
        options.report("pool", "would part the value from the others of its `of`; use `per_entity`");
    }
    Draw::Pool { draw: draw.into(), picks }
}
