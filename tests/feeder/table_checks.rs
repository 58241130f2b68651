//! `table.` checks and `--verify` wait for the truth.
