//! Answers a query of aggregates over one table, and refuses any SQL that it would get wrong.

mod aggregate;
mod scan;

use std::sync::Arc;

use aggregate::Aggregate;
use anyhow::{Context, Result, bail, ensure};
use scan::Scan;
use sqlparser::ast::{Expr, ObjectName, Query, Select, SelectItem, TableFactor};

use super::formula::{Formula, Namespace, ValueKind, unsupported};
use crate::table::StoredTable;

/// The one row that a query returns: each column's name and value.
pub type ResultRow = Vec<(String, Option<f64>)>;

type FindTable<'a> = &'a dyn Fn(&str) -> Result<Arc<StoredTable>>;

/// The input of a SELECT: its table, the names in scope, and the WHERE conditions.
struct QuerySource {
    table: Arc<StoredTable>,
    names: Namespace,
    filters: Vec<Formula>,
}

pub fn run(query: &Query, find: FindTable, discards: bool) -> Result<ResultRow> {
    let select = plain_select(query)?;
    let (source, outputs) = (source(select, find)?, outputs(select)?);
    ensure!(!discards || source.filters.is_empty(), "With --discard the emulator can only count all rows.");
    let aggregates = outputs.iter().map(|(_, call)| Aggregate::new(call, &source.names));
    let mut aggregates = aggregates.collect::<Result<Vec<_>>>()?;
    Scan { filters: &source.filters, aggregates: &mut aggregates }.run(&source.table)?;
    let cells = outputs.into_iter().zip(aggregates);
    cells.map(|((name, _), aggregate)| Ok((name, aggregate.finish()?))).collect()
}

/// Joins the parts of a name with dots, in lower case.
pub fn dotted(name: &ObjectName) -> String {
    let parts = name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.to_lowercase());
    parts.collect::<Vec<_>>().join(".")
}

/// Returns the query's SELECT if it has no clause but FROM and WHERE. Printing just those parts and comparing
/// with the whole query detects any other clause that the parser knows.
fn plain_select(query: &Query) -> Result<&Select> {
    let is_plain = |select: &&Select| {
        let outputs = select.projection.iter().map(SelectItem::to_string).collect::<Vec<_>>().join(", ");
        let from = select.from.first().map(|from| from.relation.to_string()).unwrap_or_default();
        let filter = select.selection.as_ref().map(|it| format!(" WHERE {it}")).unwrap_or_default();
        query.to_string() == format!("SELECT {outputs} FROM {from}{filter}")
    };
    let select = query.body.as_select().filter(is_plain);
    select.context("The emulator runs only SELECT ... FROM ... WHERE on one table, without any other clause.")
}

fn outputs(select: &Select) -> Result<Vec<(String, &Expr)>> {
    let outputs = select.projection.iter().map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Ok((alias.value.to_lowercase(), expr)),
        SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => Ok((name.value.to_lowercase(), expr)),
        SelectItem::UnnamedExpr(expr) => Ok((expr.to_string(), expr)),
        _ => bail!("The emulator returns no rows; it can only count and time them."),
    });
    outputs.collect()
}

fn source(select: &Select, find: FindTable) -> Result<QuerySource> {
    let relation = &select.from.first().context("The emulator can query only a table.")?.relation;
    let (mut source, plain, alias) = match relation {
        TableFactor::Table { name, alias, .. } => {
            let table = find(&dotted(name))?;
            let names = Namespace::Table(table.schema.columns.clone());
            (QuerySource { table, names, filters: Vec::new() }, name.to_string(), alias)
        }
        TableFactor::Derived { subquery, alias, .. } => {
            let inner = plain_select(subquery)?;
            let source = source(inner, find)?;
            let compile = |(name, expression)| Ok((name, source.names.compile(expression)?));
            let names = Namespace::Subquery(outputs(inner)?.into_iter().map(compile).collect::<Result<_>>()?);
            (QuerySource { names, ..source }, format!("({subquery})"), alias)
        }
        _ => bail!(unsupported(relation)),
    };
    // Rejects TABLESAMPLE, VERSION AS OF and column aliases, each of which would show in the printed SQL.
    let alias = alias.as_ref().filter(|alias| alias.columns.is_empty()).map(|alias| format!(" {alias}"));
    ensure!(relation.to_string() == plain + &alias.unwrap_or_default(), unsupported(relation));
    if let Some(condition) = &select.selection {
        source.filters.push(source.names.compile_as(ValueKind::Condition, condition)?);
    }
    Ok(source)
}
