//! Gets each feed's tokens, with an offer to fix what is missing, and settles the columns that go on the wire.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::provision::offer_fix;
use super::{Dataset, FeedPlan, Target};
use crate::databricks::TableDefinition;
use crate::net::Failure;
use crate::problems::Problems;
use crate::schema::Schema;
use crate::transport::Destination;

const TABLES_AT_ONCE: usize = 8;

pub async fn authenticate(
    target: &Target,
    feeds: &[FeedPlan],
) -> Result<Vec<(Destination, Dataset<Schema>)>> {
    let destinations = feeds.iter().map(|feed| target.destination(feed)).collect::<Result<Vec<_>, _>>()?;
    let definitions = match sign_in_to_all(target, feeds, &destinations).await {
        Ok(definitions) => definitions,
        Err((feed, failure)) => {
            target.warn_once(&target.warnings_after(&feed.dataset, &failure).await);
            offer_fix(target, feeds, failure).await?;
            sign_in_to_all(target, feeds, &destinations).await.map_err(|(_, failure)| failure)?
        }
    };
    let (mut misfits, mut signed_in) = (Problems::default(), Vec::new());
    for ((feed, destination), definition) in feeds.iter().zip(destinations).zip(definitions) {
        target.warn_once(&definition.warnings);
        match feed.dataset.fitted_to(definition.schema).and_then(|it| Ok(feed.with_time_units(it)?)) {
            Ok(dataset) => {
                target.warn_once(dataset.warnings());
                signed_in.push((destination, dataset));
            }
            Err(error) => misfits.0.extend(error.downcast::<Problems>()?.0),
        }
    }
    Ok(misfits.or(signed_in)?)
}

/// The definition of each feed's table, or the first feed that cannot sign in.
async fn sign_in_to_all<'a>(
    target: &Target,
    feeds: &'a [FeedPlan],
    destinations: &[Destination],
) -> Result<Vec<TableDefinition>, (&'a FeedPlan, Failure)> {
    let sign_in_and_read = async |(feed, destination): (&'a FeedPlan, &Destination)| {
        // The table cannot be read either until a new secret or grant is in effect.
        if target.changes.are_recent() {
            target.sign_in(destination).await.map_err(|failure| (feed, failure))?;
        }
        let read = async { Ok(target.definition(&feed.dataset).await) };
        let both = tokio::try_join!(target.sign_in(destination), read);
        both.map(|((), definition)| definition).map_err(|failure| (feed, failure))
    };
    stream::iter(feeds.iter().zip(destinations).map(&sign_in_and_read))
        .buffered(TABLES_AT_ONCE)
        .try_collect()
        .await
}
