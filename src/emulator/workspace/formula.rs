//! SQL arithmetic on a row's file time and one of its time columns. Instants are microseconds since the epoch.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use chrono::NaiveDateTime;
use sqlparser::ast::{BinaryOperator, Expr};

use super::query::call;
use crate::emulator::table::Table;
use crate::schema::Column;

/// A sampled row, which stands for `rows` rows.
pub struct Point {
    pub rows: f64,
    pub file_time: f64,
    pub value: Option<f64>,
}

/// A comparison is 1 when it holds, and otherwise 0.
#[derive(Clone)]
pub enum Formula {
    Constant(f64),
    FileTime,
    TimeColumn,
    Binary(fn(f64, f64) -> f64, Rc<[Formula; 2]>),
    /// The second if the first holds, and otherwise NULL.
    When(Rc<[Formula; 2]>),
}

impl Formula {
    pub fn at(&self, point: &Point) -> Option<f64> {
        match self {
            Formula::Constant(number) => Some(*number),
            Formula::FileTime => Some(point.file_time),
            Formula::TimeColumn => point.value,
            Formula::Binary(apply, sides) => Some(apply(sides[0].at(point)?, sides[1].at(point)?)),
            Formula::When(parts) => parts[1].at(point).filter(|_| parts[0].holds(point)),
        }
    }

    pub fn holds(&self, point: &Point) -> bool {
        self.at(point) == Some(1.0)
    }
}

/// What the names in a query stand for.
pub struct Names {
    pub table: Arc<Table>,
    aliases: HashMap<String, Formula>,
    time_column: OnceCell<usize>,
}

impl Names {
    pub fn new(table: Arc<Table>) -> Self {
        Self { table, aliases: HashMap::new(), time_column: OnceCell::new() }
    }

    pub fn define(&mut self, alias: String, expression: &Expr) -> Result<()> {
        self.aliases.insert(alias, self.compile(expression)?);
        Ok(())
    }

    /// Which of the table's time columns the query has named, if any.
    pub fn time_column(&self) -> Option<usize> {
        self.time_column.get().copied()
    }

    pub fn compile(&self, expression: &Expr) -> Result<Formula> {
        let unknown = || format!("The emulator cannot compute {expression}.");
        let pair = |first, second| anyhow::Ok(Rc::new([self.compile(first)?, self.compile(second)?]));
        Ok(match expression {
            Expr::Nested(inner) => self.compile(inner)?,
            Expr::Identifier(name) => self.resolve(&name.value)?,
            Expr::CompoundIdentifier(_) if expression.to_string() == "_metadata.file_modification_time" => {
                Formula::FileTime
            }
            Expr::Value(_) | Expr::UnaryOp { .. } => {
                Formula::Constant(expression.to_string().parse().with_context(unknown)?)
            }
            Expr::TypedString(literal) => {
                let text = literal.value.clone().into_string().with_context(unknown)?;
                let instant = NaiveDateTime::parse_from_str(&text, "%F %T%.f").with_context(unknown)?;
                Formula::Constant(instant.and_utc().timestamp_micros() as f64)
            }
            Expr::BinaryOp { left, op, right } => {
                Formula::Binary(operation(op).with_context(unknown)?, pair(left, right)?)
            }
            Expr::Case { operand: None, conditions, else_result: None, .. } if conditions.len() == 1 => {
                Formula::When(pair(&conditions[0].condition, &conditions[0].result)?)
            }
            _ => {
                let (name, arguments) = call(expression).with_context(unknown)?;
                match (name.as_str(), &arguments[..]) {
                    ("unix_micros" | "timestamp_micros", [instant]) => self.compile(instant)?,
                    ("timestampdiff", [unit, from, to]) if unit.to_string() == "MICROSECOND" => {
                        Formula::Binary(|from, to| to - from, pair(from, to)?)
                    }
                    _ => anyhow::bail!(unknown()),
                }
            }
        })
    }

    fn resolve(&self, name: &str) -> Result<Formula> {
        if let Some(formula) = self.aliases.get(&name.to_lowercase()) {
            return Ok(formula.clone());
        }
        let position = Column::position(&self.table.schema.columns, name)
            .with_context(|| format!("[UNRESOLVED_COLUMN] The table has no column `{name}`."))?;
        let sampled = self.table.time_columns.iter().position(|sampled| *sampled == position);
        let sampled =
            sampled.with_context(|| format!("The emulator keeps no values of the column `{name}`."))?;
        ensure!(
            *self.time_column.get_or_init(|| sampled) == sampled,
            "The emulator reads one column a query."
        );
        Ok(Formula::TimeColumn)
    }
}

fn operation(operator: &BinaryOperator) -> Option<fn(f64, f64) -> f64> {
    Some(match operator {
        BinaryOperator::Plus => |a, b| a + b,
        BinaryOperator::Minus => |a, b| a - b,
        BinaryOperator::Multiply => |a, b| a * b,
        BinaryOperator::Divide => |a, b| a / b,
        BinaryOperator::GtEq => |a, b| f64::from(a >= b),
        _ => return None,
    })
}
