//! The `generate` command.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::{Exit, rows, say, schema, warn};
use crate::config::{Draft, Flags};
use crate::encode::JsonEncoder;
use crate::metrics::Metrics;
use crate::transport::{Compression, TransportKind};
use crate::units::show;

const DEFAULT_COUNT: u64 = 10;

pub async fn run(flags: Flags) -> Result<Exit> {
    let draft = Draft::gather(&flags);
    draft.warnings.iter().for_each(warn);
    let mut preview = draft.preview()?;
    preview.load.count.get_or_insert(DEFAULT_COUNT);
    let schema = match preview.transport {
        TransportKind::Otlp => None,
        _ => Some(schema::chosen_schema(&draft, &preview).await?),
    };
    let (metrics, wire) = (Metrics::default(), (preview.transport, Compression::None));
    let feed =
        rows::feed_without_timeout(&preview.data, schema.as_ref(), &preview.load, wire, &metrics).await?;

    let encoder = JsonEncoder::for_fields(feed.fields());
    let print = |lines: Vec<u8>| io::stdout().write_all(&lines).context("could not write to stdout");
    feed.preview(move |batch| encoder.encode(batch).lines(), print).await?;

    let snapshot = metrics.snapshot();
    snapshot.live.notes.iter().chain(snapshot.live.errors.iter().map(|error| &error.cause)).for_each(warn);
    if snapshot.rows.invalid == 0 {
        return Ok(Exit::Success);
    }
    say(format_args!(
        "error: {} of the input did not fit the table",
        show::counted(snapshot.rows.invalid, "row")
    ));
    Ok(Exit::Failed)
}
