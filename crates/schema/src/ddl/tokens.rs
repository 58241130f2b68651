//! SQL as a list of tokens, with a cursor for reading them.

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};
use zerobus_feeder_base::text::excerpt;

/// Databricks' rules, except that any letter may be in a bare name, so that a message can quote it whole.
#[derive(Debug)]
struct LenientDialect;

impl Dialect for LenientDialect {
    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || letter == '_'
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_alphanumeric() || letter == '_'
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        letter == '`'
    }

    fn supports_numeric_prefix(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }
}

pub struct Lexeme {
    token: Token,
    line: u64,
    /// For the first token of a line, the `--` comment at the end of that line.
    remark: Box<str>,
}

/// The tokens of `sql`, without spaces and comments, and with an end that no statement reaches past.
pub fn tokenize(sql: &str, lines_before: usize) -> Result<Vec<Lexeme>, String> {
    let line_of = |location: Location| location.line + lines_before as u64;
    let all = Tokenizer::new(&LenientDialect, sql)
        .tokenize_with_location()
        .map_err(|error| format!("line {}: not valid SQL: {}", line_of(error.location), error.message))?;
    let (mut tokens, mut line) = (Vec::<Lexeme>::new(), 0);
    for TokenWithSpan { token, span } in all {
        line = line_of(span.start);
        let single = |token| Lexeme { token, line, remark: Box::default() };
        match token {
            Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
                // Between the cells of an exported notebook, which need no semicolon.
                if comment.starts_with(" COMMAND --") {
                    tokens.push(single(Token::SemiColon));
                } else if let Some(first) = tokens.iter_mut().rev().take_while(|it| it.line == line).last() {
                    first.remark = comment.trim().into();
                }
            }
            Token::Whitespace(_) => {}
            // In a type these are brackets, not operators.
            Token::ShiftRight => tokens.extend([single(Token::Gt), single(Token::Gt)]),
            Token::Neq => tokens.extend([single(Token::Lt), single(Token::Gt)]),
            _ => tokens.push(single(token)),
        }
    }
    tokens.push(Lexeme { token: Token::EOF, line, remark: Box::default() });
    Ok(tokens)
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    rest: &'a [Lexeme],
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Lexeme]) -> Self {
        Cursor { rest: tokens }
    }

    pub fn peek(&self) -> &'a Token {
        self.rest.first().map_or(&Token::EOF, |token| &token.token)
    }

    pub fn advance(&mut self) -> &'a Token {
        let token = self.peek();
        self.rest = self.rest.get(1..).unwrap_or_default();
        token
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn is_before(&self, other: Cursor) -> bool {
        self.rest.len() > other.rest.len()
    }

    pub fn line(&self) -> Option<u64> {
        self.rest.first().map(|token| token.line)
    }

    /// The `--` comment at the end of the line that starts here.
    pub fn remark(&self) -> &'a str {
        self.rest.first().map_or("", |token| &token.remark)
    }

    /// The SQL from here to `end`, for a message.
    pub fn text_before(&self, end: Cursor) -> String {
        let words = self.rest[..self.rest.len() - end.rest.len()].iter().map(|it| it.token.to_string());
        let spaced = Vec::from_iter(words).join(" ");
        spaced.replace("( ", "(").replace(" )", ")").replace(" ,", ",").replace("< >", "<>")
    }

    /// Whether a statement ends here. Scripts that are run a piece at a time often have no semicolons.
    pub fn at_statement_end(&self) -> bool {
        matches!(self.peek(), Token::SemiColon | Token::EOF) || self.at_any(&["CREATE", "ALTER", "SELECT"])
    }

    /// Whether the next token is one of `words`, bare and in any letter case.
    pub fn at_any(&self, words: &[&str]) -> bool {
        matches!(self.peek(), Token::Word(word)
            if word.quote_style.is_none() && words.iter().any(|known| word.value.eq_ignore_ascii_case(known)))
    }

    /// Moves past `token` if it is next.
    pub fn take(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    /// Moves past the words of `phrase` if all of them are next.
    pub fn take_words(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.at_any(&[word]) && ahead.advance() != &Token::EOF);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn take_string(&mut self) -> Option<&'a str> {
        let (Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)) = self.peek() else {
            return None;
        };
        self.advance();
        Some(text)
    }

    pub fn name(&mut self, expected: &str) -> Result<&'a str, String> {
        let name = match self.peek() {
            Token::Word(word) => &word.value,
            Token::DoubleQuotedString(name) => name,
            _ => return Err(self.unexpected(expected)),
        };
        self.advance();
        Ok(name)
    }

    pub fn expect(&mut self, token: &Token, expected: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Moves past one token, or past a whole group in round or square brackets.
    pub fn skip(&mut self) {
        let mut depth = 0_usize;
        loop {
            match self.advance() {
                Token::LParen | Token::LBracket => depth += 1,
                Token::RParen | Token::RBracket => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 || self.peek() == &Token::EOF {
                return;
            }
        }
    }

    /// A problem at the next token, with its line.
    pub fn problem(&self, problem: &str) -> String {
        match self.line() {
            Some(line) => format!("line {line}: {problem}"),
            None => problem.to_owned(),
        }
    }

    pub fn unexpected(&self, expected: &str) -> String {
        let found = match self.peek() {
            Token::EOF => "the end".to_owned(),
            Token::LBrace => "a placeholder; write out what it stands for".to_owned(),
            token => excerpt(&format!("\"{token}\""), 60),
        };
        self.problem(&format!("expected {expected}, found {found}"))
    }
}
