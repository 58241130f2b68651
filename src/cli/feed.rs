//! The default command: feeds the table.

use anyhow::Result;

use super::prepare::{self, Prepared};
use super::report::publish;
use super::signals::Signals;
use super::{Exit, gather_logged, warn};
use crate::config::{Flags, Purpose};
use crate::files::stdio::say;
use crate::report::opening;
use crate::run::session::{Finished, Session};

pub async fn run(flags: Flags) -> Result<Exit> {
    let draft = gather_logged(&flags);
    let mut signals = Signals::listen()?;
    let Some(prepared) =
        signals.race(prepare::prepare(draft, Purpose::Feed, &prepare::unsupported_shapes)).await
    else {
        return Ok(signals.exit());
    };
    let prepared = prepared?;
    let Prepared { plan, target, thresholds, paths } = &prepared;

    let connected = signals.race(async {
        let session = Session::prepare(plan, target).await?;
        session.check_against(thresholds)?;
        plan.keep_secret().unwrap_or_else(warn);
        say(opening(&session.info));
        let row_bytes = session.info.row_bytes;
        let connected = session.connect(plan.output.dashboard && !paths.takes_stdout()).await?;
        // Only now is the endpoint known to be right.
        connected.iter().for_each(|_| plan.remember(row_bytes).unwrap_or_else(warn));
        anyhow::Ok(connected)
    });
    let connected =
        connected.await.transpose().inspect_err(|error| prepared.report_failure(Purpose::Feed, error))?;
    let Some(connected) = connected.flatten() else { return Ok(signals.exit()) };

    let Finished { mut report, cut_short } = connected.run(&mut signals).await;
    thresholds.judge(&mut report);
    let verdict = publish(&report, paths).unwrap_or_else(|error| Exit::after(&error));
    Ok(if cut_short { signals.exit() } else { verdict })
}
