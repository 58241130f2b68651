//! `--create-sp` and `--create-table`, from an empty workspace.

use zerobus_feeder::emulator::{ADMIN_TOKEN, CLIENT_SECRET, WAREHOUSE_ID};

use crate::support::{Feeder, Folder, Server, TABLE};

const FROM_NOTHING: &str = "--create-sp --create-table --preset sample --table-name newcat.s.t";

fn as_admin(folder: &Folder, server: &Server, flags: &str) -> Feeder {
    let feeder = folder.write_admin_profile(server).feeder(flags).flags("--endpoint").arg(server.url());
    feeder.flags("--profile admin --count 20 --eps max --non-interactive")
}

fn creations(server: &Server) -> Vec<String> {
    let statements = server.counters().statements.into_iter().filter(|it| it.starts_with("CREATE"));
    statements.map(|statement| statement.split(" (").next().unwrap().to_owned()).collect()
}

#[test]
fn one_command_provisions_and_feeds_and_is_safe_to_repeat() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let first = as_admin(&folder, &server, FROM_NOTHING).run().exits(0).says("Created the service principal");
    let expected = [
        "CREATE CATALOG IF NOT EXISTS `newcat`",
        "CREATE SCHEMA IF NOT EXISTS `newcat`.`s`",
        "CREATE TABLE IF NOT EXISTS `newcat`.`s`.`t`",
    ];
    assert_eq!(creations(&server), expected);

    as_admin(&folder, &server, FROM_NOTHING).run().exits(0).says("Using the service principal");
    folder.feeder("--count 20 --eps max --non-interactive").run().exits(0);
    let counters = server.counters();
    assert_eq!((counters.principals_created, counters.secrets_created, counters.rows), (1, 1, 60));
    assert_eq!(creations(&server), expected);
    assert_eq!(counters.failed_statements, [""; 0]);

    let log = folder.read("zerobus_feeder.log");
    assert!(counters.statements.iter().all(|statement| log.contains(statement.lines().next().unwrap())));
    // Each secret that the emulator creates begins with its built-in one.
    for text in folder.files().into_iter().map(|(_, text)| text).chain([first.output()]) {
        assert!(!text.contains(CLIENT_SECRET) && !text.contains(ADMIN_TOKEN), "{text}");
    }
}

#[test]
fn otlp_gets_three_tables() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let flags = "--create-sp --create-table --transport otlp --table-name main.default.app --verify";
    as_admin(&folder, &server, flags).run().exits(0).says("grew by exactly");
    let tables = ["spans", "logs", "metrics"];
    assert_eq!(
        creations(&server),
        tables.map(|it| format!("CREATE TABLE IF NOT EXISTS `main`.`default`.`app_otel_{it}`"))
    );
}

#[test]
fn keywords_and_hyphens_work_as_names_in_every_statement() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let columns = "`dec` INT, `time` TIMESTAMP, `user` STRING, `timestamp` BIGINT, `URL` STRING, `Address` STRUCT<`from`: STRING>";
    folder.write("table.sql", format!("CREATE TABLE t ({columns})"));
    let flags = "--create-sp --create-table --schema-file table.sql --table-name my-cat.select.table --time-column time";
    as_admin(&folder, &server, flags).flags("--verify --check table.p50<1m").run().exits(0);
    assert_eq!(server.counters().failed_statements, [""; 0]);
}

#[test]
fn a_namesake_whose_secret_is_not_here_gets_no_new_secret() {
    let server = Server::without_tables();
    as_admin(&Folder::new(), &server, FROM_NOTHING).run().exits(0);
    let colleague = Folder::new();
    as_admin(&colleague, &server, FROM_NOTHING).run().exits(2).says("--sp-display-name");
    assert_eq!(server.counters().secrets_created, 1);
    as_admin(&colleague, &server, FROM_NOTHING).flags("--sp-display-name mine").run().exits(0);
}

#[test]
fn the_secret_outlives_a_failure_of_the_next_step() {
    let (folder, server) = (Folder::new(), Server::start());
    let flags = format!("--create-sp --create-table --preset sample --table-name {TABLE}");
    as_admin(&folder, &server, &flags).flags("--warehouse-id gone").run().exits(1).says("--warehouse-id");
    assert_eq!(server.counters().secrets_created, 1);
    as_admin(&folder, &server, &flags).run().exits(0);
    assert_eq!(server.counters().secrets_created, 1);
}

#[cfg(unix)]
#[test]
fn nothing_is_created_when_the_secret_could_not_be_kept() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    std::fs::write(folder.home().join(".config"), "not a folder").unwrap();
    as_admin(&folder, &server, FROM_NOTHING).run().exits(1).says("no secret was created");
    assert_eq!(server.counters().principals_created, 0);
}

#[test]
fn a_closed_secret_api_gives_a_link_to_the_ui() {
    let server = Server::with_faults("--no-secrets");
    let link = format!("{}/settings/workspace/identity-and-access/service-principals/", server.url());
    as_admin(&Folder::new(), &server, FROM_NOTHING).run().exits(1).says(&link).says("--client-secret");
}

#[test]
fn a_stopped_warehouse_is_woken_only_by_name() {
    let (folder, server) = (Folder::new(), Server::with_faults("--stopped-warehouse"));
    as_admin(&folder, &server, FROM_NOTHING).run().exits(2).says("--warehouse-id").says(WAREHOUSE_ID);
    assert_eq!((server.counters().statements.len(), server.counters().principals_created), (0, 0));

    as_admin(&folder, &server, FROM_NOTHING).flags("--warehouse-id").arg(WAREHOUSE_ID).run().exits(0);
    let statements = server.counters().statements;
    folder.feeder("--count 20 --eps max --non-interactive").run().exits(0);
    assert_eq!(server.counters().statements, statements, "a remembered warehouse was woken");
    assert!(folder.read(".zerobus_feeder_last.yaml").contains(WAREHOUSE_ID));
}

#[test]
fn a_name_that_could_change_the_search_is_refused() {
    let server = Server::without_tables();
    let feeder =
        as_admin(&Folder::new(), &server, FROM_NOTHING).flags("--sp-display-name").arg("a\" or id pr \"");
    feeder.run().exits(2).says("no quote");
}

#[test]
fn missing_grants_are_printed_as_sql() {
    let server = Server::with_faults("--no-grants");
    let run = Folder::new().feed(&server, "--preset sample --count 1").run().exits(1).says("lacks a grant");
    run.says("GRANT MODIFY, SELECT ON TABLE `main`.`default`.`events` TO `emulator`;");
}

#[test]
fn missing_otlp_tables_are_printed_as_sql() {
    let server = Server::without_tables();
    let run = Folder::new().feed(&server, "--transport otlp --count 1").run().exits(1).says("do not exist");
    run.says("CREATE TABLE IF NOT EXISTS `main`.`default`.`events_otel_logs`");
    assert_eq!(server.counters().statements, [""; 0]);
}
