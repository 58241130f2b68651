//! Operations that choose one of their arguments. All arguments are computed, which is safe since none can fail.

use super::cast::unify;
use super::column::Columns;
use super::compare::{self, EQUAL, compare, condition, connect, is_null};
use super::node::{Built, Node, Refusal};
use super::types::Type;

/// Takes pairs of a condition and a result, and then the result for all other rows.
pub fn case(arguments: &[Node]) -> Built {
    let (pairs, otherwise) = arguments.as_chunks::<2>();
    let results: Vec<_> = pairs.iter().map(|[_, result]| result).chain(otherwise).cloned().collect();
    let (mut nodes, common) = unify(&results).map_err(|_| {
        let mut types: Vec<_> =
            results.iter().map(Node::data_type).filter(|one| **one != Type::Null).collect();
        types.dedup();
        let types: Vec<_> = types.iter().take(8).map(ToString::to_string).collect();
        format!("the results have no type in common ({}); CAST them to one", types.join(", "))
    })?;
    let count = nodes.len();
    for [test, _] in pairs {
        nodes.push(condition(test)?);
    }
    Ok(Node::call(common, &nodes, move |columns| {
        let mut choices = vec![count as u16 - 1; columns.rows];
        for branch in (0..count - 1).rev() {
            columns
                .rows_with(count + branch, true)
                .set_indices()
                .for_each(|row| choices[row] = branch as u16);
        }
        Columns { arrays: &columns.arrays[..count], rows: columns.rows }.pick(&choices)
    }))
}

/// As [`case`], after a value that the first of each pair is compared with.
pub fn case_of(arguments: &[Node]) -> Built {
    let mut branches = arguments[1..].to_vec();
    for [test, _] in branches.as_chunks_mut::<2>().0 {
        *test = compare(EQUAL, &arguments[0], test)?;
    }
    case(&branches)
}

pub fn coalesce(arguments: &[Node]) -> Built {
    let (nodes, _) = unify(arguments)?;
    let mut branches = Vec::new();
    for node in &nodes[..nodes.len() - 1] {
        branches.extend([compare::not(&is_null(node))?, node.clone()]);
    }
    branches.extend(nodes.last().cloned());
    case(&branches)
}

/// `least` or `greatest`, by the outcome with which a value beats another. Nulls are skipped.
pub fn extreme(arguments: &[Node], beats: u8) -> Built {
    let (nodes, common) = unify(arguments)?;
    if common != Type::String && arguments.iter().any(|node| *node.data_type() == Type::String) {
        return Err(Refusal::Types);
    }
    if let [only] = &nodes[..] {
        return Ok(only.clone());
    }
    // By halves, so that a long list does not make a deep graph.
    let (first, second) = nodes.split_at(nodes.len() / 2);
    let (first, second) = (extreme(first, beats)?, extreme(second, beats)?);
    case(&[connect(&[is_null(&first), compare(beats, &second, &first)?], true)?, second, first])
}
