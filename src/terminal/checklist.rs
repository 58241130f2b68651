//! The lines of `doctor`'s checklist.

use dialoguer::console::{Term, style};

use crate::files::stdio;
use crate::run::StepStatus;
use crate::text::wrap;

/// The columns of the mark and the step's name.
const MARGIN: usize = 18;

pub fn print_step(status: StepStatus, step: &str, text: &str) {
    let mark = match status {
        StepStatus::Passed => style("ok").green(),
        StepStatus::PassedWithWarning => style("warning").yellow(),
        StepStatus::Failed => style("FAILED").red().bold(),
        StepStatus::NotTried => style("-").dim(),
    };
    tracing::info!("doctor, {step}: {text}");
    let room = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns).saturating_sub(MARGIN));
    let lines = wrap(text, room.unwrap_or(usize::MAX));
    // The status still tells the outcome when nobody reads stdout.
    stdio::print(format!("{mark:<7} {step:<9} {}\n", lines.join(&format!("\n{:MARGIN$}", ""))));
}
