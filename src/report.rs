//! The finished run: its figures, its verdict and the formats it is written in.

mod baseline;
mod check;
mod comparison;
mod cost;
mod document;
mod html;
mod junit;
mod live_checks;
mod markdown;
mod measure;
mod merge;
mod opening;
mod paths;
mod progress;
mod run;
mod saved;
mod scenario;
mod search;
mod sections;
mod sum;
mod table;
#[cfg(test)]
mod tests;
mod thresholds;
mod verdict;
mod verification;
mod workload;

pub use baseline::BaselineFile;
pub use check::Check;
pub use document::Document;
pub use live_checks::{CheckedTable, LiveChecks};
pub use merge::merge;
pub use opening::{
    comparison_opening, hourly_volume, opening, scenario_opening, search_opening, volume_correction,
};
pub use paths::ReportPaths;
pub use progress::progress_line;
pub use run::Report;
pub use thresholds::Thresholds;
pub use verdict::Verdict;
pub use verification::Verification;

/// Raised only when a field is removed or renamed.
const FORMAT: u32 = 1;
