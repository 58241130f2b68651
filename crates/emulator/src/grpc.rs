//! What the gRPC methods share: the codec, its limits, and the check of the caller.

use std::sync::Arc;

use prost::Message;
use tonic::Status;
use tonic::codec::CompressionEncoding;
use tonic::server::Grpc;
use tonic_prost::ProstCodec;

use super::state::ServerState;
use super::table::StoredTable;
use super::web::{self, MAX_MESSAGE_BYTES, Request};

pub fn method<Reply, Call>() -> Grpc<ProstCodec<Reply, Call>>
where
    Reply: Message + Send + 'static,
    Call: Message + Default + Send + 'static,
{
    Grpc::new(ProstCodec::default())
        .accept_compressed(CompressionEncoding::Gzip)
        .accept_compressed(CompressionEncoding::Zstd)
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
}

/// Returns the table that the call's headers name, if its token may write to it.
pub fn table(request: &Request, state: &ServerState) -> Result<Arc<StoredTable>, Status> {
    let name = web::header(request.headers(), "x-databricks-zerobus-table-name");
    let table = state.workspace.lock().writable_table(web::bearer(request.headers()), name);
    table.inspect_err(|status| state.count_refusal(status))
}
