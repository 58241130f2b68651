//! The finished run: its figures, its verdict and the formats it is written in.

mod check;

pub use check::Check;
