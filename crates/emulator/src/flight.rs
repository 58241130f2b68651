//! The Arrow stream: Flight's `DoPut`.

use std::collections::HashMap;
use std::time::Duration;

use arrow_flight::utils::flight_data_to_arrow_batch;
use arrow_flight::{FlightData, PutResult};
use arrow_schema::{Schema, SchemaRef};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::refusal::bad_record;
use super::rows::{DecodedRows, arrow};
use super::state::ServerState;
use super::stream::{StreamPosition, StreamProtocol};
use super::table::StoredTable;

pub struct FlightStream {
    schema: SchemaRef,
}

#[derive(Deserialize)]
struct BatchMetadata {
    offset_id: i64,
}

impl StreamProtocol for FlightStream {
    type Request = FlightData;
    type Response = PutResult;

    fn open(first: FlightData, table: &StoredTable, _: &ServerState) -> Result<Self, Status> {
        let schema = Schema::try_from(&first).map_err(|error| {
            Status::invalid_argument(format!("The first message must be a schema: {error}"))
        })?;
        arrow::check_fields(schema.fields(), &table.schema.columns)?;
        Ok(FlightStream { schema: schema.into() })
    }

    fn opened(&self, _: u64, position: StreamPosition) -> PutResult {
        Self::ack(position)
    }

    fn read(&self, message: FlightData, rows: &mut DecodedRows) -> Result<i64, Status> {
        let metadata: BatchMetadata = serde_json::from_slice(&message.app_metadata)
            .map_err(|error| Status::invalid_argument(format!("The batch has no valid offset: {error}")))?;
        let batch =
            flight_data_to_arrow_batch(&message, self.schema.clone(), &HashMap::new()).map_err(bad_record)?;
        if !rows.skip(batch.num_rows()) {
            arrow::check_batch(&batch, rows).map_err(bad_record)?;
        }
        Ok(metadata.offset_id)
    }

    fn ack(position: StreamPosition) -> PutResult {
        PutResult { app_metadata: ack_metadata(position).to_string().into() }
    }

    fn closing(acked: StreamPosition, grace: Duration) -> PutResult {
        let mut metadata = ack_metadata(acked);
        metadata["close_stream_duration_ms"] = json!(grace.as_millis() as u64);
        PutResult { app_metadata: metadata.to_string().into() }
    }
}

fn ack_metadata(position: StreamPosition) -> Value {
    json!({"ack_up_to_offset": position.offset, "ack_up_to_records": position.rows})
}
