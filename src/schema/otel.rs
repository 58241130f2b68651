//! The three tables that OTLP fills, in version 2 of their layout.

use super::TableName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    Spans,
    Logs,
    Metrics,
}

impl Signal {
    pub const ALL: [Signal; 3] = [Signal::Spans, Signal::Logs, Signal::Metrics];

    pub fn table(self, prefix: &TableName) -> TableName {
        prefix.with_suffix(match self {
            Signal::Spans => "_otel_spans",
            Signal::Logs => "_otel_logs",
            Signal::Metrics => "_otel_metrics",
        })
    }
}
