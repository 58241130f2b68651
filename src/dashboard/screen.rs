//! Lays out one frame, from one state of the run.
//!
//! ```text
//!  header: state, progress, target
//!  the view, which for the overview is:   cards
//!                                         charts (four in a large window)
//!                                         a line for each table, if there are several
//!                                         latency of the last minute, and of the whole run
//!  incidents and checks, if there are any
//!  status: what deserves attention now
//!  footer: views and keys
//! ```

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::style::{Color, Style};
use ratatui::text::Text;

use super::keys::{Navigation, View};
use super::plot::MIN_PANEL_HEIGHT;
use super::{
    FrameData, backfill, bars, cards, charts, checks, distribution, errors, incidents, latency, popups,
    sample, tables,
};
use crate::metrics::Phase;

/// A smaller window gets only a few lines of text.
const MIN_SIZE: Size = Size::new(60, 16);
/// A view of this size gets large digits and more charts.
const MIN_LARGE_SIZE: Size = Size::new(120, 32);
/// The height that the charts of a large view keep, however many tables there are.
const MIN_LARGE_CHARTS_HEIGHT: u16 = 12;
/// Two rows of charts need this much.
const MIN_FOUR_CHARTS_HEIGHT: u16 = 18;

pub(super) fn render(frame: &mut Frame, data: FrameData, navigation: &mut Navigation) {
    let area = frame.area();
    if is_at_least(area, MIN_SIZE) {
        let [header, body, status, footer] =
            area.layout(&Layout::vertical([Length(2), Fill(1), Length(1), Length(1)]));
        bars::header(frame, header, data);
        if !matches!(data.run.total.live.phase, Phase::Connecting | Phase::Waiting) {
            let max_lines = usize::from(area.height / 12);
            let mut strips = incidents::lines(data.run, area.width, max_lines);
            strips.extend(checks::lines(&data.run.total.live.checks, area.width, max_lines));
            let [above, below] = body.layout(&Layout::vertical([Fill(1), Length(strips.len() as u16)]));
            view(frame, above, data, navigation);
            frame.render_widget(Text::from(strips), below);
            bars::status(frame, status, data, navigation.is_open);
        }
        bars::footer(frame, footer, data, navigation);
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
    let large = is_at_least(area, MIN_LARGE_SIZE);
    match navigation.view {
        View::Overview if data.run.total.live.phase == Phase::Backfilling || !data.info.is_live() => {
            backfill::render(frame, area, data, navigation, large)
        }
        View::Overview => overview(frame, area, data, navigation, large),
        View::Latency => latency_view(frame, area, data),
        View::Errors => errors::render(frame, area, data.snapshot, &mut navigation.scroll),
        View::Rows => {
            let title = match data.run.has_several_tables() {
                true => format!("Sample rows of {}", data.run.tables[navigation.selected].0.name()),
                false => "Sample rows".to_owned(),
            };
            sample::render(frame, area, &title, data.sample, &mut navigation.scroll)
        }
    }
}

fn overview(frame: &mut Frame, area: Rect, data: FrameData, navigation: &mut Navigation, large: bool) {
    let [top, rest] = area.layout(&Layout::vertical([Length(cards::height(large)), Fill(1)]));
    cards::render(frame, top, data, large);
    let lists_tables = data.run.has_several_tables() && !navigation.is_open;
    let (list_height, latency_height) = match lists_tables {
        true => share_height(rest.height, tables::height(&data.run.tables), large),
        false => (0, latency::HEIGHT),
    };
    let [middle, list, bottom] =
        rest.layout(&Layout::vertical([Fill(1), Length(list_height), Length(latency_height)]));
    overview_charts(frame, middle, data, large && middle.height >= MIN_FOUR_CHARTS_HEIGHT);
    if lists_tables {
        tables::render(frame, list, &data.run.tables, navigation);
    }
    latency::render(frame, bottom, data.snapshot);
}

/// The heights of the list of tables and of the latency figures, which in a small view give way to the list.
fn share_height(height: u16, whole_list: u16, large: bool) -> (u16, u16) {
    let charts = if large { MIN_LARGE_CHARTS_HEIGHT } else { MIN_PANEL_HEIGHT };
    // A list of less than two tables is none, so there the charts give way too.
    let room = height.checked_sub(charts).filter(|room| *room >= 5).unwrap_or(height);
    let has_latency = large || room.saturating_sub(whole_list) >= latency::HEIGHT + 2;
    let latency = if has_latency { latency::HEIGHT } else { 0 };
    (whole_list.min(room - latency), latency)
}

fn overview_charts(frame: &mut Frame, area: Rect, data: FrameData, has_two_rows: bool) {
    let snapshot = data.snapshot;
    let [upper, lower] = area.layout(&Layout::vertical([Fill(3), Fill(if has_two_rows { 2 } else { 0 })]));
    let [left, right] = halves(upper);
    charts::rate(snapshot).render(frame, left, data);
    charts::ack_latency(snapshot).render(frame, right, data);
    if has_two_rows {
        let [left, right] = halves(lower);
        let has_table_latency = !snapshot.live.table.recent.is_empty();
        let chart = if has_table_latency { charts::table_latency } else { charts::scheduled_latency };
        chart(snapshot).render(frame, left, data);
        distribution::histogram(frame, right, "Ack latency, last minute", &snapshot.last_minute_ack);
    }
}

fn latency_view(frame: &mut Frame, area: Rect, data: FrameData) {
    let (snapshot, measured) = (data.snapshot, &data.snapshot.measured);
    let [upper, lower] =
        area.layout(&Layout::vertical([Fill(1), Length(distribution::PERCENTILE_TABLE_HEIGHT)]));
    distribution::percentile_table(frame, lower, snapshot);
    let [over_time, upper] =
        upper.layout(&Layout::vertical([Fill(is_at_least(area, MIN_LARGE_SIZE).into()), Fill(1)]));
    let [left, right] = halves(over_time);
    charts::ack_latency(snapshot).render(frame, left, data);
    charts::scheduled_latency(snapshot).render(frame, right, data);
    let [left, right] = halves(upper);
    distribution::histogram(frame, left, "Ack, whole run", &measured.ack);
    distribution::histogram(frame, right, "Scheduled, whole run", &measured.scheduled);
}

fn halves(area: Rect) -> [Rect; 2] {
    area.layout(&Layout::horizontal([Fill(1); 2]))
}

#[cfg(test)]
mod tests;
