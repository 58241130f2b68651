//! Which charts a page has, and what goes on them.

use maud::{Markup, html};

use super::bars;
use super::chart::{Band, Chart, Line, colour, powers_of_ten};
use crate::metrics::{Interval, Latency, Percentiles, TableLatency};
use crate::report::Report;
use crate::report::search::SearchReport;
use crate::report::standings::Entry;
use crate::units::show;

/// The percentile curve ends at 99.999%, or sooner when there are too few rows to tell.
const MAX_NINES: u32 = 5;
const POINTS_PER_NINE: u32 = 45;
const MIN_TABLE_POINTS: usize = 3;
const MIN_LOGARITHMIC_RATE_SPREAD: f64 = 20.0;
/// Round steps for an axis of time.
const TIME_STEPS: [u32; 13] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10_800];

pub(super) fn of_run(report: &Report) -> Markup {
    let ack = |name: &str, class, pick: fn(Percentiles) -> f64| {
        over_time(report, name, class, &|point| point.ack.percentiles().map(pick))
    };
    let rates = vec![
        rate_line(report, "acknowledged", "first"),
        over_time(report, "target", "target", &|point| {
            point.target_rate().filter(|_| is_whole(report, point))
        }),
        over_time(report, "lost", "trouble", &|point| {
            (point.lost > 0).then(|| point.lost as f64 / report.timeline.width)
        }),
    ];
    let latencies = vec![
        over_time(report, "scheduled p99", "fourth", &|point| Some(point.scheduled.percentiles()?.p99)),
        ack("ack p99", "third", |figures| figures.p99),
        ack("ack p95", "second", |figures| figures.p95),
        ack("ack p50", "first", |figures| figures.p50),
    ];
    let curves =
        [("scheduled", "fourth", &report.measured.scheduled), ("ack", "first", &report.measured.ack)];
    html! {
        (time_chart("Rows a second", rates, show::compact, report))
        (time_chart("Latency over time", latencies, show::latency, report))
        (percentile_chart("Latency by percentile", &curves))
        (table_latency(report))
    }
}

/// Over time if the table was asked often enough to show a course, and otherwise by percentile.
fn table_latency(report: &Report) -> Markup {
    let Some(whole) = report.table_latency_seconds else { return html! {} };
    if report.table_latency_timeline.len() < MIN_TABLE_POINTS {
        return bars::of_table_latency(whole);
    }
    let line = |name, class, pick: fn(&TableLatency) -> f64| {
        let points =
            report.table_latency_timeline.iter().map(|(at, table)| (*at, Some(pick(table) * 1000.0)));
        Line::new(name, class, points.collect())
    };
    let lines = vec![line("p99", "third", |table| table.p99), line("p50", "first", |table| table.p50)];
    time_chart("Time until queryable", lines, show::latency, report)
}

pub(super) fn of_comparison(entries: &[Entry]) -> Markup {
    let runs = || entries.iter().enumerate().map(|(index, it)| (&*it.name, colour(index), it.headline.run));
    let Some((.., longest)) = runs().max_by(|a, b| length(a.2).total_cmp(&length(b.2))) else {
        return html! {};
    };
    let rates = runs().map(|(name, class, run)| rate_line(run, name, class));
    let curves = Vec::from_iter(runs().map(|(name, class, run)| (name, class, &run.measured.ack)));
    html! {
        (time_chart("Rows acknowledged a second", rates.collect(), show::compact, longest))
        (percentile_chart("Ack latency by percentile", &curves))
    }
}

pub(super) fn of_search(search: &SearchReport) -> Markup {
    let latencies = vec![
        by_rate(search, "p99", "third", scheduled_p99),
        by_rate(search, "median", "first", |step| Some(step.figures.latency_ms.overall()?.p50)),
    ];
    let rates = vec![
        by_rate(search, "acknowledged", "first", Report::actual_rate),
        by_rate(search, "target", "target", Report::target_rate),
    ];
    let limit = search.confirmed().and_then(Report::target_rate).filter(|_| !search.is_at_ceiling());
    html! {
        (rate_chart("Time until durable, against rate", latencies, true, limit))
        (rate_chart("Rows acknowledged a second, against rate", rates, false, limit))
    }
}

pub(super) fn of_searches(searches: &[&SearchReport], names: &[String]) -> Markup {
    let searches = searches.iter().zip(names).enumerate();
    let lines = searches.map(|(index, (search, name))| by_rate(search, name, colour(index), scheduled_p99));
    rate_chart("Time until durable (p99), against rate", lines.collect(), true, None)
}

fn scheduled_p99(step: &Report) -> Option<f64> {
    Some(step.figures.latency_ms.overall()?.p99)
}

/// The last step at each rate, in order of rate. That shows where the service stops keeping up.
fn by_rate(search: &SearchReport, name: &str, class: &'static str, pick: fn(&Report) -> Option<f64>) -> Line {
    let steps = search.runs.iter().rev();
    let mut points = Vec::from_iter(steps.filter_map(|step| Some((step.target_rate()?, pick(step)))));
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points.dedup_by_key(|(rate, _)| *rate);
    let solid_until = search.confirmed().and_then(Report::target_rate).unwrap_or_default();
    Line { solid_until, ..Line::new(name, class, points) }
}

fn rate_chart(title: &str, mut lines: Vec<Line>, is_latency: bool, limit: Option<f64>) -> Markup {
    let rates = || lines.iter().flat_map(|line| &line.points).map(|(rate, _)| *rate);
    let (lowest, highest) = (rates().fold(f64::MAX, f64::min), rates().fold(0.0, f64::max));
    // A search doubles its rate, so on a linear axis most of its steps would huddle at the left.
    let is_logarithmic = is_latency && lowest > 0.0 && highest > lowest * MIN_LOGARITHMIC_RATE_SPREAD;
    let ticks = match is_logarithmic {
        true => powers_of_ten(lowest, highest),
        false => (0..=5).map(|index| f64::from(index) * show::axis_step(highest, 5)).collect(),
    };
    let place = |rate: f64| if is_logarithmic { (rate / ticks[0]).log10() } else { rate };
    for line in &mut lines {
        line.points.iter_mut().for_each(|(rate, _)| *rate = place(*rate));
        line.solid_until = place(line.solid_until);
    }
    let end = place(ticks[ticks.len() - 1]);
    let beyond =
        |rate| Band { name: "not sustained".to_owned(), class: "warmup", from: place(rate), until: end };
    Chart {
        title,
        lines,
        end,
        ticks: ticks.iter().map(|rate| (place(*rate), show::compact(*rate) + "/s")).collect(),
        show_value: if is_latency { show::latency } else { show::compact },
        bands: Vec::from_iter(limit.map(beyond)),
        may_be_logarithmic: is_latency,
        note: is_latency
            .then_some("Each dot is a step of the search. A hollow one is at a rate that was not sustained."),
    }
    .render()
}

fn length(report: &Report) -> f64 {
    report.timeline.points.last().map_or(0.0, |last| last.start + last.seconds)
}

/// Whether a point covers a whole interval. The part in which a run ends is too short to have a rate.
fn is_whole(report: &Report, point: &Interval) -> bool {
    point.seconds >= report.timeline.width || report.timeline.points.len() == 1
}

fn rate_line(report: &Report, name: &str, class: &'static str) -> Line {
    over_time(report, name, class, &|point| is_whole(report, point).then(|| point.acked_rate()))
}

fn over_time(
    report: &Report,
    name: &str,
    class: &'static str,
    value: &dyn Fn(&Interval) -> Option<f64>,
) -> Line {
    let points = report.timeline.points.iter().map(|point| (point.start + point.seconds / 2.0, value(point)));
    Line::new(name, class, points.collect())
}

fn time_chart(title: &str, lines: Vec<Line>, show_value: fn(f64) -> String, report: &Report) -> Markup {
    let end =
        lines.iter().filter_map(|line| Some(line.points.last()?.0)).fold(length(report).max(1.0), f64::max);
    let round = TIME_STEPS.map(f64::from).into_iter().find(|step| end / step <= 10.0);
    let step = round.unwrap_or((end / 36_000.0).ceil() * 3600.0);
    let ticks = (0..=10).map(|index| f64::from(index) * step).filter(|at| *at <= end);
    let ticks = ticks.map(|at| (at, show::clock(at))).collect();
    let band = |name: &str, class, from: f64, until| Band {
        name: name.to_owned(),
        class,
        from: from.max(0.0),
        until,
    };
    let incidents = report.incidents.iter().map(|it| band(&it.name, "incident", it.from, it.until));
    let bands =
        [band("warm-up", "warmup", 0.0, report.workload.plan.warmup_seconds)].into_iter().chain(incidents);
    let bands = bands.filter(|band| band.until > 0.0).collect();
    Chart { title, lines, end, ticks, show_value, bands, may_be_logarithmic: false, note: None }.render()
}

/// Latency by percentile. Each further nine (90%, 99%, 99.9%) takes the same width, to give the tail room.
fn percentile_chart(title: &str, curves: &[(&str, &'static str, &Latency)]) -> Markup {
    let rows = curves.iter().map(|(_, _, latency)| latency.count()).max().unwrap_or(0);
    let nines = rows.checked_ilog10().unwrap_or(0).clamp(1, MAX_NINES);
    let line = |&(name, class, latency): &(&str, &'static str, &Latency)| {
        let places = (0..=nines * POINTS_PER_NINE).map(|index| f64::from(index) / f64::from(POINTS_PER_NINE));
        Line::new(name, class, places.map(|at| (at, latency.quantile(1.0 - 0.1f64.powf(at)))).collect())
    };
    let labels = ["p50", "p90", "p99", "p99.9", "p99.99", "p99.999"];
    let ticks = [2f64.log10()].into_iter().chain((1..=nines).map(f64::from)).zip(labels);
    Chart {
        title,
        lines: curves.iter().map(line).collect(),
        end: nines.into(),
        ticks: ticks.map(|(at, label)| (at, label.to_owned())).collect(),
        show_value: show::latency,
        bands: Vec::new(),
        may_be_logarithmic: true,
        note: None,
    }
    .render()
}
