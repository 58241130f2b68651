//! How each kind of setting is read from text.

use std::fmt::{self, Display};
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU64;
use std::str::FromStr;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use secrecy::SecretString;
use url::Url;

use crate::load::{BatchSize, Rate, Shard, Stage};
use crate::units::parse::{self, expected};

const MIN_RATE: f64 = 1e-5;
const MAX_RATE: f64 = 1e9;
const MAX_VOLUME: u64 = 1_000_000_000_000;
pub(super) const MAX_REQUESTS: u64 = 100_000;
const MAX_BATCH: u64 = 1_000_000;
const MAX_SHARDS: u64 = 10_000;
pub(super) const MAX_ROWS: u64 = 1_000_000_000_000_000;
pub(super) const MAX_STAGES: usize = 100_000;
const MAX_NAME: usize = 255;

/// The scheme, host and port of a Zerobus endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    url: Url,
    /// As it was written. A `Url` forgets the scheme's own.
    pub port: Option<u16>,
}

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn workspace_id(&self) -> Option<u64> {
        self.url.domain()?.split('.').next()?.parse().ok()
    }
}

impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let with_scheme = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        // The text is not echoed: it could hold a password.
        let is_usable =
            |url: &Url| matches!(url.scheme(), "https" | "http") && !url.authority().contains('@');
        let Some(url) = Url::parse(&with_scheme).ok().filter(is_usable) else {
            bail!(
                "expected an address such as https://1234567890123456.zerobus.us-west-2.cloud.databricks.com"
            );
        };
        // Under a scheme that has no port of its own, every port is kept.
        let unknown_scheme = format!("x{}", with_scheme.trim_start());
        let port = Url::parse(&unknown_scheme).ok().and_then(|url| url.port());
        Ok(Self { port: url.port().or(port), url: url.join("/")? })
    }
}

impl Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (scheme, host) = (self.url.scheme(), self.url.host_str().unwrap_or_default());
        formatter.pad(&format!(
            "{scheme}://{host}{}",
            self.port.map(|port| format!(":{port}")).unwrap_or_default()
        ))
    }
}

pub(super) fn parsed<T: FromStr<Err: Display>>(text: &str) -> Result<T> {
    text.parse().map_err(|reason| anyhow!("{reason}"))
}

/// One of an enum's names, in any letter case and with `_` for `-`.
pub(super) fn choice<T: ValueEnum>(text: &str) -> Result<T> {
    T::from_str(&text.trim().replace('_', "-"), true).map_err(|_| {
        let names: Vec<String> = T::value_variants().iter().map(choice_name).collect();
        expected(&format!("one of {}", names.join(", ")), text)
    })
}

pub(super) fn choice_name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// True or false, also as `yes` or `on`, which the Python tool's YAML reader takes.
pub(super) fn switch(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(expected("true or false", text)),
    }
}

pub(super) fn name(text: &str) -> Result<String> {
    let is_plain = (1..=MAX_NAME).contains(&text.len()) && !text.contains(char::is_control);
    ensure!(is_plain, expected(&format!("a name on one line, of at most {MAX_NAME} bytes"), text));
    Ok(text.to_owned())
}

/// An id that is safe in a URL, a header and a file name. It is not echoed: it may be a misplaced secret.
pub(super) fn identifier(text: &str) -> Result<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure!(
        is_plain && (1..=100).contains(&text.len()),
        "expected an id of up to 100 letters, digits and dashes"
    );
    Ok(text.to_owned())
}

pub(super) fn secret(text: &str) -> Result<SecretString> {
    ensure!(!text.is_empty() && !text.contains(char::is_control), "expected a secret on one line");
    ensure!(!text.starts_with("--"), "expected a secret, not the next flag; is a shell variable empty?");
    Ok(text.into())
}

pub(super) fn workspace_id(text: &str) -> Result<u64> {
    text.parse().map_err(|_| expected("the digits after o= in the workspace's address", text))
}

/// An IP address with a port. A port alone is on loopback, so that nothing is opened to the network by accident.
pub(super) fn listen_address(text: &str) -> Result<SocketAddr> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let address = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address
        .map_err(|_| expected("a port such as 9464, or an IP address and a port such as 0.0.0.0:9464", text))
}

/// `50k`, `0.5/s`, `400MB/s` or `max`.
pub fn rate(text: &str) -> Result<Rate> {
    let lower_case = text.trim().to_ascii_lowercase();
    let amount = lower_case.strip_suffix("/s").unwrap_or(&lower_case).trim_end();
    let rate = if amount == "max" {
        Some(Rate::Max)
    } else if amount.ends_with('b') {
        // `Mb/s` is how bits are written, and reading it as bytes would bill eight times as much.
        let is_bits = ["Kb", "Mb", "Gb"].iter().any(|unit| text.contains(unit));
        ensure!(!is_bits, expected("a volume in bytes, with a capital B as in 400MB/s", text));
        let bytes = parse::size(amount).ok().filter(|bytes| (1..=MAX_VOLUME).contains(bytes));
        bytes.map(|bytes| Rate::BytesPerSecond(bytes as f64))
    } else {
        rows_per_second(amount).filter(|rows| *rows > 0.0).map(Rate::RowsPerSecond)
    };
    rate.ok_or_else(|| expected("rows a second from 0.00001 to 1G, a volume such as 400MB/s, or max", text))
}

fn rows_per_second(text: &str) -> Option<f64> {
    let rows = parse::number(text.trim().trim_end_matches("/s")).ok()?;
    (rows == 0.0 || (MIN_RATE..=MAX_RATE).contains(&rows)).then_some(rows)
}

/// `2m:5000` or `30s:0..5000`.
pub(super) fn stage(text: &str) -> Result<Stage> {
    let read = || {
        let (duration, rates) = text.split_once(':')?;
        // In `0...5` the point could belong to either side.
        let (from, to) = rates.split_once("..").filter(|_| !rates.contains("...")).unwrap_or((rates, rates));
        let duration = parse::positive_duration(duration).ok()?;
        Some(Stage { duration, from: rows_per_second(from)?, to: rows_per_second(to)? })
    };
    read().ok_or_else(|| expected("a time and rows a second, such as 2m:5000 or 30s:0..5000", text))
}

pub(super) fn shard(text: &str) -> Result<Shard> {
    let read = || {
        let (index, count) = text.split_once('/')?;
        Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
    };
    read().filter(|shard| shard.index < shard.count && shard.count <= MAX_SHARDS).ok_or_else(|| {
        expected(&format!("I/N such as 0/4, with I from 0 to N-1 and N at most {MAX_SHARDS}"), text)
    })
}

pub(super) fn batch_size(text: &str) -> Result<BatchSize> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(BatchSize::Auto);
    }
    up_to::<MAX_BATCH, _>(text).map(BatchSize::Rows)
}

pub(super) fn in_flight_bytes(text: &str) -> Result<u64> {
    let bytes = parse::size(text)?;
    ensure!((1 << 10..=64 << 30).contains(&bytes), expected("a size from 1KiB to 64GiB", text));
    Ok(bytes)
}

/// A whole number from 1 to `MAX`.
pub(super) fn up_to<const MAX: u64, T: TryFrom<NonZeroU64>>(text: &str) -> Result<T> {
    let count = parse::count(text).ok().filter(|count| *count <= MAX).and_then(NonZeroU64::new);
    count
        .and_then(|it| it.try_into().ok())
        .ok_or_else(|| expected(&format!("a whole number from 1 to {MAX}"), text))
}
