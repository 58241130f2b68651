//! Finds a table's `CREATE TABLE` and `ALTER TABLE` in a file of SQL, and passes over everything else.

mod columns;
mod statements;
mod table;
mod tokens;

use self::statements::Verb;
use self::table::TableDefinition;
use self::tokens::{Cursor, tokenize};
use super::declared::DeclaredType;
use super::{Schema, TableName};
use crate::problems::Problems;

/// As tokens, SQL takes about 80 times its size in memory.
const MAX_SQL_MIB: usize = 2;

impl Schema {
    /// Reads a table's definition, and picks plausible values for it. Among several, `table` says which.
    pub fn from_ddl(sql: &str, table: Option<&TableName>) -> Result<Schema, Problems> {
        if sql.len() > MAX_SQL_MIB << 20 {
            return Err(Problems::one(format_args!(
                "the SQL is larger than the limit of {MAX_SQL_MIB} MiB; copy the CREATE TABLE to a file of its own"
            )));
        }
        let tokens = tokenize(sql).map_err(Problems::one)?;
        let statements = statements::find(Cursor::new(&tokens));
        let (created, later) = statements::pick(&statements, table).map_err(Problems::one)?;
        let mut table = TableDefinition::create(created.body).map_err(Problems::one)?;
        let changes = later.iter().filter(|later| later.verb == Verb::Alter && later.concerns(created));
        let warnings = changes
            .filter_map(|change| table.alter(change.body).err())
            .map(|reason| format!("an ALTER TABLE is passed over: {reason}"))
            .collect();
        Schema::from_declared(&table.columns, warnings, Problems::default())
    }
}

/// Reads a type on its own, such as `array<varchar(8)>`.
pub(super) fn data_type(sql: &str) -> Result<DeclaredType, String> {
    columns::data_type(&mut Cursor::new(&tokenize(sql)?), "", 0)
}
