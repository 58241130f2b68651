//! Reads a Parquet file a few rows at a time, as JSON records.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result};
use arrow_array::{Array, StructArray};
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};

use super::{BATCH_BYTES, BATCH_ROWS, Input, Position, Record, parquet_json};
use crate::schema::{DataType, Schema};

const UNREADABLE: &str = "it is a Parquet file that is damaged or uses a feature that is not supported";

pub struct ParquetInput {
    reader: ParquetRecordBatchReader,
    row_type: DataType,
    /// The JSON of the rows that were read last, and where those not yet handed out lie in it.
    json: Vec<u8>,
    waiting: std::vec::IntoIter<Range<usize>>,
    row: u64,
}

impl ParquetInput {
    pub fn open(file: File, schema: &Schema) -> Result<ParquetInput> {
        // Without the writer's Arrow hints there are no dictionaries, views or large variants to handle.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder =
            ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).context(UNREADABLE)?;
        let groups = builder.metadata().row_groups().iter();
        let row_bytes =
            groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0);
        let rows = (BATCH_BYTES / row_bytes.max(1) as usize).clamp(1, BATCH_ROWS);
        Ok(ParquetInput {
            reader: builder.with_batch_size(rows).build().context(UNREADABLE)?,
            row_type: DataType::Struct(schema.columns.clone()),
            json: Vec::new(),
            waiting: Vec::new().into_iter(),
            row: 0,
        })
    }
}

impl Input for ParquetInput {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            if let Some(range) = self.waiting.next() {
                self.row += 1;
                return Ok(Some(Record { position: Position::Row(self.row), json: Ok(&self.json[range]) }));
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
