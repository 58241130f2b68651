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
        format!(
            "azure_tenant_id = t\nazure_client_id = {ADMIN_CLIENT_ID}\nazure_client_secret = {ADMIN_SECRET}"
        ),
    ] {
        feed_with_profile(&Folder::new(), &server, &keys).run().exits(0).says("grew by exactly");
    }
}

#[test]
fn a_profile_that_cannot_sign_in_says_why() {
    let server = Server::start();
    for (keys, reason) in [
        ("token = expired-t0ken", "refuses the token of profile `work`"),
        ("auth_type = databricks-cli", "put it on the PATH"),
    ] {
        let run = feed_with_profile(&Folder::new(), &server, keys).run().exits(1).says(reason);
        assert!(!run.output().contains("expired-t0ken"));
    }
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn a_kind_of_sign_in_that_is_not_supported_is_refused_by_name() {
    let server = Server::start();
    for (keys, kind) in [
        ("azure_client_secret = azure-s3cret", "needs `azure_client_id`"),
        ("azure_use_msi = true\nazure_client_id = c", "azure-msi, is not supported"),
        ("username = me\npassword = azure-s3cret", "basic, is not supported"),
        ("google_service_account = me@example.com", "google-id, is not supported"),
        ("auth_type = azure-devops-oidc", "azure-devops-oidc, is not supported"),
        ("auth_type = github-oidc", "needs `client_id`"),
        ("client_secret = azure-s3cret", "needs `client_id`"),
        ("token = t\nazure_client_secret = azure-s3cret", "both `token` and `azure_client_secret`"),
    ] {
        for flags in ["", "--create-sp --create-table --preset sample"] {
            let folder = Folder::new();
            #[cfg(unix)]
            for program in ["az", "databricks"] {
                folder.install(program, ": > asked");
            }
            let run = feed_with_profile(&folder, &server, keys).flags(flags).run().exits(2).says(kind);
            run.never_shows("azure-s3cret");
            assert!(!folder.path("asked").exists() && !run.stderr.contains("missing"), "{}", run.stderr);
        }
    }
    assert_eq!((server.counters().principals_created, server.counters().rows), (0, 0));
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
    fn an_azure_profile_without_credentials_uses_az_unless_the_databricks_cli_has_logged_in() {
        let tenant = "0a1b2c3d-0000-4000-8000-00000000abcd";
        let server = Server::with_faults(&format!("--azure-tenant {tenant}"));
        let logged_in = format!(r#"echo '{{"access_token": "{ADMIN_TOKEN}"}}'"#);
        for (databricks, status, uses_az) in [
            (None, 0, true),
            (Some("echo 'databricks OAuth is not configured for this host' >&2; exit 1"), 0, true),
            (Some(&*logged_in), 0, false),
            (Some("echo 'the refresh token is invalid' >&2; exit 1"), 1, false),
        ] {
            let folder = Folder::new();
            folder.install("az", &format!(r#"echo "$*" > asked; echo '{{"accessToken": "{ADMIN_TOKEN}"}}'"#));
            databricks.into_iter().for_each(|script| folder.install("databricks", script));
            // On loopback the key stands in for an Azure host name.
            feed_with_profile(&folder, &server, "cloud = azure").run().exits(status);
            let asked = fs::read_to_string(folder.path("asked")).ok();
            assert_eq!(
                asked.map(|asked| asked.ends_with(&format!("--tenant {tenant}\n"))),
                uses_az.then_some(true)
            );
        }
    }

    #[test]
    fn a_program_is_asked_again_when_its_token_has_expired() {
        let server = Server::start();
        for (program, keys, expiries) in [
            (
                "databricks",
                "",
                [r#""expiry": "2001-01-01T00:00:00.5+02:00""#, r#""expiry": "2999-01-01T00:00:00Z""#],
            ),
            ("az", "auth_type = azure-cli", [r#""expires_on": 1000000000"#, r#""expires_on": 32000000000"#]),
        ] {
            let [expired, fresh] = expiries.map(|expiry| {
                let folder = Folder::new();
                folder.install(
                    program,
                    &format!(r#"echo >> asked; echo '{{"access_token": "{ADMIN_TOKEN}", {expiry}}}'"#),
                );
                feed_with_profile(&folder, &server, keys).run().exits(0);
                folder.read("asked").len()
            });
            assert!(expired > fresh, "{program}: {expired} and {fresh}");
        }
    }

    #[test]
    fn a_token_that_the_workspace_refuses_is_replaced_once() {
        let (folder, server) = (Folder::new(), Server::start());
        let choose = format!("[ -f asked ] && token={ADMIN_TOKEN} || token=revoked-t0ken; : > asked");
        folder.install("databricks", &format!(r#"{choose}; echo "{{\"access_token\": \"$token\"}}""#));
        feed_with_profile(&folder, &server, "").run().exits(0);
    }

    #[test]
    fn a_cli_without_a_session_names_the_login_and_its_words_stay_text() {
        let (folder, server) = (Folder::new(), Server::start());
        folder.install("databricks", r"printf 'Error: \033[2JOAuth is not configured' >&2; exit 1");
        let run = feed_with_profile(&folder, &server, "").run().exits(1).says("OAuth is not configured");
        assert!(!run.says("Run `databricks auth login --profile work`").stderr.contains('\u{1b}'));
    }
}
