//! What the service's errors mean, and what fixes them. Every transport words them alike.

use tonic::Code;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_schema::TableName;

/// The service's code for a fault that passes, as while a new table starts up.
pub(super) const TRANSIENT_FAULT: u32 = 1521;

const SCHEMA_FIX: &str = "The rows do not match the table. Compare it with `zerobus-feeder schema --as sql`, or \
                          leave out --schema-file to use the table's own columns.";
const WORKSPACE_FIX: &str = "Check that --workspace-id and --region (or --endpoint) belong to the workspace at \
                             --workspace-url.";

/// A gRPC status from the service.
pub(super) fn from_grpc(table: &TableName, code: Code, message: &str) -> Failure {
    let kind = match code {
        Code::Ok => FailureKind::Rotated,
        Code::ResourceExhausted => FailureKind::Throttled,
        Code::Unauthenticated => FailureKind::Unauthenticated,
        Code::PermissionDenied => FailureKind::Denied,
        Code::NotFound => FailureKind::NotFound,
        // A connection that breaks shows as `Unknown`.
        Code::Unavailable | Code::Internal | Code::Aborted | Code::Cancelled => FailureKind::Unavailable,
        Code::DeadlineExceeded | Code::Unknown => FailureKind::Unavailable,
        _ => FailureKind::Refused,
    };
    explain(table, &format!("{code:?}"), message, Failure::new(kind, format!("Zerobus: {code:?}: {message}")))
}

/// An error of a protocol with codes of its own. `code` is the gRPC status that comes nearest to the one `named`,
/// and `preview` the protocol's name on the workspace's Previews page.
pub(super) fn from_code(table: &TableName, code: Code, named: &str, message: &str, preview: &str) -> Failure {
    // Such a protocol has one code for all that can go wrong in signing in.
    let code = match service_code(message) {
        Some(3) => Code::PermissionDenied,
        Some(TRANSIENT_FAULT) => Code::Internal,
        _ => code,
    };
    let cause = Failure::refused(format!("Zerobus: {named}: {message}").trim_end_matches([' ', ':'])).cause;
    let failure = Failure { cause, ..from_grpc(table, code, message) };
    match failure.kind {
        FailureKind::Unauthenticated => failure.with_fix(format!(
            "{WORKSPACE_FIX} If other transports work, this one may be switched off. {}",
            preview_fix(&format!("\"{preview}\""))
        )),
        _ => failure,
    }
}

fn preview_fix(feature: &str) -> String {
    format!(
        "A workspace admin can switch on {feature} on the workspace's Previews page, under their user menu."
    )
}

/// Adds the fix. `status` is the name of the gRPC status, or REST's `error_code`.
pub(super) fn explain(table: &TableName, status: &str, message: &str, failure: Failure) -> Failure {
    let failure = Failure { is_from_zerobus: is_from_zerobus(status, message), ..failure };
    let refused = |failure| Failure { kind: FailureKind::Refused, ..failure };
    match (service_code(message), failure.kind) {
        (Some(6002), _) => Failure { kind: FailureKind::Rotated, ..failure },
        (Some(4062), _) => Failure { kind: FailureKind::SwitchedOff, ..failure }
            .with_fix(format!("This preview is switched off. {}", preview_fix("the feature"))),
        (Some(4024), _) => refused(failure).with_fix(format!(
            "The token proves the grants, so the cause is the kind of table. Zerobus writes only to managed \
             Delta and streaming tables, and in some workspaces not to those in default storage. See what \
             {table} is with `zerobus-feeder doctor`."
        )),
        (Some(4044 | 8001), _) if !is_too_large(status) => refused(failure).with_fix(SCHEMA_FIX),
        (Some(1015 | 1022), _) => refused(failure).with_fix(
            "Zerobus cannot open this table. Try one without generated columns, identity columns or row tracking.",
        ),
        (_, FailureKind::Denied) => failure.with_fix(format!(
            "Grant the service principal MODIFY and SELECT on {table} itself; grants on the schema or through a \
             group are not enough. --create-table with --profile does that."
        )),
        (_, FailureKind::NotFound) => failure.with_fix(format!(
            "Check the name {table}, or create the table with --create-table and --profile. {WORKSPACE_FIX}"
        )),
        (_, FailureKind::Unauthenticated) => failure.with_fix(WORKSPACE_FIX),
        (_, FailureKind::Throttled) => {
            failure.with_fix("Lower the rate, send larger batches, or have the quota raised.")
        }
        (_, FailureKind::Refused) => failure.with_fix(fix_for_refusal(status)),
        _ => failure,
    }
}

/// Whether the service gave this error, and not a gateway before it or the gRPC library on a broken connection.
fn is_from_zerobus(status: &str, message: &str) -> bool {
    let could_be_local = matches!(status, "" | "Unknown" | "Cancelled" | "DeadlineExceeded")
        || ["grpc-status", "protocol error"].iter().any(|words| message.contains(words));
    service_code(message).is_some() || !could_be_local
}

fn fix_for_refusal(status: &str) -> &'static str {
    match status {
        _ if is_too_large(status) => "The request is too large: the limit is 10 MiB. Make the rows smaller.",
        "InvalidArgument" | "INVALID_PARAMETER_VALUE" => SCHEMA_FIX,
        "FailedPrecondition" | "BAD_REQUEST" => {
            "Check the state of the workspace and the table, and the quota."
        }
        "Unimplemented" | "NOT_IMPLEMENTED" => {
            "This endpoint or table does not support this transport. Check --endpoint, or try another --transport."
        }
        // The endpoint of another workspace answers with a bare 400.
        _ => WORKSPACE_FIX,
    }
}

fn is_too_large(status: &str) -> bool {
    matches!(status, "OutOfRange" | "OUT_OF_RANGE")
}

/// The number in a message that ends in `Error Code: 4044, Error State: 3.`
pub(super) fn service_code(message: &str) -> Option<u32> {
    let (_, rest) = message.rsplit_once("Error Code: ")?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_error_has_its_kind_and_fix() {
        use FailureKind::*;
        let cases = [
            (Code::Unavailable, "Stream timeout reached. Error Code: 6002, Error State: 0.", Rotated, ""),
            (
                Code::Internal,
                "Unsupported table kind. Error Code: 4024, Error State: 0.",
                Refused,
                "default storage",
            ),
            (
                Code::InvalidArgument,
                "Unsupported. Error Code: 1015, Error State: 0.",
                Refused,
                "identity columns",
            ),
            (
                Code::InvalidArgument,
                "unrecognized field. Error Code: 4044, Error State: 3.",
                Refused,
                "schema",
            ),
            (
                Code::PermissionDenied,
                "missing MODIFY. Error Code: 3, Error State: 0.",
                Denied,
                "on a.b.c itself",
            ),
            (Code::PermissionDenied, "not enabled. Error Code: 4062", SwitchedOff, "Previews page"),
            (Code::Unauthenticated, "Invalid token audience", Unauthenticated, "--workspace-id"),
            (Code::NotFound, "cannot be found", NotFound, "--create-table"),
            (Code::OutOfRange, "too large", Refused, "10 MiB"),
            (Code::FailedPrecondition, "suspended", Refused, "quota"),
            (Code::ResourceExhausted, "slow down", Throttled, "Lower the rate"),
            (Code::Internal, "Internal error. Error Code: 1521, Error State: 0.", Unavailable, ""),
        ];
        for (code, message, kind, fix) in cases {
            let failure = from_grpc(&"a.b.c".parse().unwrap(), code, message);
            assert_eq!(failure.kind, kind, "{message}");
            assert!(failure.fix.unwrap_or_default().contains(fix), "{message}");
        }
    }
}
