//! The tables of a run: the settings and the columns of each, in an order in which each can build on earlier ones.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::layer::Layer;
use super::yaml::{Content, FOLLOWER_KEYS};
use super::{Draft, Key, PresetName, feed};
use crate::load::micros;
use crate::problems::Problems;
use crate::schema::{Document, Namespace, Parent, Schema};
use crate::text::{closest, excerpt};
use crate::units::parse::{self, expected};

/// Where the tables are in a run that needs no name for them, as with `--local`.
pub const DEFAULT_NAMESPACE: &str = "main.default";
/// How many tables may stand in a chain of `for_each` and `references`.
const MAX_DEPTH: usize = 10;
/// The most rows that one row may lead to, in any table down its chain.
pub(super) const MAX_REPEAT: u64 = 1000;
/// What only a table with a rate has.
const RATE_KEYS: [Key; 5] = [Key::Eps, Key::Stages, Key::Backfill, Key::Traffic, Key::Arrivals];

pub(super) struct Table {
    /// In lower case.
    pub name: String,
    /// What a problem of it begins with; `None` for the only table of a run without `tables`.
    pub place: Option<String>,
    /// Its own settings and the inherited ones.
    pub draft: Draft,
    pub own: Layer,
    /// With the file that they are in. `None` if they are the target table's, an input's or telemetry's.
    pub columns: Option<(Document, Option<String>)>,
    pub follower: Option<Follower>,
    pub is_filled_once: bool,
}

pub(super) struct Follower {
    pub parent: Parent,
    pub after: RangeInclusive<i64>,
    pub repeat: RangeInclusive<u64>,
}

impl Table {
    pub fn note(&self, found: Problems, problems: &mut Problems) {
        problems.0.extend(if let Some(place) = &self.place { found.within(place) } else { found }.0);
    }

    /// The tables that it follows or refers to.
    pub fn needs(&self) -> BTreeSet<String> {
        let referenced = self.columns.iter().flat_map(|(document, _)| document.referenced_tables());
        referenced.chain(self.follower.iter().map(|follower| follower.parent.table.clone())).collect()
    }
}

/// The tables in order. Those that a problem leaves without a place in it are left out.
pub(super) fn read(draft: &Draft, problems: &mut Problems) -> Vec<Table> {
    if !draft.has_tables() {
        return vec![only_table(draft, problems)];
    }
    let mut tables = Vec::<Table>::new();
    for (name, own) in &draft.content.tables {
        let mut found = Problems::default();
        let table = entry(draft, name, own, &mut found);
        if tables.iter().any(|other| {
            other.name == table.name || other.draft.settings.table_name == table.draft.settings.table_name
        }) {
            found.push("an earlier table has the same name");
        }
        table.note(found, problems);
        tables.push(table);
    }
    in_order(tables, problems)
}

fn only_table(draft: &Draft, problems: &mut Problems) -> Table {
    let (settings, content) = (&draft.settings, &draft.content);
    let written = Content::columns(&content.value).map(|document| (document, Some(content.place.clone())));
    let needs_sample = !draft.gives_columns()
        && !draft.mentions(Key::InputFile)
        && (settings.local || settings.table_name.is_none());
    let columns = written.or_else(|| feed::columns(draft, problems));
    Table {
        name: settings.table_name.as_ref().map_or(String::new(), |name| name.table().to_ascii_lowercase()),
        place: None,
        draft: draft.clone(),
        own: Layer { settings: settings.clone(), ..Layer::default() },
        columns: columns.or_else(|| needs_sample.then(|| (Schema::sample().into(), None))),
        follower: None,
        is_filled_once: false,
    }
}

fn entry(top: &Draft, name: &str, own: &Layer, problems: &mut Problems) -> Table {
    let value = top.content.table(name);
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || !(1..=255).contains(&name.len()) || name.starts_with(|it: char| it.is_ascii_digit()) {
        problems.push("a table's name has only ASCII letters, digits and _, and starts with no digit");
    }
    let follower = follower(value, problems);
    let follows = !value["for_each"].is_null();
    let is_filled_once =
        own.mentions(Key::Count) && !own.decides(Key::Eps) && !own.mentions(Key::InputFile) && !follows;
    let mut not_inherited = vec![Key::TableName, Key::Checks];
    if follows || is_filled_once {
        let (others, reason) = match follows {
            true => (&[Key::Count, Key::InputFile][..], "its rows follow those of `for_each`"),
            false => {
                (&[Key::Duration, Key::Warmup, Key::Checks][..], "with a count and no rate it is filled once")
            }
        };
        for &key in RATE_KEYS.iter().chain(others) {
            not_inherited.push(key);
            if own.mentions(key) {
                problems.push(format!("`{}` has no effect, since {reason}; remove it", key.name()));
            }
        }
    }
    let written = Content::columns(value);
    if written.is_some() || top.settings.preset.and_then(PresetName::scenario).is_some() {
        not_inherited.extend(Key::COLUMNS);
    } else if own.mentions(Key::InputFile) {
        not_inherited.push(Key::Like);
    }
    if written.is_some() && own.decides(Key::SchemaFile) {
        problems.push("give only one of `columns`, `schema_file`, `preset` and `like`");
    } else if own.settings.preset.and_then(PresetName::scenario).is_some() {
        problems.push("its `preset` is a whole scenario; name the preset of one table");
    }

    let mut draft = top.for_table(own, &not_inherited);
    let namespace = top.settings.namespace.clone().or(DEFAULT_NAMESPACE.parse::<Namespace>().ok());
    draft.settings.table_name =
        draft.settings.table_name.or(namespace.map(|namespace| namespace.table(name)));
    let columns = written.map(|document| (document, None)).or_else(|| feed::columns(&draft, problems));
    let columns = columns.or_else(|| Some((Content::columns(&top.content.value)?, None)));
    let has_no_table = top.settings.local || top.settings.create_table;
    let has_own_columns = draft.gives_columns() || draft.mentions(Key::InputFile);
    if columns.is_none() && has_no_table && !has_own_columns && !draft.settings.sends_telemetry() {
        problems.push("needs `columns`, `schema_file`, `preset` or `like`");
    }
    let place = Some(format!("{}: table `{}`", top.content.place, excerpt(name, 60)));
    Table {
        name: name.to_ascii_lowercase(),
        place,
        draft,
        own: own.clone(),
        columns,
        follower,
        is_filled_once,
    }
}

/// A mistake in one key leaves the others as they are, so that it causes no further ones.
fn follower(table: &Value, problems: &mut Problems) -> Option<Follower> {
    let Some(parent) = problems.note(text(table, "for_each"))? else {
        let stray = FOLLOWER_KEYS.iter().map(|key| key.name).find(|key| !table[key].is_null())?;
        problems.push(format!("`{stray}` needs `for_each` and a table's name"));
        return None;
    };
    let after = range(table, "after", "2h..48h", |text| parse::duration(text).map(micros));
    let repeat = range(table, "repeat", "1..5", parse::count).and_then(|repeat| {
        let is_allowed = repeat.as_ref().is_none_or(|repeat| (1..=MAX_REPEAT).contains(repeat.end()));
        ensure!(is_allowed, "`repeat` must end at 1 to {MAX_REPEAT}");
        Ok(repeat)
    });
    let filter = problems.note(text(table, "where")).flatten();
    Some(Follower {
        parent: Parent { table: parent.trim().to_ascii_lowercase(), filter },
        after: problems.note(after).flatten().unwrap_or(0..=0),
        repeat: problems.note(repeat).flatten().unwrap_or(1..=1),
    })
}

/// The value of a key as it was typed.
pub(super) fn text(entry: &Value, key: &str) -> Result<Option<String>> {
    match &entry[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        Value::Array(_) | Value::Object(_) => Err(anyhow::anyhow!("`{key}` takes one value, not a list")),
        other => Ok(Some(other.to_string())),
    }
}

/// `A..B`, or one value for both.
fn range<T: PartialOrd>(
    entry: &Value,
    key: &str,
    example: &str,
    read: impl Fn(&str) -> Result<T>,
) -> Result<Option<RangeInclusive<T>>> {
    let Some(text) = text(entry, key)? else { return Ok(None) };
    let (from, to) = text.split_once("..").unwrap_or((&text, &text));
    let range = read(from).ok().zip(read(to).ok()).filter(|(from, to)| from <= to);
    let wrong = || expected(&format!("`{key}` as one value or a rising range, such as {example}"), &text);
    range.map(|(from, to)| Some(from..=to)).ok_or_else(wrong)
}

/// Moves each table behind those that it needs, and otherwise keeps the order of the file.
fn in_order(mut waiting: Vec<Table>, problems: &mut Problems) -> Vec<Table> {
    let names = Vec::from_iter(waiting.iter().map(|table| table.name.clone()));
    for table in &waiting {
        for needed in table.needs().iter().filter(|needed| !names.contains(needed)) {
            let advice = closest(needed, names.iter().map(String::as_str))
                .map_or(format!("there are {}", names.join(", ")), |meant| {
                    format!("did you mean `{meant}`?")
                });
            table.note(
                Problems::one(format!("there is no table `{}`; {advice}", excerpt(needed, 60))),
                problems,
            );
        }
    }
    let (mut needs, mut ordered) =
        (Vec::from_iter(waiting.iter().map(Table::needs)), Vec::<(Table, usize)>::new());
    let depth = |ordered: &[(Table, usize)], needs: &BTreeSet<String>| {
        let of = |needed: &String| {
            ordered.iter().find(|(table, _)| table.name == *needed).map(|(_, depth)| *depth)
        };
        needs.iter().try_fold(1, |deepest: usize, needed| Some(deepest.max(of(needed)? + 1)))
    };
    while let Some((index, depth)) =
        needs.iter().enumerate().find_map(|(it, needs)| Some((it, depth(&ordered, needs)?)))
    {
        needs.remove(index);
        let table = waiting.remove(index);
        if depth > MAX_DEPTH {
            let problem = format!(
                "it ends a chain of more than {MAX_DEPTH} tables that build on each other, the limit"
            );
            table.note(Problems::one(problem), problems);
        } else {
            ordered.push((table, depth));
        }
    }
    if let Some(cycle) = (0..waiting.len()).find_map(|start| cycle_from(start, &waiting, &needs)) {
        let names = Vec::from_iter(cycle.iter().map(|table| format!("`{}`", waiting[*table].name)));
        let problem = format!("tables depend on each other in a cycle: {}", names.join(" needs "));
        waiting[cycle[0]].note(Problems::one(problem), problems);
    }
    ordered.into_iter().map(|(table, _)| table).collect()
}

/// Follows what the waiting tables need, and returns the tables of the cycle that this runs into, if it does.
fn cycle_from(start: usize, waiting: &[Table], needs: &[BTreeSet<String>]) -> Option<Vec<usize>> {
    let mut way = vec![start];
    loop {
        let next = waiting.iter().position(|table| needs[way[way.len() - 1]].contains(&table.name))?;
        way.push(next);
        if let Some(first) = way[..way.len() - 1].iter().position(|table| *table == next) {
            return Some(way.split_off(first));
        }
    }
}
