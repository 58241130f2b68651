//! Structs, variants, arrays and maps.

use std::sync::Arc;

use arrow_array::{ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use super::scalars::each;
use super::{Cell, Fill, Site, cell, distinct, draw_all};
use crate::schema::{Bounds, DataType, Layout};
use crate::source::random::Key;

pub fn fields(site: Site) -> Fill {
    let (DataType::Struct(fields) | DataType::Variant(fields)) = site.data_type else {
        unreachable!("only structs and variants have fields")
    };
    let (layout, nodes) = (Layout::Generated.fields(fields), site.inner(fields).compile());
    Box::new(move |cells, nulls| Arc::new(StructArray::new(layout.clone(), draw_all(&nodes, cells), nulls)))
}

pub fn collection(site: Site, length: Bounds<usize>) -> Fill {
    let (key, positions) = (site.key, site.key.child("position"));
    match (site.data_type, Layout::Generated.data_type(site.data_type)) {
        (DataType::Array(element), Arrow::List(item)) => {
            let elements = site.inner(std::slice::from_ref(element)).compile().remove(0);
            Box::new(move |cells, nulls| {
                let lengths = lengths(cells, &nulls, key, length);
                let elements = elements(&cell::entries(cells, &lengths, positions));
                Arc::new(ListArray::new(item.clone(), OffsetBuffer::from_lengths(lengths), elements, nulls))
            })
        }
        (DataType::Map { key: map_key, value }, Arrow::Map(entry, sorted)) => {
            let Arrow::Struct(pair) = entry.data_type().clone() else { unreachable!("an entry is a struct") };
            let parts = [(**map_key).clone(), (**value).clone()];
            let [key_site, value_site] = parts.each_ref().map(|part| site.inner(&parts).site(part));
            let keys = distinct::Keys::new(key_site, &map_key.recipe, positions);
            let values = value_site.compile(&value.recipe);
            let variety = map_key.recipe.draw.variety();
            let length = Bounds { min: length.min.min(variety), max: length.max.min(variety) };
            Box::new(move |cells, nulls| {
                let mut lengths = lengths(cells, &nulls, key, length);
                let (entries, keys) = keys.draw(cells, &mut lengths);
                let entries = StructArray::new(pair.clone(), vec![keys, values(&entries)], None);
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls, sorted))
            })
        }
        _ => unreachable!("only arrays and maps are collections"),
    }
}

fn lengths(cells: &[Cell], nulls: &Option<NullBuffer>, key: Key, bounds: Bounds<usize>) -> Vec<usize> {
    let mut lengths = each(|cell| cell.random(key).length(bounds))(cells);
    for (length, is_present) in lengths.iter_mut().zip(nulls.iter().flatten()) {
        *length *= usize::from(is_present);
    }
    lengths
}
