//! The language of `--check`: a metric, a comparison and a limit.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text;
use crate::units::parse;

/// Something that must hold for a run to pass, such as `p99<500ms`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Check {
    text: String,
    pub(super) metric: Metric,
    pub(super) operator: Operator,
    pub(super) limit: Limit,
}

/// How a check fared. `value` and `limit` are in the unit of the report's own figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CheckResult {
    pub check: Check,
    pub value: Option<f64>,
    pub passed: bool,
    /// It was not checked, so it has neither passed nor failed the run.
    #[serde(default)]
    pub skipped: bool,
    pub limit: Option<f64>,
    /// The measurement in words, or why there is none.
    pub measured: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Metric {
    Latency(Timing, Statistic),
    Eps,
    Count(Count),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Count {
    Missed,
    Lost,
    Resent,
    Invalid,
    Errors,
    Reconnects,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Timing {
    /// Ack latency stands in when the run has no schedule.
    Scheduled,
    Ack,
    Table,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Statistic {
    /// The latency within which this share of the rows lies: above 0, and 1 for the maximum.
    Quantile(f64),
    Mean,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Under,
    AtMost,
    Exactly,
    AtLeast,
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Limit {
    /// In the unit of the report's own figure: milliseconds (the table: seconds), rows a second or a count.
    Amount(f64),
    /// Percent of the target rate, or of the rows.
    Share(f64),
    /// Percent above or below the baseline's figure.
    Change(f64),
}

const TIMINGS: [(&str, Timing); 3] =
    [("ack.", Timing::Ack), ("table.", Timing::Table), ("", Timing::Scheduled)];
/// Any other percentile is read from its digits. Those that are listed here can also be suggested.
const STATISTICS: [(&str, Statistic); 6] = [
    ("p50", Statistic::Quantile(0.5)),
    ("p95", Statistic::Quantile(0.95)),
    ("p99", Statistic::Quantile(0.99)),
    ("p999", Statistic::Quantile(0.999)),
    ("max", Statistic::Quantile(1.0)),
    ("mean", Statistic::Mean),
];
const OTHER_METRICS: [(&str, Metric); 7] = [
    ("eps", Metric::Eps),
    ("missed", Metric::Count(Count::Missed)),
    ("lost", Metric::Count(Count::Lost)),
    ("resent", Metric::Count(Count::Resent)),
    ("invalid", Metric::Count(Count::Invalid)),
    ("errors", Metric::Count(Count::Errors)),
    ("reconnects", Metric::Count(Count::Reconnects)),
];
/// Longer signs first, so that `<=` is not read as `<`.
const OPERATORS: [(&str, Operator); 6] = [
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("==", Operator::Exactly),
    ("<", Operator::Under),
    (">", Operator::Over),
    ("=", Operator::Exactly),
];

impl Check {
    /// Whether it compares with `--baseline`.
    pub fn needs_baseline(&self) -> bool {
        matches!(self.limit, Limit::Change(_))
    }

    /// Whether it takes a SQL query on the table.
    pub fn needs_table(&self) -> bool {
        matches!(self.metric, Metric::Latency(Timing::Table, _))
    }

    /// Whether it is measured against the schedule, which `--eps max` does not have.
    pub fn needs_target_rate(&self) -> bool {
        matches!((self.metric, self.limit), (Metric::Eps, Limit::Share(_)))
    }
}

impl Operator {
    /// Whether `value` breaks an upper limit, as any higher value then does too.
    pub(super) fn is_exceeded(self, value: f64, limit: f64) -> bool {
        match self {
            Self::Under => value >= limit,
            Self::AtMost | Self::Exactly => value > limit,
            Self::AtLeast | Self::Over => false,
        }
    }

    pub(super) fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Self::Under => value < limit,
            Self::AtMost => value <= limit,
            Self::Exactly => value == limit,
            Self::AtLeast => value >= limit,
            Self::Over => value > limit,
        }
    }
}

impl FromStr for Check {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        read(typed).map_err(|reason| format!("check `{}`: {reason}", text::excerpt(typed, 60)))
    }
}

fn read(typed: &str) -> Result<Check, String> {
    let text: String = typed.split_whitespace().collect();
    let (name, rest) = text.split_at(text.find(['<', '>', '=']).unwrap_or(text.len()));
    let (operator, limit) = OPERATORS
        .iter()
        .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?)))
        .ok_or("expected a metric, a comparison and a limit, in quotes for the shell: 'p99<500ms'")?;
    let metric = metric(name)?;
    Ok(Check { metric, operator, limit: read_limit(metric, limit)?, text })
}

fn metric(name: &str) -> Result<Metric, String> {
    let name = name.to_ascii_lowercase();
    let latencies = TIMINGS.iter().flat_map(|(prefix, timing)| {
        STATISTICS.map(|(name, statistic)| (format!("{prefix}{name}"), Metric::Latency(*timing, statistic)))
    });
    let known =
        Vec::from_iter(latencies.chain(OTHER_METRICS.map(|(name, metric)| (name.to_owned(), metric))));
    if let Some((_, metric)) = known.iter().find(|(known, _)| *known == name) {
        return Ok(*metric);
    }
    let percentile = TIMINGS.iter().find_map(|(prefix, timing)| {
        // Read as one number, since 99.9 divided by 100 is not quite 0.999.
        let share: f64 = format!("{}e-2", name.strip_prefix(prefix)?.strip_prefix('p')?).parse().ok()?;
        Some((*timing, share))
    });
    match percentile {
        Some((timing, share)) if share > 0.0 && share <= 1.0 => {
            Ok(Metric::Latency(timing, Statistic::Quantile(share)))
        }
        Some(_) => Err("a percentile is above 0 and at most 100, such as p90 or p99.99".into()),
        None => {
            let suggestion = text::closest(&name, known.iter().map(|(name, _)| name.as_str()))
                .map(|near| format!("did you mean `{near}`? "))
                .unwrap_or_default();
            Err(format!(
                "unknown metric; {suggestion}There are percentiles such as p90 and p99.9, mean and max (alone, or \
                 after `ack.` or `table.`), and {}",
                OTHER_METRICS.map(|(name, _)| name).join(", ")
            ))
        }
    }
}

fn read_limit(metric: Metric, limit: &str) -> Result<Limit, String> {
    let is_latency = matches!(metric, Metric::Latency(..));
    if let Some(percent) = limit.strip_suffix('%') {
        let number = percent.parse().ok().filter(|number: &f64| number.is_finite());
        let number = number.ok_or("expected a number before the %")?;
        return match (percent.starts_with(['+', '-']), metric) {
            (true, Metric::Count(Count::Missed | Count::Lost)) => {
                Err("lost and missed rows are not compared with a baseline; leave out the sign".into())
            }
            (true, _) => Ok(Limit::Change(number)),
            (false, Metric::Count(Count::Errors | Count::Reconnects)) => Err(
                "these are not rows, and so are no share of them: write a count such as 10, or +20% to compare \
                 with a baseline"
                    .into(),
            ),
            (false, _) if is_latency => {
                Err("write a time such as 500ms, or +20% to compare with a baseline".into())
            }
            (false, _) => Ok(Limit::Share(number)),
        };
    }
    if !is_latency {
        let amount = parse::number(limit).map_err(|_| "expected a limit such as 0, 50k or 1%")?;
        return Ok(Limit::Amount(amount));
    }
    // Elsewhere a bare number is seconds, but `p99<500` read that way would let nearly any run pass.
    if parse::number(limit).is_ok() && !limit.ends_with(char::is_alphabetic) {
        return Err(format!("give the limit a unit: {limit}ms or {limit}s"));
    }
    let time = parse::duration(limit).map_err(|_| "expected a time such as 500ms or 2s")?;
    let in_seconds = matches!(metric, Metric::Latency(Timing::Table, _));
    Ok(Limit::Amount(time.as_nanos() as f64 / if in_seconds { 1e9 } else { 1e6 }))
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl TryFrom<String> for Check {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Check> for String {
    fn from(check: Check) -> Self {
        check.text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_kind_of_limit_is_read() {
        use Operator::*;
        let p99 = |timing| Metric::Latency(timing, Statistic::Quantile(0.99));
        let scheduled = |share| Metric::Latency(Timing::Scheduled, Statistic::Quantile(share));
        for (typed, expected) in [
            ("p99<500ms", (p99(Timing::Scheduled), Under, Limit::Amount(500.0))),
            (" ACK.P99 <= 1.5 s ", (p99(Timing::Ack), AtMost, Limit::Amount(1500.0))),
            ("table.p99<+20%", (p99(Timing::Table), Under, Limit::Change(20.0))),
            ("eps>=99%", (Metric::Eps, AtLeast, Limit::Share(99.0))),
            ("eps>-5%", (Metric::Eps, Over, Limit::Change(-5.0))),
            (
                "table.max<1m",
                (Metric::Latency(Timing::Table, Statistic::Quantile(1.0)), Under, Limit::Amount(60.0)),
            ),
            ("eps>50k", (Metric::Eps, Over, Limit::Amount(50_000.0))),
            ("lost=0", (Metric::Count(Count::Lost), Exactly, Limit::Amount(0.0))),
            ("p99.9<1s", (scheduled(0.999), Under, Limit::Amount(1000.0))),
            ("p999<1s", (scheduled(0.999), Under, Limit::Amount(1000.0))),
            ("p5<1s", (scheduled(0.05), Under, Limit::Amount(1000.0))),
            ("ack.mean<1s", (Metric::Latency(Timing::Ack, Statistic::Mean), Under, Limit::Amount(1000.0))),
            ("errors<=+10%", (Metric::Count(Count::Errors), AtMost, Limit::Change(10.0))),
        ] {
            let check: Check = typed.parse().unwrap();
            assert_eq!((check.metric, check.operator, check.limit), expected, "{typed}");
        }
    }

    #[test]
    fn a_check_that_could_be_misread_is_refused_with_the_fix() {
        for (typed, fix) in [
            ("mised<1", "did you mean `missed`?"),
            ("tabel.p99<1s", "did you mean `table.p99`?"),
            ("p9999<1s", "p99.99"),
            ("p0<1s", "above 0"),
            ("pinf<1s", "unknown metric"),
            ("errors<1%", "write a count"),
            ("p99", "in quotes for the shell"),
            ("p99<500", "500ms or 500s"),
            ("p99<20%", "+20% to compare with a baseline"),
            ("p99<1s,lost<1", "expected a time"),
            ("lost<+5%", "leave out the sign"),
            ("lost<inf", "expected a limit"),
            ("eps>NaN%", "expected a number"),
        ] {
            let message = typed.parse::<Check>().unwrap_err();
            assert!(message.contains(fix), "{typed}: {message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_refused_or_reads_back_the_same(
            typed in "(p[0-9.]{1,5}|ack.max|mean|eps|lost|errors|\\PC{0,3}) ?[<>=]{0,2}[+-]?[0-9.e]{0,22}(%|ms|s|k|y|\\PC)?"
        ) {
            if let Ok(check) = typed.parse::<Check>() {
                prop_assert_eq!(check.to_string().parse(), Ok(check));
            }
        }
    }
}
