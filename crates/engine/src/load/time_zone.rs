//! A zone of the IANA time zone database.

use std::fmt;

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeZone(&'static str);

impl TimeZone {
    pub const UTC: Self = Self("UTC");

    pub fn all() -> impl Iterator<Item = Self> {
        // `Factory` is the database's placeholder for a zone that has not been set.
        tzdb_data::TZ_NAMES.iter().filter(|name| **name != "Factory").map(|name| Self(name))
    }

    /// In any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|zone| zone.0.eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// What the zone's clocks show at this time.
    pub fn local(self, time: DateTime<Utc>) -> NaiveDateTime {
        let rules = tzdb_data::find_tz(self.0.as_bytes());
        let offset = rules.and_then(|rules| rules.find_local_time_type(time.timestamp()).ok());
        let offset = TimeDelta::seconds(offset.map_or(0, |offset| offset.ut_offset().into()));
        time.checked_add_signed(offset).unwrap_or(time).naive_utc()
    }
}

impl fmt::Display for TimeZone {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.0)
    }
}

impl Serialize for TimeZone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0)
    }
}

impl<'de> Deserialize<'de> for TimeZone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| de::Error::custom(format_args!("there is no time zone {name:?}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_follow_the_offset_and_the_summer_time_of_their_zone() {
        for (name, utc, local) in [
            ("utc", "2026-07-01T12:00:00Z", "2026-07-01 12:00:00"),
            ("europe/berlin", "2026-03-29T00:59:59Z", "2026-03-29 01:59:59"),
            ("Europe/Berlin", "2026-03-29T01:00:00Z", "2026-03-29 03:00:00"),
            ("Europe/Berlin", "2140-07-01T12:00:00Z", "2140-07-01 14:00:00"),
            ("Asia/Kathmandu", "2026-01-01T00:00:00Z", "2026-01-01 05:45:00"),
            ("US/Pacific", "2026-01-01T00:00:00Z", "2025-12-31 16:00:00"),
            ("Etc/GMT+5", "2026-01-01T12:00:00Z", "2026-01-01 07:00:00"),
        ] {
            assert_eq!(
                TimeZone::named(name).unwrap().local(utc.parse().unwrap()).to_string(),
                local,
                "{name}"
            );
        }
    }

    #[test]
    fn every_name_has_rules() {
        for zone in TimeZone::all() {
            let rules = tzdb_data::find_tz(zone.name().as_bytes()).unwrap();
            assert!(rules.find_local_time_type(1_800_000_000).is_ok(), "{zone}");
        }
    }
}
