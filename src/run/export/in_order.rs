//! Works on all cores, and hands on the results in order.
//!
//! A thread that only handed out work would sleep and be woken for each job, which leaves cores idle. So each
//! thread takes the next job by itself, and hands on whatever is next in order.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use crate::feed::cores;

/// How long a thread that is far ahead waits for the others. There is a limit because one may have panicked.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// Blocks until the jobs are done. An error ends it, after all that came before that has been handed on.
pub fn in_order<Job, Done: Send>(
    jobs: impl Iterator<Item = Result<Job>> + Send,
    work: impl Fn(Job) -> Result<Done> + Sync,
    hand_on: impl FnMut(Done) -> Result<()> + Send,
) -> Result<()> {
    let jobs = Mutex::new(jobs.enumerate());
    let output = Mutex::new(Output { early: BTreeMap::new(), next: 0, has_failed: false, hand_on });
    let (has_moved, max_early) = (Condvar::new(), cores());
    let work = || loop {
        let Some((index, job)) = jobs.lock().next() else { return Ok(()) };
        let done = job.and_then(&work);
        let mut output = output.lock();
        let goes_on = output.put(index, done);
        has_moved.notify_all();
        if !goes_on? {
            return Ok(());
        }
        // A thread that the system holds up must not make the others' results pile up.
        has_moved.wait_while_for(&mut output, |it| it.early.len() > max_early && !it.has_failed, MAX_WAIT);
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..cores()).map(|_| scope.spawn(work)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

struct Output<Done, HandOn> {
    early: BTreeMap<usize, Result<Done>>,
    next: usize,
    has_failed: bool,
    hand_on: HandOn,
}

impl<Done, HandOn: FnMut(Done) -> Result<()>> Output<Done, HandOn> {
    /// Returns whether to go on. An error is returned once.
    fn put(&mut self, index: usize, done: Result<Done>) -> Result<bool> {
        self.early.insert(index, done);
        while !self.has_failed
            && let Some(done) = self.early.remove(&self.next)
        {
            self.next += 1;
            done.and_then(&mut self.hand_on).inspect_err(|_| self.has_failed = true)?;
        }
        Ok(!self.has_failed)
    }
}
