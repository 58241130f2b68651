//! Layers of optional settings, resolved once into a valid plan.
//!
//! [`Flags`] and the other layers are merged into a [`Draft`]. The wizard fills its gaps, and it then becomes a
//! [`Plan`](crate::run::Plan), or the problems that stand in the way.

mod conflicts;
mod connection;
mod declare;
mod draft;
mod feed;
mod flags;
mod identities;
mod incidents;
mod json_schema;
mod layer;
mod plan;
mod presets;
mod purpose;
mod remembered;
mod replay_changes;
mod row_count;
mod samples;
mod scenario;
mod scenario_warnings;
mod settings;
mod spelling;
mod tables;
mod traffic;
mod transports;
mod values;
mod variables;
mod written;
mod yaml;

pub use declare::Topic;
pub use draft::{Draft, profiles};
pub use flags::Flags;
pub use json_schema::settings_json_schema;
pub use presets::PresetName;
pub use purpose::Purpose;
pub use remembered::forget;
pub use scenario::Feeds;
pub use settings::{Key, Settings};
pub use tables::DEFAULT_NAMESPACE;
pub use transports::{expand_help, transport, transport_list, transports_of_rows};
pub use values::{Endpoint, rate};
pub use written::shell_word;
