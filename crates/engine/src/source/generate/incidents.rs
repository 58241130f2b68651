//! A column whose recipe is another one while an incident lasts.

use super::cases::Alternatives;
use super::{ColumnFn, Context};

pub fn apply(context: Context, usual: ColumnFn) -> ColumnFn {
    let recipes = &context.column.incident_recipes;
    if recipes.is_empty() {
        return usual;
    }
    let incidents = Vec::from_iter(recipes.iter().map(|(incident, _)| *incident));
    let others = recipes.iter().map(|(_, recipe)| context.compile(recipe));
    let alternatives = Alternatives::new(context, [usual].into_iter().chain(others).collect());
    Box::new(move |frame| match frame.latest_of(&incidents) {
        Some(chosen) => alternatives.draw(frame, &chosen),
        None => alternatives.draw_first(frame),
    })
}
