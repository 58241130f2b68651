//! The columns and constraints that a `CREATE TABLE` declares, and what `ALTER TABLE` then does to them.

use std::collections::HashMap;

use sqlparser::tokenizer::Token;

use super::tokens::Cursor;
use super::{columns, constraints};
use crate::MAX_COLUMNS;
use crate::constraints::Constraints;
use crate::declared::Declared;

pub struct TableDefinition {
    pub columns: Vec<Declared>,
    pub constraints: Constraints,
}

impl TableDefinition {
    /// Reads a `CREATE TABLE`, from just inside its list of columns.
    pub fn create(mut cursor: Cursor) -> Result<TableDefinition, String> {
        let (mut columns, mut constraints) = (Vec::new(), Constraints::default());
        while !cursor.take(&Token::RParen) {
            if constraints::is_next(cursor) {
                constraints::read(&mut cursor, &mut constraints)?;
                cursor.take(&Token::Comma);
            } else {
                columns.push(columns::listed_column(&mut cursor, "", 0, &mut constraints)?);
            }
        }
        let mut partitions = Vec::new();
        while !cursor.at_statement_end() {
            if cursor.take_words("TBLPROPERTIES") {
                constraints::read_properties(&mut cursor, &mut constraints);
                continue;
            }
            if !cursor.take_words("PARTITIONED BY") {
                cursor.skip();
                continue;
            }
            for (name, mut entry) in constraints::names_in_list(&mut cursor)? {
                let mut after_name = entry;
                after_name.advance();
                // In Hive's style a partition column is declared here, with its type.
                if matches!(after_name.peek(), Token::Word(_)) {
                    columns.push(columns::listed_column(&mut entry, "", 0, &mut constraints)?);
                }
                partitions.push(name);
            }
        }
        let mut by_name: HashMap<_, _> =
            columns.iter_mut().map(|column| (column.name.to_lowercase(), column)).collect();
        let mut mark = |name: &str, mark: fn(&mut Declared)| {
            by_name.entry(name.to_lowercase()).and_modify(|column| mark(column));
        };
        let primary_key = constraints.keys.iter().filter(|key| key.is_primary).flat_map(|key| &key.columns);
        primary_key.for_each(|name| mark(name, |column| column.required = true));
        partitions.iter().for_each(|name| mark(name, |column| column.is_partition = true));
        Ok(TableDefinition { columns, constraints })
    }

    /// Applies an `ALTER TABLE`, read from after the table's name. What does not bear on the rows is ignored.
    pub fn alter(&mut self, mut cursor: Cursor) -> Result<(), String> {
        let cursor = &mut cursor;
        if take_column_verb(cursor, "ADD") {
            self.add(cursor)
        } else if take_column_verb(cursor, "DROP") {
            self.drop(cursor)
        } else if take_column_verb(cursor, "RENAME") {
            let index = self.find(cursor)?;
            cursor.take_words("TO");
            let (new, old) = (cursor.name("the column's new name")?, &mut self.columns[index].name);
            let in_keys = self.constraints.keys.iter_mut().flat_map(|key| &mut key.columns);
            in_keys.filter(|name| name.eq_ignore_ascii_case(old)).for_each(|name| new.clone_into(name));
            new.clone_into(old);
            Ok(())
        } else if ["ALTER", "CHANGE"]
            .iter()
            .any(|verb| take_column_verb(cursor, verb) || cursor.take_words(verb))
        {
            self.change(cursor)
        } else if cursor.take_words("ADD") && constraints::is_next(*cursor) {
            constraints::read(cursor, &mut self.constraints)
        } else if cursor.take_words("DROP PRIMARY KEY") {
            self.constraints.keys.retain(|key| !key.is_primary);
            Ok(())
        } else if cursor.take_words("DROP CONSTRAINT") {
            cursor.take_words("IF EXISTS");
            let name = constraints::name(cursor);
            self.constraints.keys.retain(|key| !key.name.eq_ignore_ascii_case(&name));
            self.constraints.checks.retain(|check| !check.name.eq_ignore_ascii_case(&name));
            Ok(())
        } else if cursor.take_words("SET TBLPROPERTIES") {
            constraints::read_properties(cursor, &mut self.constraints);
            Ok(())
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
            let column = columns::column(cursor, "", 0, &mut self.constraints)?;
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
            } else if cursor.take_words("COMMENT") {
                if let Ok(column) = self.column(&mut target) {
                    column.comment = std::iter::from_fn(|| cursor.take_string()).collect();
                }
            } else if !cursor.at_any(&["SET", "UNSET", "DROP", "SYNC", "FIRST", "AFTER"]) {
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
