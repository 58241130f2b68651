//! Finds out whether a transport's stream opens. It writes no row.

use tokio::time::timeout;

use super::TIMEOUT;
use crate::net::{Failure, retry};
use crate::transport::{Destination, InFlight, Protocol};

pub async fn try_stream(protocol: &dyn Protocol, destination: &Destination) -> Result<(), Failure> {
    let connector = protocol.connector(destination, InFlight::ONE)?;
    let stream = retry(destination.host(), TIMEOUT, || connector.open()).await?;
    let closed = timeout(TIMEOUT, stream.close()).await;
    closed.map_err(|_| Failure::disconnected("the stream opens, but does not close"))
}
