//! Finds a table's `CREATE TABLE` and `ALTER TABLE` in SQL, and passes over everything else.

mod columns;
mod conditions;
mod constraints;
mod statements;
mod table;
mod tokens;

use zerobus_feeder_base::problems::Problems;

pub(super) use self::conditions::check;
use self::statements::{Statement, Verb};
use self::table::TableDefinition;
use self::tokens::{Cursor, tokenize};
use super::declared::{DeclaredType, Table};
use super::{Schema, TableName};

/// As tokens, SQL takes about 80 times its size in memory.
const MAX_SQL_MIB: usize = 2;

/// Text within another kind of file that may be SQL.
pub(super) struct Piece {
    pub lines_before: usize,
    pub text: String,
}

impl Schema {
    /// Reads a table's definition, and picks plausible values for it. Among several, `table` says which.
    pub fn from_ddl(sql: &str, table: Option<&TableName>) -> Result<Schema, Problems> {
        check_size(sql.len())?;
        let tokens = tokenize(sql, 0).map_err(Problems::one)?;
        read(&statements::find(Cursor::new(&tokens)), table)
    }
}

/// As [`Schema::from_ddl`], for pieces of which some are prose. `None` if none of them creates a table.
pub(super) fn from_pieces(pieces: &[Piece], table: Option<&TableName>) -> Result<Option<Schema>, Problems> {
    let pieces = Vec::from_iter(pieces.iter().filter(|piece| mentions(&piece.text, "table")));
    check_size(pieces.iter().map(|piece| piece.text.len()).sum())?;
    let (mut tokens, mut unreadable) = (Vec::new(), None);
    for Piece { lines_before, text } in pieces {
        match tokenize(text, *lines_before) {
            Ok(more) => tokens.extend(more),
            Err(problem) if text.contains("CREATE") => unreadable = unreadable.or(Some(problem)),
            Err(_) => {}
        }
    }
    let mut statements = statements::find(Cursor::new(&tokens));
    // A message such as "Create table events (if missing)" defines nothing.
    let has_column = |it: &Statement| it.creates() && columns::is_next(it.body);
    if statements.iter().any(has_column) {
        statements.retain(|statement| !statement.creates() || has_column(statement));
    } else if let Some(problem) = unreadable {
        return Err(Problems::one(problem));
    }
    statements.iter().any(Statement::creates).then(|| read(&statements, table)).transpose()
}

/// Whether `text` has a word that is given in lower case.
pub(super) fn mentions(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphabetic()).any(|found| found.eq_ignore_ascii_case(word))
}

fn check_size(bytes: usize) -> Result<(), Problems> {
    if bytes > MAX_SQL_MIB << 20 {
        return Err(Problems::one(format_args!(
            "the SQL is larger than the limit of {MAX_SQL_MIB} MiB; copy the CREATE TABLE to a file of its own"
        )));
    }
    Ok(())
}

fn read(statements: &[Statement], table: Option<&TableName>) -> Result<Schema, Problems> {
    let (created, later) = statements::pick(statements, table).map_err(Problems::one)?;
    let mut table = TableDefinition::create(created.body).map_err(Problems::one)?;
    let changes = later.iter().filter(|later| later.verb == Verb::Alter && later.concerns(created));
    let warnings = changes
        .filter_map(|change| table.alter(change.body).err())
        .map(|reason| format!("an ALTER TABLE is passed over: {reason}"))
        .collect();
    let (name, TableDefinition { columns, constraints }) = (created.table().to_owned(), table);
    Table { name, columns, constraints, warnings, ..Table::default() }.into_schema()
}

/// Reads a type on its own, such as `array<varchar(8)>`.
pub(super) fn data_type(sql: &str) -> Result<DeclaredType, String> {
    columns::data_type(&mut Cursor::new(&tokenize(sql, 0)?), "", 0)
}
