//! `references`: gathers the rows of other tables that a table's columns pick.

use std::collections::HashMap;

use super::names::{Names, Scope, each_column, with_advice};
use super::numbers::distribution;
use super::options::{Diagnostics, Options};
use crate::{Column, Path, RawOptions, Reference, Shape, Surroundings};

pub const OPTIONS: [&str; 3] = ["references", "as", "distribution"];

/// `references: TABLE.COLUMN`, and the name of the picked row.
pub struct Target<'a> {
    table: &'a str,
    column: &'a str,
    pub name: &'a str,
}

impl<'a> Target<'a> {
    pub fn of(options: &'a RawOptions) -> Option<Self> {
        let (table, column) = options.get("references")?.as_str()?.split_once('.')?;
        let name = options.get("as").and_then(|name| name.as_str()).unwrap_or(table);
        Some(Self { table: table.trim(), column: column.trim(), name: name.trim() })
    }

    /// The expression that gives the column's value.
    pub fn expression(&self) -> String {
        let quoted = [self.name].into_iter().chain(self.column.split('.')).map(crate::quote_identifier);
        quoted.collect::<Vec<_>>().join(".")
    }
}

pub fn declared(row: &Column, surroundings: &Surroundings, diagnostics: &mut Diagnostics) -> Vec<Reference> {
    let (mut references, mut taken) = (Vec::<Reference>::new(), HashMap::new());
    each_column(row, &mut Path::new(), &mut |column, path| {
        if column.options.get("references").is_none_or(|value| value.is_null()) {
            return;
        }
        let place = path.join(".");
        let mut options = Options::new(&column.options, &place, diagnostics);
        let scope = Scope { names: Names { row, references: &[], surroundings }, path };
        let Some((reference, target)) = read(&mut options, scope) else { return };
        let value = (reference.path.clone(), target.column.to_ascii_lowercase());
        if let Some(other) = taken.insert(value, place.clone()) {
            let problem =
                format!("would repeat `{other}`; to pick another row, add `as: NAME` to one of them");
            return options.report("references", problem);
        }
        let Some(known) = references.iter_mut().find(|known| known.path == reference.path) else {
            return references.push(reference);
        };
        let has_one_shape =
            [&known.shape, &reference.shape].contains(&&Shape::Uniform) || known.shape == reference.shape;
        if known.table != reference.table || known.per_entity != reference.per_entity || !has_one_shape {
            let problem = format!(
                "picks `{}` in another way than an earlier column does; make them agree, or add `as: NAME`",
                target.name
            );
            options.report("references", problem);
        } else if known.shape == Shape::Uniform {
            known.shape = reference.shape;
        }
    });
    references
}

fn read<'a>(options: &mut Options<'a>, scope: Scope) -> Option<(Reference, Target<'a>)> {
    let written = options.written();
    let target = options.get("references", "TABLE.COLUMN, such as customers.id", |_| Target::of(written))?;
    options.text("as");
    let (table, tables) = (target.table.to_ascii_lowercase(), &scope.names.surroundings.tables);
    if scope.names.surroundings.table(&table).is_none() {
        let known = tables.iter().map(|(name, _)| name.as_str());
        options.report(
            "references",
            format_args!("needs a scenario with the table {}", with_advice(&table, known)),
        );
        return None;
    }
    let reference = Reference {
        path: [scope.collection(), &[target.name.to_ascii_lowercase()]].concat(),
        table,
        shape: options.object("distribution", |options| distribution(options, 1.0)).unwrap_or(Shape::Uniform),
        per_entity: written.get("per_entity").is_some_and(|flag| *flag == true),
    };
    Some((reference, target))
}
