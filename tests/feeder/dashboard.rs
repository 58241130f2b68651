//! The dashboard in a pseudo-terminal. `Terminal::finish` checks that the terminal was restored.

use std::process::Command;
use std::sync::mpsc;
use std::{env, thread};

use nix::sys::signal::Signal;
use serde_json::Value;
use zerobus_feeder::dashboard::{Dashboard, ShownTable};
use zerobus_feeder::metrics::{Metrics, RunInfo};

use crate::support::terminal::Terminal;
use crate::support::{Folder, Server, columns, each, wait_until};

const CTRL_C: &str = "\u{3}";

fn feed(folder: &Folder, server: &Server, flags: &str) -> Terminal {
    Terminal::start(&folder.feed(server, flags).command, 80, 24)
}

fn report(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("report.json")).unwrap()
}

#[test]
fn keys_steer_the_run_and_the_summary_stays_behind() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder.feeder("--local --eps 80").command, 80, 24);
    assert!(terminal.wait_for("target        80").contains("EMULATED"));
    for (keys, shown) in [
        ("+", "target       100"),
        ("--", "target        64"),
        (" ", "PAUSED"),
        (" ", "SENDING"),
        ("\t", "Percentiles"),
        ("\t", "No errors."),
        ("\t", "event_time"),
        ("?", "pause or resume"),
        ("q", "Completed: "),
    ] {
        terminal.press(keys);
        terminal.wait_for(shown);
    }
    assert_eq!(terminal.finish(), 0);
    assert!(terminal.screen().contains("ack (from sent)"), "{}", terminal.screen());
}

#[test]
fn the_summary_wraps_between_words_under_its_own_column() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder.feeder("--local --count 1 --no-dashboard").command, 50, 40);
    assert_eq!(terminal.finish(), 0);
    let screen = terminal.screen();
    let volume: Vec<_> = screen.lines().skip_while(|line| !line.starts_with("  Volume")).take(2).collect();
    assert!(volume[0].len() <= 50 && volume[1].starts_with(&" ".repeat("  Volume  ".len())), "{screen}");
}

#[test]
fn the_first_ctrl_c_shows_the_drain_and_the_second_ends_it() {
    let (folder, server) = (Folder::new(), Server::with_faults("--silence-after 5"));
    let mut terminal = feed(&folder, &server, "--eps 1000 --batch-size 5 --duration 1h --drain-timeout 1h");
    let has_rows_in_flight =
        || terminal.screen().contains("in flight") && !terminal.screen().contains("in flight      0");
    wait_until("rows are in flight", || server.rows().len() >= 5 && has_rows_in_flight());
    terminal.press(CTRL_C);
    terminal.wait_for("Waiting for the acks of");
    terminal.press(CTRL_C);
    assert_eq!(terminal.finish(), 130);
    assert_eq!(report(&folder)["outcome"], "interrupted");
}

#[test]
fn a_signal_restores_the_terminal() {
    each([(Signal::SIGTERM, "--duration 1h", 143), (Signal::SIGHUP, "", 0)], |(signal, flags, status)| {
        let (folder, server) = (Folder::new(), Server::start());
        let mut terminal = feed(&folder, &server, flags);
        terminal.wait_for("SENDING");
        terminal.signal(signal);
        assert_eq!(terminal.finish(), status);
        assert!(terminal.screen().contains(" acked"), "{}", terminal.screen());
    });
}

#[test]
fn a_fatal_error_is_left_readable_on_a_restored_terminal() {
    let server = Server::with_faults("--reject-after 20 --reject-text no\u{1b}[?25lthanks");
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder.feed(&server, "--eps 40").command, 200, 50);
    assert_eq!(terminal.finish(), 1);
    assert!(terminal.screen().contains(r"no\u{1b}[?25lthanks"), "{}", terminal.screen());
}

#[test]
fn a_tiny_window_still_shows_the_rate_and_stops() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = Terminal::start(&folder.feed(&server, "").command, 10, 3);
    terminal.wait_for("SENDING");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn each_check_is_shown_with_its_state() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = feed(&folder, &server, "--duration 10m --check lost=0 --check max<1ms");
    terminal.wait_for("Checks  lost=0 passing  max<1ms FAILED");
    terminal.press("q");
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn there_is_no_dashboard_when_it_is_declined_or_stdout_is_for_json() {
    each(["--no-dashboard", "--progress text", "--report -"], |flags| {
        let (folder, server) = (Folder::new(), Server::start());
        let mut terminal = Terminal::start(&folder.feed(&server, flags).command, 200, 50);
        assert!(!terminal.wait_for(" in flight | ").contains("SENDING"));
        terminal.signal(Signal::SIGINT);
        assert_eq!(terminal.finish(), 0);
    });
}

/// The product has no way to make it panic, so this test runs itself in the terminal, and there it does.
#[test]
fn a_panic_on_any_thread_is_left_readable_on_a_restored_terminal() {
    const INSIDE: &str = "DASHBOARD_TEST_INSIDE";
    if env::var_os(INSIDE).is_some() {
        let (sender, actions) = mpsc::channel();
        let on_action = move |action| sender.send(action).unwrap();
        let table = ShownTable {
            info: RunInfo::default(),
            metrics: Metrics::default(),
            sample_rows: Box::new(Vec::new),
        };
        let dashboard = Dashboard::open(vec![table], on_action);
        actions.recv().unwrap();
        thread::spawn(|| panic!("on purpose")).join().unwrap_err();
        // As when a panic ends the process, nothing is dropped.
        std::process::exit(i32::from(dashboard.is_ok()));
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["a_panic_on_any_thread_is_left_readable", "--nocapture"])
        .env(INSIDE, "1")
        .current_dir(env::temp_dir());
    let mut terminal = Terminal::start(&command, 80, 24);
    terminal.wait_for("CONNECTING");
    terminal.press("q");
    assert_eq!(terminal.finish(), 1);
    assert!(terminal.screen().contains("on purpose"), "{}", terminal.screen());
}

#[test]
fn a_pause_sends_the_batch_that_was_filling() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = feed(&folder, &server, "--eps 1 --batch-size 1000");
    terminal.wait_for("SENDING");
    terminal.press(" ");
    wait_until("the short batch arrives", || server.counters().rows > 0);
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(report(&folder)["rows"]["acked"], server.counters().rows);
}

#[test]
fn a_table_opens_and_a_key_starts_and_ends_an_incident() {
    const SCENARIO: &str = "
namespace: main.default
tables:
  stores: {count: 3, columns: [{name: id, type: int}]}
  orders:
    eps: 50
    columns:
      - {name: at, type: timestamp}
      - {name: payment, type: string, choices: [ok, failed], weights: [1, 0]}
incidents:
  outage: {key: i, for: 1h, table: orders, set: {payment: {weights: [0, 1]}}}
";
    let tables = [("stores", "id INT"), ("orders", "at TIMESTAMP, payment STRING")];
    let tables = tables.map(|(name, sql)| (format!("main.default.{name}").parse().unwrap(), columns(sql)));
    let (folder, server) = (Folder::new(), Server::with(|options| options.tables = tables.into()));
    let feeder = folder.write("s.yaml", SCENARIO).feed(&server, "--config s.yaml");
    let mut terminal = Terminal::start(&feeder.command, 80, 24);
    let payments = || {
        let mut payments =
            Vec::from_iter(server.rows_of("main.default.orders").iter().map(|it| it["payment"].clone()));
        payments.dedup();
        payments
    };
    assert!(terminal.wait_for("[i] outage ready").contains("filled once"));
    wait_until("the first orders arrive", || payments() == ["ok"]);
    for (keys, shown) in [
        ("\u{1b}[B", "› orders"),
        ("\r", "main.default.orders · grpc-json"),
        ("4", "Sample rows of orders"),
        ("i", "outage under way"),
    ] {
        terminal.press(keys);
        terminal.wait_for(shown);
    }
    let at = terminal
        .screen()
        .lines()
        .find_map(|line| Some(line.strip_prefix("│ at ")?.split_whitespace().next()?.to_owned()));
    assert!(chrono::DateTime::parse_from_rfc3339(&at.unwrap()).is_ok(), "{}", terminal.screen());
    wait_until("payments fail", || payments() == ["ok", "failed"]);
    terminal.press("i");
    terminal.wait_for("outage over");
    wait_until("payments work again", || payments() == ["ok", "failed", "ok"]);
    terminal.press("\u{1b}");
    terminal.wait_for("› orders");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(report(&folder)["incidents"][0]["name"], "outage");
}
