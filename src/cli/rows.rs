//! From settings to a feed that has its rows and is not yet connected.

use anyhow::Result;

use crate::config::Data;
use crate::feed::{Feed, Load, Shard, Supply};
use crate::metrics::Metrics;
use crate::problems::Problems;
use crate::schema::Schema;
use crate::source::{Generator, Replay, ReplayOptions, Restamp, Telemetry};
use crate::transport::{Compression, Packer, TransportKind};

/// `schema` is `None` for OTLP. Every error is status 2.
pub async fn feed(
    data: &Data,
    schema: Option<&Schema>,
    load: &Load,
    (transport, compression): (TransportKind, Compression),
    metrics: &Metrics,
) -> Result<Feed, Problems> {
    let (supply, packer) = match schema {
        Some(schema) => (
            supply(data, schema, load.shard).await.map_err(Problems::one)?,
            Packer::new(transport, schema, compression).map_err(Problems::one)?,
        ),
        None => (Supply::generated(Telemetry::new(data.seed)), Packer::for_telemetry(compression)),
    };
    Feed::new(load.clone(), supply, packer, metrics.clone()).await.map_err(Problems::one)
}

async fn supply(data: &Data, schema: &Schema, shard: Shard) -> Result<Supply> {
    let Some(input) = data.input.clone() else {
        return Ok(Supply::generated(Generator::new(schema, data.seed)));
    };
    let restamp = input.restamp.as_deref().map(|column| Restamp::new(schema, column)).transpose()?;
    let options = ReplayOptions {
        path: input.path,
        looped: input.looped,
        time_unit: input.time_unit,
        restamp: input.restamp,
        shard_index: shard.index,
        shard_count: shard.count,
    };
    // Opening reads from stdin, which must not keep a signal waiting.
    let schema = schema.clone();
    let replay = tokio::task::spawn_blocking(move || Replay::open(options, &schema)).await??;
    Ok(Supply::replayed(replay, restamp))
}
