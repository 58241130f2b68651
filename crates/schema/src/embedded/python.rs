//! The strings of Python code, joined as Python would join them. Nothing is run: a variable is filled in where it
//! was set to a string, and any other expression becomes a placeholder such as `{catalog}`.

use std::collections::HashMap;

use crate::ddl::{Piece, mentions};

/// How much text variables may add to a file, since each can double the last.
const MAX_FILLED_BYTES: usize = 1 << 20;

/// What the cells so far have set.
#[derive(Default)]
pub struct Python {
    /// The position of each variable's string among the pieces.
    variables: HashMap<String, usize>,
    filled_bytes: usize,
}

impl Python {
    pub fn add_strings(&mut self, code: &str, lines_before: usize, pieces: &mut Vec<Piece>) {
        let mut scanner = Scanner { rest: code, brackets: 0, python: self, pieces };
        let (mut counted, mut lines_before) = (0, lines_before);
        while !scanner.rest.is_empty() {
            let offset = code.len() - scanner.rest.len();
            lines_before += code[counted..offset].matches('\n').count();
            counted = offset;
            scanner.step(lines_before);
        }
    }
}

struct Scanner<'a> {
    rest: &'a str,
    /// How many are open. Within them a line goes on past its end.
    brackets: usize,
    python: &'a mut Python,
    pieces: &'a mut Vec<Piece>,
}

impl<'a> Scanner<'a> {
    /// Moves past a string, an assignment, a name or one character.
    fn step(&mut self, lines_before: usize) {
        if let Some(text) = self.joined() {
            return self.pieces.push(Piece { lines_before, text });
        }
        let name = self.take_while(is_in_name);
        if name.is_empty() {
            return match self.next() {
                Some('#') => _ = self.take_while(|letter| letter != '\n'),
                Some('(' | '[' | '{') => self.brackets += 1,
                Some(')' | ']' | '}') => self.brackets = self.brackets.saturating_sub(1),
                _ => {}
            };
        }
        let start = self.rest;
        self.skip_blanks();
        let appends = self.take("+=");
        // Within brackets it names an argument.
        if self.brackets > 0 || !(appends || (self.take("=") && !self.take("="))) {
            return self.rest = start;
        }
        self.skip_blanks();
        while self.take("(") {
            self.brackets += 1;
            self.skip_blanks();
        }
        let lines_before = lines_before + start[..start.len() - self.rest.len()].matches('\n').count();
        match (self.joined(), self.python.variables.remove(name)) {
            (Some(text), Some(index)) if appends => {
                self.pieces[index].text += &text;
                self.python.variables.insert(name.to_owned(), index);
            }
            (Some(text), _) => {
                self.python.variables.insert(name.to_owned(), self.pieces.len());
                self.pieces.push(Piece { lines_before, text });
            }
            (None, _) => {}
        }
    }

    /// The string that is next, with those that stand beside it and whatever `+` adds to it.
    fn joined(&mut self) -> Option<String> {
        let mut text = self.literal()?;
        loop {
            self.skip_blanks();
            let adds = self.take("+");
            self.skip_blanks();
            match self.literal() {
                Some(more) => text += &more,
                None if adds => {
                    let expression = self.operand();
                    text += &self.value(expression);
                }
                None => return Some(text),
            }
        }
    }

    fn literal(&mut self) -> Option<String> {
        let prefix_length =
            self.rest.bytes().take(2).take_while(|it| b"rfbu".contains(&it.to_ascii_lowercase())).count();
        let (prefix, rest) = self.rest.split_at(prefix_length);
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote))?;
        let (is_raw, is_formatted) = (prefix.contains(['r', 'R']), prefix.contains(['f', 'F']));
        self.rest = &rest[quote.len()..];
        let mut text = String::new();
        while !self.take(quote) {
            match self.next() {
                None => break,
                Some('\n') if quote.len() == 1 => break,
                Some('\\') => match self.next() {
                    Some('\n') if !is_raw => {}
                    Some('n' | 'r') if !is_raw => text.push('\n'),
                    Some('t') if !is_raw => text.push('\t'),
                    Some(escaped @ ('\\' | '\'' | '"')) if !is_raw => text.push(escaped),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                Some('{') if is_formatted && !self.take("{") => {
                    let expression = self.enclosed();
                    text += &self.value(expression);
                }
                Some('}') if is_formatted && self.take("}") => text.push('}'),
                Some(other) => text.push(other),
            }
        }
        Some(text)
    }

    /// A name, with any calls and subscripts after it.
    fn operand(&mut self) -> &'a str {
        let start = self.rest;
        self.take_while(is_in_name);
        while self.take("(") || self.take("[") {
            self.enclosed();
            self.take_while(is_in_name);
        }
        &start[..start.len() - self.rest.len()]
    }

    /// Moves past the bracket that closes the one before, and gives what lies between.
    fn enclosed(&mut self) -> &'a str {
        let mut open = 1_usize;
        let inside = self.take_while(|letter| {
            open = open + usize::from("([{".contains(letter)) - usize::from(")]}".contains(letter));
            open > 0
        });
        self.next();
        inside
    }

    fn value(&mut self, expression: &str) -> String {
        if let Some(index) = self.python.variables.get(expression.trim())
            && self.python.filled_bytes < MAX_FILLED_BYTES
        {
            let known = &self.pieces[*index].text;
            self.python.filled_bytes += known.len();
            // A whole statement was read where it was set, and is only being logged here.
            if !mentions(known, "create") {
                return known.clone();
            }
        }
        let words =
            expression.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        format!("{{{}}}", Vec::from_iter(words).join("_"))
    }

    fn skip_blanks(&mut self) {
        loop {
            let spans_lines = self.brackets > 0;
            self.take_while(|letter| letter.is_whitespace() && (spans_lines || letter != '\n'));
            if self.take("#") {
                self.take_while(|letter| letter != '\n');
            } else if !self.take("\\\n") {
                return;
            }
        }
    }

    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut goes_on: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|letter| !goes_on(letter)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '.'
}
