//! Iterates over the rows that are not null, by their bits, which avoids an unpredictable branch for each row.

use arrow_buffer::NullBuffer;
use arrow_buffer::bit_chunk_iterator::BitChunks;

/// The rows of a block: as many as the bits of a word.
pub const BLOCK_ROWS: usize = 64;

/// Which of the 1 to [`BLOCK_ROWS`] rows from `first` on are not null, counted from that row.
#[inline(always)]
pub fn non_null_rows(nulls: Option<&NullBuffer>, first: usize, rows: usize) -> impl Iterator<Item = usize> {
    let mut pending = nulls.map_or(u64::MAX >> (BLOCK_ROWS - rows), |nulls| word(nulls, first, rows));
    std::iter::from_fn(move || {
        let index = (pending != 0).then(|| pending.trailing_zeros() as usize)?;
        pending &= pending - 1;
        Some(index)
    })
}

fn word(nulls: &NullBuffer, first: usize, rows: usize) -> u64 {
    BitChunks::new(nulls.validity(), nulls.offset() + first, rows).iter_padded().next().unwrap_or(0)
}
