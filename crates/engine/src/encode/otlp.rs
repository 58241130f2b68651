//! Telemetry events as OTLP export requests, written straight in the wire format.
//!
//! The field numbers are those of the OpenTelemetry protocol, version 1.

mod events;
mod message;

use arrow_array::RecordBatch;
use bytes::Bytes;
use events::EventColumns;
use message::Message;
use zerobus_feeder_base::PROGRAM;
use zerobus_feeder_schema::otel::Signal;

/// A generous guess, so that a request's buffer seldom has to grow.
const EVENT_BYTES: usize = 192;

/// One request. All its events are of one signal, since each signal has a table of its own.
pub struct Export {
    pub signal: Signal,
    /// A whole `ExportTraceServiceRequest`, `ExportLogsServiceRequest` or `ExportMetricsServiceRequest`.
    pub body: Bytes,
    /// Where its events are in the batch, in rising order.
    pub rows: Vec<u32>,
}

/// Encodes a batch with these columns:
///
/// | Column | Holds |
/// |---|---|
/// | `signal` | `spans`, `logs` or `metrics` |
/// | `time_unix_nano` | a span's start; the time of a log record or a data point |
/// | `resource`, `attributes` | structs of strings and integers; a resource's first field identifies it |
/// | `name`, `kind` | of a span (`server`, `client`, `producer`) or a metric (`gauge`, `sum`, `histogram`) |
/// | `trace_id`, `span_id`, `parent_span_id` | hexadecimal |
/// | `duration_nanos` | a span's length; how far back a sum or a histogram reaches |
/// | `error` | why a span failed |
/// | `severity`, `body` | of a log record |
/// | `unit`, `value`, `bucket_counts`, `explicit_bounds` | of a data point; a histogram's value is its sum |
pub fn otlp_exports(batch: &RecordBatch, max_events_per_request: usize) -> Vec<Export> {
    let events = EventColumns::of(batch);
    let mut exports = Vec::new();
    for signal in Signal::ALL {
        let rows: Vec<u32> =
            (0..batch.num_rows() as u32).filter(|&row| events.is(signal, row as usize)).collect();
        exports.extend(rows.chunks(max_events_per_request.max(1)).map(|rows| Export {
            signal,
            body: request(&events, signal, rows),
            rows: rows.to_vec(),
        }));
    }
    exports
}

/// Encodes one request. All three kinds hold resources, each with one scope, which holds the events.
fn request(events: &EventColumns, signal: Signal, rows: &[u32]) -> Bytes {
    let mut request = Message(Vec::with_capacity((rows.len() + 1) * EVENT_BYTES));
    for rows in events.by_resource(rows) {
        request.nested(1, |group| {
            group.nested(1, |resource| events.put_resource(rows[0], resource));
            group.nested(2, |scoped| {
                scoped.nested(1, |scope| {
                    scope.bytes(1, PROGRAM);
                    scope.bytes(2, env!("CARGO_PKG_VERSION"));
                });
                for &row in &rows {
                    scoped.nested(2, |event| match signal {
                        Signal::Spans => events.put_span(row, event),
                        Signal::Logs => events.put_log(row, event),
                        Signal::Metrics => events.put_metric(row, event),
                    });
                }
            });
        });
    }
    request.0.into()
}
