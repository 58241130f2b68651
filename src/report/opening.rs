//! What a run says before its first row: what it will write, and what that costs.

use std::sync::Arc;
use std::time::Duration;

use super::cost::{Cost, HOUR, MONTH};
use super::table::Column::Words;
use super::table::Table;
use super::workload::Workload;
use crate::metrics::{RunInfo, Snapshot, Tally, tables_title};
use crate::text::{in_words, printable};
use crate::units::show;

/// A row size that is off by more than this share is corrected, once so many rows have shown it.
const MAX_SIZE_ERROR: f64 = 0.1;
const MIN_ROWS_TO_CORRECT: u64 = 100;
const RATE_QUOTED_AT_MAX: f64 = 100_000.0;

/// The table, the rate and the volume an hour: what the run is about to cost.
pub fn opening(info: &RunInfo) -> String {
    let (table, transport, billing) = (printable(&info.table), transport(info), billing(info));
    let backfill = backfill(&[info]);
    if !info.is_live() {
        return format!(
            "Filling {table} over {transport}{}, with no live rows; {billing}.{backfill}",
            shard(info)
        );
    }
    let volume = hourly_volume(info, info.row_bytes);
    format!(
        "Feeding {table} over {transport} at {}, {}{}.\n{volume}; {billing}.{backfill}",
        rate(info),
        end(info),
        shard(info)
    )
}

/// As [`opening`] for several tables, with a line for each.
pub fn scenario_opening(tables: &[&RunInfo]) -> String {
    let total = RunInfo::total(tables);
    let line = |info: &&RunInfo| {
        let rows = show::counted(info.backfill_rows(), "row");
        let load = match &info.scenario {
            Some(table) if table.is_history_only && table.backfill_rows == 0 => "nothing to add".to_owned(),
            Some(table) if table.is_filled_once => format!("{rows}, filled once"),
            Some(table) if table.is_history_only => format!("about {rows} of history"),
            _ if info.duration != total.duration && info.bounded => format!("{}, {}", rate(info), end(info)),
            _ => rate(info),
        };
        [info.name().to_owned(), transport(info), load]
    };
    let lines = Table::new("", [Words(""); 3], tables.iter().map(line)).to_text(None);
    let (end, volumes) = match total.is_live() {
        true => (format!(" {}", end(&total)), hourly_volumes(tables)),
        false => (String::new(), "No row is live".to_owned()),
    };
    format!(
        "Feeding {}{end}{}:\n{lines}\n{volumes}; {}.{}",
        printable(&tables_title(tables.iter().map(|info| info.table.as_str()))),
        shard(&total),
        billing(&total),
        backfill(tables),
    )
}

/// As [`hourly_volume`] for several tables: that of the paced ones together, and that of each at `max`.
fn hourly_volumes(tables: &[&RunInfo]) -> String {
    let (paced, at_max): (Vec<&RunInfo>, Vec<_>) =
        tables.iter().filter(|info| info.is_live()).partition(|info| info.peak_rate.is_some());
    let second = paced.iter().map(|it| Cost::planned(it, it.peak_rate.unwrap_or_default() * it.row_bytes));
    let about = if paced.iter().any(|info| has_peak(info)) { "At the peak, about" } else { "About" };
    let mut volumes = Vec::from_iter(
        (!paced.is_empty()).then(|| format!("{about} {}", hour_and_month(&Cost::total(second)))),
    );
    volumes.extend(
        at_max.iter().map(|info| format!("In {}: {}", info.name(), hourly_volume(info, info.row_bytes))),
    );
    volumes.join(". ")
}

fn transport(info: &RunInfo) -> String {
    info.transport.clone() + delivery(info)
}

fn delivery(info: &RunInfo) -> &'static str {
    if info.exactly_once { " (exactly once)" } else { "" }
}

fn rate(info: &RunInfo) -> String {
    let rate = Workload::of(info).plan.rate();
    let Some(table) = &info.scenario else { return rate };
    let peak = if table.traffic_level.is_some() && info.stages.is_empty() { " at the peak" } else { "" };
    match &table.follows {
        Some(parent) => format!("about {rate}{peak}, following {parent}"),
        None => format!("{rate}{peak}"),
    }
}

fn has_peak(info: &RunInfo) -> bool {
    !info.stages.is_empty() || info.traffic_level().is_some()
}

fn end(info: &RunInfo) -> String {
    match (info.duration.map(show::duration), info.count.map(|count| show::counted(count, "row"))) {
        (Some(time), _) if info.volume_rate.is_some() => format!("for {time}"),
        (Some(time), Some(rows)) if info.peak_rate.is_some() => format!("for {time} ({rows})"),
        (Some(time), Some(rows)) => format!("for {time} or {rows}"),
        (Some(limit), None) | (None, Some(limit)) => format!("for {limit}"),
        (None, None) if info.bounded => "until the input ends".to_owned(),
        (None, None) => "until stopped".to_owned(),
    }
}

fn shard(info: &RunInfo) -> String {
    info.shard.map(|shard| format!("; this is shard {shard}")).unwrap_or_default()
}

/// A line about what is sent before the live part, if anything is.
fn backfill(tables: &[&RunInfo]) -> String {
    let volumes = tables.iter().map(|info| Cost::planned(info, info.backfill_bytes()));
    match tables.iter().fold(0, |rows, info| info.backfill_rows().saturating_add(rows)) {
        0 => String::new(),
        rows => format!(
            "\nThe backfill comes first: about {}, {}.",
            show::counted(rows, "row"),
            Cost::total(volumes)
        ),
    }
}

/// The volume of an hour and of a month with their prices, as a sentence without its full stop.
pub fn hourly_volume(info: &RunInfo, row_bytes: f64) -> String {
    let at = |rate: f64| hour_and_month(&Cost::planned(info, rate * row_bytes));
    match info.peak_rate {
        Some(rate) if has_peak(info) => format!("At the peak, about {}", at(rate)),
        Some(rate) => format!("About {}", at(rate)),
        None => format!("Each 100,000 rows/s is about {}", at(RATE_QUOTED_AT_MAX)),
    }
}

fn hour_and_month(second: &Cost) -> String {
    let basis = if second.is_assumed { "an assumed price" } else { "list rates" };
    format!("{} an hour and {} a month, estimated at {basis}", second.times(HOUR), second.times(MONTH))
}

/// Corrects the row sizes of a run's tables and says so, if it has shown that the volume which they came to is off.
pub fn volume_correction(
    tables: &mut [RunInfo],
    snapshots: impl Iterator<Item = Snapshot>,
) -> Option<String> {
    let size =
        |(info, snapshot): (&RunInfo, _)| measured_row_bytes(info, &snapshot).unwrap_or(info.row_bytes);
    let sizes = Vec::from_iter(tables.iter().zip(snapshots).map(size));
    let (mut announced, mut found) = (0.0, 0.0);
    for (info, size) in tables.iter().zip(&sizes).filter(|(info, _)| info.is_live()) {
        let rate = info.peak_rate.unwrap_or(RATE_QUOTED_AT_MAX);
        (announced, found) = (announced + rate * info.row_bytes, found + rate * size);
    }
    if found <= 0.0 || (announced / found - 1.0).abs() <= MAX_SIZE_ERROR {
        return None;
    }
    let expected = show::bytes(tables[0].row_bytes);
    tables.iter_mut().zip(sizes).for_each(|(info, size)| info.row_bytes = size);
    Some(match &*tables {
        [only] => {
            let (found, volume) = (show::bytes(only.row_bytes), hourly_volume(only, only.row_bytes));
            format!("a row takes {found}, not the {expected} that was expected. {volume}")
        }
        all => {
            let relation = if found > announced { "larger" } else { "smaller" };
            format!("the rows are {relation} than was expected. {}", hourly_volumes(&Vec::from_iter(all)))
        }
    })
}

/// A row's share of its request's overhead depends on the rate, so only rows at the peak rate count.
fn measured_row_bytes(info: &RunInfo, snapshot: &Snapshot) -> Option<f64> {
    let is_at_peak = |stage: &&Arc<Tally>| {
        stage.target_rate().zip(info.peak_rate).is_some_and(|(rate, peak)| {
            rate * info.shard.map_or(1.0, |shard| shard.count as f64) >= peak / 2.0
        })
    };
    let (rows, bytes) = match snapshot.stages.as_slice() {
        [] => (snapshot.rows.acked, snapshot.bytes),
        stages => {
            stages.iter().filter(is_at_peak).fold((0, 0), |sum, it| (sum.0 + it.rows.acked, sum.1 + it.bytes))
        }
    };
    // A volume rate is kept whatever the size of its rows.
    (rows >= MIN_ROWS_TO_CORRECT && info.volume_rate.is_none()).then(|| bytes as f64 / rows as f64)
}

/// What a comparison of these runs is about to write.
pub fn comparison_opening(runs: &[&RunInfo]) -> String {
    let Some(first) = runs.first() else { return String::new() };
    let line = |info: &&RunInfo| {
        let volume = |rows: u64| Cost::planned(info, rows as f64 * info.row_bytes);
        let amount = match info.count {
            Some(rows) => format!("{}, about {}", show::counted(rows, "row"), volume(rows)),
            None => format!("as many rows as it takes, about {} a million", volume(1_000_000)),
        };
        let month = info.peak_rate.map(|rate| Cost::planned(info, rate * info.row_bytes * MONTH));
        let month =
            month.map(|cost| format!("; a month would be about {cost}{}", cost.caveat())).unwrap_or_default();
        format!("\n  {:<10}  {amount}{}{month}", info.transport, delivery(info))
    };
    let time = first.duration.map(|time| format!(" for {}", show::duration(time))).unwrap_or_default();
    format!(
        "Comparing {} on {}, each at {}{time}. It will write, estimated at list rates:{}\nEach row lands in the table once for each transport; {}.",
        show::counted(runs.len() as u64, "transport"),
        printable(&first.table),
        Workload::of(first).plan.rate(),
        runs.iter().map(line).collect::<String>(),
        billing(first),
    )
}

/// What the capacity search of each of these transports may write. The peak rate is its ceiling.
pub fn search_opening(searches: &[&RunInfo], step: Duration) -> String {
    let Some(first) = searches.first() else { return String::new() };
    let cost = |info: &&RunInfo| Cost::planned(info, info.peak_rate.unwrap_or_default() * info.row_bytes);
    let transports = Vec::from_iter(searches.iter().map(|info| transport(info)));
    let largest = searches.iter().map(cost).max_by(|a, b| a.bytes.total_cmp(&b.bytes)).unwrap_or(cost(first));
    format!(
        "Searching for the highest rate that {} sustains over {}, up to {}.\nA step of {} writes up to about {}; {}.",
        printable(&first.table),
        in_words(&Vec::from_iter(transports.iter().map(String::as_str))),
        Workload::of(first).plan.rate(),
        show::duration(step),
        largest.times(step.as_secs_f64()),
        billing(first),
    )
}

fn billing(info: &RunInfo) -> &'static str {
    if info.emulated { "emulated, so nothing is billed" } else { "Zerobus bills by volume" }
}
