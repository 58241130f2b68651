//! Strings and binary values.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use arrow_array::types::{ByteArrayType, LargeBinaryType, LargeUtf8Type};
use parking_lot::Mutex;
use zerobus_feeder_schema::{DataType, Format, Length, Sequence};

use super::lengths::Lengths;
use super::permutation::{Digits, Permutation};
use super::scalars::term;
use super::{Cell, Context, FillFn};
use crate::buffers::{ByteWriter, MAX_INTEGER_BYTES, Records, SHORT_BYTES, Snippet};
use crate::source::random::{Random, Seed, multiply};

pub fn byte_column<T: ByteArrayType<Offset = i64>>(
    max_len: usize,
    write: impl Fn(&Cell, &mut ByteWriter) + Send + Sync + 'static,
) -> FillFn {
    Box::new(move |cells, nulls| {
        let values = Records::write(cells.len(), nulls.as_ref(), max_len, |row, out| write(&cells[row], out));
        Arc::new(values.into_array::<T>(nulls))
    })
}

fn prefixed(
    prefix: &str,
    max_len: usize,
    write: impl Fn(&Cell, &mut ByteWriter) + Send + Sync + 'static,
) -> FillFn {
    let prefix = Snippet::new(prefix);
    byte_column::<LargeUtf8Type>(prefix.len() + max_len, move |cell, out| {
        out.put_snippet(&prefix);
        write(cell, out);
    })
}

/// How many characters the column takes after `prefix`.
pub fn max_chars(context: Context, prefix: &str) -> usize {
    match context.data_type {
        DataType::String(width) if let Some(limit) = width.limit() => {
            limit.saturating_sub(prefix.chars().count())
        }
        _ => usize::MAX,
    }
}

pub fn characters(context: Context, prefix: &str, length: &Length, alphabet: &[char]) -> FillFn {
    let seed = context.seed;
    if alphabet.iter().all(char::is_ascii) && alphabet.len() <= 128 {
        let (pairs, lengths) = (pairs_of(alphabet), Lengths::new(length));
        return prefixed(prefix, length.max, move |cell, out| {
            put_words(cell, seed, &lengths, out, |random| eight_characters(&pairs, random));
        });
    }
    any_characters(context, prefix, length, alphabet, None)
}

/// Takes any alphabet. With an `order`, the first characters tell the rows apart.
pub fn any_characters(
    context: Context,
    prefix: &str,
    length: &Length,
    alphabet: &[char],
    order: Option<Permutation>,
) -> FillFn {
    let (seed, lengths) = (context.seed, Lengths::new(length));
    let encoded = |character: &char| {
        let mut bytes = [0; 4];
        character.encode_utf8(&mut bytes);
        (bytes, character.len_utf8())
    };
    let alphabet: Vec<_> = alphabet.iter().map(encoded).collect();
    prefixed(prefix, length.max * 4, move |cell, out| {
        let mut random = cell.random(seed);
        let length = lengths.draw(&mut random);
        let mut digits = Digits::new(order.as_ref(), cell, random);
        for _ in 0..length {
            let (bytes, length) = &alphabet[digits.next(alphabet.len() as u64) as usize];
            out.put_first(bytes, *length);
        }
    })
}

pub fn bytes(context: Context, length: &Length) -> FillFn {
    let (seed, lengths) = (context.seed, Lengths::new(length));
    byte_column::<LargeBinaryType>(length.max, move |cell, out| {
        put_words(cell, seed, &lengths, out, Random::word)
    })
}

/// Writes a value of a random length, eight bytes at a time.
#[inline(always)]
fn put_words(
    cell: &Cell,
    seed: Seed,
    lengths: &Lengths,
    out: &mut ByteWriter,
    word: impl Fn(&mut Random) -> u64,
) {
    let mut random = cell.random(seed);
    let (start, length) = (out.end, lengths.draw(&mut random));
    // Drawing short values at their maximum length costs less than a loop whose end cannot be predicted.
    let filled = if lengths.max <= SHORT_BYTES { lengths.max } else { length };
    for chunk in out.advance(filled.next_multiple_of(8)).as_chunks_mut().0 {
        *chunk = word(&mut random).to_le_bytes();
    }
    out.end = start + length;
}

/// Every pair of an ASCII alphabet's characters. Columns with the same alphabet share the table, which keeps
/// it in the processor's cache however many of them there are.
fn pairs_of(alphabet: &[char]) -> Arc<[u16]> {
    static TABLES: Mutex<BTreeMap<Vec<char>, Weak<[u16]>>> = Mutex::new(BTreeMap::new());
    let mut tables = TABLES.lock();
    tables.get(alphabet).and_then(Weak::upgrade).unwrap_or_else(|| {
        let with_each =
            |&first: &char| alphabet.iter().map(move |&second| first as u16 | (second as u16) << 8);
        let pairs: Arc<[u16]> = alphabet.iter().flat_map(with_each).collect();
        tables.insert(alphabet.to_vec(), Arc::downgrade(&pairs));
        pairs
    })
}

/// Draws eight characters from one random word, of whose 64 bits they take at most 56.
#[inline(always)]
fn eight_characters(pairs: &[u16], random: &mut Random) -> u64 {
    let mut fraction = random.word();
    (0..4).fold(0, |characters, _| {
        let index;
        (index, fraction) = multiply(fraction, pairs.len() as u64);
        characters << 16 | u64::from(pairs[index as usize])
    })
}

pub fn sequence(context: Context, prefix: &str, sequence: Sequence, digits: usize) -> FillFn {
    let max_chars = max_chars(context, prefix);
    prefixed(prefix, MAX_INTEGER_BYTES + digits, move |cell, out| {
        let (start, number) = (out.end, term(sequence, cell));
        out.put_sign(number < 0);
        out.put_digits(number.unsigned_abs(), digits);
        if out.end - start > max_chars {
            out.keep_last(start, max_chars);
        }
    })
}

/// A column of a format's values, cut to the column's width.
pub fn formatted(
    context: Context,
    prefix: &str,
    write: impl Fn(&Cell, &mut ByteWriter) + Send + Sync + 'static,
) -> FillFn {
    let max_chars = max_chars(context, prefix);
    prefixed(prefix, Format::MAX_BYTES, move |cell, out| {
        let start = out.end;
        write(cell, out);
        // Every format is ASCII, so bytes count characters.
        out.end = start + (out.end - start).min(max_chars);
    })
}
