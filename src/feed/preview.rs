//! A run's rows without the run: made as fast as the cores allow, and sent nowhere.
//!
//! A feed's thread has sending to do while its job queue makes rows. Here it would only sleep and be woken,
//! which leaves cores idle, so each thread takes the next batch by itself and hands on what is in order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::RecordBatch;
use futures::executor::block_on;
use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::Feed;
use super::jobs::cores;
use super::supply::MakeBatch;
use crate::metrics::Section;

impl Feed {
    /// `render` and `emit` run on any thread, and `emit` in order. The load must have a count or a rate.
    pub async fn preview<T: Send + 'static>(
        self,
        render: impl Fn(&RecordBatch) -> T + Send + Sync + 'static,
        emit: impl FnMut(T) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let orders = Orders { feed: Self { scheduler: self.scheduler.untimed(), ..self }, given: 0 };
        let output = InOrder { emit, early: BTreeMap::new(), next: 0, has_failed: false };
        let shared = Arc::new((Mutex::new(orders), render, Mutex::new(output)));
        let work = move || {
            let (orders, render, output) = &*shared;
            loop {
                let Some((place, order)) = orders.lock().next() else { return Ok(()) };
                let rendered = order.and_then(|order| order()).map(|batch| render(&batch));
                if !output.lock().put(place, rendered)? {
                    return Ok(());
                }
            }
        };
        try_join_all((0..cores()).map(|_| async { spawn_blocking(work.clone()).await? })).await.map(drop)
    }
}

struct Orders {
    feed: Feed,
    given: u64,
}

impl Iterator for Orders {
    /// With its place in the output.
    type Item = (u64, Result<MakeBatch>);

    /// Blocks while the input has no rows to give.
    fn next(&mut self) -> Option<Self::Item> {
        let Feed { scheduler, supply, sizing, metrics, .. } = &mut self.feed;
        let (section, now) = (Section::Stage(0), Duration::ZERO);
        if scheduler.left_in_section(now) == 0 {
            return None;
        }
        let order = match block_on(supply.wait_for_rows(metrics)) {
            Ok(()) if supply.is_exhausted() => return None,
            Ok(()) => {
                let reserve = scheduler.reserve(supply.available().min(sizing.batch_rows), now)?;
                Ok(supply.order(reserve.rows, section, metrics))
            }
            Err(error) => Err(error),
        };
        self.given += 1;
        Some((self.given - 1, order))
    }
}

struct InOrder<T, Emit> {
    emit: Emit,
    early: BTreeMap<u64, Result<T>>,
    next: u64,
    has_failed: bool,
}

impl<T, Emit: FnMut(T) -> Result<()>> InOrder<T, Emit> {
    /// Returns whether to go on. An error is returned once, after all that came before it has been emitted.
    fn put(&mut self, place: u64, item: Result<T>) -> Result<bool> {
        self.early.insert(place, item);
        while !self.has_failed
            && let Some(item) = self.early.remove(&self.next)
        {
            self.next += 1;
            item.and_then(&mut self.emit).inspect_err(|_| self.has_failed = true)?;
        }
        Ok(!self.has_failed)
    }
}
