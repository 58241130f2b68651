//! How often the table is asked, and how long its rows are waited for.

use std::time::Duration;

/// Between latency queries while the feed goes on.
pub const QUERY_INTERVAL: Duration = Duration::from_secs(10);
/// Between queries while rows are waited for.
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// For rows that the verdict depends on.
pub const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(120);
/// For rows that only a figure depends on: two of the service's usual commits.
pub const SHORT_ARRIVAL_TIMEOUT: Duration = Duration::from_secs(10);
/// For the last queries of such a figure.
pub const LAST_QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// The highest p95 that Databricks has stated for the time from an ack to the table.
pub const SLOW_COMMIT: Duration = Duration::from_secs(30);
