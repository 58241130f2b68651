//! Flags, YAML and the environment: how they are read, and which of them wins.

use std::fs;
use std::path::Path;

use zerobus_feeder::config::Key;
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET, WORKSPACE_ID};

use crate::support::{Folder, Outcome, Server, TABLE, each};

const ONE_COLUMN: &str =
    r#"{"columns": [{"name": "id", "type": "long", "sequence": {"start": 0, "step": 1}}]}"#;

/// As `https_proxy`, it is refused before anything is dialled, should a run ever aim at a cloud's endpoint.
pub const NO_WAY_OUT: &str = "none://";

/// A file as the Python tool saves it, with every field that it has.
pub fn python_settings(server: &Server) -> String {
    let url = server.url();
    format!(
        "eps: 200.0\nschema_file: schema.json\nworkspace_id: '{WORKSPACE_ID}'\nregion: us-west-2\ncloud: aws\n\
         table_name: {TABLE}\ntransport: grpc\ngrpc_format: protobuf\nclient_id: {CLIENT_ID}\n\
         client_secret: {CLIENT_SECRET}\nprofile: DEFAULT\nworkspace_url: {url}\nwarehouse_id: ''\n\
         sp_display_name: zerobus-feeder\ndisable_table_latency: false\n"
    )
}

pub fn folder_with_schema() -> Folder {
    let folder = Folder::new();
    folder.write("schema.json", include_str!("../../sample_schema.json"));
    folder
}

fn with_config(yaml: impl AsRef<[u8]>, arguments: &str) -> Outcome {
    Folder::new().write("feeder.yaml", yaml).feeder(arguments).flags("--config feeder.yaml").run()
}

#[test]
fn with_nothing_set_everything_missing_is_listed() {
    for arguments in ["--non-interactive", ""] {
        let run = Folder::new().feeder(arguments).run().exits(2);
        for key in
            ["workspace_url", "workspace_id", "region", "cloud", "table_name", "client_id", "client_secret"]
        {
            assert!(run.stderr.contains(&format!("missing {key} (--")), "{}", run.stderr);
        }
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn bad_and_missing_settings_are_listed_together() {
    let yaml = "# Mine\ntabel_name: a.b.c\nstreams: 0\nschema_file: absent.json\n";
    let run = with_config(yaml, "--eps fast --cloud ibm --check p980<1s --shard 0/2")
        .exits(2)
        .says("feeder.yaml, line 2: unknown key `tabel_name`; did you mean `table_name`?")
        .says("feeder.yaml, line 3: streams: expected a whole number from 1 to 1024, not '0'")
        .says("absent.json")
        .says("--eps: expected rows a second")
        .says("--cloud: expected one of aws, azure, gcp, not 'ibm'")
        .says("p980")
        .says("needs seed (--seed)")
        .says("missing client_id");
    assert!(!run.stderr.contains("missing cloud"), "{}", run.stderr);
}

#[test]
fn nonsense_is_refused_before_anything_is_sent() {
    for (arguments, complaint) in [
        ("--eps 0", "not '0'"),
        ("--eps -1", "not '-1'"),
        ("--eps NaN", "not 'NaN'"),
        ("--eps 400Mb/s", "capital B"),
        ("--duration=", "has no value"),
        ("--count 1 --check=", "has no value"),
        ("--count 0", "from 1"),
        ("--duration 0", "at least 1ms"),
        ("--shard 4/4 --seed 1", "I from 0 to N-1"),
        ("--stage 10s:0", "no row"),
        ("--stage 10s:5 --eps 5", "not both"),
        ("--preset iot --schema-file a.json", "not both"),
        ("--transport grpc-json --record-format protobuf", "another format"),
        ("--interactive --non-interactive", "not both"),
        ("--eps max --clock 2026-01-01", "other than max"),
        ("--clock 1969-12-31 --transport otlp", "from 1970 to 2261"),
        ("--duration 5s --warmup 5s", "shorter than the run"),
        ("--count 10 --warmup 2s", "shorter than the run"),
        ("--transport rest --compression zstd", "does not suit rest"),
        ("--check p99<1s", "a run that ends"),
        ("--count 5 --check p99<+20%", "needs baseline"),
        ("--count 5 --check eps>=99% --eps max", "max has none"),
        ("--count 5 --check table.p99<9s --no-table-latency", "cannot be measured"),
        ("--verify --shard 0/2 --seed 1", "other shards"),
        ("--loop", "needs input_file"),
        ("--input-file - --loop", "read twice"),
        ("--input-file - --transport otlp", "cannot replay"),
        ("--input-file absent.jsonl", "absent.jsonl"),
    ] {
        Folder::new().feeder(arguments).flags("--local").run().exits(2).says(complaint);
    }
}

#[test]
fn what_takes_a_profile_a_warehouse_or_a_secret_says_so() {
    let server = Server::start();
    for (arguments, complaint) in [
        ("--create-sp", "missing profile"),
        ("--create-table --profile absent", "no profile `absent`"),
        ("--create-table --profile absent", "needs schema_file"),
        ("--count 1 --verify", "or warehouse_id"),
        ("--count 1 --client-secret --no-dashboard", "not the next flag"),
    ] {
        Folder::new().feed(&server, arguments).run().exits(2).says(complaint);
    }
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn plain_http_beyond_this_machine_is_refused() {
    let server = Server::start();
    // Without the secret, so that a broken guard still sends nothing.
    let arguments = format!("--endpoint http://7.zerobus.invalid --workspace-url {}", server.url());
    Folder::new().feeder(&arguments).run().exits(2).says("http://7.zerobus.invalid would get credentials");
    let allowed = Folder::new().feeder(&arguments).flags("--allow-http").run().exits(2);
    assert!(!allowed.stderr.contains("unencrypted"), "{}", allowed.stderr);
}

#[test]
fn a_yaml_file_of_the_python_tool_feeds_and_leaves_nothing_behind() {
    let (server, folder) = (Server::start(), folder_with_schema());
    folder.write(".zerobus_feeder_last.yaml", "count: [");
    // The file's region and cloud would contradict a flag, so the server's endpoint has to join them there.
    folder.write("feeder.yaml", format!("{}endpoint: {}\n", python_settings(&server), server.url()));
    let run = folder
        .feeder("-c feeder.yaml --count 5 --report report.json")
        .env("https_proxy", NO_WAY_OUT)
        .run()
        .exits(0);
    assert_eq!((run.report()["transport"].as_str(), run.figure("/eps/target")), (Some("grpc-proto"), 200.0));
    assert_eq!(server.counters().rows, 5);
    assert!(!run.stderr.contains("damaged"), "{}", run.stderr);
    assert_eq!(folder.read(".zerobus_feeder_last.yaml"), "count: [");
    assert_eq!(fs::read_dir(folder.home()).unwrap().count(), 0);
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let rows = |yaml: &str| with_config(yaml, "generate").exits(0).stdout;
    let clean = rows("preset: air-quality\nseed: 7\ncount: 3\neps: 1000\nclock: 2026-01-01T00:00:00Z\n");
    assert_eq!(clean.lines().count(), 3);
    for yaml in [
        "\u{feff}preset: air-quality\r\nseed: 7\r\n\r\ncount: 3\r\neps: 1000\r\nclock: 2026-01-01T00:00:00Z",
        "---\n# Mine\npreset: ' Air_Quality '\nseed: \"7\" # lucky\ncount: 3.0\neps: 1k/s\nclock: 2026-01-01\n...\n",
        "preset: AIR-QUALITY\nseed: 7\ncount: '3'\neps: 1_000\nclock: 2026-01-01 01:00:00+01:00\nloop: no\n\
         schema_file: ''\nstages:\nreports: ~\nchecks: []\nprofile: false\nrecord_format: JSON\n",
        r#"{"preset": "air-quality", "seed": 7, "count": 3, "stages": [{"duration": 9, "eps": 1e3}], "clock": "2026-01-01"}"#,
    ] {
        assert_eq!(rows(yaml), clean, "{yaml}");
    }
}

#[test]
fn a_file_that_is_not_settings_gets_the_cause_and_never_shows_a_secret() {
    let utf16: Vec<u8> = "\u{feff}eps: 5".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (yaml, cause) in [
        (&b"eps: 5\n\tcount: 3\n"[..], "line 2 is indented with a tab"),
        ("# gr\u{f6}\u{df}e\r\nchecks:\r\n\t- lost=0\r\n".as_bytes(), "line 3 is indented with a tab"),
        (b"checks: lost=0\ncheck: lost=0\n", "given twice"),
        (b"eps: [5]\n", "eps: invalid type: sequence"),
        (b"stages:\n  - {duration: 5s, from: 1}\n", "{duration, from, to} at line 2"),
        (b"stages:\n  - {duration: 5s, rate: 1}\n", "unknown field `rate`"),
        (b"- eps: 5\n", "expected lines of `key: value`"),
        (b"eps: 5\n---\neps: 6\n", "more than one document"),
        (b"client_secret:hunter2\n", "a space after each colon"),
        (b"{client_secret:hunter2}", "unknown key `client_secret`"),
        (b"client_secret: \"hunter2\nlocal: true\n", "line 1"),
        (b"client_id: a/hunter2\nendpoint: https://me:hunter2@localhost\n", "line 2: endpoint"),
        (&utf16, "save it as UTF-8"),
    ] {
        let run = with_config(yaml, "").exits(2).says("feeder.yaml").says(cause);
        assert!(
            !run.output().contains("hunter2") && !run.folder.read("zerobus_feeder.log").contains("hunter2")
        );
    }
    let absent = Folder::new().feeder("--config absent.yaml").run().exits(2).says("absent.yaml");
    assert_eq!(absent.stderr.lines().count(), 1, "{}", absent.stderr);
}

#[test]
fn a_file_that_is_or_expands_to_something_huge_is_refused() {
    let doubling = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    let doubling = doubling.collect::<String>();
    for (yaml, cause) in [
        (format!("a0: &a0 [x.json]\n{doubling}reports: *a39\n"), "limit"),
        (format!("a0: &a0 []\n{doubling}reports: *a39\n"), "limit"),
        (format!("a: &a {}\nreports: [{}]\n", "x".repeat(100_000), "*a,".repeat(40_000)), "4096 bytes"),
        (format!("a: &a {}\nstages: [{}]\n", "x".repeat(4_000), "*a,".repeat(40_000)), "limit of 8 MiB"),
        (format!("eps: {}", "[".repeat(200_000)), "brackets"),
        ("#".repeat(9 << 20), "8 MiB"),
    ] {
        with_config(yaml, "--local").exits(2).says(cause);
    }
}

#[test]
fn yaml_wins_over_flags_which_fill_what_it_leaves_out() {
    let run = with_config(
        "seed: 1\npreset: air-quality\n",
        "generate --count 2 --seed 2 --schema-file absent.json",
    )
    .exits(0)
    .says("--seed is overridden")
    .says("--schema-file is overridden");
    let direct = Folder::new().feeder("generate --count 2 --seed 1 --preset air-quality").run().exits(0);
    assert_eq!(run.stdout, direct.stdout);

    with_config("count: 5\n", "generate --count 2").exits(2).says("--count is overridden");
    assert!(!with_config("count: 2k\n", "generate --count 2000").exits(0).stderr.contains("overridden"));
}

#[test]
fn the_file_never_takes_the_place_of_a_check_or_a_shard() {
    let yaml = "local: true\ncount: 4\nseed: 1\nshard: 0/2\nchecks: p99<1h\n";
    with_config(yaml, "--check p99<1ms --shard 1/2")
        .exits(2)
        .says("--check is overridden")
        .says("--shard is overridden");
}

#[test]
fn a_file_that_yaml_names_is_looked_for_here_then_beside_it() {
    let folder = Folder::new();
    let first_row = |yaml: &str| {
        folder
            .write("conf/feeder.yaml", yaml)
            .feeder("generate -c conf/feeder.yaml --count 1")
            .run()
            .exits(0)
            .stdout
    };
    folder.write("conf/schema.json", ONE_COLUMN.replace("id", "beside"));
    assert_eq!(first_row("schema_file: schema.json"), "{\"beside\":0}\n");
    folder.write("schema.json", ONE_COLUMN.replace("id", "here"));
    assert_eq!(first_row("schema_file: schema.json"), "{\"here\":0}\n");
    fs::write(folder.home().join("schema.json"), ONE_COLUMN.replace("id", "home")).unwrap();
    assert_eq!(first_row("schema_file: ~/schema.json"), "{\"home\":0}\n");
}

#[test]
fn the_environment_alone_is_enough_and_its_secret_is_not_stored() {
    let (server, folder) = (Server::start(), folder_with_schema());
    folder
        .feeder("--count 3 --eps 100 --schema-file schema.json")
        .env("DATABRICKS_WORKSPACE_URL", "")
        .env("DATABRICKS_HOST", format!("{}/explore?o={WORKSPACE_ID}", server.url()))
        .env("ZEROBUS_SERVER_ENDPOINT", server.url())
        .env("ZEROBUS_TABLE_NAME", "`main`.`default`.`events`")
        .env("DATABRICKS_CLIENT_ID", CLIENT_ID)
        .env("DATABRICKS_CLIENT_SECRET", format!("{CLIENT_SECRET}\n"))
        .run()
        .exits(0);
    assert_eq!(server.counters().rows, 3);
    folder.feeder("--count 3").run().exits(2).says("missing client_secret");
}

#[test]
fn credentials_in_the_environment_go_only_with_their_own_workspace_and_principal() {
    let (ours, theirs) = (Server::start(), Server::start());
    let other_workspace = format!("--workspace-url {0} --endpoint {0}", theirs.url());
    each([other_workspace.as_str(), "--client-id other", "--profile admin"], |arguments| {
        let folder = Folder::new();
        folder.write_admin_profile(&theirs);
        let feeder = folder
            .feeder(arguments)
            .flags(&format!("--count 1 --table-name {TABLE} --workspace-id {WORKSPACE_ID}"))
            .env("DATABRICKS_HOST", ours.url())
            .env("ZEROBUS_SERVER_ENDPOINT", ours.url())
            .env("DATABRICKS_CLIENT_ID", CLIENT_ID)
            .env("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET);
        feeder.run().exits(2).says("missing client_secret");
    });
    assert_eq!((ours.counters().token_calls, theirs.counters().token_calls), (0, 0));
}

#[test]
fn a_profile_for_another_workspace_creates_nothing() {
    let (ours, theirs, folder) = (Server::start(), Server::start(), Folder::new());
    folder.write_admin_profile(&theirs);
    folder
        .feed(&ours, "--profile admin --create-table --preset iot")
        .run()
        .exits(2)
        .says("another workspace");
    assert_eq!(theirs.counters().calls, [""; 0]);
}

#[test]
fn local_ignores_every_connection_setting_and_remembers_nothing() {
    let (server, folder) = (Server::start(), Folder::new());
    let feeder = folder.feed(&server, "--local --count 3 --eps 100 --cloud ibm --create-sp");
    assert_eq!(feeder.env("ZEROBUS_TABLE_NAME", "?").run().exits(0).rows("acked"), 3);
    assert_eq!(server.counters().calls, [""; 0]);
    assert!(!folder.path(".zerobus_feeder_last.yaml").exists());
}

#[test]
fn the_sample_config_has_every_key_and_every_shipped_config_loads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sample = root.join("sample_config.yaml");
    let text = fs::read_to_string(&sample).unwrap();
    for key in Key::ALL {
        assert!(text.contains(&format!("\n{}:", key.name())), "{key}");
    }
    let examples = fs::read_dir(root.join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples = examples.filter(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    for path in examples.chain([sample, root.join("examples/kubernetes/feeder.yaml")]) {
        // Beside a missing target it is the only complaint, so the file has none. It also keeps the sample's host from being dialled.
        let run = Folder::new().feeder("--start-at never --config").arg(&path).run().exits(2);
        let complaints = run.stderr.lines().filter(|line| !line.contains("- missing "));
        let complaints: Vec<&str> = complaints.filter(|line| !line.ends_with("problems:")).collect();
        assert!(matches!(complaints[..], [only] if only.contains("'never'")), "{path:?}: {}", run.stderr);
    }
}

#[test]
fn help_and_completions_know_every_flag() {
    let output = |arguments| Folder::new().feeder(arguments).run().exits(0).stdout;
    let (help, completions) = (output("--config absent.yaml --help"), output("completions bash"));
    for key in Key::ALL {
        assert!(help.contains(key.flag()) && completions.contains(key.flag()), "{key}");
    }
    assert!(completions.contains("grpc grpc-json grpc-proto grpc-avro arrow"));
    assert!(help.contains("\nLoad:\n") && help.contains("\nExamples:\n"), "{help}");
    assert_eq!(output("--version"), format!("zerobus-feeder {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_commands_help_leaves_out_the_flags_that_it_does_not_go_by() {
    let help = |command| Folder::new().feeder(command).arg("--help").run().exits(0).says("--check").stdout;
    assert!(!help("find-max").contains("--duration") && !help("compare").contains("--record-format"));
    let mistyped = Folder::new().feeder("compare --local --count 1 --transport rest").run();
    mistyped.exits(0).says("choose with --transports");
}

#[test]
fn flags_before_a_command_get_the_right_order() {
    Folder::new().feeder("--local doctor").run().exits(2).says("zerobus-feeder doctor [OPTIONS]");
}

#[test]
fn the_help_names_each_transport_and_leaves_no_placeholder() {
    let help = ["--help", "schema --help"].map(|flags| Folder::new().feeder(flags).run().exits(0).output());
    for transport in zerobus_feeder::transport::TRANSPORTS {
        assert!(help[0].contains(transport.name), "{transport}: {}", help[0]);
    }
    assert_eq!(help[0].matches("gzip for").count(), 1, "{}", help[0]);
    assert!(!help.concat().contains('{'), "{help:?}");
}
