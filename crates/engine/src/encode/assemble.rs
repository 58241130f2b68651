//! Turns columns into rows.
//!
//! Rows are written a block at a time, and within a block column by column, each row into a slot wide enough
//! for any. So a column's type is looked at once a block, nulls are skipped without a branch, and the
//! processor can work on several rows at once, since none has to wait for the length of the one before.

use arrow_buffer::NullBuffer;

use crate::buffers::{BLOCK_ROWS, ByteWriter, PADDING, Records, non_null_rows};

/// Wide rows come in smaller blocks, to stay in the processor's cache.
const BLOCK_BYTES: usize = 512 << 10;
const CACHE_LINE: usize = 64;

struct Block {
    slots: Vec<u8>,
    /// Where each row ends so far. They have 32 bits, which spares each write a check for overflow.
    ends: [u32; BLOCK_ROWS + 1],
    /// Whether the rows lie end to end rather than in slots. Row i then ends at `ends[i + 1]`.
    is_contiguous: bool,
    first_row: usize,
    rows: usize,
}

/// Appends one column's value to each row of a block.
pub struct ColumnWriter<'a> {
    max_len: usize,
    has_nulls: bool,
    write: Box<dyn Fn(&mut Block) + 'a>,
}

impl<'a> ColumnWriter<'a> {
    /// `write` is called with each row that is not null, and writes at most `max_len` bytes.
    pub fn new(
        nulls: Option<&NullBuffer>,
        max_len: usize,
        write: impl Fn(usize, &mut ByteWriter) + 'a,
    ) -> Self {
        let (has_nulls, nulls) = (nulls.is_some(), nulls.cloned());
        let write = move |block: &mut Block| {
            let (slots, first_row, shift) =
                (block.slots.as_mut_slice(), block.first_row, usize::from(block.is_contiguous));
            for index in non_null_rows(nulls.as_ref(), first_row, block.rows) {
                let mut out = ByteWriter::new(slots, block.ends[index] as usize);
                write(first_row + index, &mut out);
                block.ends[index + shift] = out.end as u32;
            }
        };
        Self { max_len, has_nulls, write: Box::new(write) }
    }
}

pub fn assemble(rows: usize, writers: &[ColumnWriter]) -> Records {
    let max_len: usize = writers.iter().map(|writer| writer.max_len).sum();
    // Slots an odd number of cache lines apart do not compete for the same few places in the cache.
    let stride = ((max_len + PADDING).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
    let block_rows = (BLOCK_BYTES / stride).min(rows).clamp(1, BLOCK_ROWS);
    // Rows of one column, such as an array's elements, can be written end to end and copied all at once.
    let is_contiguous = matches!(writers, [only] if !only.has_nulls);
    let slots = vec![0; block_rows * stride];
    let mut block = Block { slots, ends: [0; _], is_contiguous, first_row: 0, rows: 0 };
    let mut records = Records::with_capacity(rows, max_len);
    for first_row in (0..rows).step_by(block_rows) {
        block.first_row = first_row;
        block.rows = block_rows.min(rows - first_row);
        block.ends = std::array::from_fn(|index| (index * stride) as u32);
        writers.iter().for_each(|writer| (writer.write)(&mut block));
        if is_contiguous {
            records.extend(&block.slots, &block.ends[1..=block.rows]);
            continue;
        }
        for (index, &end) in block.ends[..block.rows].iter().enumerate() {
            let length = end as usize - index * stride;
            assert!(length <= max_len, "a column wrote more than its `max_len`");
            records.push(&block.slots[index * stride..], length);
        }
    }
    records
}
