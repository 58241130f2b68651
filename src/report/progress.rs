//! What a run says while it lasts, where there is no dashboard.

use crate::metrics::{Phase, RunInfo, Snapshot};
use crate::text::{listed, printable};
use crate::units::show;

/// How progress is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum ProgressFormat {
    #[default]
    Text,
    Json,
}

/// The run as it stands, on one line. Latencies are those of the last two seconds.
pub fn progress_line(info: &RunInfo, snapshot: &Snapshot) -> String {
    let done = snapshot.progress(info).map(|(share, _)| show::share_done(share));
    let figures = match snapshot.live.phase {
        Phase::Backfilling => backfill_figures(info, snapshot),
        _ => live_figures(snapshot),
    };
    let emulated = info.emulated.then(|| "emulated".to_owned());
    let parts = Vec::from_iter(
        [done, phase(info, snapshot)]
            .into_iter()
            .chain(figures)
            .chain([checks(snapshot), emulated])
            .flatten(),
    );
    format!("[{}] {}", show::clock(snapshot.clock()), parts.join(" | "))
}

/// Those that fail go first, since a long list is cut.
fn checks(snapshot: &Snapshot) -> Option<String> {
    let mut checks = Vec::from_iter(snapshot.live.checks.iter());
    checks.sort_by_key(|status| status.state);
    let states = Vec::from_iter(checks.iter().map(|status| format!("{} {}", status.name(), status.state)));
    (!states.is_empty()).then(|| format!("checks: {}", listed(&states)))
}

fn any(amount: u64, what: &str) -> Option<String> {
    (amount > 0).then(|| format!("{} {what}", show::count(amount)))
}

fn backfill_figures(info: &RunInfo, snapshot: &Snapshot) -> Vec<Option<String>> {
    let backfill = snapshot.live.backfill.unwrap_or_default();
    vec![
        Some(format!("{} rows/s", show::optional(backfill.rate(), show::number))),
        Some(format!(
            "{} of about {} acked",
            show::count(backfill.rows.acked),
            show::count(info.backfill_rows())
        )),
        any(backfill.rows.lost(), "lost"),
        any(backfill.rows.invalid, "invalid"),
        any(backfill.rows.resent, "resent"),
        snapshot.progress(info).and_then(|(_, left)| Some(format!("{} left", show::clock(left?.ceil())))),
    ]
}

fn live_figures(snapshot: &Snapshot) -> Vec<Option<String>> {
    let (live, rows) = (&snapshot.live, &snapshot.rows);
    let rate = show::optional(snapshot.current_rates(), |(rows, _)| show::number(rows));
    let target = live
        .target_rate
        .filter(|target| *target > 0.0)
        .map(|target| format!(" of {}", show::number(target)))
        .unwrap_or_default();
    let [ack, scheduled] = snapshot.current_latencies();
    let under_way = Vec::from_iter(snapshot.incidents_under_way().map(printable)).join(", ");
    vec![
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
        (!under_way.is_empty()).then(|| format!("incident: {under_way}")),
    ]
}

fn phase(info: &RunInfo, snapshot: &Snapshot) -> Option<String> {
    let live = &snapshot.live;
    match live.phase {
        Phase::Connecting => Some("connecting".to_owned()),
        Phase::Backfilling => Some("backfilling".to_owned()),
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
    }
}
