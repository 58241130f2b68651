//! Checks and stores the records of a Produce request. One bad record fails them all.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};
use kafka_protocol::records::{Compression, RecordBatchDecoder};
use tokio::time::Instant;
use tonic::{Code, Status};

use crate::connection::ClientConnection;
use crate::refusal::{self, THROTTLE_RETRY_DELAY};
use crate::rows::{DecodedRows, json};
use crate::state::ServerState;
use crate::table::StoredTable;
use crate::web::MAX_MESSAGE_BYTES;

/// A producer may get this far ahead of `--kafka-quota` before it is asked to pause.
const QUOTA_BURST: Duration = Duration::from_millis(200);

pub struct Produced {
    pub response: ProduceResponse,
    /// `None` if a fault means that no reply is sent.
    pub due: Option<Instant>,
    pub has_failed: bool,
}

type Refusal = (ResponseError, Status);

pub fn serve(
    request: &ProduceRequest,
    bytes: usize,
    table: &StoredTable,
    connection: &ClientConnection,
) -> Produced {
    let (state, mut result) = (&connection.state, PartitionProduceResponse::default());
    result.base_offset = state.counters.lock().rows as i64;
    let stored = decode(request, bytes, table, state).and_then(|rows| {
        let count = rows.count;
        Ok((connection.ingest(rows, bytes).map_err(with_code)?, pause_for(count, state)))
    });
    let has_failed = stored.is_err();
    let (due, pause) = stored.unwrap_or_else(|(error, status)| {
        state.count_refusal(&status);
        (result.error_code, result.base_offset) = (error.code(), -1);
        result.error_message = Some(status.message().to_owned().into());
        let is_throttled = status.code() == Code::ResourceExhausted;
        (Some(Instant::now()), if is_throttled { THROTTLE_RETRY_DELAY } else { Duration::ZERO })
    });
    let topics = request.topic_data.iter().map(|topic| {
        let partitions =
            topic.partition_data.iter().map(|partition| result.clone().with_index(partition.index));
        TopicProduceResponse::default()
            .with_name(topic.name.clone())
            .with_partition_responses(partitions.collect())
    });
    let response = ProduceResponse::default().with_responses(topics.collect());
    Produced { response: response.with_throttle_time_ms(pause.as_millis() as i32), due, has_failed }
}

fn decode<'a>(
    request: &ProduceRequest,
    bytes: usize,
    table: &'a StoredTable,
    state: &ServerState,
) -> Result<DecodedRows<'a>, Refusal> {
    if bytes > MAX_MESSAGE_BYTES {
        let text = format!("Request of {bytes} bytes exceeds the limit of {MAX_MESSAGE_BYTES} bytes.");
        return Err((ResponseError::MessageTooLarge, Status::out_of_range(text)));
    }
    let mut rows = DecodedRows::new(table, &state.options);
    for topic in &request.topic_data {
        if !topic.name.eq_ignore_ascii_case(&table.key) {
            return Err(with_code(refusal::no_table(&topic.name)));
        }
        for batches in topic.partition_data.iter().filter_map(|partition| partition.records.clone()) {
            state.counters.lock().wire_bytes += batches.len() as u64;
            read_batches(batches, &mut rows)?;
        }
    }
    Ok(rows)
}

fn read_batches(mut batches: Bytes, rows: &mut DecodedRows) -> Result<(), Refusal> {
    let corrupt = |reason: &dyn std::fmt::Display| {
        (ResponseError::CorruptMessage, Status::invalid_argument(format!("A bad record batch: {reason}")))
    };
    let headers =
        RecordBatchDecoder::decode_batch_info(&mut batches.clone()).map_err(|error| corrupt(&error))?;
    if headers.is_empty() {
        return Err(corrupt(&"it is not of format 2"));
    }
    if headers.iter().any(|header| header.compression != Compression::None) {
        let status = Status::invalid_argument("Compression is not supported; set compression.type=none.");
        return Err((ResponseError::UnsupportedCompressionType, status));
    }
    if rows.skip(headers.iter().map(|header| header.record_count.max(0) as usize).sum()) {
        return Ok(());
    }
    let batches = RecordBatchDecoder::decode_all(&mut batches).map_err(|error| corrupt(&error))?;
    let mut values =
        batches.into_iter().flat_map(|batch| batch.records).map(|it| it.value.unwrap_or_default());
    let checked = values.try_for_each(|value| json::check_record(&value, rows));
    checked.map_err(|reason| with_code(refusal::bad_record(reason)))
}

/// How long the producers of the workspace should pause, now that so many more rows are stored.
fn pause_for(rows: u64, state: &ServerState) -> Duration {
    let Some(quota) = state.options.faults.kafka_quota else { return Duration::ZERO };
    let (now, mut ingest) = (Instant::now(), state.ingest.lock());
    let used_until = ingest.quota_used_until.map_or(now, |until| until.max(now))
        + Duration::from_secs_f64(rows as f64 / quota.max(1) as f64);
    ingest.quota_used_until = Some(used_until);
    (used_until - now).saturating_sub(QUOTA_BURST)
}

fn with_code(status: Status) -> Refusal {
    let error = match status.code() {
        Code::InvalidArgument => ResponseError::InvalidRecord,
        Code::NotFound => ResponseError::UnknownTopicOrPartition,
        Code::PermissionDenied => ResponseError::TopicAuthorizationFailed,
        Code::ResourceExhausted => ResponseError::ThrottlingQuotaExceeded,
        _ => ResponseError::KafkaStorageError,
    };
    (error, status)
}
