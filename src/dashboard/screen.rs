//! Lays out one frame, from one snapshot.
//!
//! ```text
//!  header: state, progress, target
//!  the view, which for the overview is:   cards
//!                                         charts (four in a large window)
//!                                         latency of the last minute, and of the whole run
//!  status: what deserves attention now
//!  footer: views and keys
//! ```

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::style::{Color, Style};

use super::keys::{Navigation, View};
use super::{cards, charts, chrome, distribution, errors, latency, notices, sample};
use crate::metrics::{Phase, RunInfo, Snapshot};

/// Below this there is only room for a few lines of text.
const SMALLEST: Size = Size::new(60, 16);
/// A view of this size gets large digits and more charts.
const LARGE: Size = Size::new(120, 32);

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub info: &'a RunInfo,
    pub snapshot: &'a Snapshot,
    pub sample: &'a [String],
    pub colored: bool,
}

pub(super) fn render(frame: &mut Frame, scene: Scene, navigation: &mut Navigation) {
    let area = frame.area();
    if holds(area, SMALLEST) {
        let [header, body, status, footer] =
            area.layout(&Layout::vertical([Length(2), Fill(1), Length(1), Length(1)]));
        chrome::header(frame, header, scene);
        if !matches!(scene.snapshot.live.phase, Phase::Connecting | Phase::Waiting) {
            view(frame, body, scene, navigation);
            chrome::status(frame, status, scene);
        }
        chrome::footer(frame, footer, scene, navigation.view);
        notices::render(frame, body, scene, navigation.help);
    } else {
        chrome::in_brief(frame, area, scene);
    }
    if !scene.colored {
        frame.buffer_mut().set_style(area, Style::new().fg(Color::Reset));
    }
}

fn holds(area: Rect, size: Size) -> bool {
    area.width >= size.width && area.height >= size.height
}

fn view(frame: &mut Frame, area: Rect, scene: Scene, navigation: &mut Navigation) {
    match navigation.view {
        View::Overview => overview(frame, area, scene),
        View::Latency => latency_view(frame, area, scene.snapshot),
        View::Errors => errors::render(frame, area, scene.snapshot, &mut navigation.scroll),
        View::Rows => sample::render(frame, area, scene.sample, &mut navigation.scroll),
    }
}

fn overview(frame: &mut Frame, area: Rect, scene: Scene) {
    let (snapshot, large) = (scene.snapshot, holds(area, LARGE));
    let [top, middle, bottom] =
        area.layout(&Layout::vertical([Length(cards::height(large)), Fill(1), Length(latency::HEIGHT)]));
    cards::render(frame, top, scene, large);
    latency::render(frame, bottom, snapshot);
    let [upper, lower] = middle.layout(&Layout::vertical([Fill(3), Fill(if large { 2 } else { 0 })]));
    let [left, right] = halves(upper);
    charts::rate(frame, left, snapshot);
    charts::ack_latency(frame, right, snapshot);
    if large {
        let [left, right] = halves(lower);
        if snapshot.live.table.recent.is_empty() {
            charts::scheduled_latency(frame, left, snapshot);
        } else {
            charts::table_latency(frame, left, snapshot);
        }
        distribution::histogram(frame, right, "Ack latency, last minute", &snapshot.last_minute_ack);
    }
}

fn latency_view(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let measured = &snapshot.measured;
    let [upper, lower] = area.layout(&Layout::vertical([Fill(1), Length(distribution::LADDER_HEIGHT)]));
    distribution::ladder(frame, lower, snapshot);
    let [over_time, upper] = upper.layout(&Layout::vertical([Fill(holds(area, LARGE).into()), Fill(1)]));
    let [left, right] = halves(over_time);
    charts::ack_latency(frame, left, snapshot);
    charts::scheduled_latency(frame, right, snapshot);
    let [left, right] = halves(upper);
    distribution::histogram(frame, left, "Ack, whole run", &measured.ack);
    distribution::histogram(frame, right, "Scheduled, whole run", &measured.scheduled);
}

fn halves(area: Rect) -> [Rect; 2] {
    area.layout(&Layout::horizontal([Fill(1); 2]))
}

#[cfg(test)]
mod tests;
