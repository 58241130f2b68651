//! The figures stay true when the service, the link or this machine misbehaves.
