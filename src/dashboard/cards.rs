//! The overview's top row: the rate, the ledger, the volume and the health of the streams.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Text};

use super::theme::{self, faint};
use super::{FrameData, digits, errors};
use crate::metrics::{Ledger, Phase, Snapshot};
use crate::units::show::{self, optional};

const DETAILS: usize = 3;

struct Card {
    title: &'static str,
    headline: String,
    style: Style,
    details: [Detail; DETAILS],
}

/// A line under a headline: its label, its value and the value's style.
struct Detail(&'static str, String, Style);

pub(super) fn height(large: bool) -> u16 {
    2 + DETAILS as u16 + if large { digits::HEIGHT } else { 1 }
}

pub(super) fn render(frame: &mut Frame, area: Rect, data: FrameData, large: bool) {
    let FrameData { info, snapshot, .. } = data;
    let cards =
        [rate(snapshot, info.peak_rate.is_some()), rows(snapshot.rows), acks(snapshot), volume(snapshot)];
    draw(frame, area, cards, large);
}

/// The cards for the history, whose rows are in no other figure.
pub(super) fn render_backfill(frame: &mut Frame, area: Rect, data: FrameData, large: bool) {
    let FrameData { info, snapshot, .. } = data;
    let backfill = snapshot.live.backfill.unwrap_or_default();
    let progress = snapshot.progress(info).filter(|_| snapshot.live.phase == Phase::Backfilling);
    let byte_rate = (backfill.seconds > 0.0).then(|| backfill.bytes as f64 / backfill.seconds);
    let row_bytes = (backfill.rows.acked > 0).then(|| backfill.bytes as f64 / backfill.rows.acked as f64);
    let done = Card {
        title: "Backfill",
        headline: progress.map_or("done".to_owned(), |(share, _)| show::share_done(share)),
        style: theme::P50,
        details: [
            plain("rows", show::compact(info.backfill_rows() as f64)),
            plain("taken", show::clock(backfill.seconds)),
            plain("left", optional(progress.and_then(|(_, left)| left), |left| show::clock(left.ceil()))),
        ],
    };
    let rate = Card {
        title: "Rate",
        headline: optional(backfill.rate(), show::rate),
        style: theme::ACCENT,
        details: [
            plain("target", "quota".to_owned()),
            problem_count("errors", errors::count(snapshot), theme::BAD),
            plain("resent", show::count(backfill.rows.resent)),
        ],
    };
    let volume = Card {
        title: "Volume",
        headline: show::bytes(backfill.bytes as f64),
        style: theme::P95,
        details: [
            plain("a second", optional(byte_rate, show::bytes)),
            plain("a row", optional(row_bytes, show::bytes)),
            plain("in all", optional(row_bytes, |bytes| show::bytes(bytes * info.backfill_rows() as f64))),
        ],
    };
    draw(frame, area, [done, rate, rows(backfill.rows), volume], large);
}

fn draw(frame: &mut Frame, area: Rect, cards: [Card; 4], large: bool) {
    for (card, area) in cards.into_iter().zip(area.layout::<4>(&Layout::horizontal([Fill(1); 4]))) {
        let panel = theme::panel(card.title);
        let [headline, details] =
            panel.inner(area).layout(&Layout::vertical([Fill(1), Length(DETAILS as u16)]));
        frame.render_widget(panel, area);
        let enlarged = Text::from_iter(digits::enlarge(&card.headline));
        let text =
            if large && enlarged.width() <= headline.width.into() { enlarged } else { card.headline.into() };
        frame.render_widget(text.style(card.style.bold()), headline);
        for (Detail(label, value, style), line) in card.details.into_iter().zip(details.rows()) {
            frame.render_widget(faint(label), line);
            let value = Line::styled(format!(" {value}"), style);
            let [_, end] = line.layout(&Layout::horizontal([Fill(1), Length(value.width() as u16)]));
            frame.render_widget(value, end);
        }
    }
}

fn plain(label: &'static str, value: String) -> Detail {
    Detail(label, value, theme::PLAIN)
}

fn problem_count(label: &'static str, count: u64, style: Style) -> Detail {
    Detail(label, show::count(count), if count > 0 { style.bold() } else { theme::PLAIN })
}

fn rate(snapshot: &Snapshot, paced: bool) -> Card {
    let live = &snapshot.live;
    let behind = paced && snapshot.bottleneck_now.is_some();
    Card {
        title: "Rate",
        headline: optional(snapshot.current_rates(), |(rows, _)| show::rate(rows)),
        style: if behind { theme::WARNING } else { theme::ACCENT },
        details: [
            plain("target", if paced { optional(live.target_rate, show::number) } else { "max".to_owned() }),
            plain("mean", optional(mean_rate(snapshot), show::number)),
            plain("streams", live.streams.to_string()),
        ],
    }
}

fn rows(rows: Ledger) -> Card {
    Card {
        title: "Rows acked",
        headline: show::count(rows.acked),
        style: theme::GOOD,
        details: [
            plain("in flight", show::count(rows.in_flight())),
            problem_count(if rows.unconfirmed > 0 { "lost" } else { "failed" }, rows.lost(), theme::BAD),
            match rows.invalid > rows.missed {
                true => problem_count("invalid", rows.invalid, theme::BAD),
                false => problem_count("missed", rows.missed, theme::WARNING),
            },
        ],
    }
}

fn acks(snapshot: &Snapshot) -> Card {
    let live = &snapshot.live;
    Card {
        title: "Ack p50",
        headline: optional(snapshot.last_minute_ack.quantile(0.5), show::latency),
        style: theme::P50,
        details: [
            plain("latest", optional(live.last_ack, |ack| show::latency(ack.as_secs_f64() * 1000.0))),
            problem_count("errors", errors::count(snapshot), theme::BAD),
            plain("reconnects", show::count(live.reconnects)),
        ],
    }
}

fn volume(snapshot: &Snapshot) -> Card {
    let byte_rate = snapshot.current_rates().map(|(_, bytes)| bytes);
    Card {
        title: "Volume",
        headline: optional(byte_rate, |rate| show::bytes(rate * 3600.0) + "/hour"),
        style: theme::P95,
        details: [
            plain("a second", optional(byte_rate, show::bytes)),
            plain("acked", show::bytes(snapshot.bytes as f64)),
            plain("unacked", show::bytes(snapshot.live.in_flight_bytes as f64)),
        ],
    }
}

fn mean_rate(snapshot: &Snapshot) -> Option<f64> {
    match snapshot.live.phase {
        Phase::Finished => snapshot.measured.actual_rate(),
        _ => snapshot.measured.rate_so_far(),
    }
}
