//! The member names of a Variant, which its metadata holds once and its objects refer to by id.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;

/// How many names are searched before a new one is added. An unsorted dictionary may hold a name twice.
const MAX_SEARCHED_NAMES: usize = 64;

/// An object's key, borrowed from the text unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct JsonKey<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The names that one value's objects use, end to end. An id is a position in `names`.
#[derive(Default)]
pub struct Dictionary {
    pub text: Vec<u8>,
    pub names: Vec<Entry>,
}

pub struct Entry {
    /// The first eight bytes as a number, which settles most comparisons.
    prefix: u64,
    pub place: Range<usize>,
}

impl Dictionary {
    #[inline]
    pub fn compare(&self, a: usize, b: usize) -> std::cmp::Ordering {
        let (a, b) = (&self.names[a], &self.names[b]);
        a.prefix.cmp(&b.prefix).then_with(|| self.text[a.place.clone()].cmp(&self.text[b.place.clone()]))
    }

    #[inline]
    pub fn id_of(&mut self, name: &str) -> usize {
        let prefix = (0..8)
            .rev()
            .zip(name.bytes())
            .fold(0, |word, (place, byte)| word | u64::from(byte) << (8 * place));
        let is_same =
            |known: &Entry| known.prefix == prefix && self.text[known.place.clone()] == *name.as_bytes();
        self.names.iter().take(MAX_SEARCHED_NAMES).position(is_same).unwrap_or_else(|| {
            self.names.push(Entry { prefix, place: self.text.len()..self.text.len() + name.len() });
            self.text.extend_from_slice(name.as_bytes());
            self.names.len() - 1
        })
    }
}
