//! Quantities as people write and read them.

pub mod show;
