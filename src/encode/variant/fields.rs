//! A generated VARIANT, written column by column from its fields.
//!
//! It says what its JSON text would: nulls are left out, times are integers, and binary values are base64.

use std::collections::HashMap;
use std::ops::{BitOr, Range};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::LargeBinaryType;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::DataType;

use super::format::{self, WIDEST_SCALAR, widest_header};
use crate::encode::digits::as_written;
use crate::encode::json::bare_texts;
use crate::encode::view::{Spans, View};
use crate::encode::{Cursor, Records};

pub fn from_fields(variants: &StructArray) -> Vec<ArrayRef> {
    let mut names = Names::default();
    names.add_fields(variants.data_type());
    let values = names.objects(variants, &Vec::from_iter(0..=variants.len()));
    let column = |records: Records| Arc::new(records.into_array::<LargeBinaryType>(None)) as ArrayRef;
    vec![column(names.dictionaries(variants)), column(values)]
}

/// Each variant's dictionary holds the name of every field, then the keys of its own maps.
#[derive(Default)]
struct Names<'a> {
    field_ids: HashMap<&'a str, usize>,
    field_text: Vec<u8>,
    field_ends: Vec<usize>,
    maps: Vec<Keys>,
}

/// The keys of one column of maps.
struct Keys {
    texts: Records,
    /// Where each variant's keys start, and where the last one's end.
    variants: Vec<usize>,
}

impl Keys {
    fn of(&self, variant: usize) -> Range<usize> {
        self.variants[variant]..self.variants[variant + 1]
    }
}

impl<'a> Names<'a> {
    fn add_fields(&mut self, data_type: &'a DataType) {
        match data_type {
            DataType::Struct(fields) => {
                for field in fields {
                    self.field_ids.entry(field.name()).or_insert_with(|| {
                        self.field_text.extend_from_slice(field.name().as_bytes());
                        self.field_ends.push(self.field_text.len());
                        self.field_ends.len() - 1
                    });
                    self.add_fields(field.data_type());
                }
            }
            DataType::List(element) => self.add_fields(element.data_type()),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                self.add_fields(pair[1].data_type());
            }
            _ => {}
        }
    }

    /// How many names a variant has so far, and their bytes.
    #[inline(always)]
    fn size(&self, variant: usize) -> (usize, usize) {
        let mut size = (self.field_ends.len(), self.field_text.len());
        for keys in &self.maps {
            size = (size.0 + keys.of(variant).len(), size.1 + keys.texts.byte_len(keys.of(variant)));
        }
        size
    }

    fn dictionaries(&self, variants: &StructArray) -> Records {
        let widest_keys = self.maps.iter().map(|keys| widest_list(&keys.variants, keys.texts.spans()));
        let widest =
            widest_header(self.field_ends.len()) + self.field_text.len() + widest_keys.sum::<usize>();
        records(variants, widest, |row, cursor| {
            let (count, length) = self.size(row);
            let width = format::open_dictionary(cursor, count, length);
            self.field_ends.iter().for_each(|&end| width.put(cursor, end));
            let mut end = self.field_text.len();
            for keys in &self.maps {
                for key in keys.of(row) {
                    end += keys.texts.byte_len(key..key + 1);
                    width.put(cursor, end);
                }
            }
            cursor.put(&self.field_text);
            self.maps.iter().for_each(|keys| keys.texts.spans().put_all(keys.of(row), cursor));
        })
    }

    /// `variants` says where in `array` each variant's values start. A null's record is empty.
    fn values(&mut self, array: &dyn Array, variants: &[usize]) -> Records {
        match View::of(array) {
            View::Booleans(values) => {
                scalars(array, |row, cursor| format::boolean(cursor, values.value(row)))
            }
            View::Integers(values) => scalars(array, |row, cursor| format::integer(cursor, values[row])),
            View::Floats(values) => {
                scalars(array, |row, cursor| format::double(cursor, as_written(values[row])))
            }
            View::Doubles(values) => scalars(array, |row, cursor| format::double(cursor, values[row])),
            View::Texts(texts) => strings(array, texts),
            View::Binaries(_) => strings(array, bare_texts(array).spans()),
            View::Struct(_) => self.objects(array.as_struct(), variants),
            View::Collection(starts, entries) => {
                let starts: Vec<usize> = starts.iter().map(|&start| start as usize).collect();
                match array.as_map_opt() {
                    Some(_) => self.maps(array, &starts, entries.as_struct(), variants),
                    None => arrays(
                        array,
                        &starts,
                        self.values(&entries, &entry_starts(variants, &starts)).spans(),
                    ),
                }
            }
        }
    }

    fn objects(&mut self, structs: &StructArray, variants: &[usize]) -> Records {
        let mut fields: Vec<_> = structs.column_names().into_iter().zip(structs.columns()).collect();
        fields.sort_unstable_by_key(|&(name, _)| name);
        let values: Vec<Records> = fields.iter().map(|(_, column)| self.values(column, variants)).collect();
        let member = |((name, _), values): (&(&str, _), _)| {
            let values = Records::spans(values);
            (self.field_ids[name], values, values.widest())
        };
        let members: Vec<_> = fields.iter().zip(&values).map(member).collect();
        let widest = widest_header(members.len()) + members.iter().map(|member| member.2).sum::<usize>();
        records(structs, widest, |row, cursor| {
            let lengths = || members.iter().map(|(_, values, _)| values.length(row..row + 1));
            let (count, length) = lengths()
                .fold((0, 0), |(count, sum), length| (count + usize::from(length > 0), sum + length));
            let (id_width, offset_width) = format::open_object(cursor, count, length, self.field_ends.len());
            for ((id, ..), length) in members.iter().zip(lengths()) {
                id_width.put_if(length > 0, cursor, *id);
            }
            lengths().fold(0, |offset, length| {
                offset_width.put_if(length > 0, cursor, offset);
                offset + length
            });
            offset_width.put(cursor, length);
            members.iter().for_each(|&(_, values, widest)| values.put(row, widest, cursor));
        })
    }

    fn maps(
        &mut self,
        maps: &dyn Array,
        starts: &[usize],
        entries: &StructArray,
        variants: &[usize],
    ) -> Records {
        let keys = Keys { texts: bare_texts(entries.column(0)), variants: entry_starts(variants, starts) };
        let values = self.values(entries.column(1), &keys.variants);
        let mut first_ids = Vec::with_capacity(maps.len());
        for (variant, &[first, end]) in variants.array_windows().enumerate() {
            let (first_id, _) = self.size(variant);
            first_ids.extend(starts[first..end].iter().map(|start| first_id + start - starts[first]));
        }
        let mut by_name = Vec::from_iter(0..entries.len());
        // The first byte settles most comparisons, without a call.
        let initials: Vec<_> = by_name.iter().map(|&entry| keys.texts.get(entry).first().copied()).collect();
        let order = |&a: &usize, &b: &usize| {
            initials[a].cmp(&initials[b]).then_with(|| keys.texts.get(a).cmp(keys.texts.get(b)))
        };
        for &[start, end] in starts.array_windows() {
            by_name[start..end].sort_unstable_by(order);
        }
        self.maps.push(keys);
        let values = values.spans();
        collections(maps, starts, values, |map, own, cursor| {
            let (length, by_name) = (values.length(own.clone()), &by_name[own.clone()]);
            let (id_width, offset_width) =
                format::open_object(cursor, own.len(), length, first_ids[map] + own.len());
            by_name.iter().for_each(|&entry| id_width.put(cursor, first_ids[map] + entry - own.start));
            by_name.iter().for_each(|&entry| offset_width.put(cursor, values.length(own.start..entry)));
            offset_width.put(cursor, length);
        })
    }
}

/// Where each variant's entries start, given where its collections do, and where each collection's entries.
fn entry_starts(variants: &[usize], collections: &[usize]) -> Vec<usize> {
    variants.iter().map(|&first| collections[first]).collect()
}

fn arrays(arrays: &dyn Array, starts: &[usize], elements: Spans) -> Records {
    collections(arrays, starts, elements, |_, own, cursor| {
        let width = format::open_array(cursor, own.len(), elements.length(own.clone()));
        (own.start..own.end + 1).for_each(|end| width.put(cursor, elements.length(own.start..end)));
    })
}

/// Each is a header, written for its row and its range of entries, and then their values.
fn collections(
    array: &dyn Array,
    starts: &[usize],
    values: Spans,
    header: impl Fn(usize, Range<usize>, &mut Cursor),
) -> Records {
    records(array, widest_list(starts, values), |row, cursor| {
        header(row, starts[row]..starts[row + 1], cursor);
        values.put_all(starts[row]..starts[row + 1], cursor);
    })
}

/// As with [`Spans::widest`], it may be up to twice too much.
fn widest_list(starts: &[usize], items: Spans) -> usize {
    let width = |&[start, end]: &[usize; 2]| widest_header(end - start) + items.length(start..end);
    starts.array_windows().map(width).fold(0, BitOr::bitor)
}

fn strings(array: &dyn Array, texts: Spans) -> Records {
    let widest = texts.widest();
    records(array, WIDEST_SCALAR + widest, |row, cursor| {
        format::open_string(cursor, texts.length(row..row + 1));
        texts.put(row, widest, cursor);
    })
}

fn scalars(array: &dyn Array, write: impl Fn(usize, &mut Cursor)) -> Records {
    records(array, WIDEST_SCALAR, write)
}

fn records(array: &dyn Array, widest: usize, write: impl Fn(usize, &mut Cursor)) -> Records {
    Records::write(array.len(), array.nulls(), widest, write)
}
