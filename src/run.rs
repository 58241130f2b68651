//! From a plan to a report. A run is a list of feeds, also when there is one.
//!
//! [`provision`] turns a [`Plan`] into a [`Target`]. A [`Session`] then prepares, connects and reports each feed.

mod authentication;
mod backfill;
mod check_watch;
mod compare;
mod console;
mod continuation;
mod dataset;
mod diagnosis;
mod export;
mod feeds;
mod find_max;
mod observer;
mod plan;
mod provision;
mod quota;
mod session;
mod signals;
mod sources;
mod table_watch;
mod target;
mod threads;
mod try_stream;

pub use compare::Comparison;
pub use console::{Console, sign_in};
pub use continuation::ScenarioFile;
pub use dataset::{Dataset, SchemaSource};
pub use diagnosis::{Checklist, StepStatus, TransportList, diagnose};
pub use export::{Export, InvalidRows, Outputs};
pub use find_max::{find_max, find_max_of_each};
pub use observer::{Observer, RunEvent};
pub use plan::{Connection, FeedPlan, Output, Plan, PrincipalPlan, WorkspacePlan};
pub use provision::{TableNotCreated, explain, provision};
pub use session::{Connected, Finished, Session};
pub use signals::{Signals, StopSignal};
pub use sources::Sources;
use target::TIMEOUT;
pub use target::Target;
