//! The `compare` command.

use anyhow::Result;

use super::{Exit, gather_logged, send, warn};
use crate::config::{self, Flags, Key, Purpose};
use crate::metrics::RunInfo;
use crate::report::comparison_opening;
use crate::run::{Comparison, Plan};
use crate::transport::Transport;

/// The settings that `--transports` takes the place of.
pub const IGNORED: &[Key] = &[Key::Transport, Key::GrpcFormat];

#[derive(clap::Args)]
pub struct Args {
    /// The transports to compare, in this order [default: all that can carry these rows to this workspace]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = config::transport)]
    transports: Vec<Transport>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { transports, flags }: Args) -> Result<Exit> {
    let (draft, may_skip) = (gather_logged(&flags), transports.is_empty());
    let transports = if may_skip { config::transports_of_rows().collect() } else { transports };
    for key in IGNORED.iter().filter(|key| flags.has(**key)) {
        warn(format_args!("compare does not go by {}; choose with --transports", key.flag()));
    }
    send::run(draft, Purpose::Compare(&transports), async |ready, signals| {
        let plans = plans(ready, &transports);
        let comparison = signals.race(Comparison::prepare(&plans, &ready.target, may_skip)).await?;
        ready.announce(&comparison.infos(), comparison_opening(&comparison.infos()))?;
        let finished = comparison.run(&ready.thresholds, signals).await;
        Ok(ready.publish(&finished.result, finished.cut_short_by))
    })
    .await
}

/// The plan over each transport, and what the settings tell of it.
pub fn plans(ready: &send::Ready, transports: &[Transport]) -> Vec<(Plan, RunInfo)> {
    Vec::from_iter(transports.iter().enumerate().map(|(index, &transport)| {
        let mut settings = ready.draft.settings.clone();
        settings.use_transport(transport);
        (ready.plan.over(transport, index + 1 < transports.len()), settings.run_info())
    }))
}
