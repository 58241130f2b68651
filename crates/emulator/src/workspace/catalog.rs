//! Unity Catalog: the list of catalogs, and the description of a catalog, schema or table.

use serde_json::{Value, json};

use super::{WorkspaceState, parents};
use crate::web::{JsonReply, denied, error};

impl WorkspaceState {
    /// Lists the catalogs on two pages, the first of which holds the built-in read-only ones.
    pub(super) fn list_catalogs(&self, second_page: bool) -> JsonReply {
        let catalog = |name: &str, kind: &str| json!({"name": name, "catalog_type": kind});
        if !second_page {
            let built_in = [catalog("samples", "DELTASHARING_CATALOG"), catalog("system", "SYSTEM_CATALOG")];
            return (200, json!({"catalogs": built_in, "next_page_token": "2"}));
        }
        let names = self.containers.iter().filter(|name| !name.contains('.'));
        (200, json!({"catalogs": names.map(|name| catalog(name, "MANAGED_CATALOG")).collect::<Value>()}))
    }

    pub(super) fn describe(&self, caller: &str, name: &str) -> JsonReply {
        let mut levels = parents(name).chain([name]).zip(["Catalog", "Schema", "Table"]);
        if let Some((missing, kind)) = levels.find(|(object, _)| !self.exists(object)) {
            let code = format!("{}_DOES_NOT_EXIST", kind.to_uppercase());
            return error(404, &code, format!("{kind} '{missing}' does not exist."));
        }
        if !self.may_read(caller, name) {
            return denied(format!("read '{name}'"));
        }
        let Some(table) = self.tables.get(name) else {
            return (200, json!({"name": name.rsplit('.').next(), "full_name": name}));
        };
        let mut reply = table.schema.to_unity_catalog(&table.name);
        if let Some(table_type) = &self.faults.table_type {
            reply["table_type"] = table_type.to_uppercase().into();
        }
        if let Some(columns) = reply["columns"].as_array_mut().filter(|_| self.faults.identity_column) {
            columns.push(identity_column(columns.len()));
        }
        (200, reply)
    }
}

fn identity_column(position: usize) -> Value {
    let metadata = json!({"delta.identity.start": 1, "delta.identity.step": 1});
    let field = json!({"name": "row_id", "type": "long", "nullable": true, "metadata": metadata});
    json!({"name": "row_id", "position": position, "type_name": "LONG", "type_json": field.to_string()})
}
