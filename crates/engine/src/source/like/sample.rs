//! Picks rows from all over the input, as many as memory easily holds.

use anyhow::{Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef};
use serde_json::Value;
use zerobus_feeder_base::files::listing;
use zerobus_feeder_base::literal::MICROS_PER_DAY;
use zerobus_feeder_schema::{Column, DataType, Schema};

use crate::load::Shard;
use crate::source::random::mix;
use crate::source::{Replay, ReplayOptions};

/// At least half as many are kept, which puts any share within a hundredth of the input's.
const MAX_ROWS: usize = 50_000;
const MAX_KEPT_BYTES: usize = 64 << 20;
/// How many bytes of values are passed before reading stops.
const MAX_READ_BYTES: usize = 1536 << 20;
/// A large file has only every nth row parsed. These are primes, so as not to fall in step with a cycle of rows.
const STRIDES: [u64; 4] = [1, 7, 17, 31];
const PARSED_BYTES: u64 = 64 << 20;

/// A value of any type. A time counts microseconds, and a binary value is just its length.
#[derive(Debug)]
pub enum Datum {
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    /// An array's elements, or a struct's fields.
    List(Vec<Datum>),
    /// Of a map or a JSON object.
    Entries(Vec<(Datum, Datum)>),
}

pub struct Sample {
    pub rows: Vec<Datum>,
    /// How many rows of the input each stands for.
    pub thinning: f64,
    pub warnings: Vec<String>,
}

impl Sample {
    pub fn read(input: &ReplayOptions, schema: &Schema) -> Result<Sample> {
        let files = input.paths.iter().map(|path| listing::list(path)).collect::<Result<Vec<_>>>()?.concat();
        let bytes: u64 = files.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum();
        let stride = STRIDES.into_iter().find(|stride| bytes / stride <= PARSED_BYTES).unwrap_or(STRIDES[3]);
        let mut options = ReplayOptions { shard: Shard { index: 0, count: stride }, ..input.clone() };
        if stride == STRIDES[3] {
            // Reading may stop early, and the first files of a folder are often all of one day or region.
            let mut shuffled = Vec::from_iter((0..).map(mix).zip(files));
            shuffled.sort();
            options.paths = shuffled.into_iter().map(|(_, file)| file).collect();
        }
        // Each row has a lot. Whenever there are too many rows, the half with the higher lots goes.
        let (mut kept, mut max_lot, mut kept_bytes) = (Vec::new(), u64::MAX, 0);
        let (mut seen, mut read_bytes, mut invalid, mut has_notes) = (0, 0, 0, false);
        let mut warnings = Vec::new();
        for replayed in Replay::open(options, schema)? {
            let replayed = replayed?;
            let batch = &replayed.batch;
            for index in 0..batch.num_rows() {
                let lot = mix(seen);
                seen += 1;
                if lot <= max_lot {
                    let row = Datum::of_fields(&schema.columns, batch.columns(), index);
                    kept_bytes += row.bytes();
                    kept.push((lot, row));
                }
                if kept.len() > MAX_ROWS || (kept_bytes > MAX_KEPT_BYTES && kept.len() > 20) {
                    max_lot /= 2;
                    kept.retain(|(lot, _)| *lot <= max_lot);
                    kept_bytes = kept.iter().map(|(_, row)| row.bytes()).sum();
                }
            }
            invalid += replayed.invalid.len() as u64;
            has_notes |= !replayed.notes.is_empty();
            let used = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
            read_bytes += batch.columns().iter().map(used).sum::<usize>() * stride as usize;
            if read_bytes > MAX_READ_BYTES {
                warnings.push(format!(
                    "the sample is large, so only {} of its rows were read; if the later ones differ, give a \
                     smaller sample from all over it",
                    seen * stride
                ));
                break;
            }
        }
        ensure!(!kept.is_empty(), "it holds no valid row; --input-file with `generate` says what is wrong");
        if invalid > 0 {
            warnings.push(format!(
                "{invalid} of the {} rows that were read of the sample are invalid, and were left out; \
                 --input-file with `generate` names them",
                seen + invalid
            ));
        }
        if has_notes {
            let note =
                "not all of the sample was read as it stands; --input-file with `generate` says what was not";
            warnings.push(note.to_owned());
        }
        let thinning = (seen * stride) as f64 / kept.len() as f64;
        Ok(Sample { rows: kept.into_iter().map(|(_, row)| row).collect(), thinning, warnings })
    }
}

impl Datum {
    fn of_fields(columns: &[Column], arrays: &[ArrayRef], index: usize) -> Datum {
        Datum::List(columns.iter().zip(arrays).map(|(it, array)| Datum::of(it, array, index)).collect())
    }

    fn of(column: &Column, array: &dyn Array, index: usize) -> Datum {
        if array.is_null(index) {
            return Datum::Null;
        }
        // By way of its text, a FLOAT or a decimal keeps its number of places.
        let real = |text: String| text.parse().map_or(Datum::Null, Datum::Real);
        let span = |offsets: &[i32]| offsets[index] as usize..offsets[index + 1] as usize;
        match &column.data_type {
            DataType::Boolean => Datum::Boolean(array.as_boolean().value(index)),
            DataType::Byte => Datum::Integer(array.as_primitive::<Int8Type>().value(index).into()),
            DataType::Short => Datum::Integer(array.as_primitive::<Int16Type>().value(index).into()),
            DataType::Int => Datum::Integer(array.as_primitive::<Int32Type>().value(index).into()),
            DataType::Long => Datum::Integer(array.as_primitive::<Int64Type>().value(index)),
            DataType::Float => real(array.as_primitive::<Float32Type>().value(index).to_string()),
            DataType::Double => Datum::Real(array.as_primitive::<Float64Type>().value(index)),
            DataType::Decimal { .. } => real(array.as_primitive::<Decimal128Type>().value_as_string(index)),
            DataType::String(_) => Datum::Text(array.as_string::<i64>().value(index).to_owned()),
            DataType::Binary => Datum::Integer(array.as_binary::<i64>().value_length(index)),
            DataType::Date => {
                let days = i64::from(array.as_primitive::<Date32Type>().value(index));
                Datum::Integer(days.saturating_mul(MICROS_PER_DAY))
            }
            DataType::Timestamp | DataType::TimestampNtz => {
                Datum::Integer(array.as_primitive::<TimestampMicrosecondType>().value(index))
            }
            DataType::Variant(_) => serde_json::from_str(array.as_string::<i64>().value(index))
                .map_or(Datum::Null, Datum::of_json),
            DataType::Struct(fields) => Datum::of_fields(fields, array.as_struct().columns(), index),
            DataType::Array(element) => {
                let list = array.as_list::<i32>();
                Datum::List(span(list.offsets()).map(|it| Datum::of(element, list.values(), it)).collect())
            }
            DataType::Map { key, value } => {
                let map = array.as_map();
                let entry = |it| (Datum::of(key, map.keys(), it), Datum::of(value, map.values(), it));
                Datum::Entries(span(map.offsets()).map(entry).collect())
            }
        }
    }

    fn of_json(value: Value) -> Datum {
        match value {
            Value::Null => Datum::Null,
            Value::Bool(flag) => Datum::Boolean(flag),
            Value::Number(number) => number
                .as_i64()
                .map(Datum::Integer)
                .or(number.as_f64().map(Datum::Real))
                .unwrap_or(Datum::Null),
            Value::String(text) => Datum::Text(text),
            Value::Array(items) => Datum::List(items.into_iter().map(Datum::of_json).collect()),
            Value::Object(entries) => Datum::Entries(
                entries.into_iter().map(|(key, value)| (Datum::Text(key), Datum::of_json(value))).collect(),
            ),
        }
    }

    fn bytes(&self) -> usize {
        size_of::<Datum>()
            + match self {
                Datum::Text(text) => text.len(),
                Datum::List(items) => items.iter().map(Datum::bytes).sum(),
                Datum::Entries(entries) => {
                    entries.iter().map(|(key, value)| key.bytes() + value.bytes()).sum()
                }
                _ => 0,
            }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Datum::Null)
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Datum::Integer(number) => Some(number as f64),
            // Adding zero makes the two zeros one.
            Datum::Real(number) if number.is_finite() => Some(number + 0.0),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Datum::Text(text) = self { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Datum] {
        if let Datum::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Datum, Datum)] {
        if let Datum::Entries(entries) = self { entries } else { &[] }
    }

    /// A number itself, or the length of a text or a collection.
    pub fn magnitude(&self) -> Option<f64> {
        match self {
            Datum::Boolean(flag) => Some(f64::from(u8::from(*flag))),
            Datum::Text(text) => Some(text.len() as f64),
            Datum::List(items) => Some(items.len() as f64),
            Datum::Entries(entries) => Some(entries.len() as f64),
            _ => self.number(),
        }
    }
}
