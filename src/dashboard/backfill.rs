//! The history that is sent before the live part: its total, and a bar for each table.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Row;

use super::keys::Navigation;
use super::tables::{self, List};
use super::theme::{self, faint};
use super::{FrameData, cards};
use crate::metrics::{Phase, RunInfo, Snapshot};
use crate::units::show::{self, optional};

const HEADINGS: [(&str, u16); 4] = [("done", 4), ("acked", 11), ("of about", 11), ("rows/s", 6)];
const GAP: u16 = 2;

pub(super) fn render(
    frame: &mut Frame,
    area: Rect,
    data: FrameData,
    navigation: &mut Navigation,
    large: bool,
) {
    let [top, bottom] = area.layout(&Layout::vertical([Length(cards::height(large)), Fill(1)]));
    cards::render_backfill(frame, top, data, large);
    let tables = match navigation.is_open {
        true => &data.run.tables[navigation.selected..=navigation.selected],
        false => &data.run.tables,
    };
    let name_width = tables::name_width(tables).min(area.width / 5);
    let taken = HEADINGS.iter().map(|(_, width)| width + GAP).sum::<u16>() + name_width + GAP + 6;
    let bar_width = area.width.saturating_sub(taken);
    let row = |(info, snapshot): &(RunInfo, Snapshot)| {
        let (backfill, share) = (snapshot.live.backfill, share_done(info, snapshot));
        let figures = [
            Span::raw(optional(share, show::share_done)),
            tables::count(backfill.map_or(0, |it| it.rows.acked)).into(),
            faint(tables::count(info.backfill_rows())),
            optional(backfill.and_then(|it| it.rate()), show::compact).into(),
        ];
        let bar = share.map_or(faint("no history").into(), |share| theme::bar(share, bar_width));
        Row::new(
            [tables::name(info, name_width), bar]
                .into_iter()
                .chain(figures.map(Span::into_right_aligned_line)),
        )
    };
    let titles = HEADINGS.map(|(title, _)| Line::from(title).right_aligned());
    let header = Row::new([Line::default(), Line::default()].into_iter().chain(titles));
    let widths =
        [name_width, bar_width].into_iter().chain(HEADINGS.map(|(_, width)| width)).map(Length).collect();
    List { title: "History, before the live part", header, widths, gap: GAP }
        .render(frame, bottom, tables, row, navigation);
}

/// `None` for a table that has no history to send.
fn share_done(info: &RunInfo, snapshot: &Snapshot) -> Option<f64> {
    let acked = snapshot.live.backfill.map_or(0, |backfill| backfill.rows.acked);
    match info.backfill_rows().max(acked) {
        0 => None,
        _ if snapshot.live.phase == Phase::Finished => Some(1.0),
        rows => Some(acked as f64 / rows as f64),
    }
}
