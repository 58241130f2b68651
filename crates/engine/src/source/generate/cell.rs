//! A cell: the row, time and position in collections that a value is drawn from.

use crate::source::random::{Random, Seed, mix};

#[derive(Clone, Copy)]
pub struct Cell {
    /// The number of the row, or of the entity.
    pub number: u64,
    pub time: i64,
    /// A hash of the number, plus a hash of the position in each collection around the value.
    pub id: u64,
}

impl Cell {
    #[inline]
    pub fn of_row(number: u64, time: i64) -> Self {
        Self { number, time, id: mix(number) }
    }

    pub fn of_rows(numbers: &[u64], times: Vec<i64>) -> Vec<Self> {
        numbers.iter().zip(times).map(|(number, time)| Self::of_row(*number, time)).collect()
    }

    /// The same place in the first row of this row's entity.
    #[inline]
    pub fn of_entity(self, entities: u64) -> Self {
        let number = self.number % entities;
        Self { number, id: self.id.wrapping_sub(mix(self.number)).wrapping_add(mix(number)), ..self }
    }

    /// The cell of the entry at `position` in this cell's collection.
    #[inline]
    pub fn at(self, seed: Seed, position: u64) -> Self {
        self.at_hash(seed.hash(position))
    }

    /// As [`Cell::at`], given the hash of the position.
    #[inline]
    pub fn at_hash(self, hash: u64) -> Self {
        Self { id: self.id.wrapping_add(hash), ..self }
    }

    #[inline(always)]
    pub fn random(&self, seed: Seed) -> Random {
        seed.random(self.id)
    }
}

/// How many entries are always made. Making too many for a short collection costs less than a loop whose end
/// cannot be predicted.
const UNROLLED: usize = 4;

/// The hashes of the first positions, for [`Cell::at_hash`].
pub fn first_hashes(positions: Seed) -> [u64; UNROLLED] {
    std::array::from_fn(|position| positions.hash(position as u64))
}

/// The cells of all the collections' entries, in order.
pub fn entries(collections: &[Cell], lengths: &[usize], positions: Seed) -> Vec<Cell> {
    let mut entries = Vec::with_capacity(lengths.iter().sum::<usize>() + UNROLLED);
    let (first, mut later) = (first_hashes(positions), Vec::new());
    for (&collection, &length) in collections.iter().zip(lengths) {
        let end = entries.len() + length;
        entries.extend(first.iter().map(|&hash| collection.at_hash(hash)));
        if length > UNROLLED {
            later.extend((UNROLLED + later.len()..length).map(|position| positions.hash(position as u64)));
            entries.extend(later[..length - UNROLLED].iter().map(|&hash| collection.at_hash(hash)));
        }
        entries.truncate(end);
    }
    entries
}
