//! Finds the column that tells when a row was made, against which table latency is measured.

use std::time::Duration;

use zerobus_feeder_base::text::printable;

use super::{Bounds, Column, DataType, Draw, Schema, TimeUnit};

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
    pub has_nulls: bool,
}

impl TimeColumn {
    /// How much earlier than the truth a value can be through being cut to the unit, in microseconds.
    fn truncation_micros(&self) -> i64 {
        self.unit.micros(1).map_or(0, |micros| (micros - 1).max(0))
    }

    /// How far apart two rows must be made for the later one to be sure of the higher value.
    pub fn resolution(&self) -> Duration {
        Duration::from_micros((self.deviation.max + self.truncation_micros()).abs_diff(self.deviation.min))
    }

    /// The mean of the seconds by which a value is ahead of its row's time.
    pub fn mean_lead_seconds(&self) -> f64 {
        (self.deviation.min - self.truncation_micros() + self.deviation.max) as f64 / 2e6
    }

    /// Estimates the seconds from a row's time to a later event, given those from its value in this column.
    ///
    /// It is the middle of the range that the deviation allows, without the part below zero. So it keeps the
    /// order of rows, and is negative only if the clocks disagree.
    pub fn true_delay(&self, measured_seconds: f64) -> f64 {
        let max_delay = measured_seconds + self.deviation.max as f64 / 1e6;
        (measured_seconds + self.mean_lead_seconds()).max(max_delay / 2.0).min(max_delay)
    }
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
    let has_nulls = column.recipe.null_probability > 0.0;
    Ok(TimeColumn { name, data_type: column.data_type.clone(), unit: time.unit, deviation, has_nulls })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(options: &str) -> TimeColumn {
        let schema = Schema::from_json(&format!(r#"{{"columns": [{{"name": "at", {options}}}]}}"#));
        schema.unwrap().time_column(None).unwrap()
    }

    #[test]
    fn a_delay_is_corrected_for_its_column_and_is_negative_only_when_clocks_disagree() {
        let jittered = column(r#""type": "timestamp", "jitter_seconds": 0.5"#);
        assert_eq!(
            [3.0, 0.5, 0.0, -0.5, -2.0].map(|it| jittered.true_delay(it)),
            [3.0, 0.5, 0.25, 0.0, -1.5]
        );
        let ahead = column(r#""type": "timestamp", "offset_seconds": 0.75"#);
        assert_eq!([3.0, -0.5, -1.0].map(|it| ahead.true_delay(it)), [3.75, 0.25, -0.25]);
        let whole_seconds = column(r#""type": "long", "format": "epoch_seconds""#);
        assert!((whole_seconds.true_delay(3.0) - 2.5).abs() < 1e-3);
    }
}
