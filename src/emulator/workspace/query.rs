//! Answers a query of aggregates from what a table remembers: its row count and its sampled arrival times.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, ObjectName, Query, Select, SelectItem, TableFactor,
};

use super::formula::{Formula, Names, Point};
use crate::emulator::table::Table;

/// A cell of the one row that a query returns.
pub struct Figure {
    pub name: String,
    pub value: Option<f64>,
}

type FindTable<'a> = &'a dyn Fn(&str) -> Result<Arc<Table>>;

pub fn run(query: &Query, find: FindTable, lost_rows: u64) -> Result<Vec<Figure>> {
    let select = select_of(query)?;
    let (names, filters) = source(select, find)?;
    let aggregates: Vec<_> = outputs(select)?
        .into_iter()
        .map(|(name, call)| Ok((name, Aggregate::new(call, &names)?)))
        .collect::<Result<_>>()?;

    let mut points = points(&names, filters.is_empty(), lost_rows);
    points.retain(|point| filters.iter().all(|filter| filter.holds(point)));
    Ok(aggregates
        .into_iter()
        .map(|(name, aggregate)| Figure { name, value: aggregate.over(&points) })
        .collect())
}

/// In lower case.
pub fn dotted(name: &ObjectName) -> String {
    let parts = name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.to_lowercase());
    parts.collect::<Vec<_>>().join(".")
}

/// A function's name in lower case, and its arguments other than `*`.
pub fn call(expression: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(function) = expression else { return None };
    let FunctionArguments::List(list) = &function.args else { return None };
    let arguments = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Some(expression),
        _ => None,
    });
    Some((dotted(&function.name), arguments.collect()))
}

fn select_of(query: &Query) -> Result<&Select> {
    query.body.as_select().context("The emulator runs only plain SELECTs.")
}

fn outputs(select: &Select) -> Result<Vec<(String, &Expr)>> {
    let outputs = select.projection.iter().map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Ok((alias.value.to_lowercase(), expr)),
        SelectItem::UnnamedExpr(expr) => Ok((expr.to_string(), expr)),
        _ => bail!("The emulator keeps no rows, so it can only count and time them."),
    });
    outputs.collect()
}

/// The names that a SELECT can use, and the conditions on its rows, through any subqueries.
fn source(select: &Select, find: FindTable) -> Result<(Names, Vec<Formula>)> {
    let (names, mut filters) = match select.from.first().map(|from| &from.relation) {
        Some(TableFactor::Table { name, .. }) => (Names::new(find(&dotted(name))?), Vec::new()),
        Some(TableFactor::Derived { subquery, .. }) => {
            let inner = select_of(subquery)?;
            let (mut names, filters) = source(inner, find)?;
            for (alias, expression) in outputs(inner)? {
                names.define(alias, expression)?;
            }
            (names, filters)
        }
        _ => bail!("The emulator can query only a table."),
    };
    filters.extend(select.selection.as_ref().map(|condition| names.compile(condition)).transpose()?);
    Ok((names, filters))
}

fn points(names: &Names, unfiltered: bool, lost_rows: u64) -> Vec<Point> {
    let (arrivals, now) = (names.table.arrivals.lock(), Utc::now().timestamp_micros());
    let point = |rows: f64, file_time: i64, value: Option<i64>| Point {
        rows,
        file_time: file_time as f64,
        value: value.map(|value| value as f64),
    };
    let commits = arrivals.visible_commits(now);
    match names.time_column() {
        Some(column) => commits
            .flat_map(|commit| {
                let sample = &commit.samples[column];
                let rows = sample.seen as f64 / sample.values.len() as f64;
                sample.values.iter().map(move |value| point(rows, commit.time, Some(*value)))
            })
            .collect(),
        // Only the total reaches further back than the commits that are kept.
        None if unfiltered => {
            vec![point(arrivals.visible_rows(now).saturating_sub(lost_rows) as f64, now, None)]
        }
        None => commits.map(|commit| point(commit.rows as f64, commit.time, None)).collect(),
    }
}

struct Aggregate {
    function: Function,
    of: Formula,
}

enum Function {
    Count,
    Mean,
    Quantile(f64),
}

impl Aggregate {
    fn new(expression: &Expr, names: &Names) -> Result<Self> {
        let unknown = || format!("The emulator cannot compute {expression}.");
        let (name, arguments) = call(expression).with_context(unknown)?;
        let function = match (name.as_str(), &arguments[..]) {
            ("count", [] | [_]) => Function::Count,
            ("avg", [_]) => Function::Mean,
            ("min", [_]) => Function::Quantile(0.0),
            ("max", [_]) => Function::Quantile(1.0),
            ("percentile_approx", [_, share]) => {
                let share = share.to_string().parse().with_context(unknown)?;
                ensure!((0.0..=1.0).contains(&share), unknown());
                Function::Quantile(share)
            }
            _ => bail!(unknown()),
        };
        let of = arguments.first().map_or(Ok(Formula::Constant(1.0)), |argument| names.compile(argument))?;
        Ok(Self { function, of })
    }

    fn over(&self, points: &[Point]) -> Option<f64> {
        let mut weighted: Vec<(f64, f64)> =
            points.iter().filter_map(|point| Some((self.of.at(point)?, point.rows))).collect();
        let total = weighted.iter().fold(0.0, |total, (_, rows)| total + rows);
        match self.function {
            Function::Count => Some(total.round()),
            Function::Mean => {
                (total > 0.0).then(|| weighted.iter().map(|(value, rows)| value * rows).sum::<f64>() / total)
            }
            Function::Quantile(share) => {
                weighted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let mut passed = 0.0;
                let reached = weighted.iter().find(|(_, rows)| {
                    passed += rows;
                    passed >= share * total
                });
                reached.or(weighted.last()).map(|(value, _)| *value)
            }
        }
    }
}
