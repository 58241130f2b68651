//! Turns columns into rows.
//!
//! Rows are written a block at a time, and within a block column by column, each row into a slot wide enough
//! for any. So a column's type is looked at once a block, nulls are skipped without a branch, and the
//! processor can work on several rows at once, since none has to wait for the length of the one before.

use arrow_buffer::NullBuffer;

use super::Records;
use super::cursor::{Cursor, SLACK};
use super::present::{BLOCK_ROWS, present};

/// Wide rows come in smaller blocks, to stay in the processor's cache.
const BLOCK_BYTES: usize = 512 << 10;
const CACHE_LINE: usize = 64;

struct Block {
    slots: Vec<u8>,
    /// Being 32 bits wide, they spare each write a check for overflow.
    ends: [u32; BLOCK_ROWS + 1],
    /// Whether each row starts where the one before it ends, and not in a slot. Its end is then one place on.
    is_chained: bool,
    first_row: usize,
    rows: usize,
}

/// What one column adds to each row.
pub struct Part<'a> {
    widest: usize,
    has_nulls: bool,
    write: Box<dyn Fn(&mut Block) + 'a>,
}

impl<'a> Part<'a> {
    /// `write` is called with each row that is not null, and keeps at most `widest` bytes.
    pub fn new(
        nulls: Option<&'a NullBuffer>,
        widest: usize,
        write: impl Fn(usize, &mut Cursor) + 'a,
    ) -> Self {
        let write = move |block: &mut Block| {
            let (slots, first_row, onward) =
                (block.slots.as_mut_slice(), block.first_row, usize::from(block.is_chained));
            for index in present(nulls, first_row, block.rows) {
                let mut cursor = Cursor::new(slots, block.ends[index] as usize);
                write(first_row + index, &mut cursor);
                block.ends[index + onward] = cursor.end as u32;
            }
        };
        Self { widest, has_nulls: nulls.is_some(), write: Box::new(write) }
    }
}

pub fn assemble(rows: usize, parts: &[Part]) -> Records {
    let widest: usize = parts.iter().map(|part| part.widest).sum();
    // Slots an odd number of cache lines apart do not compete for the same few places in the cache.
    let stride = ((widest + SLACK).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
    let block_rows = (BLOCK_BYTES / stride).min(rows).clamp(1, BLOCK_ROWS);
    // Rows of one part, such as an array's elements, need no room between them and so no copy each.
    let is_chained = matches!(parts, [only] if !only.has_nulls);
    let slots = vec![0; block_rows * stride];
    let mut block = Block { slots, ends: [0; _], is_chained, first_row: 0, rows: 0 };
    let mut records = Records::with_room(rows, widest);
    for first_row in (0..rows).step_by(block_rows) {
        block.first_row = first_row;
        block.rows = block_rows.min(rows - first_row);
        block.ends = std::array::from_fn(|index| (index * stride) as u32);
        parts.iter().for_each(|part| (part.write)(&mut block));
        if is_chained {
            records.extend(&block.slots, &block.ends[1..=block.rows]);
            continue;
        }
        for (index, &end) in block.ends[..block.rows].iter().enumerate() {
            let length = end as usize - index * stride;
            assert!(length <= widest, "a part wrote more than it announced");
            records.push(&block.slots[index * stride..], length);
        }
    }
    records
}
