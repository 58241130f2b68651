//! From a plan to a report. A run is a list of feeds, also when there is one.

pub(crate) mod compare;
mod export;
mod feeds;
pub(crate) mod find_max;
pub(crate) mod provision;
pub(crate) mod rows;
pub(crate) mod session;
mod table_watch;
pub(crate) mod target;
mod threads;
pub(crate) mod warehouse;

pub use export::{Sink, export};
pub use feeds::Feeds;
