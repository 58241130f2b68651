//! The dictionaries of a column of generated VARIANTs. Each holds only the names that its value uses.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StructArray};

use super::format::{self, max_header_len};
use super::groups::Groups;
use crate::buffers::{ByteWriter, Records, Snippet};

/// The fields that are never absent come first, with the same ids in every variant. The other names follow
/// as they are added, so a variant may have one twice.
#[derive(Default)]
pub struct NameTable<'a> {
    common_ids: HashMap<&'a str, usize>,
    common_text: Vec<u8>,
    common_ends: Vec<usize>,
    /// The first `added_end` bytes are in use.
    added_text: Vec<u8>,
    added_end: usize,
    /// Each added name's variant, and its place in `added_text`.
    added: Vec<(usize, Range<usize>)>,
    /// How many names were added to each variant, and their bytes.
    sizes: Vec<(usize, usize)>,
}

impl<'a> NameTable<'a> {
    pub fn of(variants: &'a StructArray) -> Self {
        let mut names = Self { sizes: vec![(0, 0); variants.len()], ..Self::default() };
        names.add_common(variants);
        names
    }

    fn add_common(&mut self, structs: &'a StructArray) {
        let fields = structs.fields().iter().zip(structs.columns());
        for (field, column) in fields.filter(|(_, column)| column.null_count() == 0) {
            self.common_ids.entry(field.name()).or_insert_with(|| {
                self.common_text.extend_from_slice(field.name().as_bytes());
                self.common_ends.push(self.common_text.len());
                self.common_ends.len() - 1
            });
            if let Some(inner) = column.as_struct_opt() {
                self.add_common(inner);
            }
        }
    }

    /// The id of a field's name for each of its values, given the variants that own them, in order.
    pub fn ids_of_field(&mut self, name: &str, owners: &[usize]) -> Vec<u32> {
        if let Some(&id) = self.common_ids.get(name) {
            return vec![id as u32; owners.len()];
        }
        let (name, mut latest) = (Snippet::new(name), (usize::MAX, 0));
        let id = |&owner: &usize| {
            if latest.0 != owner {
                latest = (owner, self.add(owner, name.len(), |out| out.put_snippet(&name)));
            }
            latest.1
        };
        owners.iter().map(id).collect()
    }

    /// Adds the name that `write` writes to a variant's dictionary, and gives its id.
    #[inline(always)]
    pub fn add(&mut self, variant: usize, max_len: usize, write: impl FnOnce(&mut ByteWriter)) -> u32 {
        let start = self.added_end;
        self.added_end = ByteWriter::append(&mut self.added_text, start, max_len, write);
        self.added.push((variant, start..self.added_end));
        let (count, length) = self.sizes[variant];
        self.sizes[variant] = (count + 1, length + self.added_end - start);
        (self.common_ends.len() + count) as u32
    }

    pub fn dictionaries(self) -> Records {
        let places = Groups::gather(self.sizes.len(), self.added.iter().cloned());
        let (common_count, common_length) = (self.common_ends.len(), self.common_text.len());
        let (max_count, max_length) =
            self.sizes.iter().fold((0, 0), |bits, size| (bits.0 | size.0, bits.1 | size.1));
        let max_len = max_header_len(common_count + max_count) + common_length + max_length;
        Records::write(self.sizes.len(), None, max_len, |row, out| {
            let (count, length) = self.sizes[row];
            let own = places.of(row);
            let width = format::open_dictionary(out, common_count + count, common_length + length);
            self.common_ends.iter().for_each(|&end| width.put(out, end));
            let mut end = common_length;
            for place in own {
                end += place.len();
                width.put(out, end);
            }
            out.put(&self.common_text);
            own.iter().for_each(|place| out.put_range(&self.added_text, place.clone(), place.len()));
        })
    }
}
