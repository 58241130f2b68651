//! Functions of strings, which count in characters, and the size of an array or a map.

use std::fmt::Write;
use std::slice::from_ref;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::cast::implicit;
use super::column::MAX_STRING_BYTES;
use super::node::{Built, Node, Refusal};
use super::types::{INT, Type};

fn text(node: &Node) -> Built {
    implicit(node, &Type::String)
}

/// For a function with which Spark would make a binary of a binary.
fn text_not_binary(node: &Node) -> Built {
    if *node.data_type() == Type::Binary { Err(Refusal::Types) } else { text(node) }
}

pub fn concat(arguments: &[Node]) -> Built {
    if arguments.iter().all(|node| *node.data_type() == Type::Binary) {
        return Err(Refusal::Types);
    }
    Ok(Node::call(Type::String, &arguments.iter().map(text).collect::<Result<Vec<_>, _>>()?, |columns| {
        let parts: Vec<_> = (0..columns.arrays.len()).map(|index| columns.texts(index)).collect();
        columns.write(&mut |row, out| {
            let limit = out.len() + MAX_STRING_BYTES;
            parts.iter().try_for_each(|part| append(part(row), limit, out))
        })
    }))
}

fn append(piece: &str, limit: usize, out: &mut String) -> Option<()> {
    (out.len() + piece.len() <= limit).then(|| out.push_str(piece))
}

pub fn change_case(node: &Node, ascii: fn(&mut str), unicode: fn(&str) -> String) -> Built {
    Ok(Node::call(Type::String, &[text(node)?], move |columns| {
        let texts = columns.texts(0);
        columns.write(&mut |row, out| {
            let (text, start) = (texts(row), out.len());
            if !text.is_ascii() {
                return out.write_str(&unicode(text)).ok();
            }
            out.push_str(text);
            ascii(&mut out[start..]);
            Some(())
        })
    }))
}

fn count(text: &str) -> i64 {
    (if text.is_ascii() { text.len() } else { text.chars().count() }) as i64
}

/// Splits after so many characters, or at the nearer end.
fn split(text: &str, characters: i64) -> (&str, &str) {
    let characters = characters.clamp(0, text.len() as i64) as usize;
    text.split_at(match text.as_bytes()[..characters].is_ascii() {
        true => characters,
        false => text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at),
    })
}

pub fn length(node: &Node) -> Built {
    if *node.data_type() != Type::Binary {
        return Ok(text(node)?.read(INT, |text| Some(count(text))));
    }
    Ok(Node::call(INT, from_ref(node), |columns| {
        let bytes = columns.bytes(0);
        columns.collect(|row| Some(bytes(row).len() as i64))
    }))
}

pub fn size(node: &Node) -> Built {
    match node.data_type() {
        Type::Null => Ok(Node::null(INT)),
        Type::Nested(DataType::List(_) | DataType::Map(..)) => {
            Ok(Node::call(INT, from_ref(node), |columns| {
                let array = &columns.arrays[0];
                let offsets = array
                    .as_list_opt::<i32>()
                    .map_or_else(|| array.as_map().offsets(), |list| list.offsets());
                columns.collect(|row| Some(i64::from(offsets[row + 1] - offsets[row])))
            }))
        }
        _ => Err(Refusal::Types),
    }
}

pub fn substring(arguments: &[Node]) -> Built {
    let length = arguments.get(2).cloned().unwrap_or_else(|| Node::constant(INT, i64::from(i32::MAX)));
    let nodes = [text_not_binary(&arguments[0])?, implicit(&arguments[1], &INT)?, implicit(&length, &INT)?];
    Ok(Node::call(Type::String, &nodes, |columns| {
        let (texts, positions, lengths) =
            (columns.texts(0), columns.values::<i64>(1), columns.values::<i64>(2));
        columns.write(&mut |row, out| {
            let (text, position) = (texts(row), positions(row));
            let start = if position < 0 { count(text) + position } else { (position - 1).max(0) };
            out.write_str(split(split(text, start).1, lengths(row) + start.min(0)).0).ok()
        })
    }))
}

pub fn lpad(arguments: &[Node]) -> Built {
    let pad = arguments.get(2).cloned().unwrap_or_else(|| Node::text(" "));
    let nodes = [text_not_binary(&arguments[0])?, implicit(&arguments[1], &INT)?, text(&pad)?];
    Ok(Node::call(Type::String, &nodes, |columns| {
        let (texts, lengths, pads) = (columns.texts(0), columns.values::<i64>(1), columns.texts(2));
        columns.write(&mut |row, out| {
            let (text, length, pad) = (texts(row), lengths(row), pads(row));
            if !pad.is_empty() {
                (length <= MAX_STRING_BYTES as i64).then_some(())?;
                out.extend(pad.chars().cycle().take((length - count(text)).max(0) as usize));
            }
            out.write_str(split(text, length).0).ok()
        })
    }))
}

pub fn replace(arguments: &[Node]) -> Built {
    let with = arguments.get(2).cloned().unwrap_or_else(|| Node::text(""));
    Ok(Node::call(Type::String, &[text(&arguments[0])?, text(&arguments[1])?, text(&with)?], |columns| {
        let (texts, searches, replacements) = (columns.texts(0), columns.texts(1), columns.texts(2));
        columns.write(&mut |row, out| {
            let (mut rest, search, limit) = (texts(row), searches(row), out.len() + MAX_STRING_BYTES);
            while let Some(at) = find(rest, search).filter(|_| !search.is_empty()) {
                append(&rest[..at], limit, out)?;
                append(replacements(row), limit, out)?;
                rest = &rest[at + search.len()..];
            }
            append(rest, limit, out)
        })
    }))
}

/// A search for one character needs no table, which takes longer to build than a short string takes to scan.
fn find(text: &str, search: &str) -> Option<usize> {
    match search.as_bytes() {
        [byte] => text.bytes().position(|found| found == *byte),
        _ => text.find(search),
    }
}

/// Takes a string, a pattern and the pattern's escape character.
pub fn like(arguments: &[Node]) -> Built {
    let escape = arguments[2].as_text().and_then(|escape| escape.parse::<char>().ok());
    let escape = escape.ok_or_else(|| "ESCAPE takes one character in quotes, such as '!'".to_owned())?;
    let (value, pattern) = (text(&arguments[0])?, text(&arguments[1])?);
    if let Some(pattern) = pattern.as_text() {
        let misplaced =
            || "in a LIKE pattern, the escape character must come before %, _ or itself".to_owned();
        let pattern = wildcards(pattern, escape).ok_or_else(misplaced)?;
        return Ok(value.read(Type::Boolean, move |text| Some(matches(text, &pattern))));
    }
    Ok(Node::call(Type::Boolean, &[value, pattern], move |columns| {
        let (texts, patterns) = (columns.texts(0), columns.texts(1));
        columns.collect(|row| Some(matches(texts(row), &wildcards(patterns(row), escape)?)))
    }))
}

enum Wildcard {
    Any,
    One,
    Exactly(char),
}

fn wildcards(pattern: &str, escape: char) -> Option<Vec<Wildcard>> {
    let (mut characters, mut parts) = (pattern.chars(), Vec::new());
    while let Some(character) = characters.next() {
        parts.push(match character {
            _ if character == escape => {
                Wildcard::Exactly(characters.next().filter(|next| ['%', '_', escape].contains(next))?)
            }
            '%' => Wildcard::Any,
            '_' => Wildcard::One,
            _ => Wildcard::Exactly(character),
        });
    }
    Some(parts)
}

/// After a mismatch only the latest `%` needs to take one more character, so the time is never exponential.
fn matches(text: &str, mut pattern: &[Wildcard]) -> bool {
    let (mut text, mut retry) = (text.chars(), None);
    loop {
        if let [Wildcard::Any, rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            (pattern, retry) = (rest, Some((text.clone(), rest)));
            continue;
        }
        match (text.next(), pattern, &mut retry) {
            (None, ..) => return pattern.is_empty(),
            (_, [Wildcard::One, rest @ ..], _) => pattern = rest,
            (Some(found), [Wildcard::Exactly(wanted), rest @ ..], _) if found == *wanted => pattern = rest,
            (_, _, Some((from, rest))) => {
                from.next();
                (text, pattern) = (from.clone(), rest);
            }
            _ => return false,
        }
    }
}
