//! Where rows go, and the tokens that let them in.

use futures::future::{join_all, try_join_all};
use http::HeaderValue;
use url::Url;
use zerobus_feeder_base::net::{Dialer, Failure, FailureKind, Network};
use zerobus_feeder_schema::TableName;

use super::PersistentStreams;
use crate::databricks::{Credentials, Scope, TokenSource, WorkspaceUrl};

pub(super) const TABLE_HEADER: &str = "x-databricks-zerobus-table-name";

#[derive(Clone)]
pub struct Destination {
    pub(super) network: Network,
    pub(super) endpoint: Url,
    /// In the order of the dataset's tables.
    pub(super) tables: Vec<Table>,
    /// Where its streams are noted, if they are persistent ones.
    pub persistent: Option<PersistentStreams>,
}

#[derive(Clone)]
pub(super) struct Table {
    pub name: TableName,
    pub tokens: TokenSource,
}

impl Destination {
    pub fn new(
        network: &Network,
        endpoint: &Url,
        (workspace, workspace_id): (&WorkspaceUrl, u64),
        credentials: &Credentials,
        names: Vec<TableName>,
    ) -> Result<Self, Failure> {
        let tables = names.into_iter().map(|name| {
            let scope = Scope::Table { workspace_id, table: name.clone() };
            Ok(Table { name, tokens: credentials.tokens(network, workspace, scope)? })
        });
        Ok(Self {
            network: network.clone(),
            endpoint: endpoint.clone(),
            tables: tables.collect::<Result<_, _>>()?,
            persistent: None,
        })
    }

    pub fn host(&self) -> &str {
        self.endpoint.authority()
    }

    pub(super) fn dialer(&self) -> Result<Dialer, Failure> {
        Dialer::new(&self.network, &self.endpoint)
    }

    /// One try at a token for every table.
    pub async fn sign_in(&self) -> Result<(), Failure> {
        try_join_all(self.tables.iter().map(|table| table.tokens.authorization())).await.map(drop)
    }

    /// The `Authorization` header of the first table.
    pub async fn authorization(&self) -> Result<HeaderValue, Failure> {
        self.tables[0].tokens.authorization().await
    }

    /// Renews the tokens ahead of time for as long as it is polled.
    pub async fn keep_fresh(self) {
        join_all(self.tables.into_iter().map(|table| table.tokens.keep_fresh())).await;
    }
}

impl Table {
    /// A token holds the privileges of the moment when it was issued, so a new one may also end a denial.
    pub async fn authorized<T, Call>(&self, call: impl Fn(HeaderValue) -> Call) -> Result<T, Failure>
    where
        Call: Future<Output = Result<T, Failure>>,
    {
        self.tokens.authorized(&[FailureKind::Unauthenticated, FailureKind::Denied], call).await
    }
}
