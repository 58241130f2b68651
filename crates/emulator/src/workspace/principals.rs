//! Service principals and their OAuth secrets.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::WorkspaceState;
use crate::web::{JsonReply, error};
use crate::{ADMIN_CLIENT_ID, ADMIN_SECRET, CLIENT_ID, CLIENT_SECRET};

const MAX_SECRETS: usize = 5;

pub struct Principal {
    /// Its name in REST paths.
    id: String,
    /// Its name in OAuth and in grants.
    client: String,
    display_name: String,
    /// Each secret, with the time from which it is in effect.
    secrets: Vec<(String, Instant)>,
    /// Whether it has the entitlement `databricks-sql-access`.
    pub may_run_sql: bool,
}

impl Principal {
    pub fn built_in() -> Vec<Self> {
        let principal = |id: &str, client: &str, secret: &str| Principal {
            id: id.into(),
            client: client.into(),
            display_name: client.into(),
            secrets: vec![(secret.into(), Instant::now())],
            may_run_sql: true,
        };
        vec![principal("1", ADMIN_CLIENT_ID, ADMIN_SECRET), principal("2", CLIENT_ID, CLIENT_SECRET)]
    }

    pub fn has_secret(&self, secret: &str) -> bool {
        self.secrets.iter().any(|(known, from)| known == secret && *from <= Instant::now())
    }

    fn scim(&self) -> Value {
        json!({"id": self.id, "applicationId": self.client, "displayName": self.display_name, "active": true})
    }
}

impl WorkspaceState {
    pub(super) fn principal(&self, client: &str) -> Option<&Principal> {
        self.principals.iter().find(|principal| principal.client == client)
    }

    pub(super) fn find_principals(&self, query: &HashMap<String, String>) -> JsonReply {
        let mut found: Vec<Value> = self.principals.iter().map(Principal::scim).collect();
        if let Some(filter) = query.get("filter") {
            let Some((attribute, value)) = filter.split_once(" eq ") else {
                return (400, json!({"detail": "Only eq filters are emulated.", "status": "400"}));
            };
            found.retain(|principal| principal[attribute] == value.trim_matches('"'));
        }
        let start = query.get("startIndex").and_then(|start| start.parse().ok()).unwrap_or(1_usize);
        let page = found.get(start.saturating_sub(1)..).unwrap_or_default();
        let (total, count) = (found.len(), page.len());
        (200, json!({"totalResults": total, "startIndex": start, "itemsPerPage": count, "Resources": page}))
    }

    pub(super) fn create_principal(&mut self, request: &Value) -> JsonReply {
        let Some(display_name) = request["displayName"].as_str() else {
            return (400, json!({"detail": "displayName is required.", "status": "400"}));
        };
        let mut entitlements = request["entitlements"].as_array().into_iter().flatten();
        let principal = Principal {
            id: (self.principals.len() + 1).to_string(),
            client: format!("{:08x}-0000-4000-8000-{:012x}", rand::random::<u32>(), rand::random::<u32>()),
            display_name: display_name.into(),
            secrets: Vec::new(),
            may_run_sql: entitlements.any(|entitlement| entitlement["value"] == "databricks-sql-access"),
        };
        let created = principal.scim();
        self.principals.push(principal);
        (201, created)
    }

    pub(super) fn create_secret(&mut self, id: &str) -> JsonReply {
        let effective_time = self.effective_time();
        let Some(principal) = self.principals.iter_mut().find(|principal| principal.id == id) else {
            return error(404, "RESOURCE_DOES_NOT_EXIST", format!("Service principal {id} does not exist."));
        };
        if principal.secrets.len() == MAX_SECRETS {
            let message = format!("A service principal can have at most {MAX_SECRETS} secrets.");
            return error(400, "RESOURCE_EXHAUSTED", message);
        }
        let secret = format!("{CLIENT_SECRET}-{:032x}", rand::random::<u128>());
        principal.secrets.push((secret.clone(), effective_time));
        (200, json!({"id": principal.secrets.len().to_string(), "secret": secret, "status": "ACTIVE"}))
    }
}
