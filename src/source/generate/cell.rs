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

    #[inline]
    fn moved(self, step: u64) -> Self {
        Self { id: self.id.wrapping_add(step), ..self }
    }

    #[inline(always)]
    pub fn random(&self, key: Key) -> Random {
        key.random(self.id)
    }
}

/// The first entries of each collection, as many as its length says.
pub fn entries(collections: &[Cell], lengths: &[usize], positions: Key) -> Vec<Cell> {
    const SHORT: usize = 4;
    let mut entries = Vec::with_capacity(lengths.iter().sum::<usize>() + SHORT);
    let longest = lengths.iter().copied().fold(SHORT, usize::max);
    let steps: Vec<u64> = (0..longest as u64).map(|position| positions.hash(position)).collect();
    for (collection, &length) in collections.iter().zip(lengths) {
        let (end, at) = (entries.len() + length, |position: usize| collection.moved(steps[position]));
        // Making too many of a short one costs less than a loop whose end cannot be predicted.
        entries.extend_from_slice(&std::array::from_fn::<_, SHORT, _>(at));
        entries.extend((SHORT..length).map(at));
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
