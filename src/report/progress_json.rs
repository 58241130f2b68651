//! Progress for a program to read. What a report also has is named as it is there.

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

use crate::metrics::{Phase, RunInfo, RunState, Snapshot};

/// The run as it stands, as one line of JSON. Rates and latencies are those of the moment.
pub fn progress_json(run: &RunState) -> String {
    let RunState { info, total, tables } = run;
    let own = json!({
        "type": "progress",
        "time": Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
        "elapsed_seconds": total.elapsed.as_millis() as f64 / 1000.0,
        "done": total.progress(info).map(|(share, _)| share),
        "emulator": info.emulated,
    });
    let mut line = joined(own, figures(info, total));
    line["checks"] = json!(total.live.checks);
    line["incidents"] = total.incidents_under_way().collect();
    if info.scenario.is_some() {
        let table =
            |(info, now): &(RunInfo, Snapshot)| joined(json!({"name": info.name()}), figures(info, now));
        line["tables"] = tables.iter().map(table).collect();
    }
    line.to_string()
}

fn figures(info: &RunInfo, snapshot: &Snapshot) -> Value {
    let (live, [ack, scheduled]) = (&snapshot.live, snapshot.current_latencies());
    let is_sending = live.phase.is_sending();
    // The last second of a feed that has ended is a scrap, and no figure of the moment.
    let is_running = live.phase != Phase::Finished;
    let rates = snapshot.current_rates().filter(|_| is_running);
    json!({
        "table": info.table,
        "transport": info.transport,
        "phase": phase(live.phase),
        "stage": (is_sending && !info.stages.is_empty()).then_some(live.stage + 1),
        "eps": {"target": live.target_rate.filter(|_| is_sending), "actual": rates.map(|(rows, _)| rows)},
        "rows": snapshot.rows,
        "in_flight": snapshot.rows.in_flight(),
        "bytes": snapshot.bytes,
        "latency_ms": {"ack": ack.filter(|_| is_running), "scheduled": scheduled.filter(|_| is_running)},
        "table_latency_seconds": live.table.latency,
        "errors": live.errors.iter().map(|error| error.count).sum::<u64>(),
        "reconnects": live.reconnects,
        "bottleneck": snapshot.bottleneck_now.filter(|_| is_running),
        "backfill": live.backfill,
    })
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::Connecting => "connecting",
        Phase::Backfilling => "backfilling",
        Phase::Waiting => "waiting",
        Phase::WarmingUp => "warming_up",
        Phase::Sending => "sending",
        Phase::Paused => "paused",
        Phase::Draining { .. } => "draining",
        Phase::Finished => "finished",
    }
}
