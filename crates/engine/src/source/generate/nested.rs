//! Structs, variants, arrays and maps.

use std::sync::Arc;

use arrow_array::{ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;
use zerobus_feeder_schema::{DataType, Layout, Length};

use super::lengths::Lengths;
use super::scalars::each;
use super::{Context, FillFn, cell, distinct};

pub fn fields(context: Context) -> FillFn {
    let (DataType::Struct(fields) | DataType::Variant(fields)) = context.data_type else {
        unreachable!("only structs and variants have fields")
    };
    let (layout, nodes) =
        (Layout::Generated.fields(fields), fields.iter().map(|it| context.part(it).column()));
    let nodes = Vec::from_iter(nodes);
    Box::new(move |cells, nulls| {
        Arc::new(StructArray::new(layout.clone(), nodes.iter().map(|node| node(cells)).collect(), nulls))
    })
}

pub fn collection(context: Context, length: &Length) -> FillFn {
    let (seed, positions) = (context.seed, context.seed.child("position"));
    let length = Lengths::new(length);
    match (context.data_type, Layout::Generated.data_type(context.data_type)) {
        (DataType::Array(element), Arrow::List(item)) => {
            let lengths = each(move |cell| length.draw(&mut cell.random(seed)));
            let elements = context.part(element).column();
            Box::new(move |cells, nulls| {
                let lengths = empty_where_null(lengths(cells), &nulls);
                let elements = elements(&cells.with_cells(cell::entries(cells, &lengths, positions)));
                Arc::new(ListArray::new(item.clone(), OffsetBuffer::from_lengths(lengths), elements, nulls))
            })
        }
        (DataType::Map { key: map_key, value }, Arrow::Map(entry, sorted)) => {
            let Arrow::Struct(pair) = entry.data_type().clone() else { unreachable!("an entry is a struct") };
            let keys = distinct::MapKeys::new(context.part(map_key), &map_key.recipe, positions);
            let values = context.part(value).column();
            let length = length.at_most(map_key.recipe.draw.max_distinct());
            let lengths = each(move |cell| length.draw(&mut cell.random(seed)));
            Box::new(move |cells, nulls| {
                let mut lengths = empty_where_null(lengths(cells), &nulls);
                let (entries, keys) = keys.draw(cells, &mut lengths);
                let entries = StructArray::new(pair.clone(), vec![keys, values(&entries)], None);
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls, sorted))
            })
        }
        _ => unreachable!("only arrays and maps are collections"),
    }
}

fn empty_where_null(mut lengths: Vec<usize>, nulls: &Option<NullBuffer>) -> Vec<usize> {
    for (length, is_present) in lengths.iter_mut().zip(nulls.iter().flatten()) {
        *length *= usize::from(is_present);
    }
    lengths
}
