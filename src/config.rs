//! Layers of optional settings, resolved once into a valid plan.

mod problems;

pub use problems::Problems;
