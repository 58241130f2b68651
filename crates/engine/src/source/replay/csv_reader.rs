//! Reads the rows below the header of a CSV or TSV file.

use std::io::BufReader;

use anyhow::Result;
use zerobus_feeder_base::units::show;

use super::csv_dialect::Dialect;
use super::csv_splitter::{Row, Splitter};
use super::record::{BUFFER_BYTES, Bytes, Cells, Content, Header, Position, Record, RecordReader, utf8};

pub struct CsvReader {
    splitter: Splitter<BufReader<Bytes>>,
    dialect: Dialect,
}

impl CsvReader {
    /// `head` is how `source` begins, or with `is_whole` all of it.
    pub fn new(source: Bytes, head: &[u8], is_whole: bool) -> Result<CsvReader> {
        let dialect = Dialect::of(head, is_whole)?;
        let splitter = Splitter::new(BufReader::with_capacity(BUFFER_BYTES, source), dialect.separator);
        Ok(CsvReader { splitter, dialect })
    }

    /// Not a title, an empty row, or the header, which files that were joined have again.
    fn is_data(&self, row: &Row) -> bool {
        let (header, width) = (&self.dialect.header_row, self.dialect.header.keys.len());
        let is_header = || width > 1 && (0..width).all(|index| row.cell(index) == header.cell(index));
        let is_empty = row.extent() == 0 && (row.quoted_cells == 0 || self.dialect.quotes_all);
        row.line > header.line && (row.fault.is_some() || !(is_empty || is_header()))
    }
}

impl RecordReader for CsvReader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            if !self.splitter.advance()? {
                return Ok(None);
            }
            if self.is_data(&self.splitter.row) {
                break;
            }
        }
        let (row, Dialect { header, quotes_all, is_padded, .. }) = (&mut self.splitter.row, &self.dialect);
        if *quotes_all || *is_padded {
            for place in &mut row.places {
                if let Some(place) = place.as_mut().filter(|_| *is_padded) {
                    place.start = place.end - row.text[place.clone()].trim_ascii_start().len();
                }
                place.take_if(|place| place.start == place.end);
            }
        }
        let (cells, width) = (row.places.len(), header.keys.len());
        let content = match row.fault.take() {
            Some(fault) => Err(fault),
            None if cells < width || (cells > width && row.extent() > width) => {
                Err(format!("has {}, and the header has {width}", show::counted(cells as u64, "cell")))
            }
            None => utf8(&row.text).map(|text| Content::Cells(Cells { header, text, places: &row.places })),
        };
        Ok(Some(Record { position: Position::Line(row.line), content }))
    }

    fn header(&self) -> Option<&Header> {
        Some(&self.dialect.header)
    }

    fn has_buffered_record(&self) -> bool {
        self.splitter.source.buffer().trim_ascii_start().contains(&b'\n')
    }
}
