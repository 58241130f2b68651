//! A connection for a protocol other than HTTP, under the same proxy rule and trust store.

use std::future::ready;
use std::io;
use std::sync::Arc;

use anyhow::anyhow;
use futures::FutureExt;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::error::Elapsed;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tower::{ServiceExt, service_fn};
use url::Url;

use super::network::{CONNECT_TIMEOUT, tls_config};
use super::{Failure, Network};

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Socket = Box<dyn Duplex>;

/// Opens sockets to one host and port, with TLS if its address begins with `https`.
#[derive(Clone)]
pub struct Dialer {
    target: Url,
    proxy: Option<Url>,
    tls: Arc<ClientConfig>,
}

impl Dialer {
    pub fn new(network: &Network, target: &Url) -> Result<Self, Failure> {
        let proxy = network.proxy_for(target)?;
        Ok(Self { tls: tls_config(proxy.iter().chain([target]))?.into(), target: target.clone(), proxy })
    }

    pub async fn connect(&self) -> Result<Socket, Failure> {
        let connecting = async {
            let socket = match &self.proxy {
                Some(proxy) => self.tunnel(proxy).await?,
                None => tcp(&self.target).await?,
            };
            self.secure(socket, &self.target).await
        };
        let connected = timeout(CONNECT_TIMEOUT, connecting).await.map_err(anyhow::Error::from).flatten();
        connected.map_err(|error| {
            let mut failure = Failure::unreachable(self.target.authority(), &error.root_cause().to_string());
            if let Some((port, fix)) =
                self.target.port().zip(failure.fix.as_mut()).filter(|_| error.is::<Elapsed>())
            {
                *fix = format!("A firewall may be closed to port {port}. {fix}");
            }
            failure
        })
    }

    async fn tunnel(&self, proxy: &Url) -> anyhow::Result<Socket> {
        let mut to_proxy = Some(TokioIo::new(self.secure(tcp(proxy).await?, proxy).await?));
        let connect = service_fn(move |_| {
            ready(to_proxy.take().ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected)))
        });
        let target: http::Uri = self.target.as_str().parse()?;
        let mut tunnel = Tunnel::new(target.clone(), connect);
        let rule = Matcher::builder().all(proxy.as_str()).build_lossy().intercept(&target);
        if let Some(credentials) = rule.as_ref().and_then(|rule| rule.basic_auth()) {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        let opened = tunnel.oneshot(target).boxed().await;
        Ok(opened.map_err(|error| anyhow!("the proxy opened no tunnel to this port ({error})"))?.into_inner())
    }

    async fn secure(&self, socket: Socket, url: &Url) -> anyhow::Result<Socket> {
        if url.scheme() != "https" {
            return Ok(socket);
        }
        let name = ServerName::try_from(host(url))?.to_owned();
        Ok(Box::new(TlsConnector::from(self.tls.clone()).connect(name, socket).await?))
    }
}

async fn tcp(url: &Url) -> anyhow::Result<Socket> {
    let socket = TcpStream::connect((host(url), url.port_or_known_default().unwrap_or_default())).await?;
    socket.set_nodelay(true)?;
    Ok(Box::new(socket))
}

/// Without the brackets of an IPv6 address.
fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}
