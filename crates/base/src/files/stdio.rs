//! Stdout and stderr for a command that must not stall on them.
//!
//! A call returns once its text is written, which keeps the two in order on a terminal. If the stream is
//! blocked, the call returns without that, and the text follows when the reader reads again.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use parking_lot::Mutex;

use super::BackgroundWriter;

/// How long the exit waits for a single write that it may give up on.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

static STDOUT: LazyLock<BackgroundWriter> = LazyLock::new(|| BackgroundWriter::start("stdout"));
static STDERR: LazyLock<BackgroundWriter> = LazyLock::new(|| BackgroundWriter::start("stderr"));
static STDOUT_ERROR: Mutex<Option<Error>> = Mutex::new(None);

/// Writes a line for the user to stderr. Unlike `eprintln!`, it survives a closed, full or blocked stderr.
pub fn say(message: impl Display) {
    let line = format!("{message}\n");
    STDERR.push(move || drop(io::stderr().write_all(line.as_bytes())));
    STDERR.flush();
}

/// Writes a result to stdout. A reader that has left, as `head` does, is no error.
pub fn print(text: impl Into<Vec<u8>>) {
    write_stdout(text.into(), |error| {
        (error.kind() != io::ErrorKind::BrokenPipe).then(|| anyhow!("could not write to stdout: {error}"))
    });
}

/// Writes a report to stdout, where it must arrive whole.
pub fn print_report(text: String) {
    write_stdout(text.into(), |error| Some(anyhow!("could not write the report to stdout: {error}")));
}

fn write_stdout(bytes: Vec<u8>, explain: fn(io::Error) -> Option<Error>) {
    STDOUT.push(move || {
        let mut stdout = io::stdout().lock();
        if let Some(error) = stdout.write_all(&bytes).and_then(|()| stdout.flush()).err().and_then(explain) {
            STDOUT_ERROR.lock().get_or_insert(error);
        }
    });
    STDOUT.flush();
}

/// Whether stdout has taken all that it was given.
pub fn is_stdout_idle() -> bool {
    STDOUT.is_idle()
}

/// Waits for a slow reader of stdout until `give_up` resolves. An error means that output was lost.
pub async fn finish_stdout(give_up: impl Future<Output = ()>) -> Result<()> {
    let written = async {
        while !STDOUT.is_idle() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    tokio::select! {
        () = written => {}
        () = give_up => STDOUT.flush_within(EXIT_TIMEOUT),
    }
    anyhow::ensure!(STDOUT.is_idle(), "could not write to stdout: nothing is reading it");
    STDOUT_ERROR.lock().take().map_or(Ok(()), Err)
}

/// Gives the last messages a moment to reach stderr.
pub fn finish_stderr() {
    STDERR.flush_within(EXIT_TIMEOUT);
}
