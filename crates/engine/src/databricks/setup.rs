//! The statements that make tables ready for a service principal to write to.

use std::collections::HashSet;
use std::time::Duration;

use zerobus_feeder_base::net::Failure;
use zerobus_feeder_schema::{TableName, quote_identifier};

use super::{Sql, Workspace};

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
    fn new(activity: String, statement: String) -> Self {
        Self { activity, statement, is_optional: false, creates_catalog: false }
    }

    /// Creates the catalog and schema of `table`, as far as they are missing. `IF NOT EXISTS` alone would still
    /// ask for the right to create them.
    pub async fn create_parents(workspace: &Workspace, table: &TableName) -> Result<Vec<Self>, Failure> {
        let [catalog, schema] = parents(table).map(|Securable { kind, name, quoted }| {
            let activity = format!("Creating {} {name}", kind.to_lowercase());
            Self::new(activity, format!("CREATE {kind} IF NOT EXISTS {quoted}"))
        });
        Ok(if workspace.has_schema_of(table).await? {
            vec![]
        } else if workspace.has_catalog_of(table).await? {
            vec![schema]
        } else {
            vec![Self { creates_catalog: true, ..catalog }, schema]
        })
    }

    pub fn create_table(table: &TableName, statement: String) -> Self {
        Self::new(format!("Creating table {table}"), statement)
    }

    /// Grants what Zerobus asks of a writer, for tables that share a schema. Inherited grants do not count.
    pub fn grants(tables: &[TableName], client_id: &str) -> Vec<Self> {
        let grant = |Securable { kind, name, quoted }| {
            let privileges =
                if kind == "TABLE" { "MODIFY, SELECT".to_owned() } else { format!("USE {kind}") };
            let sql = format!("GRANT {privileges} ON {kind} {quoted} TO {}", quote_identifier(client_id));
            Self {
                is_optional: kind != "TABLE",
                ..Self::new(format!("Granting {privileges} on {name}"), sql)
            }
        };
        let on_tables =
            tables.iter().map(|it| Securable { kind: "TABLE", name: it.to_string(), quoted: it.quoted() });
        let mut seen = HashSet::new();
        let on_parents = tables.iter().flat_map(parents).filter(|parent| seen.insert(parent.quoted.clone()));
        on_parents.chain(on_tables).map(grant).collect()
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
        let fix = "Check that --client-id is a principal of this workspace.";
        sql.run(&self.statement).await.map(drop).map_err(|failure| failure.with_fix(fix))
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
