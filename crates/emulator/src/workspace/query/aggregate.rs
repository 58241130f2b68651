//! The aggregate functions.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use sqlparser::ast::Expr;

use crate::workspace::formula::{Formula, FunctionCall, Namespace, Number, Row, ValueKind, unsupported};

/// An aggregate, and what it has gathered from the rows so far.
pub struct Aggregate {
    pub function: Function,
    /// The arguments: none for `count(*)`, and several only for a count of distinct values.
    pub arguments: Vec<Formula>,
    /// The values seen, each with its weight in rows.
    values: Vec<(Number, f64)>,
    rows: f64,
    distinct: HashSet<Box<[Option<i64>]>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Count,
    /// `count(DISTINCT ...)`. A struct is counted even if it has nulls.
    CountDistinct {
        is_struct: bool,
    },
    Mean,
    Min,
    Max,
    ApproximateQuantile(f64),
}

impl Aggregate {
    pub fn new(expression: &Expr, names: &Namespace) -> Result<Self> {
        let unknown = || unsupported(expression);
        let call = FunctionCall::of(expression).with_context(unknown)?;
        let number = |argument| names.compile_as(ValueKind::Number, argument).map(|formula| vec![formula]);
        let any = |argument| names.compile(argument).map(|(formula, _)| formula);
        let (function, arguments) = match (call.name.as_str(), call.is_distinct, &call.arguments[..]) {
            ("count", false, [None]) => (Function::Count, Vec::new()),
            ("count", false, [Some(argument)]) => (Function::Count, vec![any(argument)?]),
            ("count", true, [Some(Expr::Struct { values, fields })]) if fields.is_empty() => {
                (Function::CountDistinct { is_struct: true }, values.iter().map(any).collect::<Result<_>>()?)
            }
            ("count", true, arguments @ [_, ..]) => {
                let arguments = arguments.iter().map(|argument| any(argument.with_context(unknown)?));
                (Function::CountDistinct { is_struct: false }, arguments.collect::<Result<_>>()?)
            }
            ("avg", false, [Some(argument)]) => (Function::Mean, number(argument)?),
            ("min", false, [Some(argument)]) => (Function::Min, number(argument)?),
            ("max", false, [Some(argument)]) => (Function::Max, number(argument)?),
            ("percentile_approx", false, [Some(argument), Some(share)]) => {
                let share = share.to_string().parse().ok().filter(|share| (0.0..=1.0).contains(share));
                (Function::ApproximateQuantile(share.with_context(unknown)?), number(argument)?)
            }
            _ => bail!(unknown()),
        };
        Ok(Self { function, arguments, values: Vec::new(), rows: 0.0, distinct: HashSet::new() })
    }

    /// Adds a row that stands for `weight` rows.
    pub fn add(&mut self, row: &Row, weight: f64) -> Result<()> {
        if let Function::CountDistinct { is_struct } = self.function {
            let bits = |number| match number {
                Number::Integer(number) => number,
                Number::Float(number) => (number + 0.0).to_bits() as i64,
            };
            let values = self.arguments.iter().map(|argument| Ok(argument.evaluate(row)?.map(bits)));
            let key: Box<[_]> = values.collect::<Result<_>>()?;
            if is_struct || !key.contains(&None) {
                self.distinct.insert(key);
            }
        } else if let Some(argument) = self.arguments.first() {
            let Some(value) = argument.evaluate(row)? else { return Ok(()) };
            self.values.extend((self.function != Function::Count).then_some((value, weight)));
        }
        self.rows += weight;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Option<f64>> {
        let share = match self.function {
            Function::Count => return Ok(Some(self.rows.round())),
            Function::CountDistinct { .. } => return Ok(Some(self.distinct.len() as f64)),
            Function::Mean => {
                let sum: f64 = self.values.iter().map(|(value, weight)| value.as_f64() * weight).sum();
                return Ok((self.rows > 0.0).then(|| sum / self.rows));
            }
            Function::Min => 0.0,
            Function::Max => 1.0,
            Function::ApproximateQuantile(share) => share,
        };
        self.values.sort_unstable_by(|a, b| a.0.compare(b.0));
        let mut passed = 0.0;
        let reached = self.values.iter().find(|(_, weight)| {
            passed += weight;
            passed >= share * self.rows
        });
        let value = reached.or(self.values.last()).map(|(value, _)| *value);
        if let Some(Number::Integer(number)) = value {
            ensure!(number.unsigned_abs() <= 1 << 53, "The emulator cannot return an integer beyond 2^53.");
        }
        Ok(value.map(Number::as_f64))
    }
}
