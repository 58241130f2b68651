//! What the gRPC methods share: the codec, its limits, and the check of the caller.

use std::sync::Arc;
use std::task::{Context, Poll};

use prost::Message;
use tonic::Status;
use tonic::codec::CompressionEncoding;
use tonic::server::Grpc;
use tonic_prost::ProstCodec;

use super::Service;
use super::refusal::{self, MESSAGE_LIMIT};
use super::table::Table;
use super::web::{self, Request};

pub fn method<Reply, Call>() -> Grpc<ProstCodec<Reply, Call>>
where
    Reply: Message + Send + 'static,
    Call: Message + Default + Send + 'static,
{
    Grpc::new(ProstCodec::default())
        .accept_compressed(CompressionEncoding::Gzip)
        .accept_compressed(CompressionEncoding::Zstd)
        .max_decoding_message_size(MESSAGE_LIMIT)
}

/// The table that the call's headers name, if its token may write to it.
pub fn table(request: &Request, service: &Service) -> Result<Arc<Table>, Status> {
    let name = web::header(request.headers(), "x-databricks-zerobus-table-name");
    let table = service.workspace.lock().writable(web::bearer(request.headers()), name);
    table.map_err(refusal::with_reason).inspect_err(|status| service.note(status))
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
