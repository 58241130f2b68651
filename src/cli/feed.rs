//! The default command: feeds the table.

use anyhow::Result;

use super::{Exit, gather_logged, send, warn};
use crate::config::{Flags, Purpose};
use crate::report::{Document, Report, opening};
use crate::run::Finished;

pub async fn run(flags: Flags) -> Result<Exit> {
    send::run(gather_logged(&flags), Purpose::Feed, async |ready, signals| {
        let connected = signals.race(ready.connect(Ok, opening)).await?;
        // Only now is the endpoint known to be right.
        let row_bytes = connected.session.first().0.row_bytes;
        ready
            .draft
            .last_run
            .remember(&ready.draft.settings, row_bytes, ready.draft.has_tables())
            .unwrap_or_else(warn);
        let infos = Vec::from_iter(connected.session.infos().cloned());
        let Finished { result: mut reports, cut_short_by } =
            connected.checked_by(&ready.thresholds).run(signals).await;
        let mut report = if ready.draft.has_tables() {
            reports.iter_mut().zip(ready.table_thresholds()).for_each(|(table, own)| own.judge(table));
            Report::of_tables(&Vec::from_iter(&infos), reports)
        } else {
            reports.remove(0)
        };
        ready.thresholds.judge(&mut report);
        Ok(ready.publish(&Document::run(report), cut_short_by))
    })
    .await
}
