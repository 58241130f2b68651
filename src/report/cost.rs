//! What a volume costs: Zerobus bills by the gigabyte.

use crate::units::show;

const DBU_PER_GB: f64 = 0.143;
const OTLP_DBU_PER_GB: f64 = 0.222;

/// `1.08 GB (0.154 DBU)`, at list rates.
pub(super) fn priced(bytes: f64, transport: &str) -> String {
    let dbu_per_gb = if transport == "otlp" { OTLP_DBU_PER_GB } else { DBU_PER_GB };
    match bytes / 1e9 * dbu_per_gb {
        0.0 => show::bytes(bytes),
        ..0.001 => format!("{} (under 0.001 DBU)", show::bytes(bytes)),
        dbus => format!("{} ({} DBU)", show::bytes(bytes), show::number(dbus)),
    }
}
