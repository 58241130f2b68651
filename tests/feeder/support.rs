//! The harness: the binary in a fresh folder, and the servers that it talks to.
//!
//! ```ignore
//! let server = Server::with_faults("--cut-every 500");
//! let run = Folder::new().feed(&server, "--transport arrow --count 2000 --eps max").run().exits(0);
//! assert_eq!(run.rows("acked"), 2000);
//! assert_eq!(server.distinct_rows().len(), 2000);
//! ```

mod authority;
mod binary;
mod feeder;
mod folder;
mod page;
mod proxy;
mod server;
#[cfg(unix)]
pub mod terminal;

use std::thread;
use std::time::{Duration, Instant};

pub use authority::Authority;
pub use feeder::{Feeder, Outcome, Running};
pub use folder::Folder;
pub use page::{Page, Step};
pub use proxy::Proxy;
#[cfg(target_os = "linux")]
pub use server::assert_record_holds;
pub use server::{Server, TABLE, columns, faults};

/// As `--transport` and the report spell them.
pub const TRANSPORTS: [&str; 9] =
    ["grpc-json", "grpc-proto", "grpc-avro", "arrow", "rest", "kafka", "mqtt", "otlp", "otlp-http"];
pub const ROW_TRANSPORTS: [&str; 7] =
    ["grpc-json", "grpc-proto", "grpc-avro", "arrow", "rest", "kafka", "mqtt"];
pub const TELEMETRY_TRANSPORTS: [&str; 2] = ["otlp", "otlp-http"];

/// The transports that can carry these columns. Avro's maps have only string keys.
pub fn transports_for(columns: &str) -> impl Iterator<Item = &'static str> {
    ROW_TRANSPORTS.into_iter().filter(|transport| *transport != "grpc-avro" || !columns.contains("MAP<INT"))
}

pub fn is_telemetry(transport: &str) -> bool {
    TELEMETRY_TRANSPORTS.contains(&transport)
}

/// A small scenario: 20 customers, their orders at 100 a second, and two lines for each order.
pub const SHOP: &str = "
seed: 7
tables:
  customers:
    count: 20
    columns:
      - {name: id, type: long, sequence: {start: 1}}
  orders:
    eps: 100
    transport: grpc-proto
    columns:
      - {name: order_id, type: long, sequence: {start: 1}}
      - {name: at, type: timestamp}
      - {name: customer_id, references: customers.id}
  lines:
    for_each: orders
    repeat: 2
    columns:
      - {name: order_id, expr: orders.order_id}
";
pub const SHOP_TABLES: [&str; 3] = ["customers", "orders", "lines"];

/// How many tables a transport writes to, each with a token of its own.
pub fn tables_of(transport: &str) -> u64 {
    if is_telemetry(transport) { 3 } else { 1 }
}

/// Only a hang takes this long, even on a loaded machine.
const TIMEOUT: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, happened: impl FnMut() -> bool) {
    assert!(happens_within(TIMEOUT, happened), "gave up waiting until {what}");
}

fn happens_within(max_wait: Duration, mut happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !happened() {
        if started.elapsed() > max_wait {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Runs the cases side by side, since they mostly wait. A failure's thread is named after its case.
pub fn each<Case: std::fmt::Debug + Send>(cases: impl IntoIterator<Item = Case>, test: impl Fn(Case) + Sync) {
    let (test, parent) = (&test, thread::current());
    thread::scope(|scope| {
        for case in cases {
            let name = format!("{} {case:?}", parent.name().unwrap_or_default());
            thread::Builder::new().name(name).spawn_scoped(scope, move || test(case)).unwrap();
        }
    });
}
