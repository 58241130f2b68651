//! Finds the column that tells when a row was made, against which table latency is measured.

use super::{Bounds, Column, DataType, Draw, Schema, TimeUnit};
use crate::text::printable;

const TOLERANCE_MICROS: i64 = 1_000_000;

/// A top-level column that holds the row's time to within a second.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeColumn {
    pub name: String,
    /// TIMESTAMP, TIMESTAMP_NTZ (holding UTC) or BIGINT.
    pub data_type: DataType,
    pub unit: TimeUnit,
    /// How far it can be from the row's time, in microseconds, by its offset and jitter.
    pub deviation: Bounds<i64>,
}

impl Schema {
    /// The column `named`; else `event_time`, else the first that qualifies. The error is the reason why not.
    pub fn time_column(&self, named: Option<&str>) -> Result<TimeColumn, String> {
        let find = |name| Column::position(&self.columns, name).map(|index| &self.columns[index]);
        let Some(name) = named else {
            let mut candidates = find("event_time").into_iter().chain(&self.columns);
            return candidates
                .find_map(|column| qualify(column).ok())
                .ok_or_else(|| "no column holds the row's time to within a second".to_owned());
        };
        qualify(find(name).ok_or_else(|| format!("the schema has no column `{}`", printable(name)))?)
    }
}

fn qualify(column: &Column) -> Result<TimeColumn, String> {
    let name = column.name.clone();
    let Draw::Time(time) = column.recipe.draw else {
        return Err(format!("column `{name}` does not hold the row's time as a timestamp or a BIGINT"));
    };
    if time.offset_micros.abs() + time.jitter_micros > TOLERANCE_MICROS || time.late.is_some() {
        return Err(format!(
            "column `{name}` can be more than a second from the row's time; \
             see its `offset_seconds`, `jitter_seconds` and `late`"
        ));
    }
    if column.recipe.null_probability == 1.0 {
        return Err(format!("column `{name}` is always null"));
    }
    let deviation =
        Bounds { min: time.offset_micros - time.jitter_micros, max: time.offset_micros + time.jitter_micros };
    Ok(TimeColumn { name, data_type: column.data_type.clone(), unit: time.unit, deviation })
}
