//! A batch in the service's Arrow schema, where a DECIMAL is text, a VARIANT is binary and the zone is `UTC`.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{LargeUtf8Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow_schema::{ArrowError, DataType, Field, Fields, SchemaRef};
use zerobus_feeder_schema::{Layout, Schema};

use super::variant;
use super::wire_schema::{self, Unsupported};
use crate::buffers::{ColumnView, Records};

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

fn convert_all(columns: &[ArrayRef], fields: &Fields, wire: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
    let columns = columns.iter().zip(fields).zip(wire);
    columns.map(|((column, field), wire)| convert(column, field, wire.data_type())).collect()
}

fn convert(array: &ArrayRef, field: &Field, wire: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == wire && !Layout::is_variant(field) {
        return Ok(array.clone());
    }
    let nulls = array.nulls().cloned();
    Ok(match (ColumnView::of(array), field.data_type(), wire) {
        (view, _, DataType::Struct(fields)) if Layout::is_variant(field) => {
            let parts = match view {
                ColumnView::Struct(_) => variant::from_fields(array),
                _ => variant::from_json(array.as_string())?,
            };
            Arc::new(StructArray::try_new(fields.clone(), parts, nulls)?)
        }
        (ColumnView::Decimals { units, scale, max_len }, _, DataType::LargeUtf8) => {
            let texts = Records::write(units.len(), array.nulls(), max_len, |row, out| {
                out.put_decimal(units[row], scale)
            });
            Arc::new(texts.into_array::<LargeUtf8Type>(nulls))
        }
        (_, DataType::Timestamp(..), DataType::Timestamp(_, zone)) => {
            Arc::new(array.as_primitive::<TimestampMicrosecondType>().clone().with_timezone_opt(zone.clone()))
        }
        (ColumnView::Struct(columns), DataType::Struct(fields), DataType::Struct(wire)) => {
            Arc::new(StructArray::try_new(wire.clone(), convert_all(columns, fields, wire)?, nulls)?)
        }
        (ColumnView::Collection(starts, entries), DataType::List(field), DataType::List(entry)) => {
            let entries = convert(&entries, field, entry.data_type())?;
            Arc::new(ListArray::try_new(entry.clone(), starts, entries, nulls)?)
        }
        (ColumnView::Collection(starts, entries), DataType::Map(field, _), DataType::Map(entry, sorted)) => {
            let entries = convert(&entries, field, entry.data_type())?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), starts, entries, nulls, *sorted)?)
        }
        _ => return Err(ArrowError::CastError(format!("{} cannot be sent as {wire}", array.data_type()))),
    })
}
