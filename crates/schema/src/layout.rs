//! The Arrow types of a batch of rows. They are those that Arrow's kernels and writers take as they are; where
//! the service wants another form, such as text for a DECIMAL, the encoders convert.

use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field, Fields, SchemaRef, TimeUnit};

use super::{Column, DataType, Schema};

/// The key in a field's metadata that tells a VARIANT from a struct or a string.
const VARIANT_MARK: &str = "variant";

/// Where a batch comes from, which decides how it holds a VARIANT.
#[derive(Clone, Copy)]
pub enum Layout {
    /// As a struct of its fields, so that each transport can write its own form without parsing another.
    Generated,
    /// As JSON text, since each row may have any shape.
    Replayed,
}

impl Layout {
    pub fn schema(self, schema: &Schema) -> SchemaRef {
        Arc::new(arrow_schema::Schema::new(self.fields(&schema.columns)))
    }

    pub fn fields(self, columns: &[Column]) -> Fields {
        columns.iter().map(|column| self.field(&column.name, column)).collect()
    }

    pub fn data_type(self, data_type: &DataType) -> Arrow {
        match data_type {
            DataType::Boolean => Arrow::Boolean,
            DataType::Byte => Arrow::Int8,
            DataType::Short => Arrow::Int16,
            DataType::Int => Arrow::Int32,
            DataType::Long => Arrow::Int64,
            DataType::Float => Arrow::Float32,
            DataType::Double => Arrow::Float64,
            DataType::Decimal { precision, scale } => Arrow::Decimal128(*precision, scale.cast_signed()),
            DataType::String(_) => Arrow::LargeUtf8,
            DataType::Binary => Arrow::LargeBinary,
            DataType::Date => Arrow::Date32,
            // Without a database of time zones, Arrow's kernels know offsets but not the name "UTC".
            DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
            DataType::TimestampNtz => Arrow::Timestamp(TimeUnit::Microsecond, None),
            DataType::Variant(_) if matches!(self, Layout::Replayed) => Arrow::LargeUtf8,
            DataType::Struct(fields) | DataType::Variant(fields) => Arrow::Struct(self.fields(fields)),
            DataType::Array(element) => Arrow::List(Arc::new(self.field("item", element))),
            DataType::Map { key, value } => {
                let entry = vec![self.field("keys", key), self.field("values", value)];
                Arrow::Map(Arc::new(Field::new_struct("entries", entry, false)), false)
            }
        }
    }

    /// The type of a column that holds such values; `None` for a nested type, or one that no table has.
    pub fn scalar_of(data_type: &Arrow) -> Option<DataType> {
        if let Arrow::Decimal128(precision, scale) = *data_type {
            return Some(DataType::Decimal { precision, scale: scale.try_into().ok()? });
        }
        DataType::named().find(|named| Layout::Generated.data_type(named) == *data_type)
    }

    pub fn is_variant(field: &Field) -> bool {
        field.metadata().contains_key(VARIANT_MARK)
    }

    fn field(self, name: &str, column: &Column) -> Field {
        let field = Field::new(name, self.data_type(&column.data_type), !column.required);
        match column.data_type {
            DataType::Variant(_) => field.with_metadata([(VARIANT_MARK, "")]),
            _ => field,
        }
    }
}
