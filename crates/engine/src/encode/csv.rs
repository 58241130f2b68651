//! Rows as CSV, quoted as RFC 4180 says. NULL is empty, and the empty string is `""`.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, Fields};

use super::assemble::{ColumnWriter, assemble};
use super::json::{Member, json_texts};
use super::natural::{Times, natural};
use crate::buffers::{ColumnView, Slices};

/// A column's name has nothing that needs quotes.
pub(super) fn header(fields: &Fields) -> Vec<u8> {
    (Vec::from_iter(fields.iter().map(|field| field.name().as_str())).join(",") + "\n").into()
}

pub(super) fn lines(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let (batch, bare) = (natural(batch, Times::AsText)?, Member::bare());
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, column)| {
        if field.data_type().is_nested() { json_texts(field, column) } else { column.clone() }
    });
    let (columns, mut writers) = (Vec::from_iter(columns), Vec::new());
    for column in &columns {
        if !writers.is_empty() {
            writers.push(ColumnWriter::new(None, 1, |_, out| out.put_byte(b',')));
        }
        match ColumnView::of(column) {
            ColumnView::Texts(texts) => writers.push(text_writer(column, texts)),
            ColumnView::Binaries(values) => writers.extend([
                bare.writer(column),
                ColumnWriter::new(column.nulls(), 2, move |row, out| {
                    out.put_first(b"\"\"", if values.get(row).is_empty() { 2 } else { 0 });
                }),
            ]),
            _ => writers.push(bare.writer(column)),
        }
    }
    Ok(assemble(batch.num_rows(), &writers).lines())
}

fn text_writer<'a>(column: &'a ArrayRef, texts: Slices<'a>) -> ColumnWriter<'a> {
    let (max_len, may_need_quotes) = (texts.max_len(), has_special_bytes(texts.all()));
    let max_written = if may_need_quotes { 2 * max_len } else { max_len } + 2;
    ColumnWriter::new(column.nulls(), max_written, move |row, out| {
        let text = texts.get(row);
        if text.is_empty() || (may_need_quotes && has_special_bytes(text)) {
            out.put_byte(b'"');
            text.iter().for_each(|&byte| out.put_first(&[byte, b'"'], 1 + usize::from(byte == b'"')));
            out.put_byte(b'"');
        } else {
            texts.put(row, max_len, out);
        }
    })
}

/// It has no early exit, so that it vectorises.
fn has_special_bytes(text: &[u8]) -> bool {
    text.iter().fold(0, |found, byte| found | u8::from(matches!(byte, b',' | b'"' | b'\r' | b'\n'))) != 0
}
