//! A generated VARIANT, written column by column from its fields.
//!
//! It says what its JSON text would: nulls are left out, times are integers, and binary values are base64.

use std::ops::{BitOr, Range};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::LargeBinaryType;
use arrow_array::{Array, ArrayRef, BooleanArray, StructArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_select::filter::filter;

use super::format::{self, WIDEST_SCALAR, widest_header};
use super::names::Names;
use crate::encode::digits::as_written;
use crate::encode::json::bare_texts;
use crate::encode::view::{Spans, View};
use crate::encode::{Cursor, Records};

pub fn from_fields(variants: &StructArray) -> Vec<ArrayRef> {
    let (mut names, owners) = (Names::of(variants), Vec::from_iter(0..variants.len()));
    let values =
        Part { array: variants, nulls: variants.nulls().cloned(), owners: &owners }.values(&mut names);
    let column = |records: Records| Arc::new(records.into_array::<LargeBinaryType>(None)) as ArrayRef;
    vec![column(names.dictionaries(variants.nulls())), column(values)]
}

/// A column at any depth within the variants.
struct Part<'a> {
    array: &'a dyn Array,
    /// With those of the structs around it, which hide values that must not be sent.
    nulls: Option<NullBuffer>,
    /// The variant that each value belongs to. A column of scalars needs none.
    owners: &'a [usize],
}

impl Part<'_> {
    /// A null's record is empty.
    fn values(&self, names: &mut Names) -> Records {
        match View::of(self.array) {
            View::Booleans(values) => self.scalars(|row, cursor| format::boolean(cursor, values.value(row))),
            View::Integers(values) => self.scalars(|row, cursor| format::integer(cursor, values[row])),
            View::Floats(values) => {
                self.scalars(|row, cursor| format::double(cursor, as_written(values[row])))
            }
            View::Doubles(values) => self.scalars(|row, cursor| format::double(cursor, values[row])),
            View::Texts(texts) => self.strings(texts),
            View::Binaries(_) => self.strings(bare_texts(self.array).spans()),
            View::Struct(_) => self.objects(names),
            View::Collection(starts, entries) => {
                let (starts, entries) = self.without_hidden(&starts, entries);
                let mut owners = Vec::new();
                if entries.data_type().is_nested() {
                    starts[1..].iter().zip(self.owners).for_each(|(&end, &owner)| owners.resize(end, owner));
                }
                let entries = Part { array: &entries, nulls: None, owners: &owners };
                match self.array.as_map_opt() {
                    Some(_) => self.maps(&starts, &entries, names),
                    None => self.arrays(&starts, entries.values(names).spans()),
                }
            }
        }
    }

    fn field(&self, index: usize) -> Part<'_> {
        let array = self.array.as_struct().column(index);
        Part { array, nulls: NullBuffer::union(self.nulls.as_ref(), array.nulls()), owners: self.owners }
    }

    /// Where each collection's entries start, and the entries, once the null collections have none.
    fn without_hidden(&self, starts: &OffsetBuffer<i32>, entries: ArrayRef) -> (Vec<usize>, ArrayRef) {
        let Some(nulls) = &self.nulls else {
            return (starts.iter().map(|&start| start as usize).collect(), entries);
        };
        let (mut kept_starts, mut is_kept) = (vec![0], BooleanBufferBuilder::new(entries.len()));
        for (row, (length, is_present)) in starts.lengths().zip(nulls).enumerate() {
            is_kept.append_n(length, is_present);
            kept_starts.push(kept_starts[row] + length * usize::from(is_present));
        }
        let kept = filter(&entries, &BooleanArray::from(is_kept.finish()));
        (kept_starts, kept.expect("there is a flag for each entry"))
    }

    fn objects(&self, names: &mut Names) -> Records {
        let mut fields: Vec<_> = self.array.as_struct().column_names().into_iter().zip(0..).collect();
        fields.sort_unstable();
        let member = |(name, index)| {
            let field = self.field(index);
            (names.ids_of_field(name, field.owners, field.nulls.as_ref()), field.values(names))
        };
        let members: Vec<_> = fields.into_iter().map(member).collect();
        let members: Vec<_> =
            members.iter().map(|(ids, values)| (&ids[..], values.spans(), values.spans().widest())).collect();
        let widest = widest_header(members.len()) + members.iter().map(|member| member.2).sum::<usize>();
        self.records(widest, |row, cursor| {
            let own =
                || members.iter().map(|(ids, values, _)| (ids[row] as usize, values.length(row..row + 1)));
            let (count, length, id_bits) = own().fold((0, 0, 0), |(count, sum, bits), (id, length)| {
                (count + usize::from(length > 0), sum + length, bits | id)
            });
            let (id_width, offset_width) = format::open_object(cursor, count, length, id_bits);
            own().for_each(|(id, length)| id_width.put_if(length > 0, cursor, id));
            own().fold(0, |offset, (_, length)| {
                offset_width.put_if(length > 0, cursor, offset);
                offset + length
            });
            offset_width.put(cursor, length);
            members.iter().for_each(|&(_, values, widest)| values.put(row, widest, cursor));
        })
    }

    fn maps(&self, starts: &[usize], entries: &Part, names: &mut Names) -> Records {
        let (keys, values) = (bare_texts(entries.field(0).array), entries.field(1).values(names));
        let (keys, values, widest_key) = (keys.spans(), values.spans(), keys.spans().widest());
        let add =
            |(entry, &owner)| names.add(owner, widest_key, |cursor| keys.put(entry, widest_key, cursor));
        let ids: Vec<usize> = entries.owners.iter().enumerate().map(add).collect();
        let mut by_name = Vec::from_iter(0..ids.len());
        // The first byte settles most comparisons, without a call.
        let initials: Vec<_> = by_name.iter().map(|&entry| keys.get(entry).first().copied()).collect();
        let order =
            |&a: &usize, &b: &usize| initials[a].cmp(&initials[b]).then_with(|| keys.get(a).cmp(keys.get(b)));
        for &[start, end] in starts.array_windows() {
            by_name[start..end].sort_unstable_by(order);
        }
        self.collections(starts, values, |own, cursor| {
            let (length, by_name) = (values.length(own.clone()), &by_name[own.clone()]);
            let highest_id = ids[own.clone()].last().copied().unwrap_or(0);
            let (id_width, offset_width) = format::open_object(cursor, own.len(), length, highest_id);
            by_name.iter().for_each(|&entry| id_width.put(cursor, ids[entry]));
            by_name.iter().for_each(|&entry| offset_width.put(cursor, values.length(own.start..entry)));
            offset_width.put(cursor, length);
        })
    }

    fn arrays(&self, starts: &[usize], elements: Spans) -> Records {
        self.collections(starts, elements, |own, cursor| {
            let width = format::open_array(cursor, own.len(), elements.length(own.clone()));
            (own.start..own.end + 1).for_each(|end| width.put(cursor, elements.length(own.start..end)));
        })
    }

    /// Each is a header, written for its range of entries, and then their values.
    fn collections(
        &self,
        starts: &[usize],
        values: Spans,
        header: impl Fn(Range<usize>, &mut Cursor),
    ) -> Records {
        let width = |&[start, end]: &[usize; 2]| widest_header(end - start) + values.length(start..end);
        self.records(starts.array_windows().map(width).fold(0, BitOr::bitor), |row, cursor| {
            header(starts[row]..starts[row + 1], cursor);
            values.put_all(starts[row]..starts[row + 1], cursor);
        })
    }

    fn strings(&self, texts: Spans) -> Records {
        let widest = texts.widest();
        self.records(WIDEST_SCALAR + widest, |row, cursor| {
            format::open_string(cursor, texts.length(row..row + 1));
            texts.put(row, widest, cursor);
        })
    }

    fn scalars(&self, write: impl Fn(usize, &mut Cursor)) -> Records {
        self.records(WIDEST_SCALAR, write)
    }

    fn records(&self, widest: usize, write: impl Fn(usize, &mut Cursor)) -> Records {
        Records::write(self.array.len(), self.nulls.as_ref(), widest, write)
    }
}
