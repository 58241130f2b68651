//! The changes to a schema that a replay needs in order to set some of its columns itself.

use serde_json::{Value, json};
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::{closest, excerpt};

use super::{Column, DataType, Schema, TimeUnit};

pub(super) const ASSUMED_UNIT: &str = "generated times are assumed to be";

impl Schema {
    /// The position of a column among the row's, and then of each field in a dotted name such as `meta.sent`.
    pub fn locate(&self, name: &str) -> Result<(Vec<usize>, &Column), String> {
        let (mut indices, mut columns, mut found) = (Vec::new(), &self.columns[..], None);
        for part in name.split('.') {
            let Some(index) = Column::position(columns, part) else {
                let meant = closest(part, columns.iter().map(|column| column.name.as_str()));
                let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
                return Err(format!("the schema has no column `{}`{hint}", excerpt(name, 80)));
            };
            indices.push(index);
            found = Some(&columns[index]);
            columns = if let DataType::Struct(fields) = &columns[index].data_type { fields } else { &[] };
        }
        found.map(|column| (indices, column)).ok_or_else(String::new)
    }

    fn located_mut(&mut self, indices: &[usize]) -> &mut Column {
        let first = &mut self.columns[indices[0]];
        indices[1..].iter().fold(first, |column, index| column.parts_mut().swap_remove(*index))
    }

    /// The same schema with other options for some columns, which are given as [`Self::locate`] finds them.
    fn with_options(&self, changes: Vec<(Vec<usize>, Value)>) -> Result<Schema, Problems> {
        let mut changed = self.clone();
        for (indices, options) in changes {
            let column = changed.located_mut(&indices);
            column.options.clear();
            column.set(options);
        }
        Ok(Schema { warnings: self.warnings.clone(), ..changed.resolve(Problems::default())? })
    }

    /// The same schema, in which these BIGINT columns count time in these units.
    pub fn with_time_units(&self, units: Vec<(Vec<usize>, TimeUnit)>) -> Result<Schema, Problems> {
        self.with_options(
            units.into_iter().map(|(at, unit)| (at, json!({"format": unit.epoch_format()}))).collect(),
        )
    }

    /// The same schema, without the warnings that bear only on generated rows.
    pub fn for_replay(mut self) -> Schema {
        self.warnings.retain(|warning| !warning.contains(ASSUMED_UNIT));
        self
    }

    /// The same schema, in which the input need not have these columns.
    pub fn with_optional(&self, columns: impl Iterator<Item = Vec<usize>>) -> Schema {
        let mut optional = self.clone();
        columns.for_each(|indices| optional.located_mut(&indices).required = false);
        optional
    }

    /// A schema that draws only the columns at these positions. Those that are ids never repeat.
    pub fn regenerating(&self, positions: &[usize]) -> Result<Schema, Problems> {
        let keys =
            positions.iter().filter_map(|&index| Some((vec![index], key_options(&self.columns[index])?)));
        let mut schema = self.with_options(keys.collect())?;
        let drawn = Vec::from_iter(positions.iter().map(|index| schema.columns[*index].clone()));
        let others = std::mem::replace(&mut schema.columns, drawn).into_iter().enumerate();
        schema
            .hidden
            .extend(others.filter(|(index, _)| !positions.contains(index)).map(|(_, column)| column));
        Ok(schema)
    }
}

/// Options that never repeat a value, for a column that is named like an id or has no options, and would repeat.
fn key_options(column: &Column) -> Option<Value> {
    let name = column.name.to_ascii_lowercase();
    let is_id = ["id", "key", "uuid"].iter().any(|word| name == *word || name.ends_with(&format!("_{word}")))
        || column.name.ends_with("Id");
    let is_plain = column.options.keys().all(|key| key == "comment" || key == "description");
    let counts_rows = column.options.contains_key("sequence") && !column.recipe.per_entity;
    match &column.data_type {
        _ if !(is_id || is_plain) || column.is_unique() || counts_rows => None,
        DataType::String(width) if width.holds(36) => Some(json!({"format": "uuid"})),
        DataType::String(_) | DataType::Int | DataType::Long => Some(json!({"sequence": {"start": 1}})),
        _ => None,
    }
}
