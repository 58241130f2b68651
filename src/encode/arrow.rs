//! A batch in the service's Arrow schema. Most columns are that already; a VARIANT becomes binary.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow_schema::{ArrowError, DataType, Field, Fields, SchemaRef};

use super::{Unsupported, View, variant, wire_schema};
use crate::schema::{Layout, Schema};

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
            convert_all(batch.columns(), batch.schema_ref().fields(), self.wire_schema.fields())?,
        )
    }
}

fn convert_all(columns: &[ArrayRef], ours: &Fields, wire: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
    let columns = columns.iter().zip(ours).zip(wire);
    columns.map(|((column, ours), wire)| convert(column, ours, wire.data_type())).collect()
}

fn convert(array: &ArrayRef, ours: &Field, wire: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == wire && !Layout::is_variant(ours) {
        return Ok(array.clone());
    }
    let nulls = array.nulls().cloned();
    Ok(match (View::of(array), ours.data_type(), wire) {
        (view, _, DataType::Struct(fields)) if Layout::is_variant(ours) => {
            let parts = match view {
                View::Struct(_) => variant::from_fields(array),
                _ => variant::from_json(array.as_string())?,
            };
            Arc::new(StructArray::try_new(fields.clone(), parts, nulls)?)
        }
        (View::Struct(columns), DataType::Struct(ours), DataType::Struct(fields)) => {
            Arc::new(StructArray::try_new(fields.clone(), convert_all(columns, ours, fields)?, nulls)?)
        }
        (View::Collection(starts, entries), DataType::List(ours), DataType::List(entry)) => {
            let entries = convert(&entries, ours, entry.data_type())?;
            Arc::new(ListArray::try_new(entry.clone(), starts, entries, nulls)?)
        }
        (View::Collection(starts, entries), DataType::Map(ours, _), DataType::Map(entry, sorted)) => {
            let entries = convert(&entries, ours, entry.data_type())?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), starts, entries, nulls, *sorted)?)
        }
        _ => return Err(ArrowError::CastError(format!("{} cannot be sent as {wire}", array.data_type()))),
    })
}
