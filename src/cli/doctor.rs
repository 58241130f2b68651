//! The `doctor` command.

use std::rc::Rc;

use anyhow::Result;

use super::{Exit, gather_logged};
use crate::config::{self, Flags, Key, Purpose};
use crate::net::Network;
use crate::run::{Checklist, Console, Signals, StopSignal, Target, TransportList, diagnose};
use crate::terminal::{Terminal, print_step};
use crate::wizard;

#[derive(clap::Args)]
pub struct Args {
    /// Try these transports, or all, and show which of them this workspace offers
    #[arg(long, value_name = "A,B", value_parser = config::transport_list)]
    transports: Option<TransportList>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { transports, flags }: Args) -> Result<Exit> {
    let (mut signals, mut draft) = (Signals::listen()?, gather_logged(&flags));
    draft.settings.clear(&[Key::CreateSp, Key::CreateTable]);
    if let Some(choice) = &transports {
        Purpose::Compare(&choice.transports).adapt(&mut draft.settings);
    }
    let (network, terminal): (_, Rc<dyn Console>) =
        (Network::from_environment(), Rc::new(Terminal::default()));
    let mut checklist = Checklist::new(print_step);
    // Kept out here, so that its streams are retired after a signal too.
    let mut target = None;
    let examined = signals
        .race(async {
            wizard::discover(&mut draft, &network, &*terminal).await?;
            let plan = draft.plan(Purpose::Feed)?;
            let target = target.insert(Target::existing(&plan, &network, &terminal).await?);
            diagnose(&plan, transports.as_ref(), target, &mut checklist).await
        })
        .await;
    if let Some(target) = target {
        target.retire_streams().await;
    }
    match examined {
        Err(error) if !error.is::<StopSignal>() => {
            checklist.fail(&error);
            Ok(Exit::Failed)
        }
        outcome => outcome.map(|()| Exit::Success),
    }
}
