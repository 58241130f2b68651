//! Finds the statements that define tables, and among them those of the table that is meant.

use sqlparser::tokenizer::Token;
use zerobus_feeder_base::text::excerpt;

use super::tokens::Cursor;
use crate::TableName;

const MODIFIERS: [&str; 8] =
    ["OR", "REPLACE", "REFRESH", "EXTERNAL", "TEMPORARY", "TEMP", "STREAMING", "LIVE"];
/// Words that follow a table's name where no list of columns does.
const AFTER_A_NAME: &str = "AS LIKE USING CLONE SHALLOW DEEP LOCATION COMMENT TBLPROPERTIES OPTIONS PARTITIONED \
                            CLUSTER ON CREATE ADD DROP RENAME ALTER CHANGE REPLACE SET UNSET OWNER";

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Create,
    CreateIfAbsent,
    Alter,
    Drop,
}

pub struct Statement<'a> {
    pub verb: Verb,
    /// In lower case, without quotes, and with any placeholders as they stand.
    name: String,
    /// After the name; for a `CREATE`, just inside the list of columns.
    pub body: Cursor<'a>,
}

impl Statement<'_> {
    /// Whether both are about one table. After `USE`, one may name it more briefly than the other.
    pub fn concerns(&self, other: &Statement) -> bool {
        self.name.rsplit('.').zip(other.name.rsplit('.')).all(|(ours, theirs)| ours == theirs)
    }

    /// The last part of its name.
    pub fn table(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn creates(&self) -> bool {
        matches!(self.verb, Verb::Create | Verb::CreateIfAbsent)
    }

    /// How well each part of the name agrees with `wanted`, from the last backwards, as far as they do.
    fn agreement(&self, wanted: &str) -> Vec<usize> {
        let parts = self.name.rsplit('.').zip(wanted.rsplit('.'));
        parts.map_while(|(written, wanted)| part_agreement(written, wanted)).collect()
    }
}

/// How many characters match. A placeholder stands for any text: `events_${env}` and `events_dev` give 7.
fn part_agreement(written: &str, wanted: &str) -> Option<usize> {
    if written == wanted {
        return Some(usize::MAX);
    }
    let (head, rest) = written.split_once(['$', '{', '<', '%'])?;
    let tail = rest.rsplit_once(['}', '>']).map_or("", |(_, tail)| tail);
    // Of `{orders_table}` and `{users_table}`, the first is more likely to be `orders`.
    let hint = usize::from(rest.contains(wanted));
    wanted.strip_prefix(head)?.ends_with(tail).then_some(head.len() + tail.len() + hint)
}

pub fn find(mut cursor: Cursor<'_>) -> Vec<Statement<'_>> {
    let after_a_name: Vec<&str> = AFTER_A_NAME.split(' ').collect();
    let mut statements = Vec::new();
    while !cursor.at_end() {
        let Some(verb) = take_verb(&mut cursor) else { continue };
        let name = table_name(&mut cursor, &after_a_name);
        let has_columns = cursor.take(&Token::LParen);
        let statement = Statement { verb, name, body: cursor };
        if verb == Verb::Alter && cursor.take_words("RENAME TO") {
            let renamed = Statement { name: table_name(&mut cursor, &after_a_name), ..statement };
            rename(&mut statements, &statement, &renamed);
        } else if has_columns == statement.creates() {
            statements.push(statement);
        }
    }
    statements
}

/// Moves the statements about the old name to the new one, and drops those that were about the new one.
fn rename(earlier: &mut Vec<Statement>, old: &Statement, new: &Statement) {
    earlier.retain_mut(|statement| {
        let is_renamed = statement.concerns(old);
        if is_renamed {
            statement.name.clone_from(&new.name);
        }
        is_renamed || !statement.concerns(new)
    });
}

/// Moves past the words before a table's name, or else past at least one token.
fn take_verb(cursor: &mut Cursor) -> Option<Verb> {
    if cursor.take_words("ALTER TABLE") {
        return Some(Verb::Alter);
    }
    if cursor.take_words("DROP TABLE") {
        cursor.take_words("IF EXISTS");
        return Some(Verb::Drop);
    }
    if !cursor.take_words("CREATE") && !cursor.take_words("REPLACE") {
        cursor.advance();
        return None;
    }
    while cursor.at_any(&MODIFIERS) {
        cursor.advance();
    }
    if cursor.take_words("TABLE IF NOT EXISTS") {
        return Some(Verb::CreateIfAbsent);
    }
    cursor.take_words("TABLE").then_some(Verb::Create)
}

/// Reads a table's name: all that stands before the columns, since it may hold `${catalog}` or `<schema>`.
fn table_name(cursor: &mut Cursor, after_a_name: &[&str]) -> String {
    let mut name = String::new();
    let (mut in_identifier_call, mut in_braces) = (false, false);
    loop {
        let is_part = name.is_empty() || name.ends_with(['.', '<']) || in_identifier_call || in_braces;
        if !is_part && cursor.at_any(after_a_name) {
            break;
        }
        match cursor.peek() {
            Token::LParen if name == "identifier" => (name, in_identifier_call) = (String::new(), true),
            Token::RParen if in_identifier_call => in_identifier_call = false,
            Token::LParen | Token::SemiColon | Token::EOF => break,
            // `${var.catalog}` is one part.
            Token::Period if in_braces => name.push('_'),
            Token::Word(word) => name += &word.value.to_lowercase(),
            Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => name += &text.to_lowercase(),
            other => name += &other.to_string(),
        }
        in_braces = name.ends_with('{') || (in_braces && !name.ends_with('}'));
        cursor.advance();
    }
    name
}

/// The `CREATE` that is in force once the file has run, and the statements after it.
pub fn pick<'s, 'a>(
    statements: &'s [Statement<'a>],
    table: Option<&TableName>,
) -> Result<(&'s Statement<'a>, &'s [Statement<'a>]), String> {
    let meant = meant(statements.iter().filter(|statement| statement.creates()).collect(), table)?;
    let (mut in_force, mut exists) = (0, false);
    for (index, statement) in statements.iter().enumerate() {
        match statement.verb {
            Verb::Drop if statement.concerns(meant) => exists = false,
            Verb::CreateIfAbsent if exists => {}
            _ if statement.creates() && statement.name == meant.name => (in_force, exists) = (index, true),
            _ => {}
        }
    }
    Ok((&statements[in_force], &statements[in_force + 1..]))
}

/// The `CREATE` whose name agrees best with `table`. A file of one table needs no name.
fn meant<'s, 'a>(
    creates: Vec<&'s Statement<'a>>,
    table: Option<&TableName>,
) -> Result<&'s Statement<'a>, String> {
    let first = *creates.first().ok_or("there is no CREATE TABLE with a list of columns")?;
    if creates.iter().all(|statement| statement.name == first.name) {
        return Ok(first);
    }
    let names: Vec<&str> = creates.iter().map(|statement| statement.name.as_str()).collect();
    let names = excerpt(&names.join(", "), 400);
    let Some(table) = table else {
        return Err(format!("there are several tables ({names}); pick one with --table-name"));
    };
    let wanted = table.to_string().to_lowercase();
    let best = *creates.iter().max_by_key(|statement| statement.agreement(&wanted)).unwrap_or(&first);
    let agreement = best.agreement(&wanted);
    if agreement.is_empty() {
        return Err(format!("none of the tables ({names}) is {table}"));
    }
    if creates.iter().any(|other| other.name != best.name && other.agreement(&wanted) == agreement) {
        return Err(format!("more than one of the tables ({names}) could be {table}"));
    }
    Ok(best)
}
