//! The casts of Spark's ANSI mode, written or implied. A value that does not convert is NULL.

use std::fmt::Write;
use std::slice::from_ref;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeBinaryArray, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef};
use zerobus_feeder_base::select;

use super::calendar::{self, DAY, SECOND};
use super::column::{Columns, MAX_STRING_BYTES};
use super::node::{Built, Node, Program, Refusal};
use super::types::{BIGINT, Type, Unit};
use super::{decimal, numerals};

pub fn cast(node: &Node, to: &Type) -> Result<Node, String> {
    convert(node, to).ok_or_else(|| match (node.data_type(), to) {
        (from @ Type::Nested(_), Type::Nested(_)) if from.to_string() == to.to_string() => {
            format!("the {from} cannot be cast to one of another shape; give both the same number and kinds of parts")
        }
        (from, _) => format!("{from} cannot be cast to {to}; choose another type"),
    })
}

/// The cast that a function applies to an argument unasked.
pub fn implicit(node: &Node, to: &Type) -> Built {
    convert(node, to).filter(|_| node.data_type().passes_for(to)).ok_or(Refusal::Types)
}

/// Casts all to the type in which they meet.
pub fn unify(nodes: &[Node]) -> Result<(Vec<Node>, Type), Refusal> {
    let common = nodes.iter().try_fold(Type::Null, |common, node| common.common(node.data_type()));
    let common = common.ok_or(Refusal::Types)?;
    Ok((nodes.iter().map(|node| cast(node, &common)).collect::<Result<_, _>>()?, common))
}

/// An operator's two sides. Beside a decimal, an integer literal has only the digits that it needs.
pub fn operands(left: &Node, right: &Node) -> [Node; 2] {
    [(left, right), (right, left)].map(|(node, other)| {
        let shortened = || match (node.data_type(), other.data_type()) {
            (Type::Integer(16..), Type::Decimal(..)) if node.is_literal => {
                let digits = node.as_value::<i64>()?.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
                convert(node, &Type::Decimal(digits as i32, 0))
            }
            _ => None,
        };
        shortened().unwrap_or_else(|| node.clone())
    })
}

pub fn cast_array(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    if array.data_type() == to {
        return Some(array.clone());
    }
    let node = convert(&Node::input(0, array.data_type().clone()), &Type::of(to))?;
    Some(Program::new(&node, to.clone()).run(from_ref(array), array.len()))
}

fn convert(node: &Node, to: &Type) -> Option<Node> {
    let from = node.data_type();
    match to {
        _ if from == to => Some(node.retyped(to.clone())),
        _ if *from == Type::Null => Some(Node::null(to.clone())),
        Type::Null => None,
        Type::Boolean => to_boolean(node),
        Type::Integer(_) => to_integer(node, to.clone()),
        Type::Float | Type::Double => to_float(node, to.clone()),
        Type::Decimal(precision, scale) => to_decimal(node, *precision, *scale),
        Type::String => to_string(node),
        Type::Binary => (*from == Type::String).then(|| {
            Node::call(Type::Binary, from_ref(node), |columns| {
                Arc::new(LargeBinaryArray::from(columns.arrays[0].as_string::<i64>().clone()))
            })
        }),
        Type::Date | Type::Timestamp | Type::TimestampNtz => to_time(node, to.clone()),
        Type::Interval(_) => (from.common(to).as_ref() == Some(to)).then(|| node.retyped(to.clone())),
        Type::Nested(data_type) => {
            let data_type = data_type.clone();
            // Whether the cast exists depends on the types alone.
            reshape(&new_null_array(&from.to_arrow()?, 0), &data_type)?;
            Some(Node::call(to.clone(), from_ref(node), move |columns| {
                reshape(&columns.arrays[0], &data_type)
                    .unwrap_or_else(|| new_null_array(&data_type, columns.rows))
            }))
        }
    }
}

fn to_boolean(node: &Node) -> Option<Node> {
    Some(match node.data_type() {
        Type::Integer(_) => node.map(Type::Boolean, |value: i64| Some(value != 0)),
        Type::Float | Type::Double => node.map(Type::Boolean, |value: f64| Some(value != 0.0)),
        Type::Decimal(..) => node.map(Type::Boolean, |units: i128| Some(units != 0)),
        Type::String => node.read(Type::Boolean, numerals::parse_boolean),
        _ => return None,
    })
}

/// Drops the fraction. As in Java, 2^63 counts as the largest long.
pub fn truncate(value: f64) -> Option<i64> {
    (value.abs() <= i64::MAX as f64).then_some(value as i64)
}

fn to_integer(node: &Node, to: Type) -> Option<Node> {
    let fit = to.range_check();
    Some(match *node.data_type() {
        Type::Boolean => node.map(to, |value: bool| Some(i64::from(value))),
        Type::Integer(bits) if matches!(to, Type::Integer(wider) if wider > bits) => node.retyped(to),
        Type::Integer(_) => node.map(to, fit),
        Type::Float | Type::Double => node.map(to, move |value| fit(truncate(value)?)),
        Type::Decimal(_, scale) => {
            let one = decimal::power_of_ten(scale)?;
            node.map(to, move |units| fit(decimal::div_rem(units, one)?.0.try_into().ok()?))
        }
        Type::String => node.read(to, move |text| fit(numerals::trim(text).parse().ok()?)),
        Type::Timestamp => node.map(to, move |micros: i64| fit(micros.div_euclid(SECOND))),
        Type::Interval(unit) => node.map(to, move |length: i64| fit(length / unit.length())),
        _ => return None,
    })
}

fn to_float(node: &Node, to: Type) -> Option<Node> {
    Some(match (node.data_type(), &to) {
        (Type::Boolean, _) => node.map(to, |value: bool| Some(f64::from(value))),
        (Type::Float, _) => node.retyped(to),
        (Type::Integer(_), Type::Double) => node.map(to, |value: i64| Some(value as f64)),
        (Type::Integer(_), _) => node.map(to, |value: i64| Some(f64::from(value as f32))),
        (&Type::Decimal(_, scale), Type::Double) => {
            node.map(to, move |units| decimal::to_double(units, scale))
        }
        (&Type::Decimal(_, scale), _) => {
            node.map(to, move |units| decimal::to_float(units, scale).map(f64::from))
        }
        (Type::String, Type::Double) => node.read(to, numerals::parse_float::<f64>),
        (Type::String, _) => node.read(to, |text| numerals::parse_float::<f32>(text).map(f64::from)),
        (Type::Timestamp, Type::Double) => node.map(to, |micros: i64| Some(micros as f64 / SECOND as f64)),
        (Type::Timestamp | Type::Double, _) => {
            convert(node, &Type::Double)?.map(to, |value: f64| Some(f64::from(value as f32)))
        }
        _ => return None,
    })
}

fn to_decimal(node: &Node, precision: i32, scale: i32) -> Option<Node> {
    let (to, fit) = (Type::Decimal(precision, scale), move |units| decimal::fit(units, precision));
    Some(match *node.data_type() {
        Type::Integer(_) => node.map(to, move |value: i64| fit(decimal::shift(value.into(), scale)?)),
        Type::Float | Type::Double => node.map(to, move |value| fit(decimal::from_double(value, scale)?)),
        Type::Decimal(digits, old) if old == scale && digits <= precision => node.retyped(to),
        Type::Decimal(_, old) => node.map(to, move |units| fit(decimal::shift(units, scale - old)?)),
        Type::String => node.read(to, move |text| fit(decimal::parse(numerals::trim_fraction(text), scale)?)),
        Type::Timestamp | Type::Interval(Unit::Second) => {
            node.map(to, move |micros: i64| fit(decimal::shift(micros.into(), scale - 6)?))
        }
        Type::Boolean | Type::Interval(_) => convert(&convert(node, &BIGINT)?, &to)?,
        _ => return None,
    })
}

fn to_time(node: &Node, to: Type) -> Option<Node> {
    let zoned = to == Type::Timestamp;
    Some(match (node.data_type(), &to) {
        (Type::String, Type::Date) => node.read(to, calendar::parse_date),
        (Type::String, _) => node.read(to, move |text| calendar::parse_timestamp(text, zoned)),
        (Type::Date, _) => node.map(to, |days: i64| days.checked_mul(DAY)),
        (from, Type::Date) if from.is_time() => node.map(to, |micros: i64| Some(micros.div_euclid(DAY))),
        (from, _) if from.is_time() => node.retyped(to),
        (Type::Integer(_), Type::Timestamp) => node.map(to, |seconds: i64| seconds.checked_mul(SECOND)),
        (Type::Float | Type::Double, Type::Timestamp) => node.map(to, |seconds: f64| truncate(seconds * 1e6)),
        (&Type::Decimal(_, scale), Type::Timestamp) => {
            let micro = decimal::power_of_ten((scale - 6).max(0))?;
            node.map(to, move |units| {
                i64::try_from(decimal::div_rem(decimal::shift(units, (6 - scale).max(0))?, micro)?.0).ok()
            })
        }
        _ => return None,
    })
}

fn to_string(node: &Node) -> Option<Node> {
    Some(match *node.data_type() {
        Type::Boolean => node.write(|value: bool, out| write!(out, "{value}").ok()),
        Type::Integer(_) => node.write(|value, out| {
            numerals::write_integer(value, 1, out);
            Some(())
        }),
        Type::Float => node.write(|value: f64, out| numerals::write_float(value as f32, out)),
        Type::Double => node.write(numerals::write_float::<f64>),
        Type::Decimal(_, scale) => node.write(move |units, out| numerals::write_decimal(units, scale, out)),
        Type::Date => node.write(calendar::write_date),
        Type::Timestamp | Type::TimestampNtz => node.write(calendar::write_timestamp),
        Type::Binary => Node::call(Type::String, from_ref(node), |columns| {
            let bytes = columns.bytes(0);
            columns.write(&mut |row, out| out.write_str(str::from_utf8(bytes(row)).ok()?).ok())
        }),
        Type::Nested(DataType::Struct(_) | DataType::List(_) | DataType::Map(..)) => {
            Node::call(Type::String, from_ref(node), |columns| {
                spell_nested(&columns.arrays[0], ["{", ", ", "}"])
                    .unwrap_or_else(|| new_null_array(&DataType::LargeUtf8, columns.rows))
            })
        }
        _ => return None,
    })
}

/// `[1, 2]`, `{a, null}` or `{k -> v}`. A struct takes the given `marks` before, between and after its fields.
fn spell_nested(array: &ArrayRef, marks: [&str; 3]) -> Option<ArrayRef> {
    let spell = |part: &ArrayRef| Some((part.logical_nulls(), cast_array(part, &DataType::LargeUtf8)?));
    let (parts, offsets, [open, between, close]) = match array.data_type() {
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            (vec![spell(list.values())?], Some(list.value_offsets()), ["[", ", ", "]"])
        }
        DataType::Map(..) => {
            let entries: ArrayRef = Arc::new(array.as_map().entries().clone());
            (
                vec![(None, spell_nested(&entries, ["", " -> ", ""])?)],
                Some(array.as_map().value_offsets()),
                marks,
            )
        }
        _ => (array.as_struct_opt()?.columns().iter().map(spell).collect::<Option<_>>()?, None, marks),
    };
    Some(Columns { arrays: from_ref(array), rows: array.len() }.write(&mut |row, out| {
        let limit = out.len() + MAX_STRING_BYTES;
        let items = offsets.map_or(row..row + 1, |offsets| offsets[row] as usize..offsets[row + 1] as usize);
        out.push_str(open);
        for (number, ((nulls, texts), item)) in
            items.flat_map(|item| parts.iter().map(move |part| (part, item))).enumerate()
        {
            out.push_str(if number == 0 { "" } else { between });
            match nulls {
                Some(nulls) if nulls.is_null(item) => out.push_str("null"),
                _ => out.push_str(texts.is_valid(item).then(|| texts.as_string::<i64>().value(item))?),
            }
            (out.len() <= limit).then_some(())?;
        }
        out.write_str(close).ok()
    }))
}

/// Casts a nested value part by part. It is null where a part that may not be null is.
fn reshape(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    Some(match (array.data_type(), to) {
        (DataType::Struct(old), DataType::Struct(fields)) if old.len() == fields.len() => {
            let (mut nulls, mut columns) = (array.nulls().cloned(), Vec::new());
            for (column, field) in array.as_struct().columns().iter().zip(fields) {
                let column = cast_array(column, field.data_type())?;
                nulls = NullBuffer::union(nulls.as_ref(), column.nulls().filter(|_| !field.is_nullable()));
                columns.push(column);
            }
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, array.len()).ok()?)
        }
        (DataType::List(_), DataType::List(item)) => Arc::new(reshape_list(array.as_list(), item)?),
        (DataType::Map(entry, _), DataType::Map(item, sorted)) => {
            let map = array.as_map();
            let entries = Arc::new(map.entries().clone());
            let list =
                ListArray::try_new(entry.clone(), map.offsets().clone(), entries, map.nulls().cloned())
                    .ok()?;
            let (item, offsets, entries, nulls) = reshape_list(&list, item)?.into_parts();
            Arc::new(MapArray::try_new(item, offsets, entries.as_struct_opt()?.clone(), nulls, *sorted).ok()?)
        }
        _ => return None,
    })
}

fn reshape_list(list: &ListArray, item: &FieldRef) -> Option<ListArray> {
    let values = cast_array(list.values(), item.data_type())?;
    let (mut kept, mut lengths, mut valid) = (Vec::new(), Vec::new(), Vec::new());
    for (row, ends) in list.value_offsets().windows(2).enumerate() {
        let items = ends[0] as usize..ends[1] as usize;
        let whole = list.is_valid(row) && (item.is_nullable() || items.clone().all(|at| values.is_valid(at)));
        valid.push(whole);
        lengths.push(if whole { items.len() } else { 0 });
        kept.extend(whole.then_some((0, items)));
    }
    let values = select::gather(&[&values], &kept).ok()?;
    ListArray::try_new(item.clone(), OffsetBuffer::from_lengths(lengths), values, Some(valid.into())).ok()
}
