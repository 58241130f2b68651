//! The guided setup and the other questions, in a pseudo-terminal.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use nix::sys::signal::Signal;
use zerobus_feeder::emulator::{ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET, WAREHOUSE_ID, WORKSPACE_ID};

use crate::support::terminal::Terminal;
use crate::support::{Feeder, Folder, Server, TABLE, each, faults};

const ENTER: &str = "\r";
const DOWN: &str = "j";
const ESCAPE: &str = "\x1b";
const ERASE_LINE: &str = "\x15";
const CONTROL_C: &str = "\x03";

fn open(feeder: Feeder) -> Terminal {
    Terminal::start(&feeder.flags("--count 5 --no-dashboard").command, 200, 80)
}

/// The endpoint is given, since the one that the wizard would build is not on this machine.
fn first_run(folder: &Folder, server: &Server) -> Terminal {
    open(folder.feeder("--endpoint").arg(server.url()).env("PATH", folder.home()))
}

/// Waits for the question to be asked, types the keys and Enter, and waits for the question to go.
#[track_caller]
fn answer(terminal: &mut Terminal, question: &str, keys: &str) {
    let asked = terminal.wait_for(&format!("? {question}"));
    terminal.press(&format!("{keys}{ENTER}"));
    let marks = |screen: &str| screen.matches(['✔', '✘']).count();
    terminal.wait_until("the answer", || (marks(&terminal.screen()) > marks(&asked)).then_some(()));
}

/// Presses Esc at the question, and waits for the one that it leads back to.
#[track_caller]
fn go_back(terminal: &mut Terminal, question: &str, earlier: &str) {
    terminal.wait_for(&format!("? {question}"));
    terminal.press(ESCAPE);
    let is_back = |screen: &String| {
        screen.contains(&format!("? {earlier}")) && !screen.contains(&format!("? {question}"))
    };
    terminal.wait_until(earlier, || Some(terminal.screen()).filter(is_back));
}

/// A setup as the profile `admin`, without the `--count` that would end the run.
fn open_as_admin(folder: &Folder, server: &Server, flags: &str) -> Terminal {
    let feeder = folder.write_admin_profile(server).feeder("--profile admin --no-dashboard --endpoint");
    Terminal::start(&feeder.arg(server.url()).flags(flags).command, 200, 80)
}

#[test]
fn the_emulator_is_asked_for_its_rows_and_rate() {
    let folder = Folder::new();
    let mut terminal = open(folder.feeder(""));
    answer(&mut terminal, "Where should the rows go?", "");
    answer(&mut terminal, "Rows", &DOWN.repeat(2));
    answer(&mut terminal, "Rows a second", "1,5");
    terminal.wait_for("not '1,5'");
    answer(&mut terminal, "Rows a second", &format!("{ERASE_LINE}1,000"));
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("zerobus-feeder --local --preset iot --eps 1000 --count 5");
}

#[test]
fn escape_goes_back_one_question_from_every_kind_and_undoes_its_answer() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = first_run(&folder, &server);
    answer(&mut terminal, "Where", DOWN);
    go_back(&mut terminal, "Rows", "Where");
    answer(&mut terminal, "Where", DOWN);
    answer(&mut terminal, "Workspace URL", server.url());
    answer(&mut terminal, "Client id", "mistyped");
    go_back(&mut terminal, "Client secret", "Client id (mistyped)");
    answer(&mut terminal, "Client id", CLIENT_ID);
    answer(&mut terminal, "Client secret", CLIENT_SECRET);
    go_back(&mut terminal, "Is that right?", "Client secret");
    answer(&mut terminal, "Client secret", CLIENT_SECRET);
    answer(&mut terminal, "Is that right?", "");
    answer(&mut terminal, "Transport", DOWN);
    answer(&mut terminal, "Table", "events");
    go_back(&mut terminal, "Rows", "Table (events)");
    go_back(&mut terminal, "Table", "Transport");
    answer(&mut terminal, "Transport", DOWN);
    answer(&mut terminal, "Table", "events");
    for question in ["Rows", "Rows a second", "Save"] {
        answer(&mut terminal, question, "");
    }
    assert_eq!((terminal.finish(), server.counters().rows), (0, 5));
    terminal.wait_for(&format!("Feeding {TABLE} over grpc-avro"));
}

#[test]
fn a_billed_run_shows_its_cost_and_asks_for_how_long_before_anything_is_created() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let mut terminal = open_as_admin(&folder, &server, "--create-sp --transport rest --preset iot");
    for (question, keys) in [("Is that", ""), ("Table", ""), ("It does not", ""), ("Rows a second", "2k")] {
        answer(&mut terminal, question, keys);
    }
    let screen = terminal.wait_for("? For how long?");
    assert!(
        screen.contains("main.default.zerobus_feeder_events over rest, at 2000 rows a second"),
        "{screen}"
    );
    assert!(screen.contains(" GB (") && screen.contains(" DBU) an hour"), "{screen}");
    go_back(&mut terminal, "For how long?", "Rows a second (2k)");
    answer(&mut terminal, "Rows a second", "10");
    answer(&mut terminal, "For how long?", "endless");
    go_back(&mut terminal, "SQL warehouse", "For how long?");
    assert_eq!((server.counters().principals_created, server.counters().statements.len()), (0, 0));
    for (question, keys) in [("For how long?", "1s"), ("SQL warehouse", ""), ("Save", "")] {
        answer(&mut terminal, question, keys);
    }
    terminal.wait_for("for 1s (10 rows)");
    terminal.finish();
    assert!(server.counters().rows > 0);
}

#[test]
fn the_workspaces_catalogs_are_offered_with_the_default_first() {
    let server = Server::with(|options| {
        options.faults = faults("--catalog zulu --no-storage-root");
        options.tables[0].0 = "alpha.default.events".parse().unwrap();
    });
    let folder = Folder::new();
    let mut terminal = open_as_admin(&folder, &server, "--create-sp --transport rest --count 5");
    answer(&mut terminal, "Is that right?", "");
    let screen = terminal.wait_for("Another");
    let menu: Vec<_> = screen.split_once("? Catalog").unwrap().1.split_whitespace().skip(2).take(3).collect();
    assert_eq!(menu, ["zulu", "alpha", "Another"], "{screen}");

    // A catalog that cannot be created costs neither a secret nor the other answers.
    for (question, keys, outcome) in [
        ("Catalog", "", "? Table (zulu.default.zerobus_feeder_events)"),
        ("Table", "main.demo.t", "this workspace has zulu, alpha"),
        ("Create the catalog main", "y", ""),
        ("Rows", "", ""),
        ("Rows a second", "", ""),
        ("SQL warehouse", "", "no storage for a new catalog"),
    ] {
        answer(&mut terminal, question, keys);
        terminal.wait_for(outcome);
    }
    assert_eq!(server.counters().principals_created, 0);
    for question in ["Catalog", "Table", "It does not exist", "SQL warehouse", "Save"] {
        answer(&mut terminal, question, "");
    }
    assert_eq!(terminal.finish(), 0);
    assert_eq!(server.counters().rows_by_table["zulu.default.zerobus_feeder_events"], 5);
}

#[test]
fn a_catalog_named_by_a_flag_is_created_only_when_the_user_says_so() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let flags = format!(
        "--create-sp --create-table --preset sample --table-name mian.s.t --workspace-id {WORKSPACE_ID} --count 5"
    );
    for (keys, status, created) in [("", 2, 0), ("y", 0, 1)] {
        let mut terminal = open_as_admin(&folder, &server, &flags);
        answer(&mut terminal, "SQL warehouse", "");
        go_back(&mut terminal, "Create the catalog mian?", "SQL warehouse");
        answer(&mut terminal, "SQL warehouse", "");
        answer(&mut terminal, "Create the catalog mian?", keys);
        assert_eq!((terminal.finish(), server.counters().principals_created), (status, created));
        assert_eq!(server.counters().statements.is_empty(), created == 0);
    }
}

#[test]
fn an_address_that_is_not_one_workspace_is_refused_at_its_own_question() {
    let (folder, server, shared) = (Folder::new(), Server::start(), Server::with_faults("--shared-host"));
    let website = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", website.local_addr().unwrap());
    thread::spawn(move || {
        for mut connection in website.incoming().flatten() {
            BufReader::new(&connection).lines().map_while(Result::ok).find(String::is_empty);
            let _ = connection.write_all(b"HTTP/1.0 200 OK\r\n\r\n<html>Welcome</html>");
        }
    });
    let mut terminal = first_run(&folder, &server);
    answer(&mut terminal, "Where", "");
    for (url, refusal) in [(&*address, "not as a workspace does"), (shared.url(), "the workspace's own URL")]
    {
        answer(&mut terminal, "Workspace URL", &format!("{ERASE_LINE}{url}"));
        assert!(!terminal.wait_for(refusal).contains("✔ Workspace URL"), "{}", terminal.screen());
    }
    answer(&mut terminal, "Workspace URL", &format!("/?o={WORKSPACE_ID}"));
    terminal.wait_for("? Client id");

    let terminal = open(folder.feeder("--workspace-url").arg(address));
    terminal.wait_for("? Workspace URL");
    terminal.wait_for("not as a workspace does");
}

#[test]
fn a_stale_profile_token_is_refused_at_its_own_question() {
    let (folder, server) = (Folder::new(), Server::start());
    let profiles = format!(
        "[old]\nhost = {0}\ntoken = stale-t0ken\n[new]\nhost = {0}\ntoken = {ADMIN_TOKEN}",
        server.url()
    );
    std::fs::write(folder.home().join(".databrickscfg"), profiles).unwrap();
    for (flags, questions) in [("", &["Where", "Databricks profile"][..]), ("--profile old", &[])] {
        let mut terminal = open(folder.feeder(flags).flags("--endpoint").arg(server.url()));
        questions.iter().for_each(|question| answer(&mut terminal, question, ""));
        assert!(!terminal.wait_for("refuses the token of profile `old`").contains("✔ Databricks profile"));
        answer(&mut terminal, "Databricks profile", DOWN);
        terminal.wait_for("? Is that right?");
    }
}

#[test]
fn a_default_profile_is_only_suggested_and_a_machines_needs_no_other_principal() {
    let (folder, server) = (Folder::new(), Server::start());
    let keys = format!("host = {}\nclient_id = {CLIENT_ID}\nclient_secret = {CLIENT_SECRET}", server.url());
    std::fs::write(folder.home().join(".databrickscfg"), format!("[DEFAULT]\n{keys}")).unwrap();
    let mut terminal = open(folder.feeder("--endpoint").arg(server.url()));
    ["Where", "Databricks profile", "Is that right?"].iter().for_each(|it| answer(&mut terminal, it, ""));
    let screen = terminal.wait_for("? Transport");
    assert!(!screen.contains("Service principal") && !screen.contains("Client"), "{screen}");
}

#[test]
fn a_personal_access_token_pasted_as_the_secret_is_recognised_and_not_sent() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = open(without_secret(&folder, &server));
    answer(&mut terminal, "Client secret", "dapi0123456789abcdef");
    let screen = terminal.wait_for("Service principals > Secrets");
    assert!(screen.contains("personal access token") && !screen.contains("dapi0"), "{screen}");
    assert_eq!(server.counters().token_calls, 0);
    answer(&mut terminal, "Client secret", CLIENT_SECRET);
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn an_answer_longer_than_the_window_can_be_edited() {
    let folder = Folder::new();
    let mut terminal =
        Terminal::start(&folder.feeder("--count 1 --no-dashboard --preset iot").command, 30, 200);
    answer(&mut terminal, "Where", "");
    let (home, delete) = ("\x01", "\x1b[3~");
    answer(
        &mut terminal,
        "Rows a second",
        &format!("x{}{}.5{home}{delete}7", "0".repeat(71), "\x7f".repeat(70)),
    );
    assert_eq!(terminal.finish(), 0);
    let screen = terminal.screen();
    let (questions, _) = screen.split_once("Feeding").unwrap();
    assert!(questions.contains("Rows a second · 70.5") && !questions.contains("0000"), "{screen}");
}

#[test]
fn with_a_profile_the_defaults_provision_an_empty_workspace() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let mut terminal = first_run(folder.write_admin_profile(&server), &server);
    for question in [
        "Where",
        "Databricks profile",
        "Is that right?",
        "Service principal",
        "Transport",
        "Table",
        "It does not exist",
        "Rows",
        "Rows a second",
        "SQL warehouse",
    ] {
        answer(&mut terminal, question, "");
    }
    answer(&mut terminal, "Save these settings", "y");
    answer(&mut terminal, "File", "");
    assert_eq!(terminal.finish(), 0);
    let screen = terminal.screen();
    assert!(screen.contains(&format!("Workspace id · {WORKSPACE_ID}")), "{screen}");
    assert!(!(screen.clone() + &folder.read("feeder.yaml")).contains(CLIENT_SECRET));

    let printed = screen.lines().find_map(|line| line.trim().strip_prefix("zerobus-feeder --")).unwrap();
    folder.feeder("forget").run().exits(0);
    folder.feeder(&format!("--{printed}")).run().exits(0);
    folder.feeder("--config feeder.yaml").run().exits(0);
    assert_eq!(open(folder.feeder("")).finish(), 0, "a later run asks nothing");
    assert_eq!((server.counters().rows, server.counters().secrets_created), (20, 1));
}

#[test]
fn without_a_profile_each_wrong_answer_is_refused_where_it_is_typed() {
    let (folder, server) = (Folder::new(), Server::start());
    folder.write("wide.sql", "CREATE TABLE t (no_such_column INT)").write("feeder.yaml", "mine");
    let mut terminal = first_run(&folder, &server);
    let erased = |typed: &str, then: &str| "\x7f".repeat(typed.len()) + then;
    for (question, keys, outcome) in [
        ("Where", "", ""),
        ("Workspace URL", "ftp://x", "not a workspace URL"),
        ("Workspace URL", &erased("ftp://x", &format!("{}/explore/data", server.url())), ""),
        ("Client id", CLIENT_ID, ""),
        ("Client secret", "mistyped-s3cret", "invalid_client"),
        ("Client id", "", ""),
        ("Client secret", CLIENT_SECRET, ""),
        ("Is that right?", "", ""),
        ("Transport", &DOWN.repeat(3), "arrow"),
        ("Table", "main.default.typo", "sees no such table"),
        ("Go on", "", ""),
        ("Table", TABLE, ""),
        ("Rows", "k", "A file"),
        ("Schema file", "wide.sql", "no_such_column"),
        ("Schema file", &erased("wide.sql", concat!(env!("CARGO_MANIFEST_DIR"), "/sample_schema.json")), ""),
        ("Rows a second", "-1", "expected rows a second"),
        ("Rows a second", &erased("-1", "1k"), ""),
        ("Save these settings", "y", ""),
        ("File", "", "cannot create feeder.yaml"),
        ("File", "feeder.yaml2", ""),
    ] {
        answer(&mut terminal, question, keys);
        terminal.wait_for(outcome);
    }
    assert_eq!(terminal.finish(), 0);
    assert!(!terminal.screen().contains("s3cret") && !terminal.screen().contains(CLIENT_SECRET));
    assert_eq!(folder.read("feeder.yaml"), "mine");
    folder.feeder("--config feeder.yaml2").run().exits(0);
    assert_eq!(server.counters().rows, 10);
}

#[test]
fn only_what_is_missing_is_asked() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = open(without_secret(&folder, &server));
    answer(&mut terminal, "Client secret", CLIENT_SECRET);
    assert_eq!(terminal.finish(), 0);
    assert_eq!(open(folder.feeder("")).finish(), 0);
}

fn without_secret(folder: &Folder, server: &Server) -> Feeder {
    let url = server.url();
    let target =
        format!("--workspace-url {url} --endpoint {url} --workspace-id {WORKSPACE_ID} --table-name {TABLE}");
    folder.feeder(&target).flags("--preset sample --client-id").arg(CLIENT_ID)
}

#[test]
fn interactive_asks_everything_with_the_last_answers_as_defaults() {
    let (folder, server) = (Folder::new(), Server::start());
    folder.feed(&server, "--count 5 --preset sample --transport rest --eps 250").run().exits(0);
    let mut terminal = open(folder.feeder("--interactive"));
    for question in [
        "Where",
        "Workspace URL",
        "Client id",
        "Is that right?",
        "Transport",
        "Table",
        "Rows",
        "Rows a second",
        "Save",
    ] {
        answer(&mut terminal, question, "");
    }
    assert_eq!(terminal.finish(), 0);
    for answered in ["Transport · rest", "Rows · sample", "Rows a second · 250"] {
        terminal.wait_for(answered);
    }
    assert_eq!(server.counters().rows, 10);
}

#[test]
fn moving_in_a_menu_that_is_cut_to_the_window_erases_no_earlier_answer() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder.feeder("--local --interactive").command, 60, 24);
    answer(&mut terminal, "Transport", "");
    terminal.wait_for("…");
    terminal.press(&format!("{DOWN}{DOWN}{ENTER}"));
    assert!(terminal.wait_for("? Rows a second").contains("Transport · grpc-json"), "{}", terminal.screen());
}

#[test]
fn the_discovered_region_is_shown_to_be_confirmed() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut terminal = open(folder.write_admin_profile(&server).feeder("--profile admin"));
    let screen = terminal.wait_for("? Is that right?");
    assert!(screen.contains("Cloud · aws") && screen.contains("Region · us-west-2"), "{screen}");
    answer(&mut terminal, "Is that right?", "n");
    terminal.wait_for(&format!("? Workspace id ({WORKSPACE_ID})"));
    terminal.press(CONTROL_C);
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn a_signal_in_any_kind_of_question_leaves_the_terminal_as_it_was() {
    let server = Server::start();
    let ways = [(None, 130), (Some(Signal::SIGTERM), 143), (Some(Signal::SIGHUP), 143)];
    let questions = ["Where should", "Client secret", "Fill ", "Table"];
    for (signal, status) in ways {
        each(questions, |question| {
            let (folder, url) = (Folder::new(), server.url());
            let identity =
                format!("--client-id {CLIENT_ID} --client-secret {CLIENT_SECRET} --transport rest");
            let mut terminal = open(match question {
                "Client secret" => without_secret(&folder, &server),
                "Fill " => folder.feeder("").to(&server),
                "Table" => folder
                    .feeder(&format!("{identity} --workspace-url {url}?o={WORKSPACE_ID} --endpoint {url}")),
                _ => folder.feeder(""),
            });
            terminal.wait_for(&format!("? {question}"));
            match signal {
                Some(signal) => terminal.signal(signal),
                None => terminal.press(CONTROL_C),
            }
            assert_eq!(terminal.finish(), status);
        });
    }
}

#[test]
fn a_tiny_window_can_still_be_answered() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder.feeder("--count 1 --no-dashboard").command, 10, 3);
    terminal.press(&ENTER.repeat(3));
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn filling_a_table_from_its_own_definition_is_confirmed_once() {
    let (folder, server) = (Folder::new(), Server::start());
    for (keys, status, rows) in [("", 2, 0), ("y", 0, 5)] {
        let mut terminal = open(folder.feeder("").to(&server));
        answer(&mut terminal, &format!("Fill {TABLE} with made-up rows?"), keys);
        assert_eq!((terminal.finish(), server.counters().rows), (status, rows));
    }
    assert_eq!(open(folder.feeder("")).finish(), 0);
}

#[test]
fn missing_grants_and_otlp_tables_are_mended_on_request() {
    let grants = (Server::with_faults("--no-grants"), "--preset sample", "Grant it now");
    for (server, flags, offer) in
        [grants, (Server::without_tables(), "--transport otlp", "Create what is missing")]
    {
        let folder = Folder::new();
        let feeder =
            folder.write_admin_profile(&server).feeder(flags).flags("--profile admin --no-table-latency");
        let mut terminal = open(feeder.to(&server));
        answer(&mut terminal, offer, "");
        answer(&mut terminal, "SQL warehouse", "");
        assert_eq!((terminal.finish(), server.counters().rows), (0, 5));
    }
}

#[test]
fn table_latency_does_not_suggest_a_stopped_warehouse() {
    let (folder, server) = (Folder::new(), Server::with_faults("--stopped-warehouse"));
    let mut terminal =
        open(folder.write_admin_profile(&server).feeder("--profile admin --preset sample").to(&server));
    answer(&mut terminal, "SQL warehouse for table latency", "");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(server.counters().statements, [""; 0]);
}

#[test]
fn a_warehouse_that_was_declined_is_not_in_the_printed_command() {
    let (folder, server) = (Folder::new(), Server::with_faults("--stopped-warehouse"));
    let earlier = format!("--count 1 --preset sample --no-table-latency --warehouse-id {WAREHOUSE_ID}");
    folder.feed(&server, &earlier).run().exits(0);
    let mut terminal = open(folder.feeder("--interactive"));
    for question in [
        "Where",
        "Workspace URL",
        "Client id",
        "Is that",
        "Transport",
        "Table",
        "Rows",
        "Rows a second",
        "SQL",
        "Save",
    ] {
        answer(&mut terminal, question, "");
    }
    assert_eq!(terminal.finish(), 0);
    assert!(!terminal.screen().contains(WAREHOUSE_ID), "{}", terminal.screen());
}

#[test]
fn a_namesake_gets_another_secret_only_when_the_user_says_so() {
    let server = Server::start();
    let create = format!(
        "--profile admin --create-sp --create-table --preset sample --table-name {TABLE} --endpoint {}",
        server.url()
    );
    Folder::new().write_admin_profile(&server).feeder(&create).flags("--count 1").run().exits(0);
    let folder = Folder::new();
    let mut terminal =
        open(folder.write_admin_profile(&server).feeder(&create).flags("--workspace-id").arg(WORKSPACE_ID));
    answer(&mut terminal, "SQL warehouse", "");
    answer(&mut terminal, "What now?", DOWN);
    assert_eq!(terminal.finish(), 0);
    assert_eq!((server.counters().principals_created, server.counters().secrets_created), (1, 2));
}

#[test]
fn a_profile_without_a_session_is_offered_the_login() {
    let (folder, server) = (Folder::new(), Server::start());
    std::fs::write(folder.home().join(".databrickscfg"), format!("[work]\nhost = {}", server.url())).unwrap();
    let token = format!(r#"echo '{{"access_token": "{ADMIN_TOKEN}"}}'"#);
    folder.install("databricks", &format!("[ $2 = login ] && : > session; [ -f session ] && {token}"));
    let mut terminal = first_run(&folder, &server);
    for question in ["Where", "Databricks profile", "Run `databricks auth login --profile work`?"] {
        answer(&mut terminal, question, "");
    }
    terminal.wait_for("? Is that right?");
}
