//! The `find-max` command.

use std::time::Duration;

use anyhow::Result;

use super::compare::{IGNORED, plans};
use super::{Exit, gather_logged, send, warn};
use crate::config::{self, Flags, Purpose};
use crate::feed::Feed;
use crate::load::Rate;
use crate::report::search_opening;
use crate::run::{Comparison, Session, find_max, find_max_of_each};
use crate::transport::Transport;
use crate::units::parse;

#[derive(clap::Args)]
pub struct Args {
    /// The highest rate to try, which bounds the bill: rows a second, or a volume such as 50MB/s
    #[arg(long, value_name = "RATE", default_value = "100k", value_parser = ceiling)]
    ceiling: Rate,
    /// How long each rate is held; the result is held three times as long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse::positive_duration)]
    step: Duration,
    /// Search each of these transports in turn [default: that of --transport]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = config::transport)]
    transports: Vec<Transport>,
    #[command(flatten)]
    flags: Flags,
}

fn ceiling(text: &str) -> Result<Rate> {
    let rate = config::rate(text)?;
    anyhow::ensure!(rate != Rate::Max, "the ceiling bounds the bill, so it must be a number");
    Ok(rate)
}

pub async fn run(Args { ceiling, step, transports, flags }: Args) -> Result<Exit> {
    let draft = gather_logged(&flags);
    for key in IGNORED.iter().filter(|key| flags.has(**key) && !transports.is_empty()) {
        warn(format_args!("--transports takes the place of {}", key.flag()));
    }
    send::run(draft, Purpose::FindMax(&transports), async |ready, signals| {
        let (rates, pace) =
            ((ready.draft.settings.eps, ceiling), |feed: Feed| feed.externally_paced(ceiling));
        let finished = if transports.len() < 2 {
            let connected = signals.race(ready.connect(pace, |info| search_opening(&[info], step))).await?;
            find_max(connected, rates, step, &ready.thresholds, signals).await
        } else {
            let plans = plans(ready, &transports);
            let sessions =
                signals.race(Comparison::prepare(&plans, &ready.target, false)).await?.into_sessions();
            let sessions = Vec::from_iter(sessions.into_iter().map(|session| session?.repaced(pace)));
            let infos = Vec::from_iter(sessions.iter().flatten().flat_map(Session::infos));
            ready.announce(&infos, search_opening(&infos, step))?;
            let sessions = plans.iter().zip(sessions);
            find_max_of_each(sessions, &ready.target, (rates, step), &ready.thresholds, signals).await
        };
        Ok(ready.publish(&finished.result, finished.cut_short_by))
    })
    .await
}
