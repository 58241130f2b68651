//! Errors counted by a fixed set of kinds, since a server's messages are too many to be labels.

use std::ops::AddAssign;

use zerobus_feeder_base::net::FailureKind;

#[derive(Clone, Copy)]
pub enum ErrorKind {
    Unreachable,
    Unavailable,
    Throttled,
    Auth,
    Refused,
    InvalidRow,
    Local,
}

/// In the order of [`ErrorKind`].
const NAMES: [&str; 7] =
    ["unreachable", "unavailable", "throttled", "auth", "refused", "invalid_row", "local"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ErrorKinds([u64; NAMES.len()]);

impl From<FailureKind> for ErrorKind {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::Unreachable | FailureKind::Untrusted => Self::Unreachable,
            FailureKind::Unavailable | FailureKind::Rotated => Self::Unavailable,
            FailureKind::Throttled => Self::Throttled,
            FailureKind::Unauthenticated | FailureKind::Denied => Self::Auth,
            FailureKind::NotFound | FailureKind::Refused | FailureKind::SwitchedOff => Self::Refused,
            FailureKind::Local => Self::Local,
        }
    }
}

impl ErrorKinds {
    pub(super) fn count(&mut self, kind: ErrorKind, count: u64) {
        self.0[kind as usize] += count;
    }

    /// Every kind, also those that have not occurred.
    pub(super) fn named(self) -> impl Iterator<Item = (&'static str, u64)> {
        NAMES.into_iter().zip(self.0)
    }
}

impl AddAssign for ErrorKinds {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours += theirs);
    }
}
