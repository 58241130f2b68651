//! Strings and binary values.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use arrow_array::types::{ByteArrayType, LargeBinaryType, LargeUtf8Type};
use parking_lot::Mutex;

use super::scalars::term;
use super::{Cell, Fill, Site, formats};
use crate::encode::{Cursor, MAX_INTEGER_BYTES, Records, SHORT, Snippet};
use crate::schema::{Bounds, DataType, Format, Sequence};
use crate::source::random::{Key, Random, multiply};

pub fn byte_column<T: ByteArrayType<Offset = i64>>(
    widest: usize,
    write: impl Fn(&Cell, &mut Cursor) + Send + Sync + 'static,
) -> Fill {
    Box::new(move |cells, nulls| {
        let values =
            Records::write(cells.len(), nulls.as_ref(), widest, |row, cursor| write(&cells[row], cursor));
        Arc::new(values.into_array::<T>(nulls))
    })
}

fn prefixed(prefix: &str, widest: usize, write: impl Fn(&Cell, &mut Cursor) + Send + Sync + 'static) -> Fill {
    let prefix = Snippet::new(prefix);
    byte_column::<LargeUtf8Type>(prefix.len() + widest, move |cell, cursor| {
        cursor.put_snippet(&prefix);
        write(cell, cursor);
    })
}

/// How many characters the column takes after `prefix`.
fn room(site: Site, prefix: &str) -> usize {
    match site.data_type {
        DataType::String(width) if let Some(limit) = width.limit() => {
            limit.saturating_sub(prefix.chars().count())
        }
        _ => usize::MAX,
    }
}

pub fn characters(site: Site, prefix: &str, length: Bounds<usize>, alphabet: &[char]) -> Fill {
    let key = site.key;
    if alphabet.iter().all(char::is_ascii) && alphabet.len() <= 128 {
        let pairs = pairs_of(alphabet);
        return prefixed(prefix, length.max, move |cell, cursor| {
            put_words(cell, key, length, cursor, |random| eight_characters(&pairs, random));
        });
    }
    let encoded = |character: &char| {
        let mut bytes = [0; 4];
        character.encode_utf8(&mut bytes);
        (bytes, character.len_utf8())
    };
    let alphabet: Vec<_> = alphabet.iter().map(encoded).collect();
    prefixed(prefix, length.max * 4, move |cell, cursor| {
        let mut random = cell.random(key);
        for _ in 0..random.length(length) {
            let (bytes, length) = random.pick(&alphabet);
            cursor.put_first(bytes, *length);
        }
    })
}

pub fn bytes(site: Site, length: Bounds<usize>) -> Fill {
    let key = site.key;
    byte_column::<LargeBinaryType>(length.max, move |cell, cursor| {
        put_words(cell, key, length, cursor, Random::word)
    })
}

/// A value of a random length, eight bytes at a time.
#[inline(always)]
fn put_words(
    cell: &Cell,
    key: Key,
    bounds: Bounds<usize>,
    cursor: &mut Cursor,
    word: impl Fn(&mut Random) -> u64,
) {
    let mut random = cell.random(key);
    let (start, length) = (cursor.end, random.length(bounds));
    // Filling short values to the brim costs less than a loop whose end cannot be predicted.
    let filled = if bounds.max <= SHORT { bounds.max } else { length };
    for chunk in cursor.claim(filled.next_multiple_of(8)).as_chunks_mut().0 {
        *chunk = word(&mut random).to_le_bytes();
    }
    cursor.end = start + length;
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

/// They take at most 56 of one word's 64 bits.
#[inline(always)]
fn eight_characters(pairs: &[u16], random: &mut Random) -> u64 {
    let mut fraction = random.word();
    (0..4).fold(0, |characters, _| {
        let index;
        (index, fraction) = multiply(fraction, pairs.len() as u64);
        characters << 16 | u64::from(pairs[index as usize])
    })
}

pub fn sequence(site: Site, prefix: &str, sequence: Sequence, digits: usize) -> Fill {
    let room = room(site, prefix);
    prefixed(prefix, MAX_INTEGER_BYTES + digits, move |cell, cursor| {
        let (start, number) = (cursor.end, term(sequence, cell));
        cursor.put_sign(number < 0);
        cursor.put_digits(number.unsigned_abs(), digits);
        if cursor.end - start > room {
            cursor.keep_last(start, room);
        }
    })
}

pub fn formatted(site: Site, prefix: &str, format: Format) -> Fill {
    let (key, room) = (site.key, room(site, prefix));
    let write = formats::writer(format, room);
    prefixed(prefix, formats::WIDEST, move |cell, cursor| {
        let start = cursor.end;
        write(&mut cell.random(key), cursor);
        // Every format is ASCII, so bytes count characters.
        cursor.end = start + (cursor.end - start).min(room);
    })
}
