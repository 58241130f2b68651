//! The bars around every view: the header, the status line and the footer.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};

use super::keys::{Navigation, View};
use super::theme::{self, faint};
use super::{FrameData, errors};
use crate::metrics::{Phase, RunState};
use crate::text::{excerpt, printable};
use crate::units::show;

const MIN_WIDE_WIDTH: u16 = 100;
const INSET: Margin = Margin::new(1, 0);

pub(super) fn header(frame: &mut Frame, area: Rect, data: FrameData) {
    let FrameData { run: RunState { info, total: snapshot, .. }, .. } = data;
    let [first, second] = area.inner(INSET).layout(&Layout::vertical([Length(1); 2]));
    let (phase, style) = phase(data);
    let mut title = Line::from(vec![
        Span::styled("zerobus-feeder ", theme::STRONG),
        theme::badge(&phase, style),
        " ".into(),
    ]);
    if info.emulated {
        title.extend([theme::badge("EMULATED", theme::P95), " ".into()]);
    }
    let elapsed = Span::styled(show::clock(snapshot.clock()), theme::STRONG);
    let progress = snapshot.progress(info);
    let left = progress.map(|(share, left)| {
        let left = left.map(|seconds| format!(", {} left", show::clock(seconds.ceil()))).unwrap_or_default();
        faint(format!(" {}{left}  ", show::share_done(share)))
    });
    let time = Line::from_iter(left.into_iter().chain([elapsed]));
    let widths = [Length(title.width() as u16), Fill(1), Length(time.width() as u16)];
    let [title_area, bar, time_area] = first.layout(&Layout::horizontal(widths));
    frame.render_widget(title, title_area);
    frame.render_widget(time, time_area);
    if let Some((share, _)) = progress {
        frame.render_widget(theme::bar(share, bar.width), bar);
    }
    frame.render_widget(target(data, second.width.into()), second);
}

fn phase(FrameData { info, snapshot, .. }: FrameData) -> (String, Style) {
    let live = &snapshot.live;
    let (name, style) = match live.phase {
        _ if live.failure.is_some() => ("FAILED", theme::BAD),
        Phase::Sending if info.stages.len() > 1 => {
            return (format!("STAGE {}/{}", live.stage + 1, info.stages.len()), theme::GOOD);
        }
        Phase::Connecting => ("CONNECTING", theme::ACCENT),
        Phase::Backfilling => ("BACKFILLING", theme::ACCENT),
        Phase::Waiting => ("WAITING", theme::ACCENT),
        Phase::WarmingUp => ("WARMING UP", theme::ACCENT),
        Phase::Sending => ("SENDING", theme::GOOD),
        Phase::Paused => ("PAUSED", theme::WARNING),
        Phase::Draining { .. } => ("DRAINING", theme::WARNING),
        Phase::Finished => ("FINISHED", theme::ACCENT),
    };
    (name.to_owned(), style)
}

/// Builds the line with the table, transport and addresses. Addresses are cut to fit; the help has them in full.
fn target(FrameData { info, .. }: FrameData, width: usize) -> Line<'static> {
    let shard = info.shard.map(|shard| format!(" · shard {shard}"));
    let mut line = Line::from(vec![
        Span::styled(printable(&info.table), theme::ACCENT.bold()),
        faint(" · "),
        Span::raw(format!("{}{}", info.transport, shard.unwrap_or_default())),
    ]);
    let mut addresses = vec![&info.endpoint, &info.workspace];
    addresses.dedup();
    let room = (width.saturating_sub(line.width()) / addresses.len()).saturating_sub(" · …".chars().count());
    for address in addresses.into_iter().filter(|address| !address.is_empty() && room > 0) {
        line.push_span(faint(format!(" · {}", excerpt(address.trim_start_matches("https://"), room))));
    }
    line
}

/// Draws the most important message: an early stop, a pause, a bottleneck, an error or a note, in that order.
pub(super) fn status(frame: &mut Frame, area: Rect, data: FrameData, is_open: bool) {
    let FrameData { run, info, snapshot, .. } = data;
    let live = &snapshot.live;
    let (headline, style, detail) = if let Some(stop) = &live.stopped_by {
        (format!("{} failed", printable(&stop.check)), theme::BAD, format!("stopping: {}", stop.reason))
    } else if live.phase == Phase::Paused {
        let has_followers =
            run.tables.iter().filter_map(|(it, _)| it.scenario.as_ref()).any(|it| it.follows.is_some());
        let detail = match has_followers {
            true => "space resumes; rows that follow earlier ones still go",
            false => "space resumes, with no burst to catch up",
        };
        ("Paused".to_owned(), theme::WARNING, detail.to_owned())
    } else if let Some(cause) = snapshot.bottleneck_now {
        let table = run.held_back().map(|(table, _)| table).filter(|_| run.has_several_tables() && !is_open);
        let relation = if table.unwrap_or(info).peak_rate.is_some() { "Behind" } else { "Limit" };
        let place = table.map(|table| format!(" in {}", table.name())).unwrap_or_default();
        // A narrow window shows only the part of the advice that says what to do.
        let advice = cause
            .advice()
            .split_once(": ")
            .filter(|_| area.width < MIN_WIDE_WIDTH)
            .map_or(cause.advice(), |(_, fix)| fix);
        (format!("{relation}{place}: {cause}"), theme::WARNING, advice.to_owned())
    } else if let Some(error) = live.errors.last() {
        (show::counted(errors::count(snapshot), "error"), theme::BAD, printable(&error.cause))
    } else if let Some(note) = live.notes.last() {
        ("Note".to_owned(), theme::ACCENT, printable(note))
    } else {
        return;
    };
    let area = area.inner(INSET);
    let detail = excerpt(&detail, usize::from(area.width).saturating_sub(headline.len() + 3));
    frame.render_widget(Span::styled(headline, style.bold()) + Span::raw(format!("  {detail}")), area);
}

pub(super) fn footer(frame: &mut Frame, area: Rect, data: FrameData, navigation: &Navigation) {
    let tabs = Line::from_iter(View::ALL.map(|view| match format!("{view:?}") {
        name if view == navigation.view => theme::badge(&name, theme::ACCENT),
        name if view == View::Errors && !data.snapshot.live.errors.is_empty() => {
            Span::styled(format!(" {name}!"), theme::BAD)
        }
        name => faint(format!(" {name} ")),
    }));
    let area = area.inner(INSET);
    let mut keys = vec![("q", "stop"), ("?", "help")];
    keys.extend(navigation.is_open.then_some(("esc", "back")));
    keys.push(("tab", "view"));
    if data.run.total.live.phase != Phase::Backfilling {
        keys.push(("space", "pause"));
        keys.extend(data.info.peak_rate.map(|_| ("+-", "rate")));
    }
    let mut hints = Line::default().right_aligned();
    let gap = if area.width < MIN_WIDE_WIDTH { " " } else { "   " };
    for (key, action) in keys {
        let hint = [Span::styled(format!("{gap}{key}"), theme::STRONG), faint(format!(" {action}"))];
        if tabs.width() + hints.width() + hint[0].width() + hint[1].width() <= area.width.into() {
            hints.spans.splice(0..0, hint);
        }
    }
    frame.render_widget(hints, area);
    frame.render_widget(tabs, area);
}

/// Draws a few lines of text for a very small window, the most important first.
pub(super) fn compact_view(frame: &mut Frame, area: Rect, data: FrameData) {
    let FrameData { info, snapshot, .. } = data;
    let (phase, style) = phase(data);
    let backfill = snapshot.live.backfill.filter(|_| snapshot.live.phase == Phase::Backfilling);
    let rate = backfill.map_or(snapshot.current_rates().map(|(rows, _)| rows), |backfill| backfill.rate());
    let (rate, rows) = (show::optional(rate, show::compact), backfill.map_or(snapshot.rows, |it| it.rows));
    let lines = [
        Some(Line::styled(format!("{rate} rows/s"), theme::STRONG)),
        info.emulated.then(|| Line::styled("EMULATED", theme::P95)),
        Some(Line::styled(format!("{phase} {}", show::clock(snapshot.clock())), style)),
        Some(
            format!("p99 {}", show::optional(snapshot.last_minute_ack.quantile(0.99), show::latency)).into(),
        ),
        Some(format!("{} acked", show::count(rows.acked)).into()),
        Some(format!("{} in flight", show::count(rows.in_flight())).into()),
        Some(show::counted(errors::count(snapshot), "error").into()),
        snapshot
            .live
            .checks
            .iter()
            .min_by_key(|it| it.state)
            .map(|it| format!("{} {}", it.name(), it.state).into()),
        Some(faint("q stops; a larger window shows more").into()),
    ];
    frame.render_widget(Text::from_iter(lines.into_iter().flatten()), area);
}
