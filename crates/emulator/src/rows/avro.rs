//! Checks a stream's Avro schema against the table, and walks the rows that it describes.

use std::io::{self, Read};

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::{InnerDecimalSchema, RecordSchema, UuidSchema};
use apache_avro::types::Value;
use apache_avro::{Decimal, Schema as Avro};
use tonic::Status;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Column, DataType};

use super::scalar::{self, Scalar};
use super::{Checked, DecodedRows, FieldValues};
use crate::refusal::schema_mismatch;
use crate::table::StoredTable;
use crate::web::MAX_MESSAGE_BYTES;

pub fn schema(json: &str, table: &StoredTable) -> Result<Avro, Status> {
    let invalid = |reason: &str| Status::invalid_argument(format!("Invalid Avro schema: {reason}"));
    let schema = Avro::parse_str(json).map_err(|error| invalid(&excerpt(&error.to_string(), 500)))?;
    let Avro::Record(record) = &schema else { return Err(invalid("it must be a record")) };
    check_fields(record, &table.schema.columns).map(|()| schema)
}

fn mismatch(cause: &str, field: &str, problem: &str) -> Status {
    schema_mismatch("Avro", cause, field, problem)
}

/// Fields pair with columns by name. Nullable columns may be left out.
fn check_fields(record: &RecordSchema, columns: &[Column]) -> Result<(), Status> {
    for field in &record.fields {
        let column = columns.iter().find(|column| column.name == field.name);
        let column =
            column.ok_or_else(|| mismatch("FIELD_NOT_IN_TABLE", &field.name, "is not in the table"))?;
        check_type(&field.name, &field.schema, column)?;
    }
    let is_missing = |column: &Column| record.fields.iter().all(|field| field.name != column.name);
    match columns.iter().find(|column| column.required && is_missing(column)) {
        Some(column) => Err(mismatch("MISSING_REQUIRED_COLUMN", &column.name, "is required but missing")),
        None => Ok(()),
    }
}

fn check_type(field: &str, schema: &Avro, column: &Column) -> Result<(), Status> {
    let incompatible = |problem: &str| Err(mismatch("TYPE_INCOMPATIBLE", field, problem));
    let branches =
        if let Avro::Union(union) = schema { union.variants() } else { std::slice::from_ref(schema) };
    let (nulls, types): (Vec<_>, Vec<_>) = branches.iter().partition(|branch| matches!(branch, Avro::Null));
    if column.required && !nulls.is_empty() {
        return incompatible("is nullable, but its column is NOT NULL");
    }
    // The decoder allocates a `fixed` whole, and any number of values that take no bytes.
    let is_sane = |size: usize| (1..=MAX_MESSAGE_BYTES).contains(&size);
    let fits = match (&column.data_type, types.as_slice()) {
        (DataType::Boolean, [Avro::Boolean])
        | (DataType::Byte | DataType::Short | DataType::Int, [Avro::Int])
        | (DataType::Long, [Avro::Long] | [Avro::Int, Avro::Long] | [Avro::Long, Avro::Int])
        | (DataType::Float, [Avro::Float])
        | (DataType::Double, [Avro::Double] | [Avro::Float, Avro::Double] | [Avro::Double, Avro::Float])
        | (DataType::String(_) | DataType::Variant(_), [Avro::String])
        | (DataType::String(_), [Avro::Enum(_) | Avro::Uuid(UuidSchema::String | UuidSchema::Fixed(_))])
        | (DataType::Binary, [Avro::Bytes])
        | (DataType::Date, [Avro::Date])
        | (DataType::Timestamp, [Avro::TimestampMicros | Avro::TimestampMillis])
        | (DataType::TimestampNtz, [Avro::LocalTimestampMicros]) => true,
        (DataType::Binary, [Avro::Fixed(fixed)]) => is_sane(fixed.size),
        (&DataType::Decimal { precision, scale }, [Avro::Decimal(decimal)]) => {
            (decimal.precision, decimal.scale) == (precision.into(), scale.into())
                && !matches!(&decimal.inner, InnerDecimalSchema::Fixed(fixed) if !is_sane(fixed.size))
        }
        (DataType::Struct(columns), [Avro::Record(record)]) if !record.fields.is_empty() => {
            return check_fields(record, columns);
        }
        (DataType::Array(element), [Avro::Array(array)]) => return check_type(field, &array.items, element),
        (DataType::Map { key, value }, [Avro::Map(map)]) if matches!(key.data_type, DataType::String(_)) => {
            return check_type(field, &map.types, value);
        }
        (_, [Avro::Ref { .. }]) => return incompatible("refers to a type by its name; write the type out"),
        _ => false,
    };
    let problem = || format!("has a type that its {} column does not take", column.data_type.name());
    if fits { Ok(()) } else { incompatible(&problem()) }
}

/// Checks one datum. Its schema must come from [`schema`].
pub fn check_record(schema: &Avro, record: &[u8], rows: &mut DecodedRows) -> Result<(), String> {
    let mut datum = Datum(record);
    let value = GenericDatumReader::builder(schema).build().and_then(|reader| reader.read_value(&mut datum));
    match (value.map_err(|error| error.to_string())?, datum.0.len()) {
        (Value::Record(fields), 0) => rows.add(fill(rows.start_row(), &fields)?),
        (_, left) => Err(format!("{left} bytes are left after the Avro datum")),
    }
}

/// Fails when it is read past its end. At an ordinary end of input, the library makes up nulls.
struct Datum<'a>(&'a [u8]);

impl Read for Datum<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.len() > self.0.len() {
            return Err(io::Error::other("the Avro datum ends too soon"));
        }
        self.0.read(buffer)
    }
}

fn fill<'a>(mut found: FieldValues<'a>, fields: &[(String, Value)]) -> Result<FieldValues<'a>, String> {
    for (name, value) in fields {
        found.set(name, |column, keep| cell(value, column, keep))?;
    }
    Ok(found)
}

fn cell(found: &Value, column: &Column, keep: bool) -> Checked {
    let out_of_range = || format!("field '{}' is out of range", column.name);
    let scalar = match (found, &column.data_type) {
        (Value::Null, _) => return Ok(None),
        (Value::Union(_, value), _) => return cell(value, column, keep),
        (Value::Boolean(flag), _) => Scalar::Boolean(*flag),
        (Value::Int(number) | Value::Date(number), _) => Scalar::Integer((*number).into()),
        (Value::Long(number) | Value::TimestampMicros(number) | Value::LocalTimestampMicros(number), _) => {
            Scalar::Integer(*number)
        }
        (Value::TimestampMillis(time), _) => {
            Scalar::Integer(time.checked_mul(1000).ok_or_else(out_of_range)?)
        }
        (Value::Float(number), _) => Scalar::Float((*number).into()),
        (Value::Double(number), _) => Scalar::Float(*number),
        (Value::String(text) | Value::Enum(_, text), _) => Scalar::Text(text),
        (Value::Uuid(uuid), _) => Scalar::Text(&uuid.to_string()),
        (Value::Bytes(bytes) | Value::Fixed(_, bytes), _) => Scalar::Bytes(bytes),
        (Value::Decimal(decimal), &DataType::Decimal { scale, .. }) => {
            Scalar::Text(&decimal_text(decimal, scale).ok_or_else(out_of_range)?)
        }
        (Value::Record(fields), DataType::Struct(columns)) => {
            return fill(FieldValues::new(columns, keep), fields)?.finish().map(Some);
        }
        (Value::Array(list), DataType::Array(element)) => {
            return super::array(list.iter().map(|found| cell(found, element, keep)));
        }
        (Value::Map(entries), DataType::Map { key, value }) => {
            let check = |(name, found): (&String, _)| {
                (scalar::check(Scalar::Text(name), key, true), cell(found, value, keep))
            };
            return super::map(entries.iter().map(check));
        }
        _ => return Err(format!("field '{}' is not of its column's type", column.name)),
    };
    scalar::check(scalar, column, keep)
}

fn decimal_text(decimal: &Decimal, scale: u8) -> Option<String> {
    let bytes = Vec::try_from(decimal).ok()?;
    let sign = -i128::from(bytes.first()? >> 7);
    let units =
        bytes.iter().try_fold(sign, |units, &byte| Some(units.checked_mul(256)? + i128::from(byte)))?;
    let (sign, magnitude, one) =
        (if units < 0 { "-" } else { "" }, units.unsigned_abs(), 10u128.pow(scale.into()));
    Some(format!("{sign}{}.{:02$}", magnitude / one, magnitude % one, scale.into()))
}
