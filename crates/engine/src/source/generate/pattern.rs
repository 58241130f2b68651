//! `pattern`: strings by example.

use arrow_array::types::LargeUtf8Type;
use zerobus_feeder_schema::Pattern;

use super::permutation::{Digits, Permutation};
use super::text::byte_column;
use super::{Context, FillFn};
use crate::buffers::{ByteWriter, Snippet};

pub fn fill(context: Context, pattern: &Pattern, order: Option<Permutation>) -> FillFn {
    let (seed, template) = (context.seed, Template::new(pattern));
    byte_column::<LargeUtf8Type>(pattern.first.len(), move |cell, out| {
        template.write(Digits::new(order.as_ref(), cell, cell.random(seed)), out);
    })
}

/// A pattern that is ready to be written.
pub struct Template {
    first: Snippet,
    slots: Vec<(usize, u8)>,
    letters: Option<Vec<u8>>,
}

impl Template {
    pub fn new(pattern: &Pattern) -> Self {
        Self {
            first: Snippet::new(&pattern.first),
            slots: pattern.slots.clone(),
            letters: pattern.letters.clone(),
        }
    }

    #[inline(always)]
    pub fn write(&self, mut digits: Digits, out: &mut ByteWriter) {
        let start = out.end;
        out.put_snippet(&self.first);
        for &(offset, count) in &self.slots {
            let (byte, digit) = (out.written_at(start + offset), digits.next(count.into()));
            *byte = match &self.letters {
                Some(letters) if *byte == b'A' => letters[digit as usize],
                _ => *byte + digit as u8,
            };
        }
    }
}
