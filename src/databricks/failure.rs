//! Why a call failed, what to do about it, and whether another try can help.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};

use crate::text::excerpt;

const LONGEST_CAUSE: usize = 500;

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
    /// Any other refusal that retrying cannot mend.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    /// Safe to print.
    pub cause: String,
    pub fix: Option<String>,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(kind: FailureKind, cause: impl AsRef<str>) -> Self {
        Self { kind, cause: excerpt(cause.as_ref(), LONGEST_CAUSE), fix: None, retry_after: None }
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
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
        let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        Self { retry_after: seconds.map(Duration::from_secs), ..Self::new(kind, cause) }
    }

    /// A call to `host` that got no reply.
    pub fn from_http(host: &str, error: &reqwest::Error) -> Self {
        let innermost = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).last();
        let reason = innermost.unwrap_or(error).to_string();
        if error.is_connect() {
            Self::unreachable(host, &reason)
        } else {
            Self::new(FailureKind::Unavailable, format!("no reply from {host}: {reason}"))
        }
    }

    /// A connection that could not be made. The reason is text because the SDK passes on no more than that.
    pub fn unreachable(host: &str, reason: &str) -> Self {
        if reason.contains("invalid peer certificate") {
            Self::new(FailureKind::Untrusted, format!("the certificate of {host} is not trusted: {reason}"))
                .with_fix("If a private authority signed it, set SSL_CERT_FILE to that authority's PEM file.")
        } else {
            Self::new(FailureKind::Unreachable, format!("cannot reach {host}: {reason}")).with_fix(
                "Check the address (a wrong --region, --cloud or --workspace-id names a host that does not \
                 exist), the network and HTTPS_PROXY.",
            )
        }
    }

    /// Whether the same call may succeed in a moment.
    pub fn is_transient(&self) -> bool {
        use FailureKind::{Rotated, Throttled, Unavailable, Unreachable};
        matches!(self.kind, Unreachable | Unavailable | Throttled | Rotated)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause)?;
        self.fix.iter().try_for_each(|fix| write!(formatter, "\n{fix}"))
    }
}

impl Error for Failure {}
