//! A batch as a file holds it: a VARIANT is its JSON text, and in CSV a time is ISO 8601 text.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};
use zerobus_feeder_schema::Layout;

use super::iso::iso_texts;
use super::json::json_texts;
use crate::buffers::ColumnView;

#[derive(Clone, Copy, PartialEq)]
pub enum Times {
    Typed,
    AsText,
}

pub fn natural(batch: &RecordBatch, times: Times) -> Result<RecordBatch, ArrowError> {
    let (fields, columns) = convert_all(batch.schema_ref().fields(), batch.columns(), times)?;
    RecordBatch::try_new(arrow_schema::Schema::new(fields).into(), columns)
}

fn convert_all(
    fields: &Fields,
    columns: &[ArrayRef],
    times: Times,
) -> Result<(Fields, Vec<ArrayRef>), ArrowError> {
    let converted = fields.iter().zip(columns).map(|(field, column)| convert(field, column, times));
    let (fields, columns): (Vec<_>, _) = converted.collect::<Result<_, _>>()?;
    Ok((fields.into(), columns))
}

fn convert(field: &Field, array: &ArrayRef, times: Times) -> Result<(FieldRef, ArrayRef), ArrowError> {
    let nulls = array.nulls().cloned();
    let converted: ArrayRef = match field.data_type() {
        DataType::Date32 | DataType::Timestamp(..) if times == Times::AsText => iso_texts(array),
        DataType::Struct(_) if Layout::is_variant(field) => json_texts(field, array),
        DataType::Struct(fields) => {
            let (fields, columns) = convert_all(fields, array.as_struct().columns(), times)?;
            Arc::new(StructArray::try_new(fields, columns, nulls)?)
        }
        DataType::List(entry) | DataType::Map(entry, _)
            if let ColumnView::Collection(starts, entries) = ColumnView::of(array) =>
        {
            let (entry, entries) = convert(entry, &entries, times)?;
            match array.as_map_opt() {
                Some(_) => {
                    Arc::new(MapArray::try_new(entry, starts, entries.as_struct().clone(), nulls, false)?)
                }
                None => Arc::new(ListArray::try_new(entry, starts, entries, nulls)?),
            }
        }
        _ => array.clone(),
    };
    Ok((Field::new(field.name(), converted.data_type().clone(), field.is_nullable()).into(), converted))
}
