//! Finds entries for maps whose keys differ.
//!
//! A map goes through the positions 0, 1, 2, ... and keeps each whose key is new to it, until it is full or
//! has tried too many.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use arrow_array::{Array, ArrayRef};

use super::choices::Chooser;
use super::{Cell, Node, Site, cell};
use crate::encode::View;
use crate::schema::{Draw, Recipe, Values};
use crate::source::random::{Key, mix};

/// Enough to find all of a hundred equally likely keys in all but one map of 100,000.
fn most_tries(length: usize) -> usize {
    16 * (length + 1)
}

pub struct Keys {
    node: Node,
    positions: Key,
    /// For keys from a list of different strings, which repeat often but can be told apart by their index.
    chooser: Option<Chooser>,
}

impl Keys {
    pub fn new(site: Site, recipe: &Recipe, positions: Key) -> Self {
        let chooser = match &recipe.draw {
            Draw::Choices(choices) if let Values::Texts(texts) = &choices.values => {
                let all_differ = texts.iter().collect::<HashSet<_>>().len() == texts.len();
                (all_differ && !recipe.per_entity).then(|| Chooser::new(site, choices))
            }
            _ => None,
        };
        Self { node: site.compile(recipe), positions, chooser }
    }

    /// The entries of all the maps, in order, and their keys. The length of a map that stays short is lowered.
    pub fn draw(&self, maps: &[Cell], lengths: &mut [usize]) -> (Vec<Cell>, ArrayRef) {
        let entries = if let Some(chooser) = &self.chooser {
            search_choices(maps, lengths, self.positions, chooser)
        } else {
            let first = cell::entries(maps, lengths, self.positions);
            let keys = (self.node)(&first);
            if differ_within_rows(&first, &keys) {
                return (first, keys);
            }
            search_in_rounds(maps, lengths, self.positions, &self.node)
        };
        let keys = (self.node)(&entries);
        (entries, keys)
    }
}

fn differ_within_rows(entries: &[Cell], keys: &dyn Array) -> bool {
    let mut seen = Seen::with_capacity(entries.len());
    entries.iter().zip(fingerprints(keys)).all(|(entry, fingerprint)| seen.is_new(entry.number, fingerprint))
}

fn search_choices(maps: &[Cell], lengths: &mut [usize], positions: Key, chooser: &Chooser) -> Vec<Cell> {
    let mut entries = Vec::with_capacity(lengths.iter().sum());
    let mut last_taken_by = vec![usize::MAX; chooser.count];
    for (index, (map, length)) in maps.iter().zip(lengths).enumerate() {
        let (start, mut position) = (entries.len(), 0);
        while entries.len() - start < *length && position < most_tries(*length) {
            let entry = map.at(positions, position as u64);
            let repeats = std::mem::replace(&mut last_taken_by[chooser.choose(&entry)], index) == index;
            // A branch on `repeats` could not be predicted.
            entries.push(entry);
            entries.truncate(entries.len() - usize::from(repeats));
            position += 1;
        }
        *length = entries.len() - start;
    }
    entries
}

/// One map's progress. Its entries go to `next..end` of the batch's.
struct Search {
    map: usize,
    next: usize,
    end: usize,
    tried: usize,
}

/// Keys are drawn a column at a time, so the maps search together. The result is that of each alone.
fn search_in_rounds(maps: &[Cell], lengths: &mut [usize], positions: Key, keys: &Node) -> Vec<Cell> {
    let mut total = 0;
    let start = |(map, &length): (usize, &usize)| {
        total += length;
        Search { map, next: total - length, end: total, tried: 0 }
    };
    let mut searches: Vec<Search> = lengths.iter().enumerate().map(start).collect();
    let mut found = vec![None; total];
    let mut seen = Seen::with_capacity(total);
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
            let length = &mut lengths[search.map];
            let tries = round(search, *length);
            search.tried = tries.end;
            for (candidate, fingerprint) in drawn.by_ref().take(tries.len()) {
                if search.next < search.end && seen.is_new(search.map as u64, fingerprint) {
                    found[search.next] = Some(*candidate);
                    search.next += 1;
                }
            }
            let goes_on = search.next < search.end && search.tried < most_tries(*length);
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

struct Seen(HashSet<u64, BuildHasherDefault<AlreadyHashed>>);

impl Seen {
    fn with_capacity(keys: usize) -> Self {
        Self(HashSet::with_capacity_and_hasher(keys, BuildHasherDefault::new()))
    }

    #[inline]
    fn is_new(&mut self, owner: u64, fingerprint: u64) -> bool {
        self.0.insert(Key::new(owner).hash(fingerprint))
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
