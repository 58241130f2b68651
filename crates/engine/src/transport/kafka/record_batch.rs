//! Kafka's record batch of format 2. The library would want an allocation for each row.

use std::ops::Range;

use bytes::{BufMut, Bytes};

use crate::buffers::{ByteWriter, PADDING, Records};

const HEADER_BYTES: usize = 61;
/// Where the part of a batch begins that its length counts, and the part that its checksum covers.
const COUNTED_FROM: usize = 12;
const CHECKED_FROM: usize = 21;
const FORMAT: u8 = 2;
/// A record's bytes besides its value: four of one byte, and three numbers of up to five.
const MAX_RECORD_OVERHEAD: usize = 19;
/// The length -1 as a varint.
const NO_KEY: u8 = 1;

/// `time` is in milliseconds since the epoch. Zerobus discards it, but a broker's retention goes by it.
pub fn encode(records: &Records, rows: Range<usize>, time: i64) -> Bytes {
    let room = HEADER_BYTES + records.byte_len(rows.clone()) + rows.len() * MAX_RECORD_OVERHEAD + PADDING;
    let mut batch = vec![0; room];
    let mut out = ByteWriter::new(&mut batch, HEADER_BYTES);
    for (offset, row) in rows.clone().enumerate() {
        let value = records.get(row);
        // Kafka's varints are signed, which doubles a number that is not negative.
        let [offset, value_len] = [2 * offset, 2 * value.len()];
        let [offset_bytes, value_len_bytes] = [offset, value_len].map(prost::length_delimiter_len);
        out.put_length(2 * (4 + offset_bytes + value_len_bytes + value.len()));
        // No attributes, and the batch's own time.
        out.put(&[0, 0]);
        out.put_length(offset);
        out.put_byte(NO_KEY);
        out.put_length(value_len);
        out.put(value);
        // No headers.
        out.put_byte(0);
    }
    let end = out.end;
    batch.truncate(end);

    let mut header = &mut batch[CHECKED_FROM..HEADER_BYTES];
    // No attributes, so no compression.
    header.put_i16(0);
    header.put_i32(rows.len() as i32 - 1);
    header.put_i64(time);
    header.put_i64(time);
    // The producer's id, epoch and sequence are -1: it is not idempotent.
    header.put_bytes(0xff, 8 + 2 + 4);
    header.put_i32(rows.len() as i32);

    let checksum = crc_fast::crc32_iscsi(&batch[CHECKED_FROM..]);
    let mut header = &mut batch[..CHECKED_FROM];
    // The broker sets the first offset and the leader's epoch.
    header.put_i64(0);
    header.put_i32((end - COUNTED_FROM) as i32);
    header.put_i32(-1);
    header.put_u8(FORMAT);
    header.put_u32(checksum);
    batch.into()
}

#[cfg(test)]
mod tests {
    use kafka_protocol::records::RecordBatchDecoder;

    use super::*;

    #[test]
    fn the_library_reads_back_values_of_every_varint_length() {
        let lengths = Vec::from_iter((0..140).chain(8180..8200).chain([1 << 20]));
        let mut records = Records::with_capacity(lengths.len(), 0);
        lengths.iter().for_each(|&length| records.push(&vec![length as u8; length], length));
        let read = RecordBatchDecoder::decode(&mut encode(&records, 1..lengths.len(), 7)).unwrap().records;
        assert_eq!(read.len(), lengths.len() - 1);
        for (index, record) in read.into_iter().enumerate() {
            assert_eq!((record.offset, record.timestamp, record.key), (index as i64, 7, None));
            assert_eq!(record.value.unwrap(), records.get(index + 1));
        }
    }
}
