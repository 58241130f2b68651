//! Numbers that count the time since 1970.

use serde_json::json;

use super::comment::Comment;
use super::name::NameWords;
use super::range;
use super::rules::{MILLIS, SECONDS, TIME_UNITS, Unit};
use crate::{Column, DataType, quote_identifier};

/// Words by which a comment says that the number is no point in time, or is counted in a way of its own.
const OTHER_COUNTS: &str = "duration elapsed latency boot uptime midnight days minutes hours training \
                            yyyymmdd yyyymmddhh yyyymmddhhmmss hhmm hhmmss";

/// The unit of a column that holds a time, and whether anything tells it.
pub fn unit(name: &NameWords, comment: &Comment, data_type: &DataType) -> Option<(Unit, bool)> {
    // A small `epoch` is more likely a round of training, and a `time` that is no BIGINT a span.
    let is_named = name.is_instant_with_unit()
        || (name.is_instant() && (*data_type == DataType::Long || !name.ends_with("^epoch time")));
    let told = name.find(TIME_UNITS).or_else(|| comment.find(TIME_UNITS));
    let is_described = comment.has("1970")
        || (comment.has("unix") && comment.has("time timestamp epoch"))
        || (comment.has("epoch unix timestamp") && told.is_some() && !comment.has("offset since"))
        || (comment.has("epoch") && comment.has("since") && told.is_some())
        || (comment.has("timestamp") && name.ends_with("date time"));
    if !(is_named || is_described) || comment.has(OTHER_COUNTS) {
        return None;
    }
    let says_unix = name.0.contains("_unix") || name.0.contains("_epoch") || comment.has("unix epoch");
    let unit = told.unwrap_or(if *data_type == DataType::Long && !says_unix { MILLIS } else { SECONDS });
    match data_type {
        DataType::Long | DataType::Double => Some((unit, told.is_some())),
        // No finer unit fits.
        DataType::Int if unit.format == SECONDS.format => Some((unit, true)),
        _ => None,
    }
}

/// Only a BIGINT takes an epoch `format`, so an INT or a DOUBLE is computed from a hidden time.
pub fn compute_where_needed(columns: &mut [Column], hidden: &mut Vec<Column>) {
    for column in columns.iter_mut().filter(|it| matches!(it.data_type, DataType::Int | DataType::Double)) {
        let factor = match range::format(column) {
            "epoch_seconds" => " / 1e6",
            "epoch_millis" => " / 1e3",
            "epoch_micros" => "",
            "epoch_nanos" => " * 1e3",
            _ => continue,
        };
        let mut time = Column::unresolved(&format!("_{}_as_time", column.name), DataType::Timestamp, true);
        time.options = column.options.clone();
        time.options.retain(|key, _| key.ends_with("_seconds"));
        range::replace(
            column,
            json!({"expr": format!("unix_micros({}){factor}", quote_identifier(&time.name))}),
        );
        hidden.push(time);
    }
}
