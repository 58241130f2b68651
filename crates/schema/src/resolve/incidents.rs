//! What incidents do to a table's values: their `where`, and the options in their `set`.

use zerobus_feeder_base::problems::Problems;

use super::cases;
use super::draw::Placement;
use super::names::{Names, each_column, with_advice};
use super::options::Options;
use crate::{Column, Formula, Path, Recipe};

/// The column's recipe in each incident that sets it.
pub fn recipes(options: &mut Options, column: &Column, place: Placement) -> Vec<(usize, Recipe)> {
    let (path, mut recipes) = (place.scope.path.join("."), Vec::new());
    for (index, incident) in place.scope.names.surroundings.incidents.iter().enumerate() {
        for (_, changes) in incident.set.iter().filter(|(name, _)| name.eq_ignore_ascii_case(&path)) {
            let key = format!("incidents.{}.set", incident.name);
            match changes.as_object() {
                Some(changes) => recipes.push((index, cases::recipe(options, &key, changes, column, place))),
                None => options.refuse(&key, "options, such as {choices: [failed]} or {min: 80}", changes),
            }
        }
    }
    recipes
}

/// Compiles the `where` of each incident, and checks that it sets only columns that exist.
pub fn filters(names: Names, problems: &mut Problems) -> Vec<Option<Formula>> {
    let mut filters = Vec::new();
    for incident in &names.surroundings.incidents {
        let mut paths = Vec::new();
        each_column(names.row, &mut Path::new(), &mut |_, path| paths.push(path.join(".")));
        for name in incident.set.keys().filter(|name| !paths.contains(&name.to_ascii_lowercase())) {
            let column = with_advice(name, paths.iter().map(String::as_str));
            problems
                .push_at("", format_args!("`incidents.{}.set`: there is no column {column}", incident.name));
        }
        let place = format!("`incidents.{}.where`", incident.name);
        filters.push(incident.filter.as_deref().and_then(|text| names.condition(text, &place, problems)));
    }
    filters
}
