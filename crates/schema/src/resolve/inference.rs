//! Gives each column without a `type` that of its `expr` or `references`.

use std::collections::BTreeMap;

use zerobus_feeder_base::problems::Problems;

use super::cycles::{self, MAX_CHAIN};
use super::names::{Found, Names, Scope, each_column, expression_text};
use super::references::Target;
use crate::{Column, DataType, Layout, OperandValue, Path, Reference, Surroundings};

/// Returns whether every column has a type now. If not, `problems` says why.
pub fn infer_types(
    row: &mut Column,
    references: &[Reference],
    surroundings: &Surroundings,
    problems: &mut Problems,
) -> bool {
    // Columns stand in any order, so each round settles those whose inputs have a type by then.
    for round in 0..=MAX_CHAIN {
        let (mut settled, mut waiting, mut mistakes) = (Vec::new(), BTreeMap::new(), Vec::new());
        let names = Names { row, references, surroundings };
        each_column(row, &mut Path::new(), &mut |column, path| match column
            .is_untyped
            .then(|| infer(column, Scope { names, path }))
        {
            Some(Inferred::Type(data_type)) => settled.push((path.clone(), data_type)),
            Some(Inferred::Awaits(other)) => _ = waiting.insert(path.clone(), vec![other]),
            Some(Inferred::Mistake(problem)) => mistakes.push((path.join("."), problem)),
            None => {}
        });
        if settled.is_empty() || round == MAX_CHAIN {
            // A reference to no table has been reported, and is not reported again as an unknown name.
            if problems.0.is_empty() {
                mistakes.iter().for_each(|(path, problem)| problems.push_at(path, problem));
            }
            cycles::report(&waiting, problems);
            let is_done = settled.is_empty() && waiting.is_empty() && mistakes.is_empty();
            if !is_done && problems.0.is_empty() {
                problems.push_at("", cycles::too_long());
            }
            return is_done;
        }
        settled.into_iter().for_each(|(path, data_type)| give_type(row, &path, &data_type));
    }
    false
}

enum Inferred {
    Type(DataType),
    /// The type of this column comes first.
    Awaits(Path),
    Mistake(String),
}

fn infer(column: &Column, scope: Scope) -> Inferred {
    let (key, text) = match column.options.get("expr") {
        Some(expr) => ("expr", expression_text(expr)),
        None => ("references", Target::of(&column.options).map(|target| target.expression())),
    };
    let Some(text) = text else { return Inferred::Mistake(format!("`{key}` must be text")) };
    let (mut awaited, mut inputs) = (None, Vec::new());
    let compiled = scope.compile(&text, &mut |Found { operand, column, .. }| {
        if let (OperandValue::Column(path), Some(column)) = (&operand.value, *column) {
            let mut note = |part: &Column, path: &Path| {
                inputs.push(part.data_type.clone());
                awaited = awaited.take().or(part.is_untyped.then(|| path.clone()));
            };
            note(column, path);
            each_column(column, &mut path.clone(), &mut note);
        }
        if awaited.is_some() { Err(String::new()) } else { Ok(()) }
    });
    match (awaited, compiled) {
        (Some(path), _) => Inferred::Awaits(path),
        (None, Err(problem)) => Inferred::Mistake(format!("`{key}` cannot be used: {problem}")),
        (None, Ok(formula)) => {
            let result = formula.expression.data_type();
            let nested = || inputs.into_iter().find(|input| Layout::Generated.data_type(input) == *result);
            match Layout::scalar_of(result).or_else(nested) {
                Some(data_type) => Inferred::Type(data_type),
                None => Inferred::Mistake(format!("`{key}` does not tell the column's type; add `type`")),
            }
        }
    }
}

fn give_type(owner: &mut Column, path: &[String], data_type: &DataType) {
    let Some((name, rest)) = path.split_first() else {
        (owner.data_type, owner.is_untyped) = (data_type.clone(), false);
        // The parts of a copied struct or array are never drawn, and their options belong to the original.
        return owner.parts_mut().into_iter().for_each(clear_options);
    };
    let named = owner.parts_mut().into_iter().filter(|part| part.name.eq_ignore_ascii_case(name));
    named.for_each(|part| give_type(part, rest, data_type));
}

fn clear_options(column: &mut Column) {
    column.options.clear();
    column.hidden.clear();
    column.parts_mut().into_iter().for_each(clear_options);
}
