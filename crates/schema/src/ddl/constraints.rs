//! The grammar of a table's constraints: in its list of columns, in `ALTER TABLE` and among its properties.

use sqlparser::tokenizer::Token;

use super::conditions;
use super::tokens::Cursor;
use crate::constraints::{Constraints, Key, check_in_property};

/// Whether a constraint is next. A column may be called `constraint` or `check`, so the words after decide.
pub fn is_next(mut cursor: Cursor) -> bool {
    if cursor.take_words("CONSTRAINT") {
        name(&mut cursor);
    }
    starts_here(cursor)
}

fn starts_here(mut cursor: Cursor) -> bool {
    cursor.take_words("PRIMARY KEY")
        || cursor.take_words("FOREIGN KEY")
        || (["CHECK", "UNIQUE", "EXPECT"].iter().any(|word| cursor.take_words(word))
            && cursor.take(&Token::LParen))
}

fn ends_here(cursor: Cursor) -> bool {
    matches!(cursor.peek(), Token::Comma | Token::RParen) || cursor.at_statement_end()
}

/// Reads a constraint's name, which may hold placeholders.
pub fn name(cursor: &mut Cursor) -> String {
    let mut name = String::new();
    while !starts_here(*cursor) && !ends_here(*cursor) && !cursor.at_any(&["RESTRICT", "CASCADE"]) {
        name += &cursor.advance().to_string();
    }
    name.replace('`', "")
}

/// Reads the constraint that is next.
pub fn read(cursor: &mut Cursor, constraints: &mut Constraints) -> Result<(), String> {
    let name = if cursor.take_words("CONSTRAINT") { name(cursor) } else { String::new() };
    let is_primary = cursor.take_words("PRIMARY KEY");
    if is_primary || cursor.take_words("UNIQUE") {
        let columns = names_in_list(cursor)?.into_iter().map(|(name, _)| name.to_owned()).collect();
        constraints.keys.push(Key { name, columns, is_primary });
    } else if cursor.take_words("CHECK") || cursor.take_words("EXPECT") {
        constraints.checks.push(conditions::bracketed(&name, cursor));
    }
    while !ends_here(*cursor) {
        cursor.skip();
    }
    Ok(())
}

/// Reads the CHECKs among the properties that are next, which is where `SHOW CREATE TABLE` has them.
pub fn read_properties(cursor: &mut Cursor, constraints: &mut Constraints) {
    let mut inside = *cursor;
    cursor.skip();
    while inside.is_before(*cursor) {
        let Some(key) = inside.take_string() else {
            inside.advance();
            continue;
        };
        inside.take(&Token::Eq);
        if let (Some(name), Some(sql)) = (check_in_property(key), inside.take_string()) {
            constraints.checks.push(conditions::check(name, sql));
        }
    }
}

/// The first word of each entry of a list in brackets, with a cursor at it.
pub fn names_in_list<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<(&'a str, Cursor<'a>)>, String> {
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
