//! A generated VARIANT, written column by column from its fields.
//!
//! It says what its JSON text would: nulls are left out, times are integers, decimals and binary are strings.
//! Nulls are filtered out on the way down, so the work is proportional to what is sent.

use std::ops::BitOr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::LargeBinaryType;
use arrow_array::{Array, ArrayRef, StructArray};
use zerobus_feeder_base::select::{gather, slices_where};

use super::format::{self, MAX_SCALAR_BYTES, max_header_len};
use super::groups::Groups;
use super::names::NameTable;
use crate::buffers::{ByteWriter, ColumnView, Records, Slices, as_written};
use crate::encode::json::with_bare_texts;

/// Encodes a column of structs as its `metadata` and `value` columns. Both are empty for a null.
pub fn from_fields(variants: &ArrayRef) -> Vec<ArrayRef> {
    let (rows, present) = without_nulls(variants);
    let mut names = NameTable::of(present.as_struct());
    let values = values(&present, &Vec::from_iter(0..rows.len()), &mut names);
    let column = |records: Records| {
        Arc::new(records.spread(variants.nulls()).into_array::<LargeBinaryType>(None)) as ArrayRef
    };
    vec![column(names.dictionaries()), column(values)]
}

/// The rows that are not null, and their values.
fn without_nulls(array: &ArrayRef) -> (Vec<usize>, ArrayRef) {
    let Some(nulls) = array.nulls() else { return (Vec::from_iter(0..array.len()), array.clone()) };
    let present = gather(&[array], &slices_where(nulls.inner()));
    (nulls.valid_indices().collect(), present.expect("a part of an array fits its offsets"))
}

/// Encodes each value of `array`. `owners` says which variant each belongs to, and may be empty for scalars.
fn values(array: &dyn Array, owners: &[usize], names: &mut NameTable) -> Records {
    let rows = array.len();
    match ColumnView::of(array) {
        ColumnView::Booleans(values) => scalars(rows, |row, out| format::boolean(out, values.value(row))),
        ColumnView::Integers(values) => scalars(rows, |row, out| format::integer(out, values[row])),
        ColumnView::Floats(values) => scalars(rows, |row, out| format::double(out, as_written(values[row]))),
        ColumnView::Doubles(values) => scalars(rows, |row, out| format::double(out, values[row])),
        ColumnView::Decimals { .. } | ColumnView::Texts(_) | ColumnView::Binaries(_) => {
            with_bare_texts(array, |texts| strings(rows, texts))
        }
        ColumnView::Struct(_) => structs(array.as_struct(), owners, names),
        ColumnView::Collection(starts, entries) => {
            let starts: Vec<usize> = starts.iter().map(|&start| start as usize).collect();
            let mut entry_owners = Vec::new();
            if entries.data_type().is_nested() {
                starts[1..].iter().zip(owners).for_each(|(&end, &owner)| entry_owners.resize(end, owner));
            }
            match array.as_map_opt() {
                Some(_) => {
                    let pairs = entries.as_struct();
                    let values = values(pairs.column(1), &entry_owners, names);
                    with_bare_texts(pairs.column(0), |keys| {
                        maps(starts, keys, values.slices(), &entry_owners, names)
                    })
                }
                None => arrays(&starts, values(&entries, &entry_owners, names).slices()),
            }
        }
    }
}

fn scalars(rows: usize, write: impl Fn(usize, &mut ByteWriter)) -> Records {
    Records::write(rows, None, MAX_SCALAR_BYTES, write)
}

fn strings(rows: usize, texts: Slices) -> Records {
    let max_len = texts.max_len();
    Records::write(rows, None, MAX_SCALAR_BYTES + max_len, |row, out| {
        format::open_string(out, texts.length(row..row + 1));
        texts.put(row, max_len, out);
    })
}

fn arrays(starts: &[usize], elements: Slices) -> Records {
    let width = |&[start, end]: &[usize; 2]| max_header_len(end - start) + elements.length(start..end);
    let max_len = starts.array_windows().map(width).fold(0, BitOr::bitor);
    Records::write(starts.len() - 1, None, max_len, |row, out| {
        let (first, end) = (starts[row], starts[row + 1]);
        let width = format::open_array(out, end - first, elements.length(first..end));
        (first..end + 1).for_each(|next| width.put(out, elements.length(first..next)));
        elements.put_all(first..end, out);
    })
}

fn structs(structs: &StructArray, owners: &[usize], names: &mut NameTable) -> Records {
    let mut fields: Vec<_> = structs.column_names().into_iter().zip(structs.columns()).collect();
    fields.sort_unstable_by_key(|&(name, _)| name);
    let encode = |(name, column)| {
        let (rows, present) = without_nulls(column);
        let owners: Vec<usize> = rows.iter().map(|&row| owners[row]).collect();
        (rows, names.ids_of_field(name, &owners), values(&present, &owners, names))
    };
    let fields: Vec<_> = fields.into_iter().map(encode).collect();
    let members = fields.iter().flat_map(|(rows, ids, values)| {
        rows.iter()
            .zip(ids)
            .enumerate()
            .map(|(index, (&row, &id))| (row, ObjectEntry::of(values.slices(), index, id)))
    });
    objects(&Groups::gather(structs.len(), members))
}

fn maps(
    starts: Vec<usize>,
    keys: Slices,
    values: Slices,
    owners: &[usize],
    names: &mut NameTable,
) -> Records {
    let max_key_len = keys.max_len();
    let add = |(entry, &owner)| names.add(owner, max_key_len, |out| keys.put(entry, max_key_len, out));
    let ids: Vec<u32> = owners.iter().enumerate().map(add).collect();
    let mut by_name = Vec::from_iter(0..ids.len());
    // The first byte settles most comparisons, without a call.
    let initials: Vec<_> = by_name.iter().map(|&entry| keys.get(entry).first().copied()).collect();
    let order =
        |&a: &usize, &b: &usize| initials[a].cmp(&initials[b]).then_with(|| keys.get(a).cmp(keys.get(b)));
    starts.array_windows().for_each(|&[start, end]| by_name[start..end].sort_unstable_by(order));
    let items = by_name.iter().map(|&entry| ObjectEntry::of(values, entry, ids[entry])).collect();
    objects(&Groups { starts, items })
}

#[derive(Clone, Copy, Default)]
struct ObjectEntry<'a> {
    id: u32,
    length: u32,
    /// The value and whatever follows it, which makes a short one quicker to copy.
    bytes: &'a [u8],
}

impl<'a> ObjectEntry<'a> {
    #[inline(always)]
    fn of(values: Slices<'a>, index: usize, id: u32) -> Self {
        let value = values.range(index..index + 1);
        Self { id, length: value.len() as u32, bytes: &values.bytes[value.start..] }
    }
}

/// Encodes an object for each group, whose members must be in the order of their names.
fn objects(members: &Groups<ObjectEntry>) -> Records {
    // The bytes of all the values before each member's, and of all.
    let mut lengths = vec![0; members.items.len() + 1];
    members.items.iter().zip(&mut lengths[1..]).fold(0, |sum, (member, end)| {
        *end = sum + member.length as usize;
        *end
    });
    let width = |&[start, end]: &[usize; 2]| max_header_len(end - start) + lengths[end] - lengths[start];
    let max_len = members.starts.array_windows().map(width).fold(0, BitOr::bitor);
    Records::write(members.starts.len() - 1, None, max_len, |row, out| {
        let (own, ends) = (members.of(row), &lengths[members.starts[row]..=members.starts[row + 1]]);
        let id_bits = own.iter().fold(0, |bits, member| bits | member.id as usize);
        let (id_width, offset_width) =
            format::open_object(out, own.len(), ends[own.len()] - ends[0], id_bits);
        own.iter().for_each(|member| id_width.put(out, member.id as usize));
        ends.iter().for_each(|end| offset_width.put(out, end - ends[0]));
        own.iter().for_each(|member| {
            out.put_range(member.bytes, 0..member.length as usize, member.length as usize)
        });
    })
}
