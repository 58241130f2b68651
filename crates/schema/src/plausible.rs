//! Picks options for the columns of a table's definition: by their names and comments, then by its constraints.

mod checks;
mod comment;
mod epoch;
mod keys;
mod name;
mod order;
mod partitions;
mod range;
mod related;
mod rules;
mod values;

use serde_json::json;
use zerobus_feeder_base::problems::Problems;

pub use self::name::NameWords;
use super::constraints::Constraints;
use super::{Column, Schema};

/// A schema of these columns, of which those at the positions `partitions` partition the table.
pub fn schema(
    table: &str,
    mut columns: Vec<Column>,
    partitions: &[usize],
    constraints: &Constraints,
    problems: Problems,
) -> Result<Schema, Problems> {
    let mut warnings = Problems::default();
    values::suggest_all(&mut columns, table, &mut warnings);
    let partitions = partitions::limit(&mut columns, partitions);
    let entities = related::choose_entity(&mut columns, table, &constraints.keys, &partitions);
    let mut hidden = keys::apply(&mut columns, constraints, &partitions, entities, &mut warnings);
    checks::apply(&mut columns, &constraints.checks, &partitions, &mut warnings);
    epoch::compute_where_needed(&mut columns, &mut hidden);

    let mut schema = Schema { hidden, ..Schema::unresolved(columns) };
    if schema.columns.iter().any(|column| column.options.contains_key("per_entity")) {
        schema.options.insert("entities".to_owned(), json!(entities));
    }
    Ok(Schema { warnings: warnings.0, ..schema.resolve(problems)? })
}
