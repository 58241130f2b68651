//! What the emulator has seen so far.

use std::collections::BTreeMap;

/// The length at which a list stops growing, so that memory stays bounded.
const MAX_LIST_ENTRIES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Counters {
    /// Rows stored, resent ones included.
    pub rows: u64,
    pub rows_by_table: BTreeMap<String, u64>,
    /// Requests and stream messages whose rows were stored.
    pub requests: u64,
    /// The size of the largest of those requests.
    pub max_request_bytes: usize,
    /// The bodies of all ingest calls as they arrived, whatever came of them: REST bodies, and gRPC messages
    /// with their 5-byte headers, still compressed if they were sent so. A stream's opening message counts too.
    /// Of Kafka the record batches count, and of MQTT the payloads.
    pub wire_bytes: u64,
    /// Connections made to the port, for any purpose.
    pub accepted_connections: u64,
    /// Connections that carried rows.
    pub connections: u64,
    /// Record and Arrow streams opened, and Kafka and MQTT connections that signed in.
    pub streams: u64,
    /// Those of them that resumed a persistent stream.
    pub resumes: u64,
    /// Persistent streams that were created, and are not retired.
    pub unretired_streams: u64,
    pub cuts: u64,
    /// Requests that were stored and never acknowledged.
    pub lost_acks: u64,
    /// Connections that `--black-hole` silenced.
    pub black_holed: u64,
    pub rotations: u64,
    /// Requests turned away by throttling.
    pub throttled: u64,
    /// Calls to the token endpoint, whatever came of them.
    pub token_calls: u64,
    /// Tokens issued for writing to a table.
    pub table_tokens: u64,
    pub principals_created: u64,
    pub secrets_created: u64,
    /// Why streams and rows were refused, throttling and rotation aside.
    pub refusals: Vec<String>,
    /// Workspace calls, as `METHOD /path`.
    pub calls: Vec<String>,
    pub statements: Vec<String>,
    pub failed_statements: Vec<String>,
}

pub(super) fn push_bounded(entries: &mut Vec<String>, entry: impl Into<String>) {
    if entries.len() < MAX_LIST_ENTRIES {
        entries.push(entry.into());
    }
}
