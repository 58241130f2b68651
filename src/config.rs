//! Layers of optional settings, resolved once into a valid plan.
//!
//! [`Flags`] and the other layers are merged into a [`Draft`]. Discovery and the wizard fill its gaps, and it
//! then becomes a [`Plan`], or the problems that stand in the way.

mod conflicts;
mod connection;
mod data;
mod declare;
mod discovery;
mod draft;
mod flags;
mod layer;
mod load;
mod plan;
mod remembered;
mod settings;
mod spelling;
mod values;
mod written;
mod yaml;

pub use connection::{Access, Connection};
pub use data::{Data, Input};
pub use draft::{Draft, profiles};
pub use flags::Flags;
pub use plan::{Output, Plan, Preview, Purpose};
pub use remembered::forget;
pub use settings::{Key, Settings, Topic};
pub use values::{Endpoint, Interface, RecordFormat, rate, transport};
