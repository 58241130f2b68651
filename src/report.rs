//! The finished run: its figures, its verdict and the formats it is written in.

mod check;
mod comparison;
mod cost;
mod document;
mod html;
mod junit;
mod markdown;
mod merge;
mod paths;
mod progress;
mod run;
mod saved;
mod search;
mod sections;
mod table;
#[cfg(test)]
mod tests;
mod thresholds;
mod verdict;
mod verification;
mod workload;

pub use check::Check;
pub use document::Document;
pub use merge::merge;
pub use paths::ReportPaths;
pub use progress::{
    comparison_opening, hourly_volume, opening, progress_line, search_opening, volume_correction,
};
pub use run::Report;
pub use thresholds::Thresholds;
pub use verdict::Verdict;
pub use verification::Verification;

/// Raised only when a field is removed or renamed.
const FORMAT: u32 = 1;
