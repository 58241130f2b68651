//! Turns a column's options into its recipe, type by type.

use super::names::Scope;
use super::numbers::Domain;
use super::options::Options;
use super::{choices, counter, declarations, length, mix, period, pool, route, subjects, unique};
use crate::{
    Bounds, Column, DataType, Draw, Format, Late, Pattern, Recipe, Sequence, Shape, Time, TimeText, TimeUnit,
    Width,
};

/// The longest string or binary value. It is above the service's limit for a row, so that can be tested.
const MAX_VALUE: usize = 16 << 20;
const MAX_COLLECTION: usize = 100_000;
/// 200 years.
const MAX_DAYS: i64 = 73_000;
const MAX_SECONDS: f64 = MAX_DAYS as f64 * 86_400.0;
const ALPHABET: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// Options that each decide how a value is drawn, so that at most one of them applies.
pub const DRAW_OPTIONS: [&str; 11] = [
    "expr",
    "references",
    "mix",
    "choices",
    "sequence",
    "format",
    "pattern",
    "counter",
    "route",
    "drift",
    "distribution",
];

/// Every option that some column takes.
pub fn keys() -> impl Iterator<Item = &'static str> {
    declarations::OPTIONS.iter().map(|option| option.name)
}

/// Where a column stands, as far as that bears on its options.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub scope: Scope<'a>,
    pub has_entities: bool,
    pub in_collection: bool,
}

/// Reads all the options but `cases`.
pub fn recipe(options: &mut Options, column: &Column, place: Placement) -> Recipe {
    let (draw, null_share) = if options.has("expr") || options.has("references") {
        (place.scope.read(options, column).map_or(Draw::Fields, Draw::Formula), 0.0)
    } else if !column.data_type.is_scalar() {
        (draw(options, &column.data_type), 0.0)
    } else if let Some(mix) = mix::read(options, |options| part_of_mix(options, column)) {
        (mix, 0.0)
    } else {
        scalar(options, &column.data_type)
    };

    let draw = unique::read(options, draw, &column.data_type);

    let asked = null_probability(options);
    let null_probability = (asked + (1.0 - asked) * null_share).min(1.0);
    let cause = if asked > 0.0 { "null_probability" } else { "choices" };
    if null_probability > 0.0 && place.in_collection {
        options.report(cause, "gives nulls, which Zerobus does not take in an array or a map");
    } else if null_probability > 0.0 && column.required {
        options.report(cause, "gives nulls, but the column is required (NOT NULL)");
    }

    let per_entity = options.flag("per_entity");
    if per_entity && !place.has_entities {
        options
            .report("per_entity", r#"needs their number at the top of the schema, such as "entities": 100"#);
    } else if per_entity && drifts(&draw) {
        options.report("per_entity", "would hold still what `drift` moves; each entity drifts apart anyway");
    } else if per_entity && matches!(draw, Draw::Counter(_) | Draw::Route(_)) {
        options.report("per_entity", "would hold it still; each entity has its own anyway, so remove it");
    } else if per_entity && matches!(draw, Draw::Time(_) | Draw::TimeText(..) | Draw::Date { .. }) {
        options.report("per_entity", "cannot hold the row's time still; give `choices` or remove it");
    }
    Recipe { null_probability, per_entity, draw }
}

/// A scalar's draw, and the share of nulls among its choices.
fn scalar(options: &mut Options, data_type: &DataType) -> (Draw, f64) {
    if let Some((choices, null_share)) = choices::read(options, data_type) {
        return (Draw::Choices(choices), null_share);
    }
    let draw = draw(options, data_type);
    let moves = drifts(&draw)
        || matches!(draw, Draw::Counter(_) | Draw::Time(_) | Draw::TimeText(..) | Draw::Date { .. });
    (pool::read(options, draw, moves), 0.0)
}

fn part_of_mix(mut options: Options, column: &Column) -> Draw {
    let (draw, null_share) = scalar(&mut options, &column.data_type);
    if null_share > 0.0 {
        options.report("choices", "cannot give nulls in a `mix`; use `null_probability` beside the `mix`");
    }
    options.finish(&keys().collect::<Vec<_>>(), "in this part of a `mix`");
    draw
}

/// The share of nulls that the column asks for, which takes both of its options.
fn null_probability(options: &mut Options) -> f64 {
    if options.flag("nullable") {
        return options.probability("null_probability").unwrap_or(0.0);
    }
    options.skip("null_probability", r#"without "nullable": true"#);
    0.0
}

/// Reports the options that `recipe` did not read.
pub fn finish(options: Options, column: &Column) {
    let mut here = format!("on this {} column", column.data_type.name());
    if let Some(key) = DRAW_OPTIONS.into_iter().find(|key| options.has(key) && options.was_asked(key)) {
        here += &format!(" beside `{key}`");
    } else if options.has("precision") && matches!(column.data_type, DataType::Decimal { .. }) {
        here += ", whose digits are part of its type";
    }
    options.finish(&keys().collect::<Vec<_>>(), &here);
}

fn drifts(draw: &Draw) -> bool {
    let shape = match draw {
        Draw::Integer(numbers) => &numbers.shape,
        Draw::Float { numbers, .. } => &numbers.shape,
        Draw::Decimal(numbers) => &numbers.shape,
        _ => return false,
    };
    matches!(shape, Shape::Drift { .. })
}

fn draw(options: &mut Options, data_type: &DataType) -> Draw {
    if let Some(limits) = data_type.integer_bounds() {
        return integer(options, data_type, limits);
    }
    match data_type {
        DataType::Boolean => {
            Draw::Boolean { true_probability: options.probability("true_probability").unwrap_or(0.5) }
        }
        DataType::Float | DataType::Double => {
            let precision = options.whole("precision", 0, 17).unwrap_or(6) as u8;
            // Even a FLOAT holds the widest decimal.
            subjects::coordinate(options, 38, precision)
                .or_else(|| counter::read(options, Domain::decimal(38, precision)))
                .unwrap_or_else(|| Draw::Float {
                    numbers: Domain::float(data_type).numbers(options),
                    precision,
                })
        }
        &DataType::Decimal { precision, scale } => subjects::coordinate(options, precision, scale)
            .or_else(|| counter::read(options, Domain::decimal(precision, scale)))
            .unwrap_or_else(|| Draw::Decimal(Domain::decimal(precision, scale).numbers(options))),
        DataType::String(width) => string(options, *width),
        DataType::Binary => {
            Draw::Binary { length: length::read(options, Bounds { min: 16, max: 16 }, MAX_VALUE) }
        }
        DataType::Date if let Some(days) = period::days(options) => period::evenly(days),
        DataType::Date => Draw::Date {
            offset_days: options.whole("offset_days", -MAX_DAYS, MAX_DAYS).unwrap_or(0) as i32,
            range_days: options.whole("range_days", 0, MAX_DAYS).unwrap_or(0) as u32,
        },
        DataType::Timestamp | DataType::TimestampNtz => instant(options, TimeUnit::Micros),
        DataType::Struct(_) => route::read(options).map_or(Draw::Fields, Draw::Route),
        DataType::Array(_) | DataType::Map { .. } => {
            Draw::Collection { length: length::read(options, Bounds { min: 1, max: 3 }, MAX_COLLECTION) }
        }
        _ => Draw::Fields,
    }
}

fn integer(options: &mut Options, data_type: &DataType, limits: Bounds<i64>) -> Draw {
    if let Some(sequence) = sequence(options, limits) {
        return Draw::Sequence(sequence);
    }
    if *data_type == DataType::Long
        && let Some(unit) = options.keyword("format", &TimeUnit::ALL.map(|unit| (unit.epoch_format(), unit)))
    {
        return instant(options, unit);
    }
    counter::read(options, Domain::integer(limits))
        .unwrap_or_else(|| Draw::Integer(Domain::integer(limits).numbers(options)))
}

fn instant(options: &mut Options, unit: TimeUnit) -> Draw {
    period::counted(options, unit).map_or_else(|| Draw::Time(time(options, unit)), period::evenly)
}

fn sequence(options: &mut Options, limits: Bounds<i64>) -> Option<Sequence> {
    options.object("sequence", |options| {
        let mut part = |key, default| options.whole(key, limits.min, limits.max).unwrap_or(default);
        Some(Sequence { start: part("start", 0), step: part("step", 1) })
    })
}

/// What `format` can be on a string.
#[derive(Clone, Copy)]
enum TextFormat {
    Random(Format),
    Time(TimeText),
}

impl TextFormat {
    fn named() -> Vec<(&'static str, TextFormat)> {
        let random = Format::NAMED.map(|(name, format)| (name, TextFormat::Random(format)));
        random.into_iter().chain(TimeText::NAMED.map(|(name, form)| (name, TextFormat::Time(form)))).collect()
    }

    fn min_width(self) -> usize {
        match self {
            TextFormat::Random(format) => format.min_width(),
            TextFormat::Time(form) => form.length(),
        }
    }
}

fn string(options: &mut Options, width: Width) -> Draw {
    let prefix = options.text("prefix").unwrap_or_default().to_owned();
    let room = width.limit().unwrap_or(usize::MAX).checked_sub(prefix.chars().count());
    let max_length = room.unwrap_or(usize::MAX).min(MAX_VALUE);
    if room.is_none_or(|room| room == 0) {
        options.report("prefix", format_args!("leaves no room in {}", DataType::String(width).name()));
    }
    if let Some(sequence) = sequence(options, Bounds { min: i64::MIN, max: i64::MAX }) {
        let digits = options.whole("length", 0, max_length as i64).unwrap_or(0) as usize;
        return Draw::TextSequence { prefix, sequence, digits };
    }
    if let Some(format) = options.keyword("format", &TextFormat::named()) {
        if format.min_width() > max_length {
            let needed = format.min_width();
            options.report(
                "format",
                format_args!("needs {needed} characters, and there is room for {max_length}"),
            );
        }
        return match format {
            TextFormat::Random(format) => {
                let of = format.describes_subject().then(|| subjects::label(options)).flatten();
                Draw::Formatted { prefix, format, of }
            }
            TextFormat::Time(form) => {
                if !prefix.is_empty() {
                    options.report("prefix", "cannot stand before a time");
                }
                match period::steps(options, form.step_micros()) {
                    Some(bounds) => Draw::TimeTextWithin(bounds, form),
                    None => Draw::TimeText(time(options, TimeUnit::Micros), form),
                }
            }
        };
    }
    let expected = r"a string such as ??-###, in which a character follows each \";
    if let Some(pattern) = options.get("pattern", expected, |value| Pattern::parse(&prefix, value.as_str()?))
    {
        let expected = "a string of ASCII characters that all differ";
        let letters = options.get("alphabet", expected, |value| pattern.with_letters(value.as_str()?));
        let (needed, pattern) = (pattern.first.chars().count(), letters.unwrap_or(pattern));
        if !width.holds(needed) {
            let name = DataType::String(width).name();
            options.report("pattern", format_args!("needs {needed} characters, more than {name} holds"));
        }
        return Draw::Pattern(pattern);
    }
    let default = match width {
        Width::Char(_) => Bounds { min: max_length, max: max_length },
        _ => Bounds { min: max_length.min(8), max: max_length.min(16) },
    };
    let alphabet = options.get("alphabet", "a string of at least one character", |value| {
        value.as_str().filter(|alphabet| !alphabet.is_empty())
    });
    let alphabet = alphabet.unwrap_or(ALPHABET).chars().collect();
    Draw::Text { prefix, length: length::read(options, default, max_length), alphabet }
}

fn time(options: &mut Options, unit: TimeUnit) -> Time {
    let offset_micros = span(options, "offset_seconds", -MAX_SECONDS).unwrap_or(0);
    let jitter_micros = span(options, "jitter_seconds", 0.0).unwrap_or(0);
    let late = options.object("late", |options| {
        options.need(&["probability", "seconds"]);
        let (probability, micros) = (options.probability("probability"), span(options, "seconds", 0.0));
        Some(Late { probability: probability?, micros: micros? })
    });
    let late = late.filter(|late| late.probability > 0.0 && late.micros > 0);
    Time { offset_micros, jitter_micros, late, unit }
}

/// Reads an option in seconds, and gives it in microseconds.
fn span(options: &mut Options, key: &'static str, min: f64) -> Option<i64> {
    let expected = format!("a number from {min} to {MAX_SECONDS}");
    let seconds = options.number(key, &expected, |seconds| (min..=MAX_SECONDS).contains(&seconds))?;
    Some((seconds * 1e6).round() as i64)
}
