//! What every other crate uses: messages, values written as text, chosen rows, files and the network.

mod bounds;
pub mod files;
pub mod literal;
pub mod net;
pub mod problems;
pub mod select;
pub mod text;
pub mod units;

pub use bounds::Bounds;

/// The program's name, as users, servers and the file system see it.
pub const PROGRAM: &str = "zerobus-feeder";
