//! Asks Linux how many bytes wait in this process's sockets, since the SDK keeps its sockets to itself.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FRESH_FOR: Duration = Duration::from_millis(250);

/// The bytes that the other end has not yet taken, over all TCP sockets; `None` on other systems.
pub(super) fn unsent_bytes() -> Option<u64> {
    // Asking takes milliseconds, and every feed of a run gets the same answer.
    static LATEST: Mutex<Option<(Instant, Option<u64>)>> = Mutex::new(None);
    let mut latest = LATEST.lock();
    latest.take_if(|(at, _)| at.elapsed() > FRESH_FOR);
    let read = || {
        let bytes = read_queues();
        (Instant::now(), bytes)
    };
    latest.get_or_insert_with(read).1
}

fn read_queues() -> Option<u64> {
    let inode = |file: fs::DirEntry| {
        let target = fs::read_link(file.path()).ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.trim_end_matches(']').to_owned())
    };
    let ours: HashSet<String> = fs::read_dir("/proc/self/fd").ok()?.flatten().filter_map(inode).collect();
    let unsent = |socket: &str| {
        let fields: Vec<&str> = socket.split_whitespace().collect();
        let (send_queue, _) = fields.get(4)?.split_once(':')?;
        u64::from_str_radix(send_queue, 16)
            .ok()
            .filter(|_| fields.get(9).is_some_and(|inode| ours.contains(*inode)))
    };
    let tables = ["/proc/self/net/tcp", "/proc/self/net/tcp6"].map(fs::read_to_string);
    Some(tables.iter().flatten().flat_map(|table| table.lines()).filter_map(unsent).sum())
}
