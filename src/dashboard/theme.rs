//! The styles, named by meaning. The colours are mid-tones on the terminal's own background, so that they are
//! readable on light and dark themes. Nothing is shown by colour alone.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};

use crate::text::printable;

const fn color(index: u8) -> Style {
    Style::new().fg(Color::Indexed(index))
}

pub(super) const PLAIN: Style = Style::new().fg(Color::Reset);
pub(super) const STRONG: Style = PLAIN.bold();
pub(super) const FAINT: Style = color(244);
pub(super) const BORDER: Style = color(242);
pub(super) const ACCENT: Style = color(33);
pub(super) const GOOD: Style = color(35);
pub(super) const WARNING: Style = color(172);
pub(super) const BAD: Style = color(203);
pub(super) const P50: Style = color(37);
pub(super) const P95: Style = color(135);
pub(super) const P99: Style = WARNING;
pub(super) const INCIDENT: Style = color(168);
pub(super) const SELECTED: Style = Style::new().bold();

pub(super) fn panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(BORDER)
        .padding(Padding::horizontal(1))
        .title(Line::styled(format!(" {title} "), STRONG))
}

pub(super) fn faint(text: impl Into<String>) -> Span<'static> {
    Span::styled(text.into(), FAINT)
}

pub(super) fn badge(text: &str, style: Style) -> Span<'static> {
    Span::styled(format!(" {text} "), style.bold().reversed())
}

/// A progress bar, filled to this share (0 to 1).
pub(super) fn bar(share: f64, width: u16) -> Line<'static> {
    let done = ((share * f64::from(width)).round() as u16).min(width);
    Span::styled("━".repeat(done.into()), ACCENT) + Span::styled("─".repeat((width - done).into()), BORDER)
}

/// A styled label, and after it a text that may come from a user or a server.
pub(super) fn labelled(label: impl Into<String>, style: Style, text: &str) -> Line<'static> {
    Span::styled(label.into(), style) + Span::raw(printable(text))
}
