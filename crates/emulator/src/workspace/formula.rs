//! SQL expressions on one row: arithmetic and comparisons on integers and instants.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveDateTime;
use sqlparser::ast::{
    BinaryOperator, DataType as SqlType, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr,
    FunctionArguments,
};
use zerobus_feeder_schema::{Column, DataType};

/// A numeric value. Integers are kept apart, because floats are not exact beyond 2^53.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Number::Integer(number) => number as f64,
            Number::Float(number) => number,
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Number::Integer(left), Number::Integer(right)) => left.cmp(&right),
            _ => (self.as_f64() + 0.0).total_cmp(&(other.as_f64() + 0.0)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Number,
    /// Microseconds since the epoch.
    Instant,
    /// 1 or 0.
    Condition,
    /// A fingerprint, which can only be compared for equality.
    Opaque,
}

/// A row as a formula reads it.
pub struct Row<'a> {
    /// The time of the row's commit, which stands for `_metadata.file_modification_time`.
    pub file_time: i64,
    /// Returns a column's value, given its position in the table.
    pub value: &'a dyn Fn(usize) -> Option<i64>,
}

#[derive(Clone)]
pub enum Formula {
    Constant(Number),
    FileTime,
    Column(usize),
    Binary(BinaryOperator, Rc<[Formula; 2]>),
    /// `CASE WHEN first THEN second END`.
    When(Rc<[Formula; 2]>),
}

impl Formula {
    pub fn evaluate(&self, row: &Row) -> Result<Option<Number>> {
        Ok(match self {
            Formula::Constant(number) => Some(*number),
            Formula::FileTime => Some(Number::Integer(row.file_time)),
            Formula::Column(position) => (row.value)(*position).map(Number::Integer),
            Formula::Binary(operator, sides) => {
                let sides = sides[0].evaluate(row)?.zip(sides[1].evaluate(row)?);
                sides.map(|(left, right)| apply(operator, left, right)).transpose()?
            }
            Formula::When(parts) if parts[0].holds(row)? => parts[1].evaluate(row)?,
            Formula::When(_) => None,
        })
    }

    pub fn holds(&self, row: &Row) -> Result<bool> {
        Ok(matches!(self.evaluate(row)?, Some(Number::Integer(1))))
    }

    /// Its operands, with each use of an alias counted in full: a column's position, or `None` for any other.
    pub fn operands(&self) -> Vec<Option<usize>> {
        match self {
            Formula::Constant(_) | Formula::FileTime => vec![None],
            Formula::Column(position) => vec![Some(*position)],
            Formula::Binary(_, parts) | Formula::When(parts) => {
                parts.iter().flat_map(Self::operands).collect()
            }
        }
    }

    /// Whether a condition compares a column with a constant, and so holds on one side of a bound.
    pub fn is_bound(&self) -> bool {
        matches!(self, Formula::Binary(_, sides) if matches!(**sides, [Formula::Column(_), Formula::Constant(_)]))
    }
}

fn apply(operator: &BinaryOperator, left: Number, right: Number) -> Result<Number> {
    let test = |holds: fn(Ordering) -> bool| Ok(Number::Integer(holds(left.compare(right)).into()));
    let compute = |integers: fn(i64, i64) -> Option<i64>, floats: fn(f64, f64) -> f64| match (left, right) {
        (Number::Integer(left), Number::Integer(right)) => {
            integers(left, right).map(Number::Integer).context("[ARITHMETIC_OVERFLOW] A BIGINT overflowed.")
        }
        _ => Ok(Number::Float(floats(left.as_f64(), right.as_f64()))),
    };
    match operator {
        BinaryOperator::Plus => compute(i64::checked_add, |left, right| left + right),
        BinaryOperator::Minus => compute(i64::checked_sub, |left, right| left - right),
        BinaryOperator::Multiply => compute(i64::checked_mul, |left, right| left * right),
        BinaryOperator::Divide if right.as_f64() == 0.0 => bail!("[DIVIDE_BY_ZERO] Division by zero."),
        BinaryOperator::Divide => Ok(Number::Float(left.as_f64() / right.as_f64())),
        BinaryOperator::Gt => test(Ordering::is_gt),
        BinaryOperator::GtEq => test(Ordering::is_ge),
        BinaryOperator::Lt => test(Ordering::is_lt),
        BinaryOperator::LtEq => test(Ordering::is_le),
        _ => bail!(unsupported(operator)),
    }
}

/// A function's call that has no clause beyond DISTINCT.
pub struct FunctionCall<'a> {
    /// The function's name, in lower case.
    pub name: String,
    pub is_distinct: bool,
    /// The arguments, with `None` for `*`.
    pub arguments: Vec<Option<&'a Expr>>,
}

impl<'a> FunctionCall<'a> {
    pub fn of(expression: &'a Expr) -> Option<Self> {
        let Expr::Function(function) = expression else { return None };
        let FunctionArguments::List(list) = &function.args else { return None };
        let arguments = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Some(Some(expression)),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Some(None),
            _ => None,
        });
        // FILTER, OVER and the like all follow the parentheses.
        let is_plain =
            list.clauses.is_empty() && function.to_string() == format!("{}({list})", function.name);
        Some(Self {
            name: function.name.to_string().to_lowercase(),
            is_distinct: list.duplicate_treatment == Some(DuplicateTreatment::Distinct),
            arguments: arguments.collect::<Option<_>>().filter(|_| is_plain)?,
        })
    }
}

pub fn unsupported(sql: impl std::fmt::Display) -> String {
    format!("The emulator cannot compute {sql}.")
}

/// The most operands in a formula. Nested subqueries could otherwise double the work at each level.
const MAX_OPERANDS: usize = 100;

/// What the names in a SELECT stand for.
pub enum Namespace {
    /// A table's columns.
    Table(Vec<Column>),
    /// A subquery's outputs, by their names in lower case.
    Subquery(HashMap<String, (Formula, ValueKind)>),
}

impl Namespace {
    /// Compiles an expression that must be of one kind.
    pub fn compile_as(&self, kind: ValueKind, expression: &Expr) -> Result<Formula> {
        let (formula, found) = self.compile(expression)?;
        ensure!(found == kind, "The emulator cannot use {expression} in this place.");
        Ok(formula)
    }

    pub fn compile(&self, expression: &Expr) -> Result<(Formula, ValueKind)> {
        let compiled =
            self.try_compile(expression)?.filter(|(formula, _)| formula.operands().len() <= MAX_OPERANDS);
        compiled.with_context(|| unsupported(expression))
    }

    /// Compiles an expression. `None` means that it is unsupported itself; an unsupported part is an error.
    fn try_compile(&self, expression: &Expr) -> Result<Option<(Formula, ValueKind)>> {
        Ok(match expression {
            Expr::Nested(inner) => Some(self.compile(inner)?),
            Expr::Identifier(name) => Some(self.resolve(&name.value)?),
            Expr::CompoundIdentifier(_) if matches!(self, Namespace::Table(_)) => (expression.to_string()
                == "_metadata.file_modification_time")
                .then_some((Formula::FileTime, ValueKind::Instant)),
            Expr::Value(_) | Expr::UnaryOp { .. } => {
                let text = expression.to_string();
                let number = text.parse().map(Number::Integer).or_else(|_| text.parse().map(Number::Float));
                number.ok().map(|number| (Formula::Constant(number), ValueKind::Number))
            }
            Expr::TypedString(literal)
                if matches!(literal.data_type, SqlType::Timestamp(..) | SqlType::TimestampNtz(_)) =>
            {
                let text = literal.value.clone().into_string().unwrap_or_default();
                let instant = NaiveDateTime::parse_from_str(&text, "%F %T%.f").ok();
                instant.map(|it| {
                    (Formula::Constant(Number::Integer(it.and_utc().timestamp_micros())), ValueKind::Instant)
                })
            }
            Expr::BinaryOp { left, op, right } => {
                use BinaryOperator::{Divide, Gt, GtEq, Lt, LtEq, Minus, Multiply, Plus};
                let (left, operands) = self.compile(left)?;
                let kind = match (op, operands) {
                    (Plus | Minus | Multiply | Divide, ValueKind::Number) => ValueKind::Number,
                    (Gt | GtEq | Lt | LtEq, ValueKind::Number | ValueKind::Instant) => ValueKind::Condition,
                    _ => return Ok(None),
                };
                Some((Formula::Binary(op.clone(), Rc::new([left, self.compile_as(operands, right)?])), kind))
            }
            Expr::Case { operand: None, conditions, else_result: None, .. } if conditions.len() == 1 => {
                let condition = self.compile_as(ValueKind::Condition, &conditions[0].condition)?;
                let (result, kind) = self.compile(&conditions[0].result)?;
                Some((Formula::When(Rc::new([condition, result])), kind))
            }
            _ => {
                let Some(call) = FunctionCall::of(expression).filter(|call| !call.is_distinct) else {
                    return Ok(None);
                };
                match (call.name.as_str(), &call.arguments[..]) {
                    ("unix_micros", [Some(instant)]) => {
                        Some((self.compile_as(ValueKind::Instant, instant)?, ValueKind::Number))
                    }
                    ("timestamp_micros", [Some(micros)]) => {
                        Some((self.compile_as(ValueKind::Number, micros)?, ValueKind::Instant))
                    }
                    ("timestampdiff", [Some(unit), Some(from), Some(to)])
                        if unit.to_string() == "MICROSECOND" =>
                    {
                        let sides = [
                            self.compile_as(ValueKind::Instant, to)?,
                            self.compile_as(ValueKind::Instant, from)?,
                        ];
                        Some((Formula::Binary(BinaryOperator::Minus, Rc::new(sides)), ValueKind::Number))
                    }
                    _ => None,
                }
            }
        })
    }

    fn resolve(&self, name: &str) -> Result<(Formula, ValueKind)> {
        let missing = || format!("[UNRESOLVED_COLUMN] There is no column `{name}`.");
        let columns = match self {
            Namespace::Subquery(outputs) => {
                return outputs.get(&name.to_lowercase()).cloned().with_context(missing);
            }
            Namespace::Table(columns) => columns,
        };
        let position = Column::position(columns, name).with_context(missing)?;
        let kind = match &columns[position].data_type {
            DataType::Timestamp | DataType::TimestampNtz => ValueKind::Instant,
            integer if integer.integer_bounds().is_some() => ValueKind::Number,
            _ if columns[position].data_type.is_scalar() => ValueKind::Opaque,
            _ => bail!("The emulator keeps no values of the nested column `{name}`."),
        };
        Ok((Formula::Column(position), kind))
    }
}
