//! Spreads the making of batches over the cores, and hands them on in the order in which they were asked for.

use std::collections::VecDeque;
use std::future::pending;
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};

/// The streams share this thread, so an ack that comes during a job on it is timed late by up to this much.
/// On a single core another thread costs more, and pays only for longer jobs.
const MAX_JOB_ON_THE_SPOT: Duration = Duration::from_millis(1);
const MAX_JOB_ON_SINGLE_CORE: Duration = Duration::from_millis(5);

enum Job<T> {
    Running(JoinHandle<T>),
    Done(T),
}

pub(super) struct JobQueue<T> {
    jobs: VecDeque<Job<T>>,
    cores: usize,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

impl<T: Send + 'static> JobQueue<T> {
    pub fn new() -> Self {
        Self { jobs: VecDeque::new(), cores: cores() }
    }

    /// With several cores, jobs are queued ahead so that none waits for the oldest to be taken.
    pub fn has_room(&self) -> bool {
        self.jobs.len() < if self.cores == 1 { 1 } else { 2 * self.cores }
    }

    pub fn clear(&mut self) {
        self.jobs.clear();
    }

    /// A light job is done on the spot, which costs less than waking a thread.
    pub fn submit(&mut self, heavy: bool, expected_time: Duration, job: impl FnOnce() -> T + Send + 'static) {
        let elsewhere = match self.cores {
            1 => expected_time > MAX_JOB_ON_SINGLE_CORE,
            _ => heavy || expected_time > MAX_JOB_ON_THE_SPOT,
        };
        self.jobs.push_back(if elsewhere { Job::Running(spawn_blocking(job)) } else { Job::Done(job()) });
    }

    /// The oldest job's result, if it is done.
    pub fn take(&mut self) -> Option<T> {
        match self.jobs.pop_front_if(|job| matches!(job, Job::Done(_)))? {
            Job::Done(result) => Some(result),
            Job::Running(_) => None,
        }
    }

    /// Returns when the oldest job finishes, and never if it is not running.
    pub async fn progress(&mut self) {
        let Some(Job::Running(running)) = self.jobs.front_mut() else { return pending().await };
        match running.await.map_err(|error| error.try_into_panic()) {
            Ok(result) => self.jobs[0] = Job::Done(result),
            Err(Ok(panic)) => resume_unwind(panic),
            Err(Err(_runtime_is_stopping)) => pending().await,
        }
    }
}
