//! What Unity Catalog holds. These calls need no warehouse.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Schema, TableName, table_warnings};

use super::Workspace;

const CATALOG_API: &str = "/api/2.1/unity-catalog";
/// Every workspace lists these, and none of them takes a new table.
const BUILT_IN_CATALOGS: [&str; 4] = ["system", "samples", "hive_metastore", "__databricks_internal"];

/// A table as Unity Catalog describes it.
#[derive(Clone)]
pub struct TableDefinition {
    /// Its columns, or why no rows can be made for them.
    pub schema: Result<Schema, Failure>,
    /// Why Zerobus may refuse to write to it.
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Catalog {
    name: String,
    catalog_type: Option<String>,
}

impl Catalog {
    fn takes_tables(&self) -> bool {
        self.catalog_type.as_deref().is_none_or(|kind| kind == "MANAGED_CATALOG")
            && !BUILT_IN_CATALOGS.contains(&self.name.as_str())
            && format!("{}.s.t", self.name)
                .parse::<TableName>()
                .is_ok_and(|table| table.catalog() == self.name)
    }
}

impl Workspace {
    pub async fn table_definition(&self, table: &TableName) -> Result<TableDefinition, Failure> {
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
        let schema = Schema::from_unity_catalog(definition.get()).map_err(|problem| {
            Failure::refused(format!("the definition of {table} cannot be used: {problem:#}"))
        });
        Ok(TableDefinition { schema, warnings: table_warnings(table, definition.get()) })
    }

    /// The names of the catalogs that could hold a new table, the workspace's default first.
    pub async fn catalogs(&self) -> Result<Vec<String>, Failure> {
        // `max_results=0` asks for pages of the server's own size.
        let (path, query) = (format!("{CATALOG_API}/catalogs"), [("max_results", "0")]);
        let listing = self.get_pages(&path, &query, "catalogs");
        let (catalogs, assignment) = tokio::try_join!(listing, self.metastore_assignment())?;
        let mut names: Vec<String> =
            catalogs.into_iter().filter(Catalog::takes_tables).map(|catalog| catalog.name).collect();
        names.sort_by_key(|name| (assignment["default_catalog_name"] != **name, name.clone()));
        Ok(names)
    }

    /// A sentence that says that the catalog of `table` is missing, and names those that are there.
    pub async fn explain_missing_catalog(&self, table: &TableName) -> String {
        let others = match self.catalogs().await.unwrap_or_default() {
            names if names.is_empty() => String::new(),
            names => format!("; this workspace has {}", excerpt(&names.join(", "), 200)),
        };
        format!("The catalog {} does not exist{others}.", table.catalog())
    }

    pub async fn has_table(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("tables/{table}")).await
    }

    pub(super) async fn has_schema_of(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("schemas/{}.{}", table.catalog(), table.schema())).await
    }

    pub async fn has_catalog_of(&self, table: &TableName) -> Result<bool, Failure> {
        self.has(&format!("catalogs/{}", table.catalog())).await
    }

    /// Whether the object exists. One that this identity may not read does.
    async fn has(&self, object: &str) -> Result<bool, Failure> {
        match self.get::<IgnoredAny>(&format!("{CATALOG_API}/{object}"), &[]).await {
            Err(failure) if failure.kind == FailureKind::NotFound => Ok(false),
            Err(failure) if failure.kind != FailureKind::Denied => Err(failure),
            _ => Ok(true),
        }
    }
}
