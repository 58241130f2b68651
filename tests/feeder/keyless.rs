//! Signing in with a JWT, with Databricks' variables, and with a profile alone.

use std::fs;

use chrono::Utc;
use serde_json::json;
use zerobus_feeder::emulator::{
    ACCOUNT_ID, ADMIN_CLIENT_ID, ADMIN_SECRET, ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET, GITHUB_REQUEST_PATH,
    GITHUB_REQUEST_TOKEN, WAREHOUSE_ID, WORKSPACE_ID,
};

use crate::support::{Feeder, Folder, Outcome, Server, TABLE, each};

const BRIEF: &str = "--count 5 --eps 100";

fn jwt(subject: &str, audience: &str, seconds_left: i64) -> String {
    let claims = json!({"iss": "https://issuer.invalid", "sub": subject, "aud": [audience],
                        "exp": Utc::now().timestamp() + seconds_left});
    let parts = [json!({"alg": "RS256"}), claims, json!("signature")];
    parts.map(|part| base64_simd::URL_SAFE_NO_PAD.encode_to_string(part.to_string())).join(".")
}

/// A feed that is told the endpoint and the table, and whatever `variables` say: `NAME=value`, split at spaces.
fn feed(folder: &Folder, server: &Server, variables: &str) -> Feeder {
    let feeder =
        folder.feeder(&format!("--endpoint {} --table-name {TABLE} --report report.json", server.url()));
    let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.fold(feeder, |feeder, (name, value)| feeder.env(name, value))
}

fn host(server: &Server) -> String {
    format!("DATABRICKS_HOST={}", server.url())
}

fn github(server: &Server) -> String {
    let url = format!("{}{GITHUB_REQUEST_PATH}?api-version=2.0", server.url());
    format!("ACTIONS_ID_TOKEN_REQUEST_URL={url} ACTIONS_ID_TOKEN_REQUEST_TOKEN={GITHUB_REQUEST_TOKEN}")
}

fn write_profiles(folder: &Folder, text: String) {
    fs::write(folder.home().join(".databrickscfg"), text).unwrap();
}

#[track_caller]
fn keeps_tokens(run: &Outcome) {
    for secret in ["eyJ", "emulated-token", "emulated-secret", GITHUB_REQUEST_TOKEN] {
        run.never_shows(secret);
    }
    assert!(!run.folder.home().join(".config").exists());
}

#[test]
fn variables_alone_create_a_table_feed_it_and_verify_it() {
    let (admin, feeder) =
        (format!("DATABRICKS_CLIENT_ID={ADMIN_CLIENT_ID}"), format!("DATABRICKS_CLIENT_ID={CLIENT_ID}"));
    let (secret, token) =
        (format!("DATABRICKS_CLIENT_SECRET={CLIENT_SECRET}"), format!("DATABRICKS_TOKEN={ADMIN_TOKEN}"));
    let azure = format!("ARM_CLIENT_ID={ADMIN_CLIENT_ID} ARM_CLIENT_SECRET={ADMIN_SECRET}");
    let cases = [
        (format!("{admin} DATABRICKS_AUTH_TYPE=github-oidc DATABRICKS_TOKEN=stale"), ADMIN_CLIENT_ID),
        (admin.clone(), ADMIN_CLIENT_ID),
        (format!("{admin} DATABRICKS_AUTH_TYPE=env-oidc DATABRICKS_OIDC_TOKEN_ENV=MINE"), ADMIN_CLIENT_ID),
        (
            format!("{admin} DATABRICKS_AUTH_TYPE=file-oidc DATABRICKS_OIDC_TOKEN_FILEPATH=~/jwt"),
            ADMIN_CLIENT_ID,
        ),
        ("DATABRICKS_OIDC_TOKEN_FILE=~/jwt".to_owned(), ADMIN_CLIENT_ID),
        (
            format!("{admin} DATABRICKS_CLIENT_SECRET={ADMIN_SECRET} DATABRICKS_WORKSPACE_ID=none"),
            ADMIN_CLIENT_ID,
        ),
        (format!("{feeder} {secret} {token} DATABRICKS_WORKSPACE_ID={WORKSPACE_ID}"), CLIENT_ID),
        (format!("{feeder} {secret} {azure} DATABRICKS_AUTH_TYPE=azure-client-secret"), CLIENT_ID),
    ];
    each(cases, |(variables, grantee)| {
        let server = Server::with(|options| {
            options.tables.clear();
            options.faults.workspace.azure_tenant = Some("0a1b2c3d-0000-4000-8000-00000000abcd".into());
        });
        let (folder, jwt) = (Folder::new(), jwt(ADMIN_CLIENT_ID, ACCOUNT_ID, 3600));
        fs::write(folder.home().join("jwt"), format!("{jwt}\n")).unwrap();
        let variables = format!("{} {} MINE={jwt} {variables}", host(&server), github(&server));
        let feeder = feed(&folder, &server, &variables).env("DATABRICKS_WAREHOUSE_ID", WAREHOUSE_ID);
        let run = feeder.flags(BRIEF).flags("--create-table --preset iot --verify").run();
        let run = run.exits(0).says("grew by exactly");
        assert!(!run.stderr.contains("outlast"), "{}", run.stderr);
        keeps_tokens(&run);
        let counters = server.counters();
        assert!(counters.statements.iter().any(|it| it.ends_with(&format!("TO `{grantee}`"))));
        assert!(!counters.calls.iter().any(|call| call.ends_with("/warehouses")));
    });
}

#[test]
fn a_run_outlasts_its_jwt_where_that_can_be_renewed() {
    each(["github-oidc", "file-oidc"], |kind| {
        let (folder, server) = (Folder::new(), Server::with_faults("--jwt-lifetime 4s"));
        let write_jwt = || {
            fs::write(folder.home().join("next"), jwt(CLIENT_ID, ACCOUNT_ID, 4)).unwrap();
            fs::rename(folder.home().join("next"), folder.home().join("jwt")).unwrap();
        };
        write_jwt();
        let variables = format!("{} {} DATABRICKS_OIDC_TOKEN_FILEPATH=~/jwt", host(&server), github(&server));
        let flags =
            format!("--auth-type {kind} --client-id {CLIENT_ID} --transport rest --count 60 --eps 10");
        let mut running = feed(&folder, &server, &variables).flags(&flags).spawn();
        running.wait_until("the rows are in", |_| {
            write_jwt();
            server.counters().rows >= 60
        });
        keeps_tokens(&running.finish().exits(0));
        assert!(server.counters().table_tokens >= 2);
    });
}

#[test]
fn a_variable_that_the_run_will_outlast_is_named_at_the_start_and_at_the_end() {
    let server = Server::start();
    let start = |seconds_left, flags| {
        let variables =
            format!("{} DATABRICKS_OIDC_TOKEN={}", host(&server), jwt(CLIENT_ID, ACCOUNT_ID, seconds_left));
        feed(&Folder::new(), &server, &variables).flags(flags).spawn()
    };
    start(600, "--duration 1h").wait_for_stderr("and the run will outlast it");
    start(600, "").wait_for_stderr("and the run may outlast it");
    let run = start(5, "--transport rest --duration 1h").finish();
    keeps_tokens(&run.exits(1).says("The JWT from the variable DATABRICKS_OIDC_TOKEN has expired"));
}

#[test]
fn a_sign_in_that_cannot_work_says_what_to_do() {
    let server = Server::start();
    let (job, good) =
        (format!("{} DATABRICKS_CLIENT_ID={CLIENT_ID}", github(&server)), jwt("x", ACCOUNT_ID, 600));
    let cases = [
        ("github-oidc", format!("DATABRICKS_CLIENT_ID={CLIENT_ID}"), 2, "permissions: id-token: write"),
        ("github-oidc", github(&server), 2, "needs the variable DATABRICKS_CLIENT_ID"),
        (
            "github-oidc",
            format!("{job} ACTIONS_ID_TOKEN_REQUEST_TOKEN=wrong"),
            1,
            "GitHub Actions gave no JWT",
        ),
        ("github-oidc", format!("{job} DATABRICKS_TOKEN_AUDIENCE=a&b"), 1, r#"and the audience "a&b""#),
        ("env-oidc", String::new(), 2, "needs a JWT in the variable DATABRICKS_OIDC_TOKEN"),
        ("env-oidc", format!("DATABRICKS_OIDC_TOKEN={ADMIN_TOKEN}"), 2, "does not hold a JWT"),
        ("env-oidc", format!("DATABRICKS_OIDC_TOKEN_ENV={good}"), 2, "not the JWT"),
        ("env-oidc", format!("DATABRICKS_OIDC_TOKEN={good}"), 1, r#"the subject "x""#),
        ("file-oidc", "DATABRICKS_OIDC_TOKEN_FILEPATH=absent".into(), 2, "cannot read the file absent"),
        ("file-oidc", format!("DATABRICKS_OIDC_TOKEN_FILEPATH={good}"), 2, "not the JWT"),
        ("file-oidc", "DATABRICKS_OIDC_TOKEN_FILEPATH=empty".into(), 1, "the file empty gave no JWT"),
        ("file-oidc", "DATABRICKS_OIDC_TOKEN_FILEPATH=report.json".into(), 2, "the file of the JWT"),
        ("azure-msi", String::new(), 2, "DATABRICKS_AUTH_TYPE: expected one of"),
    ];
    each(cases, |(kind, variables, status, advice)| {
        let variables = format!(
            "{} DATABRICKS_WORKSPACE_ID={WORKSPACE_ID} DATABRICKS_AUTH_TYPE={kind} {variables}",
            host(&server)
        );
        let run = feed(Folder::new().write("empty", ""), &server, &variables).flags(BRIEF).run();
        keeps_tokens(&run.exits(status).says(advice));
    });
    assert_eq!(server.counters().rows, 0);
    keeps_tokens(&Folder::new().feeder(&format!("DATABRICKS_OIDC_TOKEN={good}")).run().exits(2));
}

#[test]
fn a_machines_profile_feeds_by_itself_and_the_default_one_needs_no_name() {
    let secret = format!("client_id = {CLIENT_ID}\nclient_secret = {CLIENT_SECRET}");
    let cases = [
        (format!("[DEFAULT]\n{secret}"), ""),
        (format!("[__settings__]\ndefault_profile = ci\n[ci]\n{secret}"), ""),
        (format!("[ci]\nclient_id = {CLIENT_ID}\ndatabricks_id_token_filepath = ~/jwt"), "--profile ci"),
        (format!("[ci]\nclient_id = {CLIENT_ID}\nauth_type = github-oidc"), "--profile ci"),
    ];
    each(cases, |(profile, flags)| {
        let (folder, server) = (Folder::new(), Server::start());
        fs::write(folder.home().join("jwt"), jwt("x", ACCOUNT_ID, 600)).unwrap();
        write_profiles(&folder, format!("{profile}\nhost = {}", server.url()));
        let run = feed(&folder, &server, &github(&server)).flags(flags).flags(BRIEF).run().exits(0);
        assert_eq!(run.stderr.contains("Using the default profile"), flags.is_empty(), "{}", run.stderr);
        keeps_tokens(&run);
        assert_eq!(server.counters().rows, 5);
    });
}

#[test]
fn no_credentials_go_to_another_workspace_than_their_own() {
    let (ours, theirs) = (Server::start(), Server::start());
    let (elsewhere, jwt) =
        (format!("--workspace-url {}", theirs.url()), jwt(ADMIN_CLIENT_ID, ACCOUNT_ID, 600));
    let token = format!("{} DATABRICKS_TOKEN={ADMIN_TOKEN}", host(&ours));
    let cases = [
        (String::new(), elsewhere.clone()),
        (host(&theirs), String::new()),
        (String::new(), format!("{elsewhere} --profile DEFAULT")),
        (token.clone(), format!("{elsewhere} --create-sp")),
        (token.clone(), format!("{elsewhere} --create-sp --auth-type pat")),
        (format!("{token} DATABRICKS_WORKSPACE_URL={}", theirs.url()), "--create-sp".into()),
        (format!("{} DATABRICKS_OIDC_TOKEN={jwt}", host(&ours)), elsewhere.clone()),
        (format!("{} DATABRICKS_OIDC_TOKEN={jwt}", host(&ours)), format!("{elsewhere} --auth-type env-oidc")),
        (format!("{} DATABRICKS_OIDC_TOKEN={jwt} DATABRICKS_AUTH_TYPE=env-oidc", host(&ours)), elsewhere),
    ];
    each(cases, |(variables, flags)| {
        let folder = Folder::new();
        let keys = format!("client_id = {ADMIN_CLIENT_ID}\nclient_secret = {ADMIN_SECRET}");
        write_profiles(&folder, format!("[DEFAULT]\nhost = {}\n{keys}", ours.url()));
        feed(&folder, &theirs, &variables).flags(&flags).flags(BRIEF).run().exits(2);
    });
    assert_eq!(theirs.counters().calls, [""; 0]);
}
