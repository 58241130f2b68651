//! Finds a table's `CREATE TABLE` in a file of SQL, and passes over everything else.

mod columns;
mod tokens;

use std::collections::HashSet;

use sqlparser::tokenizer::Token;

use self::tokens::{Cursor, tokenize};
use super::{Column, DataType, Schema, TableName};
use crate::problems::Problems;
use crate::text::excerpt;

/// As tokens, SQL takes about 80 times its size in memory.
const LONGEST_SQL_MIB: usize = 2;
const MODIFIERS: [&str; 8] =
    ["OR", "REPLACE", "REFRESH", "EXTERNAL", "TEMPORARY", "TEMP", "STREAMING", "LIVE"];
/// After a table's name, these show that no list of columns follows.
const IN_PLACE_OF_COLUMNS: [&str; 14] = [
    "AS",
    "LIKE",
    "USING",
    "CLONE",
    "SHALLOW",
    "DEEP",
    "LOCATION",
    "COMMENT",
    "TBLPROPERTIES",
    "OPTIONS",
    "PARTITIONED",
    "CLUSTER",
    "ON",
    "CREATE",
];

impl Schema {
    /// Reads a `CREATE TABLE`, and picks plausible values for it. Among several, `table` says which.
    pub fn from_ddl(sql: &str, table: Option<&TableName>) -> Result<Schema, Problems> {
        if sql.len() > LONGEST_SQL_MIB << 20 {
            return Err(Problems::one(format_args!(
                "the SQL is larger than the limit of {LONGEST_SQL_MIB} MiB; copy the CREATE TABLE to a file of its own"
            )));
        }
        let tokens = tokenize(sql).map_err(Problems::one)?;
        let statements = statements(Cursor::new(&tokens));
        let (columns, partitions) = pick(&statements, table).and_then(read_table).map_err(Problems::one)?;
        Schema::with_plausible_values(columns, &partitions, Problems::default())
    }
}

/// Reads a type on its own, such as `array<varchar(8)>`.
pub(super) fn data_type(sql: &str) -> Result<DataType, String> {
    columns::data_type(&mut Cursor::new(&tokenize(sql)?), "", 0)
}

struct Statement<'a> {
    /// In lower case, without quotes, and with any placeholders as they stand.
    name: String,
    /// Just inside the list of columns.
    columns: Cursor<'a>,
}

fn statements(mut cursor: Cursor<'_>) -> Vec<Statement<'_>> {
    let mut statements = Vec::new();
    while !cursor.at_end() {
        if !cursor.take_words("CREATE") && !cursor.take_words("REPLACE") {
            cursor.advance();
            continue;
        }
        while cursor.at_any(&MODIFIERS) {
            cursor.advance();
        }
        if cursor.take_words("TABLE") {
            cursor.take_words("IF NOT EXISTS");
            let name = table_name(&mut cursor);
            if cursor.take(&Token::LParen) {
                statements.push(Statement { name, columns: cursor });
            }
        }
    }
    statements
}

/// Takes whatever stands before the columns, since people keep `${catalog}` and `<schema>` there.
fn table_name(cursor: &mut Cursor) -> String {
    let mut name = String::new();
    let mut in_identifier_call = false;
    loop {
        let is_part = name.is_empty() || name.ends_with(['.', '{', '<']);
        if cursor.at_any(&IN_PLACE_OF_COLUMNS) && !is_part && !in_identifier_call {
            break;
        }
        match cursor.peek() {
            Token::LParen if name == "identifier" => (name, in_identifier_call) = (String::new(), true),
            Token::RParen if in_identifier_call => in_identifier_call = false,
            Token::LParen | Token::SemiColon | Token::EOF => break,
            Token::Word(word) => name += &word.value.to_lowercase(),
            Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => name += &text.to_lowercase(),
            other => name += &other.to_string(),
        }
        cursor.advance();
    }
    name
}

fn pick<'a>(statements: &[Statement<'a>], table: Option<&TableName>) -> Result<Cursor<'a>, String> {
    let Some(last) = statements.last() else {
        return Err("there is no CREATE TABLE with a list of columns".to_owned());
    };
    if statements.iter().all(|statement| statement.name == last.name) {
        return Ok(last.columns);
    }
    let names: Vec<&str> = statements.iter().map(|statement| statement.name.as_str()).collect();
    let names = excerpt(&names.join(", "), 400);
    let Some(table) = table else {
        return Err(format!("there are several tables ({names}); pick one with --table-name"));
    };
    let wanted = table.to_string().to_lowercase();
    let agreement = |statement: &Statement| {
        statement
            .name
            .rsplit('.')
            .zip(wanted.rsplit('.'))
            .take_while(|(written, wanted)| written == wanted)
            .count()
    };
    let best = statements.iter().max_by_key(|statement| agreement(statement)).unwrap_or(last);
    if agreement(best) == 0 {
        return Err(format!("none of the tables ({names}) is {table}"));
    }
    if statements.iter().any(|other| other.name != best.name && agreement(other) == agreement(best)) {
        return Err(format!("more than one of the tables ({names}) could be {table}"));
    }
    Ok(best.columns)
}

/// The columns, and the lower-case names of those that partition the table.
fn read_table(mut cursor: Cursor) -> Result<(Vec<Column>, HashSet<String>), String> {
    let (mut columns, mut primary_key) = (Vec::new(), HashSet::new());
    while !cursor.take(&Token::RParen) {
        if at_constraint(cursor) {
            while !matches!(cursor.peek(), Token::Comma | Token::RParen | Token::EOF) {
                if cursor.take_words("PRIMARY KEY") {
                    primary_key
                        .extend(names_in_list(&mut cursor)?.into_iter().map(|(name, _)| name.to_lowercase()));
                } else {
                    cursor.skip();
                }
            }
        } else {
            columns.extend(columns::column(&mut cursor, "", 0)?);
        }
        cursor.take(&Token::Comma);
    }
    for column in &mut columns {
        column.required |= primary_key.contains(&column.name.to_lowercase());
    }

    let mut partitions = HashSet::new();
    while !matches!(cursor.peek(), Token::SemiColon | Token::EOF) && !cursor.at_any(&["CREATE"]) {
        if !cursor.take_words("PARTITIONED BY") {
            cursor.skip();
            continue;
        }
        for (name, mut entry) in names_in_list(&mut cursor)? {
            let mut after_name = entry;
            after_name.advance();
            // In Hive's style a partition column is declared here, with its type.
            if matches!(after_name.peek(), Token::Word(_)) {
                columns.extend(columns::column(&mut entry, "", 0)?);
            }
            partitions.insert(name.to_lowercase());
        }
    }
    Ok((columns, partitions))
}

/// A column may be called `constraint` or `check`, so the words after it decide.
fn at_constraint(mut cursor: Cursor) -> bool {
    if cursor.take_words("CONSTRAINT") {
        cursor.advance();
    }
    cursor.take_words("PRIMARY KEY")
        || cursor.take_words("FOREIGN KEY")
        || (["CHECK", "UNIQUE", "EXPECT"].iter().any(|word| cursor.take_words(word))
            && cursor.take(&Token::LParen))
}

/// The first word of each entry of a list in brackets, with a cursor at it.
fn names_in_list<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<(&'a str, Cursor<'a>)>, String> {
    cursor.expect(&Token::LParen, "a list of columns in brackets")?;
    let mut names = Vec::new();
    while !cursor.take(&Token::RParen) {
        let entry = *cursor;
        names.push((cursor.name("a column's name")?, entry));
        while !cursor.take(&Token::Comma) && !matches!(cursor.peek(), Token::RParen | Token::EOF) {
            cursor.skip();
        }
    }
    Ok(names)
}
