//! Lists columns and their parts, each with what it takes over from those around it.

use super::{Column, DataType, Recipe, Schema, path_of};

pub struct Placed<'a> {
    pub column: &'a Column,
    pub path: String,
    /// The path of the innermost array or map around it.
    pub collection: Option<String>,
    is_within_entity: bool,
}

impl Placed<'_> {
    /// Whether one of its recipes draws from the entity's number.
    pub fn is_per_entity(&self, recipe: &Recipe) -> bool {
        self.is_within_entity || recipe.per_entity
    }
}

/// Each of these columns, followed by all its parts.
pub fn all<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<Placed<'a>> {
    let mut found = Vec::new();
    for column in columns {
        let path = path_of("", &column.name);
        add(Placed { column, path, collection: None, is_within_entity: false }, &mut found);
    }
    found
}

fn add<'a>(placed: Placed<'a>, found: &mut Vec<Placed<'a>>) {
    let (owner, path) = (placed.column, placed.path.clone());
    let is_within_entity = owner.recipes().all(|recipe| placed.is_per_entity(recipe));
    let is_collection = matches!(owner.data_type, DataType::Array(_) | DataType::Map { .. });
    let collection = if is_collection { Some(path.clone()) } else { placed.collection.clone() };
    found.push(placed);
    for column in owner.parts() {
        let (path, collection) = (path_of(&path, &column.name), collection.clone());
        add(Placed { column, path, collection, is_within_entity }, found);
    }
}

impl Schema {
    /// Every column and every part of one, the hidden ones too.
    pub fn placed(&self) -> Vec<Placed<'_>> {
        all(self.columns.iter().chain(&self.hidden))
    }
}
