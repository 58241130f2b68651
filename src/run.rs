//! From a plan to a report. A run is a list of feeds, also when there is one.

mod export;
mod feeds;
mod threads;

pub use export::{Sink, export};
pub use feeds::Feeds;
