//! The grammar of a column and its type. sqlparser's own has no `NOT NULL` or `COMMENT` inside a struct.

use sqlparser::tokenizer::Token;

use super::tokens::Cursor;
use crate::schema::{Column, DEEPEST_NESTING, DataType, path_of};

/// Clauses that say nothing about a column's values, and whose arguments can be passed over.
const IGNORED_CLAUSES: [&str; 8] =
    ["DEFAULT", "MASK", "CONSTRAINT", "CHECK", "REFERENCES", "FOREIGN", "UNIQUE", "COLLATE"];
const READ_CLAUSES: [&str; 4] = ["NOT", "COMMENT", "GENERATED", "PRIMARY"];

/// `None` for a column that the table fills by itself.
pub fn column(cursor: &mut Cursor, parent: &str, depth: usize) -> Result<Option<Column>, String> {
    let name = cursor.name("a column's name")?;
    let path = path_of(parent, name);
    cursor.take(&Token::Colon);
    let mut column = Column::unresolved(name, data_type(cursor, &path, depth)?, false);
    let mut computed = false;
    while !matches!(cursor.peek(), Token::Comma | Token::RParen | Token::Gt) {
        if cursor.take_words("NOT NULL") {
            column.required = true;
        } else if cursor.take_words("COMMENT") {
            let comment: String = std::iter::from_fn(|| cursor.take_string()).collect();
            column = column.with_comment(Some(&comment));
        } else if cursor.take_words("PRIMARY KEY") {
            column.required = true;
            skip_arguments(cursor, depth);
        } else if cursor.take_words("GENERATED") {
            computed = true;
            skip_arguments(cursor, depth);
        } else if cursor.at_any(&IGNORED_CLAUSES) || cursor.take_words("NOT ENFORCED") {
            skip_arguments(cursor, depth);
        } else if !cursor.take_words("NULL") {
            return Err(cursor.unexpected(&format!("a comma or a closing bracket after the column `{path}`")));
        }
    }
    Ok((!computed).then_some(column))
}

fn skip_arguments(cursor: &mut Cursor, depth: usize) {
    loop {
        let closes = match cursor.peek() {
            Token::Gt => depth > 0,
            token => matches!(token, Token::Comma | Token::RParen | Token::EOF),
        };
        if closes || cursor.at_any(&READ_CLAUSES) {
            return;
        }
        cursor.skip();
    }
}

pub fn data_type(cursor: &mut Cursor, path: &str, depth: usize) -> Result<DataType, String> {
    let start = *cursor;
    let complain = |problem: &str| start.problem(&format!("column `{path}`: {problem}"));
    if depth > DEEPEST_NESTING {
        return Err(complain(&format!("types nest deeper than the limit of {DEEPEST_NESTING}")));
    }
    let name = cursor.name(&format!("the type of the column `{path}`"))?.to_lowercase();
    if !["array", "map", "struct"].contains(&name.as_str()) {
        return DataType::parse(&scalar_name(cursor, name)?).map_err(|problem| complain(&problem));
    }
    cursor.expect(&Token::Lt, &format!("< in the type of `{path}`"))?;
    let nested = match name.as_str() {
        "array" => {
            let element = part(cursor, path, depth)?;
            DataType::array(element, cursor.take_words("NOT NULL"))
        }
        "map" => {
            let key = part(cursor, path, depth)?;
            cursor.expect(&Token::Comma, &format!("a comma after the key type of `{path}`"))?;
            let value = part(cursor, path, depth)?;
            DataType::map(key, value, cursor.take_words("NOT NULL"))
        }
        _ => {
            let mut fields = Vec::new();
            while cursor.peek() != &Token::Gt {
                fields.extend(column(cursor, path, depth + 1)?);
                cursor.take(&Token::Comma);
            }
            DataType::Struct(fields)
        }
    };
    cursor.expect(&Token::Gt, &format!("> to end the type of `{path}`"))?;
    Ok(nested)
}

fn part(cursor: &mut Cursor, path: &str, depth: usize) -> Result<DataType, String> {
    let part = data_type(cursor, path, depth + 1)?;
    if cursor.take_words("COLLATE") {
        cursor.advance();
    }
    Ok(part)
}

/// The rest of a type's name, such as the `(10, 2)` of a decimal.
fn scalar_name(cursor: &mut Cursor, mut name: String) -> Result<String, String> {
    if name == "double" {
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
