//! A labelled list that runs across the screen, on as few lines as it needs.

use ratatui::text::{Line, Span};

use super::theme::faint;

/// Room for saying how many are left out.
const MORE_WIDTH: usize = 11;

/// Up to `max_lines`, and none without entries. If not all fit, those of the lowest rank go first.
pub(super) fn lines<Rank: PartialOrd>(
    label: &str,
    mut entries: Vec<(Rank, Line<'static>)>,
    width: u16,
    max_lines: usize,
) -> Vec<Line<'static>> {
    let (lines, left_out) = fill(label, &entries, width.into(), max_lines);
    if left_out == 0 {
        return lines;
    }
    entries.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
    let (mut lines, left_out) =
        fill(label, &entries, usize::from(width).saturating_sub(MORE_WIDTH), max_lines);
    if let Some(last) = lines.last_mut().filter(|_| left_out > 0) {
        last.push_span(faint(format!("  +{left_out} more")));
    }
    lines
}

/// The lines, and the number of entries for which they have no room.
fn fill<Rank>(
    label: &str,
    entries: &[(Rank, Line<'static>)],
    width: usize,
    max_lines: usize,
) -> (Vec<Line<'static>>, usize) {
    let (mut lines, gap) = (Vec::<Line>::new(), Span::raw("  "));
    for (index, (_, entry)) in entries.iter().enumerate() {
        if lines.last().is_none_or(|line| line.width() + gap.width() + entry.width() > width) {
            match lines.len() {
                count if count == max_lines => return (lines, entries.len() - index),
                0 => lines.push(faint(format!(" {label}")).into()),
                _ => lines.push(" ".repeat(1 + label.len()).into()),
            }
        }
        if let Some(line) = lines.last_mut() {
            line.extend([gap.clone()].into_iter().chain(entry.clone()));
        }
    }
    (lines, 0)
}
