//! Each kind of profile signs in, and the workspace fills in what it knows.

use std::fs;

use zerobus_feeder::emulator::{ADMIN_CLIENT_ID, ADMIN_SECRET, ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET};

use crate::support::{Feeder, Folder, Server, TABLE};

/// A feed whose `--verify` runs as the profile, and whose workspace id is discovered.
fn feed_with_profile(folder: &Folder, server: &Server, keys: &str) -> Feeder {
    let file =
        format!("\u{feff}; mine\r\n[DEFAULT]\r\n\r\n[work]\r\nhost = {}/explore\r\n{keys}\r\n", server.url());
    fs::write(folder.home().join(".databrickscfg"), file).unwrap();
    let flags = format!(
        "--profile work --table-name {TABLE} --count 5 --eps max --verify --endpoint {}",
        server.url()
    );
    let feeder = folder.feeder(&flags).env("PATH", folder.home());
    feeder.env("DATABRICKS_CLIENT_ID", CLIENT_ID).env("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET)
}

#[test]
fn a_token_and_client_credentials_both_sign_in() {
    let server = Server::start();
    for keys in [
        format!("token = {ADMIN_TOKEN}"),
        format!("client_id = {ADMIN_CLIENT_ID}\nclient_secret = {ADMIN_SECRET}"),
    ] {
        feed_with_profile(&Folder::new(), &server, &keys).run().exits(0).says("grew by exactly");
    }
}

#[test]
fn a_profile_that_cannot_sign_in_says_why() {
    let server = Server::start();
    for (keys, reason) in [
        ("token = expired-t0ken", "refuses the token of profile `work`"),
        ("auth_type = google-id", "is not supported"),
        ("auth_type = databricks-cli", "put it on the PATH"),
    ] {
        let run = feed_with_profile(&Folder::new(), &server, keys).run().exits(1).says(reason);
        assert!(!run.output().contains("expired-t0ken"));
    }
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn the_region_and_id_are_discovered_before_anything_is_called_missing() {
    let (folder, server) = (Folder::new(), Server::start());
    // Without a table the run stops there, and so never dials the endpoint that it has built.
    let run = folder.write_admin_profile(&server).feeder("--profile admin --non-interactive").run();
    let run = run.exits(2).says("missing table_name");
    assert!(
        ["region", "cloud", "workspace_id"].iter().all(|key| !run.stderr.contains(key)),
        "{}",
        run.stderr
    );
}

#[cfg(unix)]
mod programs {
    use super::*;

    #[test]
    fn the_databricks_cli_is_asked_for_its_profile_and_not_shown_the_feeding_identity() {
        let (folder, server) = (Folder::new(), Server::start());
        let reply = format!(r#"{{"access_token": "{ADMIN_TOKEN}", "expiry": "2030-01-01T00:00:00Z"}}"#);
        folder.install("databricks", &format!("echo \"$*$DATABRICKS_CLIENT_ID\" > asked; echo '{reply}'"));
        let run = feed_with_profile(&folder, &server, "auth_type = databricks-cli").run().exits(0);
        assert_eq!(folder.read("asked"), "auth token --profile work\n");
        assert!(!(run.output() + &folder.read("zerobus_feeder.log")).contains(ADMIN_TOKEN));
    }

    #[test]
    fn the_azure_cli_is_asked_for_its_tenant() {
        let (folder, server) = (Folder::new(), Server::start());
        folder.install("az", &format!(r#"echo "$*" > asked; echo '{{"accessToken": "{ADMIN_TOKEN}"}}'"#));
        feed_with_profile(&folder, &server, "auth_type = azure-cli\nazure_tenant_id = t-1").run().exits(0);
        let asked = folder.read("asked");
        assert!(
            asked.starts_with("account get-access-token --resource 2ff814a6-")
                && asked.ends_with("--tenant t-1\n")
        );
    }

    #[test]
    fn a_cli_without_a_session_names_the_login_and_its_words_stay_text() {
        let (folder, server) = (Folder::new(), Server::start());
        folder.install("databricks", r"printf 'Error: \033[2JOAuth is not configured' >&2; exit 1");
        let run = feed_with_profile(&folder, &server, "").run().exits(1).says("OAuth is not configured");
        assert!(!run.says("Run `databricks auth login --profile work`").stderr.contains('\u{1b}'));
    }
}
