//! The `forget` command.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, log, say};
use crate::{config, files};

#[derive(clap::Args)]
pub struct Args {
    /// Delete the stored secret of the remembered service principal too
    #[arg(long)]
    secret: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut deleted = config::forget(args.secret)?;
    let log = PathBuf::from(log::DEFAULT_PATH);
    for path in [log::older(&log), log] {
        if files::remove(&path)? {
            deleted.push(path.display().to_string());
        }
    }
    if deleted.is_empty() {
        say("There is nothing to forget in this folder.");
    }
    deleted.iter().for_each(|what| say(format_args!("Deleted {what}")));
    Ok(Exit::Success)
}
