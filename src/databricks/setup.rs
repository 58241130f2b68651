//! The statements that make tables ready for a service principal to write to.

use std::time::Duration;

use super::{Sql, Workspace};
use crate::net::Failure;
use crate::schema::{TableName, quote_identifier};

/// A principal that was just created can be unknown to SQL for some seconds.
const NEW_PRINCIPAL_TRIES: u32 = 10;
const NEW_PRINCIPAL_WAIT: Duration = Duration::from_secs(2);

pub struct SetupStatement {
    /// As in "Creating table a.b.c".
    pub activity: String,
    pub statement: String,
    /// Only an owner may grant the use of a catalog or schema, and often everyone has it already.
    pub is_optional: bool,
    pub creates_catalog: bool,
}

impl SetupStatement {
    /// The catalog and schema of `table`, as far as they are missing. `IF NOT EXISTS` alone would still ask
    /// for the right to create them.
    pub async fn create_parents(workspace: &Workspace, table: &TableName) -> Result<Vec<Self>, Failure> {
        let [catalog, schema] = parents(table).map(|parent| Self {
            activity: format!("Creating {} {}", parent.kind.to_lowercase(), parent.name),
            statement: format!("CREATE {} IF NOT EXISTS {}", parent.kind, parent.quoted),
            is_optional: false,
            creates_catalog: parent.kind == "CATALOG",
        });
        Ok(if workspace.has_schema_of(table).await? {
            vec![]
        } else if workspace.has_catalog_of(table).await? {
            vec![schema]
        } else {
            vec![catalog, schema]
        })
    }

    pub fn create_table(table: &TableName, statement: String) -> Self {
        Self {
            activity: format!("Creating table {table}"),
            statement,
            is_optional: false,
            creates_catalog: false,
        }
    }

    /// What Zerobus asks of a writer, for tables that share a schema. Inherited grants do not count.
    pub fn grants(tables: &[TableName], client_id: &str) -> Vec<Self> {
        let grant = |privileges: &str, on: Securable| Self {
            activity: format!("Granting {privileges} on {}", on.name),
            statement: format!(
                "GRANT {privileges} ON {} {} TO {}",
                on.kind,
                on.quoted,
                quote_identifier(client_id)
            ),
            is_optional: on.kind != "TABLE",
            creates_catalog: false,
        };
        let on_parents = tables.iter().take(1).flat_map(parents);
        let on_tables =
            tables.iter().map(|it| Securable { kind: "TABLE", name: it.to_string(), quoted: it.quoted() });
        on_parents
            .map(|parent| grant(&format!("USE {}", parent.kind), parent))
            .chain(on_tables.map(|table| grant("MODIFY, SELECT", table)))
            .collect()
    }

    pub async fn run(&self, sql: &Sql) -> Result<(), Failure> {
        for _ in 1..NEW_PRINCIPAL_TRIES {
            match sql.run(&self.statement).await {
                Err(failure) if failure.cause.contains("PRINCIPAL_DOES_NOT_EXIST") => {
                    tokio::time::sleep(NEW_PRINCIPAL_WAIT).await;
                }
                outcome => return outcome.map(drop).map_err(advise),
            }
        }
        let outcome = sql.run(&self.statement).await;
        outcome
            .map(drop)
            .map_err(|failure| failure.with_fix("Check that --client-id is a principal of this workspace."))
    }
}

struct Securable {
    kind: &'static str,
    name: String,
    quoted: String,
}

fn parents(table: &TableName) -> [Securable; 2] {
    let securable = |kind, parts: &[&str]| Securable {
        kind,
        name: parts.join("."),
        quoted: parts.iter().map(|part| quote_identifier(part)).collect::<Vec<_>>().join("."),
    };
    [securable("CATALOG", &[table.catalog()]), securable("SCHEMA", &[table.catalog(), table.schema()])]
}

fn advise(failure: Failure) -> Failure {
    if failure.cause.contains("storage root") {
        failure.with_fix(
            "This metastore has no storage for a new catalog. Name one that exists in --table-name, or create it in \
             the UI.",
        )
    } else if failure.cause.contains("PERMISSION") {
        failure.with_fix(
            "Choose a catalog and schema in which the profile may create tables, or ask their owner.",
        )
    } else {
        failure
    }
}
