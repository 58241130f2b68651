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
use super::{FrameData, bars, cards, charts, distribution, errors, latency, popups, sample};
use crate::metrics::{Phase, Snapshot};

/// A smaller window gets only a few lines of text.
const MIN_SIZE: Size = Size::new(60, 16);
/// A view of this size gets large digits and more charts.
const MIN_LARGE_SIZE: Size = Size::new(120, 32);

pub(super) fn render(frame: &mut Frame, data: FrameData, navigation: &mut Navigation) {
    let area = frame.area();
    if is_at_least(area, MIN_SIZE) {
        let [header, body, status, footer] =
            area.layout(&Layout::vertical([Length(2), Fill(1), Length(1), Length(1)]));
        bars::header(frame, header, data);
        if !matches!(data.snapshot.live.phase, Phase::Connecting | Phase::Waiting) {
            view(frame, body, data, navigation);
            bars::status(frame, status, data);
        }
        bars::footer(frame, footer, data, navigation.view);
        popups::render(frame, body, data, navigation.help);
    } else {
        bars::compact_view(frame, area, data);
    }
    if !data.colored {
        frame.buffer_mut().set_style(area, Style::new().fg(Color::Reset));
    }
}

fn is_at_least(area: Rect, size: Size) -> bool {
    area.width >= size.width && area.height >= size.height
}

fn view(frame: &mut Frame, area: Rect, data: FrameData, navigation: &mut Navigation) {
    match navigation.view {
        View::Overview => overview(frame, area, data),
        View::Latency => latency_view(frame, area, data.snapshot),
        View::Errors => errors::render(frame, area, data.snapshot, &mut navigation.scroll),
        View::Rows => sample::render(frame, area, data.sample, &mut navigation.scroll),
    }
}

fn overview(frame: &mut Frame, area: Rect, data: FrameData) {
    let (snapshot, large) = (data.snapshot, is_at_least(area, MIN_LARGE_SIZE));
    let [top, middle, bottom] =
        area.layout(&Layout::vertical([Length(cards::height(large)), Fill(1), Length(latency::HEIGHT)]));
    cards::render(frame, top, data, large);
    latency::render(frame, bottom, snapshot);
    let [upper, lower] = middle.layout(&Layout::vertical([Fill(3), Fill(if large { 2 } else { 0 })]));
    let [left, right] = halves(upper);
    charts::rate(snapshot).render(frame, left, snapshot.elapsed);
    charts::ack_latency(snapshot).render(frame, right, snapshot.elapsed);
    if large {
        let [left, right] = halves(lower);
        let has_table_latency = !snapshot.live.table.recent.is_empty();
        let chart = if has_table_latency { charts::table_latency } else { charts::scheduled_latency };
        chart(snapshot).render(frame, left, snapshot.elapsed);
        distribution::histogram(frame, right, "Ack latency, last minute", &snapshot.last_minute_ack);
    }
}

fn latency_view(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let measured = &snapshot.measured;
    let [upper, lower] =
        area.layout(&Layout::vertical([Fill(1), Length(distribution::PERCENTILE_TABLE_HEIGHT)]));
    distribution::percentile_table(frame, lower, snapshot);
    let [over_time, upper] =
        upper.layout(&Layout::vertical([Fill(is_at_least(area, MIN_LARGE_SIZE).into()), Fill(1)]));
    let [left, right] = halves(over_time);
    charts::ack_latency(snapshot).render(frame, left, snapshot.elapsed);
    charts::scheduled_latency(snapshot).render(frame, right, snapshot.elapsed);
    let [left, right] = halves(upper);
    distribution::histogram(frame, left, "Ack, whole run", &measured.ack);
    distribution::histogram(frame, right, "Scheduled, whole run", &measured.scheduled);
}

fn halves(area: Rect) -> [Rect; 2] {
    area.layout(&Layout::horizontal([Fill(1); 2]))
}

#[cfg(test)]
mod tests;
