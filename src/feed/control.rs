//! Steering a run from outside: keys, signals and the capacity search.

use tokio::sync::mpsc;

use crate::load::Stage;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Stops sending and drains. During the drain, ends it.
    Stop,
    TogglePause,
    /// Multiplies the rate from now on.
    ScaleRate(f64),
    /// Starts further stages now, in place of whatever was still to come.
    Begin(Vec<Stage>),
}

/// Clones steer the same run. A command to a run that has ended is dropped.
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
