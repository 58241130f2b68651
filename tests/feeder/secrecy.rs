//! No secret or token reaches the screen, the log, a report or any other file in the working folder.

use zerobus_feeder::emulator::{
    ADMIN_CLIENT_ID, ADMIN_SECRET, ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET, WORKSPACE_ID,
};

use crate::support::{Folder, Outcome, Server, TABLE, TRANSPORTS, each};

const REPORTS: &str = "--report report.html --report report.xml --report report.md";

#[track_caller]
fn keeps_secrets(run: &Outcome) {
    // The emulator's secrets all begin with the first, and its tokens with the second. The last is HTTP Basic.
    let basic = base64_simd::STANDARD_NO_PAD.encode_to_string(format!("{CLIENT_ID}:{CLIENT_SECRET}"));
    for secret in [CLIENT_SECRET, "emulated-token", &basic] {
        run.never_shows(secret);
    }
}

#[test]
fn a_feed_keeps_them_through_faults_and_failures() {
    each(TRANSPORTS, |transport| {
        for (faults, status) in
            [("--cut-every 20 --fail-token 2 --token-lifetime 2s", 0), ("--reject-after 20", 1)]
        {
            let flags = format!("--transport {transport} --count 60 --eps 200 --batch-size 5 {REPORTS}");
            let server = Server::with_faults(faults);
            keeps_secrets(&Folder::new().feed(&server, &flags).env("RUST_LOG", "trace").run().exits(status));
        }
    });
}

#[test]
fn every_other_command_that_signs_in_keeps_them() {
    let commands = [
        "doctor",
        "schema --as json",
        "generate",
        "compare --count 10 --eps 100 --report report.json",
        "find-max --ceiling 100 --step 500ms --report report.json",
    ];
    each(commands, |command| {
        let server = Server::start();
        let run = Folder::new().feeder(command).to(&server).flags("--non-interactive").run();
        assert!(server.counters().token_calls > 0, "{}", run.output());
        keeps_secrets(&run);
    });
}

#[test]
fn a_secret_from_the_environment_a_config_file_or_the_store_is_kept() {
    let (server, folder) = (Server::start(), Folder::new());
    let url = server.url();
    let target = format!(
        "--endpoint {url} --workspace-url {url} --workspace-id {WORKSPACE_ID} --client-id {CLIENT_ID} \
         --table-name {TABLE} --count 3 --eps 100 --non-interactive {REPORTS}"
    );
    keeps_secrets(&folder.feeder(&target).env("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET).run().exits(0));

    let config = folder.home().join("feed.yaml");
    for (yaml, status) in
        [(format!("client_secret: {CLIENT_SECRET}"), 0), (format!("client_secret: \"{CLIENT_SECRET}"), 2)]
    {
        std::fs::write(&config, yaml).unwrap();
        keeps_secrets(&folder.feeder(&target).arg("--config").arg(&config).run().exits(status));
    }

    keeps_secrets(&folder.feeder(&target).flags("--client-secret").arg(CLIENT_SECRET).run().exits(0));
    keeps_secrets(&folder.feeder("--count 3 --eps 100 --non-interactive").run().exits(0));
}

#[test]
fn provisioning_keeps_the_profiles_credentials_and_the_secret_that_it_creates() {
    let principal = format!("client_id = {ADMIN_CLIENT_ID}\nclient_secret = {ADMIN_SECRET}");
    each([format!("token = {ADMIN_TOKEN}"), principal], |credentials| {
        let (server, folder) = (Server::without_tables(), Folder::new());
        let profile = format!("[admin]\nhost = {}\n{credentials}\n", server.url());
        std::fs::write(folder.home().join(".databrickscfg"), profile).unwrap();
        let flags = format!(
            "--profile admin --create-sp --create-table --preset iot --table-name newcat.s.t --endpoint {} \
             --count 10 --eps 100 --verify --non-interactive --report report.json {REPORTS}",
            server.url()
        );
        keeps_secrets(&folder.feeder(&flags).run().exits(0));
        assert_eq!((server.counters().secrets_created, server.counters().rows), (1, 10));
    });
}
