//! Finds columns whose values depend on themselves, or on too long a chain of others.

use std::collections::BTreeMap;

use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::excerpt;

use super::names::each_column;
use crate::{Column, OperandValue, Path};

/// Each link takes some of the stack when a value is made.
pub const MAX_CHAIN: usize = 40;

/// The columns that each column needs.
type Needs = BTreeMap<Path, Vec<Path>>;

pub fn check(row: &Column, problems: &mut Problems) {
    let mut needs = Needs::new();
    each_column(row, &mut Path::new(), &mut |column, path| {
        let operands = column.formulas().flat_map(|formula| &formula.operands);
        let own = operands.filter_map(|operand| match &operand.value {
            OperandValue::Column(path) if operand.links.is_empty() => Some(path.clone()),
            _ => None,
        });
        needs.entry(path.clone()).or_default().extend(own);
        needs.entry(path[..path.len() - 1].to_vec()).or_default().push(path.clone());
    });
    report(&needs, problems);
}

/// Reports the first cycle, or a chain that is too long.
pub fn report(needs: &Needs, problems: &mut Problems) {
    let mut lengths = BTreeMap::new();
    for path in needs.keys().filter(|path| !path.is_empty()) {
        if let Err(problem) = chain_length(path, needs, &mut Vec::new(), &mut lengths) {
            return problems.push_at("", problem);
        }
    }
}

pub fn too_long() -> String {
    format!("columns build on each other in a chain of more than {MAX_CHAIN}, the limit")
}

fn chain_length<'a>(
    path: &'a Path,
    needs: &'a Needs,
    chain: &mut Vec<&'a Path>,
    lengths: &mut BTreeMap<&'a Path, usize>,
) -> Result<usize, String> {
    if let Some(start) = chain.iter().position(|earlier| *earlier == path) {
        let names =
            chain[start..].iter().chain([&path]).map(|path| format!("`{}`", excerpt(&path.join("."), 80)));
        return Err(format!(
            "columns depend on each other in a cycle: {}",
            Vec::from_iter(names).join(" needs ")
        ));
    }
    let known = lengths.get(path).copied();
    if chain.len() + known.unwrap_or(1) > MAX_CHAIN {
        return Err(too_long());
    }
    if let Some(length) = known {
        return Ok(length);
    }
    chain.push(path);
    let mut length = 1;
    for needed in needs.get(path).into_iter().flatten() {
        length = length.max(1 + chain_length(needed, needs, chain, lengths)?);
    }
    chain.pop();
    lengths.insert(path, length);
    Ok(length)
}
