//! What a volume costs: Zerobus bills by the gigabyte.

use crate::transport::Transport;
use crate::units::show;

/// `1.08 GB (0.154 DBU)`, at list rates.
pub(super) fn priced(bytes: f64, transport: &str) -> String {
    let dbu_per_gb = Transport::named(transport).unwrap_or_default().dbu_per_gb;
    match bytes / 1e9 * dbu_per_gb {
        0.0 => show::bytes(bytes),
        ..0.001 => format!("{} (under 0.001 DBU)", show::bytes(bytes)),
        dbus => format!("{} ({} DBU)", show::bytes(bytes), show::number(dbus)),
    }
}
