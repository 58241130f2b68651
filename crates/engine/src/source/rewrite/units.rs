//! Finds out what the BIGINT times of a replay count, since a column's name is a poor guide to that.

use anyhow::Result;
use zerobus_feeder_base::files::STDIO;
use zerobus_feeder_schema::{DataType, Schema, TimeUnit};

use super::ReplayChanges;
use super::time_form::{TimeForm, located};
use crate::buffers::ColumnView;
use crate::load::Shard;
use crate::source::{Replay, ReplayOptions};

/// 1990 to 2100 in microseconds. No count lies in this range in two units.
const LIKELY_MICROS: std::ops::Range<i64> = 631_152_000_000_000..4_102_444_800_000_000;
const ASSUMED: TimeUnit = TimeUnit::Millis;

/// Gives each BIGINT column that the replay sets, moves or goes by the unit of the input's first rows. Where those
/// do not tell, it keeps that of its `format`, or else gets that of `--time-unit`, or milliseconds with a warning.
pub fn settle_time_units(schema: Schema, options: &ReplayOptions, changes: &ReplayChanges) -> Result<Schema> {
    let schema = schema.for_replay();
    let is_retimed = changes.speed.is_some() || changes.shift_times;
    let named = options.restamp.iter().chain(changes.time_column.iter().filter(|_| is_retimed));
    let timed = schema.columns.iter().filter(|column| is_retimed && TimeForm::of(column).is_some());
    let names = named.chain(timed.map(|column| &column.name));
    let mut columns = Vec::from_iter(names.filter_map(|name| schema.locate(name).ok()));
    columns.retain(|(_, column)| column.data_type == DataType::Long);
    if columns.is_empty() {
        return Ok(schema);
    }
    // Reading a pipe would use its rows up. Whatever else is wrong with the input is told when it is replayed.
    let is_pipe = |path: &std::path::PathBuf| {
        path == STDIO || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
    };
    let first = (!options.paths.iter().any(is_pipe)).then(|| {
        let whole =
            ReplayOptions { looped: false, restamp: Vec::new(), shard: Shard::default(), ..options.clone() };
        let optional =
            schema.with_optional(options.restamp.iter().filter_map(|it| Some(schema.locate(it).ok()?.0)));
        Replay::open(whole, &optional).ok()?.next()?.ok()
    });
    let (first, mut units, mut warnings) = (first.flatten(), Vec::new(), Vec::new());
    for (indices, column) in columns {
        let shown = first.as_ref().and_then(|first| unit_of(located(first.batch.columns(), &indices)));
        let declared = if let Some(TimeForm::Count(unit)) = TimeForm::of(column) { Some(unit) } else { None };
        let unit = shown.or(declared).or(options.time_unit);
        let (name, format) = (&column.name, unit.unwrap_or(ASSUMED).epoch_format());
        if unit.is_none() {
            warnings.push(format!(
                "nothing tells what `{name}` counts, so it is taken as {format}; see --time-unit"
            ));
        } else if declared.is_some_and(|declared| Some(declared) != unit) {
            warnings.push(format!("`{name}` is taken as {format}, as its values in the input are"));
        }
        units.extend((declared.is_none() || declared != unit).then(|| (indices, unit.unwrap_or(ASSUMED))));
    }
    let mut settled = schema.with_time_units(units)?;
    warnings.dedup();
    settled.warnings.extend(warnings);
    Ok(settled)
}

fn unit_of(array: &arrow_array::ArrayRef) -> Option<TimeUnit> {
    let ColumnView::Integers(counts) = ColumnView::of(array) else { return None };
    let present = || counts.iter().enumerate().filter(|(row, count)| array.is_valid(*row) && **count != 0);
    let fits =
        |unit: TimeUnit, count: i64| unit.micros(count).is_some_and(|time| LIKELY_MICROS.contains(&time));
    TimeUnit::ALL
        .into_iter()
        .find(|unit| 2 * present().filter(|(_, it)| fits(*unit, **it)).count() > present().count())
}
