//! What Unity Catalog holds. These calls need no warehouse.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Failure, FailureKind, Workspace};
use crate::schema::{Schema, TableName};

const CATALOG_API: &str = "/api/2.1/unity-catalog";

impl Workspace {
    /// The table's columns, as Unity Catalog describes them.
    pub async fn table_schema(&self, table: &TableName) -> Result<Schema, Failure> {
        let reply = self.get(&format!("{CATALOG_API}/tables/{table}"), &[]).await;
        let definition: Box<RawValue> = reply.map_err(|failure| match failure.kind {
            FailureKind::NotFound => failure.with_fix(
                "Check --table-name, or create the table with --create-table, --profile and a schema.",
            ),
            FailureKind::Denied => {
                failure.with_fix("Reading a table takes USE CATALOG, USE SCHEMA and SELECT.")
            }
            _ => failure,
        })?;
        Schema::from_unity_catalog(definition.get()).map_err(|problem| {
            Failure::new(
                FailureKind::Refused,
                format!("the definition of {table} cannot be used: {problem:#}"),
            )
        })
    }

    pub async fn has_table(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("tables/{table}")).await
    }

    pub(super) async fn has_schema_of(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("schemas/{}.{}", table.catalog(), table.schema())).await
    }

    pub(super) async fn has_catalog_of(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("catalogs/{}", table.catalog())).await
    }

    /// What may not be read is there all the same.
    async fn has(&self, object: &str) -> Result<bool, Failure> {
        match self.get::<IgnoredAny>(&format!("{CATALOG_API}/{object}"), &[]).await {
            Err(failure) if failure.kind == FailureKind::NotFound => Ok(false),
            Err(failure) if failure.kind != FailureKind::Denied => Err(failure),
            _ => Ok(true),
        }
    }
}
