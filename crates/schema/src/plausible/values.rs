//! The values of each column, by its name and its comment, where its type agrees.

use serde_json::{Value, json};
use zerobus_feeder_base::problems::Problems;

use super::comment::Comment;
use super::name::NameWords;
use super::range::{self, Range, Scale};
use super::rules::{
    CATEGORIES, CHOICES, CODES, COORDINATES, DIGITS, FORMATS, MILLIS, PEOPLE, RANGES, SPANS, THINGS,
    TIME_UNITS, UNITS,
};
use super::{epoch, order, related};
use crate::replayed::ASSUMED_UNIT;
use crate::{Column, DataType, Format, TimeText, Width, path_of};

/// Collections nested deeper than this get one entry each, or rows would grow exponentially.
const FULL_COLLECTION_LEVELS: usize = 4;

/// Where a column stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// Of what holds it; empty for the row.
    parent: &'a str,
    collections: usize,
}

pub fn suggest_all(columns: &mut [Column], table: &str, warnings: &mut Problems) {
    // The service refuses a row that sets its rescue column, whose tag a definition does not show.
    for column in columns.iter_mut().filter(|it| matches!(it.data_type, DataType::Variant(_)) && !it.required)
    {
        if NameWords::new(&column.name).0.contains("_rescue") {
            column.set(json!({"nullable": true, "null_probability": 1}));
        }
    }
    fields(columns, &NameWords::new(table).singular(), Place { parent: "", collections: 0 }, warnings);
}

fn fields(columns: &mut [Column], owner: &NameWords, place: Place, warnings: &mut Problems) {
    let is_person =
        columns.iter().any(|it| NameWords::new(&it.name).ends_with("^email ^phone ^age ^birth_date"));
    for column in columns.iter_mut() {
        // A bare `name` or `id` is that of whatever holds it.
        let name = match NameWords::new(&column.name).head() {
            name if name.0 == "_name" && is_person => NameWords::new("full_name"),
            name if name.0 == "_name"
                || (name.0 == "_id" && !place.parent.is_empty() && related::owner(owner).is_some()) =>
            {
                NameWords(format!("{}{}", owner.0, name.0))
            }
            name => name,
        };
        suggest(column, &name, owner, place, warnings);
    }
    related::label_subjects(columns, place.parent);
    order::by_name(columns);
}

fn suggest(column: &mut Column, name: &NameWords, owner: &NameWords, place: Place, warnings: &mut Problems) {
    if column.options.keys().any(|key| key != "comment") {
        return;
    }
    let (comment, path) = (Comment::of(column), path_of(place.parent, &column.name));
    let entry = Place { parent: &path, collections: place.collections + 1 };
    let short = (place.collections >= FULL_COLLECTION_LEVELS).then(|| json!({"max_length": 1}));
    // In a table of customers, each `customer_id` is another.
    let is_own_id = place.parent.is_empty() && related::is_own_id(name, owner);
    let options = match &mut column.data_type {
        DataType::Struct(parts) => return fields(parts, name, Place { parent: &path, ..place }, warnings),
        DataType::Array(element) => {
            suggest(element, &name.singular(), owner, entry, warnings);
            short
        }
        DataType::Map { key, value } => {
            if let DataType::String(width) = key.data_type {
                key.set(
                    choices("source channel owner tier zone group origin stage".split(' '), width).into(),
                );
            }
            suggest(value, &NameWords::new(""), owner, entry, warnings);
            short
        }
        DataType::String(width) if is_own_id && width.holds(Format::Uuid.min_width()) => {
            Some(json!({"format": "uuid"}))
        }
        DataType::String(width) => string(name, &comment, *width),
        DataType::Date if name.ends_with("birth_date date_of_birth birthdate birthday dob") => {
            Some(json!({"offset_days": -45 * 365, "range_days": 27 * 365}))
        }
        // A sequence counts rows, so it would give all the elements of one row the same id.
        DataType::Int | DataType::Long if is_own_id || (name.0 == "_id" && place.collections == 0) => {
            Some(json!({"sequence": {"start": 1}}))
        }
        data_type
            if let Some((unit, is_told)) = epoch::unit(name, &comment, data_type)
                && (*data_type == DataType::Long || place.parent.is_empty()) =>
        {
            if !is_told {
                let advice =
                    "if that is wrong, name the unit in the column's COMMENT, or edit the output of `schema`";
                let word = unit.word;
                warnings.push_at(&path, format_args!("{ASSUMED_UNIT} {word} since 1970; {advice}"));
            }
            Some(json!({"format": unit.format}))
        }
        data_type => number(name, &comment, data_type),
    };
    column.set(options.into());
}

fn string(name: &NameWords, comment: &Comment, width: Width) -> Option<Value> {
    if name.is_flag() {
        return choices(["true", "false"], width);
    }
    if let Some(listed) = name.ends_with(CATEGORIES).then(|| comment.list()).flatten() {
        return choices(listed, width);
    }
    if let Some(words) = name.find(CHOICES) {
        return choices(words.split(' '), width);
    }
    let repeating = || {
        let rest = name.without("id").or_else(|| name.without("name").filter(|it| it.ends_with(THINGS)))?;
        let (word, count) = related::owner(&rest)?;
        code(&format!("{word}-"), DIGITS, count.ilog10() as usize, width)
    };
    match name.find(CODES) {
        Some((prefix, alphabet, length)) => code(prefix, alphabet, length, width),
        None => repeating().or_else(|| formatted(name, width)),
    }
}

fn formatted(name: &NameWords, width: Width) -> Option<Value> {
    let (format, needed) = if name.is_instant() {
        ("iso_timestamp", TimeText::Timestamp.length())
    } else if name.ends_with("date dt") {
        ("iso_date", TimeText::Date.length())
    } else {
        let is_person = name.without("name").is_some_and(|it| it.ends_with(PEOPLE));
        let format = if is_person { "name" } else { name.find(FORMATS)? };
        let (_, found) = Format::NAMED.into_iter().find(|(named, _)| *named == format)?;
        if matches!(found, Format::PostalCode | Format::Phone) && !width.holds(found.min_width()) {
            return code("", DIGITS, if found == Format::Phone { 10 } else { 5 }, width);
        }
        // An address that was cut to fit would not be plausible.
        (format, if matches!(found, Format::Email | Format::Url) { 64 } else { found.min_width() })
    };
    width.holds(needed).then(|| json!({"format": format}))
}

fn code(prefix: &str, alphabet: &str, length: usize, width: Width) -> Option<Value> {
    let mut options = json!({"alphabet": alphabet, "length": length});
    if !prefix.is_empty() {
        options["prefix"] = prefix.into();
    }
    width.holds(prefix.len() + length).then_some(options)
}

fn choices<'a>(words: impl IntoIterator<Item = &'a str>, width: Width) -> Option<Value> {
    let words = Vec::from_iter(words);
    words.iter().all(|word| width.holds(word.len())).then(|| json!({"choices": words}))
}

fn number(name: &NameWords, comment: &Comment, data_type: &DataType) -> Option<Value> {
    let (scale @ Scale::Places(places), limits) = Scale::of(data_type)? else { return None };
    let is_float = matches!(data_type, DataType::Float | DataType::Double);
    if let Some(format) = name
        .find(COORDINATES)
        .filter(|_| places > 0 && name.find(RANGES).is_some_and(|(_, max)| limits.max >= scale.whole(max)))
    {
        return Some(if is_float {
            json!({"format": format, "precision": 5})
        } else {
            json!({"format": format})
        });
    }
    if places == 0
        && limits.max > 500
        && name.ends_with("status_code http_status")
        && comment.range().is_none()
    {
        return Some(json!({"choices": [200, 201, 304, 404, 500], "weights": [85, 4, 5, 5, 1]}));
    }
    let stated =
        comment.range().and_then(|(min, max)| Some(Range { min: scale.parse(min)?, max: scale.parse(max)? }));
    let usual = || {
        let (min, max) = if places == 0 && name.is_flag() { (0, 1) } else { usual_range(name, comment)? };
        Some(Range { min: scale.whole(min), max: scale.whole(max) })
    };
    let range = range::overlap(stated.or_else(usual)?, limits).filter(|it| it.min < it.max)?;
    let mut column = Column::unresolved("", data_type.clone(), false);
    range::set(&mut column, scale, range);
    Some(column.options.into())
}

fn usual_range(name: &NameWords, comment: &Comment) -> Option<(i64, i64)> {
    if let Some(unit) = name.find(TIME_UNITS).filter(|_| !name.ends_with("s us ns nano")) {
        return Some(unit.span);
    }
    if name.ends_with(SPANS) {
        return Some(comment.find(TIME_UNITS).unwrap_or(MILLIS).span);
    }
    let in_unit =
        TIME_UNITS.iter().find(|(words, _)| name.without(words).is_some_and(|it| it.ends_with(SPANS)));
    let of_owner = || Some((1, related::owner(&name.without("id")?)?.1.into()));
    (in_unit.map(|(_, unit)| unit.span).or_else(of_owner))
        .or_else(|| name.find(UNITS))
        .or_else(|| comment.find(UNITS))
        .or_else(|| name.find(RANGES))
}
