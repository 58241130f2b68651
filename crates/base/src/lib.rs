//! What every other crate uses: messages, quantities, files and the network.

pub mod files;
pub mod net;
pub mod problems;
pub mod text;
pub mod units;

/// The program's name, as users, servers and the file system see it.
pub const PROGRAM: &str = "zerobus-feeder";
