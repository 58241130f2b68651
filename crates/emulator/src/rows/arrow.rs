//! Checks a stream's Arrow schema against the table, and walks its batches.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType as Arrow, Field, TimeUnit};
use parquet_variant::Variant;
use parquet_variant_json::VariantToJson;
use tonic::Status;
use zerobus_feeder_schema::{Column, DataType};

use super::scalar::{self, Scalar};
use super::{Checked, DecodedRows, FieldValues};
use crate::refusal::schema_mismatch;

fn mismatch(cause: &str, field: &str, problem: &str) -> Status {
    schema_mismatch("Arrow", cause, field, problem)
}

/// Checks that fields have the columns' order, types and nullability. Nullable columns may be left out.
pub fn check_fields(fields: &arrow_schema::Fields, columns: &[Column]) -> Result<(), Status> {
    let mut next = 0;
    for field in fields {
        let name = field.name();
        let position = columns.iter().position(|column| column.name == *name);
        let position = position.ok_or_else(|| mismatch("FIELD_NOT_IN_TABLE", name, "is not in the table"))?;
        if position < next {
            return Err(mismatch("FIELD_OUT_OF_ORDER", name, "is not in the table's order"));
        }
        next = position + 1;
        if field.is_nullable() == columns[position].required {
            return Err(mismatch("TYPE_INCOMPATIBLE", name, "differs from its column in nullability"));
        }
        check_type(field, &columns[position].data_type)?;
    }
    match columns.iter().find(|column| column.required && fields.find(&column.name).is_none()) {
        Some(column) => Err(mismatch("MISSING_REQUIRED_COLUMN", &column.name, "is required but missing")),
        None => Ok(()),
    }
}

fn check_type(field: &Field, data_type: &DataType) -> Result<(), Status> {
    let fits = match (data_type, field.data_type()) {
        (DataType::Boolean, Arrow::Boolean)
        | (DataType::Byte, Arrow::Int8)
        | (DataType::Short, Arrow::Int16)
        | (DataType::Int, Arrow::Int32)
        | (DataType::Long, Arrow::Int64)
        | (DataType::Float, Arrow::Float32)
        | (DataType::Double, Arrow::Float64)
        | (DataType::String(_) | DataType::Decimal { .. }, Arrow::LargeUtf8)
        | (DataType::Binary, Arrow::LargeBinary)
        | (DataType::Date, Arrow::Date32)
        | (DataType::TimestampNtz, Arrow::Timestamp(TimeUnit::Microsecond, None)) => true,
        (DataType::Timestamp, Arrow::Timestamp(TimeUnit::Microsecond, Some(zone))) => **zone == *"UTC",
        (DataType::Variant(_), Arrow::Struct(parts)) => {
            let wanted = ["metadata", "value"].map(|name| Field::new(name, Arrow::LargeBinary, false));
            parts.iter().map(AsRef::as_ref).eq(&wanted)
        }
        (DataType::Struct(columns), Arrow::Struct(fields)) => return check_fields(fields, columns),
        (DataType::Array(element), Arrow::List(item)) => return check_type(item, &element.data_type),
        (DataType::Map { key, value }, Arrow::Map(entries, _)) => match entries.data_type() {
            Arrow::Struct(pair) if pair.len() == 2 => {
                return check_type(&pair[0], &key.data_type).and(check_type(&pair[1], &value.data_type));
            }
            _ => false,
        },
        _ => false,
    };
    let problem = || format!("is {}, which its column does not take", field.data_type());
    if fits { Ok(()) } else { Err(mismatch("TYPE_INCOMPATIBLE", field.name(), &problem())) }
}

/// Checks a batch's rows. Its schema must have passed [`check_fields`], on which the downcasts rely.
pub fn check_batch(batch: &RecordBatch, rows: &mut DecodedRows) -> Result<(), String> {
    let fields = batch.schema_ref().fields();
    (0..batch.num_rows()).try_for_each(|row| rows.add(fill(rows.start_row(), fields, batch.columns(), row)?))
}

fn fill<'a>(
    mut found: FieldValues<'a>,
    fields: &arrow_schema::Fields,
    arrays: &[ArrayRef],
    row: usize,
) -> Result<FieldValues<'a>, String> {
    for (field, array) in fields.iter().zip(arrays) {
        found.set(field.name(), |column, keep| cell(array, row, column, keep))?;
    }
    Ok(found)
}

fn cell(array: &dyn Array, row: usize, column: &Column, keep: bool) -> Checked {
    if array.is_null(row) {
        return Ok(None);
    }
    let scalar = match &column.data_type {
        DataType::Boolean => Scalar::Boolean(array.as_boolean().value(row)),
        DataType::Byte => integer::<Int8Type>(array, row),
        DataType::Short => integer::<Int16Type>(array, row),
        DataType::Int => integer::<Int32Type>(array, row),
        DataType::Long => integer::<Int64Type>(array, row),
        DataType::Date => integer::<Date32Type>(array, row),
        DataType::Timestamp | DataType::TimestampNtz => integer::<TimestampMicrosecondType>(array, row),
        DataType::Float => Scalar::Float(array.as_primitive::<Float32Type>().value(row).into()),
        DataType::Double => Scalar::Float(array.as_primitive::<Float64Type>().value(row)),
        DataType::String(_) | DataType::Decimal { .. } => Scalar::Text(array.as_string::<i64>().value(row)),
        DataType::Binary => Scalar::Bytes(array.as_binary::<i64>().value(row)),
        DataType::Variant(_) => {
            let part = |index| array.as_struct().column(index).as_binary::<i64>().value(row);
            let value = Variant::try_new(part(0), part(1)).and_then(|variant| match keep {
                true => variant.to_json_value().map(scalar::variant),
                false => Ok(serde_json::Value::Null),
            });
            return value
                .map(Some)
                .map_err(|error| format!("field '{}': invalid VARIANT ({error})", column.name));
        }
        DataType::Struct(columns) => {
            let array = array.as_struct();
            return fill(FieldValues::new(columns, keep), array.fields(), array.columns(), row)?
                .finish()
                .map(Some);
        }
        DataType::Array(element) => {
            let list = array.as_list::<i32>();
            let check = |index| cell(list.values(), index, element, keep);
            return super::array(members(list.value_offsets(), row).map(check));
        }
        DataType::Map { key, value } => {
            let map = array.as_map();
            let check = |index| (cell(map.keys(), index, key, true), cell(map.values(), index, value, keep));
            return super::map(members(map.value_offsets(), row).map(check));
        }
    };
    scalar::check(scalar, column, keep)
}

fn integer<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, row: usize) -> Scalar<'_> {
    Scalar::Integer(array.as_primitive::<T>().value(row).into())
}

fn members(offsets: &[i32], row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}
