//! The `forget` command.

use anyhow::Result;

use super::{Exit, say};
use crate::{config, log};

#[derive(clap::Args)]
pub struct Args {
    /// Delete the stored secret of the remembered service principal too
    #[arg(long)]
    secret: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut deleted = config::forget(args.secret)?;
    deleted.extend(log::delete()?.iter().map(|path| path.display().to_string()));
    if deleted.is_empty() {
        say("There is nothing to forget in this folder.");
    }
    deleted.iter().for_each(|what| say(format_args!("Deleted {what}")));
    Ok(Exit::Success)
}
