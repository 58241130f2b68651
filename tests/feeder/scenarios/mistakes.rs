//! A mistake in a scenario gets its place and its cause before anything is sent.

use super::*;

#[test]
fn each_mistake_is_named_with_its_place() {
    let cases = [
        (
            "references: customers.id",
            "references: custmers.id",
            "table `orders`: there is no table `custmers`; did you mean `customers`?",
        ),
        (
            "references: customers.id",
            "references: customers.idd",
            "column `customer_id`: `references` cannot be used: `customers` has no column `idd`; did you mean `id`?",
        ),
        ("references: customers.id", "references: customers", "must be TABLE.COLUMN"),
        ("references: customers.id", "references: lines.id", "cycle: `lines` needs `orders` needs `lines`"),
        (
            "references: lines.id",
            "references: orders.id",
            "would repeat `order_id`; to pick another row, add `as: NAME`",
        ),
        ("for_each: orders", "for_each: order", "table `lines`: there is no table `order`"),
        (
            "for_each: orders",
            "for_eachh: orders",
            "scenario.yaml, line 9: unknown key `for_eachh`; did you mean `for_each`?",
        ),
        (
            "expr: orders.id",
            "expr: returns.id",
            "`returns` is no column here, nor a table that this one references or follows",
        ),
        ("expr: orders.id", "expr: order_id + 1", "cycle: `order_id` needs `order_id`"),
        ("expr: orders.id", "type: long, expr: order_id + 1", "cycle: `order_id` needs `order_id`"),
        (
            "expr: orders.id",
            "type: date, expr: orders.id",
            "table `lines`: column `order_id`: `expr` cannot be used",
        ),
        ("expr: orders.id", "expr: md5(orders.id)", "date_trunc"),
        (
            "expr: orders.id",
            "expr: round(orders.id, 2)",
            "inside { } a comma ends `expr`; put its value in quotes",
        ),
        ("expr: orders.id", "expr: orders.id, min: 3, drift: {}", "`drift` has no effect"),
        (
            "where: orders.state = 'paid'",
            "where: orders.state",
            "table `lines`: `where`: it must be true or false",
        ),
        ("after: 0s..1500ms", "after: 2h..1h", "`after` as one value or a rising range"),
        ("repeat: 1..3", "repeat: 1..3000", "`repeat` must end at 1 to 1000"),
        ("repeat: 1..3", "eps: 3", "`eps` has no effect, since its rows follow"),
        ("count: 50", "eps: max", "the rows of `customers`, so that table needs a rate in rows"),
        ("count: 50", "eps: 1\n    backfill: 1s", "its history is longer than that of `customers`"),
        ("count: 50", "input_file: scenario.yaml", "table `customers`: only generated rows"),
        ("count: 50", "client_id: abc", "client_id holds for all tables"),
        ("    eps: 10\n", "    count: 10\n", "it is filled once before `lines` has any row"),
        ("low: 0.5", "low: 5", "line 5: traffic: expected `low` from 0 to 1"),
        ("low: 0.5", "time_zone: berlin", "a time zone such as Europe/Berlin"),
        ("table: orders", "table: lines", "incident `rush`: `rate` needs a table that has a rate"),
        ("table: orders, rate: 3, set: {state:", "table: customers, set: {name:", "its table is filled once"),
        ("where: orders.state", "where: state", "did you mean `orders.state`?"),
        (
            "{name: order_id, expr: orders.id}",
            "{name: order_id, type: int, min: 1, max: 300, unique: true}",
            "table `lines`: column `order_id` is `unique` and has 300 values, too few",
        ),
        ("at: -4s", "key: q", "incident `rush`: expected `key` to be one letter other than q"),
        ("for: 2s", "four: 2s", "unknown key `four`; did you mean `for`?"),
        (
            "set: {state:",
            "set: {stat:",
            "`incidents.rush.set`: there is no column `stat`; did you mean `state`?",
        ),
        (
            "{choices: [open]}",
            "{weights: [1]}",
            "column `state`: `incidents.rush.set.weights` must be a list of 2",
        ),
        ("seed: 5", "seed: 5\nshard: 0/2", "shards must agree on when the live part starts"),
    ];
    let server = Server::without_tables();
    each(cases.chunks(8), |cases| {
        for (right, wrong, message) in cases {
            assert!(SHOP.contains(right), "{right}");
            feed(&with_scenario(&SHOP.replace(right, wrong)), &server, "--duration 1s")
                .run()
                .exits(2)
                .says(message);
        }
    });
    assert_eq!(server.counters().requests, 0);
}

#[test]
fn a_wrong_delay_is_the_only_mistake_that_it_causes() {
    let folder = with_scenario(&SHOP.replace("after: 0s..1500ms", "after: 2h..1h"));
    let run = folder.feeder("generate --config scenario.yaml --output out").run().exits(2);
    assert!(!run.output().contains("`expr`") && !run.output().contains("`where`"), "{}", run.output());
}

#[test]
fn what_is_allowed_but_seldom_meant_gets_a_warning() {
    for (right, odd, warning) in [
        ("at: -4s", "at: -1h", "incident `rush` is over before the history begins"),
        (
            "expr: orders.id",
            "references: orders.id",
            "for the one that it follows, write `expr: orders.COLUMN`",
        ),
    ] {
        let folder = with_scenario(&SHOP.replace(right, odd));
        folder.feeder("generate --config scenario.yaml --output out").run().exits(0).says(warning);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let tables = |count: usize, entry: &dyn Fn(usize) -> String| {
        let entries = (1..count).map(|index| format!("  t{index}: {{{}}}\n", entry(index)));
        format!(
            "columns: [{{name: a, type: int}}]\ntables:\n  t0: {{count: 1}}\n{}",
            String::from_iter(entries)
        )
    };
    let chain =
        String::from_iter((0..60).map(|index| format!("  - {{name: c{index}, expr: c{}}}\n", index + 1)));
    let aliases = String::from_iter(
        (1..9).map(|it| format!("  - &a{it} [{}]\n", vec![format!("*a{}", it - 1); 9].join(","))),
    );
    for (yaml, message) in [
        (tables(101, &|_| "count: 1".into()), "more tables than the limit of 100"),
        (tables(11, &|it| format!("for_each: t{}", it - 1)), "a chain of more than 10 tables"),
        (tables(3, &|it| format!("for_each: t{}, repeat: 40", it - 1)), "multiply to more than 1000"),
        (format!("columns:\n{chain}  - {{name: c60, type: int}}"), "a chain of more than 40"),
        (format!("columns:\n  - &a0 {}\n{aliases}", "x".repeat(1 << 20)), "the limit of 64 MiB"),
    ] {
        with_scenario(&yaml)
            .feeder("generate --config scenario.yaml --output out")
            .run()
            .exits(2)
            .says(message);
    }
}

#[test]
fn the_commands_for_one_table_refuse_several() {
    for command in ["compare", "find-max"] {
        Folder::new()
            .feeder(&format!("{command} --local --preset fleet"))
            .run()
            .exits(2)
            .says("takes one table");
    }
}
