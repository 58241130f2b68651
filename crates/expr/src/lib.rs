//! Databricks SQL expressions, compiled once and run column by column on Arrow arrays.
//!
//! Types and values are those of Spark in ANSI mode and UTC, except that an operation which would fail gives NULL.

mod arithmetic;
pub mod calendar;
mod cast;
mod column;
mod compare;
mod conditional;
mod decimal;
mod functions;
mod literals;
mod math;
mod node;
mod numerals;
mod parse;
mod patterns;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod types;

use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;

use self::node::{Node, Program};
use self::parse::Syntax;
use self::types::Type;

/// What a dotted name such as `orders.address.city` stands for.
pub struct Input {
    pub index: usize,
    pub data_type: DataType,
    /// The leading parts of the name that it accounts for. The rest are struct fields.
    pub parts: usize,
}

type Resolve<'a> = dyn FnMut(&[String]) -> Result<Input, String> + 'a;

#[derive(Clone)]
pub struct Expression {
    text: Arc<str>,
    root: Node,
    program: Arc<Program>,
}

impl Expression {
    /// An error is one line that does not name the column. One from `resolve` is passed on as it is.
    pub fn compile(text: &str, resolve: &mut Resolve) -> Result<Expression, String> {
        let root = bind(&parse::parse(text)?, resolve)?;
        let Some(data_type) = root.data_type().to_arrow() else {
            return Err("the result is an interval, which no column can hold; add it to a time, \
                        or CAST it to BIGINT"
                .to_owned());
        };
        Ok(Expression { text: text.into(), program: Arc::new(Program::new(&root, data_type)), root })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// [`DataType::Null`] for a bare NULL.
    pub fn data_type(&self) -> &DataType {
        self.program.data_type()
    }

    /// As `CAST(expression AS type)`.
    pub fn cast_to(self, data_type: &DataType) -> Result<Expression, String> {
        let root = cast::cast(&self.root, &Type::of(data_type))?;
        Ok(Expression { text: self.text, program: Arc::new(Program::new(&root, data_type.clone())), root })
    }

    /// `inputs[i]` has `rows` rows, and is the input whose `index` is `i`.
    pub fn evaluate(&self, inputs: &[ArrayRef], rows: usize) -> ArrayRef {
        self.program.run(inputs, rows)
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.data_type() == other.data_type()
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text).field(self.data_type()).finish()
    }
}

/// As `CAST` does. All rows are null if there is no such cast.
pub fn cast(array: &ArrayRef, to: &DataType) -> ArrayRef {
    cast::cast_array(array, to).unwrap_or_else(|| new_null_array(to, array.len()))
}

fn bind(syntax: &Syntax, resolve: &mut Resolve) -> Result<Node, String> {
    match syntax {
        Syntax::Literal(node) => Ok(node.clone()),
        Syntax::Name(parts) => bind_name(parts, resolve),
        Syntax::Field(parent, name) => bind(parent, resolve)?.field(name),
        Syntax::Cast(value, to) => cast::cast(&bind(value, resolve)?, to),
        Syntax::Call(function, arguments) => {
            let mut nodes = Vec::new();
            for argument in arguments {
                nodes.push(bind(argument, resolve)?);
            }
            function.call(&nodes)
        }
    }
}

fn bind_name(parts: &[String], resolve: &mut Resolve) -> Result<Node, String> {
    let input = resolve(parts)?;
    parts
        .iter()
        .skip(input.parts)
        .try_fold(Node::input(input.index, input.data_type), |node, name| node.field(name))
}
