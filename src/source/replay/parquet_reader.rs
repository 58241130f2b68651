//! Reads a Parquet file a few rows at a time, as JSON records.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{Array, StructArray};
use arrow_schema::{DataType as Arrow, FieldRef, Fields, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::RowGroupMetaData;

use super::{BATCH_BYTES, BATCH_ROWS, JsonRecord, Position, RecordReader, parquet_json};
use crate::schema::{DataType, Schema};

const UNREADABLE: &str = "it is a Parquet file that is damaged or uses a feature that is not supported";

pub struct ParquetReader {
    reader: ParquetRecordBatchReader,
    row_type: DataType,
    /// The JSON of the rows that were read last, and where those not yet handed out lie in it.
    json: Vec<u8>,
    waiting: std::vec::IntoIter<Range<usize>>,
    row: u64,
}

impl ParquetReader {
    pub fn open(file: File, schema: &Schema) -> Result<ParquetReader> {
        let metadata = metadata(&file).context(UNREADABLE)?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        let groups = builder.metadata().row_groups().iter();
        let row_bytes = groups.map(row_bytes).max().unwrap_or(0);
        let rows = (BATCH_BYTES / row_bytes.max(1) as usize).clamp(1, BATCH_ROWS);
        Ok(ParquetReader {
            reader: builder.with_batch_size(rows).build().context(UNREADABLE)?,
            row_type: DataType::Struct(schema.columns.clone()),
            json: Vec::new(),
            waiting: Vec::new().into_iter(),
            row: 0,
        })
    }
}

/// The mean bytes of a row in memory. A dictionary stores a long value once, so the unencoded size counts.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    let sizes = group.columns().iter().map(|column| {
        column
            .uncompressed_size()
            .max(column.unencoded_byte_array_data_bytes().unwrap_or(0))
            .max(column.num_values())
    });
    sizes.fold(0, i64::saturating_add) / group.num_rows().max(1)
}

fn metadata(file: &File) -> Result<ArrowReaderMetadata> {
    // Without the writer's Arrow hints there are no dictionaries, views or large variants to handle.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::load(file, options.clone())?;
    let mut leaves = plain.parquet_schema().columns().iter().map(|leaf| leaf.physical_type());
    let fields: Fields =
        plain.schema().fields().iter().map(|field| int96_as_micros(field, &mut leaves)).collect();
    if fields == *plain.schema().fields() {
        return Ok(plain);
    }
    let schema = Arc::new(arrow_schema::Schema::new(fields));
    Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options.with_schema(schema))?)
}

/// Has Spark's INT96 timestamps read as microseconds. As nanoseconds they wrap around after the year 2262.
fn int96_as_micros(field: &FieldRef, leaves: &mut impl Iterator<Item = Physical>) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::Struct(fields) => {
            Arrow::Struct(fields.iter().map(|field| int96_as_micros(field, leaves)).collect())
        }
        Arrow::List(item) => Arrow::List(int96_as_micros(item, leaves)),
        Arrow::Map(entry, sorted) => Arrow::Map(int96_as_micros(entry, leaves), *sorted),
        _ if leaves.next() == Some(Physical::INT96) => Arrow::Timestamp(TimeUnit::Microsecond, None),
        leaf => leaf.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

impl RecordReader for ParquetReader {
    fn next_record(&mut self) -> Result<Option<JsonRecord<'_>>> {
        loop {
            if let Some(range) = self.waiting.next() {
                self.row += 1;
                let position = Position::Row(self.row);
                return Ok(Some(JsonRecord { position, json: Ok(&self.json[range]) }));
            }
            let Some(batch) = self.reader.next() else { return Ok(None) };
            let rows = StructArray::from(batch.context(UNREADABLE)?);
            let write = parquet_json::writer(&rows, Some(&self.row_type))?;
            self.json.clear();
            let ranges = (0..rows.len()).map(|row| {
                let start = self.json.len();
                write(row, &mut self.json).map(|()| start..self.json.len())
            });
            self.waiting = ranges.collect::<Result<Vec<_>>>()?.into_iter();
        }
    }
}
