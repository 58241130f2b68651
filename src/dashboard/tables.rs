//! A line for each table of a scenario, of which one is selected.

use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Row, Table, TableState};

use super::keys::Navigation;
use super::theme::{self, faint};
use super::{errors, sparkline};
use crate::metrics::{Phase, RunInfo, Snapshot};
use crate::text::excerpt;
use crate::units::show::{self, optional};

/// The borders and the headings.
const FRAME_HEIGHT: u16 = 3;
const MARKER: &str = "› ";
const HEADINGS: [(&str, u16); 5] =
    [("transport", 10), ("rows/s", 14), ("acked", 11), ("ack p99", 7), ("errors", 6)];
const MIN_SPARKLINE_WIDTH: u16 = 6;
/// Keeps the bars of one line clear of those above it.
const SPARKLINE_HEIGHT: f64 = 0.7;
const MIN_NAME_WIDTH: u16 = 12;

pub(super) type Tables<'a> = &'a [(RunInfo, Snapshot)];

/// The height at which no table is out of sight.
pub(super) fn height(tables: Tables) -> u16 {
    u16::try_from(tables.len()).unwrap_or(u16::MAX).saturating_add(FRAME_HEIGHT)
}

pub(super) fn render(frame: &mut Frame, area: Rect, tables: Tables, navigation: &mut Navigation) {
    let gap = if area.width < 100 { 1 } else { 3 };
    let room = |headings: &[(&str, u16)]| {
        let taken: u16 = headings.iter().map(|(_, width)| width + gap).sum();
        area.width.saturating_sub(4 + 2 + taken)
    };
    // A narrow window does without the transport.
    let skipped = usize::from(room(&HEADINGS) < MIN_NAME_WIDTH);
    let (headings, room) = (&HEADINGS[skipped..], room(&HEADINGS[skipped..]));
    let name_width = name_width(tables).min(room);
    let spark_width = Some((room - name_width).saturating_sub(gap)).filter(|it| *it >= MIN_SPARKLINE_WIDTH);
    let row = |(info, snapshot): &(RunInfo, Snapshot)| {
        let figures = figures(info, snapshot).map(Span::into_right_aligned_line);
        let sparks = spark_width
            .filter(|_| snapshot.live.phase != Phase::Finished)
            .map(|width| rate_sparkline(snapshot, width.into()));
        let cells = [Line::from(info.transport.clone())].into_iter().chain(figures).skip(skipped);
        Row::new([name(info, name_width)].into_iter().chain(cells).chain(sparks))
    };
    let titles = headings.iter().map(|&(title, _)| match title == HEADINGS[0].0 {
        true => Line::from(title),
        false => Line::from(title).right_aligned(),
    });
    let header = Row::new([Line::default()].into_iter().chain(titles));
    let widths = [Length(name_width)].into_iter().chain(headings.iter().map(|(_, width)| Length(*width)));
    let list =
        List { title: "Tables", header, widths: widths.chain(spark_width.map(|_| Fill(1))).collect(), gap };
    list.render(frame, area, tables, row, navigation);
}

/// A panel that scrolls to keep the selected table in sight.
pub(super) struct List {
    pub title: &'static str,
    pub header: Row<'static>,
    pub widths: Vec<Constraint>,
    pub gap: u16,
}

impl List {
    /// Makes the rows of only those tables that are in sight.
    pub fn render(
        self,
        frame: &mut Frame,
        area: Rect,
        tables: Tables,
        row: impl Fn(&(RunInfo, Snapshot)) -> Row<'static>,
        navigation: &mut Navigation,
    ) {
        let lines = usize::from(area.height.saturating_sub(FRAME_HEIGHT)).max(1);
        let (mut panel, mut state, mut first) = (theme::panel(self.title), TableState::new(), 0);
        if tables.len() > 1 {
            let selected = navigation.selected;
            first = navigation.first_listed.clamp((selected + 1).saturating_sub(lines), selected);
            first = first.min(tables.len().saturating_sub(lines));
            navigation.first_listed = first;
            state.select(Some(selected - first));
            let place = format!("{} of {}; ", selected + 1, tables.len());
            let place = if tables.len() > lines { &place } else { "" };
            panel = panel.title(faint(format!(" {place}↑ ↓ select, Enter opens ")).into_right_aligned_line());
        }
        let table = Table::new(tables.iter().skip(first).take(lines).map(row), self.widths)
            .header(self.header.style(theme::FAINT))
            .column_spacing(self.gap)
            .highlight_symbol(Span::styled(MARKER, theme::ACCENT))
            .row_highlight_style(theme::SELECTED);
        frame.render_stateful_widget(table.block(panel), area, &mut state);
    }
}

pub(super) fn name_width(tables: Tables) -> u16 {
    tables.iter().map(|(info, _)| info.name().len()).max().unwrap_or(0).min(32) as u16
}

pub(super) fn name(info: &RunInfo, width: u16) -> Line<'static> {
    let is_cut = info.name().len() > width.into();
    excerpt(info.name(), usize::from(width).saturating_sub(is_cut.into())).into()
}

/// The rate against its target, the acked rows, the p99 of the last minute, and the errors.
fn figures(info: &RunInfo, snapshot: &Snapshot) -> [Span<'static>; 4] {
    let live = &snapshot.live;
    let rate = match (&info.scenario, live.phase) {
        _ if live.failure.is_some() => Span::styled("failed", theme::BAD),
        (Some(table), _) if table.is_filled_once => faint("filled once"),
        (Some(table), _) if table.is_history_only => faint("history only"),
        (_, Phase::Finished) => faint("finished"),
        (_, Phase::Draining { .. }) => faint("draining"),
        _ => {
            let rate = optional(snapshot.current_rates(), |(rows, _)| show::compact(rows));
            let target =
                info.peak_rate.map_or("max".to_owned(), |_| optional(live.target_rate, show::compact));
            let is_behind = info.peak_rate.is_some() && snapshot.bottleneck_now.is_some();
            Span::styled(
                format!("{rate} of {target}"),
                if is_behind { theme::WARNING } else { theme::ACCENT },
            )
        }
    };
    let acked = match live.backfill.filter(|_| !info.is_live()) {
        Some(backfill) => faint(count(backfill.rows.acked)),
        None => count(snapshot.rows.acked).into(),
    };
    let errors = errors::count(snapshot);
    [
        rate,
        acked,
        optional(snapshot.last_minute_ack.quantile(0.99), show::latency).into(),
        Span::styled(show::compact(errors as f64), if errors > 0 { theme::BAD } else { theme::PLAIN }),
    ]
}

/// At most 11 characters.
pub(super) fn count(rows: u64) -> String {
    if rows < 1_000_000_000 { show::count(rows) } else { show::compact(rows as f64) }
}

fn rate_sparkline(snapshot: &Snapshot, width: usize) -> Line<'static> {
    let rates = sparkline::latest(snapshot, width, |second| (second.acked > 0).then(|| second.acked_rate()));
    Line::styled(sparkline::draw(&rates, 0.0, SPARKLINE_HEIGHT), theme::ACCENT)
}
