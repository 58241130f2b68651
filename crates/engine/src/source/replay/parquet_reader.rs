//! Reads a Parquet file a few rows at a time.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::StructArray;
use arrow_schema::{DataType as Arrow, FieldRef, Fields, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::RowGroupMetaData;

use super::record::{MAX_RECORD, too_long};
use super::{BATCH_BYTES, BATCH_ROWS};

const UNREADABLE: &str = "it is a Parquet file that is damaged or uses a feature that is not supported";

pub struct ParquetReader {
    reader: ParquetRecordBatchReader,
    pub fields: Fields,
    /// About what a row takes in memory.
    pub row_bytes: usize,
}

impl ParquetReader {
    pub fn open(file: File) -> Result<ParquetReader> {
        let metadata = metadata(&file).context(UNREADABLE)?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        let groups = builder.metadata().row_groups().iter();
        let row_bytes = groups.map(row_bytes).max().unwrap_or(0).max(1) as usize;
        ensure!(row_bytes <= MAX_RECORD, too_long());
        let (rows, fields) =
            ((BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS), builder.schema().fields().clone());
        Ok(ParquetReader {
            reader: builder.with_batch_size(rows).build().context(UNREADABLE)?,
            fields,
            row_bytes,
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<StructArray>> {
        Ok(self.reader.next().transpose().context(UNREADABLE)?.map(StructArray::from))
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
    let fields: Fields = plain.schema().fields().iter().map(|field| as_wanted(field, &mut leaves)).collect();
    if fields == *plain.schema().fields() {
        return Ok(plain);
    }
    let schema = Arc::new(arrow_schema::Schema::new(fields));
    Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options.with_schema(schema))?)
}

/// Has strings read as a batch holds them, and Spark's INT96 timestamps as microseconds: as nanoseconds they
/// wrap around after the year 2262.
fn as_wanted(field: &FieldRef, leaves: &mut impl Iterator<Item = Physical>) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(|field| as_wanted(field, leaves)).collect()),
        Arrow::List(item) => Arrow::List(as_wanted(item, leaves)),
        Arrow::Map(entry, sorted) => Arrow::Map(as_wanted(entry, leaves), *sorted),
        _ if leaves.next() == Some(Physical::INT96) => {
            Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        Arrow::Utf8 => Arrow::LargeUtf8,
        leaf => leaf.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
