//! Runs the binary and an emulator as processes of their own, and reads what they cost.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use wait4::Wait4;
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET, WORKSPACE_ID};

use crate::authority::Authority;
use crate::binary::binary;

pub const TABLE: &str = "main.default.events";

/// Where a process may run. Only Linux is told.
#[derive(Clone, Copy)]
pub enum Cores {
    First,
    Second,
    Both,
}

pub struct Bench {
    folder: TempDir,
    authority: Authority,
}

pub struct Cost {
    pub cpu_seconds: f64,
    pub seconds: f64,
    pub peak_mebibytes: f64,
}

pub struct Fed {
    pub cost: Cost,
    report: Value,
}

/// Dropping it stops it.
pub struct Emulator {
    child: Option<Child>,
    pub url: String,
}

impl Bench {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: TempDir::new()?, authority: Authority::new() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.path(name), content)?)
    }

    pub fn megabytes(&self, name: &str) -> Result<f64> {
        Ok(fs::metadata(self.path(name))?.len() as f64 / 1e6)
    }

    /// `arguments` are split at spaces. The process sees none of the user's settings or proxies.
    pub fn command(&self, program: impl AsRef<OsStr>, cores: Cores, arguments: &str) -> Command {
        let mut command = if cfg!(target_os = "linux") {
            let mut pinned = Command::new("taskset");
            pinned.args(["--cpu-list", ["0", "1", "0,1"][cores as usize]]).arg(program);
            pinned
        } else {
            Command::new(program)
        };
        let folder = self.folder.path();
        command
            .args(arguments.split_whitespace())
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SystemRoot"));
        command.env("HOME", folder).env("CI", "true").env("SSL_CERT_FILE", self.authority.root());
        command
    }

    /// Runs it to its end, which must be with one of these statuses.
    pub fn time(&self, command: &mut Command, statuses: &[i32]) -> Result<Cost> {
        // What the last feed was remembered with would apply to this command too.
        fs::remove_file(self.path(".zerobus_feeder_last.yaml")).ok();
        let (messages, start) = (self.path("messages.txt"), Instant::now());
        let ended = command.stderr(File::create(&messages)?).spawn()?.wait4()?;
        let is_expected = ended.status.code().is_some_and(|status| statuses.contains(&status));
        ensure!(is_expected, "{command:?} ended with {}: {}", ended.status, fs::read_to_string(messages)?);
        Ok(Cost {
            cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            seconds: start.elapsed().as_secs_f64(),
            peak_mebibytes: ended.rusage.maxrss as f64 / f64::from(1 << 20),
        })
    }

    /// An emulator over TLS, on the second core.
    pub fn emulator(&self, flags: &str) -> Result<Emulator> {
        let files = self.authority.server_files();
        let mut command = self.command(binary(), Cores::Second, &format!("emulator {flags}"));
        command.arg("--tls-cert").arg(files.certificate).arg("--tls-key").arg(files.key);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let url = BufReader::new(child.stdout.take().context("no pipe")?).lines().next();
        Ok(Emulator {
            url: url.with_context(|| format!("`emulator {flags}` did not start"))??,
            child: Some(child),
        })
    }

    /// Feeds the emulator. Only a run that is meant to leave rows unconfirmed sets a drain timeout.
    pub fn feed(&self, emulator: &Emulator, cores: Cores, flags: &str) -> Result<Fed> {
        let url = &emulator.url;
        let arguments = format!(
            "--endpoint {url} --workspace-url {url} --workspace-id {WORKSPACE_ID} --client-id {CLIENT_ID} \
             --client-secret {CLIENT_SECRET} --table-name {TABLE} --seed 1 --report report.json {flags}"
        );
        // A paced run that falls behind ends with 3.
        let statuses: &[i32] = if flags.contains("--drain-timeout") { &[1] } else { &[0, 3] };
        let cost = self.time(&mut self.command(binary(), cores, &arguments), statuses)?;
        Ok(Fed { cost, report: serde_json::from_slice(&fs::read(self.path("report.json"))?)? })
    }

    /// Runs a command that needs no emulator, on one core.
    pub fn run(&self, arguments: &str) -> Result<Cost> {
        self.time(&mut self.command(binary(), Cores::First, arguments), &[0])
    }

    /// Writes what `generate` prints to `output`, or to nowhere.
    pub fn generate(&self, cores: Cores, flags: &str, output: Option<&Path>) -> Result<Cost> {
        let mut command = self.command(binary(), cores, &format!("generate --seed 1 {flags}"));
        if let Some(path) = output {
            command.stdout(File::create(path)?);
        }
        self.time(&mut command, &[0])
    }
}

impl Fed {
    /// A number of the report, by its JSON pointer.
    pub fn figure(&self, pointer: &str) -> f64 {
        self.report.pointer(pointer).and_then(Value::as_f64).unwrap_or(f64::NAN)
    }

    pub fn rows_per_cpu_second(&self) -> f64 {
        self.figure("/rows/acked") / self.cost.cpu_seconds
    }

    pub fn megabytes_per_cpu_second(&self) -> f64 {
        self.figure("/bytes") / 1e6 / self.cost.cpu_seconds
    }
}

impl Emulator {
    /// Stops it, and returns the CPU seconds that it used.
    pub fn stop(mut self) -> Result<f64> {
        let mut child = self.child.take().context("it has stopped")?;
        child.kill()?;
        let usage = child.wait4()?.rusage;
        Ok((usage.utime + usage.stime).as_secs_f64())
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        self.child.take().map(|mut child| child.kill().and_then(|()| child.wait()));
    }
}
