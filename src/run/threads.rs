//! The feeds' own threads, which keep their timing and their CPU time apart from everything else in the process.

use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use cpu_time::ThreadTime;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinError;

/// A name lookup cannot be cancelled, and is not waited for.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(200);
/// How many tasks a busy thread runs between looks at its sockets. With Tokio's 61, acks wait and queues grow.
const POLLS_PER_READ: u32 = 8;

pub(super) struct Threads {
    handle: Handle,
    runtime: Option<Runtime>,
    cpu: Arc<Mutex<Duration>>,
}

impl Threads {
    /// A stream is served by one thread at a time, and a spare worker would only be woken in vain.
    pub fn start(workers: usize) -> io::Result<Self> {
        let cpu = Arc::new(Mutex::new(Duration::ZERO));
        let total = cpu.clone();
        let runtime = Builder::new_multi_thread()
            .worker_threads(workers)
            .thread_name("feed")
            .event_interval(POLLS_PER_READ)
            .on_thread_stop(move || {
                *total.lock() += ThreadTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
            })
            .enable_all()
            .build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime), cpu })
    }

    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        joined(self.handle.spawn(work)).await
    }

    /// Ends the threads, and returns the CPU time that they used.
    pub async fn stop(mut self) -> Duration {
        let runtime = self.runtime.take();
        tokio::task::spawn_blocking(|| runtime.map(|runtime| runtime.shutdown_timeout(SHUTDOWN_TIMEOUT)))
            .await
            .ok();
        *self.cpu.lock()
    }
}

/// A task's result, or its panic.
pub(super) async fn joined<T>(task: impl Future<Output = Result<T, JoinError>>) -> T {
    task.await.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}

impl Drop for Threads {
    fn drop(&mut self) {
        // A plain drop would block, which is not allowed where this is dropped.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
