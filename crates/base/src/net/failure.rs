//! Why a call failed, what to do about it, and whether another try can help.

use std::error::Error;
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};

use super::masking::masked;
use crate::text::excerpt;

const MAX_CAUSE_CHARS: usize = 500;
const OUT_OF_FILES: &str = "this process has run out of open files";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// No connection could be made, so nothing was sent.
    Unreachable,
    /// The server's certificate is not trusted.
    Untrusted,
    /// A cut, a timeout or a server fault. The request may have been carried out.
    Unavailable,
    Throttled,
    /// The server ended a stream as a matter of routine.
    Rotated,
    /// A token was refused. A new one may do.
    Unauthenticated,
    /// The identity lacks a grant, or the table that it asked for is missing.
    Denied,
    NotFound,
    /// The workspace has not switched this preview on.
    SwitchedOff,
    /// Any other refusal that retrying cannot fix.
    Refused,
    /// Something failed in this process, such as reading or encoding rows.
    Local,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", fix.as_ref().map(|fix| format!("\n{fix}")).unwrap_or_default())]
pub struct Failure {
    pub kind: FailureKind,
    /// Safe to print.
    pub cause: String,
    pub fix: Option<String>,
    pub retry_after: Option<Duration>,
    /// Zerobus itself gave this answer, so its address is right.
    pub is_from_zerobus: bool,
    /// A connection broke or timed out, so no server gave this answer.
    pub is_disconnect: bool,
}

impl Failure {
    pub fn new(kind: FailureKind, cause: impl AsRef<str>) -> Self {
        let cause = excerpt(&masked(cause.as_ref()), MAX_CAUSE_CHARS);
        Self { kind, cause, fix: None, retry_after: None, is_from_zerobus: false, is_disconnect: false }
    }

    pub fn refused(cause: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Refused, cause)
    }

    pub fn disconnected(cause: impl AsRef<str>) -> Self {
        Self { is_disconnect: true, ..Self::new(FailureKind::Unavailable, cause) }
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// An issuer's refusal as a final one, since its 401 or 403 is not about a token or a table.
    pub fn lasting(self) -> Self {
        if self.is_transient() { self } else { Self { kind: FailureKind::Refused, ..self } }
    }

    /// A reply with an error status.
    pub fn from_status(status: StatusCode, headers: &HeaderMap, cause: impl AsRef<str>) -> Self {
        let kind = match status.as_u16() {
            401 => FailureKind::Unauthenticated,
            403 => FailureKind::Denied,
            404 => FailureKind::NotFound,
            429 => FailureKind::Throttled,
            501 => FailureKind::Refused,
            408 | 500.. => FailureKind::Unavailable,
            _ => FailureKind::Refused,
        };
        let retry_after = headers.get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?.trim()));
        Self { retry_after, ..Self::new(kind, cause) }
    }

    /// A call to `host` that got no reply.
    pub fn from_http(host: &str, error: &reqwest::Error) -> Self {
        let innermost = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).last();
        let reason = innermost.unwrap_or(error).to_string();
        if error.is_connect() {
            Self::unreachable(host, &reason)
        } else {
            Self::disconnected(format!("no reply from {host}: {reason}"))
        }
    }

    /// A connection that could not be made. The reason is text because the SDK passes on no more than that.
    pub fn unreachable(host: &str, reason: &str) -> Self {
        if is_out_of_files(reason) {
            Self::new(FailureKind::Unreachable, format!("cannot connect to {host}: {OUT_OF_FILES}")).with_fix(
                "Each connection takes one. Raise the limit (`ulimit -n`), or lower --streams and --concurrency.",
            )
        } else if reason.contains("invalid peer certificate") {
            Self::new(FailureKind::Untrusted, format!("the certificate of {host} is not trusted: {reason}"))
                .with_fix("If a private authority signed it, set SSL_CERT_FILE to that authority's PEM file.")
        } else if reason.contains("received corrupt message") {
            Self::new(
                FailureKind::Unreachable,
                format!("cannot reach {host}: its reply is not TLS ({reason})"),
            )
            .with_fix("Check the port, and whether the address should begin with http://.")
        } else {
            Self::new(FailureKind::Unreachable, format!("cannot reach {host}: {reason}")).with_fix(
                "Check the address (a wrong --region, --cloud or --workspace-id names a host that does not \
                 exist), the network and HTTPS_PROXY.",
            )
        }
    }

    pub fn is_out_of_files(&self) -> bool {
        self.cause.ends_with(OUT_OF_FILES)
    }

    /// Whether the token endpoint does not know the client id and secret.
    pub fn is_invalid_client(&self) -> bool {
        self.kind == FailureKind::Refused && self.cause.contains("invalid_client")
    }

    /// Whether the same call may succeed in a moment.
    pub fn is_transient(&self) -> bool {
        use FailureKind::{Rotated, Throttled, Unavailable, Unreachable};
        matches!(self.kind, Unreachable | Unavailable | Throttled | Rotated)
    }
}

/// The header holds seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until_date = || (DateTime::parse_from_rfc2822(value).ok()?.to_utc() - Utc::now()).to_std().ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Whether a connection failed for want of a file descriptor. A name lookup hides that, so it is tried here.
fn is_out_of_files(reason: &str) -> bool {
    let says_so = |text: &str| text.contains("Too many open files") || text.contains("No file descriptors");
    let cannot_open = || std::fs::File::open("/dev/null").is_err_and(|error| says_so(&error.to_string()));
    says_so(reason) || cannot_open()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_name_its_wait_in_seconds_or_by_a_date() {
        let in_a_minute = (Utc::now() + Duration::from_secs(60)).format("%a, %d %b %Y %T GMT").to_string();
        assert!(retry_after(&in_a_minute).is_some_and(|wait| (30..=60).contains(&wait.as_secs())));
        assert_eq!(retry_after("7"), Some(Duration::from_secs(7)));
        assert_eq!([retry_after("Wed, 21 Oct 2015 07:28:00 GMT"), retry_after("soon")], [None, None]);
    }
}
