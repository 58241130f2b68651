//! The run: an open-loop schedule, streams with back-pressure, and the drain.

mod control;
mod options;

pub use control::{Command, Control};
pub use options::{BatchSize, Load, Rate, Shard, Stage};
