//! Hands the answers back, as a YAML file and as a command line.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::Settings;
use crate::prompt;
use crate::units::parse;

const HEADER: &str = "# Run with `zerobus-feeder --config FILE`. The client secret is not here: it comes from\n\
                      # this machine's store, or from DATABRICKS_CLIENT_SECRET.\n";

pub async fn offer_to_keep(settings: Settings) -> Result<()> {
    // There is no going back from here, since the principal and the table have been created.
    let wants_file =
        async || prompt::unless_back(prompt::confirm("Save these settings to a YAML file?", false).await);
    while !settings.local && wants_file().await? == Some(true) {
        let text = HEADER.to_owned() + &settings.to_yaml()?;
        let saved = prompt::text("File", Some("feeder.yaml".into()), async |typed| {
            write_new(parse::path(typed)?, &text)
        });
        if prompt::unless_back(saved.await)?.is_some() {
            break;
        }
    }
    prompt::heading("The same without questions:", "");
    prompt::quote(&settings.to_command_line());
    Ok(())
}

/// Creates the file. One that is there may be someone's work, so another name is asked for.
fn write_new(path: PathBuf, text: &str) -> Result<()> {
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot create {}", path.display()))
}
