//! `mix`: several ways to draw a value, each with a weight.

use serde_json::Value;

use super::options::Options;
use crate::Draw;

const MAX_PARTS: usize = 200;

/// `read_part` reads the options of one part, and reports those that are left over.
pub fn read(options: &mut Options, read_part: impl Fn(Options) -> Draw) -> Option<Draw> {
    let expected = format!(r#"a list of 1 to {MAX_PARTS} objects such as {{"pattern": "?-#", "weight": 3}}"#);
    let written = options.get("mix", &expected, |value| {
        let parts = value.as_array().filter(|parts| (1..=MAX_PARTS).contains(&parts.len()))?;
        parts.iter().map(Value::as_object).collect::<Option<Vec<_>>>()
    })?;
    let (mut parts, mut weights) = (Vec::new(), Vec::new());
    for (index, written) in written.into_iter().enumerate() {
        let mut options = options.within(&format!("mix.{}", index + 1), written);
        weights.push(options.not_negative("weight").unwrap_or(1.0));
        if options.has("of") {
            options.report("of", "cannot hold in a `mix`; remove it");
        }
        parts.push(read_part(options));
    }
    if !weights.iter().sum::<f64>().is_normal() {
        options.report("mix", "needs weights that add up to a finite number above 0");
    }
    Some(Draw::Mix { parts, weights })
}
