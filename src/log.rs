//! The log file: appended to by every run, and bounded in size.

use std::fmt::Display;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::files::{self, BackgroundWriter, NamedFile, stdio};
use crate::text::printable;

const DEFAULT_PATH: &str = "zerobus_feeder.log";
/// A full log becomes the one older log, so together they stay near twice this.
const MAX_FILE_BYTES: u64 = 5 << 20;

/// The log may be a pipe, or stderr, and so be blocked.
static WRITER: LazyLock<BackgroundWriter> = LazyLock::new(|| BackgroundWriter::start("log"));
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The files that the log may write to, if `--log-file` is `chosen`.
pub fn files(chosen: Option<&Path>) -> [NamedFile; 2] {
    let path = path(chosen);
    [NamedFile::new("--log-file", &path), NamedFile::new("the older part of --log-file", older(&path))]
}

/// Deletes the default log of this folder, and returns the files that there were.
pub fn delete() -> anyhow::Result<Vec<PathBuf>> {
    let mut deleted = Vec::new();
    for file in [older(&path(None)), path(None)] {
        if files::remove(&file)? {
            deleted.push(file);
        }
    }
    Ok(deleted)
}

/// Sends this program's events to the log. Those of libraries stay out, since they may quote tokens.
pub fn start(chosen: Option<&Path>) {
    let lines = tracing_subscriber::fmt()
        .with_writer(Mutex::new(Log(path(chosen))))
        .with_target(false)
        .with_max_level(Level::DEBUG)
        .finish();
    // The name of every crate of ours begins with that of this one.
    if lines.with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG)).try_init().is_ok() {
        let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        tracing::info!("{name} {version} started as process {}", std::process::id());
    }
    // A log that cannot be written is then reported before any question or dashboard.
    WRITER.flush();
}

/// Tells the user, and the log, of something that does not stop the command.
pub fn warn(message: impl Display) {
    let message = printable(&format!("{message:#}"));
    tracing::warn!("{message}");
    stdio::say(format_args!("warning: {message}"));
}

/// Gives the last events a moment to reach the log.
pub fn finish() {
    WRITER.flush_within(stdio::EXIT_TIMEOUT);
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

fn path(chosen: Option<&Path>) -> PathBuf {
    chosen.unwrap_or(DEFAULT_PATH.as_ref()).to_owned()
}

/// Opens the log anew for each of its few lines, because another feeder in the folder may have moved it.
fn append(path: &Path, line: &str) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() >= MAX_FILE_BYTES) {
        fs::rename(path, older(path))?;
    }
    OpenOptions::new().append(true).create(true).open(path)?.write_all(line.as_bytes())
}

struct Log(PathBuf);

impl Write for Log {
    /// Takes one whole event. It never fails: a full disk is said once, and the feed goes on.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let (path, line) = (self.0.clone(), printable(String::from_utf8_lossy(event).trim_end()) + "\n");
        WRITER.push(move || {
            if let Err(error) = append(&path, &line)
                && !HAS_FAILED.swap(true, Ordering::Relaxed)
            {
                // Not `warn`, which logs.
                let path = printable(&path.display().to_string());
                stdio::say(format_args!(
                    "warning: cannot write the log {path}: {error}; going on without it"
                ));
            }
        });
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
