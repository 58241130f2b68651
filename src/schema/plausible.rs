//! Picks options for columns that come from a table or its DDL: by name, where the type agrees.

use serde_json::{Value, json};

use super::{Bounds, Column, DataType, Format, Width, literal};

/// The service limits how many partitions a commit may touch.
const PARTITION_VALUES: usize = 10;
/// Collections nested deeper than this get one entry each, or rows would grow exponentially.
const FULL_COLLECTION_LEVELS: usize = 4;

/// A rule is the endings of the names that it applies to, and what those get.
type Rules<T> = &'static [(&'static str, T)];

const FORMATS: Rules<&str> = &[
    ("ipv6 ip_v6 ipv6_address", "ipv6"),
    ("ip ipv4 ip_v4 ip_address ip_addr ipaddress ipv4_address remote_addr src_addr dst_addr", "ipv4"),
    ("mac mac_address mac_addr", "mac"),
    ("email email_address mail", "email"),
    ("id uuid guid", "uuid"),
    ("url uri link referer referrer website", "url"),
    ("user_agent useragent ua", "user_agent"),
    ("city city_name", "city"),
    ("country country_name", "country"),
    ("full_name customer_name user_name contact_name display_name author", "name"),
    ("message msg description comment text title body note notes summary subject", "sentence"),
];
const CHOICES: Rules<&str> = &[
    ("country_code", "US DE IN JP BR GB FR AU"),
    ("currency currency_code", "USD EUR GBP JPY"),
    ("language lang locale", "en de es fr ja"),
    ("http_method request_method", "GET POST PUT DELETE"),
    ("level severity", "DEBUG INFO WARN ERROR"),
    ("status", "active pending done failed"),
    ("region", "us-east us-west eu-central ap-south"),
    ("env environment", "prod staging dev"),
    ("protocol proto", "TCP UDP ICMP"),
    ("os platform", "linux windows macos android ios"),
    ("version", "1.0.0 1.1.0 1.2.3 2.0.0"),
    ("type kind category", "alpha beta gamma delta"),
];
const RANGES: Rules<(i64, i64)> = &[
    ("lat latitude", (-90, 90)),
    ("lon lng longitude", (-180, 180)),
    ("temp temperature temp_c temperature_c celsius", (-10, 40)),
    ("pct percent percentage humidity battery score", (0, 100)),
    ("price amount cost total fee revenue balance", (1, 500)),
    ("qty quantity", (1, 10)),
    ("age", (18, 90)),
    ("port", (1, 65_535)),
    ("year", (2020, 2029)),
    ("month", (1, 12)),
    ("day", (1, 28)),
    ("hour", (0, 23)),
    ("minute", (0, 59)),
    ("count", (0, 100)),
    ("latency duration elapsed ms millis", (1, 2_000)),
];
const INSTANTS: &str = "ts timestamp epoch unix at event_time start_time end_time create_time created_time \
                        update_time updated_time ingest_time ingestion_time";
const TIME_UNITS: Rules<&str> = &[
    ("s sec secs seconds", "epoch_seconds"),
    ("ms millis milliseconds", "epoch_millis"),
    ("us micros microseconds", "epoch_micros"),
    ("ns nano nanos nanoseconds", "epoch_nanos"),
];

/// Gives options to a column that has a type and none.
pub fn with_values(mut column: Column, is_partition: bool) -> Column {
    let name = Name::new(&column.name);
    suggest(&mut column, &name, 0);
    if is_partition {
        keep_to_few_values(&mut column);
    }
    column
}

/// A name as lower-case words, each after an underscore: `ClientIP` is `_client_ip`.
struct Name(String);

impl Name {
    fn new(name: &str) -> Name {
        let letters: Vec<char> = name.chars().collect();
        let mut words = "_".to_owned();
        for (index, letter) in letters.iter().enumerate() {
            let before = index.checked_sub(1).map(|before| letters[before]);
            let ends_acronym =
                letters.get(index + 1).is_some_and(|after| after.is_lowercase() && *after != 'v');
            if letter.is_uppercase()
                && before.is_some_and(|before| before.is_lowercase() || (before != '_' && ends_acronym))
            {
                words.push('_');
            }
            words.extend(letter.to_lowercase());
        }
        Name(words)
    }

    /// The name without the first of these endings that it has.
    fn without(&self, endings: &str) -> Option<Name> {
        let stem = |ending| self.0.strip_suffix(ending)?.strip_suffix('_');
        endings.split(' ').find_map(stem).map(|stem| Name(stem.to_owned()))
    }

    fn ends_with(&self, endings: &str) -> bool {
        self.without(endings).is_some()
    }

    fn find<T: Copy>(&self, rules: Rules<T>) -> Option<T> {
        rules.iter().find(|(endings, _)| self.ends_with(endings)).map(|(_, found)| *found)
    }

    /// `ts_ms` is an instant, and `response_time_ms` is not.
    fn epoch_format(&self) -> Option<&'static str> {
        let is_instant = |name: &Name| name.ends_with(INSTANTS) || name.0 == "_time";
        let with_unit =
            |(units, format): &(&str, &'static str)| is_instant(&self.without(units)?).then_some(*format);
        let usual = if self.ends_with("epoch unix") { "epoch_seconds" } else { "epoch_millis" };
        TIME_UNITS.iter().find_map(with_unit).or(is_instant(self).then_some(usual))
    }
}

fn suggest(column: &mut Column, name: &Name, collections: usize) {
    let short = (collections >= FULL_COLLECTION_LEVELS).then(|| json!({"max_length": 1}));
    let options = match &mut column.data_type {
        DataType::Struct(fields) => {
            fields.iter_mut().for_each(|field| suggest(field, &Name::new(&field.name), collections));
            None
        }
        DataType::Array(element) => {
            suggest(element, &Name(name.0.trim_end_matches('s').to_owned()), collections + 1);
            short
        }
        DataType::Map { key, value } => {
            if let DataType::String(width) = key.data_type {
                key.set(choices("source channel owner tier zone group origin stage", width).into());
            }
            suggest(value, &Name::new(""), collections + 1);
            short
        }
        DataType::String(width) => string(name, *width),
        // A sequence counts rows, so it would give all the elements of one row the same id.
        DataType::Int | DataType::Long if name.0 == "_id" && collections == 0 => {
            Some(json!({"sequence": {"start": 1}}))
        }
        data_type => number(name, data_type),
    };
    column.set(options.into());
}

fn string(name: &Name, width: Width) -> Option<Value> {
    if let Some(words) = name.find(CHOICES) {
        return choices(words, width);
    }
    let format = if name.0 == "_name" { "name" } else { name.find(FORMATS)? };
    let (_, found) = Format::NAMED.into_iter().find(|(named, _)| *named == format)?;
    // An address that was cut to fit would not be plausible.
    let needed = if matches!(found, Format::Email | Format::Url) { 64 } else { found.narrowest() };
    width.limit().is_none_or(|limit| limit >= needed).then(|| json!({"format": format}))
}

fn choices(words: &str, width: Width) -> Option<Value> {
    let words: Vec<&str> = words.split(' ').collect();
    let fits = words.iter().all(|word| width.limit().is_none_or(|limit| word.len() <= limit));
    fits.then(|| json!({"choices": words}))
}

fn number(name: &Name, data_type: &DataType) -> Option<Value> {
    if *data_type == DataType::Long
        && let Some(format) = name.epoch_format()
    {
        return Some(json!({"format": format}));
    }
    let (min, max) = match data_type.integer_bounds() {
        Some(limits) if name.ends_with("status_code http_status") && limits.max > 500 => {
            return Some(json!({"choices": [200, 201, 304, 404, 500], "weights": [85, 4, 5, 5, 1]}));
        }
        Some(_) if name.0.starts_with("_is_") || name.0.starts_with("_has_") => (0, 1),
        _ => name.find(RANGES)?,
    };
    let limits = match data_type {
        DataType::Float | DataType::Double => {
            let precision = if min <= -90 { 5 } else { 2 };
            return Some(json!({"min": min, "max": max, "precision": precision}));
        }
        DataType::Decimal { precision, scale } => {
            let largest = literal::decimal_bounds(precision - scale).max.try_into().unwrap_or(i64::MAX);
            Bounds { min: -largest, max: largest }
        }
        _ => data_type.integer_bounds()?,
    };
    let (min, max) = (min.max(limits.min), max.min(limits.max));
    (min < max).then(|| json!({"min": min, "max": max}))
}

fn keep_to_few_values(column: &mut Column) {
    if column.options.contains_key("choices") {
        return;
    }
    let numbered = |label: &dyn Fn(usize) -> String| json!({"choices": (0..PARTITION_VALUES).map(label).collect::<Value>()});
    let last = PARTITION_VALUES as i64 - 1;
    let options = match column.data_type {
        DataType::String(width) if width.limit().is_some_and(|limit| limit < 6) => {
            numbered(&|index| index.to_string())
        }
        DataType::String(_) => numbered(&|index| format!("part-{index}")),
        DataType::Binary => numbered(&|index| format!("AAA{index}")),
        DataType::Timestamp | DataType::TimestampNtz => {
            numbered(&|index| format!("2026-01-01T{index:02}:00:00"))
        }
        DataType::Float | DataType::Double => json!({"min": 0, "max": last, "precision": 0}),
        DataType::Decimal { scale, .. } => json!({"min": 0, "max": format!("{last}e-{scale}")}),
        DataType::Byte | DataType::Short | DataType::Int | DataType::Long => {
            let bound = |key| column.options.get(key).and_then(Value::as_i64);
            let min = bound("min").unwrap_or(0);
            json!({"min": min, "max": bound("max").unwrap_or(i64::MAX).min(min + last)})
        }
        _ => return,
    };
    column.options.retain(|key, _| key == "comment");
    column.set(options);
}
