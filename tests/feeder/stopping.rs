//! Signals and blocked or closed outputs.
