//! A scenario's incidents: listed with their keys and states, and marked under the charts.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{strip, theme};
use crate::metrics::{IncidentInfo, Phase, RunState};
use crate::text::excerpt;
use crate::units::show;

const MAX_NAME_WIDTH: usize = 24;

/// In the order of their claim to a place on the screen.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum State {
    /// With the seconds that are left.
    UnderWay(f64),
    /// With the seconds until it begins.
    Planned(f64),
    Ready,
    Over,
}

impl State {
    /// `None` until the live part, before which no key starts anything.
    fn of(incident: &IncidentInfo, run: &RunState) -> Option<Self> {
        if matches!(run.total.live.phase, Phase::Connecting | Phase::Backfilling | Phase::Waiting) {
            return None;
        }
        let now = run.total.elapsed.as_secs_f64();
        let spans = run.total.live.incidents.iter().filter(|span| span.name == incident.name);
        let states = spans.map(|span| match (span.from - now, span.until - now) {
            (wait, _) if wait > 0.0 => Self::Planned(wait),
            (_, left) if left > 0.0 => Self::UnderWay(left),
            _ => Self::Over,
        });
        Some(states.reduce(|a, b| if b < a { b } else { a }).unwrap_or(Self::Ready))
    }

    fn words(self) -> (String, Style) {
        match self {
            Self::UnderWay(left) => {
                (format!("under way, {} left", show::clock(left.ceil())), theme::INCIDENT.bold())
            }
            Self::Planned(wait) => (format!("planned in {}", show::seconds(wait.ceil())), theme::PLAIN),
            Self::Ready => ("ready".to_owned(), theme::FAINT),
            Self::Over => ("over".to_owned(), theme::FAINT),
        }
    }
}

/// Up to `max_lines`, and none without incidents. If not all fit, those under way or planned go first.
pub(super) fn lines(run: &RunState, width: u16, max_lines: usize) -> Vec<Line<'static>> {
    let entry = |incident: &IncidentInfo| {
        let state = State::of(incident, run)?;
        let (words, style) = state.words();
        let key = incident.key.map(|key| Span::styled(format!("[{key}] "), theme::ACCENT.bold()));
        let name = Span::styled(excerpt(&incident.name, MAX_NAME_WIDTH), theme::STRONG);
        Some((state, key.unwrap_or_default() + name + Span::styled(format!(" {words}"), style)))
    };
    strip::lines("Incidents", run.info.incidents().iter().filter_map(entry).collect(), width, max_lines)
}

/// Thickens the stretch of a chart's `border` that lies under each incident, and names it there or beside it.
pub(super) fn mark(frame: &mut Frame, border: Rect, incidents: &[(&str, Rect)]) {
    for (_, stretch) in incidents {
        frame.render_widget(Span::styled("━".repeat(stretch.width.into()), theme::INCIDENT), *stretch);
    }
    let mut named = Vec::<Rect>::new();
    // The latest has the first claim to the room.
    for (name, stretch) in incidents.iter().rev() {
        let name = Span::styled(format!(" {} ", excerpt(name, MAX_NAME_WIDTH)), theme::INCIDENT.bold());
        let width = name.width() as u16;
        let within = stretch.width.checked_sub(width + 2).map(|spare| stretch.x + 1 + spare / 2);
        let places = [within, stretch.x.checked_sub(width), Some(stretch.right())];
        let others = incidents.iter().map(|(_, other)| other).filter(|other| !other.intersects(*stretch));
        let is_free = |place: &Rect| {
            border.intersection(*place) == *place
                && !others.clone().chain(&named).any(|it| it.intersects(*place))
        };
        if let Some(place) = places.into_iter().flatten().map(|x| Rect { x, width, ..border }).find(is_free) {
            frame.render_widget(name, place);
            named.push(place);
        }
    }
}
