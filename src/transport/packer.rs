//! Encodes a batch for a transport and cuts it into requests. It needs no connection.

use std::ops::Range;

use arrow_array::RecordBatch;

use super::encoded_batch::{EncodedBatch, MAX_ROW_BYTES, Oversized, Payload, Request};
use super::{Compression, TransportKind, arrow, grpc, otlp, rest};
use crate::encode::{ArrowEncoder, JsonEncoder, OtlpEncoder, ProtoEncoder, Records, Unsupported};
use crate::schema::Schema;

/// A request of several rows is cut here, well below the service's limit.
const MAX_REQUEST_BYTES: usize = 1 << 20;

pub struct Packer {
    kind: TransportKind,
    encoder: Encoder,
    compression: Compression,
}

pub(super) enum Encoder {
    Json(JsonEncoder),
    Proto(Box<ProtoEncoder>),
    Arrow(ArrowEncoder),
    JsonArray(JsonEncoder),
    Otlp(OtlpEncoder),
}

impl Packer {
    pub fn new(kind: TransportKind, schema: &Schema, compression: Compression) -> Result<Self, Unsupported> {
        let encoder = match kind {
            TransportKind::GrpcJson => Encoder::Json(JsonEncoder::new(schema)),
            TransportKind::GrpcProto => Encoder::Proto(Box::new(ProtoEncoder::new(schema)?)),
            TransportKind::Arrow => Encoder::Arrow(ArrowEncoder::new(schema)?),
            TransportKind::Rest => Encoder::JsonArray(JsonEncoder::new(schema)),
            TransportKind::Otlp => return Ok(Self::for_telemetry(compression)),
        };
        Ok(Self { kind, encoder, compression })
    }

    pub fn for_telemetry(compression: Compression) -> Self {
        Self { kind: TransportKind::Otlp, encoder: Encoder::Otlp(OtlpEncoder), compression }
    }

    pub fn kind(&self) -> TransportKind {
        self.kind
    }

    pub(super) fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    pub(super) fn compression(&self) -> Compression {
        self.compression
    }

    /// About how many bytes a request takes besides its rows, where that is more than a few.
    pub fn request_overhead(&self) -> usize {
        match &self.encoder {
            Encoder::Arrow(encoder) => {
                arrow::overhead(&RecordBatch::new_empty(encoder.wire_schema().clone()), self.compression)
            }
            _ => 0,
        }
    }

    /// Requests of at most `most_rows` rows each.
    pub fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let cut_records = |records: &Records| cut(records.len(), max_rows, |rows| records.byte_len(rows));
        let records = |records| {
            let (mut requests, oversized) = cut_records(&records);
            requests.iter_mut().for_each(|request| request.bytes = grpc::message_bytes(&records, request));
            ((requests, oversized), Payload::Records(records))
        };
        let ((requests, oversized), payload) = match &self.encoder {
            Encoder::Json(encoder) => records(encoder.encode(batch)),
            Encoder::Proto(encoder) => records(encoder.encode(batch)),
            Encoder::JsonArray(encoder) => {
                let records = encoder.encode(batch);
                let (mut requests, oversized) = cut_records(&records);
                let bodies: Vec<_> = requests.iter().map(|request| rest::body(&records, request)).collect();
                requests.iter_mut().zip(&bodies).for_each(|(request, body)| request.bytes = body.bytes.len());
                ((requests, oversized), Payload::Bodies(bodies))
            }
            Encoder::Arrow(encoder) => {
                let wire = encoder.encode(batch)?;
                let (mut requests, oversized) =
                    cut(wire.num_rows(), max_rows, |rows| arrow::byte_len(&wire, rows));
                let mut batches = Vec::with_capacity(requests.len());
                for request in &mut requests {
                    request.bytes = arrow::message_bytes(&wire, request.rows.clone(), self.compression);
                    batches.push(arrow::rows_of(&wire, request.rows.clone())?);
                }
                ((requests, oversized), Payload::Batches(batches))
            }
            Encoder::Otlp(encoder) => return otlp::pack(encoder.encode(batch, max_rows), self.compression),
        };
        Ok(EncodedBatch { payload, requests, order: None, oversized })
    }
}

fn cut(
    rows: usize,
    max_rows: usize,
    byte_len: impl Fn(Range<usize>) -> usize,
) -> (Vec<Request>, Vec<Oversized>) {
    let (mut requests, mut oversized) = (Vec::with_capacity(rows.div_ceil(max_rows)), Vec::new());
    let mut start = 0;
    while start < rows {
        let mut count = max_rows.min(rows - start);
        let mut bytes = byte_len(start..start + count);
        while bytes > MAX_REQUEST_BYTES && count > 1 {
            count = (count * MAX_REQUEST_BYTES / bytes).max(1);
            bytes = byte_len(start..start + count);
        }
        if bytes > MAX_ROW_BYTES {
            oversized.push(Oversized { bytes });
        } else {
            requests.push(Request { rows: start..start + count, bytes });
        }
        start += count;
    }
    (requests, oversized)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut_sizes(sizes: &[usize], max_rows: usize) -> (Vec<Range<usize>>, Vec<Oversized>) {
        let (requests, oversized) = cut(sizes.len(), max_rows, |rows| sizes[rows].iter().sum());
        (requests.into_iter().map(|request| request.rows).collect(), oversized)
    }

    #[test]
    fn the_last_request_takes_the_remainder() {
        assert_eq!(cut_sizes(&[10; 7], 3), (vec![0..3, 3..6, 6..7], vec![]));
    }

    #[test]
    fn a_heavy_batch_is_cut_by_bytes() {
        let (requests, _) = cut_sizes(&[20_000; 1000], 1000);
        assert_eq!((requests.len(), requests[0].clone(), requests[19].clone()), (20, 0..52, 988..1000));
    }

    #[test]
    fn only_the_row_over_the_limit_is_left_out() {
        let (requests, oversized) = cut_sizes(&[10, 11_000_000, MAX_ROW_BYTES, 10], 100);
        assert_eq!(requests, [0..1, 2..3, 3..4]);
        assert_eq!(oversized, [Oversized { bytes: 11_000_000 }]);
    }
}
