//! The Arrow layout of a batch of rows: the service's own, except that a VARIANT is JSON text.

use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field, Fields, SchemaRef, TimeUnit};

use super::{Column, DataType, Schema};

impl Schema {
    pub fn batch_schema(&self) -> SchemaRef {
        Arc::new(arrow_schema::Schema::new(batch_fields(&self.columns)))
    }
}

impl Column {
    pub fn batch_field(&self) -> Field {
        self.batch_field_named(&self.name)
    }

    fn batch_field_named(&self, name: &str) -> Field {
        Field::new(name, self.data_type.batch_type(), !self.required)
    }
}

impl DataType {
    pub fn batch_type(&self) -> Arrow {
        match self {
            DataType::Boolean => Arrow::Boolean,
            DataType::Byte => Arrow::Int8,
            DataType::Short => Arrow::Int16,
            DataType::Int => Arrow::Int32,
            DataType::Long => Arrow::Int64,
            DataType::Float => Arrow::Float32,
            DataType::Double => Arrow::Float64,
            DataType::Decimal { .. } | DataType::String(_) | DataType::Variant(_) => Arrow::LargeUtf8,
            DataType::Binary => Arrow::LargeBinary,
            DataType::Date => Arrow::Date32,
            DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            DataType::TimestampNtz => Arrow::Timestamp(TimeUnit::Microsecond, None),
            DataType::Struct(fields) => Arrow::Struct(batch_fields(fields)),
            DataType::Array(element) => Arrow::List(Arc::new(element.batch_field_named("item"))),
            DataType::Map { key, value } => {
                let entry = vec![key.batch_field_named("keys"), value.batch_field_named("values")];
                Arrow::Map(Arc::new(Field::new_struct("entries", entry, false)), false)
            }
        }
    }
}

fn batch_fields(columns: &[Column]) -> Fields {
    columns.iter().map(Column::batch_field).collect()
}
