//! The columns that a `CREATE TABLE` declares, and what `ALTER TABLE` then does to them.

use std::collections::HashMap;

use sqlparser::tokenizer::Token;

use super::columns;
use super::tokens::Cursor;
use crate::schema::MAX_COLUMNS;
use crate::schema::declared::Declared;

pub struct TableDefinition {
    pub columns: Vec<Declared>,
}

impl TableDefinition {
    /// Reads a `CREATE TABLE`, from just inside its list of columns.
    pub fn create(mut cursor: Cursor) -> Result<TableDefinition, String> {
        let (mut columns, mut primary_key) = (Vec::new(), Vec::new());
        while !cursor.take(&Token::RParen) {
            if at_constraint(cursor) {
                primary_key.extend(key_of_constraint(&mut cursor)?);
                cursor.take(&Token::Comma);
            } else {
                columns.push(columns::listed_column(&mut cursor, "", 0)?);
            }
        }
        let mut partitions = Vec::new();
        while !cursor.at_statement_end() {
            if !cursor.take_words("PARTITIONED BY") {
                cursor.skip();
                continue;
            }
            for (name, mut entry) in names_in_list(&mut cursor)? {
                let mut after_name = entry;
                after_name.advance();
                // In Hive's style a partition column is declared here, with its type.
                if matches!(after_name.peek(), Token::Word(_)) {
                    columns.push(columns::listed_column(&mut entry, "", 0)?);
                }
                partitions.push(name);
            }
        }
        let mut by_name: HashMap<_, _> =
            columns.iter_mut().map(|column| (column.name.to_lowercase(), column)).collect();
        let mut mark = |name: &str, mark: fn(&mut Declared)| {
            by_name.entry(name.to_lowercase()).and_modify(|column| mark(column));
        };
        primary_key.iter().for_each(|name| mark(name, |column| column.required = true));
        partitions.iter().for_each(|name| mark(name, |column| column.is_partition = true));
        Ok(TableDefinition { columns })
    }

    /// Applies an `ALTER TABLE`, read from after the table's name. What does not change columns is ignored.
    pub fn alter(&mut self, mut cursor: Cursor) -> Result<(), String> {
        let cursor = &mut cursor;
        if take_column_verb(cursor, "ADD") {
            self.add(cursor)
        } else if take_column_verb(cursor, "DROP") {
            self.drop(cursor)
        } else if take_column_verb(cursor, "RENAME") {
            let index = self.find(cursor)?;
            cursor.take_words("TO");
            cursor.name("the column's new name")?.clone_into(&mut self.columns[index].name);
            Ok(())
        } else if ["ALTER", "CHANGE"]
            .iter()
            .any(|verb| take_column_verb(cursor, verb) || cursor.take_words(verb))
        {
            self.change(cursor)
        } else if cursor.at_any(&["REPLACE"]) {
            Err(cursor.problem("REPLACE COLUMNS is not read"))
        } else {
            Ok(())
        }
    }

    fn add(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        cursor.take_words("IF NOT EXISTS");
        cursor.take(&Token::LParen);
        loop {
            let column = columns::column(cursor, "", 0)?;
            let place = if cursor.take_words("FIRST") {
                0
            } else if cursor.take_words("AFTER") {
                self.find(cursor)? + 1
            } else {
                self.columns.len()
            };
            // A script that brings old tables up to date adds what its CREATE TABLE has already.
            if self.position(&column.name).is_none() {
                self.columns.insert(place, column);
            }
            if !cursor.take(&Token::Comma) {
                return Ok(());
            }
        }
    }

    fn drop(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        cursor.take_words("IF EXISTS");
        cursor.take(&Token::LParen);
        loop {
            if let Some(index) = self.position(top_level_name(cursor)?) {
                self.columns.remove(index);
            }
            if !cursor.take(&Token::Comma) {
                return Ok(());
            }
        }
    }

    fn change(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        loop {
            let mut target = *cursor;
            while cursor.name("a column's name").map(|_| cursor.take(&Token::Period))? {}
            if cursor.take_words("SET NOT NULL") {
                self.column(&mut target)?.required = true;
            } else if cursor.take_words("DROP NOT NULL") {
                self.column(&mut target)?.required = false;
            } else if cursor.take_words("TYPE") {
                let column = self.column(&mut target)?;
                column.data_type = columns::data_type(cursor, &column.name, 0)?;
            } else if !cursor.at_any(&["COMMENT", "SET", "UNSET", "DROP", "SYNC", "FIRST", "AFTER"]) {
                return Err(cursor.unexpected("TYPE, SET, DROP or COMMENT"));
            }
            while !cursor.take(&Token::Comma) {
                if cursor.at_statement_end() {
                    return Ok(());
                }
                cursor.skip();
            }
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        // A wider table is refused anyway, and that should not wait for long searches.
        self.columns.iter().take(MAX_COLUMNS + 1).position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The position of the column that is named next.
    fn find(&self, cursor: &mut Cursor) -> Result<usize, String> {
        let start = *cursor;
        self.position(top_level_name(cursor)?).ok_or_else(|| start.unexpected("a column of the table"))
    }

    fn column(&mut self, cursor: &mut Cursor) -> Result<&mut Declared, String> {
        self.find(cursor).map(|index| &mut self.columns[index])
    }
}

/// Moves past the verb if `COLUMN` or `COLUMNS` follows it.
fn take_column_verb(cursor: &mut Cursor, verb: &str) -> bool {
    ["COLUMN", "COLUMNS"].iter().any(|noun| cursor.take_words(&format!("{verb} {noun}")))
}

fn top_level_name<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str, String> {
    let name = cursor.name("a column's name")?;
    match cursor.peek() {
        Token::Period => Err(cursor.problem("a change within a struct is not read")),
        _ => Ok(name),
    }
}

/// Whether a constraint is next. A column may be called `constraint` or `check`, so the words after decide.
fn at_constraint(mut cursor: Cursor) -> bool {
    if cursor.take_words("CONSTRAINT") {
        cursor.advance();
    }
    cursor.take_words("PRIMARY KEY")
        || cursor.take_words("FOREIGN KEY")
        || (["CHECK", "UNIQUE", "EXPECT"].iter().any(|word| cursor.take_words(word))
            && cursor.take(&Token::LParen))
}

/// Moves past a constraint, and gives its columns if it is the primary key.
fn key_of_constraint<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<&'a str>, String> {
    let mut key = Vec::new();
    while !matches!(cursor.peek(), Token::Comma | Token::RParen | Token::EOF) {
        if cursor.take_words("PRIMARY KEY") {
            key.extend(names_in_list(cursor)?.into_iter().map(|(name, _)| name));
        } else {
            cursor.skip();
        }
    }
    Ok(key)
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
