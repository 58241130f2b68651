//! What the user should know of an input, each thing said once.

use std::collections::HashSet;

use zerobus_feeder_base::text::{excerpt, printable};

/// A file whose keys are data has no end of them.
const MAX_UNKNOWN_KEYS: usize = 100;
const MAX_KEY: usize = 255;
const MAX_OTHERS: usize = 20;

#[derive(Default)]
pub struct Notes {
    unknown_keys: usize,
    others: HashSet<String>,
    /// Those that have not been handed out yet, safe to print.
    pub new: Vec<String>,
}

impl Notes {
    pub fn add(&mut self, note: &str) {
        if self.others.len() < MAX_OTHERS && self.others.insert(note.to_owned()) {
            self.new.push(printable(note));
        }
    }

    /// `told` holds the keys that were named for the object at `path`.
    pub fn unknown_key(&mut self, path: &str, key: &str, told: &mut HashSet<String>) {
        let remembered = &key[..key.floor_char_boundary(MAX_KEY)];
        if self.unknown_keys < MAX_UNKNOWN_KEYS && !told.contains(remembered) {
            self.unknown_keys += 1;
            told.insert(remembered.to_owned());
            let key = excerpt(&format!("{path}{key}"), MAX_KEY);
            self.new.push(format!("the input's key {key} matches no column, and is dropped"));
        }
    }
}
