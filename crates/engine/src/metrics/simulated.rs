//! A made-up run on a made-up clock, for the tests of what shows figures.

use std::time::{Duration, SystemTime};

use super::{
    Ack, Backfill, IncidentInfo, IncidentSpan, Ledger, Live, Recorder, RunInfo, Section, Snapshot, TableInfo,
    TableLatency,
};
use crate::load::Shard;

/// Holds every character that is markup somewhere, and an escape sequence.
pub const HOSTILE: &str = "<script>alert(\"x\")</script> & `a|b` ]]> [x](y) \u{1b}[2J\u{ffff}";
const ROW_BYTES: u64 = 260;

/// A run of 100 rows a second for two minutes.
pub fn info() -> RunInfo {
    RunInfo {
        transport: "grpc-json".into(),
        table: "main.default.events".into(),
        endpoint: "https://1234.zerobus.us-west-2.example.com".into(),
        workspace: "https://dbc-1a2b.example.com".into(),
        seed: 7,
        schema_digest: "5eed".into(),
        streams: 1,
        peak_rate: Some(100.0),
        duration: Some(Duration::from_secs(120)),
        bounded: true,
        row_bytes: ROW_BYTES as f64,
        settings: vec![("eps".into(), "100".into()), ("duration".into(), "2m".into())],
        ..RunInfo::default()
    }
}

/// The first `seconds` of that run, or of the shard that `info` names, with the last acks in.
pub fn run(info: &RunInfo, seconds: u64) -> Recorder {
    let Shard { index, count: shards } = info.shard.unwrap_or_default();
    let stage_of = |at: Duration| {
        Section::Stage(info.stages.first().map_or(0, |stage| usize::from(at >= stage.duration)))
    };
    let due = |row: u64| Duration::from_millis(row * 10);
    let sent = |row: u64| due(row) + Duration::from_millis(row % 3);
    // Mostly about 150 ms, with a tail, and slower for a while.
    let acked = |row: u64| {
        let noise = row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54;
        let spell = if (3000..3600).contains(&row) { 60 } else { 0 };
        sent(row) + Duration::from_millis(140 + noise % 20 + 400 / (noise + 5) + spell)
    };
    let rows = (index..seconds * 100).step_by(shards as usize);
    let mut events: Vec<_> =
        rows.flat_map(|row| [(sent(row), false, row), (acked(row), true, row)]).collect();
    events.sort();

    let mut recorder = Recorder::default();
    if !info.stages.is_empty() {
        recorder.count_stages();
    }
    recorder.set_schedule(Section::Stage(0), false, info.peak_rate);
    recorder.started(SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600));
    recorder.set_streams(1, 0);
    recorder.set_cpu_time(Duration::from_millis(seconds * 10));
    let mut offered_until = 0;
    for (at, is_ack, row) in events {
        if at.as_secs() >= seconds && recorder.live().seconds.send == 0.0 {
            recorder.advance(Duration::from_secs(seconds));
            recorder.end_sending();
        }
        recorder.advance(at);
        if offered_until <= at.as_secs() && offered_until < seconds {
            let second = (offered_until as f64, offered_until as f64 + 1.0);
            recorder.offered(stage_of(at), second, Some(100.0 / shards as f64));
            offered_until += 1;
            if offered_until.is_multiple_of(10) {
                let p50 = 5.0 + (offered_until % 30) as f64 / 50.0;
                let answer = TableLatency {
                    rows: offered_until * 100,
                    avg: p50,
                    min: 2.5,
                    p50,
                    p95: 7.0,
                    p99: 7.5,
                    max: 8.0,
                };
                recorder.table_latency(Some(answer), Some(answer));
            }
        }
        match is_ack {
            true => recorder.acked(Ack {
                section: stage_of(due(row)),
                rows: 1,
                bytes: ROW_BYTES,
                sent_at: Some(sent(row)),
                arrived_at: at,
                ready_at: Some(due(row)),
                due: &[(due(row), 1)],
            }),
            false => recorder.sent(stage_of(due(row)), 1),
        }
    }
    recorder
}

/// A scenario `seconds` into its live part: a table that is filled once, and `live` tables like that run.
pub fn scenario(live: usize, seconds: u64) -> Vec<(RunInfo, Snapshot)> {
    let table = |index: usize| {
        let name = ["customers", "orders", "shipments"]
            .get(index)
            .map_or(format!("table_{index}"), |it| it.to_string());
        let incident =
            |(name, key): (&str, _)| IncidentInfo { name: name.into(), key, length: Duration::from_secs(20) };
        let incidents = [("outage", Some('i')), ("rush", None), ("sale", Some('s'))].map(incident);
        let info = RunInfo {
            table: format!("demo.retail.{name}"),
            transport: if index == 1 { "grpc-proto" } else { "grpc-json" }.into(),
            scenario: Some(TableInfo {
                name,
                follows: (index == 2).then(|| "orders".into()),
                is_history_only: index == 0,
                is_filled_once: index == 0,
                traffic_level: (index > 0).then_some(0.5),
                backfill_row_bytes: info().row_bytes,
                backfill_rows: if index == 0 { 2000 } else { 400_000 },
                incidents: if index == 1 { incidents.into() } else { Vec::new() },
            }),
            ..info()
        };
        let mut recorder = if index == 0 { Recorder::default() } else { run(&info, seconds) };
        let rows = info.backfill_rows();
        let backfill = Backfill {
            rows: Ledger { sent: rows, acked: rows, ..Ledger::default() },
            bytes: rows * ROW_BYTES,
            seconds: if index == 0 { 1.0 } else { 8.0 },
            ..Backfill::default()
        };
        recorder.set_backfill(backfill, &Live::default());
        let span = |(name, from): (&str, f64)| IncidentSpan { name: name.into(), from, until: from + 20.0 };
        match index {
            0 => recorder.finish(),
            _ => recorder
                .set_incidents([("sale", -7200.0), ("outage", 35.0), ("rush", 230.0)].map(span).into()),
        }
        if index == 2 {
            recorder.error("the connection was reset", None, 2);
        }
        (info, recorder.snapshot())
    };
    (0..=live).map(table).collect()
}
