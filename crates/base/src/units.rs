//! Quantities as people write and read them.

pub mod parse;
pub mod show;
