//! Columns that are worked out from others: `expr` and `references`.

use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Int32Array, LargeStringArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType as Arrow;
use arrow_select::nullif::nullif;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_expr as expr;
use zerobus_feeder_schema::{DataType, Formula, Link, Operand, OperandValue};

use super::frame::{Frame, Step, Table};
use super::{ColumnFn, Compiler, Context, FillFn};

pub fn fill(context: Context, formula: &Formula) -> FillFn {
    let evaluate = compile(context.siblings.compiler, formula);
    let width = if let DataType::String(width) = context.data_type { width.limit() } else { None };
    Box::new(move |frame, nulls| {
        let values = evaluate(frame);
        let values = width.map_or(values.clone(), |width| cut(&values, width));
        let finite = finite(&values);
        with_nulls(values, NullBuffer::union(nulls.as_ref(), finite.as_ref()))
    })
}

/// Compiles a `where`, which does not hold if it is NULL.
pub fn condition(compiler: &Compiler, formula: &Formula) -> ColumnFn<BooleanBuffer> {
    let evaluate = compile(compiler, formula);
    Box::new(move |frame| {
        let result = evaluate(frame);
        let holds = result.as_boolean().values();
        result.nulls().map_or(holds.clone(), |nulls| holds & nulls.inner())
    })
}

/// Rejects the rows in which an expression gave NULL where the table takes none.
pub fn demand_values(context: Context, column: ColumnFn) -> ColumnFn {
    let needs_value = context.column.required || context.is_entry;
    let Some(formula) = context.column.formulas().next().filter(|_| needs_value) else { return column };
    let (name, text) = (excerpt(&context.column.name, 80), excerpt(formula.expression.text(), 200));
    let cause: Arc<str> =
        format!("column `{name}` needs a value, and its expression gave NULL: {text}").into();
    Box::new(move |frame| {
        let values = column(frame);
        let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) else { return values };
        (!nulls.inner()).set_indices().for_each(|cell| frame.reject(cell, &cause));
        // What lies under the nulls will do for a row that is dropped.
        values.to_data().into_builder().nulls(None).build().map_or(values, make_array)
    })
}

fn compile(compiler: &Compiler, formula: &Formula) -> ColumnFn {
    let operands = Vec::from_iter(formula.operands.iter().map(|it| operand(compiler, it)));
    let expression = formula.expression.clone();
    Box::new(move |frame| {
        expression.evaluate(&Vec::from_iter(operands.iter().map(|operand| operand(frame))), frame.len())
    })
}

fn operand(compiler: &Compiler, operand: &Operand) -> ColumnFn {
    let mut steps = Vec::from_iter(operand.is_outside_collection.then_some(Step::Rows));
    // `None` while it is the table that is being compiled.
    let mut table = None::<Arc<Table>>;
    for link in &operand.links {
        let (step, next) = follow(compiler, table.as_deref(), link).expect("operands name related tables");
        steps.push(step);
        table = Some(next);
    }
    let slot = match (&operand.value, table) {
        (OperandValue::RowIndex, _) => None,
        (OperandValue::Column(path), None) => Some(compiler.slot(path)),
        (OperandValue::Column(path), Some(table)) => table.paths.iter().position(|known| known == path),
    };
    let data_type = operand.data_type.clone();
    Box::new(move |frame| {
        let (mut reached, mut absent) = (None::<Rc<Frame>>, None);
        for step in &steps {
            let next = reached.as_deref().unwrap_or(frame).step(*step);
            absent = NullBuffer::union(absent.as_ref(), next.absent.as_ref());
            reached = Some(next);
        }
        let frame = reached.as_deref().unwrap_or(frame);
        with_nulls(
            expr::cast(&slot.map_or_else(|| row_indices(frame), |slot| frame.column(slot)), &data_type),
            absent,
        )
    })
}

fn follow(compiler: &Compiler, from: Option<&Table>, link: &Link) -> Option<(Step, Arc<Table>)> {
    let schema = compiler.schema;
    Some(match (link, from) {
        (Link::Parent, None) => {
            (Step::Parent, compiler.other_table(&schema.surroundings.parent.as_ref()?.table))
        }
        (Link::Parent, Some(table)) => (Step::Parent, table.parent.clone()?),
        (Link::Reference(path), None) => {
            let index = schema.references.iter().position(|reference| reference.path == *path)?;
            (Step::Reference(index), compiler.other_table(&schema.references[index].table))
        }
        (Link::Reference(path), Some(table)) => {
            let index = table.references.iter().position(|reference| reference.path == *path)?;
            (Step::Reference(index), table.references[index].table.clone())
        }
    })
}

fn row_indices(frame: &Frame) -> ArrayRef {
    let max_repeat = frame.max_repeat();
    Arc::new(Int32Array::from_iter_values(frame.iter().map(|cell| (cell.number % max_repeat) as i32)))
}

pub fn with_nulls(values: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return values };
    nullif(&values, &BooleanArray::new(!nulls.inner(), None)).expect("there is a flag for each value")
}

/// JSON has no NaN and no infinity, so those are NULL on every transport.
fn finite(values: &ArrayRef) -> Option<NullBuffer> {
    let rows = values.len();
    Some(NullBuffer::new(match values.data_type() {
        Arrow::Float32 => {
            let values = values.as_primitive::<Float32Type>().values();
            BooleanBuffer::collect_bool(rows, |row| values[row].is_finite())
        }
        Arrow::Float64 => {
            let values = values.as_primitive::<Float64Type>().values();
            BooleanBuffer::collect_bool(rows, |row| values[row].is_finite())
        }
        _ => return None,
    }))
}

fn cut(values: &ArrayRef, width: usize) -> ArrayRef {
    let texts = values.as_string::<i64>().iter();
    let cut = texts
        .map(|text| text.map(|text| text.char_indices().nth(width).map_or(text, |(end, _)| &text[..end])));
    Arc::new(LargeStringArray::from_iter(cut))
}
