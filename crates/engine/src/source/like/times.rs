//! Times: which one is the row's, and how far each other lies from it or from one beside it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use zerobus_feeder_base::literal::{self, MICROS_PER_DAY};
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{TimeUnit, quote_identifier};

use super::field::{Field, Kind, unused_name};
use super::personal::{Subject, is_named_as_birth, words_of};
use super::quantiles::{self, blurred, number};
use super::sample::Datum;

/// The units of a gap: the name in SQL, that in a column's name, and the microseconds.
const UNITS: [(&str, &str, i64); 4] = [
    ("DAY", "days", MICROS_PER_DAY),
    ("SECOND", "seconds", 1_000_000),
    ("MILLISECOND", "millis", 1_000),
    ("MICROSECOND", "micros", 1),
];
/// The `format`, and the expression that makes it of a timestamp.
const EPOCHS: [(TimeUnit, &str, &str); 4] = [
    (TimeUnit::Seconds, "epoch_seconds", "floor(unix_millis($) / 1000)"),
    (TimeUnit::Millis, "epoch_millis", "unix_millis($)"),
    (TimeUnit::Micros, "epoch_micros", "unix_micros($)"),
    (TimeUnit::Nanos, "epoch_nanos", "unix_micros($) * 1000"),
];
/// From 1990 to 2100, in microseconds.
const LIKELY: std::ops::Range<i64> = 631_152_000_000_000..4_102_444_800_000_000;
/// How many of the times beside it a time is compared with.
const MAX_BASES: usize = 8;
const MICROS_PER_YEAR: i64 = 365 * MICROS_PER_DAY;
/// The start of 2020. Where the rows have no time, earlier dates count as long ago.
const RECENT: i64 = 1_577_836_800_000_000;

/// A field's values as times, whatever its type.
pub struct Times {
    micros: Vec<Option<i64>>,
    format: Option<&'static str>,
    /// Gives such a value, with a timestamp in place of the `$`.
    conversion: &'static str,
    is_date: bool,
}

impl Times {
    pub fn of(field: &Field) -> Option<Times> {
        let read = |format, conversion, is_date, read: &dyn Fn(&Datum) -> Option<i64>| {
            let each = field
                .cells
                .iter()
                .map(|it| if it.value.is_null() { Some(None) } else { read(it.value).map(Some) });
            let micros: Vec<_> = each.collect::<Option<_>>()?;
            micros.iter().any(Option::is_some).then_some(Times { micros, format, conversion, is_date })
        };
        let integer = |value: &Datum| if let Datum::Integer(it) = value { Some(*it) } else { None };
        match field.kind {
            Kind::Timestamp | Kind::Date => read(None, "$", field.kind == Kind::Date, &integer),
            Kind::Integer if field.type_name == "long" => {
                // Many other numbers are as large as a count of seconds, but few as one of a finer unit.
                let units = match field.subject {
                    _ if is_named_as_time(&field.name) => &EPOCHS[..],
                    Subject::Unknown => &EPOCHS[1..],
                    _ => &[],
                };
                units.iter().copied().find_map(|(unit, format, conversion)| {
                    read(Some(format), conversion, false, &|it| {
                        unit.micros(integer(it)?).filter(|it| LIKELY.contains(it))
                    })
                })
            }
            Kind::Text => {
                let parse = |value: &Datum, is_date: bool| {
                    let is_iso =
                        |it: &&str| it.as_bytes().get(4) == Some(&b'-') && (it.len() == 10) == is_date;
                    literal::timestamp(value.text().filter(is_iso)?)
                };
                let to_text = r#"date_format($, "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")"#;
                read(Some("iso_date"), "date_format($, 'yyyy-MM-dd')", true, &|it| parse(it, true))
                    .or_else(|| read(Some("iso_timestamp"), to_text, false, &|it| parse(it, false)))
            }
            _ => None,
        }
    }

    /// The options that give the row's time.
    pub fn plain(&self) -> Value {
        self.format.map_or(json!({}), |format| json!({"format": format}))
    }

    fn unit(&self) -> (&'static str, &'static str, i64) {
        let fits = |unit: &&(&str, &str, i64)| self.micros.iter().flatten().all(|it| it % unit.2 == 0);
        *UNITS[usize::from(!self.is_date)..].iter().find(fits).unwrap_or(&UNITS[3])
    }

    /// How far each is after its base. `None` where that is null, and for all if a time then is not.
    fn gaps(&self, bases: &[Option<i64>]) -> Option<Vec<Option<Datum>>> {
        let unit = self.unit().2;
        let gap = |(time, base): (&Option<i64>, &Option<i64>)| match (time, base) {
            (Some(time), Some(base)) => {
                Some(Some(Datum::Integer(time.div_euclid(unit).saturating_sub(base.div_euclid(unit)))))
            }
            (None, Some(_)) => Some(Some(Datum::Null)),
            (None, None) => Some(None),
            (Some(_), None) => None,
        };
        self.micros.iter().zip(bases).map(gap).collect()
    }
}

fn is_named_as_time(name: &str) -> bool {
    let words = words_of(name);
    words.is_instant()
        || words.is_instant_with_unit()
        || words.ends_with("time date created updated modified start end expires")
}

/// The time of each of the sample's rows.
pub struct RowTime {
    /// Of the hidden column that holds it.
    pub name: String,
    /// `None` if the rows have none.
    micros: Option<Vec<i64>>,
}

impl RowTime {
    /// Takes the column that is `named`, or else the fullest, and of those the one that best keeps the rows' order.
    pub fn find(row: &Field, named: Option<&str>) -> Result<RowTime> {
        let (mut names, mut candidates) = (Vec::new(), Vec::new());
        row.each(&mut |field| {
            names.push(&field.name);
            let is_wanted =
                !field.in_collection && named.is_none_or(|it| it.eq_ignore_ascii_case(&field.name));
            let Some(times) = is_wanted.then(|| Times::of(field)).flatten() else { return };
            let known = Vec::from_iter(
                field.cells.iter().zip(&times.micros).filter_map(|(it, time)| Some((it.row, (*time)?))),
            );
            let rising = known.windows(2).filter(|it| it[0].1 <= it[1].1).count() + 1;
            // In tenths, so that chance does not decide.
            let [full, order] = [(known.len(), row.cells.len()), (rising, known.len())]
                .map(|(part, all)| (part * 10 + all / 2) / all);
            // Dates in no order are more likely birthdays.
            if named.is_some() || (full >= 5 && (!times.is_date || order == 10)) {
                candidates.push(((!times.is_date, full, order.max(6), field.name == "event_time"), known));
            }
        });
        let best = candidates.into_iter().rev().max_by_key(|(merit, _)| *merit).map(|(_, known)| {
            // A row without one has that of the next row.
            let of_row = |row| known[known.partition_point(|it| it.0 < row).min(known.len() - 1)].1;
            Vec::from_iter((0..row.cells.len()).map(of_row))
        });
        if let Some(name) = named {
            best.as_ref()
                .with_context(|| format!("it has no column of times named `{}`", excerpt(name, 80)))?;
        }
        Ok(RowTime { name: unused_name("row_time", names.into_iter()), micros: best })
    }

    /// What the field's times count from, as an expression and for each cell.
    fn base(&self, field: &Field) -> (String, Vec<Option<i64>>) {
        let of_cells =
            field.cells.iter().map(|it| Some(self.micros.as_ref().map_or(0, |times| times[it.row])));
        let name = if self.micros.is_some() { &self.name } else { "TIMESTAMP '1970-01-01 00:00:00'" };
        (name.to_owned(), of_cells.collect())
    }

    /// Whether the field's name says so, or most of its times are whole days over a year before the row's.
    fn may_be_birthdays(&self, field: &Field, times: &Times) -> bool {
        let known = field.cells.iter().zip(&times.micros).filter_map(|(it, time)| Some((it.row, (*time)?)));
        let is_old_day = |&(row, time): &(usize, i64)| {
            let recent = self.micros.as_ref().map_or(RECENT, |it| it[row].saturating_sub(MICROS_PER_YEAR));
            time % MICROS_PER_DAY == 0 && time < recent
        };
        is_named_as_birth(&field.name) || known.clone().filter(is_old_day).count() * 2 > known.count()
    }

    /// The options of times beside which no hidden column can stand, such as an array's elements.
    pub fn spread(&self, field: &Field, times: &Times) -> Value {
        let (name, bases) = self.base(field);
        let seconds =
            times.micros.iter().zip(bases).filter_map(|(time, base)| Some((*time)?.saturating_sub(base?)));
        let year = self.may_be_birthdays(field, times).then_some(MICROS_PER_YEAR);
        let seconds = seconds.enumerate().map(|(index, it)| year.map_or(it, |year| smeared(it, year, index)));
        let sorted = quantiles::sorted(seconds.map(|it| (it / 1_000_000) as f64));
        let [low, high] =
            [sorted.len() / 20, sorted.len() * 19 / 20].map(|rank| blurred(&sorted, rank, 1.0, false));
        let (keys, unit) = match field.kind {
            Kind::Date => (["offset_days", "range_days"], 86_400.0),
            _ => (["offset_seconds", "jitter_seconds"], 1.0),
        };
        let offset = if name == self.name { low.midpoint(high) } else { (low - high) / 2.0 };
        let mut options = times.plain();
        for (key, seconds) in keys.into_iter().zip([offset, (high - low) / 2.0]) {
            options[key] = number((seconds.clamp(-6e9, 6e9) / unit).round());
        }
        options
    }

    /// How each time among fields that stand side by side is made.
    pub fn relate(&self, fields: &[Field]) -> Vec<Related> {
        let mut timed = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let Some(times) = Times::of(field) else { continue };
            let (base, bases) = self.base(field);
            let gaps = times.gaps(&bases).unwrap_or_default();
            let distance = median(&numbers(&gaps)).abs() * times.unit().2 as f64;
            timed.push((distance, index, times, base, gaps));
        }
        // A time follows one that is nearer to the row's, so there is no cycle.
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut related, mut earlier) = (Vec::<Related>::new(), Vec::<(&str, Times)>::new());
        for (_, index, times, mut base, mut gaps) in timed {
            let field = &fields[index];
            for (name, other) in earlier.iter().rev().take(MAX_BASES) {
                if let Some(closer) =
                    times.gaps(&other.micros).filter(|it| scatter(it) < 0.98 * scatter(&gaps))
                {
                    (base, gaps) = (quote_identifier(name), closer);
                }
            }
            let (unit, suffix, micros) = times.unit();
            let is_row_time = base == self.name && numbers(&gaps).iter().all(|it| *it == 0.0);
            if self.may_be_birthdays(field, &times) {
                for (index, gap) in gaps.iter_mut().enumerate() {
                    if let Some(Datum::Integer(gap)) = gap {
                        *gap = smeared(*gap, MICROS_PER_YEAR / micros, index);
                    }
                }
            }
            let stem: String =
                field.name.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_').take(200).collect();
            let taken = fields
                .iter()
                .map(|it| &it.name)
                .chain(related.iter().filter_map(|it| Some(&it.gap.as_ref()?.0)));
            let name = unused_name(&format!("{suffix}_to_{stem}"), taken);
            let expr = times.conversion.replace('$', &format!("timestampadd({unit}, {name}, {base})"));
            related.push(match is_row_time {
                true => Related { index, options: times.plain(), gap: None },
                false => Related { index, options: json!({"expr": expr}), gap: Some((name, gaps)) },
            });
            if field.kind == Kind::Timestamp || field.kind == Kind::Date {
                earlier.push((&field.name, times));
            }
        }
        related
    }
}

pub struct Related {
    /// Of the field.
    pub index: usize,
    pub options: Value,
    /// The name of the hidden column that its `expr` adds, and that one's values where it has any effect.
    pub gap: Option<(String, Vec<Option<Datum>>)>,
}

/// A gap in the same `year` as this one, at a place that only `index` decides. The golden ratio spreads those evenly.
fn smeared(gap: i64, year: i64, index: usize) -> i64 {
    let place = ((index + 1) as f64 * 0.618_033_988_749_895).fract() * year as f64;
    gap.saturating_sub(gap.rem_euclid(year)).saturating_add(place as i64)
}

fn numbers(gaps: &[Option<Datum>]) -> Vec<f64> {
    quantiles::sorted(gaps.iter().flatten().filter_map(Datum::number))
}

fn median(sorted: &[f64]) -> f64 {
    sorted.get(sorted.len() / 2).copied().unwrap_or(0.0)
}

/// The mean distance from the median.
fn scatter(gaps: &[Option<Datum>]) -> f64 {
    let sorted = numbers(gaps);
    sorted.iter().map(|it| (it - median(&sorted)).abs()).sum::<f64>() / sorted.len().max(1) as f64
}
