//! The warehouse: runs the kinds of SQL statement that the feeder sends.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use sqlparser::dialect::DatabricksDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;
use zerobus_feeder_schema::{DataType, Schema};

use super::query::{self, ResultRow};
use super::{Grant, WorkspaceState, parents};
use crate::faults::WorkspaceFaults;
use crate::state::ServerState;
use crate::web::{JsonReply, error};
use crate::{ADMIN_CLIENT_ID, WAREHOUSE_ID, counters};

const STOPPED_WAREHOUSE_ID: &str = "emulated-archive";
/// The size limit of a query. It bounds the depth of an expression, which is evaluated by recursion.
const MAX_QUERY_BYTES: usize = 8192;
/// The kinds of object, by the number of parts in their names.
const KINDS: [Keyword; 3] = [Keyword::CATALOG, Keyword::SCHEMA, Keyword::TABLE];

/// Lists the warehouses on two pages, a stopped one first, so that a client has to page and to choose.
pub fn list_warehouses(second_page: bool, faults: &WorkspaceFaults) -> JsonReply {
    let warehouse = |id: &str, name: &str, running: bool| {
        let state = if running { "RUNNING" } else { "STOPPED" };
        json!({"id": id, "name": name, "state": state, "cluster_size": "2X-Small", "warehouse_type": "PRO"})
    };
    let page = match second_page {
        true => json!({"warehouses": [warehouse(WAREHOUSE_ID, "Emulated", !faults.stopped_warehouse)]}),
        false => {
            json!({"warehouses": [warehouse(STOPPED_WAREHOUSE_ID, "Archive", false)], "next_page_token": "2"})
        }
    };
    (200, page)
}

/// Runs a statement. One that fails is still HTTP 200.
pub fn submit(request: &Value, caller: &str, state: &ServerState) -> JsonReply {
    let [sql, warehouse] = ["statement", "warehouse_id"].map(|key| request[key].as_str().unwrap_or_default());
    if ![WAREHOUSE_ID, STOPPED_WAREHOUSE_ID].contains(&warehouse) {
        return error(404, "RESOURCE_DOES_NOT_EXIST", format!("SQL warehouse {warehouse} does not exist."));
    }
    let outcome = execute(sql, caller, state);
    let mut counters = state.counters.lock();
    counters::push_bounded(&mut counters.statements, sql);
    let mut reply = match outcome {
        Ok(cells) if cells.is_empty() => json!({"status": {"state": "SUCCEEDED"}}),
        Ok(cells) => {
            let columns: Value = cells.iter().map(|(name, _)| json!({"name": name})).collect();
            let values: Value = cells.iter().map(|(_, value)| value.map(|value| value.to_string())).collect();
            let manifest = json!({"schema": {"columns": columns}});
            json!({"status": {"state": "SUCCEEDED"}, "manifest": manifest, "result": {"data_array": [values]}})
        }
        Err(failure) => {
            counters::push_bounded(&mut counters.failed_statements, format!("{failure:#}: {sql}"));
            let failure = json!({"error_code": "BAD_REQUEST", "message": format!("{failure:#}")});
            json!({"status": {"state": "FAILED", "error": failure}})
        }
    };
    reply["statement_id"] = format!("{:032x}", rand::random::<u128>()).into();
    (200, reply)
}

fn execute(sql: &str, caller: &str, state: &ServerState) -> Result<ResultRow> {
    let mut parser = Parser::new(&DatabricksDialect {}).try_with_sql(sql)?;
    match parser.parse_one_of_keywords(&[Keyword::CREATE, Keyword::GRANT]) {
        Some(_) if caller != ADMIN_CLIENT_ID => {
            bail!("[PERMISSION_DENIED] Only an administrator may do this.")
        }
        Some(Keyword::CREATE) => state.workspace.lock().create(&mut parser, sql)?,
        Some(_) => state.workspace.lock().grant(&mut parser)?,
        None => {
            ensure!(!state.options.faults.workspace.fail_queries, "The emulator was told to fail queries.");
            ensure!(
                sql.len() <= MAX_QUERY_BYTES,
                "The emulator takes queries of up to {MAX_QUERY_BYTES} bytes."
            );
            let query = parser.parse_query().context("[PARSE_SYNTAX_ERROR]")?;
            parser.expect_token(&Token::EOF).context("[PARSE_SYNTAX_ERROR]")?;
            let find = |name: &str| {
                let workspace = state.workspace.lock();
                let table = workspace.tables.get(name).with_context(|| not_found(name))?;
                ensure!(workspace.may_read(caller, name), "[INSUFFICIENT_PERMISSIONS] No SELECT on {name}.");
                Ok(table.clone())
            };
            return query::run(&query, &find, state.options.discard);
        }
    }
    Ok(Vec::new())
}

impl WorkspaceState {
    fn create(&mut self, parser: &mut Parser, sql: &str) -> Result<()> {
        let kind = parser.expect_one_of_keywords(&KINDS)?;
        let if_missing = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
        let name = object_name(parser, kind)?;
        if let Some(missing) = parents(&name).find(|parent| !self.exists(parent)) {
            bail!(not_found(missing));
        }
        if self.exists(&name) {
            ensure!(if_missing, "[ALREADY_EXISTS] {name} exists already.");
        } else if kind == Keyword::TABLE {
            let schema = Schema::from_ddl(sql, None)?;
            ensure!(
                !schema.columns.iter().any(|column| has_nested_not_null(&column.data_type, false)),
                "[DELTA_NESTED_NOT_NULL_CONSTRAINT] Delta does not support NOT NULL constraints nested within \
                 arrays or maps."
            );
            self.add_table(name.parse().map_err(anyhow::Error::msg)?, schema);
        } else {
            ensure!(
                kind != Keyword::CATALOG || !self.faults.no_storage_root,
                "[INVALID_STATE] Metastore storage root URL does not exist."
            );
            self.containers.insert(name);
        }
        Ok(())
    }

    fn grant(&mut self, parser: &mut Parser) -> Result<()> {
        let privileges = parser.parse_comma_separated(|parser| {
            Ok(match parser.expect_one_of_keywords(&[Keyword::USE, Keyword::SELECT, Keyword::MODIFY])? {
                Keyword::USE => format!("USE {:?}", parser.expect_one_of_keywords(&KINDS[..2])?),
                privilege => format!("{privilege:?}"),
            })
        })?;
        parser.expect_keyword_is(Keyword::ON)?;
        let kind = parser.expect_one_of_keywords(&KINDS)?;
        let object = object_name(parser, kind)?;
        parser.expect_keyword_is(Keyword::TO)?;
        let client = parser.parse_identifier()?.value;
        parser.expect_token(&Token::EOF)?;

        ensure!(self.exists(&object), not_found(&object));
        ensure!(
            self.principal(&client).is_some(),
            "[PRINCIPAL_DOES_NOT_EXIST] There is no principal {client}."
        );
        let effective_time = self.effective_time();
        for privilege in privileges {
            let grant = Grant { client: client.clone(), privilege, object: object.clone() };
            self.grants.entry(grant).or_insert(effective_time);
        }
        Ok(())
    }
}

fn has_nested_not_null(data_type: &DataType, is_in_collection: bool) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().any(|field| {
            (field.required && is_in_collection) || has_nested_not_null(&field.data_type, is_in_collection)
        }),
        DataType::Array(part) | DataType::Map { value: part, .. } => {
            part.required || has_nested_not_null(&part.data_type, true)
        }
        _ => false,
    }
}

fn object_name(parser: &mut Parser, kind: Keyword) -> Result<String> {
    let name = query::dotted(&parser.parse_object_name(false)?);
    ensure!(KINDS.get(parents(&name).count()) == Some(&kind), "{name} is not the full name of a {kind:?}.");
    Ok(name)
}

fn not_found(name: &str) -> String {
    let kind = ["CATALOG", "SCHEMA"].get(parents(name).count()).unwrap_or(&"TABLE_OR_VIEW");
    format!("[{kind}_NOT_FOUND] {name} cannot be found.")
}
