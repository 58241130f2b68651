//! What a run leaves behind: the remembered file, the stored secret and the log.

use std::fs;
use std::path::PathBuf;

use zerobus_feeder::emulator::CLIENT_SECRET;

use crate::settings::{NO_WAY_OUT, folder_with_schema, python_settings};
use crate::support::{Folder, Outcome, Server, TABLE, each};

const REMEMBERED: &str = ".zerobus_feeder_last.yaml";
const LOG: &str = "zerobus_feeder.log";

/// A folder in which one feed has run.
fn after_a_feed(server: &Server, arguments: &str) -> Folder {
    let folder = folder_with_schema();
    folder.feed(server, "--count 2 --eps 300 --schema-file schema.json").flags(arguments).run().exits(0);
    folder
}

fn again(folder: &Folder, arguments: &str) -> Outcome {
    folder.feeder("--count 1 --report report.json").flags(arguments).env("https_proxy", NO_WAY_OUT).run()
}

/// The Python tool had no `endpoint`, so the flag keeps its run on this machine.
fn after_the_python_tool(server: &Server) -> (Folder, String) {
    let folder = folder_with_schema();
    folder.write(REMEMBERED, python_settings(server));
    (folder, format!("--endpoint {}", server.url()))
}

fn config_folder(folder: &Folder) -> PathBuf {
    folder.home().join(if cfg!(windows) { "zerobus-feeder" } else { ".config/zerobus-feeder" })
}

fn stored_secrets(folder: &Folder) -> Vec<PathBuf> {
    let entries = fs::read_dir(config_folder(folder).join("secrets")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// A file in the folder's place stops even the superuser, whom permissions do not.
fn block_the_store(folder: &Folder) {
    fs::create_dir_all(config_folder(folder).parent().unwrap()).unwrap();
    fs::write(config_folder(folder), "").unwrap();
}

#[test]
fn the_next_run_has_the_target_and_the_secret_but_no_one_off_setting() {
    let server = Server::start();
    let folder = after_a_feed(&server, "--transport grpc-proto --seed 7 --check lost<1 --no-table-latency");
    let remembered: serde_yaml::Mapping = serde_yaml::from_str(&folder.read(REMEMBERED)).unwrap();
    let keys: Vec<&str> = remembered.keys().map(|key| key.as_str().unwrap()).collect();
    let expected =
        "table_name workspace_url workspace_id endpoint client_id schema_file eps transport grpc_format";
    assert_eq!(keys.join(" "), expected);

    let run = again(&folder, "").exits(0);
    assert_eq!((run.report()["transport"].as_str(), run.figure("/eps/target")), (Some("grpc-proto"), 300.0));
    assert_eq!(again(&folder, "--record-format json").exits(0).report()["transport"], "grpc-json");
    assert_eq!(server.counters().rows, 4);
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_stored_secret() {
    use std::os::unix::fs::PermissionsExt;

    let folder = after_a_feed(&Server::start(), "");
    let [secret] = &stored_secrets(&folder)[..] else { panic!("expected one stored secret") };
    assert_eq!(fs::metadata(secret).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_rate_of_a_load_test_is_not_remembered() {
    let server = Server::start();
    each(["max", "200k", "10MB/s"], |rate| {
        let folder = after_a_feed(&server, &format!("--streams 1 --eps {rate}"));
        assert_eq!(again(&folder, "").exits(0).figure("/eps/target"), 10.0);
    });
}

#[test]
fn the_table_of_a_replay_is_not_remembered() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.feed(&server, "--input-file -").stdin(r#"{"event_id": "real"}"#).run().exits(0);
    again(&folder, "").exits(2).says("missing table_name");
}

#[test]
fn neither_a_sample_nor_its_table_is_remembered() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.feed(&server, "--like - --count 3").stdin(r#"{"event_id": "real"}"#).run().exits(0);
    again(&folder, "").exits(2).says("missing table_name");
}

#[test]
fn another_workspace_gets_nothing_that_was_remembered() {
    let (ours, theirs) = (Server::start(), Server::start());
    let folder = after_a_feed(&ours, "");
    folder.write_admin_profile(&theirs);
    let other_address = format!("--workspace-url {0} --endpoint {0}", theirs.url());
    let other_profile = format!("--profile admin --endpoint {}", theirs.url());
    for arguments in [&other_address, &other_profile, "--workspace-id 7", "--profile absent"] {
        again(&folder, arguments).exits(2).says("missing table_name").says("missing client_id");
    }
    again(&folder, &format!("{other_address} --client-id emulator")).exits(2).says("missing client_secret");
    assert_eq!((ours.counters().rows, theirs.counters().token_calls), (2, 0));
}

#[test]
fn another_table_or_a_preset_displaces_the_remembered_schema() {
    let folder = after_a_feed(&Server::start(), "");
    fs::remove_file(folder.path("schema.json")).unwrap();
    folder.feeder("generate --table-name MAIN.default.events").run().exits(2).says("schema.json");
    folder.feeder("generate --preset iot").run().exits(0);
    let other_table = folder.feeder("generate --table-name main.default.other").run();
    assert!(!other_table.stderr.contains("schema.json"), "{}", other_table.stderr);
}

#[test]
fn rows_that_are_asked_for_displace_a_remembered_otlp() {
    let folder = after_a_feed(&Server::start(), "--transport otlp");
    folder.write("rows.jsonl", r#"{"event_id": "a"}"#);
    let is_telemetry = |flags| {
        folder.feeder("generate --count 1").flags(flags).run().exits(0).json_lines()[0]
            .get("signal")
            .is_some()
    };
    assert!(is_telemetry("") && is_telemetry("--transport otlp --preset iot"));
    for flags in ["--preset iot", "--schema-file schema.json", "--preset sample --input-file rows.jsonl"] {
        assert!(!is_telemetry(flags), "{flags}");
    }
}

#[test]
fn a_refused_secret_does_not_replace_the_stored_one() {
    let server = Server::start();
    let folder = after_a_feed(&server, "");
    again(&folder, "--client-secret mistyped").exits(1);
    again(&folder, "").exits(0);
}

#[test]
fn a_secret_passed_by_flag_in_ci_is_not_stored() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.feed(&server, "--count 1").env("CI", "true").run().exits(0);
    assert!(stored_secrets(&folder).is_empty());
}

#[test]
fn the_python_tools_file_feeds_and_its_secret_moves_to_the_store() {
    let server = Server::start();
    let (folder, endpoint) = after_the_python_tool(&server);
    assert_eq!(again(&folder, &endpoint).exits(0).report()["transport"], "grpc-proto");
    assert!(!folder.read(REMEMBERED).contains(CLIENT_SECRET));
    again(&folder, &endpoint).exits(0);
}

#[test]
fn the_python_tools_secret_is_saved_before_another_target_replaces_its_file() {
    let (folder, _) = after_the_python_tool(&Server::start());
    folder.feed(&Server::start(), "--count 1").run().exits(0);
    assert_eq!(stored_secrets(&folder).len(), 2);
}

#[test]
fn the_python_tools_expired_secret_does_not_replace_the_one_that_works() {
    let server = Server::start();
    let (folder, endpoint) = after_the_python_tool(&server);
    folder.write(REMEMBERED, folder.read(REMEMBERED).replace(CLIENT_SECRET, "expired"));
    again(&folder, &endpoint).exits(1);
    again(&folder, &format!("{endpoint} --client-secret {CLIENT_SECRET}")).exits(0);
    again(&folder, "").exits(0);
}

#[test]
fn the_python_tools_file_is_left_alone_when_its_secret_cannot_be_moved() {
    let server = Server::start();
    let (folder, endpoint) = after_the_python_tool(&server);
    block_the_store(&folder);
    again(&folder, &endpoint).exits(0).says("left as it is");
    folder.feeder("forget").run().exits(1).says("forget --secret");
    assert_eq!(folder.read(REMEMBERED), python_settings(&server));
}

#[test]
fn a_damaged_file_is_not_used_and_is_replaced_unless_it_may_hold_a_secret() {
    let server = Server::start();
    let cases: [(&[u8], bool); 3] = [
        (b"\xff\x00\x01", true),
        (b"transport: rest\neps: -3\n", true),
        (b"client_secret: only\neps: [", false),
    ];
    each(cases, |(damaged, is_replaced)| {
        let folder = Folder::new();
        let run =
            folder.write(REMEMBERED, damaged).feed(&server, "--count 1").run().exits(0).says("is damaged");
        assert_eq!(run.report()["transport"], "grpc-json");
        assert_eq!(fs::read(folder.path(REMEMBERED)).unwrap() != damaged, is_replaced);
    });
}

#[test]
fn forget_keeps_the_secret_unless_told_otherwise() {
    let server = Server::start();
    for (arguments, secrets_left) in [("forget", 1), ("forget --secret", 0)] {
        for folder in [after_a_feed(&server, ""), after_the_python_tool(&server).0] {
            folder.feeder(arguments).run().exits(0).says(REMEMBERED);
            assert!(!folder.path(REMEMBERED).exists() && !folder.path(LOG).exists());
            assert_eq!(stored_secrets(&folder).len(), secrets_left);
            folder.feeder(arguments).run().exits(0).says("nothing to forget");
        }
    }
}

#[test]
fn feeders_that_share_a_folder_lose_no_secret() {
    let (servers, folder) = ([(); 3].map(|()| Server::start()), Folder::new());
    let feeders = servers.each_ref().map(|server| folder.feeder("--count 20 --eps 100").to(server).spawn());
    for feeder in feeders {
        let run = feeder.finish().exits(0);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
    assert_eq!(stored_secrets(&folder).len(), 3);
    assert_eq!(folder.read(LOG).matches("started as process").count(), 3);
    again(&folder, "").exits(0);
}

/// Nobody can create a file in `/proc`, not even the superuser.
#[cfg(target_os = "linux")]
#[test]
fn a_read_only_folder_does_not_stop_the_feed() {
    let (server, folder) = (Server::start(), Folder::new());
    let mut feeder = folder.feeder("--count 3 --eps 100").to(&server);
    feeder.command.current_dir("/proc");
    feeder.run().exits(0).says("cannot write the log").says("not remembered");
    assert_eq!((server.counters().rows, stored_secrets(&folder).len()), (3, 1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_said_once_and_does_not_stop_the_feed() {
    let run = Folder::new().feeder("--local --count 3 --eps 100 --log-file /dev/full").run().exits(0);
    assert_eq!(run.stderr.matches("No space left").count(), 1, "{}", run.stderr);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error_unless_its_reader_has_left() {
    use std::process::Stdio;

    let server = Server::start();
    let closed_pipe = || Stdio::from(std::io::pipe().unwrap().1);
    let full_disk = || Stdio::from(fs::File::create("/dev/full").unwrap());
    for arguments in ["generate --count 1M", "schema --as json", "completions zsh"] {
        let folder = Folder::new();
        let left = folder.feeder(arguments).command.stdout(closed_pipe()).output().unwrap();
        assert_eq!(
            (left.status.code(), left.stderr.windows(5).any(|word| word == b"error")),
            (Some(0), false)
        );
        let full = folder.feeder(arguments).command.stdout(full_disk()).output().unwrap();
        assert_eq!(full.status.code(), Some(1), "{arguments}");
        assert!(String::from_utf8_lossy(&full.stderr).contains("No space left"), "{arguments}");
    }
    let folder = Folder::new();
    let mut feeder = folder.feed(&server, "--count 3 --eps 100");
    assert!(feeder.command.stdout(closed_pipe()).stderr(closed_pipe()).status().unwrap().success());
    assert_eq!(server.counters().rows, 3);
    assert!(folder.read("report.json").contains("completed"));
}

#[test]
fn the_log_has_settings_and_errors_and_a_full_one_is_set_aside() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.write(LOG, "x".repeat(5 << 20)).write("zerobus_feeder.log.1", "oldest");
    folder.feed(&server, "--count 1").run().exits(0);
    folder.feed(&server, "--count none").run().exits(2);
    let log = folder.read(LOG);
    assert!(log.contains(&format!("table_name={TABLE}")) && log.contains("not 'none'"), "{log}");
    assert_eq!((log.contains("xxx"), folder.read("zerobus_feeder.log.1").len()), (false, 5 << 20));
}
