//! The one proxy rule and the one trust store, for every connection that the feeder makes.

use std::sync::LazyLock;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{ClientBuilder, Proxy, redirect};
use rustls::pki_types::CertificateDer;
use url::Url;

use super::{Failure, FailureKind};

pub const USER_AGENT: &str = concat!("zerobus-feeder/", env!("CARGO_PKG_VERSION"));
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The system's roots, or those that `SSL_CERT_FILE` names; never a bundled set, which could be stale.
static TRUSTED_ROOTS: LazyLock<rustls_native_certs::CertificateResult> =
    LazyLock::new(rustls_native_certs::load_native_certs);

/// How hosts are reached. The default is directly. Not `Debug`: a proxy's address can hold a password.
#[derive(Clone, Default)]
pub struct Network {
    https_proxy: Option<String>,
    http_proxy: Option<String>,
    no_proxy: String,
}

impl Network {
    pub fn from_environment() -> Self {
        let variable = |name: &str| {
            let spellings = [name, &name.to_uppercase()].map(std::env::var);
            spellings.into_iter().flatten().find(|value| !value.trim().is_empty())
        };
        Self {
            https_proxy: variable("https_proxy").or_else(|| variable("all_proxy")),
            http_proxy: variable("http_proxy").or_else(|| variable("all_proxy")),
            no_proxy: variable("no_proxy").unwrap_or_default(),
        }
    }

    /// The proxy through which `target` is reached, credentials included.
    pub fn proxy_for(&self, target: &Url) -> Result<Option<Url>, Failure> {
        let proxy = if target.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        let Some(proxy) = proxy.as_deref().filter(|_| !self.bypasses(target)) else { return Ok(None) };
        let address = if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") };
        let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).ok_or_else(Self::unusable_proxy)
    }

    /// Leaves the address out, since it can hold a password.
    pub fn unusable_proxy() -> Failure {
        Failure::refused("the proxy's address cannot be used")
            .with_fix("Set HTTPS_PROXY to http://host:port, or list the target in NO_PROXY.")
    }

    fn bypasses(&self, target: &Url) -> bool {
        let rule = Matcher::builder().all("http://proxy").no(&self.no_proxy).build_lossy();
        let everything = self.no_proxy.trim() == "*";
        everything || target.as_str().parse().is_ok_and(|uri| rule.intercept(&uri).is_none())
    }

    /// The authorities that may vouch for an `https` server.
    pub fn trusted_roots() -> Result<&'static [CertificateDer<'static>], Failure> {
        if TRUSTED_ROOTS.certs.is_empty() {
            let reason = TRUSTED_ROOTS.errors.first().map_or("none is installed".into(), ToString::to_string);
            return Err(Failure::new(
                FailureKind::Untrusted,
                format!("no certificate authority is trusted: {reason}"),
            )
            .with_fix("Install the system's CA certificates, or set SSL_CERT_FILE to a PEM file of them."));
        }
        Ok(&TRUSTED_ROOTS.certs)
    }

    /// A client for calls to the host of `target` only.
    pub fn client(&self, target: &Url, version: HttpVersion) -> Result<reqwest::Client, Failure> {
        let proxy = self.proxy_for(target)?;
        let mut tls = tls_config(proxy.iter().chain([target]))?;
        let mut builder = ClientBuilder::new()
            .user_agent(format!("{USER_AGENT} os/{}", std::env::consts::OS))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect could carry a secret to another host.
            .redirect(redirect::Policy::none())
            .no_proxy();
        if version == HttpVersion::Two {
            tls.alpn_protocols = vec![b"h2".to_vec()];
            builder = builder.http2_prior_knowledge();
        }
        if let Some(proxy) = proxy {
            builder = builder.proxy(Proxy::all(proxy).map_err(|_| Self::unusable_proxy())?);
        }
        let client = builder.use_preconfigured_tls(tls).build();
        client.map_err(|error| Failure::refused(format!("cannot set up an HTTP client: {error}")))
    }
}

/// Makes every TLS client of this process offer X25519 and AES-128 first, as browsers do. Of the library's first
/// choices, P-384 takes ten times as long for each connection, and AES-256 a third longer for each byte.
pub fn prefer_fast_tls() {
    #[expect(deprecated, reason = "the SDK is built on ring, and rustls takes one provider")]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    provider
        .cipher_suites
        .sort_by_key(|suite| suite.suite() != rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    provider.install_default().ok();
}

/// For connections to these hosts. The trust store is read only if one of them takes TLS.
pub(super) fn tls_config<'a>(
    mut hosts: impl Iterator<Item = &'a Url>,
) -> Result<rustls::ClientConfig, Failure> {
    let mut roots = rustls::RootCertStore::empty();
    if hosts.any(|url| url.scheme() == "https") {
        roots.add_parsable_certificates(Network::trusted_roots()?.iter().cloned());
    }
    #[expect(deprecated, reason = "the SDK is built on ring, and rustls takes one provider")]
    Ok(rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpVersion {
    /// A kept-alive connection for each call in flight.
    One,
    /// One connection for all calls, as gRPC needs.
    Two,
}

pub fn with_path(host: &Url, path: &str) -> Url {
    let mut url = host.clone();
    url.set_path(path);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_for(target: &str, no_proxy: &str) -> Option<String> {
        let network = Network {
            https_proxy: Some("proxy.test:3128".into()),
            http_proxy: None,
            no_proxy: no_proxy.into(),
        };
        network.proxy_for(&target.parse().unwrap()).unwrap().map(String::from)
    }

    #[test]
    fn the_proxy_is_used_unless_no_proxy_matches() {
        let proxy = Some("http://proxy.test:3128/".to_owned());
        assert_eq!(proxy_for("https://a.example.test", "other.test"), proxy);
        assert_eq!(proxy_for("https://badexample.test", "example.test"), proxy);
        assert_eq!(proxy_for("https://a.example.test", "other.test, .example.test"), None);
        assert_eq!(proxy_for("https://127.0.0.1:8443", "127.0.0.0/8"), None);
        assert_eq!(proxy_for("https://127.0.0.1:8443", "*"), None);
        assert_eq!(proxy_for("http://a.example.test", ""), None);
    }
}
