//! The real binary: set up, running, and finished.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET, WORKSPACE_ID};

use super::binary::binary;
use super::{Folder, Server, TABLE, TIMEOUT, happens_within};

pub struct Feeder {
    /// For a test that needs a pipe or a terminal. Keep the [`Folder`] alive meanwhile.
    pub command: Command,
    folder: Folder,
    /// In place of the files that capture them.
    stdout: Option<Stdio>,
    stderr: Option<Stdio>,
}

impl Feeder {
    pub(super) fn new(folder: &Folder) -> Self {
        let mut command = Command::new(binary());
        command.current_dir(folder.work()).env_clear().stdin(Stdio::null());
        command.envs(["HOME", "USERPROFILE", "APPDATA"].map(|name| (name, folder.home())));
        // Windows cannot open a socket without it.
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        Self { command, folder: folder.clone(), stdout: None, stderr: None }
    }

    /// Adds arguments, which are split at spaces.
    pub fn flags(mut self, arguments: &str) -> Self {
        self.command.args(arguments.split_whitespace());
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Adds each of the flags that reach the server's table, unless it was given already.
    pub fn to(self, server: &Server) -> Self {
        self.at(server.url())
    }

    /// As [`Self::to`], for an emulator in a process of its own.
    pub fn at(mut self, url: &str) -> Self {
        for (flag, value) in [
            ("--endpoint", url),
            ("--workspace-url", url),
            ("--workspace-id", WORKSPACE_ID),
            ("--client-id", CLIENT_ID),
            ("--client-secret", CLIENT_SECRET),
            ("--table-name", TABLE),
        ] {
            if !self.command.get_args().any(|given| given == flag) {
                self.command.args([flag, value]);
            }
        }
        self
    }

    pub fn stdin(mut self, content: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(content.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.command.stdin(file);
        self
    }

    pub fn stdout(self, stdout: impl Into<Stdio>) -> Self {
        Self { stdout: Some(stdout.into()), ..self }
    }

    pub fn stderr(self, stderr: impl Into<Stdio>) -> Self {
        Self { stderr: Some(stderr.into()), ..self }
    }

    /// Starts it as the last words of a shell script, such as `exec nohup`.
    #[cfg(unix)]
    pub fn through_shell(self, script: &str) -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!(r#"{script} "$0" "$@""#)]);
        command.arg(self.command.get_program()).args(self.command.get_args());
        command.current_dir(self.folder.work()).env_clear().stdin(Stdio::null());
        command.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self { command, ..self }
    }

    pub fn spawn(mut self) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.command.stdout(self.stdout.unwrap_or_else(|| stdout.reopen().unwrap().into()));
        self.command.stderr(self.stderr.unwrap_or_else(|| stderr.reopen().unwrap().into()));
        Running { child: self.command.spawn().unwrap(), stdout, stderr, folder: self.folder }
    }

    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().finish()
    }
}

/// Dropping it kills the process.
pub struct Running {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    folder: Folder,
}

impl Running {
    pub fn stdout(&self) -> String {
        String::from_utf8(fs::read(&self.stdout).unwrap()).unwrap_or_default()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    /// Waits for something that has to happen before the process ends.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut happened: impl FnMut(&Self) -> bool) {
        let mut seen = false;
        happens_within(TIMEOUT, || {
            let ended = self.has_ended();
            seen = happened(self);
            seen || ended
        });
        assert!(seen, "gave up waiting until {what}; stderr:\n{}", self.stderr());
    }

    #[track_caller]
    pub fn wait_for_stderr(&mut self, text: &str) {
        self.wait_until(&format!("stderr holds {text:?}"), |running| running.stderr().contains(text));
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        let process = nix::unistd::Pid::from_raw(self.child.id().try_into().unwrap());
        nix::sys::signal::kill(process, signal).unwrap();
    }

    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.finish_within(TIMEOUT)
    }

    #[track_caller]
    pub fn finish_within(mut self, max_wait: Duration) -> Outcome {
        assert!(happens_within(max_wait, || self.has_ended()), "it did not end; stderr:\n{}", self.stderr());
        let (stdout, stderr) = (self.stdout(), self.stderr());
        assert!(!stderr.contains("panicked at"), "{stderr}");
        Outcome { status: self.child.wait().unwrap().code(), stdout, stderr, folder: self.folder.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Outcome {
    /// `None` if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub folder: Folder,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.output());
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in:\n{}", self.output());
        self
    }

    /// Asserts that `secret` is neither in the output nor in any file of the working folder.
    #[track_caller]
    pub fn never_shows(&self, secret: &str) {
        for (place, text) in self.folder.files().into_iter().chain([("the output".into(), self.output())]) {
            assert!(!text.contains(secret), "{secret} is in {}:\n{text}", place.display());
        }
    }

    /// Stdout, then stderr.
    pub fn output(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    /// The working folder's `report.json`.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.folder.read("report.json")).unwrap()
    }

    /// A count of the report's ledger, such as `acked`.
    #[track_caller]
    pub fn rows(&self, name: &str) -> u64 {
        self.report()["rows"][name].as_u64().unwrap()
    }

    /// A number in the report, by its JSON pointer, such as `/latency_ms/ack/p50`.
    #[track_caller]
    pub fn figure(&self, pointer: &str) -> f64 {
        let figure = self.report().pointer(pointer).and_then(Value::as_f64);
        figure.unwrap_or_else(|| panic!("the report has no {pointer}:\n{}", self.output()))
    }

    /// Stdout as JSON Lines.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
