//! What stands for names, addresses and ids: a `format`, unless that would change the rows' size or give real ones.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use serde_json::{Value, json};
use zerobus_feeder_schema::Schema;

use super::patterns::{Counted, bytes, weight};
use crate::source::{Generate, Generator, Rows};

/// How many of a format's values are tried. That finds all the names that it has.
const TRIED_VALUES: usize = 30_000;
const MAX_MADE_UP: usize = 100;
const MAIL_HOST: &str = "@example.com";

/// The options for values of this format. Theirs are up to `spare_bytes` longer or shorter, all taken together.
pub fn options(format: &str, values: &Counted, spare_bytes: f64) -> Option<Value> {
    if matches!(format, "uuid" | "mac" | "ipv4" | "ipv6") {
        return Some(json!({"format": format}));
    }
    let column = json!([{"name": "tried", "type": "string", "format": format}]);
    let schema = Schema::from_json(&column.to_string()).ok()?;
    let batch = Generator::new(&schema, 0).generate(&Rows::stepped(0, 1, vec![0; TRIED_VALUES]));
    let tried = batch.column(0).as_string::<i64>();

    let count = weight(values) as f64;
    let length = bytes(values) as f64 / count;
    let length_off = length - tried.value_data().len() as f64 / TRIED_VALUES as f64;
    if length_off.abs() > (spare_bytes / count).max(1.0) {
        let mailbox = "?".repeat((length.round() as usize).saturating_sub(MAIL_HOST.len()).max(4));
        let mail = json!({"pattern": mailbox + MAIL_HOST, "alphabet": String::from_iter('a'..='z')});
        return (format == "email").then_some(mail);
    }
    let mut taken: HashSet<&str> = values.iter().map(|it| it.0).collect();
    if !tried.iter().flatten().any(|it| taken.contains(it)) {
        return Some(json!({"format": format}));
    }
    let unseen = tried.iter().flatten().filter(|it| taken.insert(it));
    let made_up = Vec::from_iter(unseen.take(values.len().min(MAX_MADE_UP)));
    let comment = format!("made up, since the format {format} also gives values that are in the sample");
    (!made_up.is_empty()).then(|| json!({"comment": comment, "choices": made_up}))
}
