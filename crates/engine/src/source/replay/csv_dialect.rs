//! Finds out from its first rows how a CSV file is written: its separator, its header, and its spellings.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use zerobus_feeder_base::literal;
use zerobus_feeder_base::text::excerpt;

use super::csv_splitter::{Row, Splitter};
use super::record::{Header, utf8};
use super::spelling::Spelling;

/// The later wins a tie, since text has more commas than tabs.
const SEPARATORS: [u8; 4] = *b",|;\t";
/// How many rows choose the separator and the header.
const PROBED_ROWS: usize = 100;

pub struct Dialect {
    pub separator: u8,
    pub header: Header,
    pub header_row: Row,
    /// Every cell has quotes, so that `""` is the only way to write NULL.
    pub quotes_all: bool,
    /// A space follows each separator.
    pub is_padded: bool,
}

impl Dialect {
    /// `is_whole` is false if the last row of `head` may be cut off.
    pub fn of(head: &[u8], is_whole: bool) -> Result<Dialect> {
        let end = memchr::memrchr2(b'\n', b'\r', head).filter(|_| !is_whole);
        let head = &head[..end.unwrap_or(head.len())];
        let fit = |separator| {
            let rows = rows(head, separator, PROBED_ROWS);
            let (width, count) = commonest(rows.iter().map(|row| row.places.len()));
            let header = &rows[header_position(&rows)?];
            (width > 1 && !holds_values(header)).then_some(((count, width), separator))
        };
        let best = SEPARATORS.into_iter().filter_map(fit).max_by_key(|(fit, _)| *fit);
        let separator = best.map_or_else(|| lone_separator(head), |(_, separator)| separator);
        let rows = rows(head, separator, usize::MAX);
        ensure!(!rows.is_empty(), "it holds no rows");
        let probed = &rows[..rows.len().min(PROBED_ROWS)];
        let position = best.and(header_position(probed)).unwrap_or(0);
        let (header_row, body) = (rows[position].clone(), &rows[position + 1..]);
        ensure!(
            !holds_values(&header_row),
            "it is read as CSV, but line {} holds values where the header should be; add a line that names the \
             columns",
            header_row.line
        );
        let keys = keys(&header_row).map_err(anyhow::Error::msg).context("its header")?;
        let title = rows[..position].first().map(|title| {
            let (title, line) = (excerpt(&String::from_utf8_lossy(title.cell(0)), 40), header_row.line);
            format!("line {line} is taken as the header, and what stands above it (\"{title}\") is skipped")
        });
        let spellings = spellings(body, keys.len(), separator);
        // Semicolons come from the places that write a thousand as `1.000`.
        let unsure = (0..keys.len()).filter(|_| separator == b';').filter_map(|index| {
            let cell = cells(body, index).find(|cell| spellings[index].is_point_unsure(cell))?;
            let key = excerpt(&keys[index], 40);
            Some(format!(
                "`{key}`: the point in {cell} is read as a decimal point; if it marks thousands, remove it"
            ))
        });
        let notes = title.into_iter().chain(unsure).collect();
        let is_quoted = |row: &Row| row.quoted_cells == row.places.len();
        Ok(Dialect {
            separator,
            quotes_all: is_quoted(&header_row) && body.iter().all(is_quoted),
            is_padded: keys.len() > 1
                && (1..keys.len()).all(|index| header_row.cell(index).starts_with(b" ")),
            header: Header { keys, spellings, notes },
            header_row,
        })
    }
}

/// The first rows that hold something.
fn rows(head: &[u8], separator: u8, limit: usize) -> Vec<Row> {
    let mut splitter = Splitter::new(head, separator);
    let rows = std::iter::from_fn(|| splitter.advance().ok()?.then(|| splitter.row.clone()));
    rows.filter(|row| row.extent() > 0).take(limit).collect()
}

/// The separator where no header fits the rows: one that the first line has, or else one that the file lacks.
fn lone_separator(head: &[u8]) -> u8 {
    let splits_first = |separator: &u8| rows(head, *separator, 1).iter().any(|row| row.places.len() > 1);
    let unused = || SEPARATORS.into_iter().find(|separator| !head.contains(separator));
    SEPARATORS.into_iter().rfind(splits_first).or_else(unused).unwrap_or(b',')
}

/// The commonest number, or the greatest of several, and how often it comes.
fn commonest(numbers: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default()
}

/// The first row that is as wide as most, if only titles stand above it. A title is narrower, even if a spreadsheet
/// pads it with separators; but so is a header whose rows have too many cells.
fn header_position(rows: &[Row]) -> Option<usize> {
    let (extent, _) = commonest(rows.iter().map(Row::extent));
    let wide = rows.iter().position(|row| row.extent() >= extent.max(2))?;
    if heads_values(&rows[wide], &rows[wide + 1..]) || is_set_apart(rows, wide) {
        return Some(wide);
    }
    let position = rows[..wide].iter().position(|row| !is_title(row, &rows[wide])).unwrap_or(wide);
    (rows[position].extent() > 1).then_some(position)
}

fn is_value(cell: &str) -> bool {
    let spelling = Spelling::default();
    spelling.number(cell).is_some() || literal::timestamp(cell).is_some() || spelling.time(cell).is_some()
}

/// Whether `row` has a name above a column of numbers or times, as only a header does.
fn heads_values(row: &Row, below: &[Row]) -> bool {
    (0..row.extent()).any(|index| {
        let mut values = cells(below, index).peekable();
        cells(std::slice::from_ref(row), index).any(|name| !is_value(name))
            && values.peek().is_some()
            && values.all(is_value)
    })
}

/// Whether more empty lines stand above the row at `position` than below it.
fn is_set_apart(rows: &[Row], position: usize) -> bool {
    let gap = |below: usize| Some(rows.get(below)?.line - rows[below.checked_sub(1)?].line);
    gap(position) > gap(position + 1).or(Some(1))
}

/// Whether `row` reads as a title, and not as the header of rows such as `wide`.
fn is_title(row: &Row, wide: &Row) -> bool {
    let is_prose = |row: &Row| (1..row.extent()).any(|index| row.cell(index).starts_with(b" "));
    let texts = Vec::from_iter((0..row.extent()).map(|index| String::from_utf8_lossy(row.cell(index))));
    match &texts[..] {
        [first, ..] if first.starts_with('#') || first.ends_with(':') => true,
        // `name` above `Smith, J` heads a single column.
        [only] => row.places.len() > 1 || !is_prose(wide) || only.split_whitespace().count() > 2,
        _ => texts.iter().any(|text| is_value(text.trim())) || (is_prose(row) && !is_prose(wide)),
    }
}

/// Whether it cannot be a header. Later columns may be named for years or days, but the first is not.
fn holds_values(row: &Row) -> bool {
    let cell = |index| str::from_utf8(row.cell(index)).unwrap_or_default().trim();
    let is_fraction = |cell: &str| cell.contains(['.', ',']) && Spelling::default().number(cell).is_some();
    literal::scaled(cell(0), 0).is_some()
        || literal::timestamp(cell(0)).is_some()
        || (0..row.places.len()).map(cell).any(is_fraction)
}

/// As in Spark, a column without a name is called `_c` and its position, and a repeated name gets its position.
fn keys(header: &Row) -> Result<Vec<String>, String> {
    let mut taken = HashSet::new();
    let key = |index| {
        let key = match utf8(header.cell(index))?.trim() {
            "" => format!("_c{index}"),
            name => name.to_owned(),
        };
        Ok(if taken.insert(key.clone()) { key } else { format!("{key}{index}") })
    };
    (0..header.extent()).map(key).collect()
}

/// The values of one column.
fn cells(rows: &[Row], index: usize) -> impl Iterator<Item = &str> {
    let cells = rows.iter().filter_map(move |row| str::from_utf8(row.cell(index)).ok());
    cells.map(str::trim).filter(|cell| !Spelling::is_null(cell))
}

/// What a column leaves open, the others may tell.
fn spellings(rows: &[Row], columns: usize, separator: u8) -> Vec<Spelling> {
    let of_column = |index| Spelling::of(&Vec::from_iter(cells(rows, index)));
    let own = Vec::from_iter((0..columns).map(of_column));
    let mut shared = Spelling::shared_by(&own);
    // Among commas that separate, a quoted `1,2` is too weak a sign to change what `1.234` means elsewhere.
    shared.decimal_mark.take_if(|mark| *mark == char::from(separator));
    own.into_iter().map(|spelling| spelling.or(shared)).collect()
}
