//! Which charts a page has, and what goes on them.

use maud::{Markup, html};

use super::chart::{Band, Chart, Line};
use crate::metrics::{Interval, Latency, Percentiles};
use crate::report::Report;
use crate::units::show;

/// The CSS classes that colour the lines of a comparison.
const CLASSES: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
/// The percentile curve ends at 99.999%, or sooner when there are too few rows to tell.
const MAX_NINES: u32 = 5;
const POINTS_PER_NINE: u32 = 45;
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
    }
}

pub(super) fn of_comparison(runs: &[Report]) -> Markup {
    let Some(longest) = runs.iter().max_by(|a, b| length(a).total_cmp(&length(b))) else { return html! {} };
    let runs = || runs.iter().zip(CLASSES.into_iter().cycle());
    let rates = runs().map(|(run, class)| rate_line(run, &run.workload.transport, class));
    let curves: Vec<_> =
        runs().map(|(run, class)| (run.workload.transport.as_str(), class, &run.measured.ack)).collect();
    html! {
        (time_chart("Rows acknowledged a second", rates.collect(), show::compact, longest))
        (percentile_chart("Ack latency by percentile", &curves))
    }
}

/// The steps in order of rate, which shows where the service stops keeping up.
pub(super) fn of_search(steps: &[Report]) -> Markup {
    let mut steps: Vec<_> = steps.iter().filter_map(|step| Some((step.figures.eps.target?, step))).collect();
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let line = |name: &str, class, pick: fn(&Report) -> Option<f64>| Line {
        name: name.to_owned(),
        class,
        points: steps.iter().map(|(target, step)| (*target, pick(step))).collect(),
    };
    let tick = show::axis_step(steps.last().map_or(0.0, |(target, _)| *target), 5);
    let chart = |title, lines, show_value| {
        let ticks =
            (0..=5).map(|index| f64::from(index) * tick).map(|rate| (rate, show::compact(rate) + "/s"));
        Chart { title, lines, end: tick * 5.0, ticks: ticks.collect(), show_value, bands: Vec::new() }
            .render()
    };
    let rates = vec![
        line("acknowledged", "first", |step| step.figures.eps.actual),
        line("target", "target", |step| step.figures.eps.target),
    ];
    let latencies = vec![
        line("scheduled p99", "fourth", |step| Some(step.figures.latency_ms.scheduled?.p99)),
        line("ack p50", "first", |step| Some(step.figures.latency_ms.ack?.p50)),
    ];
    html! {
        (chart("Rows a second, by target rate", rates, show::compact))
        (chart("Latency, by target rate", latencies, show::latency))
    }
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
    Line { name: name.to_owned(), class, points: points.collect() }
}

fn time_chart(title: &str, lines: Vec<Line>, show_value: fn(f64) -> String, report: &Report) -> Markup {
    let end = length(report).max(1.0);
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
    Chart { title, lines, end, ticks, show_value, bands: bands.filter(|band| band.until > 0.0).collect() }
        .render()
}

/// Latency by percentile. Each further nine (90%, 99%, 99.9%) takes the same width, to give the tail room.
fn percentile_chart(title: &str, curves: &[(&str, &'static str, &Latency)]) -> Markup {
    let rows = curves.iter().map(|(_, _, latency)| latency.count()).max().unwrap_or(0);
    let nines = rows.checked_ilog10().unwrap_or(0).clamp(1, MAX_NINES);
    let line = |&(name, class, latency): &(&str, &'static str, &Latency)| {
        let places = (0..=nines * POINTS_PER_NINE).map(|index| f64::from(index) / f64::from(POINTS_PER_NINE));
        Line {
            name: name.to_owned(),
            class,
            points: places.map(|at| (at, latency.quantile(1.0 - 0.1f64.powf(at)))).collect(),
        }
    };
    let labels = ["min", "p90", "p99", "p99.9", "p99.99", "p99.999"];
    let ticks = (0..=nines).map(f64::from).zip(labels).chain([(2f64.log10(), "p50")]);
    Chart {
        title,
        lines: curves.iter().map(line).collect(),
        end: nines.into(),
        ticks: ticks.map(|(at, label)| (at, label.to_owned())).collect(),
        show_value: show::latency,
        bands: Vec::new(),
    }
    .render()
}
