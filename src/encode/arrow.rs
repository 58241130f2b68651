//! A batch in the service's Arrow schema. Most columns are that already; a VARIANT's text becomes binary.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow_schema::{ArrowError, DataType, Fields, SchemaRef};

use super::{Unsupported, View, variant, wire_schema};
use crate::schema::Schema;

pub struct ArrowEncoder {
    wire_schema: SchemaRef,
}

impl ArrowEncoder {
    pub fn new(schema: &Schema) -> Result<Self, Unsupported> {
        Ok(Self { wire_schema: Arc::new(wire_schema::arrow(schema)?) })
    }

    pub fn wire_schema(&self) -> &SchemaRef {
        &self.wire_schema
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        RecordBatch::try_new(
            self.wire_schema.clone(),
            convert_all(batch.columns(), self.wire_schema.fields())?,
        )
    }
}

fn convert_all(columns: &[ArrayRef], wire: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
    columns.iter().zip(wire).map(|(column, field)| convert(column, field.data_type())).collect()
}

fn convert(array: &ArrayRef, wire: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == wire {
        return Ok(array.clone());
    }
    let nulls = array.nulls().cloned();
    Ok(match (View::of(array), wire) {
        (View::Texts(_), DataType::Struct(fields)) => {
            Arc::new(StructArray::try_new(fields.clone(), variant::from_json(array.as_string())?, nulls)?)
        }
        (View::Struct(columns), DataType::Struct(fields)) => {
            Arc::new(StructArray::try_new(fields.clone(), convert_all(columns, fields)?, nulls)?)
        }
        (View::Collection(starts, entries), DataType::List(entry)) => {
            Arc::new(ListArray::try_new(entry.clone(), starts, convert(&entries, entry.data_type())?, nulls)?)
        }
        (View::Collection(starts, entries), DataType::Map(entry, sorted)) => {
            let entries = convert(&entries, entry.data_type())?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), starts, entries, nulls, *sorted)?)
        }
        _ => return Err(ArrowError::CastError(format!("{} cannot be sent as {wire}", array.data_type()))),
    })
}
