//! The binary in a pseudo-terminal, with its screen as a user would see it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, Termios};
use nix::unistd::Pid;
use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    parser: Arc<Mutex<vt100::Parser>>,
    reader: JoinHandle<()>,
    modes_before: Option<Termios>,
}

impl Terminal {
    /// Starts `command`, with only the environment variables that were set on it.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
            builder.env(name, value);
        }
        builder.cwd(command.get_current_dir().expect("a folder to run in"));

        let pair =
            native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let modes_before = pair.master.get_termios();
        let child = pair.slave.spawn_command(builder).unwrap();
        let parser = Arc::new(Mutex::new(vt100::Parser::new(
            rows.try_into().unwrap(),
            columns.try_into().unwrap(),
            0,
        )));
        let (mut output, screen) = (pair.master.try_clone_reader().unwrap(), parser.clone());
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                screen.lock().process(&buffer[..length]);
            }
        });
        Self {
            child,
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            parser,
            reader,
            modes_before,
        }
    }

    pub fn screen(&self) -> String {
        self.parser.lock().screen().contents()
    }

    /// Waits until `text` is on the screen, and returns that screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, || Some(self.screen()).filter(|screen| screen.contains(text)))
    }

    /// Types `keys` once the program has turned the echo off to read them.
    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        let is_reading = |modes: &Termios| !modes.local_flags.contains(LocalFlags::ECHO);
        self.wait_until("a read of the keyboard", || self.master.get_termios().filter(is_reading));
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.process_id().unwrap() as i32), signal).unwrap();
    }

    /// Waits for the exit and returns its status, having checked that the terminal is as it was before.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        self.wait_until("the exit", || self.reader.is_finished().then_some(()));
        let status = self.child.wait().unwrap();
        let parser = self.parser.lock();
        let shown = parser.screen().contents();
        assert_eq!(status.signal(), None, "killed by a signal:\n{shown}");
        assert_eq!(self.master.get_termios(), self.modes_before, "the terminal's modes changed:\n{shown}");
        assert!(!parser.screen().hide_cursor(), "the cursor stayed hidden:\n{shown}");
        assert!(!parser.screen().alternate_screen(), "the alternate screen stayed on:\n{shown}");
        status.exit_code()
    }

    #[track_caller]
    pub fn wait_until<T>(&self, what: &str, found: impl Fn() -> Option<T>) -> T {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let is_over = self.reader.is_finished() || Instant::now() > deadline;
            if let Some(found) = found() {
                return found;
            }
            assert!(!is_over, "waited in vain for {what:?}; the screen:\n{}", self.screen());
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}
