//! Copies chosen rows of Arrow arrays.
//!
//! `arrow-select` has a kernel for each type and is slow to compile, so the first build leaves it unoptimised.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_buffer::BooleanBuffer;
use arrow_data::transform::MutableArrayData;
use arrow_schema::ArrowError;

/// Consecutive rows, with the index of the array or batch that they are in.
pub type Slice = (usize, Range<usize>);

/// The rows of `slices`, one after another, from one or more arrays of one type.
pub fn gather(arrays: &[&dyn Array], slices: &[Slice]) -> Result<ArrayRef, ArrowError> {
    if arrays.iter().any(|array| array.data_type() != arrays[0].data_type()) {
        return Err(ArrowError::InvalidArgumentError("the arrays differ in their types".into()));
    }
    let data: Vec<_> = arrays.iter().map(|array| array.to_data()).collect();
    let mut gathered = MutableArrayData::try_new(data.iter().collect(), false, row_count(slices))?;
    for (array, rows) in slices {
        gathered.try_extend(*array, rows.start, rows.end)?;
    }
    let mut gathered = make_array(gathered.freeze());
    // Spare capacity would count towards the size at which the SDK splits a batch.
    gathered.shrink_to_fit();
    Ok(gathered)
}

/// As [`gather`], for one or more batches of one schema.
pub fn gather_batches(batches: &[RecordBatch], slices: &[Slice]) -> Result<RecordBatch, ArrowError> {
    let column = |index| {
        let arrays: Vec<_> = batches.iter().map(|batch| batch.column(index).as_ref()).collect();
        gather(&arrays, slices)
    };
    let columns = (0..batches[0].num_columns()).map(column).collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(row_count(slices)));
    RecordBatch::try_new_with_options(batches[0].schema(), columns, &options)
}

/// The slices of a single array whose rows are set in `mask`.
pub fn slices_where(mask: &BooleanBuffer) -> Vec<Slice> {
    mask.set_slices().map(|(start, end)| (0, start..end)).collect()
}

/// The fewest slices for these places, each of which is an array's index and a row.
pub fn slices_of(places: impl IntoIterator<Item = (usize, usize)>) -> Vec<Slice> {
    let mut slices: Vec<Slice> = Vec::new();
    for (array, row) in places {
        match slices.last_mut() {
            Some((last, rows)) if *last == array && rows.end == row => rows.end += 1,
            _ => slices.push((array, row..row + 1)),
        }
    }
    slices
}

fn row_count(slices: &[Slice]) -> usize {
    slices.iter().map(|(_, rows)| rows.len()).sum()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::types::Int32Type;
    use arrow_array::{BooleanArray, LargeStringArray, ListArray, StructArray};
    use arrow_schema::Field;
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Nested, with nulls, and cut from a longer array.
    fn array(random: &mut StdRng, rows: usize) -> ArrayRef {
        let mut numbers = || Vec::from_iter((0..rows + 3).map(|_| random.random_range(-1..3)));
        let mut present = || numbers().into_iter().map(|number| (number >= 0).then_some(number));
        let texts = LargeStringArray::from_iter(present().map(|it| it.map(|it| "é".repeat(it as usize))));
        let lists = present().map(|length| length.map(|length| (0..length).map(Some)));
        let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(lists);
        let flags = BooleanArray::from_iter(present().map(|it| it.map(|it| it > 0)));
        let columns: Vec<ArrayRef> = vec![Arc::new(texts), Arc::new(lists), Arc::new(flags)];
        let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        let nulls = present().map(|it| it.is_some()).collect();
        Arc::new(StructArray::new(fields, columns, Some(nulls)).slice(3, rows))
    }

    #[test]
    fn each_gathered_row_is_the_one_at_its_place() {
        let random = &mut StdRng::seed_from_u64(1);
        for rows in 1..40 {
            let arrays = [array(random, rows), array(random, rows)];
            let arrays = arrays.each_ref().map(AsRef::as_ref);
            let places = Vec::from_iter((0..rows).map(|row| (random.random_range(0..2), row - row % 3 / 2)));
            let mask = BooleanBuffer::collect_bool(rows, |_| random.random());
            let masked = Vec::from_iter(mask.set_indices().map(|row| (0, row)));
            for (slices, places) in [(slices_of(places.clone()), places), (slices_where(&mask), masked)] {
                let gathered = gather(&arrays, &slices).unwrap();
                assert_eq!(gathered.len(), places.len());
                for (at, (array, row)) in places.into_iter().enumerate() {
                    assert_eq!(&gathered.slice(at, 1), &arrays[array].slice(row, 1));
                }
            }
        }
    }
}
