//! How the settings name and describe the transports. It all comes from their table, except `grpc`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::values::{choice, choice_name};
use crate::run::TransportList;
use crate::transport::{Carries, TRANSPORTS, Transport};

const GRPC: &str = "grpc";

/// The `transport` setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TransportName {
    /// The Python tool's `grpc`, which leaves the choice to a [`RecordFormat`].
    Grpc,
    Exact(Transport),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RecordFormat {
    Json,
    #[value(alias = "proto")]
    Protobuf,
    Avro,
}

impl TransportName {
    pub(super) fn resolve(self, format: Option<RecordFormat>) -> Transport {
        match (self, format) {
            (Self::Exact(transport), _) => transport,
            (Self::Grpc, Some(RecordFormat::Protobuf)) => Transport::named("grpc-proto").unwrap_or_default(),
            (Self::Grpc, Some(RecordFormat::Avro)) => Transport::named("grpc-avro").unwrap_or_default(),
            (Self::Grpc, _) => Transport::named(GRPC).unwrap_or_default(),
        }
    }

    /// The format with which `grpc` would mean the same transport.
    pub(super) fn implied_format(self) -> Option<RecordFormat> {
        let mut formats = RecordFormat::value_variants().iter().copied();
        formats.find(|format| self == Self::Exact(Self::Grpc.resolve(Some(*format))))
    }
}

impl ValueEnum for TransportName {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<TransportName>> = LazyLock::new(|| {
            [TransportName::Grpc]
                .into_iter()
                .chain(TRANSPORTS.iter().copied().map(TransportName::Exact))
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let Self::Exact(transport) = self else { return Some(GRPC.into()) };
        Some(PossibleValue::new(transport.name).aliases(transport.aliases))
    }
}

/// A transport by the name that `--transport` takes.
pub fn transport(text: &str) -> anyhow::Result<Transport> {
    Ok(choice::<TransportName>(text)?.resolve(None))
}

/// Names with commas between them, or `all`.
pub fn transport_list(text: &str) -> anyhow::Result<TransportList> {
    let is_all = text.trim().eq_ignore_ascii_case("all");
    let named = || text.split(',').map(transport).collect();
    Ok(TransportList { transports: if is_all { Ok(TRANSPORTS.to_vec()) } else { named() }?, is_all })
}

pub fn transports_of_rows() -> impl Iterator<Item = Transport> {
    TRANSPORTS.iter().copied().filter(|transport| transport.carries == Carries::Rows)
}

/// Fills in the placeholders by which a help text speaks of transports.
pub fn expand_help(help: &str) -> String {
    let with_concurrency = |limit| {
        list(
            TRANSPORTS.iter().filter(|it| it.limits.concurrency == limit).map(|it| it.family.into()),
            " and ",
        )
    };
    let limits = BTreeSet::from_iter(TRANSPORTS.iter().filter_map(|it| it.limits.concurrency));
    let limits: Vec<_> =
        limits.iter().map(|&it| format!("{it} for {}", with_concurrency(Some(it)))).collect();
    let telemetry = TRANSPORTS.iter().filter(|it| it.carries == Carries::Telemetry).map(Transport::to_string);
    help.replace("{transports}", &list(TransportName::value_variants().iter().map(choice_name), " or "))
        .replace("{default transport}", GRPC)
        .replace("{telemetry transports}", &list(telemetry, " or "))
        .replace("{streaming transports}", &with_concurrency(None))
        .replace("{exactly-once transports}", &offering_exactly_once())
        .replace("{concurrencies}", &limits.join(", "))
        .replace("{compressions}", &compressions(|family, names| format!("{names} for {family}")).join("; "))
}

/// A phrase for each family of transports that compresses, made of its name and those of its compressions.
pub(super) fn compressions(phrase: fn(&str, String) -> String) -> Vec<String> {
    let compressing = TRANSPORTS.iter().filter(|transport| !transport.compressions.is_empty());
    let mut phrases: Vec<_> = compressing
        .map(|it| phrase(it.family, list(it.compressions.iter().map(choice_name), " or ")))
        .collect();
    phrases.dedup();
    phrases
}

pub(super) fn offering_exactly_once() -> String {
    list(TRANSPORTS.iter().filter(|it| it.exactly_once).map(Transport::to_string), " or ")
}

/// As in `a, b or c`, without repeats.
fn list(items: impl Iterator<Item = String>, last_separator: &str) -> String {
    let mut items: Vec<_> = items.collect();
    items.dedup();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { items.join(", ") + last_separator + &last }
}
