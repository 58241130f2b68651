//! Verdicts, merging and the formats, on made-up runs.

use std::time::Duration;

use super::*;
use crate::load::{Shard, Stage};
use crate::metrics::simulated::{self, HOSTILE};
use crate::metrics::{
    ErrorCount, Interval, Latency, Outcome, PackedLatency, Phase, Recorder, RunInfo, RunState, Section,
    Snapshot, Timeline,
};

const STAGE: Section = Section::Stage(0);

/// A run's summary, for the tests of any module.
impl std::fmt::Display for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        Document::run(self.clone()).fmt(formatter)
    }
}

fn finished(info: &RunInfo, mut recorder: Recorder) -> Report {
    recorder.finish();
    Report::new(info, &recorder.snapshot(), Outcome::Completed)
}

/// 1,000 rows, all acked, before `adjust` has its say.
fn run_with(adjust: impl FnOnce(&mut Recorder)) -> Report {
    let mut recorder = simulated::run(&simulated::info(), 10);
    adjust(&mut recorder);
    finished(&simulated::info(), recorder)
}

fn staged(shard: Option<(u64, u64)>) -> Report {
    let stages = vec![Stage { duration: Duration::from_secs(20), from: 100.0, to: 100.0 }; 2];
    let shard = shard.map(|(index, count)| Shard { index, count });
    let info = RunInfo { stages, shard, ..simulated::info() };
    finished(&info, simulated::run(&info, 40))
}

fn judged(mut report: Report, checks: &str) -> Report {
    let checks = checks.split_whitespace().map(|check| check.parse().unwrap()).collect();
    Thresholds::new(checks, None).unwrap().judge(&mut report);
    report
}

fn merged(reports: impl IntoIterator<Item = Report>) -> anyhow::Result<Report> {
    let through_json = |report| serde_json::from_str(&serde_json::to_string(&report).unwrap()).unwrap();
    merge(reports.into_iter().map(|report: Report| ("a.json".to_owned(), through_json(report))).collect())
}

#[test]
fn a_check_replaces_only_its_own_default() {
    let lossy = run_with(|recorder| recorder.sent(STAGE, 5));
    let lossy_at_first = run_with(|recorder| recorder.sent(Section::Warmup, 5));
    let late = run_with(|recorder| recorder.missed(STAGE, 11));
    let barely_late = run_with(|recorder| recorder.missed(STAGE, 10));
    let invalid = run_with(|recorder| _ = recorder.invalid(STAGE, "invalid row"));
    for (report, checks, verdict) in [
        (&lossy, "", Verdict::Failed),
        (&lossy, "p99<1s eps>1", Verdict::Failed),
        (&lossy, "lost<1%", Verdict::Passed),
        (&lossy, "lost<5", Verdict::CheckFailed),
        (&lossy_at_first, "lost=0", Verdict::CheckFailed),
        (&barely_late, "eps>=100%", Verdict::Passed),
        (&barely_late, "", Verdict::Passed),
        (&late, "", Verdict::CheckFailed),
        (&late, "lost=0", Verdict::CheckFailed),
        (&late, "missed<2%", Verdict::Passed),
        (&late, "eps>50", Verdict::Passed),
        (&late, "eps>50 p50<140ms", Verdict::CheckFailed),
        (&invalid, "lost<50%", Verdict::Failed),
    ] {
        assert_eq!(judged(report.clone(), checks).verdict(), verdict, "{checks}: {:?}", report.rows);
    }
}

#[test]
fn each_check_reads_its_own_figure() {
    let report = judged(run_with(|_| {}), "p95<1s ack.p95<1s max<1s table.p95<7s table.p999<9s eps>=99%");
    let latency = report.figures.latency_ms;
    let (ack, scheduled) = (latency.ack.unwrap(), latency.scheduled.unwrap());
    let found: Vec<_> = report.checks.iter().map(|result| (result.value.unwrap(), result.passed)).collect();
    let eps = report.figures.eps.actual.unwrap();
    assert_ne!(ack.p95, scheduled.p95);
    assert_eq!(
        found,
        [
            (scheduled.p95, true),
            (ack.p95, true),
            (scheduled.max, true),
            (7.0, false),
            (8.0, true),
            (eps, true)
        ]
    );
}

#[test]
fn no_check_passes_without_data_or_on_an_unfinished_run() {
    let checks = "p99<1h ack.p50<1h table.max<1h eps>=0 missed<1 lost<1 lost<=100%";
    let empty = Report::new(&simulated::info(), &Snapshot::default(), Outcome::Completed);
    let unfinished =
        [Outcome::Interrupted, Outcome::Failed].map(|outcome| Report { outcome, ..run_with(|_| {}) });
    assert_eq!(judged(run_with(|_| {}), checks).verdict(), Verdict::Passed);
    for report in unfinished.into_iter().chain([empty]) {
        let report = judged(report, checks);
        assert!(report.checks.iter().all(|result| !result.passed), "{report}");
        assert_ne!(report.verdict(), Verdict::Passed);
    }
}

#[test]
fn merged_shards_equal_a_report_built_from_all_their_samples() {
    let whole = staged(None);
    let total = merged([2, 0, 1].map(|index| staged(Some((index, 3))))).unwrap();
    assert_eq!((total.rows, total.bytes, &total.workload), (whole.rows, whole.bytes, &whole.workload));
    assert_eq!(total.figures, whole.figures);
    let stages =
        |report: &Report| report.stages.iter().map(|stage| stage.figures.clone()).collect::<Vec<_>>();
    assert_eq!((stages(&total), total.stages.len()), (stages(&whole), 2));
    let course = |report: &Report| -> Vec<_> {
        report.timeline.points.iter().map(|point| (point.acked, point.ack.percentiles())).collect()
    };
    assert_eq!(course(&total), course(&whole));
}

#[test]
fn only_all_the_shards_of_one_run_merge() {
    let [first, second] = [0, 1].map(|index| staged(Some((index, 2))));
    let changed = |change: fn(&mut Report)| {
        let mut other = second.clone();
        change(&mut other);
        vec![first.clone(), other]
    };
    for (reports, refusal) in [
        (vec![first.clone()], "add the report of shard 1/2"),
        (vec![first.clone(), second.clone(), second.clone()], "shard 1/2 is there twice"),
        (changed(|other| other.workload.shard = None), "is of a whole run"),
        (changed(|other| other.seed = "8".into()), "seed (8, not 7)"),
        (changed(|other| other.workload.transport = "rest".into()), "transport (rest, not grpc-json)"),
        (changed(|other| other.workload.schema_digest.clear()), "another schema"),
        (changed(|other| other.workload.endpoint = "http://localhost".into()), "another target"),
        (changed(|other| other.workload.plan.stages[0].from = 0.0), "another rate"),
        (changed(|other| other.settings.clear()), "duration (none, not 2m)"),
    ] {
        let message = merged(reports).unwrap_err().to_string();
        assert!(message.contains(refusal), "{message}");
    }
    let cut_short = merged(changed(|other| other.outcome = Outcome::Interrupted)).unwrap();
    assert_eq!(cut_short.verdict(), Verdict::Failed);
    let apart =
        merged(changed(|other| other.started_at = other.started_at.map(|at| at + Duration::from_secs(30))));
    assert!(apart.unwrap().to_string().contains("started up to 30s apart"));
}

#[test]
fn the_report_of_a_whole_day_stays_small() {
    // Size follows the spread of latencies within a point, so this is the widest: 50 µs to a minute.
    let mut latency = Latency::default();
    for step in 0..2800 {
        latency.record(
            Duration::from_micros((50.0 * 1.005f64.powi(step)) as u64),
            1 + step as u64 * 104_729 % 100_000,
        );
    }
    let (ack, acked) = (PackedLatency::from(&latency), latency.count());
    let minute = Interval { seconds: 60.0, acked, scheduled: ack.clone(), ack, ..Interval::default() };
    let points =
        (0..24 * 60).map(|index| Interval { start: f64::from(index * 60), ..minute.clone() }).collect();
    let mut report = run_with(|_| {});
    report.timeline = Timeline::default();
    report.timeline.add(&Timeline { width: 1.0, points }, 0.0);
    assert_eq!(report.timeline.points.iter().map(|point| point.acked).sum::<u64>(), acked * 24 * 60);
    for text in [serde_json::to_string(&report).unwrap(), html::render(&Document::run(report))] {
        assert!(text.len() < 5_000_000, "{} bytes", text.len());
    }
}

#[test]
fn a_servers_text_stays_text_in_every_format() {
    let mut report = run_with(|recorder| {
        recorder.error(&format!("also {HOSTILE}"), Some(HOSTILE), 2);
        recorder.note(HOSTILE.into());
        recorder.fail(HOSTILE, Some(HOSTILE));
    });
    (report.workload.table, report.workload.endpoint, report.workload.transport) =
        (HOSTILE.into(), HOSTILE.into(), HOSTILE.into());
    report.settings.insert(HOSTILE.into(), HOSTILE.into());
    let comparison = Document::comparison(vec![report.clone()]);
    let search = Document::search(
        vec![Report { shortfall: Some(HOSTILE.into()), ..report.clone() }],
        None,
        HOSTILE.into(),
    );
    for document in [Document::run(report), comparison, search] {
        let [html, xml, markdown] =
            [html::render, junit::render, markdown::render].map(|render| render(&document));
        for text in [&html, &xml, &markdown] {
            assert!(
                text.contains("&lt;script&gt;") && !text.contains("<script") && !text.contains("]]>"),
                "{text}"
            );
            assert!(!text.contains('\u{1b}'), "{text}");
        }
        assert!(!xml.contains("\"x\"") && !xml.contains('\u{ffff}'), "{xml}");
        assert!(markdown.contains(r"\`a\|b\`") && !markdown.contains("[x](y)"), "{markdown}");
        assert!(!document.to_string().contains('\u{1b}'));
    }
}

#[test]
fn each_format_is_laid_out_as_recorded() {
    let mut report = judged(staged(None), "p99<200ms eps>=99% lost=0");
    report.errors.push(ErrorCount {
        cause: "throttled (429)".into(),
        count: 3,
        fix: Some("lower the rate".into()),
    });
    let report = Document::run(report);
    insta::assert_snapshot!("summary", report);
    insta::assert_snapshot!("markdown", markdown::render(&report));
    insta::assert_snapshot!("junit", junit::render(&report));
}

#[test]
fn a_comparison_names_the_cause_of_a_failed_transport() {
    let mut refused = Snapshot::default();
    refused.live.failure =
        Some(ErrorCount { cause: "no such method".into(), count: 1, fix: Some("enable it".into()) });
    let arrow =
        Report::new(&RunInfo { transport: "arrow".into(), ..simulated::info() }, &refused, Outcome::Failed);
    let set = Document::comparison(vec![judged(run_with(|_| {}), "p99<1s"), arrow]);
    assert_eq!(set.verdict(), Verdict::Failed);
    assert_eq!(serde_json::to_value(&set).unwrap().get("max_eps"), None);
    insta::assert_snapshot!("comparison", set);
}

#[test]
fn a_search_is_judged_by_its_result_and_not_by_its_steps() {
    let step = Report::of_step(
        &simulated::info(),
        &run_with(|_| {}).measured,
        &Default::default(),
        &Default::default(),
    );
    let steps = vec![step.clone(), Report { shortfall: Some("latency is climbing".into()), ..step }];
    let [found, none] =
        [Some(100.0), None].map(|rate| Document::search(steps.clone(), rate, "The service.".into()));
    assert_eq!((found.verdict(), none.verdict()), (Verdict::Passed, Verdict::Failed));
    for set in [&found, &none] {
        let json = serde_json::to_string(set).unwrap();
        assert!(json.contains("\"max_eps\":"));
        assert!(
            matches!(&Collection::parse(&json).unwrap().reports[..], [read @ Document::Search(_)] if read.to_string() == set.to_string())
        );
    }
    insta::assert_snapshot!("search", found);
}

#[test]
fn the_opening_and_a_progress_line_say_what_the_run_is_doing() {
    let info = simulated::info();
    let progress = progress_line(&info, &simulated::run(&info, 30).snapshot());
    let endless = RunInfo { peak_rate: None, duration: None, bounded: false, emulated: true, ..info.clone() };
    insta::assert_snapshot!("progress", [opening(&info), progress, opening(&endless)].join("\n"));
}

/// A made-up scenario's report, after `adjust` has had its say on the table `orders`.
fn scenario_with(adjust: impl FnOnce(&mut Report)) -> Report {
    let tables = simulated::scenario(2, 50);
    let mut reports =
        Vec::from_iter(tables.iter().map(|(info, it)| Report::new(info, it, Outcome::Completed)));
    adjust(&mut reports[1]);
    Report::of_tables(&Vec::from_iter(tables.iter().map(|(info, _)| info)), reports)
}

#[test]
fn any_table_decides_the_verdict_unless_a_check_replaces_the_default() {
    let lose = |table: &mut Report| (table.rows.sent, table.rows.failed) = (table.rows.sent + 5, 5);
    let tolerant = |table: &mut Report| {
        lose(table);
        *table = judged(table.clone(), "lost<1%");
    };
    for (report, checks, failure) in [
        (scenario_with(lose), "", Some("orders: no row is lost")),
        (scenario_with(lose), "lost<1%", None),
        (scenario_with(tolerant), "", None),
        (scenario_with(tolerant), "lost=0", Some("lost=0")),
        (scenario_with(|it| it.rows.missed = 60), "", Some("orders: at most 1% is missed")),
        (
            scenario_with(|it| it.backfill.as_mut().unwrap().rows.failed = 1),
            "lost<1%",
            Some("orders: no row of the"),
        ),
        (scenario_with(|_| {}), "table.p99<8s", None),
        (scenario_with(|it| it.table_latency_seconds = None), "table.p99<8s", Some("table.p99<8s: no data")),
    ] {
        let found = judged(report, checks).first_failure();
        assert_eq!(found.is_some(), failure.is_some(), "{checks}: {found:?}");
        assert!(found.as_deref().unwrap_or_default().starts_with(failure.unwrap_or_default()), "{found:?}");
    }
}

#[test]
fn a_scenario_is_announced_and_summed_up_as_recorded() {
    let (mut infos, snapshots): (Vec<_>, Vec<_>) = simulated::scenario(2, 50).into_iter().unzip();
    // Its price is higher than the others'.
    infos[2].transport = "otlp".into();
    let mut run = RunState::new(infos.clone());
    run.update(snapshots);
    let live = progress_line(&run.info, &run.total);
    run.total.live.phase = Phase::Backfilling;
    run.total.live.backfill.as_mut().unwrap().rows.acked /= 2;
    let lines = [scenario_opening(&Vec::from_iter(&infos)), progress_line(&run.info, &run.total), live];
    insta::assert_snapshot!("scenario", format!("{}\n\n{}", lines.join("\n"), scenario_with(|_| {})));
}

#[test]
fn row_sizes_are_corrected_once_for_all_tables_and_only_if_the_total_is_off() {
    let (mut infos, snapshots): (Vec<_>, Vec<_>) = simulated::scenario(2, 2).into_iter().unzip();
    let mut correct = |announced: Option<[f64; 2]>| {
        infos[1..]
            .iter_mut()
            .zip(announced.into_iter().flatten())
            .for_each(|(info, size)| info.row_bytes = size);
        volume_correction(&mut infos, snapshots.iter().cloned())
    };
    assert_eq!(correct(Some([200.0, 320.0])), None);
    assert!(
        correct(Some([100.0, 100.0]))
            .unwrap()
            .contains("larger than was expected. At the peak, about 187 MB")
    );
    assert_eq!(correct(None), None);
}
