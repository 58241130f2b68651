//! Reading and writing files and the standard streams.

mod background;
pub mod listing;
mod overlap;
pub mod pipe;
pub mod stdio;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
pub use background::BackgroundWriter;
pub use overlap::{NamedFile, check_outputs};
use tempfile::NamedTempFile;

/// In place of a path: stdin for an input, and stdout for an output.
pub const STDIO: &str = "-";

/// The text of a UTF-8 file of at most `limit` bytes, without its byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let limit =
            if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
        return Err(io::Error::other(format!("it is larger than the limit of {limit}")));
    }
    let text =
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Replaces the file in one step with one that only its owner may read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    replace(path, NamedTempFile::new_in(path.parent().unwrap_or(path))?, text)
}

/// Replaces the file in one step, by writing to a `temporary` file beside it and renaming that.
pub fn replace(path: &Path, mut temporary: NamedTempFile, text: &str) -> io::Result<()> {
    temporary.as_file_mut().write_all(text.as_bytes())?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

/// Deletes a file, and returns whether there was one.
pub fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if is_absent(&error) => Ok(false),
        outcome => outcome.map(|()| true).with_context(|| format!("could not delete {}", path.display())),
    }
}

/// What is known of the file at `path`, or for `-` of the one that stdin reads.
pub fn input_metadata(path: &Path) -> io::Result<fs::Metadata> {
    if path != STDIO {
        return path.metadata();
    }
    #[cfg(unix)]
    let stdin = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
    #[cfg(windows)]
    let stdin = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?;
    File::from(stdin).metadata()
}

/// Raises the soft limit on open files, which counts connections too and is as low as 256 on macOS.
pub fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // Tried in turn: macOS may refuse more than 10,240, whatever its hard limit is.
        const WANTED: [u64; 2] = [1 << 20, 10_240];
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        for wanted in WANTED.map(|wanted| wanted.min(maximum.unwrap_or(u64::MAX))) {
            if current.is_none_or(|current| current >= wanted)
                || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
            {
                break;
            }
        }
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
