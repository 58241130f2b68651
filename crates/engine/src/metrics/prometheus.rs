//! The feeds' totals in Prometheus' text format.

use std::fmt::{self, Display, Formatter};

use super::totals::Totals;
use super::{Latency, Tally};

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const PREFIX: &str = "zerobus_feeder_";
/// In milliseconds. They lie closest around the time that an ack usually takes.
const BUCKETS: [f64; 23] = [
    5.0, 10.0, 25.0, 50.0, 75.0, 100.0, 125.0, 150.0, 175.0, 200.0, 250.0, 300.0, 400.0, 500.0, 750.0, 1e3,
    1.5e3, 2.5e3, 5e3, 10e3, 30e3, 60e3, 120e3,
];

/// A metric's name, its help, and how it is read.
type Family<Read> = (&'static str, &'static str, Read);
type Counter = fn(&Totals) -> u64;
type Gauge = fn(&Totals) -> Option<f64>;
type Histogram = fn(&Tally) -> &Latency;

const COUNTERS: [Family<Counter>; 9] = [
    ("rows_sent_total", "Rows handed to the transport, each counted once.", |it| it.rows.sent),
    ("rows_acked_total", "Rows that the server acknowledged.", |it| it.rows.acked),
    ("rows_failed_total", "Rows that the server refused.", |it| it.rows.failed),
    ("rows_unconfirmed_total", "Rows that had no answer when their feed ended.", |it| it.rows.unconfirmed),
    ("rows_missed_total", "Rows that came due and were never sent.", |it| it.rows.missed),
    ("rows_invalid_total", "Rows that did not fit the table.", |it| it.rows.invalid),
    ("rows_resent_total", "Rows that were sent again, counted each time.", |it| it.rows.resent),
    ("acked_bytes_total", "Bytes of the acknowledged requests, before compression.", |it| it.bytes),
    ("reconnects_total", "Times that a stream got going again after its connection ended.", |it| {
        it.reconnects
    }),
];
const GAUGES: [Family<Gauge>; 4] = [
    ("target_rows_per_second", "The rate that is due now.", |it| it.target_rate),
    ("rows_in_flight", "Rows that were sent and have no answer yet.", |it| Some(it.rows.in_flight() as f64)),
    ("in_flight_bytes", "Bytes that were sent and have no answer yet.", |it| Some(it.in_flight_bytes as f64)),
    ("streams", "Streams that the feed sends on.", |it| Some(it.streams as f64)),
];
const HISTOGRAMS: [Family<Histogram>; 2] = [
    ("ack_latency_seconds", "Time from sending a row to its acknowledgment.", |it| &it.ack),
    ("scheduled_latency_seconds", "Time from when a row was due to its acknowledgment.", |it| &it.scheduled),
];

/// What tells one feed's series from another's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Labels {
    pub table: String,
    pub transport: String,
    pub is_emulated: bool,
}

/// The reply to a scrape.
pub(super) struct Exposition(pub Vec<(Labels, Totals)>);

impl Display for Labels {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let table = self.table.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        write!(out, "table=\"{table}\",transport=\"{}\"", self.transport)
    }
}

impl Display for Exposition {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let name = heading(out, "build_info", "gauge", "Always 1, with the feeder's version.")?;
        writeln!(out, "{name}{{version=\"{}\"}} 1", env!("CARGO_PKG_VERSION"))?;
        let name = heading(out, "emulated", "gauge", "1 if the target is the emulator, and else 0.")?;
        for (labels, _) in &self.0 {
            writeln!(out, "{name}{{{labels}}} {}", u8::from(labels.is_emulated))?;
        }
        for (name, help, read) in COUNTERS {
            let name = heading(out, name, "counter", help)?;
            for (labels, totals) in &self.0 {
                writeln!(out, "{name}{{{labels}}} {}", read(totals))?;
            }
        }
        let name = heading(out, "errors_total", "counter", "Errors, also those that a retry mended.")?;
        for (labels, totals) in &self.0 {
            for (kind, count) in totals.errors.named() {
                writeln!(out, "{name}{{{labels},kind=\"{kind}\"}} {count}")?;
            }
        }
        for (name, help, read) in GAUGES {
            let name = heading(out, name, "gauge", help)?;
            for (labels, value) in self.0.iter().filter_map(|(labels, it)| Some((labels, read(it)?))) {
                writeln!(out, "{name}{{{labels}}} {value}")?;
            }
        }
        let help = "Time until a row can be queried, by the warehouse's latest answer.";
        let name = heading(out, "table_latency_seconds", "gauge", help)?;
        for (labels, it) in self.0.iter().filter_map(|(labels, it)| Some((labels, it.table_latency?))) {
            for (statistic, seconds) in [("p50", it.p50), ("p95", it.p95), ("p99", it.p99), ("max", it.max)] {
                writeln!(out, "{name}{{{labels},statistic=\"{statistic}\"}} {seconds}")?;
            }
        }
        for (name, help, read) in HISTOGRAMS {
            let name = heading(out, name, "histogram", help)?;
            for (labels, totals) in &self.0 {
                histogram(out, &name, labels, &Vec::from_iter(totals.tallies.iter().map(|it| read(it))))?;
            }
        }
        Ok(())
    }
}

/// Begins a metric, and returns its full name.
fn heading(out: &mut Formatter, name: &str, kind: &str, help: &str) -> Result<String, fmt::Error> {
    let name = format!("{PREFIX}{name}");
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}").map(|()| name)
}

fn histogram(out: &mut Formatter, name: &str, labels: &Labels, parts: &[&Latency]) -> fmt::Result {
    let (mut counts, mut sum) = ([0; BUCKETS.len() + 1], 0.0);
    for (millis, rows) in parts.iter().flat_map(|part| part.buckets()) {
        counts[BUCKETS.partition_point(|bound| *bound < millis)] += rows;
        sum += millis * rows as f64;
    }
    let mut rows = 0;
    for (index, count) in counts.into_iter().enumerate() {
        rows += count;
        let bound = BUCKETS.get(index).map_or("+Inf".to_owned(), |millis| (millis / 1000.0).to_string());
        writeln!(out, "{name}_bucket{{{labels},le=\"{bound}\"}} {rows}")?;
    }
    writeln!(out, "{name}_sum{{{labels}}} {:.6}\n{name}_count{{{labels}}} {rows}", sum / 1000.0)
}
