//! Accepts connections, with or without TLS, and serves the protocol that each begins with.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::FutureExt;
use futures::future::BoxFuture;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, BufReader, Interest};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use zerobus_feeder_base::net::{Duplex, Socket};

use super::TlsFiles;
use super::bandwidth::BandwidthLimiter;
use super::connection::ClientConnection;
use super::routes::route;
use super::socket::LINGER;
use super::state::ServerState;
use super::{kafka, mqtt};

const FLOW_CONTROL_WINDOW: u32 = 4 << 20;
const CLIENT_CLOSE_POLL: Duration = Duration::from_secs(1);

pub fn tls_acceptor(files: &TlsFiles) -> Result<TlsAcceptor> {
    let (certificate_path, key_path) = (files.certificate.display(), files.key.display());
    let chain = CertificateDer::pem_file_iter(&files.certificate)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the PEM certificate {certificate_path}"))?;
    let key = PrivateKeyDer::from_pem_file(&files.key)
        .with_context(|| format!("cannot read the PEM private key {key_path}"))?;
    #[expect(deprecated, reason = "the SDK is built on ring, and rustls takes one provider")]
    let mut config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("{certificate_path} is not a certificate for the key {key_path}"))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<ServerState>) {
    let limiter = state.options.faults.bandwidth.map(|rate| Arc::new(BandwidthLimiter::new(rate)));
    let away = state.options.faults.away;
    let mut cut_all = CancellationToken::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => Some(accepted),
            () = state.fault_begins(away.map(|away| away.from), Instant::now()) => None,
        };
        state.counters.lock().accepted_connections += u64::from(matches!(accepted, Some(Ok(_))));
        // The port stays bound during --away, or another program could take it.
        if state.remaining(away, Instant::now()).is_some() {
            std::mem::take(&mut cut_all).cancel();
            continue;
        }
        match accepted {
            Some(Ok((socket, _))) => {
                let connection = Arc::new(ClientConnection::new(state.clone(), cut_all.child_token()));
                tokio::spawn(serve_socket(socket, limiter.clone(), tls.clone(), connection));
            }
            // Out of file descriptors, most likely: some will be freed.
            Some(Err(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
            None => {}
        }
    }
}

async fn serve_socket(
    socket: TcpStream,
    limiter: Option<Arc<BandwidthLimiter>>,
    tls: Option<TlsAcceptor>,
    connection: Arc<ClientConnection>,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (address, socket) = (socket.local_addr()?, socket.into_std()?);
    // A black hole must keep the connection open after the HTTP server has dropped its socket.
    let duplicate = socket.try_clone()?;
    let socket = TcpStream::from_std(socket)?;
    let socket: Socket = match limiter {
        Some(limiter) => {
            let (reader, writer) = tokio::io::split(socket);
            Box::new(tokio::io::join(limiter.limit(reader), writer))
        }
        None => Box::new(socket),
    };
    let state = &connection.state;
    tokio::select! {
        biased;
        () = state.fault_begins(state.options.faults.black_hole, connection.opened_at) => {}
        () = connection.cut.cancelled() => return Ok(()),
        ended = serve_client(socket, tls, address, connection.clone()) => return ended,
    }
    state.counters.lock().black_holed += 1;
    // Only a client's own close frees the socket, or a repeated fault would use up the file descriptors.
    let silent = TcpStream::from_std(duplicate)?;
    while !silent.ready(Interest::READABLE).await?.is_read_closed() {
        tokio::time::sleep(CLIENT_CLOSE_POLL).await;
    }
    Ok(())
}

async fn serve_client(
    socket: Socket,
    tls: Option<TlsAcceptor>,
    address: SocketAddr,
    connection: Arc<ClientConnection>,
) -> io::Result<()> {
    let (name, socket): (_, Socket) = match tls {
        Some(tls) => {
            let socket = tls.accept(socket).await?;
            (socket.get_ref().1.server_name().map(String::from), Box::new(socket))
        }
        None => (None, socket),
    };
    // One byte tells the protocols apart, and later reads bypass so small a buffer.
    let mut socket = Box::new(BufReader::with_capacity(1, socket));
    match socket.fill_buf().await? {
        [kafka::FIRST_BYTE] => {
            let host = name.unwrap_or_else(|| address.ip().to_canonical().to_string());
            kafka::serve(socket, connection, (host, address.port())).await
        }
        [mqtt::FIRST_BYTE] => mqtt::serve(socket, connection).await,
        _ => serve_http(socket, connection).map(Ok).await,
    }
}

/// Boxed, since the compiler cannot prove that hyper's future on a boxed socket may move between threads.
fn serve_http(socket: impl Duplex + 'static, connection: Arc<ClientConnection>) -> BoxFuture<'static, ()> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http2()
        .initial_stream_window_size(FLOW_CONTROL_WINDOW)
        .initial_connection_window_size(FLOW_CONTROL_WINDOW)
        .max_concurrent_streams(None);
    let shutdown = connection.shutdown.clone();
    let reply = service_fn(move |request| {
        let connection = connection.clone();
        async move { Ok::<_, Infallible>(route(request, connection).await) }
    });
    Box::pin(async move {
        let mut serving = Box::pin(http.serve_connection(TokioIo::new(socket), reply));
        if shutdown.run_until_cancelled(serving.as_mut()).await.is_none() {
            serving.as_mut().graceful_shutdown();
            let _ = serving.as_mut().await;
        }
        drop(serving);
        // `serve_socket` still holds the socket open.
        if shutdown.is_cancelled() {
            tokio::time::sleep(LINGER).await;
        }
    })
}
