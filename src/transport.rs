//! The ways into Zerobus, behind one trait.

mod kind;

pub use kind::{Compression, TransportKind};
