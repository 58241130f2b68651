//! A scenario that is started again.

use super::*;

fn scenario_file(folder: &Folder) -> (String, String) {
    let is_it = |(path, _): &(std::path::PathBuf, String)| path.to_string_lossy().contains("feeder_scenario");
    let (path, text) = folder.files().into_iter().find(is_it).unwrap();
    (path.file_name().unwrap().to_string_lossy().into(), text)
}

/// Every order and every customer is there, and so is every line that is old enough. Returns how many repeat.
#[track_caller]
fn assert_no_gap(server: &Server) -> usize {
    let mut tables = stored(server, &SHOP_TABLES);
    let count = |tables: &Tables| tables.values().map(Vec::len).sum::<usize>();
    let all = count(&tables);
    tables.values_mut().for_each(Vec::dedup);
    for table in ["customers", "orders", "returns"] {
        assert!(tables[table].iter().zip(1..).all(|(row, id)| int(row, "id") == id), "{table}");
    }
    let times = Vec::from_iter(tables["orders"].iter().map(|order| int(order, "at")));
    assert!(times.array_windows().all(|[earlier, later]| (0..SECOND).contains(&(later - earlier))));
    let followed = Vec::from_iter(tables["lines"].iter().map(|line| int(line, "order_id")));
    let old = tables["orders"].iter().filter(|order| int(order, "at") < times[times.len() - 1] - 2 * SECOND);
    old.for_each(|order| {
        assert_eq!(followed.contains(&int(order, "id")), order["state"] == "paid", "{order}")
    });
    all - count(&tables)
}

#[test]
fn two_runs_on_a_clock_send_the_rows_of_one_long_run() {
    let (server, folder) = (Server::without_tables(), with_scenario(SHOP));
    feed(&folder, &server, &format!("{CLOCK} --duration 1s")).run().exits(0);
    feed(&folder, &server, &format!("{CLOCK} --duration 1s")).run().exits(0).says("Continuing the scenario");
    assert_eq!(stored(&server, &SHOP_TABLES), generate_shop("--duration 2s"));
}

#[cfg(unix)]
#[test]
fn a_stop_repeats_no_key_and_a_kill_only_the_last_rows_and_neither_leaves_a_gap() {
    use nix::sys::signal::Signal;
    each([Signal::SIGINT, Signal::SIGKILL], |signal| {
        let (server, folder) = (Server::without_tables(), with_scenario(&SHOP.replace("seed: 5", "")));
        let mut running = feed(&folder, &server, "").spawn();
        running.wait_for_stderr(" in flight");
        let live_from = server.counters().rows;
        running
            .wait_until("some seconds of live rows are stored", |_| server.counters().rows > live_from + 200);
        running.signal(signal);
        running.finish();
        let sent = server.counters().rows as usize;
        std::thread::sleep(std::time::Duration::from_millis(1500));
        let run =
            feed(&folder, &server, "--duration 1s --eps 60").run().exits(0).says("Changed in orders: rate");
        assert!(run.figure("/backfill/rows/acked") > 20.0);
        assert!(assert_no_gap(&server) <= if signal == Signal::SIGINT { 0 } else { sent / 2 });
    });
}

#[cfg(unix)]
#[test]
fn a_backfill_that_is_interrupted_goes_on_where_it_was() {
    each(["--duration 1s", ""], |end| {
        let server = Server::with(|options| {
            options.tables.clear();
            options.faults = crate::support::faults("--capacity 4000");
        });
        let folder = with_scenario(SHOP);
        let flags = "--backfill 2m --max-in-flight 16KB";
        let mut running = feed(&folder, &server, flags).flags(end).spawn();
        running.wait_until("a part of the history is stored", |_| server.counters().rows > 1000);
        running.signal(nix::sys::signal::Signal::SIGINT);
        assert_eq!(running.finish().exits(130).rows("sent"), 0);
        feed(&folder, &server, flags).flags("--duration 1s").run().exits(0);
        assert_eq!(assert_no_gap(&server), 0);
    });
}

#[cfg(unix)]
#[test]
fn a_first_stop_waits_for_the_last_acks_of_a_backfill() {
    let server = Server::with(|options| {
        options.tables.clear();
        options.ack_delay = std::time::Duration::from_secs(3);
    });
    let folder = with_scenario(SHOP);
    let mut running = feed(&folder, &server, "--backfill 2m").spawn();
    running.wait_until("the first rows arrive", |_| server.counters().rows > 0);
    std::thread::sleep(std::time::Duration::from_millis(500));
    running.signal(nix::sys::signal::Signal::SIGINT);
    let run = running.finish().exits(130);
    assert_eq!(run.figure("/backfill/rows/acked"), server.counters().rows as f64, "{}", run.output());
}

#[test]
fn a_replay_and_a_table_at_max_go_on_too() {
    let folder = with_scenario(
        "namespace: main.default
columns: [{name: id, type: long, sequence: {start: 1}}]
tables:
  replayed: {input_file: in.jsonl, eps: max, count: 3}
  fast: {eps: max, count: 3}",
    );
    folder.write("in.jsonl", String::from_iter((1..=5).map(|id| format!("{{\"id\":{id}}}\n"))));
    let server = Server::without_tables();
    for _ in 0..3 {
        feed(&folder, &server, "").run().exits(0);
    }
    let ids = |table| Vec::from_iter(stored(&server, &[table])[table].iter().map(|row| int(row, "id")));
    assert_eq!((ids("replayed"), ids("fast")), (Vec::from_iter(1..=5), Vec::from_iter(1..=9)));
}

#[test]
fn a_changed_scenario_says_what_changed_and_continues_where_it_can() {
    let (server, folder) = (Server::without_tables(), with_scenario(SHOP));
    let run = |yaml: &str, flags: &str| {
        feed(folder.write("scenario.yaml", yaml), &server, &format!("{CLOCK} --duration 100ms {flags}")).run()
    };
    run(SHOP, "").exits(0);
    let rows = server.counters().rows;
    run(&SHOP.replace("1..3", "1..4"), "")
        .exits(2)
        .says("table `lines` cannot continue, since its repeat changed");
    run(&SHOP.replace("seed: 5", "seed: 6"), "").exits(2).says("started with the seed 5");
    assert_eq!(server.counters().rows, rows);

    let added = "tables:\n  notes: {for_each: customers, columns: [{name: id, expr: customers.id}]}";
    let changed =
        SHOP.replace("count: 50", "count: 60").replace("[3, 1]", "[1, 1]").replace("tables:", added);
    run(&changed, "")
        .exits(0)
        .says("customers: count")
        .says("orders: columns")
        .says("main.default.notes is new");
    assert!(stored(&server, &["customers", "notes"]).values().all(|rows| rows.len() == 60));

    let (name, text) = scenario_file(&folder);
    folder.write(&name, text.replace(r#""version":1"#, r#""version":2"#));
    run(&changed, "").exits(2).says("upgrade zerobus-feeder");
    folder.write(&name, &text[..text.len() / 2]);
    run(SHOP, "").exits(2).says("is damaged").says("--restart");
    run(SHOP, "--restart").exits(0);
    assert_eq!(stored(&server, &["customers"])["customers"].len(), 110);
}

#[test]
fn the_first_version_of_the_file_still_opens() {
    let (server, folder) = (Server::without_tables(), with_scenario(SHOP));
    feed(&Folder::new().write("scenario.yaml", SHOP).clone(), &server, &format!("{CLOCK} --duration 1s"))
        .run()
        .exits(0);
    let saved = include_str!("../fixtures/scenario-version-1.json").replace("WORKSPACE", server.url());
    folder.write(".zerobus_feeder_scenario_0.json", saved);
    let run = feed(&folder, &server, &format!("{CLOCK} --duration 1s")).run().exits(0);
    assert!(!run.output().contains("Changed"), "{}", run.output());
    assert_eq!(stored(&server, &SHOP_TABLES), generate_shop("--duration 2s"));
}
