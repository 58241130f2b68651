//! The `find-max` command. A busy machine fails steps too, so the simulation is what holds it to the capacity.

use serde_json::Value;

use crate::support::{Folder, Outcome, Server};

fn search(server: &Server, flags: &str) -> Outcome {
    Folder::new().feeder(&format!("find-max {flags} --report report.json")).to(server).run()
}

fn steps(run: &Outcome) -> Vec<Value> {
    run.report()["runs"].as_array().unwrap().clone()
}

#[test]
fn a_deep_buffer_does_not_pass_for_capacity() {
    let server = Server::with_faults("--capacity 100");
    let run = search(&server, "--eps 80 --ceiling 160 --step 1s").exits(0);
    assert!(run.figure("/max_eps") <= 104.0, "{}", run.output());
    let steps = steps(&run);
    let has_failed = |step: &&Value| step["shortfall"].is_string();
    // Only a step that failed twice lowers the result, so it lies just under the lowest of those.
    let failed: Vec<f64> =
        steps.iter().filter(has_failed).map(|step| step["eps"]["target"].as_f64().unwrap()).collect();
    let bound =
        failed.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).reduce(f64::min).unwrap();
    assert!(run.figure("/max_eps") > bound * 0.8, "{}", run.output());
    assert_eq!(
        steps.iter().map(|step| step["rows"]["acked"].as_u64().unwrap()).sum::<u64>(),
        server.counters().rows
    );
    assert_eq!(server.counters().streams, 1);
}

#[test]
fn a_server_that_refuses_all_has_no_highest_rate() {
    let run = search(&Server::with_faults("--reject-after 0"), "--ceiling 1000 --step 1s");
    let run = run.exits(1).says("none found").says("4044");
    assert_eq!(run.report()["max_eps"], Value::Null);
    assert_eq!(steps(&run)[0]["outcome"], "failed");
}

#[test]
fn a_step_that_fails_a_check_does_not_pass() {
    let run = search(&Server::start(), "--eps 100 --ceiling 100 --step 500ms --check p50<1ms")
        .exits(1)
        .says("none found");
    let passed: Vec<_> = steps(&run).iter().map(|step| step["checks"][0]["passed"].as_bool()).collect();
    assert_eq!(passed, [Some(false); 6]);
}

#[test]
fn nothing_is_created_for_a_search_that_is_refused() {
    let (server, folder) = (Server::without_tables(), Folder::new());
    let flags = "find-max --count 5 --profile admin --create-table --preset iot";
    folder.write_admin_profile(&server).feeder(flags).to(&server).run().exits(2).says("--count");
    assert_eq!(server.counters().statements, [""; 0]);
}

#[test]
fn settings_that_would_shape_the_run_otherwise_are_refused() {
    let server = Server::start();
    search(&server, "--duration 1s --check table.p50<9s --warehouse-id x")
        .exits(2)
        .says("--duration")
        .says("table.p50");
    search(&server, "--ceiling max").exits(2).says("bounds the bill");
    assert_eq!(server.counters().rows, 0);
}
