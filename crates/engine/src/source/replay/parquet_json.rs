//! Writes Parquet's values as JSON that loses nothing, for the columns that cannot be taken whole.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, StructArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType as Arrow, TimeUnit};
use parquet_variant::Variant;
use parquet_variant_json::VariantToJson;
use zerobus_feeder_schema::key_names::find_by_key;
use zerobus_feeder_schema::{Column, DataType};

use super::observed::is_variant;

/// Appends the JSON of the value at an index.
type JsonWriter<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + 'a>;

/// The JSON writer for an array. `target` is the type of the column that its values are for, if there is one.
pub fn writer<'a>(array: &'a dyn Array, target: Option<&DataType>) -> Result<JsonWriter<'a>> {
    let write = present_writer(array, target)?;
    let Some(nulls) = array.logical_nulls() else { return Ok(write) };
    Ok(Box::new(
        move |index, json| if nulls.is_null(index) { literal(json, "null") } else { write(index, json) },
    ))
}

fn present_writer<'a>(array: &'a dyn Array, target: Option<&DataType>) -> Result<JsonWriter<'a>> {
    Ok(match array.data_type() {
        Arrow::Struct(_) => match (target, array.as_struct()) {
            (None | Some(DataType::Variant(_) | DataType::String(_)), parts) if is_variant(parts) => {
                variant_writer(parts, target.is_some())?
            }
            (_, fields) => struct_writer(fields, target)?,
        },
        Arrow::List(_) => {
            let list = array.as_list::<i32>();
            let target =
                if let Some(DataType::Array(element)) = target { Some(&element.data_type) } else { None };
            collection_writer(list.value_offsets(), *b"[]", writer(list.values(), target)?)
        }
        Arrow::Map(..) => {
            let map = array.as_map();
            let (key, value) = match target {
                Some(DataType::Map { key, value }) => (Some(&key.data_type), Some(&value.data_type)),
                _ => (None, None),
            };
            let (key, value) = (writer(map.keys(), key)?, writer(map.values(), value)?);
            collection_writer(
                map.value_offsets(),
                *b"{}",
                Box::new(move |index, json| {
                    let start = json.len();
                    key(index, json)?;
                    if json.get(start) != Some(&b'"') {
                        json.insert(start, b'"');
                        json.push(b'"');
                    }
                    json.push(b':');
                    value(index, json)
                }),
            )
        }
        Arrow::LargeUtf8 if target != Some(&DataType::Binary) => {
            let strings = array.as_string::<i64>();
            Box::new(move |index, json| string(json, strings.value(index)))
        }
        // Parquet's UUID.
        Arrow::FixedSizeBinary(16) if matches!(target, Some(DataType::String(_))) => {
            let uuids = array.as_fixed_size_binary();
            Box::new(move |index, json| {
                let hex = format!("{:032x}", u128::from_be_bytes(uuids.value(index).try_into()?));
                string(json, &[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
            })
        }
        Arrow::LargeUtf8 | Arrow::Binary | Arrow::FixedSizeBinary(_) => {
            let bytes = cast(array, &Arrow::Binary)?.as_binary::<i32>().clone();
            // Some writers leave strings unmarked. Bytes that are not UTF-8 stay as they are, and are refused.
            let is_text = target.is_some_and(|target| *target != DataType::Binary);
            Box::new(move |index, json| match (is_text, bytes.value(index)) {
                (false, bytes) => string(json, &base64_simd::STANDARD.encode_to_string(bytes)),
                (true, bytes) => match str::from_utf8(bytes) {
                    Ok(text) => string(json, text),
                    Err(_) => Ok(json.write_all(bytes)?),
                },
            })
        }
        Arrow::Float16 | Arrow::Float32 | Arrow::Float64 => {
            let floats = cast(array, &Arrow::Float64)?.as_primitive::<Float64Type>().clone();
            Box::new(move |index, json| match floats.value(index) {
                finite if finite.is_finite() => literal(json, zmij::Buffer::new().format_finite(finite)),
                other => string(json, &other.to_string()),
            })
        }
        // As text, because a bare count would be taken to be in the unit of `--time-unit`.
        Arrow::Timestamp(unit, _) => {
            let counts = cast(array, &Arrow::Int64)?.as_primitive::<Int64Type>().clone();
            let instant = match unit {
                TimeUnit::Second => |seconds| chrono::DateTime::from_timestamp(seconds, 0),
                TimeUnit::Millisecond => chrono::DateTime::from_timestamp_millis,
                TimeUnit::Microsecond => chrono::DateTime::from_timestamp_micros,
                TimeUnit::Nanosecond => |nanos| Some(chrono::DateTime::from_timestamp_nanos(nanos)),
            };
            Box::new(move |index, json| {
                let text = instant(counts.value(index)).map(|time| time.to_rfc3339());
                string(json, text.as_deref().unwrap_or("out of range"))
            })
        }
        // The commonest types are spared the general formatter, which is slow.
        Arrow::Int32 => integer_writer(array.as_primitive::<Int32Type>().values()),
        Arrow::Int64 => integer_writer(array.as_primitive::<Int64Type>().values()),
        other => {
            let is_bare = other.is_numeric() || *other == Arrow::Boolean;
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            Box::new(move |index, json| match is_bare {
                true => Ok(write!(json, "{}", formatter.value(index))?),
                false => string(json, &formatter.value(index).to_string()),
            })
        }
    })
}

fn integer_writer<T: Copy + Into<i64>>(values: &[T]) -> JsonWriter<'_> {
    Box::new(move |index, json| Ok(serde_json::to_writer(json, &values[index].into())?))
}

fn struct_writer<'a>(array: &'a StructArray, target: Option<&DataType>) -> Result<JsonWriter<'a>> {
    let columns: &[Column] = if let Some(DataType::Struct(columns)) = target { columns } else { &[] };
    let mut fields = Vec::new();
    for (index, (field, values)) in array.fields().iter().zip(array.columns()).enumerate() {
        // Mostly a file has its table's order, which spares a search of a wide table.
        let in_place = columns.get(index).filter(|column| column.name.eq_ignore_ascii_case(field.name()));
        let column = in_place
            .or_else(|| Some(&columns[find_by_key(field.name(), |name| Column::position(columns, name))?]));
        let key = format!("{}{}:", if index == 0 { "" } else { "," }, serde_json::to_string(field.name())?);
        fields.push((key, writer(values, column.map(|column| &column.data_type))?));
    }
    Ok(Box::new(move |index, json| {
        json.push(b'{');
        fields.iter().try_for_each(|(key, write)| literal(json, key).and_then(|()| write(index, json)))?;
        literal(json, "}")
    }))
}

fn collection_writer<'a>(
    offsets: &'a [i32],
    [open, close]: [u8; 2],
    write: JsonWriter<'a>,
) -> JsonWriter<'a> {
    Box::new(move |index, json| {
        json.push(open);
        for item in offsets[index]..offsets[index + 1] {
            if item > offsets[index] {
                json.push(b',');
            }
            write(item as usize, json)?;
        }
        json.push(close);
        Ok(())
    })
}

/// With `is_quoted` the JSON goes inside a string, as a column takes it, and otherwise as part of a greater value.
fn variant_writer(parts: &StructArray, is_quoted: bool) -> Result<JsonWriter<'_>> {
    ensure!(
        parts.column_by_name("typed_value").is_none(),
        "it has a shredded VARIANT; export it as JSON text, or without shredding"
    );
    let part = |name| parts.column_by_name(name)?.as_binary_opt::<i32>();
    let (metadata, values) =
        part("metadata").zip(part("value")).context("it has a VARIANT without values")?;
    Ok(Box::new(move |index, json| {
        let variant = Variant::try_new(metadata.value(index), values.value(index))
            .context("it has a damaged VARIANT")?;
        (if is_quoted { string } else { literal })(json, &variant.to_json_string()?)
    }))
}

fn literal(json: &mut Vec<u8>, text: &str) -> Result<()> {
    json.extend_from_slice(text.as_bytes());
    Ok(())
}

fn string(json: &mut Vec<u8>, text: &str) -> Result<()> {
    Ok(serde_json::to_writer(json, text)?)
}
