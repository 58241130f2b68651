//! The default command: feeds the table.

use anyhow::Result;

use super::{Exit, gather_logged, send, warn};
use crate::config::{Flags, Purpose};
use crate::report::{Document, opening};
use crate::run::Finished;

pub async fn run(flags: Flags) -> Result<Exit> {
    send::run(gather_logged(&flags), Purpose::Feed, async |ready, signals| {
        let connected = signals.race(ready.connect(Ok, opening)).await?;
        // Only now is the endpoint known to be right.
        let row_bytes = connected.session.first().0.row_bytes;
        ready.draft.last_run.remember(&ready.draft.settings, row_bytes).unwrap_or_else(warn);
        let Finished { result: mut reports, cut_short_by } = connected.run(signals).await;
        reports.iter_mut().for_each(|report| ready.thresholds.judge(report));
        let document =
            if reports.len() == 1 { Document::run(reports.remove(0)) } else { Document::comparison(reports) };
        Ok(ready.publish(&document, cut_short_by))
    })
    .await
}
