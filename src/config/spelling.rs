//! How each kind of setting is written back as text.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use secrecy::SecretString;

use super::presets::PresetName;
use super::replay_changes::Speed;
use super::traffic::TrafficShape;
use super::transports::{RecordFormat, TransportName};
use super::values::{Endpoint, choice_name};
use crate::databricks::{AuthType, Cloud, Region, WorkspaceUrl};
use crate::load::{Arrivals, BatchSize, Rate, Shard, Stage};
use crate::report::{Check, DbuPrice, ProgressFormat};
use crate::schema::{Namespace, TableName, TimeUnit};
use crate::transport::Compression;

/// A value as text that reads back as the same value.
pub(super) trait Written {
    fn written(&self) -> String;

    /// Every value, if they can be listed.
    fn choices() -> Vec<PossibleValue> {
        Vec::new()
    }
}

macro_rules! written {
    ($($($type:ty),+ => $write:expr;)+) => {
        $($(impl Written for $type {
            fn written(&self) -> String {
                let write: fn(&Self) -> String = $write;
                write(self)
            }
        })+)+
    };
}

written! {
    bool, String, u64, NonZeroUsize, TableName, Namespace, Speed, TrafficShape, WorkspaceUrl, Region, Endpoint, Check, SocketAddr, Shard => ToString::to_string;
    DbuPrice => ToString::to_string;
    SecretString => |_| "****".to_owned();
    PathBuf => |path| path.display().to_string();
    Duration => |duration| humantime::format_duration(*duration).to_string().replace(' ', "");
    DateTime<Utc> => |instant| instant.to_rfc3339_opts(SecondsFormat::AutoSi, true);
    Rate => |rate| match rate {
        Rate::RowsPerSecond(rows) => rows.to_string(),
        Rate::BytesPerSecond(bytes) => format!("{}MB/s", bytes / 1e6),
        Rate::Max => "max".to_owned(),
    };
    Stage => |Stage { duration, from, to }| {
        let ramp = if from == to { String::new() } else { format!("..{to}") };
        format!("{}:{from}{ramp}", duration.written())
    };
    BatchSize => |size| if let BatchSize::Rows(rows) = size { rows.to_string() } else { "auto".to_owned() };
}

macro_rules! written_as_choice {
    ($($type:ty),+) => {
        $(impl Written for $type {
            fn written(&self) -> String {
                choice_name(self)
            }

            fn choices() -> Vec<PossibleValue> {
                Self::value_variants().iter().filter_map(Self::to_possible_value).collect()
            }
        })+
    };
}

written_as_choice!(AuthType);
written_as_choice!(
    Cloud,
    PresetName,
    Arrivals,
    TimeUnit,
    TransportName,
    RecordFormat,
    ProgressFormat,
    Compression
);
