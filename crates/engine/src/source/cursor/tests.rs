//! Holds cursors to a plain count through every number, for random scenarios.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::samples::{START, chain, generators, rows_before, steady};
use super::*;
use crate::load::{Arrivals, Follows, IncidentPlan, RatePlan, ScenarioPlan, Stage, Traffic};

const SECOND: i64 = 1_000_000;

fn root_rows(scenario: &Scenario, end: i64) -> Vec<Position> {
    rows_before(&generators(scenario)[0], Shard::default(), Position::START, end)
}

fn roots() -> impl Strategy<Value = RatePlan> {
    let stage = (1..20_u64, prop_oneof![Just(0.0), 0.5..9.0], 0.0..9.0)
        .prop_map(|(seconds, from, to)| Stage { duration: Duration::from_secs(seconds), from, to });
    let options = (0..30_u64, any::<bool>(), any::<bool>(), proptest::option::of(1..90_u64));
    (proptest::collection::vec(stage, 1..4), options).prop_map(
        |(stages, (backfill, has_traffic, is_random, count))| RatePlan {
            stages,
            duration: None,
            count,
            backfill: Duration::from_secs(backfill),
            traffic: has_traffic.then(|| traffic(0.3)),
            arrivals: if is_random { Arrivals::Poisson } else { Arrivals::Even },
        },
    )
}

fn traffic(noise: f64) -> Traffic {
    Traffic {
        peak: "15:00:00".parse().unwrap(),
        low: 0.2,
        weekend: 0.5,
        noise,
        time_zone: crate::load::TimeZone::named("Asia/Kolkata").unwrap(),
    }
}

fn followers() -> impl Strategy<Value = Vec<Follows>> {
    let follower = (0..3_i64, 0..9_i64, 0..3_u64, 0..3_u64);
    proptest::collection::vec(follower, 1..4).prop_map(|all| {
        let follows = |(parent, (after, spread, min, more)): (usize, (i64, i64, u64, u64))| Follows {
            parent,
            after: after * SECOND..=(after + spread / 2) * SECOND,
            repeat: min..=(min + more).max(1),
            duration: None,
        };
        all.into_iter().enumerate().map(follows).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_row_comes_once_and_in_order_from_any_place_and_over_any_shards(
        root in roots(), followers in followers(), shards in 2..5_u64, place in 0.0..1.0,
    ) {
        let scenario = Scenario::new(chain(root, followers.clone()), None, 0);
        let (timing, end) = (scenario.latest_timing(), START + 200 * SECOND);
        for (table, generator) in generators(&scenario).iter().enumerate() {
            let numbers = (0..1000 * timing.numbers_per_root_row(table)).filter(|it| timing.is_within_repeat(table, *it));
            let all = numbers.map(|number| Position { time: timing.time_of(table, number), number });
            let mut all = Vec::from_iter(all.filter(|row| row.time < end));
            generator.retain_existing(&mut all, &timing);
            all.sort();
            prop_assert_eq!(&rows_before(generator, Shard::default(), Position::START, end), &all);

            let shard = |index| rows_before(generator, Shard { index, count: shards }, Position::START, end);
            let mut together = Vec::from_iter((0..shards).flat_map(shard));
            together.sort();
            prop_assert_eq!(&together, &all);

            let sent = (place * all.len() as f64) as usize;
            if let Some(last) = all.get(sent) {
                prop_assert_eq!(rows_before(generator, Shard::default(), last.next(), end), &all[sent + 1..]);
            }
            for (row, follows) in all.iter().filter_map(|row| Some((row, followers.get(table.checked_sub(1)?)?))) {
                let parent_time = timing.time_of(table - 1, row.number / follows.repeat.end());
                prop_assert!(follows.after.contains(&(row.time - parent_time)));
            }
        }
    }

    #[test]
    fn the_rows_by_a_time_are_counted_exactly(root in roots(), seconds in -40.0..70.0) {
        let scenario = Scenario::new(chain(root, Vec::new()), None, 0);
        let (rows, timing) = (root_rows(&scenario, START + 200 * SECOND), scenario.latest_timing());
        for time in rows.iter().flat_map(|row| [row.time - 1, row.time]).chain([START + (seconds * 1e6) as i64]) {
            prop_assert_eq!(timing.numbers_by(0, time), rows.partition_point(|row| row.time <= time) as u64);
        }
    }

    #[test]
    fn a_later_run_keeps_the_times_of_all_rows_that_were_due(root in roots(), stop in 0..40_i64, rate in 0.5..20.0) {
        let first = Scenario::new(chain(root.clone(), Vec::new()), None, 0);
        let history = first.latest_timing().history_until(START + stop * SECOND);
        prop_assert!(history.is_sound());
        let (sent, end) = (root_rows(&first, history.end), history.end);
        let plan = chain(RatePlan { arrivals: root.arrivals, ..steady(rate, None) }, Vec::new());
        let second = Scenario::new(ScenarioPlan { fixed_start: None, ..plan }, Some(history), START + 500 * SECOND);
        let all = root_rows(&second, START + 600 * SECOND);
        prop_assert_eq!(&all[..sent.len()], &sent);
        prop_assert!(all[sent.len()].time >= end - 1);
    }
}

#[test]
fn traffic_peaks_at_its_local_hour_and_never_exceeds_the_rate() {
    let hourly = |noise| {
        let root = RatePlan { traffic: Some(traffic(noise)), ..steady(10.0, None) };
        let timing = Scenario::new(chain(root, Vec::new()), None, 0).timing(START + 8 * 86_400 * SECOND);
        let rows_by = move |hour: i64| timing.numbers_by(0, START + hour * 3600 * SECOND) as f64;
        Vec::from_iter((0..7 * 24).map(|hour| (rows_by(hour + 1) - rows_by(hour)) / 36_000.0))
    };
    let (calm, noisy) = (hourly(0.0), hourly(0.3));
    // 15:00 in India is 09:30 in UTC.
    for (hour, share) in [(9, 1.0), (21, 0.2), (15, 0.6), (5 * 24 + 9, 0.5)] {
        assert!((calm[hour] - share).abs() < 0.005, "{} in hour {hour}", calm[hour]);
    }
    let shares = Vec::from_iter(noisy.iter().zip(&calm).map(|(noisy, calm)| noisy / calm));
    assert!(shares.iter().all(|share| (0.7..=1.0).contains(share)));
    assert!(shares.iter().any(|share| *share < 0.8) && shares.iter().any(|share| *share > 0.9));
}

#[tokio::test(start_paused = true)]
async fn keys_change_only_the_rows_that_are_not_due_yet() {
    let length = Duration::from_secs(2);
    let incident =
        IncidentPlan { name: "rush".into(), table: 0, key: Some('r'), at: None, length, rate: 3.0 };
    let plan = ScenarioPlan { incidents: vec![incident], ..chain(steady(10.0, None), Vec::new()) };
    let scenario = Scenario::new(plan, None, 0);
    scenario.go_live(tokio::time::Instant::now(), 0);
    let keys: [&dyn Fn(); 6] = [
        &|| scenario.scale_rate(2.0),
        &|| scenario.toggle_pause(),
        &|| scenario.toggle_pause(),
        &|| scenario.toggle_incident("rush"),
        &|| scenario.toggle_incident("rush"),
        &|| scenario.toggle_incident("rush"),
    ];
    for key in keys {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let due = root_rows(&scenario, scenario.now() + 1);
        key();
        assert_eq!(root_rows(&scenario, scenario.now() + 1), due);
    }
    let rows = root_rows(&scenario, START + 10 * SECOND);
    let in_second =
        |second| rows.iter().filter(|row| (row.time - START - 1000).div_euclid(SECOND) == second).count();
    assert_eq!(Vec::from_iter((0..9).map(in_second)), [10, 20, 0, 20, 60, 20, 60, 60, 20]);
}
