//! Takes the SQL out of notebooks, Python, Markdown and the saved result of `SHOW CREATE TABLE`.

mod python;

use serde_json::Value;

use self::python::Python;
use super::ddl::Piece;

/// How a cell or a block of code that names no language can start, if it is SQL.
const SQL_STARTS: [&str; 10] =
    ["CREATE", "ALTER", "DROP", "REPLACE", "USE", "SET", "DECLARE", "GRANT", "SELECT", "INSERT"];
const SHOW_CREATE_HEADER: &str = "createtab_stmt";

/// The pieces of a file that may be SQL.
#[derive(Default)]
pub struct Pieces {
    pub code: Vec<Piece>,
    /// From a notebook's text cells, whose examples count only if its code creates no table.
    pub prose: Vec<Piece>,
    python: Python,
}

impl Pieces {
    /// A notebook that Databricks exported as source, or a plain Python file, which is one cell.
    pub fn of_source(text: &str) -> Pieces {
        let (mut pieces, mut cell, mut start, mut was_magic) = (Pieces::default(), String::new(), 0, false);
        for (index, line) in text.lines().enumerate() {
            let marked = |mark| ["# ", "-- "].iter().find_map(|it| line.strip_prefix(it)?.strip_prefix(mark));
            let is_divider = marked("COMMAND --").is_some();
            let is_title = marked("DBTITLE ").or(marked("Databricks notebook source")).is_some();
            let magic = marked("MAGIC");
            if is_divider || (!line.trim().is_empty() && magic.is_some() != was_magic) {
                pieces.add_cell(&std::mem::take(&mut cell), start, "");
                (start, was_magic) = (index, magic.is_some());
            }
            cell.extend([if is_divider || is_title { "" } else { magic.unwrap_or(line) }, "\n"]);
        }
        pieces.add_cell(&cell, start, "");
        pieces
    }

    /// A Jupyter notebook. Lines are counted within each cell.
    pub fn of_notebook(notebook: &Value) -> Pieces {
        let mut pieces = Pieces::default();
        for cell in notebook["cells"].as_array().into_iter().flatten() {
            let lines =
                cell["source"].as_array().map_or(std::slice::from_ref(&cell["source"]), Vec::as_slice);
            let text = String::from_iter(lines.iter().filter_map(Value::as_str)).replace('\r', "");
            pieces.add_cell(&text, 0, if cell["cell_type"] == "code" { "" } else { "md" });
        }
        pieces
    }

    /// The blocks of code in Markdown, fenced or not.
    pub fn of_markdown(text: &str, lines_before: usize) -> Pieces {
        let (mut pieces, mut block, mut start) = (Pieces::default(), String::new(), lines_before);
        let mut language = None;
        for (index, line) in text.lines().chain(["```"]).enumerate() {
            let bare = line.trim_start_matches([' ', '\t', '>']);
            let fence = ["```", "~~~"].iter().find_map(|fence| bare.strip_prefix(fence));
            if fence.is_none() && (language.is_some() || !bare.is_empty()) {
                block.extend([if line.starts_with('>') { bare } else { line }, "\n"]);
                continue;
            }
            if language.is_some() || starts_as_sql(&block) {
                pieces.add_code(&block, start, language.unwrap_or_default());
            }
            language = fence.filter(|_| language.is_none());
            (block, start) = (String::new(), lines_before + index + 1);
        }
        pieces
    }

    /// The cells of a CSV file whose one column holds statements.
    pub fn of_result(text: &str) -> Pieces {
        let (mut sql, mut is_quoted, mut characters) = (String::new(), false, text.chars().peekable());
        let has_quotes = text.lines().any(|line| line.starts_with("\"CREATE"));
        while let Some(character) = characters.next() {
            match character {
                '"' if !has_quotes || (is_quoted && characters.next_if_eq(&'"').is_some()) => sql.push('"'),
                '"' => {
                    is_quoted = !is_quoted;
                    sql.push(';');
                }
                other => sql.push(other),
            }
        }
        Pieces { code: vec![Piece { lines_before: 0, text: sql }], ..Pieces::default() }
    }

    fn add_cell(&mut self, text: &str, lines_before: usize, language: &str) {
        if language == "md" || text.trim_start().starts_with("%md") {
            self.prose.extend(Pieces::of_markdown(text, lines_before).code);
        } else {
            self.add_code(text, lines_before, language);
        }
    }

    fn add_code(&mut self, text: &str, lines_before: usize, language: &str) {
        let magic = text.split_whitespace().next().filter(|word| word.starts_with('%'));
        if magic.unwrap_or(language).to_lowercase().contains("sql") || starts_as_sql(text) {
            self.code.push(Piece { lines_before, text: text.to_owned() });
        } else {
            self.python.add_strings(text, lines_before, &mut self.code);
        }
    }
}

pub fn is_result(text: &str) -> bool {
    text.lines()
        .take(5)
        .any(|line| line.trim_start_matches('"').to_lowercase().starts_with(SHOW_CREATE_HEADER))
}

fn starts_as_sql(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    first.starts_with("--")
        || first.starts_with("/*")
        || SQL_STARTS.iter().any(|it| it.eq_ignore_ascii_case(first))
}
