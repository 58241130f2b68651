//! The OTLP events, read back with the protocol's own generated types.

use std::collections::{HashMap, HashSet};

use arrow_array::RecordBatch;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, Metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use serde_json::{Value, json};
use zerobus_feeder::encode::{Export, otlp_exports};
use zerobus_feeder::schema::otel::Signal;
use zerobus_feeder::source::{Generate, Rows, Telemetry};

use super::{NOW, column};

/// A second passes between traces.
fn events(first: u64, step: u64, count: u64) -> RecordBatch {
    let telemetry = Telemetry::new(7);
    let events_per_trace = telemetry.shared_time().unwrap().rows;
    let time = |index| NOW + ((first + index * step) / events_per_trace * 1_000_000) as i64;
    telemetry.generate(&Rows::stepped(first, step, (0..count).map(time).collect()))
}

/// Each event with its service.
#[derive(Default)]
struct Received {
    spans: Vec<(Value, Span)>,
    logs: Vec<(Value, LogRecord)>,
    metrics: Vec<(Value, Metric)>,
}

impl Received {
    fn from(exports: &[Export]) -> Self {
        fn add<T>(all: &mut Vec<(Value, T)>, resource: Option<Resource>, events: impl Iterator<Item = T>) {
            let service = attributes(&resource.unwrap().attributes)["service.name"].clone();
            all.extend(events.map(|event| (service.clone(), event)));
        }
        let mut received = Self::default();
        for export in exports {
            match export.signal {
                Signal::Spans => {
                    for group in exactly::<ExportTraceServiceRequest>(export).resource_spans {
                        add(
                            &mut received.spans,
                            group.resource,
                            group.scope_spans.into_iter().flat_map(|scope| scope.spans),
                        );
                    }
                }
                Signal::Logs => {
                    for group in exactly::<ExportLogsServiceRequest>(export).resource_logs {
                        add(
                            &mut received.logs,
                            group.resource,
                            group.scope_logs.into_iter().flat_map(|scope| scope.log_records),
                        );
                    }
                }
                Signal::Metrics => {
                    for group in exactly::<ExportMetricsServiceRequest>(export).resource_metrics {
                        add(
                            &mut received.metrics,
                            group.resource,
                            group.scope_metrics.into_iter().flat_map(|scope| scope.metrics),
                        );
                    }
                }
            }
        }
        received
    }

    fn of_first(count: u64) -> Self {
        Self::from(&otlp_exports(&events(0, 1, count), 400))
    }
}

/// A field with a wrong number would be skipped, and be missing from the length.
fn exactly<T: Message + Default>(export: &Export) -> T {
    let request = T::decode(export.body.clone()).unwrap();
    assert_eq!(request.encoded_len(), export.body.len());
    request
}

fn plain(value: &Option<AnyValue>) -> Value {
    match value.clone().unwrap().value.unwrap() {
        any_value::Value::StringValue(text) => text.into(),
        any_value::Value::IntValue(integer) => integer.into(),
        other => panic!("{other:?}"),
    }
}

fn attributes(pairs: &[KeyValue]) -> Value {
    pairs.iter().map(|pair| (pair.key.clone(), plain(&pair.value))).collect()
}

fn has_failed(span: &Span) -> bool {
    span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error)
}

#[test]
fn each_three_events_are_one_of_each_signal_and_each_shard_gets_thirds() {
    let signals = column(&events(0, 1, 300), "signal");
    assert!(signals.chunks(3).all(|triple| triple.iter().collect::<HashSet<_>>().len() == 3));
    for shards in [2, 3, 4, 6, 9, 15, 64] {
        for shard in [0, shards - 1] {
            for export in otlp_exports(&events(shard, shards, 900), 900) {
                assert!(
                    export.rows.len().abs_diff(300) <= 15,
                    "{} of shard {shard}/{shards}",
                    export.rows.len()
                );
            }
        }
    }
}

#[test]
fn an_event_is_the_same_in_any_batch_and_shard() {
    let (whole, shard) = (events(0, 1, 300), events(2, 7, 40));
    for row in 0..40 {
        assert_eq!(shard.slice(row, 1), whole.slice(2 + 7 * row, 1));
    }
}

#[test]
fn each_event_is_in_one_request_that_says_so() {
    let exports = otlp_exports(&events(5, 1, 100), 10);
    let mut rows: Vec<u32> = exports.iter().flat_map(|export| export.rows.clone()).collect();
    rows.sort();
    assert_eq!(rows, (0..100).collect::<Vec<_>>());
    for export in exports.chunks(1) {
        let Received { spans, logs, metrics } = Received::from(export);
        assert_eq!(spans.len() + logs.len() + metrics.len(), export[0].rows.len());
        assert!(export[0].rows.len() <= 10);
    }
}

#[test]
fn the_wire_says_what_the_preview_shows() {
    let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let batch = events(0, 1, 600);
    for export in otlp_exports(&batch, 1).chunks(1) {
        let row = batch.slice(export[0].rows[0] as usize, 1);
        let shown =
            |names: &str| names.split(' ').map(|name| column(&row, name).remove(0)).collect::<Value>();
        let Received { spans, logs, metrics } = Received::from(export);
        for (_, span) in spans {
            let (start, kind) = (span.start_time_unix_nano, span.kind().as_str_name()[10..].to_lowercase());
            let (ids, attributes) = ([hex(&span.trace_id), hex(&span.span_id)], attributes(&span.attributes));
            let error = span.status.map(|status| status.message);
            let sent = json!([
                ids[0],
                ids[1],
                span.name,
                kind,
                start,
                span.end_time_unix_nano - start,
                error,
                attributes
            ]);
            assert_eq!(
                sent,
                shown("trace_id span_id name kind time_unix_nano duration_nanos error attributes")
            );
        }
        for (_, log) in logs {
            assert!(log.severity_number().as_str_name().ends_with(&log.severity_text));
            let sent =
                json!([log.time_unix_nano, log.severity_text, plain(&log.body), attributes(&log.attributes)]);
            assert_eq!(sent, shown("time_unix_nano severity body attributes"));
        }
        for (_, metric) in metrics {
            let (kind, time, value) = point(&metric);
            assert_eq!(
                json!([metric.name, metric.unit, kind, time, value]),
                shown("name unit kind time_unix_nano value")
            );
        }
    }
}

/// The kind, time and value of a metric's one data point, which is checked to be consistent.
fn point(metric: &Metric) -> (&'static str, u64, f64) {
    let (kind, point) = match metric.data.as_ref().unwrap() {
        Data::Gauge(gauge) => ("gauge", &gauge.data_points[0]),
        Data::Sum(sum) => {
            assert!(sum.is_monotonic && sum.aggregation_temporality() == AggregationTemporality::Delta);
            assert!(
                (1..sum.data_points[0].time_unix_nano).contains(&sum.data_points[0].start_time_unix_nano)
            );
            ("sum", &sum.data_points[0])
        }
        Data::Histogram(histogram) => {
            let point = &histogram.data_points[0];
            assert_eq!(histogram.aggregation_temporality(), AggregationTemporality::Delta);
            assert_eq!(point.count, point.bucket_counts.iter().sum::<u64>());
            assert!(
                point.explicit_bounds.is_sorted()
                    && point.explicit_bounds.len() + 1 == point.bucket_counts.len()
            );
            return ("histogram", point.time_unix_nano, point.sum.unwrap());
        }
        other => panic!("{other:?}"),
    };
    let Some(number_data_point::Value::AsDouble(value)) = point.value else { panic!("{point:?}") };
    (kind, point.time_unix_nano, value)
}

#[test]
fn children_and_logs_lie_inside_their_span_and_failures_reach_the_root() {
    let Received { spans, logs, .. } = Received::of_first(6_000);
    let by_id: HashMap<_, _> =
        spans.iter().map(|(_, span)| ((&span.trace_id, &span.span_id), span)).collect();
    let covers = |span: &Span, time| (span.start_time_unix_nano..=span.end_time_unix_nano).contains(&time);
    let children: Vec<_> = by_id.values().filter(|span| !span.parent_span_id.is_empty()).collect();
    assert_eq!((by_id.len(), children.len()), (2_000, 1_600));
    for child in children {
        let parent = by_id[&(&child.trace_id, &child.parent_span_id)];
        assert!(covers(parent, child.start_time_unix_nano) && covers(parent, child.end_time_unix_nano));
        assert!(has_failed(parent) || !has_failed(child));
    }
    for (_, log) in &logs {
        let span = by_id[&(&log.trace_id, &log.span_id)];
        assert!(covers(span, log.time_unix_nano));
        assert_eq!(log.severity_text == "ERROR", has_failed(span));
    }
}

#[test]
fn the_telemetry_is_that_of_a_small_system_that_mostly_works() {
    let Received { spans, logs, metrics } = Received::of_first(6_000);
    assert_eq!(spans.iter().map(|(service, _)| service).collect::<HashSet<_>>().len(), 6);
    assert_eq!(logs.iter().map(|(_, log)| &log.severity_text).collect::<HashSet<_>>().len(), 4);
    assert_eq!(metrics.iter().map(|(_, metric)| point(metric).0).collect::<HashSet<_>>().len(), 3);
    let points = metrics.iter().map(|(service, metric)| (service, &metric.name, point(metric).1));
    assert_eq!(points.collect::<HashSet<_>>().len(), metrics.len(), "a series has two points at one time");
    assert!((5..100).contains(&spans.iter().filter(|(_, span)| has_failed(span)).count()));
}

#[test]
fn the_first_events_carry_the_time_of_the_row_in_nanoseconds() {
    let Received { spans, logs, metrics } = Received::of_first(3);
    let times = [spans[0].1.start_time_unix_nano, logs[0].1.time_unix_nano, point(&metrics[0].1).1];
    assert_eq!(times, [1_767_225_600_123_456_000; 3]);
}
