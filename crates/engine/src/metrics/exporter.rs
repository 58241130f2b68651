//! Serves `/metrics` for Prometheus, on a thread of its own, so that neither a feed nor a scrape waits for the other.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ALLOW, CONTENT_TYPE};
use http::{HeaderValue, Method, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::prometheus::{self, Exposition, Labels};
use super::totals::Totals;
use super::{Metrics, RunInfo};

const PATH: &str = "/metrics";
/// With the timeout, this keeps clients that never finish from using up the files that the feeds need.
const MAX_CONNECTIONS: usize = 32;
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// It serves until the process ends. Clones share their feeds.
#[derive(Clone)]
pub struct Exporter {
    address: SocketAddr,
    /// A feed that has ended stays, so that no counter falls when another follows it.
    feeds: Arc<Mutex<Vec<(Labels, Metrics)>>>,
}

impl Exporter {
    pub fn start(address: SocketAddr) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let exporter = Self { address: listener.local_addr()?, feeds: Arc::default() };
        let server = exporter.clone();
        std::thread::Builder::new().name("metrics".into()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let Err(error) = runtime.and_then(|runtime| runtime.block_on(server.serve(listener)));
            tracing::warn!("cannot serve the metrics: {error}");
        })?;
        Ok(exporter)
    }

    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    pub fn add(&self, info: &RunInfo, metrics: &Metrics) {
        let (table, transport) = (info.table.clone(), info.transport.clone());
        self.feeds.lock().push((Labels { table, transport, is_emulated: info.emulated }, metrics.clone()));
    }

    async fn serve(self, listener: std::net::TcpListener) -> io::Result<Infallible> {
        let (listener, places) =
            (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        loop {
            let place = places.clone().acquire_owned().await;
            let Ok((socket, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            let answer = tokio::time::timeout(SCRAPE_TIMEOUT, self.clone().answer(socket));
            tokio::spawn(async move { drop((answer.await, place)) });
        }
    }

    async fn answer(self, socket: TcpStream) -> hyper::Result<()> {
        let service = service_fn(|request| {
            std::future::ready(Ok::<_, Infallible>(self.reply(request.method(), request.uri().path())))
        });
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service).await
    }

    fn reply(&self, method: &Method, path: &str) -> Response<String> {
        let (status, body) = match (method, path) {
            (&Method::GET | &Method::HEAD, PATH) => (StatusCode::OK, self.exposition().to_string()),
            (_, PATH) => (StatusCode::METHOD_NOT_ALLOWED, String::new()),
            _ => (StatusCode::NOT_FOUND, format!("The metrics are at {PATH}\n")),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::CONTENT_TYPE));
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        response
    }

    fn exposition(&self) -> Exposition {
        let mut series = BTreeMap::<Labels, Totals>::new();
        for (labels, metrics) in self.feeds.lock().iter() {
            let totals = metrics.recorder.lock().totals();
            series.entry(labels.clone()).or_default().add(totals);
        }
        Exposition(series.into_iter().collect())
    }
}
