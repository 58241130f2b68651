//! What a first run meets on a real workspace: no `main`, stale tokens, delays, and tables that take no rows.

use std::fs;

use zerobus_feeder::emulator::{ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET, WAREHOUSE_ID, WORKSPACE_ID};

use crate::support::{Feeder, Folder, Outcome, Server, TABLE, TRANSPORTS, each, faults, tables_of};

const CREATE: &str = "--create-sp --create-table --preset sample";

fn empty_workspace(flags: &str) -> Server {
    Server::with(|options| {
        options.tables.clear();
        options.faults = faults(flags);
    })
}

fn as_admin(folder: &Folder, server: &Server, flags: &str) -> Feeder {
    let feeder = folder.write_admin_profile(server).feeder(flags).flags("--endpoint").arg(server.url());
    feeder.flags("--profile admin --count 5 --eps max")
}

fn feed(server: &Server, transport: &str) -> Outcome {
    Folder::new().feed(server, &format!("--transport {transport} --count 6 --eps max")).run()
}

#[track_caller]
fn assert_silent_on(run: &Outcome, texts: &[&str]) {
    for text in texts {
        assert!(!run.output().contains(text), "{text:?} is in:\n{}", run.output());
    }
}

#[test]
fn a_catalog_that_cannot_be_created_costs_no_principal_and_the_others_are_named() {
    let (folder, server) = (Folder::new(), empty_workspace("--catalog mine --no-storage-root"));
    for (flags, status, advice) in [(CREATE, 1, "no storage"), ("--create-sp", 2, "--create-table")] {
        let run = as_admin(&folder, &server, flags).flags("--table-name main.demo.t").run().exits(status);
        run.says("The catalog main does not exist; this workspace has mine.").says(advice);
    }
    assert_eq!((server.counters().principals_created, server.counters().secrets_created), (0, 0));
    as_admin(&folder, &server, CREATE).flags("--table-name mine.demo.t").run().exits(0);
}

#[test]
fn a_feed_into_a_missing_catalog_names_those_that_exist() {
    feed(&empty_workspace("--catalog mine"), "rest").exits(1).says("this workspace has mine.");
}

#[test]
fn a_stale_profile_token_is_named_whatever_it_was_needed_for() {
    let server = empty_workspace("");
    let identity = format!("--client-id {CLIENT_ID} --client-secret {CLIENT_SECRET} --preset sample");
    let endpoint = format!("--endpoint {}", server.url());
    for flags in [
        // The region stays unknown, so no endpoint is built.
        identity.clone(),
        format!("{endpoint} --create-sp"),
        format!("{endpoint} {identity} --create-table"),
        format!("{endpoint} {identity} --create-table --warehouse-id {WAREHOUSE_ID}"),
    ] {
        let folder = Folder::new();
        let profile = format!("[old]\nhost = {}\ntoken = stale-t0ken", server.url());
        fs::write(folder.home().join(".databrickscfg"), profile).unwrap();
        let run = folder.feeder(&flags).flags("--profile old --table-name").arg(TABLE).run().exits(1);
        let run = run.says("HTTP 403").says("refuses the token of profile `old`");
        assert_silent_on(&run, &["missing region", "workspace admin", "--warehouse-id", "Granting", "t0ken"]);
    }
}

#[test]
fn a_new_secret_and_new_grants_are_waited_for() {
    let server = empty_workspace("--propagation-delay 3s");
    as_admin(&Folder::new(), &server, CREATE).flags("--table-name").arg(TABLE).run().exits(0);

    let ungranted = Server::with_faults("--propagation-delay 3s --no-grants");
    as_admin(&Folder::new(), &ungranted, "--create-table --preset sample").to(&ungranted).run().exits(0);
    assert_eq!((server.counters().rows, ungranted.counters().rows), (5, 5));
}

#[test]
fn new_grants_are_no_reason_to_wait_on_a_wrong_secret() {
    let server = Server::start();
    let flags = "--create-table --preset sample --client-secret mistyped-s3cret";
    let run = as_admin(&Folder::new(), &server, flags).to(&server).run().exits(1).says("invalid_client");
    assert_silent_on(&run, &["Waiting"]);
}

#[test]
fn a_service_that_answers_with_errors_is_given_longer_than_a_silent_one() {
    each(["grpc-json", "arrow"], |transport| {
        let server = Server::with_faults("--table-startup 16s");
        assert_eq!(feed(&server, transport).exits(0).rows("acked"), 6);
    });
}

#[test]
#[ignore = "takes a minute"]
fn a_service_that_keeps_failing_is_not_taken_for_a_wrong_address() {
    let run = feed(&Server::with_faults("--table-startup 1h"), "grpc-json").exits(1);
    assert_silent_on(&run.says("1521").says("the trouble is in the service"), &["host and port"]);
}

#[test]
fn a_denied_token_is_replaced_once() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--incomplete-token");
        assert_eq!(feed(&server, transport).exits(0).rows("acked"), 6);
        assert_eq!(server.counters().table_tokens, tables_of(transport) + 1);
    });
}

#[test]
fn a_table_that_zerobus_refuses_is_warned_of_and_no_grant_is_offered() {
    each(TRANSPORTS, |transport| {
        for (fault, warning, code) in [
            ("--table-type EXTERNAL", "is of the kind EXTERNAL", "4024"),
            ("--identity-column", "has generated or identity columns (row_id)", "1015"),
        ] {
            let server = Server::with_faults(fault);
            let run = feed(&server, transport).exits(1).says(code);
            let before_the_run = run.stderr.split("Feeding ").next().unwrap();
            assert!(
                before_the_run.contains("warning: ") && before_the_run.contains(warning),
                "{}",
                run.stderr
            );
            assert_silent_on(&run, &["GRANT", "Grant ", "--create-table"]);

            let doctor = Folder::new().feeder("doctor --preset sample --transport").arg(transport);
            doctor.to(&server).run().says("warning table").says(warning);
        }
    });
    assert_silent_on(
        &feed(&Server::with_faults("--table-type STREAMING_TABLE"), "arrow").exits(0),
        &["warning"],
    );
}

#[test]
fn a_view_is_named_when_its_token_is_refused() {
    let server = Server::with_faults("--table-type VIEW");
    for command in ["--count 1", "doctor"] {
        Folder::new().feeder(command).to(&server).run().exits(1).says("is of the kind VIEW");
    }
}

#[test]
fn a_hyphen_is_warned_of_in_the_tables_own_name_only() {
    for (table, is_warned) in [("main.default.my-events", true), ("my-catalog.my-schema.events", false)] {
        let server = Server::with(|options| options.tables[0].0 = table.parse().unwrap());
        for command in ["--count 1", "doctor"] {
            let run =
                Folder::new().feeder(command).flags("--table-name").arg(table).to(&server).run().exits(0);
            assert_eq!(run.output().contains("has a hyphen"), is_warned, "{}", run.output());
        }
    }
}

#[test]
fn a_host_of_several_workspaces_issues_tokens_where_it_says() {
    let (folder, server) = (Folder::new(), Server::with_faults("--shared-host"));
    let run = as_admin(&folder, &server, CREATE).flags("--table-name").arg(TABLE).run().exits(2);
    run.says("Give the workspace's own URL");

    let profile = format!("[admin]\nhost = {}/?o={WORKSPACE_ID}\ntoken = {ADMIN_TOKEN}", server.url());
    let feeder = as_admin(&folder, &server, CREATE).flags("--table-name").arg(TABLE);
    fs::write(folder.home().join(".databrickscfg"), profile).unwrap();
    feeder.run().exits(0);
    let mut token_calls =
        server.counters().calls.into_iter().filter(|call| call.ends_with("/token")).peekable();
    assert!(token_calls.peek().is_some() && token_calls.all(|call| call.contains("/oidc/accounts/")));
}

#[test]
fn not_null_is_left_out_inside_arrays_and_maps_and_kept_elsewhere() {
    let (folder, server) = (Folder::new(), empty_workspace(""));
    let columns = "id INT NOT NULL, home STRUCT<zip: INT NOT NULL, rooms: ARRAY<STRUCT<size: INT NOT NULL>>>, \
                   parts MAP<STRING, STRUCT<box: STRUCT<side: INT NOT NULL>>>";
    folder.write("t.sql", format!("CREATE TABLE t ({columns})"));
    let flags =
        format!("--create-sp --create-table --schema-file t.sql --transport arrow --table-name {TABLE}");
    as_admin(&folder, &server, &flags).run().exits(0);
    let ddl = &server.counters().statements[0];
    assert!(ddl.contains("`id` INT NOT NULL") && ddl.contains("`zip`: INT NOT NULL"), "{ddl}");
    assert_eq!(ddl.matches("NOT NULL").count(), 2, "{ddl}");
}

#[test]
fn a_created_principal_may_query_its_table_without_the_profile() {
    let (folder, server) = (Folder::new(), empty_workspace(""));
    let created = as_admin(&folder, &server, CREATE).flags("--table-name").arg(TABLE).run().exits(0);
    let client_id = created.stderr.split("client id ").nth(1).unwrap().lines().next().unwrap();
    folder.feeder("forget").run().exits(0);
    let url = server.url();
    let target =
        format!("--workspace-url {url} --endpoint {url} --table-name {TABLE} --client-id {client_id}");
    let feeder =
        folder.feeder(&target).flags("--preset sample --count 5 --eps max --warehouse-id").arg(WAREHOUSE_ID);
    feeder.flags("--check table.p50<1m").run().exits(0);
}

#[test]
fn a_mistake_in_the_settings_does_not_make_what_can_be_discovered_missing() {
    let server = Server::start();
    let identity =
        format!("--workspace-url {} --client-id {CLIENT_ID} --client-secret {CLIENT_SECRET}", server.url());
    for (mistake, complaint) in [
        ("--table-name a.b.c --eps fast", "--eps"),
        ("--table-name a.b", "three parts"),
        ("", "missing table_name"),
        ("--table-name a.b.c --create-table --preset iot --profile absent", "no profile `absent`"),
    ] {
        // With the endpoint given, none is built from the region.
        let run = Folder::new().feeder(&identity).flags(mistake).flags("--endpoint").arg(server.url()).run();
        assert_silent_on(&run.exits(2).says(complaint), &["workspace_id"]);
    }
}

#[test]
fn a_personal_access_token_given_as_the_secret_is_named() {
    let run = Folder::new().feed(&Server::start(), "--client-secret dapi0123456789abcdef").run().exits(1);
    run.says("personal access token").says("Service principals > Secrets").never_shows("dapi0");
}

#[test]
fn a_run_against_an_emulator_in_another_process_is_marked_as_emulated() {
    let server = Server::start();
    each(TRANSPORTS, |transport| {
        feed(&server, transport).exits(0).says("emulated, so nothing is billed").says("(emulated)");
    });
}
