//! Flattens an export into its events, and finds what is wrong with each.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{
    HistogramDataPoint, Metric, NumberDataPoint, number_data_point,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use serde_json::{Value, json};

const TRACE_ID_BYTES: usize = 16;
const SPAN_ID_BYTES: usize = 8;

/// A span, a log record or a data point.
pub struct Event<'a> {
    pub time_nanos: u64,
    pub problem: Option<&'static str>,
    /// Its main columns, built only when rows are recorded.
    pub row: &'a dyn Fn() -> Value,
}

pub trait ExportRequest: Message + Default + Send + 'static {
    const TABLE_SUFFIX: &str;

    fn each_event(&self, visit: &mut dyn FnMut(Event));
}

impl ExportRequest for ExportTraceServiceRequest {
    const TABLE_SUFFIX: &str = "_otel_spans";

    fn each_event(&self, visit: &mut dyn FnMut(Event)) {
        for group in &self.resource_spans {
            for span in group.scope_spans.iter().flat_map(|scope| &scope.spans) {
                let well_formed = is_id(&span.trace_id, TRACE_ID_BYTES)
                    && is_id(&span.span_id, SPAN_ID_BYTES)
                    && is_optional_id(&span.parent_span_id, SPAN_ID_BYTES);
                let is_reversed = span.end_time_unix_nano < span.start_time_unix_nano;
                let problem = (!well_formed).then_some("a span has a malformed id");
                let problem = problem.or(is_reversed.then_some("a span ends before it starts"));
                let row = || {
                    json!({
                        "service_name": service_name(&group.resource),
                        "trace_id": hex(&span.trace_id),
                        "span_id": hex(&span.span_id),
                        "parent_span_id": hex(&span.parent_span_id),
                        "name": span.name,
                        "start_time_unix_nano": span.start_time_unix_nano,
                        "end_time_unix_nano": span.end_time_unix_nano,
                        "attributes": attributes(&span.attributes),
                    })
                };
                visit(Event { time_nanos: span.start_time_unix_nano, problem, row: &row });
            }
        }
    }
}

impl ExportRequest for ExportLogsServiceRequest {
    const TABLE_SUFFIX: &str = "_otel_logs";

    fn each_event(&self, visit: &mut dyn FnMut(Event)) {
        for group in &self.resource_logs {
            for log in group.scope_logs.iter().flat_map(|scope| &scope.log_records) {
                let well_formed = is_optional_id(&log.trace_id, TRACE_ID_BYTES)
                    && is_optional_id(&log.span_id, SPAN_ID_BYTES);
                let problem = (!well_formed).then_some("a log record has a malformed id");
                let row = || {
                    json!({
                        "service_name": service_name(&group.resource),
                        "trace_id": hex(&log.trace_id),
                        "span_id": hex(&log.span_id),
                        "time_unix_nano": log.time_unix_nano,
                        "severity_text": log.severity_text,
                        "body": to_json(log.body.as_ref()),
                        "attributes": attributes(&log.attributes),
                    })
                };
                visit(Event { time_nanos: log.time_unix_nano, problem, row: &row });
            }
        }
    }
}

impl ExportRequest for ExportMetricsServiceRequest {
    const TABLE_SUFFIX: &str = "_otel_metrics";

    fn each_event(&self, visit: &mut dyn FnMut(Event)) {
        for group in &self.resource_metrics {
            for metric in group.scope_metrics.iter().flat_map(|scope| &scope.metrics) {
                each_point(metric, &mut |kind, time_nanos, labels, (field, value), problem| {
                    let row = || {
                        json!({
                            "service_name": service_name(&group.resource),
                            "time_unix_nano": time_nanos,
                            "name": metric.name,
                            "metric_type": kind,
                            kind: {field: value, "attributes": attributes(labels)},
                        })
                    };
                    visit(Event { time_nanos, problem, row: &row });
                });
            }
        }
    }
}

/// Takes a data point's kind, time, attributes, the name and value of its main field, and its problem.
type VisitPoint<'a> = dyn FnMut(&str, u64, &[KeyValue], (&str, Option<f64>), Option<&'static str>) + 'a;

fn each_point(metric: &Metric, visit: &mut VisitPoint) {
    let mut number = |kind, point: &NumberDataPoint| {
        let value = point.value.map(|value| match value {
            number_data_point::Value::AsDouble(value) => value,
            number_data_point::Value::AsInt(value) => value as f64,
        });
        let problem = value.is_none().then_some("a data point has no value");
        visit(kind, point.time_unix_nano, &point.attributes, ("value", value), problem);
    };
    match &metric.data {
        Some(Data::Gauge(gauge)) => gauge.data_points.iter().for_each(|point| number("gauge", point)),
        Some(Data::Sum(sum)) => sum.data_points.iter().for_each(|point| number("sum", point)),
        Some(Data::Histogram(histogram)) => histogram.data_points.iter().for_each(|point| {
            let problem = histogram_problem(point);
            visit("histogram", point.time_unix_nano, &point.attributes, ("sum", point.sum), problem);
        }),
        Some(Data::ExponentialHistogram(histogram)) => histogram.data_points.iter().for_each(|point| {
            visit("exponential_histogram", point.time_unix_nano, &point.attributes, ("sum", point.sum), None);
        }),
        Some(Data::Summary(summary)) => summary.data_points.iter().for_each(|point| {
            visit("summary", point.time_unix_nano, &point.attributes, ("sum", Some(point.sum)), None);
        }),
        None => {}
    }
}

fn histogram_problem(point: &HistogramDataPoint) -> Option<&'static str> {
    let buckets = &point.bucket_counts;
    let total = buckets.iter().try_fold(0u64, |total, count| total.checked_add(*count));
    let consistent = buckets.len() == point.explicit_bounds.len() + 1 && total == Some(point.count);
    (!buckets.is_empty() && !consistent).then_some("a histogram's buckets do not match its bounds and count")
}

fn is_id(id: &[u8], length: usize) -> bool {
    id.len() == length && id.iter().any(|byte| *byte != 0)
}

fn is_optional_id(id: &[u8], length: usize) -> bool {
    id.is_empty() || id.len() == length
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn service_name(resource: &Option<Resource>) -> Value {
    let mut pairs = resource.iter().flat_map(|resource| &resource.attributes);
    to_json(pairs.find(|pair| pair.key == "service.name").and_then(|pair| pair.value.as_ref()))
}

fn attributes(pairs: &[KeyValue]) -> Value {
    pairs.iter().map(|pair| (pair.key.as_str(), to_json(pair.value.as_ref()))).collect()
}

fn to_json(value: Option<&AnyValue>) -> Value {
    match value.and_then(|value| value.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => json!(text),
        Some(any_value::Value::BoolValue(flag)) => json!(flag),
        Some(any_value::Value::IntValue(number)) => json!(number),
        Some(any_value::Value::DoubleValue(number)) => json!(number),
        Some(any_value::Value::BytesValue(bytes)) => json!(hex(bytes)),
        Some(any_value::Value::ArrayValue(array)) => array.values.iter().map(Some).map(to_json).collect(),
        Some(any_value::Value::KvlistValue(list)) => attributes(&list.values),
        _ => Value::Null,
    }
}
