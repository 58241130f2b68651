//! Reads the condition of a CHECK, if it only compares columns with constants or with each other.

use sqlparser::tokenizer::Token;

use super::tokens::{Cursor, tokenize};
use crate::Bounds;
use crate::constraints::{Check, Rule, Term};

const MAX_BRACKETS: usize = 20;

/// The CHECK with this condition.
pub fn check(name: &str, sql: &str) -> Check {
    let tokens = tokenize(sql, 0).unwrap_or_default();
    let cursor = &mut Cursor::new(&tokens);
    let terms = any_of(cursor, 0).filter(|_| cursor.at_statement_end());
    Check { name: name.to_owned(), sql: sql.to_owned(), terms }
}

/// The CHECK whose condition is next, in brackets.
pub fn bracketed(name: &str, cursor: &mut Cursor) -> Check {
    let mut start = *cursor;
    cursor.skip();
    let sql = start.text_before(*cursor);
    let sql = sql.strip_prefix('(').and_then(|sql| sql.strip_suffix(')')).unwrap_or(&sql).to_owned();
    Check { name: name.to_owned(), sql, terms: comparison(&mut start, 0) }
}

/// Of alternatives one is enough, but those of the form `a = 1 OR a = 2` are all kept.
fn any_of(cursor: &mut Cursor, depth: usize) -> Option<Vec<Term>> {
    let mut chosen = all_of(cursor, depth)?;
    while cursor.take_words("OR") {
        let mut other = all_of(cursor, depth)?;
        match (&mut chosen[..], &mut other[..]) {
            (
                [Term { column, rule: Rule::OneOf(values) }],
                [Term { column: same, rule: Rule::OneOf(more) }],
            ) if column.eq_ignore_ascii_case(same) => values.append(more),
            (terms, _) if terms.iter().any(|term| matches!(term.rule, Rule::Null)) => chosen = other,
            _ => {}
        }
    }
    Some(chosen)
}

fn all_of(cursor: &mut Cursor, depth: usize) -> Option<Vec<Term>> {
    let mut terms = comparison(cursor, depth)?;
    while cursor.take_words("AND") {
        terms.extend(comparison(cursor, depth)?);
    }
    Some(terms)
}

enum Operand {
    Constant(String),
    Column(String),
    LengthOf(String),
    Now,
}

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    Unequal,
    Less { is_strict: bool },
}

fn comparison(cursor: &mut Cursor, depth: usize) -> Option<Vec<Term>> {
    if depth < MAX_BRACKETS && cursor.take(&Token::LParen) {
        return any_of(cursor, depth + 1).filter(|_| cursor.take(&Token::RParen));
    }
    let left = operand(cursor)?;
    if cursor.take_words("BETWEEN") {
        let low = operand(cursor).filter(|_| cursor.take_words("AND"))?;
        let at_most = Operator::Less { is_strict: false };
        return Some(vec![compare(&low, at_most, &left)?, compare(&left, at_most, &operand(cursor)?)?]);
    }
    if let Operand::Column(column) = &left
        && cursor.at_any(&["IS", "IN", "NOT", "LIKE"])
    {
        return Some(vec![Term { column: column.clone(), rule: worded_rule(cursor)? }]);
    }
    let (operator, is_reversed) = match cursor.advance() {
        Token::Eq | Token::DoubleEq => (Operator::Equal, false),
        // The tokens of `<>` and `!=` are those of an empty struct.
        Token::Lt if cursor.take(&Token::Gt) => (Operator::Unequal, false),
        sign @ (Token::Lt | Token::Gt) => (Operator::Less { is_strict: true }, *sign == Token::Gt),
        sign @ (Token::LtEq | Token::GtEq) => (Operator::Less { is_strict: false }, *sign == Token::GtEq),
        _ => return None,
    };
    let right = operand(cursor)?;
    Some(vec![if is_reversed {
        compare(&right, operator, &left)?
    } else {
        compare(&left, operator, &right)?
    }])
}

fn worded_rule(cursor: &mut Cursor) -> Option<Rule> {
    if cursor.take_words("IS NOT NULL") {
        Some(Rule::NotNull)
    } else if cursor.take_words("IS NULL") {
        Some(Rule::Null)
    } else if cursor.take_words("IN") {
        constants(cursor).map(Rule::OneOf)
    } else if cursor.take_words("NOT IN") {
        constants(cursor).map(Rule::NoneOf)
    } else if cursor.take_words("LIKE") {
        cursor.take_string().map(|pattern| Rule::Like(pattern.to_owned()))
    } else {
        None
    }
}

fn compare(left: &Operand, operator: Operator, right: &Operand) -> Option<Term> {
    use Operand::*;
    use Operator::*;
    let length = |min, max| Rule::Length(Bounds { min, max });
    let (column, rule) = match (left, operator, right) {
        (Column(column), Equal, Constant(value)) | (Constant(value), Equal, Column(column)) => {
            (column, Rule::OneOf(vec![value.clone()]))
        }
        (Column(column), Unequal, Constant(value)) | (Constant(value), Unequal, Column(column)) => {
            (column, Rule::NoneOf(vec![value.clone()]))
        }
        (Column(column), Less { is_strict }, Constant(value)) => {
            (column, Rule::Below { value: value.clone(), is_strict })
        }
        (Constant(value), Less { is_strict }, Column(column)) => {
            (column, Rule::Above { value: value.clone(), is_strict })
        }
        (Column(column), Less { .. }, Column(later)) => (column, Rule::Before(later.clone())),
        (Column(column), Less { is_strict: false }, Now) => (column, Rule::NotInFuture),
        (LengthOf(column), Equal, Constant(count)) => {
            (column, length(count.parse().ok()?, count.parse().ok()?))
        }
        (LengthOf(column), Less { is_strict }, Constant(count)) => {
            (column, length(0, count.parse::<usize>().ok()?.checked_sub(is_strict.into())?))
        }
        (Constant(count), Less { is_strict }, LengthOf(column)) => {
            (column, length(count.parse::<usize>().ok()?.checked_add(is_strict.into())?, usize::MAX))
        }
        _ => return None,
    };
    Some(Term { column: column.clone(), rule })
}

fn operand(cursor: &mut Cursor) -> Option<Operand> {
    if let Some(value) = constant(cursor) {
        return Some(Operand::Constant(value));
    }
    let is_now = cursor.at_any(&["CURRENT_TIMESTAMP", "CURRENT_DATE", "NOW"]);
    let is_length = cursor.at_any(&["LENGTH", "LEN", "CHAR_LENGTH"]);
    let name = cursor.name("").ok()?.to_owned();
    if !cursor.take(&Token::LParen) {
        return Some(if is_now { Operand::Now } else { Operand::Column(name) });
    }
    let call = if is_length { Operand::LengthOf(cursor.name("").ok()?.to_owned()) } else { Operand::Now };
    ((is_now || is_length) && cursor.take(&Token::RParen)).then_some(call)
}

fn constants(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.take(&Token::LParen).then_some(())?;
    let mut values = vec![constant(cursor)?];
    while cursor.take(&Token::Comma) {
        values.push(constant(cursor)?);
    }
    cursor.take(&Token::RParen).then_some(values)
}

/// Moves past a literal, if one is next.
fn constant(cursor: &mut Cursor) -> Option<String> {
    let mut ahead = *cursor;
    let value = if ahead.at_any(&["TRUE", "FALSE"]) {
        ahead.advance().to_string().to_lowercase()
    } else {
        let sign = if ahead.take(&Token::Minus) { "-" } else { "" };
        if ahead.at_any(&["DATE", "TIMESTAMP"]) {
            ahead.advance();
        }
        match ahead.advance() {
            Token::Number(text, _) | Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => {
                format!("{sign}{text}")
            }
            _ => return None,
        }
    };
    *cursor = ahead;
    Some(value)
}
