//! Rows as a Parquet file. Each row group is encoded by itself, so that every core can work on one.

use std::mem::take;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, LargeStringArray, RecordBatch};
use arrow_schema::{Fields, Schema};
use fnv::FnvHashMap;
use parking_lot::Mutex;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::natural::{Times, natural};

/// A column whose dictionary outgrows this is written without one. A large one saves little and costs much time.
const MAX_DICTIONARY_BYTES: usize = 16 << 10;
const FEW_TEXTS: usize = 64;

pub struct ParquetEncoder {
    factory: ArrowRowGroupWriterFactory,
    /// Its buffer is emptied after each row group.
    file: Mutex<SerializedFileWriter<Vec<u8>>>,
}

pub struct RowGroup(Vec<ArrowColumnChunk>);

impl ParquetEncoder {
    pub(super) fn new(fields: &Fields) -> Result<Self> {
        let no_rows = RecordBatch::new_empty(Arc::new(Schema::new(fields.clone())));
        let schema = natural(&no_rows, Times::Typed)?.schema();
        // Indexes of pages would be kept in memory until the file ends.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        // This gives the parts of lists and maps the names that the format prescribes.
        let layout = ArrowSchemaConverter::new().with_coerce_types(true).convert(&schema)?;
        let file =
            SerializedFileWriter::new(Vec::new(), layout.root_schema_ptr(), properties.build().into())?;
        Ok(Self { factory: ArrowRowGroupWriterFactory::try_new(&file, schema)?, file: file.into() })
    }

    pub(super) fn row_group(
        &self,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    ) -> Result<RowGroup> {
        // The row group's number matters only to encryption.
        let mut columns = self.factory.create_column_writers(0)?;
        for batch in batches {
            let (batch, mut writers) = (natural(&batch?, Times::Typed)?, columns.iter_mut());
            for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                let column = as_dictionary(column).unwrap_or_else(|| column.clone());
                for (leaf, writer) in compute_leaves(field, &column)?.iter().zip(&mut writers) {
                    writer.write(leaf)?;
                }
            }
        }
        Ok(RowGroup(columns.into_iter().map(|column| column.close()).collect::<Result<_, _>>()?))
    }

    /// Returns the next bytes of the file.
    pub(super) fn append(&self, RowGroup(chunks): RowGroup) -> Result<Vec<u8>> {
        let mut file = self.file.lock();
        if chunks.iter().any(|chunk| chunk.close().rows_written > 0) {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(take(file.inner_mut()))
    }

    /// Returns the last bytes of the file.
    pub(super) fn finish(&self) -> Result<Vec<u8>> {
        let mut file = self.file.lock();
        file.finish()?;
        file.flush()?;
        Ok(take(file.inner_mut()))
    }
}

/// A column of few different strings as a dictionary, so that the writer hashes and compares each only once.
fn as_dictionary(column: &ArrayRef) -> Option<ArrayRef> {
    let texts = column.as_string_opt::<i64>()?;
    let (mut known, mut values) = (FnvHashMap::default(), Vec::new());
    let mut keys = Vec::with_capacity(column.len());
    for text in (0..column.len()).map(|row| texts.value(row)) {
        keys.push(*known.entry(text).or_insert_with(|| {
            values.push(text);
            values.len() as i32 - 1
        }));
        if values.len() > FEW_TEXTS {
            return None;
        }
    }
    let keys = Int32Array::new(keys.into(), column.nulls().cloned());
    Some(Arc::new(
        DictionaryArray::<Int32Type>::try_new(keys, Arc::new(LargeStringArray::from(values))).ok()?,
    ))
}
