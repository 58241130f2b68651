//! The `find-max` command.

use std::time::Duration;

use anyhow::Result;

use super::{Exit, gather_logged, send};
use crate::config::{self, Flags, Purpose};
use crate::load::Rate;
use crate::report::search_opening;
use crate::run::find_max;
use crate::units::parse;

#[derive(clap::Args)]
pub struct Args {
    /// The highest rate to try, which bounds the bill: rows a second, or a volume such as 50MB/s
    #[arg(long, value_name = "RATE", default_value = "100k", value_parser = ceiling)]
    ceiling: Rate,
    /// How long each rate is held; the result is held three times as long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse::positive_duration)]
    step: Duration,
    #[command(flatten)]
    flags: Flags,
}

fn ceiling(text: &str) -> Result<Rate> {
    let rate = config::rate(text)?;
    anyhow::ensure!(rate != Rate::Max, "the ceiling bounds the bill, so it must be a number");
    Ok(rate)
}

pub async fn run(Args { ceiling, step, flags }: Args) -> Result<Exit> {
    send::run(gather_logged(&flags), Purpose::FindMax, async |ready, signals| {
        let connect = ready.connect(|feed| feed.externally_paced(ceiling), |info| search_opening(info, step));
        let (connected, first) = (signals.race(connect).await?, ready.draft.settings.eps);
        let finished = find_max(connected, (first, ceiling), step, &ready.thresholds, signals).await;
        Ok(ready.publish(&finished.result, finished.cut_short_by))
    })
    .await
}
