//! Seeded samples, made without the feeder's own generator.

use chrono::{DateTime, SecondsFormat};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

struct Dice(StdRng);

impl Dice {
    fn below(&mut self, end: u64) -> u64 {
        self.0.random_range(0..end)
    }

    fn normal(&mut self, mean: f64, stddev: f64) -> f64 {
        ((mean + stddev * self.0.sample::<f64, _>(StandardNormal)) * 100.0).round() / 100.0
    }

    fn log_normal(&mut self, median: f64, sigma: f64) -> u64 {
        (median * self.normal(0.0, sigma).exp()) as u64
    }

    /// From 0 to below `end`, the lower ones far more often.
    fn skewed(&mut self, end: usize) -> usize {
        ((end + 1) as f64).powf(self.0.random()) as usize - 1
    }

    fn pick<'a>(&mut self, texts: &[&'a str]) -> &'a str {
        texts[self.skewed(texts.len())]
    }

    fn word(&mut self, length: u64) -> String {
        (0..length).map(|_| char::from(b'a' + self.below(26) as u8)).collect()
    }

    fn name(&mut self) -> String {
        let length = 4 + self.below(5);
        self.word(1).to_uppercase() + &self.word(length)
    }
}

fn rows(count: usize, mut row: impl FnMut(&mut Dice, u64) -> Value) -> Vec<Value> {
    let mut dice = Dice(StdRng::seed_from_u64(16));
    (0..count as u64).map(|number| row(&mut dice, number)).collect()
}

fn time(seconds: u64) -> String {
    let time = DateTime::from_timestamp_millis(1_750_000_000_123 + 1000 * seconds as i64).unwrap();
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// Requests to a web service.
pub fn skewed(count: usize) -> Vec<Value> {
    let users =
        rows(3000, |dice, _| json!(format!("{}.{}@corp.test", dice.name(), dice.name()).to_lowercase()));
    rows(count, |dice, number| {
        let (words, status) = (2 + dice.log_normal(6.0, 0.9), [200, 304, 404, 500][dice.skewed(4)]);
        let note = Vec::from_iter((0..words).map(|it| dice.word(3 + it % 5))).join(" ");
        json!({
            "id": 500_001 + number,
            "at": time(number),
            "request_id": format!("req_{:016x}", dice.below(u64::MAX)),
            "email": users[dice.skewed(users.len())],
            "client_ip": format!("10.{}.{}.{}", dice.below(256), dice.below(256), dice.below(256)),
            "method": dice.pick(&["GET", "POST", "PUT", "DELETE"]),
            "path": format!("/api/v1/{}/{}", dice.pick(&["orders", "carts", "invoices"]), 1_000_000_000 + dice.below(1 << 32)),
            "status": status,
            "bytes": dice.log_normal(2000.0, 2.0),
            "retries": if dice.below(10) < 7 { 0 } else { dice.log_normal(8.0, 1.2) },
            "cached": dice.below(10) == 0,
            "note": (dice.below(10) < 6).then_some(note),
        })
    })
}

/// Readings of machines.
pub fn multi_modal(count: usize) -> Vec<Value> {
    rows(count, |dice, number| {
        let state = dice.pick(&["running", "idle", "fault"]);
        let (celsius, is_slow) = (if state == "fault" { 95.0 } else { 21.0 }, dice.below(3) == 0);
        let (volts, code) = ([12.0, 24.0, 230.0][dice.below(3) as usize], 500 + dice.below(4));
        json!({
            "at": time(number),
            "received_at": time(number + if dice.below(5) == 0 { 3600 + dice.below(600) } else { dice.below(5) }),
            "serial": match dice.below(3) {
                0 => format!("{}-{:08}", dice.word(2).to_uppercase(), dice.below(100_000_000)),
                _ => format!("SN/{:06}/{:06}", dice.below(1_000_000), dice.below(1_000_000)),
            },
            "state": state,
            "celsius": dice.normal(celsius, 3.0),
            "error_code": (state == "fault").then_some(code),
            "latency": if is_slow { dice.normal(300.0, 25.0) } else { dice.normal(10.0, 2.0) },
            "volts": dice.normal(volts, 0.5),
        })
    })
}

/// Orders, which are shipped and then delivered.
pub fn nested(count: usize) -> Vec<Value> {
    rows(count, |dice, number| {
        let item = |dice: &mut Dice| {
            let sku = format!("{}-{:07}", dice.word(3).to_uppercase(), dice.below(10_000_000));
            json!({"sku": sku, "quantity": 1 + dice.skewed(6), "price": dice.log_normal(2500.0, 0.8) as f64 / 100.0})
        };
        let shipped = (dice.below(10) < 9).then(|| number + 3600 + dice.below(200_000));
        let delivered = shipped.filter(|_| dice.below(10) < 9).map(|it| it + 60 + dice.below(100_000));
        json!({
            "order_id": format!("ORD-{:07}", 1 + number),
            "at": time(number),
            "shipped_at": shipped.map(time),
            "delivered_at": delivered.map(time),
            "customer": {
                "name": format!("{} {}", dice.name(), dice.name()),
                "phone": (dice.below(5) > 0).then(|| format!("+49 30 {:08}", dice.below(100_000_000))),
                "address": {
                    "street": format!("{} {} Road", 1 + dice.below(300), dice.name()),
                    "city": dice.pick(&["Berlin", "Bad Homburg", "Köln", "Ulm"]),
                },
            },
            "items": Vec::from_iter((0..=dice.skewed(8)).map(|_| item(dice))),
            "tags": Vec::from_iter((0..dice.skewed(5)).map(|_| dice.pick(&["gift", "express", "bulk"]))),
        })
    })
}

/// Rows in which a few people are in every column, and what must not get out of them.
pub fn personal(count: usize) -> (Vec<Value>, Vec<&'static str>) {
    let names = ["Zbigniew Wrzesniak", "Oluwaseun Adeyemi", "Thandiwe Mkhize"];
    let logins = ["zwrzesniak", "oadeyemi", "tmkhize"];
    let mails = ["quillfeather@corp.test", "brightwater@corp.test"];
    let addresses = ["203.0.113.77", "198.51.100.23"];
    let phones = ["+44 7700 900461", "+44 7700 900872"];
    let tokens = ["k7f3q9x2m4v8b1n6", "p2w8e4r6t1y9u3i5"];
    let streets = ["14 Quenington Lane", "9 Thistlewood Road"];
    let rows = rows(count, |dice, number| {
        let mut settings =
            json!({"theme": dice.pick(&["dark", "light"]), dice.pick(&mails): 1, dice.pick(&logins): 2});
        if number == 7 {
            settings["onlyonekey"] = json!("onlyonevalue");
        }
        let account = [48_213_977, 91_550_342][dice.skewed(2)];
        json!({
            "a": dice.pick(&names), "b": dice.pick(&mails), "c": dice.pick(&addresses),
            "d": dice.pick(&phones), "e": dice.pick(&tokens), "f": dice.pick(&streets),
            "username": dice.pick(&logins),
            "password": "correcthorse",
            "plan": if number == 3 { "onlyoneplan" } else { dice.pick(&["free", "enterprise"]) },
            "payment": dice.pick(&["Cash", "Credit Card"]),
            "message": format!("ticket {number:04} approved by {}", dice.pick(&["vexley", "yarrowby"])),
            "path": format!("/files/{}/{number:05}", dice.pick(&logins)),
            "log": format!("sent {number:04} to {}", dice.pick(&mails)),
            "repeated": if number == 5 { vec!["onlyonerow"; 40] } else { vec!["usual"] },
            "account_id": account,
            "salary": if number == 9 { 9_876_543 } else { 40_000 + dice.below(30_000) },
            "settings": settings,
            "any": if number == 0 { json!(1) } else { settings.clone() },
        })
    });
    let others = "Wrzesniak Adeyemi Mkhize quillfeather brightwater corp.test corp_test 900461 900872 Quenington \
        Thistlewood correcthorse onlyone vexley yarrowby 48213977 91550342 9876543";
    (rows, [&addresses[..], &tokens].concat().into_iter().chain(others.split(' ')).collect())
}
