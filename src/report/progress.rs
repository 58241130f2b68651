//! What a run says before its first row, and while it lasts, where there is no dashboard.

use std::sync::Arc;
use std::time::Duration;

use super::cost::priced;
use super::workload::Workload;
use crate::metrics::{Phase, RunInfo, Snapshot, Tally};
use crate::text::printable;
use crate::units::show;

/// A row size that is off by more than this share is corrected, once so many rows have shown it.
const MAX_SIZE_ERROR: f64 = 0.1;
const MIN_ROWS_TO_CORRECT: u64 = 100;

/// The table, the rate and the volume an hour: what the run is about to cost.
pub fn opening(info: &RunInfo) -> String {
    let workload = Workload::of(info);
    let rows = info.count.map(|count| show::counted(count, "row"));
    let end = match (info.duration.map(show::duration), rows) {
        (Some(time), _) if info.volume_rate.is_some() => format!("for {time}"),
        (Some(time), Some(rows)) if info.peak_rate.is_some() => format!("for {time} ({rows})"),
        (Some(time), Some(rows)) => format!("for {time} or {rows}"),
        (Some(limit), None) | (None, Some(limit)) => format!("for {limit}"),
        (None, None) if info.bounded => "until the input ends".to_owned(),
        (None, None) => "until stopped".to_owned(),
    };
    let shard = workload.shard.map(|shard| format!("; this is shard {shard}")).unwrap_or_default();
    let (volume, billing) = (hourly_volume(info, info.row_bytes), billing(info));
    format!(
        "Feeding {} over {} at {}, {end}{shard}.\n{volume}; {billing}.",
        printable(&info.table),
        info.transport,
        workload.plan.rate(),
    )
}

/// The volume an hour and its price, as a sentence without its full stop.
pub fn hourly_volume(info: &RunInfo, row_bytes: f64) -> String {
    let hour_at = |rate: f64| priced(rate * row_bytes * 3600.0, &info.transport);
    match info.peak_rate {
        Some(rate) if info.stages.is_empty() => format!("About {} an hour", hour_at(rate)),
        Some(rate) => format!("At the peak, about {} an hour", hour_at(rate)),
        None => format!("Each 100,000 rows/s is about {} an hour", hour_at(100_000.0)),
    }
}

/// A row's measured size and a sentence about it, if the run has shown that the `announced` size is off.
///
/// A row's share of its request's overhead depends on the rate, so only rows at the peak rate count.
pub fn volume_correction(info: &RunInfo, snapshot: &Snapshot, announced: f64) -> Option<(f64, String)> {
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
    let row_bytes = bytes as f64 / rows as f64;
    let is_off = rows >= MIN_ROWS_TO_CORRECT && (announced / row_bytes - 1.0).abs() > MAX_SIZE_ERROR;
    // A volume rate is kept whatever the size of its rows.
    (is_off && info.volume_rate.is_none()).then(|| {
        let [found, announced] = [row_bytes, announced].map(show::bytes);
        let volume = hourly_volume(info, row_bytes);
        (row_bytes, format!("a row takes {found}, not the {announced} that was expected. {volume}"))
    })
}

/// What a comparison of these runs is about to write.
pub fn comparison_opening(runs: &[&RunInfo]) -> String {
    let Some(first) = runs.first() else { return String::new() };
    let line = |info: &&RunInfo| {
        let volume = |rows: u64| priced(rows as f64 * info.row_bytes, &info.transport);
        let amount = match info.count {
            Some(rows) => format!("{}, about {}", show::counted(rows, "row"), volume(rows)),
            None => format!("as many rows as it takes, about {} a million", volume(1_000_000)),
        };
        format!("\n  {:<10}  {amount}", info.transport)
    };
    let time = first.duration.map(|time| format!(" for {}", show::duration(time))).unwrap_or_default();
    format!(
        "Comparing {} on {}, each at {}{time}. It will write:{}\nEach row lands in the table once for each transport; {}.",
        show::counted(runs.len() as u64, "transport"),
        printable(&first.table),
        Workload::of(first).plan.rate(),
        runs.iter().map(line).collect::<String>(),
        billing(first),
    )
}

/// What a capacity search may write. The peak rate is its ceiling.
pub fn search_opening(info: &RunInfo, step: Duration) -> String {
    let ceiling = info.peak_rate.unwrap_or_default();
    format!(
        "Searching for the highest rate that {} sustains over {}, up to {}.\nA step of {} writes at most {}; {}.",
        printable(&info.table),
        info.transport,
        Workload::of(info).plan.rate(),
        show::duration(step),
        priced(ceiling * info.row_bytes * step.as_secs_f64(), &info.transport),
        billing(info),
    )
}

fn billing(info: &RunInfo) -> &'static str {
    if info.emulated { "emulated, so nothing is billed" } else { "Zerobus bills by volume" }
}

/// The run as it stands, on one line. Latencies are those of the last two seconds.
pub fn progress_line(info: &RunInfo, snapshot: &Snapshot) -> String {
    let (live, rows) = (&snapshot.live, &snapshot.rows);
    let rate = show::optional(snapshot.current_rates(), |(rows, _)| show::number(rows));
    let target = live
        .target_rate
        .filter(|target| *target > 0.0)
        .map(|target| format!(" of {}", show::number(target)))
        .unwrap_or_default();
    let any = |amount: u64, what: &str| (amount > 0).then(|| format!("{} {what}", show::count(amount)));
    let [ack, scheduled] = snapshot.current_latencies();
    let phase = match live.phase {
        Phase::Connecting => Some("connecting".to_owned()),
        Phase::Waiting => Some("waiting for the start time".to_owned()),
        Phase::WarmingUp => Some("warming up".to_owned()),
        Phase::Paused => Some("paused".to_owned()),
        Phase::Draining { deadline } => Some(format!(
            "draining, timeout in {}",
            show::duration(deadline.saturating_sub(snapshot.elapsed))
        )),
        Phase::Sending if info.stages.len() > 1 => {
            Some(format!("stage {}/{}", live.stage + 1, info.stages.len()))
        }
        Phase::Sending | Phase::Finished => None,
    };
    let parts = [
        snapshot.progress(info).map(|(share, _)| format!("{:.0}%", (share * 100.0).floor())),
        phase,
        Some(format!("{rate}{target} rows/s")),
        Some(format!("{} acked", show::count(rows.acked))),
        Some(format!("{} in flight", show::count(rows.in_flight()))),
        any(rows.lost(), "lost"),
        any(rows.missed, "missed"),
        any(rows.invalid, "invalid"),
        any(rows.resent, "resent"),
        ack.map(|ack| format!("ack p50 {} p99 {}", show::latency(ack.p50), show::latency(ack.p99))),
        scheduled.map(|scheduled| format!("scheduled p99 {}", show::latency(scheduled.p99))),
        live.table.latency.map(|table| format!("table p50 {}", show::latency(table.p50 * 1000.0))),
        (live.reconnects > 0).then(|| show::counted(live.reconnects, "reconnect")),
        snapshot.bottleneck_now.map(|cause| format!("held back by {cause}")),
        info.emulated.then(|| "emulated".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    format!("[{}] {}", show::clock(snapshot.elapsed.as_secs_f64()), parts.join(" | "))
}
