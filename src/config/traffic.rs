//! The `traffic` setting as text: `flat`, or `peak=15:00,low=0.15`. A YAML mapping is rewritten in this form.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use chrono::NaiveTime;

use crate::load::{TimeZone, Traffic};
use crate::schema::json_schema::{Entry, Form, entry};
use crate::text::{closest, excerpt};
use crate::units::parse::{self, expected};

const FLAT: &str = "flat";
pub(super) const KEYS: [Entry; 5] = [
    entry("peak", Form::Number, "The time of day with the full rate; 14:00 by default"),
    entry("low", Form::Probability, "The share of that rate twelve hours later; 0.2 by default"),
    entry("weekend", Form::Number, "The weekend's rate as a multiple of a weekday's"),
    entry("noise", Form::Probability, "How far the rate may dip at random"),
    entry("time_zone", Form::Scalar, "Such as Europe/Berlin; UTC by default"),
];
const DEFAULT_PEAK: NaiveTime = NaiveTime::from_hms_opt(14, 0, 0).unwrap();
const MAX_WEEKEND: f64 = 100.0;

/// `None` is flat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrafficShape(pub Option<Traffic>);

impl FromStr for TrafficShape {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case(FLAT) {
            return Ok(Self(None));
        }
        let mut traffic =
            Traffic { peak: DEFAULT_PEAK, low: 0.2, weekend: 1.0, noise: 0.0, time_zone: TimeZone::UTC };
        for entry in text.split(',') {
            let Some((key, value)) = entry.split_once('=').map(|(key, value)| (key.trim(), value.trim()))
            else {
                bail!(expected("flat, or a shape such as peak=15:00,low=0.15", text));
            };
            let up_to = |max: f64| {
                let number = parse::number(value).ok().filter(|number| *number <= max);
                number.ok_or_else(|| expected(&format!("`{key}` from 0 to {max}"), value))
            };
            match key {
                "peak" => traffic.peak = time_of_day(value)?,
                "low" => traffic.low = up_to(1.0)?,
                "weekend" => traffic.weekend = up_to(MAX_WEEKEND)?,
                "noise" => traffic.noise = up_to(1.0)?,
                "time_zone" => traffic.time_zone = time_zone(value)?,
                _ => bail!(
                    "there is no `{}`; there are {}",
                    excerpt(key, 40),
                    KEYS.map(|it| it.name).join(", ")
                ),
            }
        }
        Ok(Self(Some(traffic)))
    }
}

impl fmt::Display for TrafficShape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Some(Traffic { peak, low, weekend, noise, time_zone }) = self.0 else {
            return formatter.pad(FLAT);
        };
        let peak = peak.format("%R");
        write!(formatter, "peak={peak},low={low},weekend={weekend},noise={noise},time_zone={time_zone}")
    }
}

fn time_of_day(text: &str) -> Result<NaiveTime> {
    let (hour, minute) = text.split_once(':').unwrap_or((text, "0"));
    let read =
        || NaiveTime::from_hms_opt(hour.parse().ok()?, minute.trim_end_matches(":00").parse().ok()?, 0);
    read().ok_or_else(|| expected("`peak` as a time of day such as 15:00", text))
}

fn time_zone(text: &str) -> Result<TimeZone> {
    TimeZone::named(text).ok_or_else(|| {
        let names = Vec::from_iter(TimeZone::all().map(|zone| zone.name().to_lowercase()));
        let city = names.iter().find(|name| name.ends_with(&format!("/{}", text.to_lowercase())));
        let similar = city.map(String::as_str).or_else(|| closest(text, names.iter().map(String::as_str)));
        let example = similar.and_then(TimeZone::named).map_or("Europe/Berlin", TimeZone::name);
        expected(&format!("a time zone such as {example}"), text)
    })
}
