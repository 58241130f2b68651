//! A local Zerobus and workspace on one port. It checks rows, and keeps enough of them to answer queries.

mod attachments;
mod bandwidth;
mod connection;
mod counters;
mod faults;
mod flight;
mod grpc;
mod kafka;
mod mqtt;
mod otlp;
mod persistent;
mod records;
mod refusal;
mod rest;
mod routes;
mod rows;
mod server;
mod sketches;
mod socket;
mod state;
mod store;
mod stream;
mod table;
mod values;
mod web;
mod workspace;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
pub use counters::Counters;
pub use faults::Faults;
use http::HeaderValue;
use state::ServerState;
use tokio_util::sync::CancellationToken;
use zerobus_feeder_schema::{Schema, TableName};

pub const WORKSPACE_ID: &str = "1000000000000001";
/// A running warehouse.
pub const WAREHOUSE_ID: &str = "emulated-warehouse";
/// A service principal that may write to every table, and query it.
pub const CLIENT_ID: &str = "emulator";
pub const CLIENT_SECRET: &str = "emulated-secret";
/// A personal access token of the workspace's administrator.
pub const ADMIN_TOKEN: &str = "emulated-token-admin";
/// The administrator as a service principal.
pub const ADMIN_CLIENT_ID: &str = "emulator-admin";
pub const ADMIN_SECRET: &str = "emulated-secret-admin";
/// The audience that a JWT must have.
pub const ACCOUNT_ID: &str = "emulated-account";
/// After the emulator's URL, what GitHub Actions gives a job as `ACTIONS_ID_TOKEN_REQUEST_URL`.
pub const GITHUB_REQUEST_PATH: &str = "/github/token";
/// And as `ACTIONS_ID_TOKEN_REQUEST_TOKEN`.
pub const GITHUB_REQUEST_TOKEN: &str = "emulated-request-token";
const TOKEN_PREFIX: &str = "emulated-token-";

pub struct EmulatorOptions {
    /// The tables that exist at the start. Each name is also the prefix of three OTLP tables.
    pub tables: Vec<(TableName, Schema)>,
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    pub ack_delay: Duration,
    /// The time between commits, which make rows visible to queries.
    pub commit_delay: Duration,
    /// Where to write the accepted rows, as JSON Lines.
    pub record: Option<PathBuf>,
    /// Count rows without checking them.
    pub discard: bool,
    pub faults: Faults,
    /// Is told of each refusal as it happens.
    pub on_refusal: fn(&str),
}

/// PEM files: the certificate chain and its private key.
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Default for EmulatorOptions {
    fn default() -> Self {
        Self {
            tables: Vec::new(),
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            ack_delay: Duration::from_millis(150),
            commit_delay: Duration::from_secs(5),
            record: None,
            discard: false,
            faults: Faults::default(),
            on_refusal: |_| {},
        }
    }
}

/// A running emulator. Dropping it stops it.
pub struct Emulator {
    url: String,
    state: Arc<ServerState>,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Emulator {
    /// Starts serving on a thread of its own, so that a busy feed in the same process cannot delay its acks.
    pub fn start(options: EmulatorOptions) -> Result<Self> {
        let tls = options.tls.as_ref().map(server::tls_acceptor).transpose()?;
        let listener = TcpListener::bind(options.listen)
            .with_context(|| format!("the emulator cannot listen on {}", options.listen))?;
        listener.set_nonblocking(true)?;
        if let Some(bandwidth) = options.faults.bandwidth {
            // On a narrow link the bytes wait at the sender, and not in the server's buffers.
            let bytes = (bandwidth / 50).clamp(4 << 10, 1 << 20);
            socket2::SockRef::from(&listener).set_recv_buffer_size(bytes as usize)?;
        }
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let state = Arc::new(ServerState::new(options)?);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let stop = CancellationToken::new();
        let serving = stop.clone().run_until_cancelled_owned(server::serve(listener, tls, state.clone()));
        let thread = thread::Builder::new().name("emulator".into()).spawn(move || {
            runtime.block_on(serving);
        })?;
        Ok(Self { url, state, stop, thread: Some(thread) })
    }

    /// Returns the URL of both the Zerobus endpoint and the workspace.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn counters(&self) -> Counters {
        self.state.counters.lock().clone()
    }

    /// Whether an `Authorization` header holds a token that an emulator issued, in this process or another.
    pub fn issued(authorization: &HeaderValue) -> bool {
        authorization.as_bytes().starts_with(format!("Bearer {TOKEN_PREFIX}").as_bytes())
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
