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
mod layer;
mod plan;
mod purpose;
mod remembered;
mod settings;
mod spelling;
mod transports;
mod values;
mod written;
mod yaml;

pub use declare::Topic;
pub use draft::{Draft, profiles};
pub use flags::Flags;
pub use purpose::Purpose;
pub use remembered::forget;
pub use settings::{Key, Settings};
pub use transports::{expand_help, transport, transports_of_rows};
pub use values::{Endpoint, rate};
