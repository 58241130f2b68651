//! Every screen, drawn from a made-up run.

use std::time::Duration;

use crossterm::event::KeyCode;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::metrics::simulated::{self, HOSTILE};
use crate::metrics::{
    Bottleneck, CheckState, CheckStatus, ErrorCount, IncidentInfo, RunInfo, RunState, Section, Snapshot,
};

fn troubled_run() -> Snapshot {
    let mut recorder = simulated::run(&simulated::info(), 50);
    recorder.sent(Section::Stage(0), 15);
    recorder.error("the connection was reset", None, 1);
    recorder.error("the service is throttling (429)", Some("lower the rate, or have the quota raised"), 3);
    recorder.snapshot()
}

fn draw(
    snapshot: &Snapshot,
    info: &RunInfo,
    navigation: Navigation,
    size: (u16, u16),
    colored: bool,
) -> TestBackend {
    let mut run = RunState::new(vec![info.clone()]);
    run.update([snapshot.clone()]);
    draw_run(&run, navigation, size, colored)
}

fn draw_run(
    run: &RunState,
    mut navigation: Navigation,
    (width, height): (u16, u16),
    colored: bool,
) -> TestBackend {
    let row =
        |id| serde_json::json!({"id": id, "city": "Zürich", "tags": ["a", "b"], "note": HOSTILE}).to_string();
    let sample = [row(1), row(2), r#"{"id":3,"ok":true}"#.to_owned()];
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let data = FrameData::new(run, &navigation, &sample, colored);
    terminal.draw(|frame| render(frame, data, &mut navigation)).unwrap();
    terminal.backend().clone()
}

fn at(view: View) -> Navigation {
    Navigation { view, ..Navigation::default() }
}

/// The run in each state that has a screen of its own.
fn states() -> [(&'static str, Snapshot); 4] {
    let [mut draining, mut failed, mut behind] = [(); 3].map(|()| troubled_run());
    draining.live.phase = Phase::Draining { deadline: Duration::from_secs(75) };
    let (cause, fix) =
        ("the table does not exist".to_owned(), Some("create it with --create-table".to_owned()));
    failed.live.failure = Some(ErrorCount { cause, count: 1, fix });
    behind.bottleneck_now = Some(Bottleneck::InFlightLimit);
    [("connecting", Snapshot::default()), ("draining", draining), ("failed", failed), ("behind", behind)]
}

#[test]
fn each_view_is_drawn_in_a_small_and_a_large_window() {
    let (snapshot, info) = (troubled_run(), simulated::info());
    for view in View::ALL {
        for size @ (width, height) in [(80, 24), (160, 50)] {
            let name = format!("{view:?}_{width}x{height}").to_lowercase();
            insta::assert_snapshot!(name, draw(&snapshot, &info, at(view), size, true));
        }
    }
}

#[test]
fn each_state_has_its_screen() {
    let info = RunInfo { emulated: true, ..simulated::info() };
    for (name, snapshot) in states() {
        insta::assert_snapshot!(name, draw(&snapshot, &info, at(View::Overview), (80, 24), true));
    }
    let help = Navigation { help: true, ..Navigation::default() };
    insta::assert_snapshot!("help", draw(&troubled_run(), &info, help, (80, 24), true));
}

#[test]
fn any_window_shows_that_the_run_is_emulated() {
    let info = RunInfo { emulated: true, ..simulated::info() };
    let mut silent = Snapshot::default();
    silent.live.phase = Phase::Sending;
    for snapshot in states().map(|(_, snapshot)| snapshot).into_iter().chain([silent]) {
        for view in View::ALL {
            draw(&snapshot, &info, at(view), (0, 0), true);
            for size in [(10, 3), (59, 40), (60, 16), (61, 21), (300, 16), (120, 36)] {
                let scrolled = Navigation { scroll: 1000, ..at(view) };
                assert!(
                    draw(&snapshot, &info, scrolled, size, true).to_string().contains("EMULATED"),
                    "{size:?}"
                );
            }
        }
    }
}

#[test]
fn without_color_the_text_is_the_same() {
    let (snapshot, info) = (troubled_run(), simulated::info());
    let [colored, plain] =
        [true, false].map(|colored| draw(&snapshot, &info, at(View::Overview), (160, 50), colored));
    let has_color = |screen: &TestBackend| {
        screen.buffer().content().iter().any(|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset))
    };
    assert!(has_color(&colored) && !has_color(&plain));
    assert_eq!(colored.to_string(), plain.to_string());
}

#[test]
fn a_servers_escape_sequence_is_shown_as_text() {
    let mut snapshot = troubled_run();
    snapshot.live.errors = vec![ErrorCount { cause: HOSTILE.into(), count: 1, fix: None }];
    for view in [View::Overview, View::Errors, View::Rows] {
        let screen = draw(&snapshot, &simulated::info(), at(view), (300, 24), true).to_string();
        assert!(screen.contains(r"\u{1b}[2J") && !screen.contains('\u{1b}'), "{screen}");
    }
}

fn scenario(tables: Vec<(RunInfo, Snapshot)>) -> RunState {
    let (infos, snapshots): (_, Vec<_>) = tables.into_iter().unzip();
    let mut run = RunState::new(infos);
    run.update(snapshots);
    run
}

#[test]
fn a_check_that_has_failed_is_shown_however_many_others_there_are() {
    let status = |index| CheckStatus {
        check: format!("p{index}<1s"),
        table: (index == 40).then(|| "orders".into()),
        state: if index == 40 { CheckState::Failed } else { CheckState::Passing },
        value: None,
        reason: None,
    };
    let mut tables = simulated::scenario(2, 50);
    tables[0].1.live.checks = (1..=40).map(status).collect();
    let run = scenario(tables);
    for size in [(40, 10), (60, 16), (80, 24), (120, 36)] {
        let screen = draw_run(&run, Navigation::default(), size, true).to_string();
        assert!(screen.contains("orders: p40<1s FAILED"), "{screen}");
    }
}

fn backfilling() -> RunState {
    let mut tables = simulated::scenario(2, 0);
    for (share, (_, snapshot)) in [1, 2, 5].into_iter().zip(&mut tables) {
        let backfill = snapshot.live.backfill.as_mut().unwrap();
        (backfill.rows.sent, backfill.rows.acked) = (backfill.rows.sent / share, backfill.rows.acked / share);
        (backfill.bytes, snapshot.live.phase) = (backfill.bytes / share, Phase::Backfilling);
    }
    scenario(tables)
}

fn after(keys: &[KeyCode], run: &RunState) -> Navigation {
    let mut navigation = Navigation::default();
    keys.iter().for_each(|key| assert!(navigation.press((*key).into(), run).is_none()));
    navigation
}

#[test]
fn a_scenario_shows_its_total_its_tables_and_its_backfill() {
    use KeyCode::{Char, Down, Enter, PageDown};
    let [few, many] = [2, 99].map(|live| scenario(simulated::scenario(live, if live > 2 { 3 } else { 50 })));
    for (name, run, keys, size) in [
        ("scenario_80x24", &few, &[Down][..], (80, 24)),
        ("scenario_160x50", &few, &[], (160, 50)),
        ("scenario_open", &few, &[Down, Down, Enter], (80, 24)),
        ("scenario_errors", &few, &[Char('3')], (80, 24)),
        ("scenario_help", &few, &[Char('?')], (80, 24)),
        ("scenario_of_100", &many, &[PageDown; 12], (80, 24)),
        ("scenario_backfill", &backfilling(), &[], (80, 24)),
    ] {
        insta::assert_snapshot!(name, draw_run(run, after(keys, run), size, true));
    }
}

#[test]
fn a_scenario_is_drawn_in_any_window() {
    let mut tables = simulated::scenario(20, 1);
    let table = tables[1].0.scenario.as_mut().unwrap();
    table.name = "long".repeat(60);
    table.incidents = vec![IncidentInfo { name: HOSTILE.into(), ..table.incidents[0].clone() }; 30];
    for run in [scenario(tables), backfilling()] {
        for (view, is_open) in View::ALL.into_iter().flat_map(|view| [(view, false), (view, true)]) {
            for size in [(20, 3), (60, 16), (61, 21), (300, 16), (120, 36), (120, 38)] {
                let screen =
                    draw_run(&run, Navigation { is_open, selected: 1, ..at(view) }, size, true).to_string();
                assert!(!screen.contains('\u{1b}') && screen.contains("ING "), "{screen}");
            }
        }
    }
}

#[test]
fn the_total_counts_each_second_once_however_often_it_is_taken() {
    let mut run = scenario(simulated::scenario(2, 3));
    for _ in 0..2 {
        run.update(simulated::scenario(2, 6).into_iter().map(|(_, snapshot)| snapshot));
    }
    let acked = |snapshot: &Snapshot| Vec::from_iter(snapshot.recent.iter().map(|second| second.acked));
    assert_eq!(acked(&run.total), Vec::from_iter(acked(&run.tables[1].1).iter().map(|rows| rows * 2)));
    assert_eq!(run.total.recent.len(), 6);
}
