//! The log file: appended to by every run, and bounded in size.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::config::Settings;
use crate::text::printable;

pub const DEFAULT_PATH: &str = "zerobus_feeder.log";
/// A full log becomes the one older log, so together they stay near twice this.
const LARGEST_FILE: u64 = 5 << 20;

/// Sends this program's events to the log. Those of libraries stay out, since they may quote tokens.
pub fn start(settings: &Settings) {
    let path = settings.log_file.clone().unwrap_or(DEFAULT_PATH.into());
    if let Err(error) = open(&path) {
        return super::warn(format_args!(
            "cannot write the log {}: {error}; going on without it",
            path.display()
        ));
    }
    let lines = tracing_subscriber::fmt()
        .with_writer(Mutex::new(Log { path, has_failed: false }))
        .with_target(false)
        .with_max_level(Level::DEBUG)
        .finish();
    if lines.with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG)).try_init().is_ok() {
        tracing::info!(
            "{} {} started as process {}",
            env!("CARGO_PKG_NAME"),
            env!("CARGO_PKG_VERSION"),
            std::process::id()
        );
    }
}

pub fn record_settings(settings: &Settings) {
    let pairs: Vec<String> = settings.listing().iter().map(|(key, value)| format!("{key}={value}")).collect();
    tracing::info!("settings: {}", pairs.join("; "));
}

pub fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

struct Log {
    path: PathBuf,
    has_failed: bool,
}

impl Log {
    /// Opened anew for each of its few lines, because another feeder in the folder may have moved it.
    fn append(&self, line: &str) -> io::Result<()> {
        if fs::metadata(&self.path).is_ok_and(|file| file.is_file() && file.len() >= LARGEST_FILE) {
            fs::rename(&self.path, older(&self.path))?;
        }
        open(&self.path)?.write_all(line.as_bytes())
    }
}

impl Write for Log {
    /// Takes one whole event. It never fails: a full disk is said once, and the feed goes on.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = printable(String::from_utf8_lossy(event).trim_end()) + "\n";
        if let Err(error) = self.append(&line)
            && !std::mem::replace(&mut self.has_failed, true)
        {
            // Not `warn`, which logs.
            super::say(format_args!("warning: cannot write the log {}: {error}", self.path.display()));
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
