//! What a run would cost, for the guided setup to show before it asks how long the run is to be.

use futures::future::LocalBoxFuture;

use crate::config::Preview;
use crate::metrics::{Metrics, RunInfo};
use crate::report::opening;
use crate::run::rows;
use crate::transport::Compression;

/// The volume and its price an hour, from a sample of the rows; `None` if they cannot be made.
pub fn cost(preview: Preview) -> LocalBoxFuture<'static, Option<String>> {
    Box::pin(async move {
        let Preview { data, load, transport, .. } = &preview;
        let metrics = Metrics::default();
        let feed = rows::feed(data, data.schema.as_ref(), load, (*transport, Compression::None), &metrics);
        let text = opening(&feed.await.ok()?.describe(RunInfo::default()));
        // The first line says how long the run is, which has yet to be asked.
        text.split_once('\n').map(|(_, volume)| volume.to_owned())
    })
}
