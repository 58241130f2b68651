//! Writes on a thread of its own, so that a reader who has stopped reading holds up nothing else.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// An output counts as blocked once a single write has taken this long.
const BLOCKED_AFTER: Duration = Duration::from_secs(1);
/// The oldest writes are dropped beyond this many, since the last ones tell how the run ended.
const MAX_PENDING_WRITES: usize = 10_000;

type Job = Box<dyn FnOnce() + Send>;

/// Runs the writes to one output in order.
pub struct BackgroundWriter {
    /// An error if no thread could be started. Each write then runs on the caller's thread.
    shared: io::Result<Arc<Shared>>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    pending: VecDeque<Job>,
    writing_since: Option<Instant>,
}

impl Queue {
    fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.writing_since.is_none()
    }
}

impl BackgroundWriter {
    pub fn start(name: &str) -> Self {
        let shared = Arc::new(Shared::default());
        let worker = shared.clone();
        Self { shared: thread::Builder::new().name(name.into()).spawn(move || worker.run()).map(|_| shared) }
    }

    /// Queues a write and returns at once.
    pub fn push(&self, write: impl FnOnce() + Send + 'static) {
        let Ok(shared) = &self.shared else { return write() };
        let mut queue = shared.queue.lock();
        if queue.pending.len() == MAX_PENDING_WRITES {
            queue.pending.pop_front();
        }
        queue.pending.push_back(Box::new(write));
        shared.changed.notify_all();
    }

    /// Waits until all is written, or until the output is blocked.
    pub fn flush(&self) {
        self.flush_within(BLOCKED_AFTER);
    }

    /// Waits until all is written, or until one write has taken `timeout`.
    pub fn flush_within(&self, timeout: Duration) {
        let Ok(shared) = &self.shared else { return };
        let mut queue = shared.queue.lock();
        while !queue.is_idle() {
            match queue.writing_since {
                Some(since) if since.elapsed() >= timeout => return,
                Some(since) => drop(shared.changed.wait_until(&mut queue, since + timeout)),
                None => shared.changed.wait(&mut queue),
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.shared.iter().all(|shared| shared.queue.lock().is_idle())
    }
}

impl Shared {
    fn run(&self) {
        let mut queue = self.queue.lock();
        loop {
            let job = queue.pending.pop_front();
            queue.writing_since = job.is_some().then(Instant::now);
            self.changed.notify_all();
            match job {
                Some(job) => parking_lot::MutexGuard::unlocked(&mut queue, job),
                None => self.changed.wait(&mut queue),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_blocked_output_keeps_the_newest_writes_in_order() {
        let writer = BackgroundWriter::start("test");
        let (unblock, blocked) = mpsc::channel::<()>();
        writer.push(move || blocked.recv().unwrap_or_default());
        writer.flush_within(Duration::ZERO);
        assert!(!writer.is_idle());

        let (output, written) = mpsc::channel();
        for number in 0..MAX_PENDING_WRITES + 5 {
            let output = output.clone();
            writer.push(move || output.send(number).unwrap());
        }
        drop((unblock, output));
        assert!(written.iter().eq(5..MAX_PENDING_WRITES + 5));
    }
}
