//! Comparisons, and logic with three values.

use std::cmp::Ordering;
use std::slice::from_ref;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;

use super::cast::{cast, implicit, operands, unify};
use super::column::{Columns, Value};
use super::math;
use super::node::{Built, Node, Refusal};
use super::types::Type;

// A comparison is the set of outcomes for which it holds.
pub const LESS: u8 = 1;
pub const EQUAL: u8 = 2;
pub const GREATER: u8 = 4;

pub fn compare(outcomes: u8, left: &Node, right: &Node) -> Built {
    let (left, right) =
        (whole_bound(left, right, outcomes, GREATER)?, whole_bound(right, left, outcomes, LESS)?);
    let (sides, common) = unify(&operands(&left, &right))?;
    let holds = move |order: Ordering| Some(outcomes >> (order as i8 + 1) & 1 == 1);
    fn ordered<T: Value + Ord>(
        sides: &[Node],
        holds: impl Fn(Ordering) -> Option<bool> + Send + Sync + 'static,
    ) -> Node {
        sides[0].zip(&sides[1], Type::Boolean, move |a: T, b: T| holds(a.cmp(&b)))
    }
    Ok(match common {
        Type::Null => Node::null(Type::Boolean),
        Type::Nested(_) => {
            return Err("structs, arrays and maps cannot be compared; compare their fields or sizes"
                .to_owned()
                .into());
        }
        Type::Boolean => ordered::<bool>(&sides, holds),
        Type::Decimal(..) => ordered::<i128>(&sides, holds),
        // NaN equals itself, and is greater than any number.
        Type::Float | Type::Double => sides[0].zip(&sides[1], Type::Boolean, move |a: f64, b: f64| {
            holds(a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())))
        }),
        Type::String | Type::Binary => Node::call(Type::Boolean, &sides, move |columns| {
            let (a, b) = (columns.bytes(0), columns.bytes(1));
            columns.collect(|row| holds(a(row).iter().cmp(b(row))))
        }),
        _ => ordered::<i64>(&sides, holds),
    })
}

/// Spark reads `count < 2.5` as `count < 3`, which is exact however many places the literal has. `above` is the
/// outcome in which `bound` is the greater.
fn whole_bound(bound: &Node, other: &Node, outcomes: u8, above: u8) -> Built {
    let is_order = outcomes & LESS == 0 || outcomes & GREATER == 0;
    match (bound.data_type(), other.data_type()) {
        (Type::Decimal(..), Type::Integer(_)) if bound.is_literal && is_order && outcomes != EQUAL => {
            let up = (outcomes & above == 0) != (outcomes & EQUAL == 0);
            math::round_towards(from_ref(bound), if up { 1 } else { -1 })
        }
        _ => Ok(bound.clone()),
    }
}

/// `<=>`, for which NULL equals NULL.
pub fn same(left: &Node, right: &Node) -> Built {
    let (sides, _) = unify(&operands(left, right))?;
    let equal = compare(EQUAL, &sides[0], &sides[1])?;
    Ok(Node::call(Type::Boolean, &[equal, sides[0].clone(), sides[1].clone()], |columns| {
        never_null(&columns.rows_with(0, true) | &!&(&columns.valid(1) | &columns.valid(2)))
    }))
}

pub fn between(value: &Node, low: &Node, high: &Node) -> Built {
    connect(&[compare(GREATER | EQUAL, value, low)?, compare(LESS | EQUAL, value, high)?], false)
}

/// Whether the first is among the rest.
pub fn among(arguments: &[Node]) -> Built {
    let (nodes, _) = unify(arguments)?;
    connect(
        &nodes[1..].iter().map(|item| compare(EQUAL, &nodes[0], item)).collect::<Result<Vec<_>, _>>()?,
        true,
    )
}

pub fn is_null(node: &Node) -> Node {
    Node::call(Type::Boolean, from_ref(node), |columns| never_null(!&columns.valid(0)))
}

pub fn not(node: &Node) -> Built {
    Ok(Node::call(Type::Boolean, &[implicit(node, &Type::Boolean)?], |columns| {
        either(columns.rows_with(0, false), &columns.rows_with(0, true))
    }))
}

/// OR if one true term decides, and AND if one false term does.
pub fn connect(terms: &[Node], decisive: bool) -> Built {
    let terms = terms.iter().map(|term| implicit(term, &Type::Boolean)).collect::<Result<Vec<_>, _>>()?;
    Ok(Node::call(Type::Boolean, &terms, move |columns: &Columns| {
        let (mut any, mut all) = (columns.rows_with(0, decisive), columns.rows_with(0, !decisive));
        for term in 1..columns.arrays.len() {
            any = &any | &columns.rows_with(term, decisive);
            all = &all & &columns.rows_with(term, !decisive);
        }
        if decisive { either(any, &all) } else { either(all, &any) }
    }))
}

/// The test of a CASE or an `if`, which no string passes for.
pub fn condition(node: &Node) -> Built {
    match node.data_type() {
        Type::Boolean | Type::Null => Ok(cast(node, &Type::Boolean)?),
        other => {
            Err(Refusal::Other(format!("a condition must be BOOLEAN, not {other}; compare it with a value")))
        }
    }
}

fn never_null(values: BooleanBuffer) -> ArrayRef {
    Arc::new(BooleanArray::new(values, None))
}

/// Null in the rows that are in neither set.
fn either(yes: BooleanBuffer, no: &BooleanBuffer) -> ArrayRef {
    let known = &yes | no;
    Arc::new(BooleanArray::new(yes, (known.count_set_bits() < known.len()).then(|| known.into())))
}
