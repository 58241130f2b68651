//! A slip on the command line costs nothing: no file is spoiled, no other target fed, and no run left endless.

use std::fs::{self, File};

use serde_json::json;
use zerobus_feeder::config::{Key, Settings};

use crate::settings::NO_WAY_OUT;
use crate::support::{Folder, Outcome, Server, TABLE, each};

const REPORT: &str = include_str!("fixtures/report-format-1.json");

fn with_inputs() -> Folder {
    let folder = Folder::new();
    folder
        .write("schema.json", r#"[{"name": "n", "type": "int"}]"#)
        .write("rows.json", r#"{"n": 1}"#)
        .write("rows.log.1", r#"{"n": 1}"#)
        .write("config.json", r#"{"schema_file": "schema.json", "defaults": {"input_file": "rows.json"}}"#)
        .write(".zerobus_feeder_last.yaml", "eps: 5")
        .write("run.json", REPORT);
    folder
}

/// Runs `slip`, and asserts that it is status 2 and leaves every file as it was.
#[track_caller]
fn touches_nothing(folder: &Folder, slip: impl FnOnce() -> Outcome) -> Outcome {
    let before = folder.files();
    let run = slip().exits(2);
    assert_eq!(folder.files(), before, "{}", run.output());
    run
}

fn with_config(yaml: &str, arguments: &str) -> Outcome {
    let folder = Folder::new();
    let profiles = "[a]\nhost = http://127.0.0.1:1\ntoken = t\n[b]\nhost = http://127.0.0.1:2\ntoken = t\n";
    fs::write(folder.home().join(".databrickscfg"), profiles).unwrap();
    let feeder = folder.write("feeder.yaml", yaml).feeder(arguments).flags("--config feeder.yaml");
    feeder.env("https_proxy", NO_WAY_OUT).run()
}

#[test]
fn a_usage_error_touches_nothing() {
    for arguments in [
        "report --report run.json",
        "report run.html --report run.json",
        "--local --report run.json --chek p99<1s",
        "--report run.json report",
        "emulator --record rows.json --listen nowhere",
    ] {
        let folder = with_inputs();
        touches_nothing(&folder, || folder.feeder(arguments).run());
    }
}

#[test]
fn no_output_touches_an_input() {
    for (arguments, role) in [
        ("-c config.json --report config.json", "--config"),
        ("-c config.json --log-file config.json", "--config"),
        ("-c config.json --log-file ./schema.json --report run.json", "--schema-file"),
        ("-c config.json --report rows.json", "--input-file"),
        ("-c config.json --schema-file rows.log.1 --log-file rows.log.1", "--schema-file"),
        ("--input-file rows.log.1 --input-file rows.json --report rows.json", "--input-file"),
        ("--input-file rows.log.1 --log-file rows.log", "--input-file"),
        ("--baseline run.json --log-file run.json", "--baseline"),
        ("--log-file .zerobus_feeder_last.yaml", "the remembered file"),
        ("--log-file ~/.databrickscfg", "the file of profiles"),
        ("compare --schema-file schema.json --log-file schema.json", "--schema-file"),
        ("find-max --schema-file schema.json --report schema.json", "--schema-file"),
    ] {
        let folder = with_inputs();
        touches_nothing(&folder, || folder.feeder(arguments).flags("--local --count 1").run())
            .says(&format!("also reads that file, as {role}"));
    }
    for arguments in [
        "emulator --schema-file schema.json --record schema.json",
        "emulator --tls-cert run.json --tls-key rows.json --record rows.json",
        "report run.json --report rows.json --report run.json",
    ] {
        let folder = with_inputs();
        touches_nothing(&folder, || folder.feeder(arguments).run()).says("also reads that file");
    }
}

#[test]
#[cfg(unix)]
fn an_input_is_known_through_links_and_on_stdin() {
    let folder = with_inputs();
    std::os::unix::fs::symlink("rows.json", folder.path("soft.json")).unwrap();
    fs::hard_link(folder.path("rows.json"), folder.path("hard.json")).unwrap();
    for arguments in [
        "--input-file rows.json --log-file soft.json",
        "--input-file soft.json --report rows.json",
        "--input-file rows.json --log-file hard.json",
        "--input-file - --report rows.json",
        "--input-file - --log-file hard.json",
        "--input-file /dev/stdin --log-file rows.json",
    ] {
        let mut feeder = folder.feeder(arguments).flags("--local --schema-file schema.json");
        feeder.command.stdin(File::open(folder.path("rows.json")).unwrap());
        touches_nothing(&folder, || feeder.run()).says("also reads that file");
    }
}

#[test]
fn one_output_does_not_overwrite_another() {
    for name in ["run.json", "new.json"] {
        let (folder, flags) =
            (with_inputs(), format!("--local --count 1 --report {name} --log-file ./{name}"));
        touches_nothing(&folder, || folder.feeder(&flags).run()).says("also writes that file, as --report");
    }
}

#[test]
fn a_flag_that_names_another_target_than_the_file_is_refused() {
    const WEST: &str = "https://7.zerobus.us-west-2.cloud.databricks.com";
    for (yaml, flags, what) in [
        ("table_name: dev.s.t", "--table-name prod.s.t", "table"),
        ("table_name: dev.s.t", "--table-name prod.t", "table"),
        ("table_name: dev.s.t", "--table-name prod.s.t --local", "table"),
        ("workspace_url: http://127.0.0.1:1", "--workspace-url http://127.0.0.1:2", "workspace"),
        ("workspace_url: http://127.0.0.1:1", "--profile b", "workspace"),
        ("profile: a", "--workspace-url http://127.0.0.1:2", "workspace"),
        ("profile: a", "--profile b", "workspace"),
        ("profile: a", "--profile absent", "workspace"),
        ("workspace_id: 7", "--workspace-id 8", "workspace"),
        ("workspace_id: 8", &format!("--endpoint {WEST}"), "workspace"),
        ("local: true", "--profile a", "workspace"),
        ("endpoint: http://127.0.0.1:1", "--endpoint http://127.0.0.1:2", "endpoint"),
        ("region: us-west-2", "--region us-east-1", "endpoint"),
        ("region: us-west-2", "--endpoint http://127.0.0.1:2", "endpoint"),
        (&format!("endpoint: {WEST}"), "--region us-east-1", "endpoint"),
        (&format!("endpoint: {WEST}"), "--cloud azure", "endpoint"),
    ] {
        let run =
            with_config(yaml, flags).exits(2).says(&format!("names another {what} than the --config file"));
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    }
    for (yaml, flags) in [
        ("table_name: dev.s.t", "--table-name DEV.`s`.t"),
        ("workspace_url: http://127.0.0.1:1/", "--profile a --endpoint http://127.0.0.1:2"),
        ("workspace_url: http://127.0.0.1:1\nprofile: b", "--workspace-url http://127.0.0.1:1/explore"),
        ("workspace_url: http://127.0.0.1:1", "--workspace-url http://127.0.0.1:2 --local"),
        (&format!("endpoint: {WEST}"), "--region us-west-2 --cloud aws --workspace-id 7"),
        ("region: us-west-2", &format!("--endpoint {WEST}")),
    ] {
        with_config(yaml, &format!("generate --preset iot {flags}")).exits(0);
    }
}

#[test]
fn neither_table_is_fed_when_the_file_and_a_flag_disagree() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.write("feeder.yaml", format!("table_name: {TABLE}"));
    let run = folder.feed(&server, "-c feeder.yaml --count 1 --table-name prod.s.t").run().exits(2);
    run.says(&format!(
        "--table-name prod.s.t names another table than the --config file (table_name {TABLE})"
    ));
    assert_eq!(server.counters().token_calls, 0);
}

#[test]
fn flags_outrank_the_answers_in_a_file_that_the_wizard_saved() {
    let mut answers = Settings::default();
    for (key, answer) in
        [(Key::Local, "true"), (Key::Eps, "200"), (Key::Count, "4"), (Key::Transport, "rest")]
    {
        answers.set(key, answer).unwrap();
    }
    let outcome = |flags| {
        let run = with_config(&answers.to_yaml().unwrap(), &format!("--report report.json {flags}")).exits(0);
        assert!(!run.stderr.contains("overridden"), "{}", run.stderr);
        (run.figure("/eps/target"), run.rows("acked"), run.report()["transport"].clone())
    };
    assert_eq!(outcome(""), (200.0, 4, json!("rest")));
    assert_eq!(outcome("--eps 500 --count 6 --transport arrow"), (500.0, 6, json!("arrow")));
}

#[test]
fn the_defaults_of_a_file_are_checked_and_hold_no_target() {
    with_config("eps: 5\ndefaults:\n  eps: 6\n  cuont: 1\n  table_name: a.b.c\n  seed: x\n", "generate")
        .exits(2)
        .says("line 4: unknown key `cuont`")
        .says("line 5: table_name cannot be a default")
        .says("line 6: seed: expected");
    with_config("eps: 5", "generate --eps 6").exits(0).says("under `defaults:`");
}

#[test]
fn an_unusable_stop_is_refused() {
    for (yaml, flags, complaint) in [
        ("", "--duration false", "--duration: expected a duration"),
        ("", "--count FALSE", "--count: expected a whole number"),
        ("", "--stage false", "--stage: expected a time"),
        ("", "--stage=", "--stage has no value"),
        ("", "--input-file=", "--input-file has no value"),
        ("", "--count 1 --check false", "--check: "),
        ("", "--count 1 --shard false", "--shard: expected"),
        ("duration: \"\"", "", "line 1: duration has no value"),
        ("duration: false", "", "line 1: duration: expected"),
        ("count: ' '", "", "line 1: count has no value"),
        ("stages: ''", "", "line 1: stages has no value"),
        ("stages:\n  -\n", "", "line 1: stages has no value"),
        ("defaults:\n  duration: ''", "", "line 2: duration has no value"),
        ("eps: 5", "--stage 1s:5", "--stage is overridden"),
    ] {
        with_config(yaml, &format!("--local {flags}")).exits(2).says(complaint);
    }
}

#[test]
fn every_input_file_is_sent_and_every_restamped_column_is_set() {
    let (server, folder) = (Server::with_columns("n INT, seen TIMESTAMP, day DATE"), Folder::new());
    folder.write("a.jsonl", "{\"n\": 1}").write("b.json", "[{\"n\": 3, \"day\": \"never\"}]");
    let flags = "--input-file a.jsonl --input-file - --input-file b.json --restamp seen --restamp day \
                 --clock 2026-01-01 --eps 1000";
    folder.feed(&server, flags).stdin("{\"n\": 2}").run().exits(0);
    let row = |n: i64| json!({"n": n, "seen": 1_767_225_600_000_000 + (n - 1) * 1000, "day": 20454});
    assert_eq!(server.rows(), [1, 2, 3].map(row));
}

#[test]
fn several_files_are_looped_sharded_and_checked_as_one_input() {
    let folder = Folder::new();
    folder.write("conf/a", "{\"n\": 1}\n{\"n\": 2}\n{\"n\": 3}").write("conf/b", "{\"n\": 4}\n{\"n\": 5}");
    folder.write("conf/feeder.yaml", "input_file: [a, b]").write("t.sql", "CREATE TABLE t (n INT)");
    let generate = |flags| folder.feeder("generate --schema-file t.sql").flags(flags).run();
    let numbers = |flags| generate(flags).exits(0).stdout.matches(char::is_numeric).collect::<String>();
    assert_eq!(numbers("-c conf/feeder.yaml --loop --count 7"), "1234512");
    assert_eq!(numbers("-c conf/feeder.yaml --shard 1/2 --seed 1"), "24");

    folder.write("bad", "{\"n\": 6}\n{\"n\": \"x\"}").write("csv", "other\n1\n");
    generate("--input-file conf/a --input-file bad").exits(1).says("bad, line 2: n:");
    assert_eq!(
        generate("--input-file conf/a --input-file csv").exits(2).says("cannot replay csv").stdout,
        ""
    );
    generate("--input-file - --input-file -").exits(2).says("stdin cannot be read twice");
}

#[test]
fn a_repeated_flag_that_takes_one_value_is_not_dropped_in_silence() {
    let generate = |flags| Folder::new().feeder("generate").flags(flags).run().exits(0);
    let run = generate("--count 5 --client-secret hunter2 --count 2 --client-secret other")
        .says("--count takes one value, so only the last one given counts");
    assert_eq!(run.json_lines().len(), 2);
    run.never_shows("hunter2");
    assert_eq!(generate("--count 2 --count 2 --local --local").stderr, "");
}

#[test]
fn a_misplaced_secret_is_not_shown() {
    let slips: [&[&str]; 8] = [
        &["--client-secret=", "hunter2"],
        &["--client-secret", "", "hunter2"],
        &["--client-secret", "=", "hunter2"],
        &["--client-secret", "first", "hunter2"],
        &["--client-secret hunter2"],
        &["—client-secret=hunter2"],
        &["DATABRICKS_CLIENT_SECRET=hunter2"],
        &["--client-id", "me", "dose0123456789hunter2"],
    ];
    for (command, slip) in
        ["", "doctor", "compare --local"].iter().flat_map(|command| slips.map(|slip| (command, slip)))
    {
        let mut feeder = Folder::new().feeder(command);
        feeder.command.args(slip);
        feeder.run().exits(2).says("may be a secret").never_shows("hunter2");
    }
    Folder::new().feeder("docter").run().exits(2).says("'docter'");
    Folder::new().feeder("--client-secret s --epss 5").run().exits(2).says("'--epss'");
}

#[test]
fn a_mistake_does_not_make_what_can_be_discovered_missing() {
    let server = Server::start();
    let (url, identity) = (server.url(), format!("--table-name {TABLE} --client-id me --client-secret s"));
    each(
        [
            format!("--workspace-url {url} --endpoint {url} --eps fast"),
            format!("--workspace-url {url} --endpoint ftp://x"),
            "--workspace-url ftp://x".to_owned(),
            "--profile absent".to_owned(),
        ],
        |flags| {
            let run = Folder::new().feeder(&flags).flags(&identity).run().exits(2);
            assert!(!run.stderr.contains("missing"), "{}", run.stderr);
        },
    );
}

#[test]
fn ten_thousand_stages_are_read_and_over_a_hundred_thousand_refused() {
    let yaml = |stages| format!("stages:\n{}", "  - { duration: 1s, eps: 1 }\n".repeat(stages));
    let flags = "--stage=1s:1 ".repeat(10_000);
    for run in [
        with_config(&yaml(10_000), "generate --count 1M"),
        with_config("", &format!("generate --count 1M {flags}")),
    ] {
        assert_eq!(run.exits(0).stdout.lines().count(), 10_000);
    }
    with_config(&format!("stages:\n{}", "- 1:1\n".repeat(100_001)), "--local")
        .exits(2)
        .says("limit of 100000");
    let mistyped = with_config("", &format!("--local {}", flags.replace(':', "x"))).exits(2);
    assert!(mistyped.stderr.lines().count() < 20);
}

#[test]
#[cfg(unix)]
fn a_low_soft_limit_on_open_files_does_not_cap_the_streams() {
    let (server, folder) = (Server::start(), Folder::new());
    let feeder = folder.feed(&server, "--streams 60 --count 60 --eps max --batch-size 1");
    assert_eq!(feeder.through_shell("ulimit -Sn 40; exec").run().exits(0).rows("acked"), 60);
}
