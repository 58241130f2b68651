//! The first run on a workspace.
