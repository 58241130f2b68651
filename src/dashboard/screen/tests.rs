//! Every screen, drawn from a made-up run.

use std::time::Duration;

use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::metrics::simulated::{self, HOSTILE};
use crate::metrics::{Bottleneck, ErrorCount, RunInfo, Section};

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
    mut navigation: Navigation,
    (width, height): (u16, u16),
    colored: bool,
) -> TestBackend {
    let row =
        |id| serde_json::json!({"id": id, "city": "Zürich", "tags": ["a", "b"], "note": HOSTILE}).to_string();
    let sample = [row(1), row(2), r#"{"id":3,"ok":true}"#.to_owned()];
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal
        .draw(|frame| render(frame, FrameData { info, snapshot, sample: &sample, colored }, &mut navigation))
        .unwrap();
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
