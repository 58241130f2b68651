//! What a volume costs: Zerobus bills by the gigabyte.

use crate::transport::Transport;
use crate::units::show;

/// `1.08 GB (0.154 DBU)`, at list rates.
pub(super) fn priced(bytes: f64, transport: &str) -> String {
    priced_together([(bytes, transport)])
}

/// As [`priced`], for the sum of volumes that each have a transport of their own.
pub(super) fn priced_together<'a>(volumes: impl IntoIterator<Item = (f64, &'a str)>) -> String {
    let (bytes, dbus) = volumes.into_iter().fold((0.0, 0.0), |sum, (bytes, transport)| {
        (sum.0 + bytes, sum.1 + bytes / 1e9 * Transport::named(transport).unwrap_or_default().dbu_per_gb)
    });
    match dbus {
        0.0 => show::bytes(bytes),
        ..0.001 => format!("{} (under 0.001 DBU)", show::bytes(bytes)),
        dbus => format!("{} ({} DBU)", show::bytes(bytes), show::number(dbus)),
    }
}
