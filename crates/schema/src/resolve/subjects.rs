//! `of`: the label under which several columns describe one person, place or product.

use std::collections::HashMap;

use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::excerpt;

use super::options::Options;
use crate::placed::Placed;
use crate::{Axis, Draw};

pub const AXES: [(&str, Axis); 2] = [("latitude", Axis::Latitude), ("longitude", Axis::Longitude)];

pub fn label(options: &mut Options) -> Option<String> {
    options.get("of", "a label such as customer", |value| {
        Some(value.as_str()?.trim().to_lowercase()).filter(|label| !label.is_empty())
    })
}

/// Reads the `format` of a number that has so many digits, of which `places` follow the point.
pub fn coordinate(options: &mut Options, digits: u8, places: u8) -> Option<Draw> {
    let axis = options.keyword("format", &AXES)?;
    let needed = if axis == Axis::Latitude { 2 } else { 3 };
    if digits - places < needed {
        options.report("format", format_args!("needs {needed} digits before the point, as in decimal(9,6)"));
    }
    Some(Draw::Coordinate { axis, places, of: label(options) })
}

/// Columns with one label agree only if they are drawn for the same thing: the row, its entity or an entry.
pub fn check(columns: &[Placed], problems: &mut Problems) {
    let mut first_uses = HashMap::new();
    for placed in columns {
        let mut uses =
            placed.column.recipes().filter_map(|it| Some((it.draw.label()?, placed.is_per_entity(it))));
        let conflict = uses.find_map(|(label, per_entity)| {
            let (first, first_per_entity) = *first_uses.entry(label).or_insert((placed, per_entity));
            let advice = if first.collection != placed.collection {
                "each entry of an array or map describes its own, so use another label"
            } else if first_per_entity != per_entity {
                "make both `per_entity` or neither, or use another label"
            } else {
                return None;
            };
            Some(format!("`of: {}` cannot agree with `{}`; {advice}", excerpt(label, 60), first.path))
        });
        if let Some(problem) = conflict {
            problems.push_at(&placed.path, problem);
        }
    }
}
