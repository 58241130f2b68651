//! The grammar of a column and its type. sqlparser's own has no `NOT NULL` or `COMMENT` inside a struct.

use sqlparser::tokenizer::Token;

use super::conditions;
use super::tokens::Cursor;
use crate::constraints::{Constraints, Key};
use crate::declared::{Declared, DeclaredType, not_taken};
use crate::{DataType, MAX_NESTING, path_of};

/// Clauses that say nothing about a column's values, and whose arguments can be passed over.
const IGNORED_CLAUSES: [&str; 6] = ["DEFAULT", "MASK", "CONSTRAINT", "REFERENCES", "FOREIGN", "COLLATE"];
const READ_CLAUSES: [&str; 8] =
    ["NOT", "COMMENT", "GENERATED", "PRIMARY", "UNIQUE", "CHECK", "FIRST", "AFTER"];
/// Types that Databricks has and Zerobus does not take. Unlike a misspelt type, they are valid SQL.
const TYPES_NOT_TAKEN: [&str; 5] = ["interval", "void", "geometry", "geography", "time"];
const INTERVAL_WORDS: [&str; 7] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO"];

/// Whether a name and a type are next.
pub fn is_next(mut cursor: Cursor) -> bool {
    cursor.name("").is_ok() && data_type(&mut cursor, "", 0).is_ok()
}

/// A column, and the comma after it unless it is the last of its list.
pub fn listed_column(
    cursor: &mut Cursor,
    parent: &str,
    depth: usize,
    constraints: &mut Constraints,
) -> Result<Declared, String> {
    let start = *cursor;
    let mut column = column(cursor, parent, depth, constraints)?;
    if cursor.take(&Token::Comma) || matches!(cursor.peek(), Token::RParen | Token::Gt) {
        if column.comment.is_empty() && cursor.line() != start.line() {
            start.remark().clone_into(&mut column.comment);
        }
        return Ok(column);
    }
    let path = path_of(parent, &column.name);
    Err(cursor.unexpected(&format!("a comma or a closing bracket after the column `{path}`")))
}

pub fn column(
    cursor: &mut Cursor,
    parent: &str,
    depth: usize,
    constraints: &mut Constraints,
) -> Result<Declared, String> {
    let name = cursor.name("a column's name")?;
    cursor.take(&Token::Colon);
    let mut column = Declared::new(name, data_type(cursor, &path_of(parent, name), depth)?, false);
    loop {
        if cursor.take_words("NOT NULL") {
            column.required = true;
        } else if cursor.take_words("COMMENT") {
            column.comment = std::iter::from_fn(|| cursor.take_string()).collect();
        } else if cursor.at_any(&["PRIMARY", "UNIQUE"]) {
            let is_primary = cursor.at_any(&["PRIMARY"]);
            cursor.advance();
            column.required |= is_primary;
            constraints.keys.push(Key { name: String::new(), columns: vec![name.to_owned()], is_primary });
            skip_arguments(cursor, depth);
        } else if cursor.take_words("CHECK") {
            constraints.checks.push(conditions::bracketed("", cursor));
            skip_arguments(cursor, depth);
        } else if cursor.take_words("GENERATED") {
            column.is_computed = true;
            skip_arguments(cursor, depth);
        } else if cursor.at_any(&IGNORED_CLAUSES) || cursor.take_words("NOT ENFORCED") {
            skip_arguments(cursor, depth);
        } else if !cursor.take_words("NULL") {
            return Ok(column);
        }
    }
}

fn skip_arguments(cursor: &mut Cursor, depth: usize) {
    loop {
        let closes = match cursor.peek() {
            Token::Gt => depth > 0,
            token => matches!(token, Token::Comma | Token::RParen) || cursor.at_statement_end(),
        };
        if closes || cursor.at_any(&READ_CLAUSES) {
            return;
        }
        cursor.skip();
    }
}

pub fn data_type(cursor: &mut Cursor, path: &str, depth: usize) -> Result<DeclaredType, String> {
    let start = *cursor;
    let report = |problem: &str| start.problem(&format!("column `{path}`: {problem}"));
    if depth > MAX_NESTING {
        return Err(report(&format!("types nest deeper than the limit of {MAX_NESTING}")));
    }
    let name = cursor.name(&format!("the type of the column `{path}`"))?.to_lowercase();
    if !["array", "map", "struct"].contains(&name.as_str()) {
        let whole = scalar_name(cursor, name.clone())?;
        if TYPES_NOT_TAKEN.contains(&name.as_str()) {
            return Ok(Err(report(&not_taken(&name))));
        }
        return DataType::parse(&whole).map(Ok).map_err(|problem| report(&problem));
    }
    cursor.expect(&Token::Lt, &format!("< in the type of `{path}`"))?;
    let nested = match name.as_str() {
        "array" => {
            let element = part(cursor, path, depth)?;
            let required = cursor.take_words("NOT NULL");
            element.map(|element| DataType::array(element, required))
        }
        "map" => {
            let key = part(cursor, path, depth)?;
            cursor.expect(&Token::Comma, &format!("a comma after the key type of `{path}`"))?;
            let value = part(cursor, path, depth)?;
            let required = cursor.take_words("NOT NULL");
            key.and_then(|key| Ok(DataType::map(key, value?, required)))
        }
        _ => {
            let mut fields = Vec::new();
            while cursor.peek() != &Token::Gt {
                fields.push(listed_column(cursor, path, depth + 1, &mut Constraints::default())?);
            }
            Declared::as_struct(&fields)
        }
    };
    cursor.expect(&Token::Gt, &format!("> to end the type of `{path}`"))?;
    Ok(nested)
}

fn part(cursor: &mut Cursor, path: &str, depth: usize) -> Result<DeclaredType, String> {
    let part = data_type(cursor, path, depth + 1)?;
    if cursor.take_words("COLLATE") {
        cursor.advance();
    }
    Ok(part)
}

/// The rest of a type's name, such as the `(10, 2)` of a decimal.
fn scalar_name(cursor: &mut Cursor, mut name: String) -> Result<String, String> {
    if name == "interval" {
        while cursor.at_any(&INTERVAL_WORDS) {
            cursor.advance();
        }
    } else if name == "double" {
        cursor.take_words("PRECISION");
    } else if name == "timestamp" && cursor.take_words("WITHOUT TIME ZONE") {
        name += "_ntz";
    } else if name == "timestamp" && !cursor.take_words("WITH LOCAL TIME ZONE") {
        cursor.take_words("WITH TIME ZONE");
    }
    if cursor.take(&Token::LParen) {
        name.push('(');
        while matches!(cursor.peek(), Token::Number(..) | Token::Comma | Token::Word(_)) {
            name += &cursor.advance().to_string();
        }
        cursor.expect(&Token::RParen, "a closing bracket")?;
        name.push(')');
    }
    Ok(name)
}
