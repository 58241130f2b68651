//! The Python tool's files work unchanged.
