//! The finished run: its figures, its verdict and the formats it is written in.

mod answer;
mod baseline;
mod check;
mod comparison;
mod cost;
mod csv;
mod document;
mod estimate;
mod headline;
mod html;
mod junit;
mod live_checks;
mod markdown;
mod measure;
mod merge;
mod opening;
mod part;
mod paths;
mod progress;
mod progress_json;
mod ranking;
mod run;
mod saved;
mod scenario;
mod search;
mod sections;
mod standings;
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
pub use cost::DbuPrice;
pub use document::{Collection, Document, Heading};
pub use live_checks::{CheckedTable, LiveChecks};
pub use merge::merge;
pub use opening::{
    comparison_opening, hourly_volume, opening, scenario_opening, search_opening, volume_correction,
};
pub use paths::ReportPaths;
pub use progress::{ProgressFormat, progress_line};
pub use progress_json::progress_json;
pub use run::Report;
pub use search::{CLIENT_LIMIT, step_result};
pub use thresholds::Thresholds;
pub use verdict::Verdict;
pub use verification::Verification;

/// Raised only when a field is removed or renamed.
const FORMAT: u32 = 1;
