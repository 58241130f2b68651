//! `${NAME}` in a settings file.

use std::fs;

use serde_json::json;
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET};

use crate::support::{Folder, Outcome, Server, TABLE, each};

const HIDDEN: &str = "hunter2";

fn generate(yaml: &str, value: &str) -> Outcome {
    let feeder = Folder::new().write("feeder.yaml", yaml).feeder("generate --config feeder.yaml");
    feeder.env("X", value).env("EMPTY", "").env("MY_TOKEN", HIDDEN).run()
}

#[test]
fn a_variable_gives_one_value_whatever_it_holds() {
    let structure = "a\"], min: 1}\ncount: 9 # ${X} *b";
    let cases = [
        ("${X}", structure, structure),
        ("<${X}|${X:-b}>", "a", "<a|a>"),
        ("${UNSET:-b:-c}${EMPTY:-d}${EMPTY}${UNSET:-}", "", "b:-cd"),
        ("$${X} $${ $X $$ $ {X}", "a", "${X} ${ $X $$ $ {X}"),
        ("${X}", "true", "true"),
    ];
    each(cases, |(written, value, expected)| {
        let column =
            format!("{{name: a, type: string, choices: ['{written}'], required: '${{UNSET:-true}}'}}");
        let yaml = format!("# ${{UNSET}}\ncount: ${{UNSET:-2}}\nseed: ${{EMPTY:-}}\ncolumns: [{column}]");
        assert_eq!(generate(&yaml, value).exits(0).json_lines(), vec![json!({"a": expected}); 2]);
    });
}

#[test]
fn every_part_of_a_scenario_takes_variables() {
    let yaml = "
defaults:
  seed: ${X}
tables:
  parents:
    stages:
      - {duration: 1s, eps: '${X}'}
    columns:
      - {name: n, type: int, min: '${X}', max: '${X}'}
  children:
    for_each: ${PARENTS:-parents}
    repeat: ${X}
    columns:
      - name: n
        expr: parents.n * ${X}
";
    let feeder = Folder::new().write("feeder.yaml", yaml).feeder("generate -c feeder.yaml --output out/");
    let run = feeder.env("X", "3").run().exits(0);
    let children =
        run.folder.files().into_iter().filter(|(path, _)| path.to_string_lossy().contains("children"));
    assert_eq!(children.map(|(_, rows)| rows).collect::<String>(), "{\"n\":9}\n".repeat(9));
}

#[test]
fn a_mistake_names_the_variable_and_never_shows_what_it_holds() {
    let long = HIDDEN.repeat(1000);
    let cases = [
        ("\neps: ${UNSET}", "", "line 2: eps: ${UNSET} is not set"),
        ("tables: {t: {columns: [{name: a, expr: '${UNSET}'}]}}", "", "table `t`: expr: ${UNSET} is not set"),
        ("eps: ${X}", HIDDEN, "${X} gives a value that cannot be used: expected rows a second"),
        ("eps: ${X}", "5\ncount: hunter2", "cannot be used"),
        ("table_name: ${X}", HIDDEN, "${X} gives a value that cannot be used"),
        ("checks: ${X}", HIDDEN, "${X} gives a value that cannot be used"),
        ("eps: ${EMPTY}", "", "${EMPTY} gives no value"),
        ("baseline: ${EMPTY}", "", "put :- before the closing brace"),
        ("count: ${EMPTY:-}", "", "${EMPTY} gives no value"),
        ("count: ${EMPTY}", "", "${EMPTY} gives no value"),
        ("traffic: {peak: '${X}'}", "15:00,low=0", "`peak` takes one value"),
        ("message: ${X}", &long, "longer than the limit"),
        ("message: ${MY_TOKEN}", "", "named like a secret"),
        ("columns: [{name: a, type: string, prefix: '${MY_TOKEN}'}]", "", "named like a secret"),
        ("eps: ${X:hunter2}", "", "write $${"),
        ("eps: ${X", "", "write $${"),
        ("eps: ${}", "", "write $${"),
        ("eps: ${UNSET:-${X}}", "", "write $${"),
        ("checks: [${X}]", "", "in quotes"),
    ];
    for (yaml, value, complaint) in cases {
        assert!(!generate(yaml, value).exits(2).says(complaint).output().contains(HIDDEN), "{yaml}");
    }
}

#[test]
fn a_secret_from_a_variable_signs_in_and_is_kept_nowhere() {
    let (server, folder) = (Server::start(), Folder::new());
    let yaml = format!(
        "workspace_url: ${{URL}}\nendpoint: ${{URL}}\ntable_name: {TABLE}\nclient_id: {CLIENT_ID}\n\
         client_secret: ${{MY_SECRET}}\ncount: 3\neps: 100\nreports: [report.json, report.html]"
    );
    let feeder =
        || folder.write("feeder.yaml", &yaml).feeder("--config feeder.yaml").env("URL", server.url());
    feeder().run().exits(2).says("${MY_SECRET} is not set");
    feeder().env("MY_SECRET", HIDDEN).run().exits(1).never_shows(HIDDEN);
    feeder().env("MY_SECRET", CLIENT_SECRET).run().exits(0).never_shows(CLIENT_SECRET);
    assert_eq!((server.counters().rows, fs::read_dir(folder.home()).unwrap().count()), (3, 0));
}

#[test]
fn schema_files_and_the_remembered_file_are_taken_as_written() {
    let folder = Folder::new();
    folder.write("${X}.yaml", "columns: [{name: a, type: string, choices: ['${X} $${X}']}]");
    folder.write(".zerobus_feeder_last.yaml", "schema_file: ${X}.yaml");
    let run = folder.feeder("generate --count 1").env("X", "x").run().exits(0);
    assert_eq!(run.json_lines(), [json!({"a": "${X} $${X}"})]);
}
