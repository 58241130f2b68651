//! Finds out whether a transport's stream opens. It writes no row.

use anyhow::Result;
use tokio::time::timeout;

use super::{Dataset, Plan, TIMEOUT, Target};
use crate::net::{Failure, retry};
use crate::schema::Schema;
use crate::transport::{Carries, Destination, InFlight, Protocol, Transport};

pub async fn try_stream(protocol: &dyn Protocol, destination: &Destination) -> Result<(), Failure> {
    let connector = protocol.connector(destination, InFlight::ONE)?;
    let stream = retry(destination.host(), TIMEOUT, || connector.open()).await?;
    let closed = timeout(TIMEOUT, stream.close()).await;
    closed.map_err(|_| Failure::disconnected("the stream opens, but does not close"))
}

/// Tries a transport other than the plan's own on each of its tables, whose columns are in `datasets`.
pub async fn try_transport(
    transport: Transport,
    plan: &Plan,
    datasets: &[Dataset<Schema>],
    target: &Target,
) -> Result<()> {
    for (feed, dataset) in plan.over(transport, false).feeds.iter().zip(datasets) {
        if transport.carries == Carries::Rows && matches!(dataset, Dataset::Telemetry { .. }) {
            continue;
        }
        let (protocol, destination) = (feed.protocol(dataset)?, target.destination(feed)?);
        try_stream(&*protocol, &destination).await?;
    }
    Ok(())
}
