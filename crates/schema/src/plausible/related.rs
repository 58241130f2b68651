//! Columns that tell of the same person, place or thing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::name::NameWords;
use super::partitions::Partitions;
use super::range;
use super::rules::{FIXED_TRAITS, OTHER_OWNERS, PEOPLE, THINGS, TRAITS};
use crate::constraints::Key;
use crate::{Column, DataType, Format};

/// If a name ends in something that many rows belong to, its word and how many of them there are.
pub fn owner(name: &NameWords) -> Option<(&'static str, u32)> {
    [(THINGS, 100), (PEOPLE, 1_000), (OTHER_OWNERS, 1_000)]
        .into_iter()
        .find_map(|(words, count)| Some((words.split_whitespace().find(|word| name.ends_with(word))?, count)))
}

/// Whether this is the id of what the table lists, such as the `customer_id` of `dim_customers`.
pub fn is_own_id(name: &NameWords, table: &NameWords) -> bool {
    name.without("id").is_some_and(|rest| !rest.0.is_empty() && table.0.ends_with(&rest.0))
}

/// Gives one `of` to the columns that start alike, such as `billing_city` and `billing_zip`.
pub fn label_subjects(columns: &mut [Column], parent: &str) {
    let mut groups = BTreeMap::<String, Vec<usize>>::new();
    for (position, column) in columns.iter().enumerate() {
        let format = range::format(column);
        let describes = |(name, it): &(&str, Format)| *name == format && it.describes_subject();
        if (format.ends_with("itude") || Format::NAMED.iter().any(describes))
            && let Some(rest) = NameWords::new(&column.name).head().without(TRAITS)
        {
            groups.entry(rest.0).or_default().push(position);
        }
    }
    // Beside a `customer_name`, a bare `email` is the customer's.
    let formats = BTreeSet::from_iter(groups.values().flatten().map(|it| range::format(&columns[*it])));
    if groups.len() == 2
        && formats.len() == groups.values().map(Vec::len).sum::<usize>()
        && let Some(bare) = groups.remove("")
    {
        groups.values_mut().for_each(|group| group.extend(&bare));
    }
    for (start, group) in groups.iter().filter(|(_, group)| group.len() > 1) {
        let label = match (parent, start.trim_start_matches('_')) {
            ("", "") => "row".to_owned(),
            (only, "") | ("", only) => only.to_owned(),
            (parent, start) => format!("{parent}.{start}"),
        };
        // The dot keeps the label of a struct `billing` from that of the columns `billing_*`.
        let label = if parent.is_empty() { label } else { format!("row.{label}") };
        group.iter().for_each(|position| columns[*position].set(json!({"of": label})));
    }
}

/// Makes the first id that repeats the entity, with the columns that describe it. Gives the number of entities.
pub fn choose_entity(columns: &mut [Column], table: &str, keys: &[Key], partitions: &Partitions) -> u32 {
    let table = NameWords::new(table).singular();
    let found = columns.iter().enumerate().find_map(|(position, column)| {
        let name = NameWords::new(&column.name);
        let rest = name.without("id")?;
        let (_, count) = owner(&rest)?;
        let is_key = keys
            .iter()
            .any(|key| matches!(&key.columns[..], [only] if only.eq_ignore_ascii_case(&column.name)));
        let counts = match column.data_type {
            DataType::String(_) => range::has(column, "prefix"),
            _ => {
                column.data_type.integer_bounds().is_some_and(|it| it.max >= count.into())
                    && range::has(column, "max")
            }
        };
        (counts && !is_key && !is_own_id(&name, &table) && !partitions.has(position))
            .then_some((position, rest, count))
    });
    let Some((position, entity, count)) = found else { return 1 };
    number(&mut columns[position]);
    for column in columns.iter_mut().filter(|column| column.data_type.is_scalar()) {
        let name = NameWords::new(&column.name);
        let is_fixed = match column.options.get("of") {
            Some(label) => *label == entity.0[1..],
            None => [FIXED_TRAITS, TRAITS].iter().any(|it| name.without(it).as_ref() == Some(&entity)),
        };
        // A vehicle's position is not.
        let moves = entity.ends_with("vehicle truck robot driver")
            && (range::has(column, "of") || range::format(column).ends_with("itude"));
        if is_fixed && !moves && range::follows_by_day(column).is_none() {
            column.set(json!({"per_entity": true}));
        }
        if name.without("name").as_ref() == Some(&entity) && range::has(column, "prefix") {
            number(column);
        }
    }
    count
}

/// Gives a column the number of its entity.
fn number(column: &mut Column) {
    // Numbers of a fixed length start at 0, so that the last one fits.
    let start = i32::from(!range::has(column, "length"));
    column.options.retain(|key, _| !["alphabet", "min", "max"].contains(&key.as_str()));
    column.set(json!({"sequence": {"start": start}, "per_entity": true}));
}
