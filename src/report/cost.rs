//! What a volume costs: Zerobus bills DBUs by the gigabyte, and the user knows the price of a DBU.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;

use super::Report;
use crate::metrics::RunInfo;
use crate::transport::Transport;
use crate::units::parse::expected;
use crate::units::show;

pub(super) const HOUR: f64 = 3600.0;
/// A twelfth of a year, as cloud price lists count it.
pub(super) const MONTH: f64 = 730.0 * HOUR;
/// A report keeps its settings, and so its price.
const PRICE_SETTING: &str = "dbu_price";
const DOLLARS: &str = "USD";
const MAX_PRICE: f64 = 1e6;
/// Fewer DBUs than this are not worth a mention beside their volume.
const MIN_DBUS_SHOWN: f64 = 0.001;

/// What the user pays for a DBU: `0.35` in dollars, or `0.32EUR`.
#[derive(Clone, Debug, PartialEq)]
pub struct DbuPrice {
    pub(super) amount: f64,
    pub(super) currency: String,
}

impl DbuPrice {
    /// `$0.0047`, `$3.40` or `1,235 EUR`.
    pub(super) fn money(&self, dbus: f64) -> String {
        self.with_currency(match dbus * self.amount {
            amount @ 0.1..99.995 => format!("{amount:.2}"),
            amount => show::number(amount),
        })
    }

    /// With every digit that the user gave: `$0.325`, `$0.50`.
    pub(super) fn exact(&self) -> String {
        let cents = format!("{:.2}", self.amount);
        self.with_currency(if cents.parse() == Ok(self.amount) { cents } else { self.amount.to_string() })
    }

    fn with_currency(&self, amount: String) -> String {
        if self.currency == DOLLARS { format!("${amount}") } else { format!("{amount} {}", self.currency) }
    }
}

impl FromStr for DbuPrice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
        let (amount, currency) = match &text[number.len()..] {
            "" => (number.strip_prefix('$').unwrap_or(number), DOLLARS),
            code => (number, code),
        };
        let is_valid = |amount: &f64| *amount > 0.0 && *amount <= MAX_PRICE && currency.len() == 3;
        let amount = amount.trim().parse().ok().filter(is_valid);
        let amount = amount.ok_or_else(|| expected("the price of a DBU, such as 0.35 or 0.32EUR", text))?;
        Ok(Self { amount, currency: currency.to_ascii_uppercase() })
    }
}

impl fmt::Display for DbuPrice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.amount, if self.currency == DOLLARS { "" } else { &self.currency })
    }
}

/// A volume, with its estimated price.
#[derive(Clone, Debug)]
pub(super) struct Cost {
    pub bytes: f64,
    pub dbus: f64,
    /// No list rate is published, so that of the default transport stands in.
    pub is_assumed: bool,
    pub price: Option<DbuPrice>,
}

impl Cost {
    /// Of bytes that a run is about to write.
    pub fn planned(info: &RunInfo, bytes: f64) -> Self {
        let price = info.settings.iter().find(|(key, _)| key == PRICE_SETTING).map(|(_, price)| price);
        Self::new(bytes, &info.transport, info.exactly_once, price)
    }

    /// Of bytes that a run of one table wrote.
    pub fn of(Report { workload, settings, .. }: &Report, bytes: f64) -> Self {
        Self::new(bytes, &workload.transport, workload.exactly_once, settings.get(PRICE_SETTING))
    }

    fn new(bytes: f64, transport: &str, exactly_once: bool, price: Option<&String>) -> Self {
        // No price is published for persistent streams.
        let dbu_per_gb = Transport::named(transport).and_then(|it| it.dbu_per_gb).filter(|_| !exactly_once);
        Self {
            bytes,
            dbus: bytes / 1e9 * dbu_per_gb.or(Transport::default().dbu_per_gb).unwrap_or_default(),
            is_assumed: dbu_per_gb.is_none(),
            price: price.and_then(|price| price.parse().ok()),
        }
    }

    pub fn total(costs: impl IntoIterator<Item = Self>) -> Self {
        let add = |sum: Self, cost: Self| Self {
            bytes: sum.bytes + cost.bytes,
            dbus: sum.dbus + cost.dbus,
            is_assumed: sum.is_assumed || cost.is_assumed,
            price: sum.price.or(cost.price),
        };
        let nothing = Self { bytes: 0.0, dbus: 0.0, is_assumed: false, price: None };
        costs.into_iter().filter(|cost| cost.bytes > 0.0).fold(nothing, add)
    }

    pub fn times(&self, factor: f64) -> Self {
        Self { bytes: self.bytes * factor, dbus: self.dbus * factor, ..self.clone() }
    }

    pub fn money(&self) -> Option<String> {
        Some(self.price.as_ref()?.money(self.dbus))
    }

    /// One figure: `$3.42`, or without a price `9.77 DBU`.
    pub fn brief(&self) -> String {
        self.money().unwrap_or_else(|| format!("{} DBU", show::number(self.dbus)))
    }

    /// The words that follow a figure for which no list rate is published.
    pub fn caveat(&self) -> &'static str {
        if self.is_assumed { " at an assumed price" } else { "" }
    }
}

/// `68.3 GB (9.77 DBU, $3.42)`.
impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&show::bytes(self.bytes))?;
        if self.dbus < MIN_DBUS_SHOWN {
            return Ok(());
        }
        let money = self.money().map(|money| format!(", {money}")).unwrap_or_default();
        write!(formatter, " ({} DBU{money})", show::number(self.dbus))
    }
}

impl Report {
    /// The cost of so many bytes of each of its tables, each at its own transport's price.
    pub(super) fn cost(&self, bytes: impl Fn(&Self) -> u64) -> Cost {
        Cost::total(self.each_table().iter().map(|table| Cost::of(table, bytes(table) as f64)))
    }

    pub(super) fn set_price(&mut self, price: &DbuPrice) {
        self.settings.insert(PRICE_SETTING.to_owned(), price.to_string());
        self.tables.iter_mut().for_each(|table| table.set_price(price));
    }
}
