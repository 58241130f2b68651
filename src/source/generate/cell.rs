//! All that one value depends on, besides its column.

use crate::schema::Bounds;
use crate::source::random::{Key, Random, mix};

#[derive(Clone, Copy)]
pub struct Cell {
    /// Of the row, or of the entity.
    pub number: u64,
    pub time: i64,
    /// A hash of the number, plus one for the position in each collection around the value.
    id: u64,
}

impl Cell {
    #[inline]
    pub fn of_row(number: u64, time: i64) -> Self {
        Self { number, time, id: mix(number) }
    }

    /// The same place in the first row of this row's entity.
    #[inline]
    pub fn of_entity(self, entities: u64) -> Self {
        let number = self.number % entities;
        Self { number, id: self.id.wrapping_sub(mix(self.number)).wrapping_add(mix(number)), ..self }
    }

    /// An entry of the collection that has this cell and `key`.
    #[inline]
    pub fn at(self, key: Key, position: u64) -> Self {
        self.moved(key.hash(position))
    }

    /// As [`Cell::at`], given the hash of the position.
    #[inline]
    pub fn moved(self, step: u64) -> Self {
        Self { id: self.id.wrapping_add(step), ..self }
    }

    #[inline(always)]
    pub fn random(&self, key: Key) -> Random {
        key.random(self.id)
    }
}

/// So many entries are made at once. Making too many for a short collection costs less than a loop whose end
/// cannot be predicted.
const AT_ONCE: usize = 4;

/// For [`Cell::moved`].
pub fn first_steps(positions: Key) -> [u64; AT_ONCE] {
    std::array::from_fn(|position| positions.hash(position as u64))
}

/// The first entries of each collection, as many as its length says.
pub fn entries(collections: &[Cell], lengths: &[usize], positions: Key) -> Vec<Cell> {
    let mut entries = Vec::with_capacity(lengths.iter().sum::<usize>() + AT_ONCE);
    let (first, mut later) = (first_steps(positions), Vec::new());
    for (&collection, &length) in collections.iter().zip(lengths) {
        let end = entries.len() + length;
        entries.extend(first.iter().map(|&step| collection.moved(step)));
        if length > AT_ONCE {
            later.extend((AT_ONCE + later.len()..length).map(|position| positions.hash(position as u64)));
            entries.extend(later[..length - AT_ONCE].iter().map(|&step| collection.moved(step)));
        }
        entries.truncate(end);
    }
    entries
}

impl Random {
    #[inline(always)]
    pub(super) fn length(&mut self, bounds: Bounds<usize>) -> usize {
        if bounds.min == bounds.max {
            bounds.min
        } else {
            bounds.min + self.index(bounds.max - bounds.min + 1)
        }
    }
}
