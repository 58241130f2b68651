//! Writes rows to a file in place of sending them, as fast as the cores allow.
//!
//! A thread that only handed out work would sleep and be woken for each batch, which leaves cores idle. So each
//! thread takes the next batch by itself, and writes whatever is next in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;
use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::feed::cores;
use crate::source::MakeBatch;

/// A file format. Batches are rendered on any thread, and written in order.
pub trait Sink: Send + Sync + 'static {
    type Rendered: Send;

    fn render(&self, batch: &RecordBatch) -> Self::Rendered;
    fn write(&self, rendered: Self::Rendered) -> Result<()>;
    fn finish(&self) -> Result<()>;
}

pub async fn export(
    batches: impl Iterator<Item = Result<MakeBatch>> + Send + 'static,
    sink: impl Sink,
) -> Result<()> {
    let output = InOrder { early: BTreeMap::new(), next: 0, has_failed: false };
    let shared = Arc::new((Mutex::new(batches.enumerate()), sink, Mutex::new(output)));
    let work = || {
        let shared = shared.clone();
        move || {
            let (batches, sink, output) = &*shared;
            loop {
                let Some((index, make)) = batches.lock().next() else { return anyhow::Ok(()) };
                let rendered = make.and_then(|make| make()).map(|batch| sink.render(&batch));
                if !output.lock().put(index, rendered, |rendered| sink.write(rendered))? {
                    return Ok(());
                }
            }
        }
    };
    try_join_all((0..cores()).map(|_| async { spawn_blocking(work()).await? })).await?;
    shared.1.finish()
}

struct InOrder<T> {
    early: BTreeMap<usize, Result<T>>,
    next: usize,
    has_failed: bool,
}

impl<T> InOrder<T> {
    /// Returns whether to go on. An error is returned once, after all that came before it has been written.
    fn put(&mut self, index: usize, item: Result<T>, write: impl Fn(T) -> Result<()>) -> Result<bool> {
        self.early.insert(index, item);
        while !self.has_failed
            && let Some(item) = self.early.remove(&self.next)
        {
            self.next += 1;
            item.and_then(&write).inspect_err(|_| self.has_failed = true)?;
        }
        Ok(!self.has_failed)
    }
}
