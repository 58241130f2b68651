//! The built-in scenarios tell their stories.

use std::collections::{HashMap, HashSet};

use super::*;

const HOUR: i64 = 3600 * SECOND;

/// A preset with fewer rows in its largest table, as a user would edit it.
fn edited(preset: &str, flags: &str, tables: &[&'static str]) -> Tables {
    let yaml = Folder::new().feeder(&format!("schema --preset {preset} --as yaml")).run().exits(0).stdout;
    let yaml = yaml.replace("count: 200000", "count: 2000").replace("count: 60000", "count: 2000");
    generate(&with_scenario(&yaml), &format!("--config scenario.yaml {flags}"), tables)
}

/// The rows by a column in which no value repeats.
#[track_caller]
fn keyed<'a>(rows: &'a [Value], key: &str) -> HashMap<&'a Value, &'a Value> {
    let keyed = HashMap::from_iter(rows.iter().map(|row| (&row[key], row)));
    assert!(keyed.len() == rows.len() && !rows.is_empty(), "{key}");
    keyed
}

fn cents(row: &Value, column: &str) -> i64 {
    row[column].as_str().unwrap().replace('.', "").parse().unwrap()
}

#[test]
fn in_retail_keys_join_totals_add_up_and_parcels_follow_paid_orders() {
    let names = ["customers", "products", "orders", "order_lines", "shipments", "deliveries"];
    let tables = edited("retail", "--eps 0.05 --backfill 4d", &names);
    let (customers, products) = (keyed(&tables["customers"], "id"), keyed(&tables["products"], "sku"));
    let (orders, shipments) =
        (keyed(&tables["orders"], "order_id"), keyed(&tables["shipments"], "tracking_code"));
    keyed(&tables["customers"], "email");
    let mut totals = HashMap::new();
    for line in &tables["order_lines"] {
        assert_eq!(cents(line, "amount"), cents(products[&line["sku"]], "price") * int(line, "quantity"));
        *totals.entry(&line["order_id"]).or_insert(0) += cents(line, "amount");
    }
    assert!(orders.iter().all(|(id, order)| totals[id] == cents(order, "total")));
    for shipment in shipments.values() {
        let order = orders[&shipment["order_id"]];
        assert_eq!(
            [&order["payment"], &shipment["country"]],
            [&"ok".into(), &customers[&order["customer_id"]]["country"]]
        );
        assert!((2 * HOUR..=48 * HOUR).contains(&(int(shipment, "ship_time") - int(order, "order_time"))));
    }
    for delivery in keyed(&tables["deliveries"], "order_id").values() {
        let delay = int(delivery, "delivery_time") - int(shipments[&delivery["tracking_code"]], "ship_time");
        assert!((12 * HOUR..=72 * HOUR).contains(&delay));
    }
    let failures = |in_outage: bool| {
        let is_hit = |order: &&Value| {
            order["store"] == "S3"
                && (0..HOUR * 3 / 4).contains(&(int(order, "order_time") - CLOCK_MICROS + 48 * HOUR))
        };
        let orders = Vec::from_iter(tables["orders"].iter().filter(|order| is_hit(order) == in_outage));
        100 * orders.iter().filter(|order| order["payment"] == "failed").count() / orders.len()
    };
    assert!(failures(true) > 30 && failures(false) < 3);
}

#[test]
fn in_the_fleet_odometers_only_rise_and_trips_start_where_a_van_stands() {
    let tables = edited("fleet", "--backfill 15m", &["vehicles", "positions", "trips"]);
    let (vehicles, mut last) = (keyed(&tables["vehicles"], "id"), HashMap::new());
    let mut stops = HashSet::new();
    for row in &tables["positions"] {
        assert!(vehicles.contains_key(&row["vehicle_id"]));
        if let Some(before) = last.insert(&row["vehicle_id"], row) {
            assert!(cents(row, "odometer_km") >= cents(before, "odometer_km"));
            assert!(row["energy_kwh"].as_f64() >= before["energy_kwh"].as_f64());
        }
        stops.extend((row["state"] == "stopped").then_some([
            &row["vehicle_id"],
            &row["event_time"],
            &row["gps"]["lat"],
        ]));
    }
    let trips = keyed(&tables["trips"], "trip_id");
    assert!(trips.values().all(|trip| stops.contains(&[
        &trip["vehicle_id"],
        &trip["start_time"],
        &trip["start_lat"]
    ])));
}

#[test]
fn in_saas_clicks_come_in_order_and_the_funnel_narrows() {
    let tables = edited(
        "saas",
        "--eps 0.05 --backfill 10d",
        &["users", "visits", "clicks", "trials", "subscriptions"],
    );
    let (users, visits) = (keyed(&tables["users"], "id"), keyed(&tables["visits"], "visit_id"));
    assert!(visits.values().all(|visit| users[&visit["user_id"]]["account_id"] == visit["account_id"]));
    let mut steps = HashMap::new();
    for click in &tables["clicks"] {
        assert_eq!(steps.insert(&click["visit_id"], int(click, "step")).unwrap_or(0) + 1, int(click, "step"));
        let in_outage = (0..HOUR * 2 / 3).contains(&(int(click, "click_time") - CLOCK_MICROS + 48 * HOUR));
        assert!(click["status"] != 503 || (in_outage && click["region"] == "eu"));
    }
    assert!(tables["clicks"].iter().any(|click| click["status"] == 503));
    let trials = keyed(&tables["trials"], "trial_id");
    assert!(trials.values().all(|trial| visits[&trial["visit_id"]]["saw_pricing"] == true));
    let subscriptions = keyed(&tables["subscriptions"], "trial_id");
    assert!(subscriptions.len() < trials.len() && subscriptions.keys().all(|id| trials.contains_key(id)));
}
