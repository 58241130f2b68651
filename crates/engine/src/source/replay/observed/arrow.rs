//! Observes the arrays of a Parquet file, which declares its types.

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{Array, StructArray};
use arrow_schema::DataType as Arrow;
use zerobus_feeder_schema::{DataType, Layout};

use super::{Fields, Kind, MAX_DEPTH, Number, Observed, TEXT, VARIANT};

/// Whether the struct is how Parquet stores a VARIANT.
pub fn is_variant(parts: &StructArray) -> bool {
    let has_bytes = |name| parts.column_by_name(name).is_some_and(|part| *part.data_type() == Arrow::Binary);
    has_bytes("metadata") && (has_bytes("value") || parts.column_by_name("typed_value").is_some())
}

impl Fields {
    pub fn arrays(&mut self, rows: &StructArray) {
        self.struct_array(rows, 0);
    }

    fn struct_array(&mut self, array: &StructArray, depth: usize) {
        for (field, values) in array.fields().iter().zip(array.columns()) {
            self.field(field.name(), |other| array.column_by_name(other).is_some()).arrow(values, depth);
        }
    }
}

impl Observed {
    fn arrow(&mut self, array: &dyn Array, depth: usize) {
        self.has_null |= array.logical_null_count() > 0;
        let data_type = match array.data_type() {
            Arrow::Null => return,
            nested if nested.is_nested() && depth == MAX_DEPTH => VARIANT,
            Arrow::Struct(_) if is_variant(array.as_struct()) => VARIANT,
            Arrow::Struct(_) => {
                return self
                    .object()
                    .into_iter()
                    .for_each(|it| it.struct_array(array.as_struct(), depth + 1));
            }
            Arrow::List(_) => {
                return self
                    .array()
                    .into_iter()
                    .for_each(|it| it.arrow(array.as_list::<i32>().values(), depth + 1));
            }
            Arrow::Map(..) => {
                if let Kind::Map(entry) = self.nested(Kind::Map(Box::default())) {
                    entry[0].arrow(array.as_map().keys(), depth + 1);
                    entry[1].arrow(array.as_map().values(), depth + 1);
                }
                return;
            }
            Arrow::Timestamp(_, zone) => {
                let nanos = array.as_primitive_opt::<TimestampNanosecondType>();
                let is_finer = nanos.is_some_and(|it| it.iter().flatten().any(|nanos| nanos % 1_000 != 0));
                return self.time(
                    if zone.is_some() { DataType::Timestamp } else { DataType::TimestampNtz },
                    is_finer,
                );
            }
            Arrow::UInt8 => DataType::Short,
            Arrow::UInt16 => DataType::Int,
            Arrow::UInt32 => DataType::Long,
            Arrow::UInt64 => DataType::Decimal { precision: 20, scale: 0 },
            Arrow::Float16 => DataType::Float,
            Arrow::Binary | Arrow::FixedSizeBinary(_) => DataType::Binary,
            other => Layout::scalar_of(other).unwrap_or(TEXT),
        };
        match array.data_type().is_numeric() && data_type != TEXT {
            true => self.add_number(Number::declared(data_type)),
            false => self.scalar(data_type),
        }
    }
}
