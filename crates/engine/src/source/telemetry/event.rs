//! One span, log record or data point, and the columns that a batch of them has.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int64Type, LargeUtf8Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, LargeStringArray, ListArray, PrimitiveArray, RecordBatch, StructArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Fields};
use zerobus_feeder_schema::otel::Signal;

use super::shop::ShopService;
use crate::buffers::Records;

pub const BUCKETS: usize = 9;
/// The upper bounds of a histogram's buckets, in milliseconds. The last bucket has none.
const BOUNDS: [f64; BUCKETS - 1] = [5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1000.0];

type Text = Option<&'static str>;

/// One row of a telemetry batch. `otlp_exports` documents what each column means.
#[derive(Default)]
pub struct ShopEvent {
    pub signal: Option<Signal>,
    pub service: Option<&'static ShopService>,
    pub time_unix_nano: i64,
    pub name: Text,
    pub kind: Text,
    pub trace_id: Option<[u64; 2]>,
    pub span_id: Option<[u64; 1]>,
    pub parent_span_id: Option<[u64; 1]>,
    pub duration_nanos: Option<i64>,
    pub error: Text,
    pub severity: Text,
    pub body: Text,
    pub unit: Text,
    pub value: Option<f64>,
    pub bucket_counts: Option<[i64; BUCKETS]>,
    // The attributes.
    pub method: Text,
    pub route: Text,
    pub status: Option<i64>,
    pub rpc_system: Text,
    pub database: Text,
    pub messaging_system: Text,
    pub customer: Option<i64>,
}

impl ShopEvent {
    pub fn new(signal: Signal, service: &'static ShopService, time_unix_nano: i64) -> Self {
        Self { signal: Some(signal), service: Some(service), time_unix_nano, ..Self::default() }
    }

    pub fn batch(events: &[ShopEvent]) -> RecordBatch {
        let resource = object([
            ("service.name", texts(events, |event| Some(event.service?.name))),
            ("service.version", texts(events, |event| Some(event.service?.version))),
        ]);
        let attributes = object([
            ("http.request.method", texts(events, |event| event.method)),
            ("http.route", texts(events, |event| event.route)),
            ("http.response.status_code", numbers::<Int64Type>(events, |event| event.status)),
            ("rpc.system", texts(events, |event| event.rpc_system)),
            ("db.system.name", texts(events, |event| event.database)),
            ("messaging.system", texts(events, |event| event.messaging_system)),
            ("shop.customer.id", numbers::<Int64Type>(events, |event| event.customer)),
        ]);
        RecordBatch::from(object([
            ("signal", texts(events, |event| Some(event.signal?.name()))),
            ("time_unix_nano", numbers::<Int64Type>(events, |event| Some(event.time_unix_nano))),
            ("resource", Arc::new(resource)),
            ("name", texts(events, |event| event.name)),
            ("kind", texts(events, |event| event.kind)),
            ("trace_id", ids(events, |event| event.trace_id)),
            ("span_id", ids(events, |event| event.span_id)),
            ("parent_span_id", ids(events, |event| event.parent_span_id)),
            ("duration_nanos", numbers::<Int64Type>(events, |event| event.duration_nanos)),
            ("error", texts(events, |event| event.error)),
            ("severity", texts(events, |event| event.severity)),
            ("body", texts(events, |event| event.body)),
            ("unit", texts(events, |event| event.unit)),
            ("value", numbers::<Float64Type>(events, |event| event.value)),
            ("bucket_counts", lists::<Int64Type, _>(events, |event| event.bucket_counts)),
            ("explicit_bounds", lists::<Float64Type, _>(events, |event| event.bucket_counts.map(|_| BOUNDS))),
            ("attributes", Arc::new(attributes)),
        ]))
    }
}

fn object<const N: usize>(columns: [(&str, ArrayRef); N]) -> StructArray {
    let fields = columns.iter().map(|(name, column)| Field::new(*name, column.data_type().clone(), true));
    StructArray::new(fields.collect::<Fields>(), columns.map(|(_, column)| column).into(), None)
}

fn texts(events: &[ShopEvent], text: impl Fn(&ShopEvent) -> Text) -> ArrayRef {
    // Arrow's builder costs several calls for each value and each null.
    let mut bytes = Vec::with_capacity(16 * events.len());
    let ends = events.iter().map(|event| {
        if let Some(text) = text(event) {
            bytes.extend_from_slice(text.as_bytes());
        }
        bytes.len() as i64
    });
    let offsets = OffsetBuffer::new(std::iter::once(0).chain(ends).collect::<Vec<_>>().into());
    Arc::new(LargeStringArray::new(offsets, bytes.into(), Some(present(events, text))))
}

fn numbers<T: ArrowPrimitiveType>(
    events: &[ShopEvent],
    number: impl Fn(&ShopEvent) -> Option<T::Native>,
) -> ArrayRef {
    let values: Vec<_> = events.iter().map(|event| number(event).unwrap_or_default()).collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), Some(present(events, number))))
}

fn lists<T: ArrowPrimitiveType, const N: usize>(
    events: &[ShopEvent],
    list: impl Fn(&ShopEvent) -> Option<[T::Native; N]>,
) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<T, _, _>(
        events.iter().map(|event| Some(list(event)?.map(Some))),
    ))
}

/// A column of ids in hexadecimal, as the tables show them.
fn ids<const N: usize>(events: &[ShopEvent], id: impl Fn(&ShopEvent) -> Option<[u64; N]>) -> ArrayRef {
    let texts = Records::write(events.len(), None, 16 * N, |row, out| {
        for word in id(&events[row]).into_iter().flatten() {
            out.put_hex((word >> 32) as u32, 8);
            out.put_hex(word as u32, 8);
        }
    });
    Arc::new(texts.into_array::<LargeUtf8Type>(Some(present(events, id))))
}

fn present<T>(events: &[ShopEvent], value: impl Fn(&ShopEvent) -> Option<T>) -> NullBuffer {
    BooleanBuffer::collect_bool(events.len(), |index| value(&events[index]).is_some()).into()
}
