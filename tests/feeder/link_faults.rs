//! The emulator's faults of the link.
