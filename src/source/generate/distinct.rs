//! Finds entries for maps whose keys differ.
//!
//! A map goes through the positions 0, 1, 2, ... and keeps each whose key is new to it, until it is full or
//! has tried too many. The maps of a batch do so together, in rounds, but the result is that of each alone.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use arrow_array::Array;

use super::{Cell, Node};
use crate::encode::View;
use crate::source::random::{Key, mix};

/// Enough to find all of a hundred equally likely keys in all but one map of 100,000.
const TRIES_AN_ENTRY: usize = 16;

/// One map's progress. Its entries go to `next..end` of the batch's.
struct Search {
    map: usize,
    next: usize,
    end: usize,
    tried: usize,
}

/// The entries of all the maps, in order. The length of a map that stays short is lowered.
pub fn entries(maps: &[Cell], lengths: &mut [usize], positions: Key, keys: &Node) -> Vec<Cell> {
    let mut total = 0;
    let start = |(map, &length): (usize, &usize)| {
        total += length;
        Search { map, next: total - length, end: total, tried: 0 }
    };
    let mut searches: Vec<Search> = lengths.iter().enumerate().map(start).collect();
    let mut found = vec![None; total];
    let mut seen = HashSet::with_capacity_and_hasher(total, BuildHasherDefault::<AlreadyHashed>::new());
    while !searches.is_empty() {
        // Each round tries as many positions as all before it, so a long search takes few rounds.
        let round = |search: &Search, length: usize| search.tried..(2 * search.tried).max(length);
        let mut candidates = Vec::with_capacity(total);
        for search in &searches {
            let tries = round(search, lengths[search.map]);
            candidates.extend(tries.map(|position| maps[search.map].at(positions, position as u64)));
        }
        let fingerprints = fingerprints(&keys(&candidates));
        let mut drawn = candidates.iter().zip(fingerprints);
        searches.retain_mut(|search| {
            let (length, map) = (&mut lengths[search.map], Key::new(search.map as u64));
            let tries = round(search, *length);
            search.tried = tries.end;
            for (candidate, fingerprint) in drawn.by_ref().take(tries.len()) {
                if search.next < search.end && seen.insert(map.hash(fingerprint)) {
                    found[search.next] = Some(*candidate);
                    search.next += 1;
                }
            }
            let goes_on = search.next < search.end && search.tried < TRIES_AN_ENTRY * (*length + 1);
            if !goes_on {
                *length -= search.end - search.next;
            }
            goes_on
        });
    }
    found.into_iter().flatten().collect()
}

/// Equal for equal keys.
fn fingerprints(keys: &dyn Array) -> Vec<u64> {
    const WORD: usize = size_of::<u128>();
    match View::of(keys) {
        View::Booleans(keys) => keys.iter().map(u64::from).collect(),
        View::Integers(keys) => keys.iter().map(|&key| key as u64).collect(),
        View::Floats(keys) => keys.iter().map(|key| key.to_bits().into()).collect(),
        View::Doubles(keys) => keys.iter().map(|key| key.to_bits()).collect(),
        View::Texts(texts) | View::Binaries(texts) => {
            // Whole words are read and then masked, as a branch on each key's length could not be predicted.
            let padded = [texts.bytes, &[0; WORD]].concat();
            let fingerprint = |key: Range<usize>| {
                key.clone().step_by(WORD).fold(mix(key.len() as u64), |hash, start| {
                    let word = u128::from_le_bytes(*padded[start..].first_chunk().expect("it is padded"));
                    let word = word << (8 * WORD.saturating_sub(key.end - start));
                    mix(mix(hash ^ word as u64) ^ (word >> 64) as u64)
                })
            };
            (0..keys.len()).map(|index| fingerprint(texts.range(index..index + 1))).collect()
        }
        View::Struct(_) | View::Collection(..) => unreachable!("a map's key is a scalar"),
    }
}

#[derive(Default)]
struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| mix(hash ^ u64::from(byte)));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}
