//! From settings to a feed that has its rows and is not yet connected.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;

use crate::config::{Data, Input};
use crate::feed::Feed;
use crate::load::{Load, Shard};
use crate::metrics::Metrics;
use crate::problems::Problems;
use crate::schema::Schema;
use crate::source::Source;
use crate::source::{Generator, Replay, ReplayOptions, Restamp, Telemetry};
use crate::transport::{Compression, Protocol, Transport};
use crate::units::show;

/// Even the shortest run gives a pipe's writer this long to start.
const MIN_INPUT_TIMEOUT: Duration = Duration::from_secs(1);

/// Makes the feed of a run, waiting for a pipe's first row no longer than the run would last.
/// `schema` is `None` for OTLP. Every error is status 2.
pub async fn feed(
    data: &Data,
    schema: Option<&Schema>,
    load: &Load,
    wire: (Transport, Compression),
    metrics: &Metrics,
) -> Result<Feed, Problems> {
    let feed = async {
        let (source, protocol) = open(data, schema, load.shard, wire).await?;
        Feed::new(load.clone(), source, protocol, metrics.clone()).await.map_err(Problems::one)
    };
    let Some(timeout) = input_timeout(load).filter(|_| data.input.as_ref().is_some_and(Input::may_block))
    else {
        return feed.await;
    };
    tokio::time::timeout(timeout, feed).await.map_err(|_| {
        Problems::one(format!(
            "the input gave no valid row in {}, the length of the run; check the program that writes it",
            show::duration(timeout)
        ))
    })?
}

/// The time from now until the run would end, if a time ends it.
fn input_timeout(load: &Load) -> Option<Duration> {
    let stages = load.stages.iter().map(|stage| stage.duration).reduce(Duration::saturating_add);
    let length = stages.into_iter().chain(load.duration).min()?;
    let until_start = load.start_at.and_then(|start| (start - Utc::now()).to_std().ok());
    Some(length.saturating_add(until_start.unwrap_or_default()).max(MIN_INPUT_TIMEOUT))
}

/// The rows, and the transport set up for them.
pub async fn open(
    data: &Data,
    schema: Option<&Schema>,
    shard: Shard,
    (transport, compression): (Transport, Compression),
) -> Result<(Source, Arc<dyn Protocol>), Problems> {
    let source = match schema {
        Some(schema) => source(data, schema, shard).await.map_err(Problems::one)?,
        None => Source::generated(Telemetry::new(data.seed)),
    };
    Ok((source, transport.protocol(schema.unwrap_or(&Schema::sample()), compression).map_err(Problems::one)?))
}

async fn source(data: &Data, schema: &Schema, shard: Shard) -> Result<Source> {
    let Some(input) = data.input.clone() else {
        return Ok(Source::generated(Generator::new(schema, data.seed)));
    };
    let restamp = (!input.restamp.is_empty()).then(|| Restamp::new(schema, &input.restamp)).transpose()?;
    let options = ReplayOptions {
        paths: input.paths,
        looped: input.looped,
        time_unit: input.time_unit,
        restamp: input.restamp,
        shard,
    };
    // Opening reads from stdin, which must not keep a signal waiting.
    let schema = schema.clone();
    let replay = tokio::task::spawn_blocking(move || Replay::open(options, &schema)).await??;
    Ok(Source::replayed(replay, restamp))
}
