//! The emulated workspace: its principals, catalogs, schemas, tables, grants and tokens.

pub mod api;
mod catalog;
mod federation;
mod formula;
mod oauth;
mod principals;
mod query;
mod statements;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use principals::Principal;
use tokio::time::Instant;
use tonic::Status;
use zerobus_feeder_schema::otel::Signal;
use zerobus_feeder_schema::{Schema, TableName};

use super::faults::{InjectedError, WorkspaceFaults};
use super::table::StoredTable;
use super::{ADMIN_CLIENT_ID, ADMIN_TOKEN, CLIENT_ID, EmulatorOptions, refusal};

/// The workspace's contents. Names of catalogs, schemas and tables are kept dotted and in lower case.
#[derive(Default)]
pub struct WorkspaceState {
    /// Catalogs and schemas.
    containers: HashSet<String>,
    tables: HashMap<String, Arc<StoredTable>>,
    /// The names of the tables, with the prefix in place of an OTLP table's.
    datasets: HashSet<String>,
    principals: Vec<Principal>,
    /// Each grant, with the time from which it is in effect.
    grants: HashMap<Grant, Instant>,
    tokens: HashMap<String, IssuedToken>,
    /// When a client first tried to write to a table.
    first_write: Option<Instant>,
    faults: WorkspaceFaults,
    commit_delay: Duration,
}

#[derive(PartialEq, Eq, Hash)]
struct Grant {
    client: String,
    privilege: String,
    object: String,
}

struct IssuedToken {
    client: String,
    scope: TokenScope,
    expires: Instant,
}

enum TokenScope {
    Workspace,
    Table(String),
    /// Requested with the id of another workspace.
    OtherWorkspace,
    /// Requested for a table, but issued without the privilege to write to it.
    Incomplete,
}

impl WorkspaceState {
    pub fn new(options: &EmulatorOptions) -> Self {
        let mut workspace = Self {
            principals: Principal::built_in(),
            faults: options.faults.workspace.clone(),
            commit_delay: options.commit_delay,
            ..Self::default()
        };
        let catalog = workspace.default_catalog();
        workspace.containers.extend([format!("{catalog}.default"), catalog]);
        for (name, schema) in &options.tables {
            workspace.add_table(name.clone(), schema.clone());
            for signal in Signal::ALL {
                workspace.add_table(signal.table(name), signal.schema());
            }
        }
        workspace
    }

    /// How many tables there are, if the OTLP tables that have a table's name as their prefix count as that table.
    pub fn datasets(&self) -> usize {
        self.datasets.len()
    }

    /// Returns the table, if `token` may write to it.
    pub fn writable_table(&mut self, token: &str, table: &str) -> Result<Arc<StoredTable>, Status> {
        let table = table.to_lowercase();
        let token =
            self.valid_token(token).ok_or_else(|| Status::unauthenticated("Invalid or expired token"))?;
        let found = self.tables.get(&table).cloned().ok_or_else(|| refusal::no_table(&table));
        match &token.scope {
            TokenScope::Table(covered) if *covered == table => {
                found.and_then(|found| self.check_writable(&table).map(|()| found))
            }
            TokenScope::OtherWorkspace => Err(refusal::wrong_audience()),
            TokenScope::Incomplete if table.is_empty() => Err(refusal::no_privilege("that it was asked for")),
            _ => found.and(Err(refusal::no_privilege(&table))),
        }
    }

    /// The table that a token was asked for; empty if there is none.
    pub fn table_of_token(&self, token: &str) -> String {
        match self.valid_token(token).map(|token| &token.scope) {
            Some(TokenScope::Table(table)) => table.clone(),
            _ => String::new(),
        }
    }

    /// Refuses a table that cannot be written to, whatever the token.
    fn check_writable(&mut self, table: &str) -> Result<(), Status> {
        let since_first_write = self.first_write.get_or_insert_with(Instant::now).elapsed();
        let faults = &self.faults;
        let takes_rows = |kind: &str| ["MANAGED", "STREAMING_TABLE"].contains(&kind.to_uppercase().as_str());
        if faults.table_startup.is_some_and(|startup| since_first_write < startup) {
            Err(refusal::injected(InjectedError::Internal, None, table))
        } else if !faults.table_type.as_deref().is_none_or(takes_rows) {
            Err(refusal::injected(InjectedError::TableKind, None, table))
        } else if faults.identity_column {
            Err(Status::invalid_argument("Unsupported table features. Error Code: 1015, Error State: 0."))
        } else {
            Ok(())
        }
    }

    fn default_catalog(&self) -> String {
        self.faults.catalog.as_deref().unwrap_or("main").to_lowercase()
    }

    /// When a secret or grant that is made now takes effect.
    fn effective_time(&self) -> Instant {
        Instant::now() + self.faults.propagation_delay.unwrap_or_default()
    }

    fn add_table(&mut self, name: TableName, schema: Schema) {
        let table = StoredTable::new(name, schema, self.commit_delay);
        self.containers.extend(parents(&table.key).map(String::from));
        let prefix = Signal::ALL.iter().find_map(|signal| table.key.strip_suffix(&signal.suffix()));
        self.datasets.insert(prefix.unwrap_or(&table.key).to_owned());
        self.tables.insert(table.key.clone(), Arc::new(table));
    }

    fn exists(&self, object: &str) -> bool {
        self.containers.contains(object) || self.tables.contains_key(object)
    }

    fn valid_token(&self, token: &str) -> Option<&IssuedToken> {
        self.tokens.get(token).filter(|token| token.expires > Instant::now())
    }

    /// The client id behind a token for workspace calls.
    fn caller(&self, token: &str) -> Option<String> {
        if token == ADMIN_TOKEN {
            return Some(ADMIN_CLIENT_ID.into());
        }
        self.valid_token(token)
            .filter(|token| matches!(token.scope, TokenScope::Workspace))
            .map(|token| token.client.clone())
    }

    /// Whether `client` has a privilege. Only a grant on the object itself counts, as Zerobus demands.
    fn has_privilege(&self, client: &str, privilege: &str, object: &str) -> bool {
        let grant = Grant { client: client.into(), privilege: privilege.into(), object: object.into() };
        let is_granted = self.grants.get(&grant).is_some_and(|from| *from <= Instant::now());
        client == ADMIN_CLIENT_ID || (client == CLIENT_ID && !self.faults.no_grants) || is_granted
    }

    /// Whether `client` may look at a catalog, schema or table, which takes a privilege at each level.
    fn may_read(&self, client: &str, object: &str) -> bool {
        let mut levels = parents(object).chain([object]).zip(["USE CATALOG", "USE SCHEMA", "SELECT"]);
        levels.all(|(object, privilege)| self.has_privilege(client, privilege, object))
    }
}

/// Returns the names above a dotted name: `a` and `a.b` for `a.b.c`.
fn parents(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(dot, _)| &name[..dot])
}
