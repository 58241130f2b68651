//! Boxes over the view: connecting, draining, failure and the help.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Padding, Paragraph, Wrap};

use super::theme::{self, faint};
use super::{FrameData, errors, keys};
use crate::metrics::{ErrorCount, Phase, RunInfo, RunState, Snapshot};
use crate::text::printable;
use crate::units::show;

const WIDTH: u16 = 76;

struct Popup(&'static str, Style, Vec<Line<'static>>);

pub(super) fn render(frame: &mut Frame, area: Rect, data: FrameData, wants_help: bool) {
    let FrameData { run, info, .. } = data;
    let snapshot = &run.total;
    let Popup(title, style, lines) = match (&snapshot.live.failure, snapshot.live.phase) {
        (Some(error), _) => failure(error),
        (None, Phase::Draining { deadline }) => draining(snapshot, deadline),
        _ if wants_help => help(run, info),
        (None, Phase::Connecting) => {
            connecting("Connecting", "Getting a token and opening the streams…", info)
        }
        (None, Phase::Waiting) => {
            connecting("Connected", "The streams are open. Waiting for the start time…", info)
        }
        (None, Phase::Backfilling | Phase::WarmingUp | Phase::Sending | Phase::Paused | Phase::Finished) => {
            return;
        }
    };
    let width = WIDTH.min(area.width);
    // Word wrapping leaves the ends of lines empty, so a line that wraps gets one extra row.
    let wrapped = |line: &Line| match line.width().div_ceil(usize::from(width.saturating_sub(6).max(1))) {
        0 | 1 => 1,
        lines => lines + 1,
    };
    let height = (lines.iter().map(wrapped).sum::<usize>() + 4).min(area.height.into());
    let area = area.centered(Length(width), Length(height as u16));
    let panel = theme::panel(title).border_style(style).padding(Padding::symmetric(2, 1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(panel), area);
}

fn connecting(title: &'static str, doing: &'static str, info: &RunInfo) -> Popup {
    Popup(title, theme::ACCENT, [doing.into(), Line::default()].into_iter().chain(target(info)).collect())
}

fn draining(snapshot: &Snapshot, deadline: Duration) -> Popup {
    let rows = snapshot.rows;
    let left = show::clock(deadline.saturating_sub(snapshot.elapsed).as_secs_f64().ceil());
    let lines = vec![
        format!("Waiting for the acks of {}, for at most {left}.", show::counted(rows.in_flight(), "row"))
            .into(),
        faint("q or Ctrl+C gives up now, and counts them as unconfirmed.").into(),
    ];
    Popup("Draining", theme::WARNING, lines)
}

fn failure(error: &ErrorCount) -> Popup {
    let fix = errors::fix(error).into_iter().flat_map(|fix| [Line::default(), fix]);
    Popup("The run has failed", theme::BAD, [printable(&error.cause).into()].into_iter().chain(fix).collect())
}

fn help(run: &RunState, info: &RunInfo) -> Popup {
    let has_incident_keys = run.info.incidents().iter().any(|incident| incident.key.is_some());
    let more = [(run.has_several_tables(), keys::TABLES_HELP), (has_incident_keys, keys::INCIDENTS_HELP)];
    let mut keys = Vec::from(keys::HELP);
    keys.splice(keys.len() - 1..keys.len() - 1, more.into_iter().filter(|it| it.0).map(|it| it.1));
    let keys =
        keys.into_iter().map(|(key, action)| theme::labelled(format!("{key:13}"), theme::STRONG, action));
    let terms = [
        labelled("ack", "from sending a row to its acknowledgment"),
        labelled("scheduled", "from its due time, so any wait to be sent counts"),
    ];
    let gap = || [Line::default()];
    let lines = keys.chain(gap()).chain(terms).chain(gap()).chain(target(info));
    Popup("Help", theme::ACCENT, lines.collect())
}

fn target(info: &RunInfo) -> [Line<'static>; 4] {
    [
        labelled("table", &info.table),
        labelled("transport", &info.transport),
        labelled("endpoint", &info.endpoint),
        labelled("workspace", &info.workspace),
    ]
}

fn labelled(label: &str, value: &str) -> Line<'static> {
    theme::labelled(format!("{label:13}"), theme::FAINT, value)
}
