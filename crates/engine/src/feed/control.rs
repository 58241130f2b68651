//! Controls a run from outside: keys, signals and the capacity search.

use std::time::Duration;

use tokio::sync::mpsc;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Stops sending and drains. During the drain, ends it.
    Stop,
    /// As `Stop`, but a feed that is draining already goes on with that.
    StopSending,
    TogglePause,
    /// Multiplies the rate from now on.
    ScaleRate(f64),
    /// Starts a scenario's incident by its name, or ends it if it is under way.
    ToggleIncident(String),
    /// Starts a step of a search: holds so many rows a second for so long, and then idles.
    Hold(f64, Duration),
}

/// Clones control the same run. A command to a run that has ended is dropped.
#[derive(Clone)]
pub struct Control(mpsc::UnboundedSender<Command>);

impl Control {
    /// A handle, and the commands that are given through it.
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Command>) {
        let (sender, commands) = mpsc::unbounded_channel();
        (Self(sender), commands)
    }

    pub fn send(&self, command: Command) {
        self.0.send(command).ok();
    }
}
