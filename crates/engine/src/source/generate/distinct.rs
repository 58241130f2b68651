//! Finds entries for maps whose keys differ.
//!
//! A map goes through the positions 0, 1, 2, ... and keeps each whose key is new to it, until it is full or
//! has tried too many.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use zerobus_feeder_schema::{Draw, Recipe, Values};

use super::choices::Chooser;
use super::frame::Frame;
use super::{Cell, ColumnFn, Context, cell};
use crate::buffers::ColumnView;
use crate::source::random::{Seed, mix};

/// How many positions are tried at most in the first round, since the distinct keys may run out.
const FIRST_TRIES: usize = 64;

/// Up to this length, comparing each of a map's keys with the others is quicker than a hash table.
const MAX_PAIRWISE: usize = 8;

/// How many positions a map tries. It finds all of 100 equally likely keys in all but one map of 100,000. It
/// grows with the keys found, not those wanted, so that time and memory are proportional to the rows' size.
fn max_tries(found: usize) -> usize {
    16 * (found + 2)
}

pub struct MapKeys {
    node: ColumnFn,
    positions: Seed,
    /// Set if the keys are distinct choices, which repeat often but can be compared by their index.
    chooser: Option<Chooser>,
}

impl MapKeys {
    pub fn new(context: Context, recipe: &Recipe, positions: Seed) -> Self {
        let chooser = match &recipe.draw {
            Draw::Choices(choices) if !recipe.per_entity && are_distinct_texts(&choices.values) => {
                Some(Chooser::new(context, choices))
            }
            _ => None,
        };
        Self { node: context.compile(recipe), positions, chooser }
    }

    /// The entries of all the maps, in order, and their keys. The length of a map that stays short is lowered.
    pub fn draw<'a>(&self, maps: &Frame<'a>, lengths: &mut [usize]) -> (Frame<'a>, ArrayRef) {
        if self.chooser.is_none()
            && let max_length @ ..=FIRST_TRIES = lengths.iter().copied().max().unwrap_or(0)
        {
            let first = maps.with_cells(cell::entries(maps, lengths, self.positions));
            let keys = (self.node)(&first);
            if differ_within_rows(&first, &keys, max_length) {
                return (first, keys);
            }
        }
        let entries = maps.with_cells(match &self.chooser {
            Some(chooser) => search_choices(maps, lengths, self.positions, chooser),
            None => search_in_rounds(maps, lengths, self.positions, &self.node),
        });
        let keys = (self.node)(&entries);
        (entries, keys)
    }
}

/// Whether the choices are sent as text and all differ. It picks the search, which the rows of a seed depend on.
fn are_distinct_texts(values: &Values) -> bool {
    match values {
        Values::Texts(texts) => texts.iter().collect::<HashSet<_>>().len() == texts.len(),
        Values::Decimals(units) => units.iter().collect::<HashSet<_>>().len() == units.len(),
        _ => false,
    }
}

fn differ_within_rows(entries: &[Cell], keys: &dyn Array, max_length: usize) -> bool {
    let fingerprints = fingerprints(keys);
    if max_length > MAX_PAIRWISE {
        let mut seen = Seen::with_capacity(entries.len());
        return entries.iter().zip(fingerprints).all(|(entry, key)| seen.is_new(entry.number, key));
    }
    let repeats_after = |distance: usize| {
        let is_repeat =
            |(first, (a, b)): (usize, _)| a == b && entries[first].number == entries[first + distance].number;
        fingerprints.iter().zip(&fingerprints[distance..]).enumerate().any(is_repeat)
    };
    !(1..max_length).any(repeats_after)
}

fn search_choices(maps: &[Cell], lengths: &mut [usize], positions: Seed, chooser: &Chooser) -> Vec<Cell> {
    let first_hashes = cell::first_hashes(positions);
    let expected: usize = lengths.iter().map(|&length| length.min(FIRST_TRIES)).sum();
    let mut entries = Vec::with_capacity(expected + first_hashes.len());
    let mut last_taken_by = vec![usize::MAX; chooser.count];
    for (index, (&map, length)) in maps.iter().zip(lengths).enumerate() {
        let start = entries.len();
        // Most short maps are full after the first few tries, which need no branch and no table.
        let choices = first_hashes.map(|hash| chooser.choose(&map.at_hash(hash)));
        let (mut kept, mut found) = (first_hashes, 0);
        for (tried, choice) in choices.iter().enumerate() {
            kept[found] = first_hashes[tried];
            found +=
                usize::from(choices[..tried].iter().fold(true, |is_new, other| is_new & (other != choice)));
        }
        if found >= *length {
            entries.extend(kept.iter().map(|&hash| map.at_hash(hash)));
            entries.truncate(start + *length);
            continue;
        }
        let mut position = 0;
        while entries.len() - start < *length && position < max_tries(entries.len() - start) {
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

/// One map's progress.
struct PendingMap {
    map: usize,
    wanted: usize,
    tried: usize,
}

impl PendingMap {
    /// Each round tries as many positions as all before it, so a long search takes few rounds.
    fn round(&self) -> Range<usize> {
        self.tried..(2 * self.tried).max(self.wanted.min(FIRST_TRIES))
    }
}

/// Searches for all maps at once, since keys are drawn a column at a time. Each gets what it would alone.
fn search_in_rounds(maps: &Frame, lengths: &mut [usize], positions: Seed, keys: &ColumnFn) -> Vec<Cell> {
    let start = |(map, length)| PendingMap { map, wanted: std::mem::take(length), tried: 0 };
    let mut pending: Vec<PendingMap> = lengths.iter_mut().enumerate().map(start).collect();
    let (mut found, mut seen) = (Vec::new(), Seen::with_capacity(maps.len()));
    while !pending.is_empty() {
        let mut candidates = Vec::new();
        for search in &pending {
            candidates.extend(search.round().map(|position| maps[search.map].at(positions, position as u64)));
        }
        let candidates = maps.with_cells(candidates);
        let mut drawn = candidates.iter().zip(fingerprints(&keys(&candidates)));
        pending.retain_mut(|search| {
            let length = &mut lengths[search.map];
            for (candidate, fingerprint) in drawn.by_ref().take(search.round().len()) {
                if *length < search.wanted && seen.is_new(search.map as u64, fingerprint) {
                    found.push((search.map, *candidate));
                    *length += 1;
                }
            }
            search.tried = search.round().end;
            *length < search.wanted && search.tried < max_tries(*length)
        });
    }
    // Each round is in order already, which a stable sort makes use of.
    found.sort_by_key(|&(map, _)| map);
    found.into_iter().map(|(_, entry)| entry).collect()
}

/// A hash of each key.
fn fingerprints(keys: &dyn Array) -> Vec<u64> {
    const WORD: usize = size_of::<u128>();
    match ColumnView::of(keys) {
        ColumnView::Booleans(keys) => keys.iter().map(u64::from).collect(),
        ColumnView::Integers(keys) => keys.iter().map(|&key| key as u64).collect(),
        ColumnView::Floats(keys) => keys.iter().map(|key| key.to_bits().into()).collect(),
        ColumnView::Doubles(keys) => keys.iter().map(|key| key.to_bits()).collect(),
        ColumnView::Decimals { units, .. } => {
            units.iter().map(|&key| mix(mix(key as u64) ^ (key >> 64) as u64)).collect()
        }
        ColumnView::Texts(texts) | ColumnView::Binaries(texts) => {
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
        ColumnView::Struct(_) | ColumnView::Collection(..) => unreachable!("a map's key is a scalar"),
    }
}

struct Seen(HashSet<u64, BuildHasherDefault<AlreadyHashed>>);

impl Seen {
    fn with_capacity(keys: usize) -> Self {
        Self(HashSet::with_capacity_and_hasher(keys, BuildHasherDefault::new()))
    }

    #[inline]
    fn is_new(&mut self, owner: u64, fingerprint: u64) -> bool {
        self.0.insert(Seed::new(owner).hash(fingerprint))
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
