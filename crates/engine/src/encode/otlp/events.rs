//! The columns of a batch of events, and the OTLP message that each row becomes.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrowPrimitiveType, Float64Array, Int64Array, LargeStringArray, ListArray, RecordBatch,
    StructArray,
};
use opentelemetry_proto::tonic::logs::v1::SeverityNumber;
use opentelemetry_proto::tonic::metrics::v1::AggregationTemporality;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use zerobus_feeder_schema::otel::Signal;

use super::message::Message;

pub struct EventColumns<'a> {
    signal: &'a LargeStringArray,
    time: &'a Int64Array,
    service: &'a LargeStringArray,
    resource: AttributeColumns<'a>,
    name: &'a LargeStringArray,
    kind: &'a LargeStringArray,
    trace_id: &'a LargeStringArray,
    span_id: &'a LargeStringArray,
    parent_span_id: &'a LargeStringArray,
    duration: &'a Int64Array,
    error: &'a LargeStringArray,
    severity: &'a LargeStringArray,
    body: &'a LargeStringArray,
    unit: &'a LargeStringArray,
    value: &'a Float64Array,
    bucket_counts: &'a ListArray,
    explicit_bounds: &'a ListArray,
    attributes: AttributeColumns<'a>,
}

impl<'a> EventColumns<'a> {
    pub fn of(batch: &'a RecordBatch) -> Self {
        Self {
            signal: batch["signal"].as_string(),
            time: batch["time_unix_nano"].as_primitive(),
            service: batch["resource"].as_struct().column(0).as_string(),
            resource: AttributeColumns::of(batch["resource"].as_struct()),
            name: batch["name"].as_string(),
            kind: batch["kind"].as_string(),
            trace_id: batch["trace_id"].as_string(),
            span_id: batch["span_id"].as_string(),
            parent_span_id: batch["parent_span_id"].as_string(),
            duration: batch["duration_nanos"].as_primitive(),
            error: batch["error"].as_string(),
            severity: batch["severity"].as_string(),
            body: batch["body"].as_string(),
            unit: batch["unit"].as_string(),
            value: batch["value"].as_primitive(),
            bucket_counts: batch["bucket_counts"].as_list(),
            explicit_bounds: batch["explicit_bounds"].as_list(),
            attributes: AttributeColumns::of(batch["attributes"].as_struct()),
        }
    }

    pub fn is(&self, signal: Signal, row: usize) -> bool {
        self.signal.value(row) == signal.name()
    }

    /// Groups rows by their resource. There are only a few, so a linear search beats hashing.
    pub fn by_resource(&self, rows: &[u32]) -> impl Iterator<Item = Vec<usize>> {
        let mut groups: Vec<(&str, Vec<usize>)> = Vec::new();
        for row in rows.iter().map(|&row| row as usize) {
            let service = self.service.value(row);
            match groups.iter_mut().find(|(known, _)| *known == service) {
                Some((_, rows)) => rows.push(row),
                None => groups.push((service, vec![row])),
            }
        }
        groups.into_iter().map(|(_, rows)| rows)
    }

    pub fn put_resource(&self, row: usize, resource: &mut Message) {
        self.resource.put(1, row, resource);
    }

    pub fn put_span(&self, row: usize, span: &mut Message) {
        let kind = match self.kind.value(row) {
            "client" => SpanKind::Client,
            "producer" => SpanKind::Producer,
            _ => SpanKind::Server,
        };
        span.bytes_from_hex(1, self.trace_id.value(row));
        span.bytes_from_hex(2, self.span_id.value(row));
        if self.parent_span_id.is_valid(row) {
            span.bytes_from_hex(4, self.parent_span_id.value(row));
        }
        span.bytes(5, self.name.value(row));
        span.varint(6, kind as u64);
        span.fixed(7, self.time(row, 0));
        span.fixed(8, self.time(row, self.duration.value(row)));
        self.attributes.put(9, row, span);
        if self.error.is_valid(row) {
            span.nested(15, |status| {
                status.bytes(2, self.error.value(row));
                status.varint(3, StatusCode::Error as u64);
            });
        }
    }

    pub fn put_log(&self, row: usize, log: &mut Message) {
        let severity = match self.severity.value(row) {
            "DEBUG" => SeverityNumber::Debug,
            "WARN" => SeverityNumber::Warn,
            "ERROR" => SeverityNumber::Error,
            _ => SeverityNumber::Info,
        };
        log.fixed(1, self.time(row, 0));
        log.varint(2, severity as u64);
        log.bytes(3, self.severity.value(row));
        log.nested(5, |body| body.bytes(1, self.body.value(row)));
        self.attributes.put(6, row, log);
        log.bytes_from_hex(9, self.trace_id.value(row));
        log.bytes_from_hex(10, self.span_id.value(row));
        // When it was observed.
        log.fixed(11, self.time(row, 0));
    }

    pub fn put_metric(&self, row: usize, metric: &mut Message) {
        metric.bytes(1, self.name.value(row));
        metric.bytes(3, self.unit.value(row));
        match self.kind.value(row) {
            "histogram" => metric.nested(9, |histogram| {
                histogram.nested(1, |point| self.put_histogram_point(row, point));
                histogram.varint(2, AggregationTemporality::Delta as u64);
            }),
            "sum" => metric.nested(7, |sum| {
                sum.nested(1, |point| self.put_number_point(row, point));
                sum.varint(2, AggregationTemporality::Delta as u64);
                // It is monotonic.
                sum.varint(3, 1);
            }),
            _ => metric.nested(5, |gauge| gauge.nested(1, |point| self.put_number_point(row, point))),
        }
    }

    fn put_number_point(&self, row: usize, point: &mut Message) {
        self.put_interval(row, point);
        point.fixed(4, self.value.value(row).to_bits());
        self.attributes.put(7, row, point);
    }

    fn put_histogram_point(&self, row: usize, point: &mut Message) {
        let counts = list::<Int64Type>(self.bucket_counts, row).iter().map(|&count| count as u64);
        self.put_interval(row, point);
        point.fixed(4, counts.clone().sum());
        point.fixed(5, self.value.value(row).to_bits());
        point.packed_fixed(6, counts);
        point.packed_fixed(
            7,
            list::<Float64Type>(self.explicit_bounds, row).iter().map(|bound| bound.to_bits()),
        );
        self.attributes.put(9, row, point);
    }

    fn put_interval(&self, row: usize, point: &mut Message) {
        if self.duration.is_valid(row) {
            point.fixed(2, self.time(row, -self.duration.value(row)));
        }
        point.fixed(3, self.time(row, 0));
    }

    /// The row's time plus `offset`, but not before 1970, where OTLP has no times.
    fn time(&self, row: usize, offset: i64) -> u64 {
        self.time.value(row).saturating_add(offset).max(0) as u64
    }
}

fn list<T: ArrowPrimitiveType>(lists: &ListArray, row: usize) -> &[T::Native] {
    &lists.values().as_primitive::<T>().values()
        [lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize]
}

struct AttributeColumns<'a> {
    texts: Vec<(&'a str, &'a LargeStringArray)>,
    integers: Vec<(&'a str, &'a Int64Array)>,
}

impl<'a> AttributeColumns<'a> {
    fn of(object: &'a StructArray) -> Self {
        let columns = || object.fields().iter().map(|field| field.name().as_str()).zip(object.columns());
        Self {
            texts: columns().filter_map(|(key, column)| Some((key, column.as_string_opt()?))).collect(),
            integers: columns().filter_map(|(key, column)| Some((key, column.as_primitive_opt()?))).collect(),
        }
    }

    fn put(&self, field: u32, row: usize, owner: &mut Message) {
        for (key, texts) in self.texts.iter().filter(|(_, texts)| texts.is_valid(row)) {
            put_attribute(owner, field, key, |value| value.bytes(1, texts.value(row)));
        }
        for (key, integers) in self.integers.iter().filter(|(_, integers)| integers.is_valid(row)) {
            put_attribute(owner, field, key, |value| value.varint(3, integers.value(row) as u64));
        }
    }
}

fn put_attribute(owner: &mut Message, field: u32, key: &str, value: impl FnOnce(&mut Message)) {
    owner.nested(field, |attribute| {
        attribute.bytes(1, key);
        attribute.nested(2, value);
    });
}
