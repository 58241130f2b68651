//! A run stops when it is told to, and reports, whatever state its input and outputs are in.
#![cfg(unix)]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::Command;

use nix::sys::signal::Signal;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::termios::{Action, LocalModes, tcflow, tcgetattr};

use crate::support::terminal::Terminal;
use crate::support::{Folder, Running, Server, each};

/// A pipe that takes no more until it is read.
fn full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    while writer.write(b" ").is_ok() {}
    fcntl_setfl(&writer, OFlags::empty()).unwrap();
    (reader, writer)
}

fn make_fifo(folder: &Folder, name: &str) {
    assert!(Command::new("mkfifo").arg(folder.path(name)).status().unwrap().success());
}

#[track_caller]
fn wait_for_rows(running: &mut Running, server: &Server, rows: u64) {
    running.wait_until(&format!("{rows} rows are stored"), |_| server.counters().rows >= rows);
}

#[test]
fn a_signal_stops_a_run_whose_outputs_are_blocked() {
    let cases = [
        ("stderr", "", Signal::SIGINT, 130),
        ("stderr", "", Signal::SIGTERM, 143),
        ("stdout", "", Signal::SIGTERM, 143),
        ("stdout and stderr", "--report -", Signal::SIGINT, 130),
        ("stderr", "--log-file /dev/stderr", Signal::SIGTERM, 143),
        ("the log", "--log-file fifo", Signal::SIGTERM, 143),
    ];
    each(cases, |(blocked, flags, signal, status)| {
        let (server, folder, (_reader, writer)) = (Server::start(), Folder::new(), full_pipe());
        make_fifo(&folder, "fifo");
        let mut feeder = folder.feed(&server, &format!("--eps 50 --duration 1h {flags}"));
        if blocked.contains("stdout") {
            feeder = feeder.stdout(writer.try_clone().unwrap());
        }
        if blocked.contains("stderr") {
            feeder = feeder.stderr(writer);
        }
        let mut running = feeder.spawn();
        // By then a progress line has been due.
        wait_for_rows(&mut running, &server, 150);
        running.signal(signal);
        let run = running.finish().exits(status);
        assert_eq!(run.rows("acked"), server.counters().rows);
    });
}

#[test]
fn a_run_whose_stderr_is_blocked_ends_by_itself_with_its_summary() {
    let (server, (_reader, writer)) = (Server::start(), full_pipe());
    let run = Folder::new().feed(&server, "--count 20 --eps 100").stderr(writer).run();
    assert_eq!(run.exits(0).says("20 acked").rows("acked"), 20);
}

#[test]
fn the_report_does_not_wait_for_stdout_and_the_summary_waits_for_its_reader() {
    each([true, false], |is_read| {
        let (server, folder, (mut reader, writer)) = (Server::start(), Folder::new(), full_pipe());
        let mut running = folder.feed(&server, "--count 20 --eps 100").stdout(writer).spawn();
        running.wait_until("the report is written", |_| folder.path("report.json").exists());
        if is_read {
            let mut summary = String::new();
            reader.read_to_string(&mut summary).unwrap();
            assert!(summary.contains("20 acked"), "{}", summary.trim());
            running.finish().exits(0);
        } else {
            running.signal(Signal::SIGTERM);
            running.finish().exits(1).says("could not write to stdout: nothing is reading it");
        }
    });
}

#[test]
fn a_signal_stops_a_run_whose_terminal_is_stuck() {
    let size = nix::pty::Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    let (server, folder, pty) = (Server::start(), Folder::new(), nix::pty::openpty(&size, None).unwrap());
    let terminal = || pty.slave.try_clone().unwrap();
    let is_raw = || !tcgetattr(&pty.slave).unwrap().local_modes.contains(LocalModes::ICANON);
    tcflow(&pty.slave, Action::OOff).unwrap();
    let mut feeder = folder.feed(&server, "--eps 50 --duration 1h").stdout(terminal()).stderr(terminal());
    feeder.command.stdin(terminal());
    let mut running = feeder.spawn();
    wait_for_rows(&mut running, &server, 10);
    assert!(is_raw(), "the dashboard is open");
    running.signal(Signal::SIGTERM);
    assert_eq!(running.finish().exits(143).rows("acked"), server.counters().rows);
    assert!(!is_raw());
}

#[test]
#[cfg(target_os = "linux")]
fn a_summary_that_cannot_be_written_is_status_1_and_the_report_is_kept() {
    let (server, folder) = (Server::start(), Folder::new());
    let full_disk = || File::create("/dev/full").unwrap();
    let run = folder.feed(&server, "--count 5 --eps 100").stdout(full_disk()).run();
    assert_eq!(run.exits(1).says("could not write to stdout: No space left").rows("acked"), 5);
    for arguments in ["report report.json", "report report.json --report -"] {
        folder.feeder(arguments).stdout(full_disk()).run().exits(1).says("No space left");
    }
}

#[test]
fn under_nohup_a_hang_up_does_not_stop_the_run() {
    let (server, folder) = (Server::start(), Folder::new());
    let mut running = folder.feed(&server, "--eps 50 --duration 1h").through_shell("exec nohup").spawn();
    wait_for_rows(&mut running, &server, 1);
    running.signal(Signal::SIGHUP);
    wait_for_rows(&mut running, &server, server.counters().rows + 100);
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
}

#[test]
fn sigquit_restores_the_terminal_and_writes_the_report() {
    let (server, folder) = (Server::start(), Folder::new());
    let mut terminal = Terminal::start(&folder.feed(&server, "--duration 1h").command, 80, 24);
    terminal.wait_for("SENDING");
    terminal.signal(Signal::SIGQUIT);
    assert_eq!(terminal.finish(), 143);
    assert!(!terminal.screen().contains("q stop"), "{}", terminal.screen());
    assert!(folder.read("report.json").contains("\"interrupted\""));
}

#[test]
fn an_input_that_never_gives_a_row_does_not_outlast_the_run() {
    let cases = ["- --duration 1s", "- --stage 500ms:5 --stage 500ms:9 --duration 1h", "fifo --duration 1s"];
    each(cases, |flags| {
        let (server, folder, (reader, _writer)) = (Server::start(), Folder::new(), io::pipe().unwrap());
        make_fifo(&folder, "fifo");
        let mut feeder = folder.feed(&server, &format!("--input-file {flags}"));
        feeder.command.stdin(reader);
        feeder.run().exits(2).says("the input gave no valid row in 1");
    });
}

#[test]
fn the_rows_of_a_file_are_sent_while_the_pipe_after_it_is_silent() {
    let (server, folder) = (Server::with_columns("n INT"), Folder::new());
    make_fifo(folder.write("a.jsonl", "{\"n\": 1}"), "fifo");
    let mut running = folder.feed(&server, "--input-file a.jsonl --input-file fifo --eps max").spawn();
    wait_for_rows(&mut running, &server, 1);
    folder.write("fifo", "{\"n\": 2}");
    assert_eq!(running.finish().exits(0).rows("acked"), 2);
}
