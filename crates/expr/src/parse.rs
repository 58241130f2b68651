//! From text to a small syntax tree, by way of sqlparser.

use sqlparser::ast::{
    AccessExpr, CastKind, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, InTarget, Value,
};
use sqlparser::dialect::{DatabricksDialect, Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Word};
use zerobus_feeder_base::text::excerpt;

use super::functions::Function;
use super::literals;
use super::node::Node;
use super::types::{Type, Unit};

pub const MAX_TEXT_BYTES: usize = 4096;
/// Operations inside one another. Each link of a chain such as `a + b + c` is one.
pub const MAX_DEPTH: usize = 100;
/// In a debug build, sqlparser takes up to 20 MiB for text within these limits. Only the pages that it touches cost memory.
const PARSER_STACK_BYTES: usize = 64 << 20;

/// Any other word is a name, which keeps subqueries and the rest of SQL out, and lets a column be called `position`.
#[rustfmt::skip]
const KEYWORDS: &[Keyword] = {
    use Keyword::*;
    &[
        AND, AS, BETWEEN, CASE, CAST, DISTINCT, ELSE, END, ESCAPE, FALSE, FOR, FROM, IN, IS, LIKE, NOT, NULL, OR, SUBSTR,
        SUBSTRING, THEN, TRUE, TRY_CAST, WHEN,
    ]
};

pub enum Syntax {
    Literal(Node),
    Name(Vec<String>),
    Field(Box<Syntax>, String),
    Cast(Box<Syntax>, Type),
    Call(Function, Vec<Syntax>),
}

pub fn parse(text: &str) -> Result<Syntax, String> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(format!(
            "the expression has {} bytes, and the limit is {MAX_TEXT_BYTES}; move parts of it to columns of their own",
            text.len()
        ));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let parser = thread.spawn_scoped(scope, || lower(&read(text).map_err(explain)?, 0));
        let parser =
            parser.map_err(|error| format!("cannot start a thread to read the expression: {error}"))?;
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn read(text: &str) -> Result<Expr, ParserError> {
    let tokens = Tokenizer::new(&DatabricksDialect, text).with_unescape(false).tokenize_with_location()?;
    let parser = Parser::new(&Grammar).with_recursion_limit(MAX_DEPTH + 2);
    let mut parser = parser.with_tokens_with_locations(respell(tokens));
    let expression = parser.parse_expr()?;
    match parser.peek_token() {
        end if end.token == Token::EOF => Ok(expression),
        more => parser.expected("an operator or the end", more),
    }
}

fn explain(error: ParserError) -> String {
    match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::TokenizerError(reason) | ParserError::ParserError(reason) => {
            let reason = reason
                .replace("Expected:", "expected")
                .replace("found: EOF", "found the end")
                .replace("found:", "found");
            let reason = reason
                .replace("Line: 1, Column:", "character")
                .replace("Line:", "line")
                .replace("Column:", "character");
            format!("this is not a SQL expression: {}", excerpt(&reason, 200))
        }
    }
}

fn too_deep() -> String {
    format!(
        "the expression nests or chains more than {MAX_DEPTH} operations; move parts of it to columns of their own"
    )
}

/// Reads numbers, strings and words as Spark does.
fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut respelled: Vec<TokenWithSpan> = Vec::new();
    for TokenWithSpan { token, span } in tokens {
        let token = match (token, respelled.last_mut().map(|last| &mut last.token)) {
            (Token::SingleQuotedString(raw), _) => Token::SingleQuotedString(literals::unescape(&raw, '\'')),
            (Token::DoubleQuotedString(raw), _) => Token::SingleQuotedString(literals::unescape(&raw, '"')),
            (Token::Word(word), _) if word.quote_style.is_some() => {
                Token::make_word(&word.value.replace("``", "`"), Some('`'))
            }
            // The suffix of `1e3D` arrives as a word of its own, and all of `1L` as one.
            (Token::Word(word), Some(Token::Number(digits, _))) => {
                digits.push_str(&word.value);
                continue;
            }
            (Token::Word(word), _) if literals::split_number(&word.value).is_some() => {
                Token::Number(word.value, false)
            }
            (Token::Word(mut word), _) if !KEYWORDS.contains(&word.keyword) => {
                word.keyword = Keyword::NoKeyword;
                Token::Word(word)
            }
            (token, _) => token,
        };
        respelled.push(TokenWithSpan { token, span });
    }
    respelled
}

/// Where Databricks differs from sqlparser's grammar for it.
#[derive(Debug)]
struct Grammar;

impl Dialect for Grammar {
    fn is_identifier_start(&self, character: char) -> bool {
        DatabricksDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        DatabricksDialect.is_identifier_part(character)
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        (parser.peek_token_ref().token == Token::StringConcat)
            .then(|| Ok(self.prec_value(Precedence::PlusMinus)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let (word, next) = match parser.peek_tokens() {
            // The sign belongs to the number, which decides its type.
            [Token::Minus, Token::Number(digits, long)] => {
                parser.advance_token();
                parser.advance_token();
                return Some(Ok(Expr::value(Value::Number(format!("-{digits}"), long))));
            }
            [Token::Word(word), next] if word.quote_style.is_none() => {
                (word.value.to_ascii_lowercase(), next)
            }
            _ => return None,
        };
        let typed = |text| Expr::Prefixed {
            prefix: Ident::new(&word),
            value: Expr::value(Value::SingleQuotedString(text)).into(),
        };
        parser.advance_token();
        match (word.as_str(), next) {
            // After a mistake inside these, sqlparser would try them as names, and report that instead.
            ("case", _) => return Some(parser.parse_case_expr()),
            ("cast" | "try_cast", Token::LParen) => return Some(parser.parse_cast_expr(CastKind::Cast)),
            ("not", _) => return Some(parser.parse_not()),
            ("date" | "timestamp" | "timestamp_ltz" | "timestamp_ntz", Token::SingleQuotedString(text)) => {
                parser.advance_token();
                return Some(Ok(typed(text)));
            }
            ("interval", Token::LParen | Token::Word(Word { keyword: Keyword::NoKeyword, .. })) => {
                let advice =
                    "INTERVAL takes a number as written; for a computed one, write n * INTERVAL 1 DAY";
                return Some(Err(ParserError::ParserError(advice.to_owned())));
            }
            ("interval", _) => {
                if let Some(text) = interval(parser) {
                    return Some(Ok(typed(text)));
                }
            }
            _ => {}
        }
        parser.prev_token();
        None
    }
}

/// Takes the counts and units after `INTERVAL`, as one text. Without any, the word is a column's name.
fn interval(parser: &mut Parser) -> Option<String> {
    let is_unit =
        |token: &Token| Unit::named(token.to_string().to_ascii_lowercase().trim_end_matches('s')).is_some();
    let mut words = Vec::new();
    loop {
        let (text, tokens) = match parser.peek_tokens() {
            [Token::Number(text, _) | Token::SingleQuotedString(text), _, _] => (text, 1),
            [sign @ (Token::Minus | Token::Plus), Token::Number(count, _), unit] if is_unit(&unit) => {
                (format!("{sign}{count}"), 2)
            }
            [word, _, _]
                if !words.is_empty() && (is_unit(&word) || word.to_string().eq_ignore_ascii_case("to")) =>
            {
                (word.to_string(), 1)
            }
            _ => return (!words.is_empty()).then(|| words.join(" ")),
        };
        words.push(text);
        (0..tokens).for_each(|_| parser.advance_token());
    }
}

fn lower(expression: &Expr, depth: usize) -> Result<Syntax, String> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let inner = |expression: &Expr| lower(expression, depth + 1);
    let all =
        |arguments: &[&Expr]| arguments.iter().map(|argument| inner(argument)).collect::<Result<Vec<_>, _>>();
    let call = |name: &str, arguments: Vec<Syntax>| {
        Ok::<_, String>(Syntax::Call(Function::find(name, arguments.len())?, arguments))
    };
    let negate = |negated: bool, test: Syntax| if negated { call("NOT", vec![test]) } else { Ok(test) };
    let boolean = |value| Syntax::Literal(Node::constant(Type::Boolean, value));
    let null = || Syntax::Literal(Node::null(Type::Null));
    let unsupported = || {
        format!(
            "`{}` is not supported; docs/expressions.md lists what is",
            excerpt(&expression.to_string(), 60)
        )
    };
    match expression {
        Expr::Nested(expression) => inner(expression),
        Expr::Identifier(name) => Ok(Syntax::Name(vec![name.value.clone()])),
        Expr::CompoundIdentifier(parts) => {
            Ok(Syntax::Name(parts.iter().map(|part| part.value.clone()).collect()))
        }
        Expr::CompoundFieldAccess { access_chain, .. } if depth + access_chain.len() > MAX_DEPTH => {
            Err(too_deep())
        }
        Expr::CompoundFieldAccess { root, access_chain } => {
            access_chain.iter().try_fold(lower(root, depth + access_chain.len())?, |parent, access| {
                match access {
                    AccessExpr::Dot(Expr::Identifier(name)) => {
                        Ok(Syntax::Field(parent.into(), name.value.clone()))
                    }
                    _ => Err(unsupported()),
                }
            })
        }
        Expr::Value(value) => match &value.value {
            Value::Null => Ok(null()),
            Value::Boolean(value) => Ok(boolean(*value)),
            Value::Number(text, false) => literals::number(text).map(Syntax::Literal),
            Value::SingleQuotedString(text) => Ok(Syntax::Literal(Node::text(text))),
            _ => Err(unsupported()),
        },
        Expr::Prefixed { prefix, value } if !prefix.value.starts_with('_') => match &**value {
            Expr::Value(text) => {
                literals::typed(&prefix.value, &text.clone().into_string().unwrap_or_default())
                    .map(Syntax::Literal)
            }
            _ => Err(unsupported()),
        },
        Expr::Cast { expr, data_type, .. } => {
            Ok(Syntax::Cast(inner(expr)?.into(), literals::data_type(&data_type.to_string())?))
        }
        Expr::UnaryOp { op, expr } => call(&op.to_string(), all(&[expr])?),
        Expr::BinaryOp { left, op, right } => call(&op.to_string(), all(&[left, right])?),
        Expr::IsNull(value) | Expr::IsNotNull(value) => {
            negate(matches!(expression, Expr::IsNotNull(_)), call("IS NULL", all(&[value])?)?)
        }
        Expr::IsTrue(value) | Expr::IsNotTrue(value) | Expr::IsFalse(value) | Expr::IsNotFalse(value) => {
            let wanted = boolean(matches!(expression, Expr::IsTrue(_) | Expr::IsNotTrue(_)));
            negate(
                matches!(expression, Expr::IsNotTrue(_) | Expr::IsNotFalse(_)),
                call("<=>", vec![inner(value)?, wanted])?,
            )
        }
        Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
            negate(matches!(expression, Expr::IsDistinctFrom(..)), call("<=>", all(&[left, right])?)?)
        }
        Expr::Between { expr, negated, low, high } => {
            negate(*negated, call("BETWEEN", all(&[expr, low, high])?)?)
        }
        Expr::In { expr, target: InTarget::List(items), negated, .. } => {
            negate(*negated, call("IN", all(&[&**expr].into_iter().chain(items).collect::<Vec<_>>())?)?)
        }
        Expr::Like { negated, expr, pattern, escape_char, .. } => {
            let escape = escape_char.as_deref().map_or(Ok(Syntax::Literal(Node::text("\\"))), inner)?;
            negate(*negated, call("LIKE", vec![inner(expr)?, inner(pattern)?, escape])?)
        }
        Expr::Case { operand, conditions, else_result, .. } => {
            let branches = conditions.iter().flat_map(|branch| [&branch.condition, &branch.result]);
            let mut arguments = all(&operand.as_deref().into_iter().chain(branches).collect::<Vec<_>>())?;
            arguments.push(else_result.as_deref().map_or(Ok(null()), inner)?);
            call(if operand.is_some() { "CASE" } else { "CASE WHEN" }, arguments)
        }
        Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => call(
            "substring",
            all(&[expr, from].into_iter().chain(substring_for).map(|part| &**part).collect::<Vec<_>>())?,
        ),
        Expr::Function(function) => {
            let name = function.name.to_string().to_lowercase().replace('`', "");
            let (FunctionArguments::List(list), FunctionArguments::None) =
                (&function.args, &function.parameters)
            else {
                return Err(unsupported());
            };
            let found = Function::find(&name, list.args.len())?;
            let takes_unit =
                list.args.len() == 3 && ["timestampadd", "dateadd", "date_add"].contains(&name.as_str());
            let arguments = list.args.iter().enumerate().map(|(place, argument)| match argument {
                _ if list.duplicate_treatment.is_some() => Err(unsupported()),
                FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(unit)))
                    if takes_unit && place == 0 =>
                {
                    Ok(Syntax::Literal(Node::text(&unit.value)))
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => inner(argument),
                _ => Err(unsupported()),
            });
            Ok(Syntax::Call(found, arguments.collect::<Result<_, _>>()?))
        }
        _ => Err(unsupported()),
    }
}
