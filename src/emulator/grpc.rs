//! What the gRPC methods share: the codec, its limits, and the check of the caller.

use std::sync::Arc;
use std::task::{Context, Poll};

use prost::Message;
use tonic::Status;
use tonic::codec::CompressionEncoding;
use tonic::server::Grpc;
use tonic_prost::ProstCodec;

use super::ServerState;
use super::refusal::{self, MAX_MESSAGE_BYTES};
use super::table::StoredTable;
use super::web::{self, Request};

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

/// The table that the call's headers name, if its token may write to it.
pub fn table(request: &Request, state: &ServerState) -> Result<Arc<StoredTable>, Status> {
    let name = web::header(request.headers(), "x-databricks-zerobus-table-name");
    let table = state.workspace.lock().writable_table(web::bearer(request.headers()), name);
    table.map_err(refusal::with_reason).inspect_err(|status| state.count_refusal(status))
}

/// A function as the service that tonic calls.
pub struct Handler<Function>(pub Function);

impl<Function, Call, Pending, Reply> tower_service::Service<Call> for Handler<Function>
where
    Function: FnMut(Call) -> Pending,
    Pending: Future<Output = Result<Reply, Status>>,
{
    type Response = Reply;
    type Error = Status;
    type Future = Pending;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: Call) -> Pending {
        self.0(call)
    }
}
