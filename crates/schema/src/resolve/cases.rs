//! `cases`: other options for a column, chosen by what a sibling drew.

use std::collections::HashMap;

use serde_json::Value;
use zerobus_feeder_base::text::{closest, excerpt};

use super::draw::{self, DRAW_OPTIONS, Placement};
use super::options::Options;
use crate::{Cases, Column, Draw, RawOptions, Recipe};

/// Each case is resolved with all of its column's options, so their number multiplies the work.
const MAX_CASES: usize = 200;
const MAX_FOLLOWED_CHOICES: usize = 1_000;
/// About what a column without options takes in a schema file.
const BARE_COLUMN_BYTES: usize = 50;

/// The bytes of JSON that cases would add if each were written in full, for a column of which there are
/// `copies` already. Each case repeats its column's options and parts, so cases within cases multiply.
pub fn expanded_bytes(column: &Column, copies: usize) -> usize {
    let cases = column.options.get("cases").and_then(|cases| cases["when"].as_object());
    let copies = copies.saturating_mul(1 + cases.map_or(0, |cases| cases.len().min(MAX_CASES)));
    let repeated = column.options.iter().filter(|(key, _)| copies > 1 && *key != "cases");
    let own = BARE_COLUMN_BYTES + repeated.map(|(_, value)| value.to_string().len()).sum::<usize>();
    let parts = column.parts().into_iter().map(|part| expanded_bytes(part, copies));
    parts.fold(own.saturating_mul(copies - 1), usize::saturating_add)
}

/// Reads a column's `cases`. `siblings` have their recipes already; one with cases itself cannot be named.
pub fn read(options: &mut Options, column: &Column, siblings: &[Column], place: Placement) -> Option<Cases> {
    options.need(&["column", "when"]);
    let name = options.text("column");
    let when = options.get("when", &format!("an object of at most {MAX_CASES} cases"), |when| {
        when.as_object().filter(|when| when.len() <= MAX_CASES)
    });
    let (followed, choices) = followed(options, name?, siblings)?;

    let mut recipes = Vec::new();
    let mut by_label = HashMap::new();
    for (label, case) in when? {
        let key = format!("when.{}", excerpt(label, 40));
        if !choices.contains(label) {
            if label != "description" && label != "comment" {
                let hint = closest(label, choices.iter().map(String::as_str))
                    .map(|meant| format!("; did you mean \"{}\"?", excerpt(meant, 40)));
                let hint = hint.unwrap_or_default();
                options.report(&key, format_args!("is not among the choices of `{followed}`{hint}"));
            }
        } else if let Some(case) = case.as_object() {
            by_label.insert(label, recipes.len());
            recipes.push(recipe(options, &key, case, column, place));
        } else {
            options.refuse(&key, "an object of options", case);
        }
    }
    let by_choice = choices.iter().map(|choice| by_label.get(choice).copied()).collect();
    Some(Cases { column: followed, recipes, by_choice, otherwise: Box::new(column.recipe.clone()) })
}

/// The name of the sibling that decides, and its choices as keys of `when`.
fn followed(options: &mut Options, name: &str, siblings: &[Column]) -> Option<(String, Vec<String>)> {
    let shown = excerpt(name, 60);
    let Some(sibling) = Column::position(siblings, name).map(|index| &siblings[index]) else {
        options
            .report("column", format_args!("must name a column beside this one, and there is no `{shown}`"));
        return None;
    };
    let choices = sibling.options.get("choices").and_then(Value::as_array);
    let Some(choices) = choices.filter(|_| sibling.options.get("cases").is_none_or(Value::is_null)) else {
        options.report(
            "column",
            format_args!("must name a column with `choices` and no `cases`, unlike `{shown}`"),
        );
        return None;
    };
    if matches!(sibling.recipe.draw, Draw::Unique { .. }) {
        options.report("column", format_args!("cannot name `{shown}`, which is `unique`; use `expr`"));
        return None;
    }
    if choices.len() > MAX_FOLLOWED_CHOICES {
        options.report("column", format_args!("may have at most {MAX_FOLLOWED_CHOICES} choices"));
        return None;
    }
    let labels = choices.iter().filter(|choice| !choice.is_null()).map(|choice| match choice {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    });
    matches!(sibling.recipe.draw, Draw::Choices(_)).then(|| (sibling.name.clone(), labels.collect()))
}

/// The recipe of a case or an incident, which keeps those of the column's options that it does not replace.
pub fn recipe(
    options: &mut Options,
    key: &str,
    case: &RawOptions,
    column: &Column,
    place: Placement,
) -> Recipe {
    let mut merged = column.options.clone();
    merged.retain(|key, _| draw::keys().any(|known| known == key) && key != "cases");
    if DRAW_OPTIONS.iter().any(|key| case.contains_key(*key)) {
        merged.retain(|key, _| !DRAW_OPTIONS.contains(&key.as_str()) && key != "weights");
    }
    if ["min_length", "max_length", "length_distribution"].iter().any(|key| case.contains_key(*key)) {
        merged.shift_remove("length");
    }
    if ["references", "as"].iter().any(|key| case.contains_key(*key)) {
        options
            .report(key, "cannot pick another row; declare the reference on a column, and use it in `expr`");
    }
    merged.extend(case.clone());

    let mut options = options.within(key, &merged);
    let recipe = draw::recipe(&mut options, column, place);
    options.allow(["references", "as"]);
    options.allow(draw::keys().filter(|key| !case.contains_key(*key)));
    draw::finish(options, column);
    recipe
}
