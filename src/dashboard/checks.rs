//! Each check, with how it stands.

use ratatui::text::{Line, Span};

use super::{strip, theme};
use crate::metrics::{CheckState, CheckStatus};
use crate::text::excerpt;

const MAX_NAME_WIDTH: usize = 32;

/// Up to `max_lines`, and none without checks. If not all fit, those that fail go first.
pub(super) fn lines(checks: &[CheckStatus], width: u16, max_lines: usize) -> Vec<Line<'static>> {
    let entry = |status: &CheckStatus| {
        let style = match status.state {
            CheckState::Failed => theme::BAD.bold(),
            CheckState::Failing => theme::WARNING.bold(),
            CheckState::NotChecked | CheckState::Pending => theme::FAINT,
            CheckState::Passing => theme::GOOD,
        };
        let name = Span::styled(excerpt(&status.name(), MAX_NAME_WIDTH), theme::STRONG);
        (status.state, name + Span::styled(format!(" {}", status.state), style))
    };
    strip::lines("Checks", checks.iter().map(entry).collect(), width, max_lines)
}
