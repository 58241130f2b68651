//! Reads a scenario's `incidents`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::tables::{Table, text};
use super::yaml::{Content, INCIDENTS};
use crate::load::{IncidentPlan, micros};
use crate::problems::Problems;
use crate::schema::IncidentChanges;
use crate::schema::json_schema::{COMMENTS, Entry, Form, entry};
use crate::text::{closest, excerpt};
use crate::units::parse::{self, expected};

const MAX_INCIDENTS: usize = 100;
const MAX_RATE: f64 = 1000.0;
pub(super) const KEYS: [Entry; 7] = [
    entry("key", Form::Scalar, "The letter that starts it in the dashboard"),
    entry("at", Form::Number, "When it starts, from the start of the run; negative for the history"),
    entry("for", Form::Number, "How long it lasts"),
    entry("table", Form::Scalar, "The table that it changes"),
    entry("where", Form::Scalar, "An SQL condition that chooses the rows for `set`"),
    entry("set", Form::Named(&Form::Defined("options")), "Other options for each column that it changes"),
    entry("rate", Form::Number, "A factor on the table's rate"),
];

pub(super) fn read(
    content: &Content,
    tables: &[Table],
    problems: &mut Problems,
) -> Vec<(IncidentPlan, IncidentChanges)> {
    let (place, mut incidents) = (&content.place, Vec::<(IncidentPlan, _)>::new());
    let entries = match &content.value[INCIDENTS] {
        Value::Null => return incidents,
        Value::Object(entries) if entries.len() <= MAX_INCIDENTS => entries,
        _ => {
            let expected = "the name of each and a colon, with its keys indented below";
            problems
                .push(format!("{place}: `incidents` takes at most {MAX_INCIDENTS} incidents: {expected}"));
            return incidents;
        }
    };
    for (name, entry) in entries {
        let read = incident(name, entry, tables).and_then(|(plan, changes)| {
            let same_key = incidents.iter().find(|(other, _)| other.key.is_some() && other.key == plan.key);
            same_key.map_or(Ok((plan, changes)), |(other, _)| bail!("`{}` has the same key", other.name))
        });
        incidents.extend(
            problems.note(read.with_context(|| format!("{place}: incident `{}`", excerpt(name, 60)))),
        );
    }
    incidents
}

fn incident(name: &str, entry: &Value, tables: &[Table]) -> Result<(IncidentPlan, IncidentChanges)> {
    ensure!(
        (1..=60).contains(&name.len()) && !name.contains(char::is_control),
        "its name must have 1 to 60 characters"
    );
    let written = entry.as_object().context("expected its keys, such as `at: 5m` and `for: 2m`")?;
    let known = [&KEYS.map(|key| key.name)[..], &COMMENTS].concat();
    if let Some(unknown) = written.keys().find(|key| !known.contains(&key.as_str())) {
        let advice = closest(unknown, known.iter().copied())
            .map_or(format!("there are {}", known.join(", ")), |it| format!("did you mean `{it}`?"));
        bail!("unknown key `{}`; {advice}", excerpt(unknown, 40));
    }
    let length = text(entry, "for")?.context("needs `for`, how long it lasts")?;
    let plan = IncidentPlan {
        name: name.to_owned(),
        table: table(text(entry, "table")?, tables)?,
        key: text(entry, "key")?.map(|text| key(&text)).transpose()?,
        at: text(entry, "at")?.map(|text| offset(&text).context("`at`")).transpose()?,
        length: parse::positive_duration(&length).context("`for`")?,
        rate: text(entry, "rate")?.map_or(Ok(1.0), |text| rate(&text))?,
    };
    ensure!(
        plan.key.is_some() || plan.at.is_some(),
        "needs `at`, or a `key` that starts it in the dashboard"
    );
    let set = match &entry["set"] {
        Value::Null => Default::default(),
        set => set
            .as_object()
            .context("`set` takes options for each column, as in {status: {choices: [failed]}}")?
            .clone(),
    };
    let filter = text(entry, "where")?;
    ensure!(!set.is_empty() || plan.rate != 1.0, "it changes nothing; give `set` or `rate`");
    ensure!(
        !set.is_empty() || filter.is_none(),
        "`where` chooses the rows for `set`; `rate` holds for the whole table"
    );
    Ok((plan, IncidentChanges { name: name.to_owned(), filter, set }))
}

fn table(name: Option<String>, tables: &[Table]) -> Result<usize> {
    let names = Vec::from_iter(tables.iter().map(|table| table.name.as_str()));
    match name.map(|name| name.trim().to_ascii_lowercase()) {
        None if tables.len() == 1 => Ok(0),
        None => bail!("needs `table`, one of {}", names.join(", ")),
        Some(_) if tables.iter().all(|table| table.place.is_none()) => {
            bail!("`table` needs `tables`; remove it")
        }
        Some(name) => {
            let known = names.iter().position(|known| *known == name);
            known.ok_or_else(|| expected(&format!("`table` to be one of {}", names.join(", ")), &name))
        }
    }
}

/// The dashboard's own keys are q, and keys that are no letters.
fn key(text: &str) -> Result<char> {
    let letter = text.trim().parse::<char>().ok().map(|letter| letter.to_ascii_lowercase());
    let free = letter.filter(|letter| letter.is_ascii_lowercase() && *letter != 'q');
    free.ok_or_else(|| expected("`key` to be one letter other than q", text))
}

fn offset(text: &str) -> Result<i64> {
    let (sign, length) = text.trim().strip_prefix('-').map_or((1, text), |length| (-1, length));
    Ok(sign * micros(parse::duration(length)?))
}

fn rate(text: &str) -> Result<f64> {
    let factor = parse::number(text.trim().trim_end_matches('x')).ok().filter(|factor| *factor <= MAX_RATE);
    factor.ok_or_else(|| expected(&format!("`rate` to be a factor from 0 to {MAX_RATE}"), text))
}
