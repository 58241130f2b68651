//! What a run says before its first row, and while it lasts, where there is no dashboard.

use std::time::Duration;

use super::cost::priced;
use super::kind::Kind;
use crate::metrics::{Phase, RunInfo, Snapshot};
use crate::text::printable;
use crate::units::show;

/// The table, the rate and the volume an hour: what the run is about to cost.
pub fn opening(info: &RunInfo) -> String {
    let kind = Kind::of(info);
    let rows = info.count.map(|count| show::counted(count, "row"));
    let end = match (info.duration.map(show::duration), rows) {
        (Some(time), Some(rows)) if info.peak_rate.is_some() => format!("for {time} ({rows})"),
        (Some(time), Some(rows)) => format!("for {time} or {rows}"),
        (Some(limit), None) | (None, Some(limit)) => format!("for {limit}"),
        (None, None) if info.bounded => "until the input ends".to_owned(),
        (None, None) => "until stopped".to_owned(),
    };
    let shard =
        kind.shard.map(|shard| format!("; this is shard {}/{}", shard.index, shard.of)).unwrap_or_default();
    let volume = match info.peak_rate {
        Some(rate) => {
            let about = if info.stages.is_empty() { "About" } else { "At the peak, about" };
            format!("{about} {} an hour", priced(rate * info.row_bytes * 3600.0, &info.transport))
        }
        None => {
            let volume = priced(100_000.0 * info.row_bytes * 3600.0, &info.transport);
            format!("Each 100,000 rows/s is about {volume} an hour")
        }
    };
    let billing = billing(info);
    format!(
        "Feeding {} over {} at {}, {end}{shard}.\n{volume}; {billing}.",
        printable(&info.table),
        info.transport,
        kind.plan.rate(),
    )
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
        Kind::of(first).plan.rate(),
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
        show::rate(ceiling),
        show::duration(step),
        priced(ceiling * info.row_bytes * step.as_secs_f64(), &info.transport),
        billing(info),
    )
}

fn billing(info: &RunInfo) -> &'static str {
    if info.emulated { "emulated, so nothing is billed" } else { "Zerobus bills by volume" }
}

/// The run as it stands, on one line. Latencies are those of the last minute.
pub fn progress_line(info: &RunInfo, snapshot: &Snapshot) -> String {
    let (live, rows) = (&snapshot.live, &snapshot.rows);
    let rate = show::optional(snapshot.current_rates(), |(rows, _)| show::number(rows));
    let target = live
        .target_rate
        .filter(|target| *target > 0.0)
        .map(|target| format!(" of {}", show::number(target)))
        .unwrap_or_default();
    let any = |amount: u64, what: &str| (amount > 0).then(|| format!("{} {what}", show::count(amount)));
    let ack = |share| show::optional(snapshot.last_minute_ack.quantile(share), show::latency);
    let phase = match live.phase {
        Phase::Connecting => Some("connecting".to_owned()),
        Phase::Waiting => Some("waiting for the start time".to_owned()),
        Phase::WarmingUp => Some("warming up".to_owned()),
        Phase::Paused => Some("paused".to_owned()),
        Phase::Draining { deadline } => Some(format!(
            "draining, for at most {}",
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
        Some(format!("ack p50 {} p99 {}", ack(0.5), ack(0.99))),
        snapshot
            .last_minute_scheduled
            .quantile(0.99)
            .map(|p99| format!("scheduled p99 {}", show::latency(p99))),
        live.table.latency.map(|table| format!("table p50 {}", show::latency(table.p50 * 1000.0))),
        (live.reconnects > 0).then(|| show::counted(live.reconnects, "reconnect")),
        snapshot.bottleneck_now.map(|cause| format!("held back by {cause}")),
        info.emulated.then(|| "emulated".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    format!("[{}] {}", show::clock(snapshot.elapsed.as_secs_f64()), parts.join(" | "))
}
