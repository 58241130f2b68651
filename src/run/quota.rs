//! The warning for a run that asks for more than a workspace's default quota.

use crate::metrics::RunInfo;
use crate::transport::{TRANSPORTS, Transport};
use crate::units::show;

/// A warning for each transport whose feeds together would be throttled.
pub(super) fn over_quota(feeds: &[&RunInfo]) -> Vec<String> {
    let warning = |transport: &Transport| {
        let quota = transport.limits.workspace_rows_per_second?;
        let own = feeds.iter().filter(|feed| feed.transport == transport.name && feed.is_live());
        let rate: f64 = own.map(|feed| feed.peak_rate.unwrap_or(f64::INFINITY)).sum();
        (rate > quota).then(|| {
            format!(
                "{}'s default quota is {} rows/s for the whole workspace, and this run may ask for more. Unless \
                 the quota was raised, expect throttling",
                transport.family,
                show::count(quota as u64)
            )
        })
    };
    TRANSPORTS.iter().filter_map(warning).collect()
}
