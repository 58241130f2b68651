//! Whether the workspace and the endpoints can be found and reached.

use url::Url;

use super::Checklist;
use crate::net::{Failure, HttpVersion, Network, retry};
use crate::run::{Plan, TIMEOUT, Target};

/// Passes the steps `dns` and `tls`.
pub async fn examine(plan: &Plan, target: &Target, checklist: &mut Checklist) -> Result<(), Failure> {
    let endpoints =
        Vec::from_iter(plan.feeds.iter().map(|feed| target.connection.endpoint_of(feed.transport)));
    let mut hosts = Vec::from_iter([target.connection.workspace_url.url()].into_iter().chain(&endpoints));
    hosts.dedup();
    let mut found = Vec::new();
    for host in &hosts {
        found.push(resolve(host, &target.network).await?);
    }
    found.dedup();
    checklist.pass(found.join("; "));

    for host in &hosts {
        probe(host, &target.network).await?;
    }
    checklist.pass(match hosts.iter().all(|host| host.scheme() == "https") {
        true => "the workspace and the endpoint answer, with trusted certificates",
        false => "the workspace and the endpoint answer; http:// is not encrypted",
    });
    Ok(())
}

async fn resolve(url: &Url, network: &Network) -> Result<String, Failure> {
    let host = url.host_str().unwrap_or_default();
    if network.proxy_for(url)?.is_some() {
        return Ok(format!("{host} is left to the proxy"));
    }
    let socket = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let look_up = || async {
        let found = tokio::net::lookup_host(&socket).await.map(|mut addresses| addresses.next());
        let first = found.map_err(|error| Failure::unreachable(host, &error.to_string()))?;
        first.ok_or_else(|| Failure::unreachable(host, "the name has no address"))
    };
    Ok(format!("{host} is {}", retry(host, TIMEOUT, look_up).await?.ip()))
}

/// Connects to the host; any reply will do. A server that speaks only HTTP/2 hangs up, but after the handshake.
async fn probe(url: &Url, network: &Network) -> Result<(), Failure> {
    let client = network.client(url, HttpVersion::One)?;
    let call = || async {
        match client.get(url.clone()).send().await {
            Err(error) if error.is_connect() => Err(Failure::from_http(url.authority(), &error)),
            _ => Ok(()),
        }
    };
    retry(url.authority(), TIMEOUT, call).await
}
