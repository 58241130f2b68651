//! The figure that a check's metric stands for, read from a report.

use super::Report;
use super::check::{Check, Count, Metric, Operator, Statistic, Timing};
use crate::metrics::{Latency, Ledger, Percentiles};
use crate::units::show;

/// The percentiles that the warehouse is asked for, as shares, with their names.
const TABLE_FIGURES: [(f64, &str); 5] =
    [(0.0, "min"), (0.5, "p50"), (0.95, "p95"), (0.99, "p99"), (1.0, "max")];

/// In the unit of the report's own figure; `None` if the run has no data for it.
pub(super) fn measure(report: &Report, check: &Check) -> Option<f64> {
    match check.metric {
        Metric::Eps => report.figures.eps.actual,
        Metric::Count(count) => counted(report, count).map(|count| count as f64),
        Metric::Latency(Timing::Table, statistic) => {
            let is_unknown = |it: &Report| it.measured.rows.acked > 0 && measure(it, check).is_none();
            let is_whole = !report.tables.iter().any(is_unknown);
            let table = report.table_latency_seconds.filter(|table| table.rows > 0 && is_whole)?;
            let Statistic::Quantile(share) = statistic else { return Some(table.avg) };
            Some([table.min, table.p50, table.p95, table.p99, table.max][table_figure(share, check.operator)])
        }
        Metric::Latency(timing, statistic) => {
            let (figures, histogram) = latencies(report, timing)?;
            match (statistic, unanswered(report, timing)) {
                (Statistic::Mean, 0) => histogram.mean(),
                (Statistic::Mean, _) => None,
                (Statistic::Quantile(share), 0) => {
                    listed(figures, share).or_else(|| histogram.quantile(share))
                }
                // A row with no answer is slower than any other, and a percentile that falls on one has no value.
                (Statistic::Quantile(share), unanswered) => {
                    let share = share * (1.0 + unanswered as f64 / figures.count as f64);
                    histogram.quantile(share).filter(|_| share <= 1.0)
                }
            }
        }
    }
}

/// The latencies of the acked rows, if there are any.
pub(super) fn latencies(report: &Report, timing: Timing) -> Option<(Percentiles, &Latency)> {
    let figures = report.figures.latency_ms;
    match figures.scheduled.filter(|_| timing != Timing::Ack) {
        Some(scheduled) => Some((scheduled, &report.measured.scheduled)),
        None => Some((figures.ack?, &report.measured.ack)),
    }
}

/// A percentile that the report states.
fn listed(figures: Percentiles, share: f64) -> Option<f64> {
    let Percentiles { p50, p95, p99, p999, max, .. } = figures;
    let all = [(0.5, p50), (0.95, p95), (0.99, p99), (0.999, p999), (1.0, max)];
    all.into_iter().find(|(listed, _)| *listed == share).map(|(_, figure)| figure)
}

/// The index of the warehouse's figure for a percentile. Between two, it is the one that is harder to pass.
fn table_figure(share: f64, operator: Operator) -> usize {
    match operator {
        Operator::AtLeast | Operator::Over => TABLE_FIGURES.partition_point(|it| it.0 <= share) - 1,
        _ => TABLE_FIGURES.partition_point(|it| it.0 < share),
    }
}

/// The name of the figure that is measured in place of the check's own, if one is.
pub(super) fn stand_in(check: &Check) -> Option<&'static str> {
    let Metric::Latency(Timing::Table, Statistic::Quantile(share)) = check.metric else { return None };
    let (known, name) = TABLE_FIGURES[table_figure(share, check.operator)];
    (known != share).then_some(name)
}

/// The rows that have no place in this latency's histogram because they never got an answer.
pub(super) fn unanswered(report: &Report, timing: Timing) -> u64 {
    let rows = report.measured.rows;
    match timing {
        Timing::Scheduled => rows.unconfirmed.saturating_add(rows.missed),
        Timing::Ack => rows.unconfirmed,
        Timing::Table => 0,
    }
}

/// The rows that a count is of. What went wrong in the warm-up counts, but for falling behind.
fn ledger(report: &Report, count: Count) -> Ledger {
    if count == Count::Missed { report.measured.rows } else { report.rows }
}

fn counted(report: &Report, count: Count) -> Option<u64> {
    let rows = ledger(report, count);
    let amount = match count {
        Count::Missed => rows.missed,
        Count::Lost => rows.lost(),
        // A report of the first release did not count them, and has a rate without the time that it was counted in.
        Count::Resent if report.figures.eps.actual.is_some() && report.figures.eps_counted.is_none() => {
            return None;
        }
        Count::Resent => rows.resent,
        Count::Invalid => rows.invalid,
        Count::Reconnects => report.reconnects,
        Count::Errors => {
            let all = report.errors.iter().fold(0, |all, error| error.count.saturating_add(all));
            all.saturating_sub(report.backfill.map_or(0, |backfill| backfill.errors))
        }
    };
    (rows.sent > 0 || amount > 0).then_some(amount)
}

/// What a percentage of this metric is a share of.
pub(super) fn whole(report: &Report, metric: Metric) -> Option<f64> {
    match metric {
        Metric::Eps => report.figures.eps.target,
        Metric::Count(count) => Some(ledger(report, count).sent as f64 + unsent(report, count) as f64),
        Metric::Latency(..) => None,
    }
}

/// The rows of a count that were never sent, and so add to the whole that it is a share of.
pub(super) fn unsent(report: &Report, count: Count) -> u64 {
    counted(report, count).filter(|_| matches!(count, Count::Missed | Count::Invalid)).unwrap_or(0)
}

pub(super) fn in_words(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Latency(Timing::Table, _) => show::latency(value * 1000.0),
        Metric::Latency(..) => show::latency(value),
        Metric::Eps => show::rate(value),
        Metric::Count(Count::Errors) => show::counted(value as u64, "error"),
        Metric::Count(Count::Reconnects) => show::counted(value as u64, "reconnect"),
        Metric::Count(_) => show::counted(value as u64, "row"),
    }
}
