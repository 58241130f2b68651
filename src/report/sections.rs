//! The parts of a run's report, in words.

use super::Report;
use super::run;
use super::table::Column::{self, Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use crate::metrics::{
    Backfill, Bottleneck, ErrorCount, IncidentSpan, Ledger, Outcome, Percentiles, named_notes,
};
use crate::units::show::{self, optional};

/// The headings of [`achieved`].
pub(super) const ACHIEVED: [Column; 4] =
    [Figures("Rows/s"), Figures("Ack p50"), Figures("Ack p99"), Figures("Sched. p99")];
pub(super) const PASSED: &str = "pass";
pub(super) const FAILED: &str = "FAIL";
const BELOW_ZERO: &str =
    "A table latency below zero means that this machine's clock is ahead of the cloud's.";

pub(super) fn tables(report: &Report, cost: Table) -> Vec<Table> {
    vec![
        overview(report),
        latency(report),
        cost,
        by_table(report),
        volume_by_table(report),
        stages(report),
        incidents(report),
        errors(report),
        checks(&report.findings()),
    ]
}

pub(super) fn overview(report: &Report) -> Table {
    let seconds = report.seconds;
    let rate = report.figures.eps.actual.map(|actual| {
        let target = report.figures.eps.target.filter(|target| *target > 0.0);
        let share = |target| {
            format!(", {} of the target of {}", show::percent(actual / target), show::number(target))
        };
        let mean = if report.stages.len() > 1 { " as the mean of all stages" } else { "" };
        show::rate(actual) + mean + &target.map(share).unwrap_or_default()
    });
    let volume = report.row_bytes().map(|row_bytes| {
        let (written, row) = (report.cost(|table| table.bytes), show::bytes(row_bytes));
        format!("{written} written, {row} a row, with framing and before compression")
    });
    let backfill = report.backfill.map(|Backfill { rows, seconds, .. }| {
        let volume = report.cost(|table| table.backfill.map_or(0, |backfill| backfill.bytes));
        format!("{} in {}; {volume}", ledger(rows), show::seconds(seconds))
    });
    let limits =
        report.each_table().iter().filter_map(|it| Some((it.name(), limited_by(it.figures.bottleneck?))));
    let limits = named_notes(limits, report.each_table().len());
    let warmup = report.workload.plan.warmup_seconds;
    let warmup = if warmup > 0.0 {
        format!(" (the first {} as warm-up)", show::seconds(warmup))
    } else {
        String::new()
    };
    let [setup, send, drain] = [seconds.setup, seconds.send, seconds.drain].map(show::seconds);
    let client = [
        Some(show::counted(report.streams as u64, "stream")),
        report.workload.exactly_once.then(|| "exactly once".to_owned()),
        Some(show::counted(report.reconnects, "reconnect")),
        report.cpu_seconds.map(|seconds| format!("{} of CPU", show::seconds(seconds))),
        Some(format!("seed {}", report.seed)),
    ];
    let rows = [
        ("Failure", report.failure.as_ref().map(|failure| failure.cause.clone())),
        ("Fix", report.failure.as_ref().and_then(|failure| failure.fix.clone())),
        ("Rows", Some(ledger(report.rows))),
        ("Rate", rate),
        ("Bottleneck", (!limits.is_empty()).then(|| limits.join("; "))),
        ("Baseline", report.baseline.clone()),
        ("Volume", volume),
        ("Backfill", backfill),
        ("Time", Some(format!("{setup} setup, {send} sending{warmup}, {drain} drain"))),
        ("Client", Some(client.into_iter().flatten().collect::<Vec<_>>().join(", "))),
        ("Note", report.table_latency_seconds.filter(|table| table.min < 0.0).map(|_| BELOW_ZERO.to_owned())),
    ];
    let known = rows.into_iter().filter_map(|(label, value)| Some((label, value?)));
    Table::labelled("Run", known.chain(report.notes.iter().map(|note| ("Note", note.clone()))))
}

fn ledger(rows: Ledger) -> String {
    let problems = [
        (rows.failed, "failed"),
        (rows.unconfirmed, "unconfirmed"),
        (rows.missed, "missed"),
        (rows.invalid, "invalid"),
        (rows.resent, "resent"),
    ];
    let counts = [(rows.sent, "sent"), (rows.acked, "acked")]
        .into_iter()
        .chain(problems.into_iter().filter(|(count, _)| *count > 0));
    counts.map(|(count, what)| format!("{} {what}", show::count(count))).collect::<Vec<_>>().join(", ")
}

pub(super) fn latency(report: &Report) -> Table {
    let every = |figures: Percentiles| {
        [figures.min, figures.p50, figures.p95, figures.p99, figures.p999, figures.max].map(Some)
    };
    let table = report.table_latency_seconds.map(|table| {
        [Some(table.min), Some(table.p50), Some(table.p95), Some(table.p99), None, Some(table.max)]
            .map(|seconds| seconds.map(|seconds| seconds * 1000.0))
    });
    let rows = [
        ("ack (from sent)", report.figures.latency_ms.ack.map(every)),
        ("scheduled (from due)", report.figures.latency_ms.scheduled.map(every)),
        (if report.tables.len() > 1 { "table (the slowest)" } else { "table (until queryable)" }, table),
    ];
    let row = |(label, figures): (&str, Option<[Option<f64>; 6]>)| {
        Some([label.to_owned()].into_iter().chain(figures?.map(|figure| optional(figure, show::latency))))
    };
    let columns =
        [Words("Latency")].into_iter().chain(["min", "p50", "p95", "p99", "p99.9", "max"].map(Figures));
    Table::new("Latency", columns, rows.into_iter().filter_map(row))
}

fn by_table(report: &Report) -> Table {
    let row = |table: &Report| {
        let [rate, _, ack, scheduled] = achieved(&table.figures);
        let target = optional(table.figures.eps.target, show::number);
        let (name, transport) = (table.name().to_owned(), table.workload.transport.clone());
        // A table has not passed in a run that was cut short, though it may not be the cause.
        let result = match outcome(&report.findings_of(table)) {
            failed if failed == FAILED || table.failure.is_some() => FAILED.to_owned(),
            _ if report.outcome != Outcome::Completed => show::NO_VALUE.to_owned(),
            result => result,
        };
        [name, transport, show::count(table.rows.acked), rate, target, ack, scheduled, result]
    };
    let figures = ["Acked", "Rows/s", "Target", "Ack p99", "Sched. p99"].map(Figures);
    let columns = ["Table", "Transport"].map(Words).into_iter().chain(figures).chain([Words("Result")]);
    Table::new("Tables", columns, report.tables.iter().map(row))
}

fn volume_by_table(report: &Report) -> Table {
    let row = |table: &Report| {
        let backfill = table.backfill.unwrap_or_default();
        [
            table.name().to_owned(),
            show::count(backfill.rows.acked),
            show::count(table.rows.acked.saturating_add(backfill.rows.acked)),
            table.cost(|table| table.bytes.saturating_add(backfill.bytes)).to_string(),
        ]
    };
    let columns = [Words("Table"), Figures("Backfilled"), Figures("All rows"), Words("Written")];
    Table::new("Volume by table", columns, report.tables.iter().map(row))
}

/// Those of each table that has any.
fn stages(report: &Report) -> Table {
    let is_scenario = !report.tables.is_empty();
    let rows = report.each_table().iter().flat_map(|table| {
        let stages = table.workload.plan.stages.iter().zip(&table.stages).enumerate();
        stages.map(move |(index, (plan, stage))| {
            let [from, to] = [plan.from, plan.to].map(show::number);
            let target = if from == to { to } else { format!("{from} to {to}") };
            let bottleneck = stage.figures.bottleneck.map(|cause| cause.to_string()).unwrap_or_default();
            (is_scenario.then(|| table.name().to_owned()).into_iter())
                .chain([(index + 1).to_string(), show::seconds(plan.duration.as_secs_f64()), target])
                .chain(achieved(&stage.figures))
                .chain([show::count(stage.measured.rows.lost()), bottleneck])
        })
    });
    let columns = is_scenario.then_some(Words("Table")).into_iter();
    let columns = columns.chain(["Stage", "Length", "Target"].map(Figures)).chain(ACHIEVED);
    Table::new("Stages", columns.chain([Figures("Lost"), Words("Bottleneck")]), rows)
}

fn incidents(report: &Report) -> Table {
    let row = |incident: &IncidentSpan| {
        let began = match incident.from {
            ..0.0 => format!("{} before the live start", show::seconds(-incident.from)),
            from => format!("at {}", show::clock(from)),
        };
        let lasted = match incident.until > report.seconds.send {
            true => "until the end".to_owned(),
            false => show::seconds(incident.until - incident.from),
        };
        [incident.name.clone(), began, lasted]
    };
    Table::new("Incidents", ["Incident", "Began", "Lasted"].map(Words), report.incidents.iter().map(row))
}

pub(super) fn achieved(figures: &run::Figures) -> [String; 4] {
    let latency = figures.latency_ms;
    [
        optional(figures.eps.actual, show::number),
        optional(latency.ack, |ack| show::latency(ack.p50)),
        optional(latency.ack, |ack| show::latency(ack.p99)),
        optional(latency.scheduled, |scheduled| show::latency(scheduled.p99)),
    ]
}

fn errors(report: &Report) -> Table {
    let is_the_failure =
        |error: &ErrorCount| report.failure.as_ref().is_some_and(|failure| failure.cause == error.cause);
    let others = report.errors.iter().filter(|error| !is_the_failure(error));
    let rows = others.map(|error| [show::count(error.count), cause_and_fix(error)]);
    Table::new("Errors", [Figures("Count"), Words("Error")], rows)
}

/// The user's checks, and any other demand that was not met.
pub(super) fn checks(findings: &[Finding]) -> Table {
    let shown = findings.iter().filter(|finding| finding.requested || !finding.passed());
    let word = |it: &Finding| if it.skipped { "not checked".to_owned() } else { result(it.passed()) };
    let rows = shown.map(|finding| [word(finding), finding.name.clone(), finding.measured.clone()]);
    Table::new("Checks", ["Result", "Check", "Measured"].map(Words), rows)
}

pub(super) fn result(passed: bool) -> String {
    if passed { PASSED } else { FAILED }.to_owned()
}

/// A run or a table that met its demands has passed only if the user asked for a check.
pub(super) fn outcome(findings: &[Finding]) -> String {
    let passed = findings.iter().all(Finding::passed);
    if passed && !findings.iter().any(Finding::is_checked) { "done".to_owned() } else { result(passed) }
}

pub(super) fn limited_by(cause: Bottleneck) -> String {
    format!("{cause} ({})", cause.advice())
}

pub(super) fn cause_and_fix(error: &ErrorCount) -> String {
    match &error.fix {
        Some(fix) => format!("{}. Fix: {fix}", error.cause.trim_end_matches('.')),
        None => error.cause.clone(),
    }
}
