//! The schema file: reads its columns, types and nesting, and writes it. `resolve` reads the value options.

pub(super) mod exact;

use std::collections::BTreeSet;

use serde_json::Value;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::{closest, excerpt};

pub(super) use self::exact::SAFE_DIGITS;
use super::json_schema::SCHEMA_KEY;
use super::{Column, DataType, Document, RawOptions, Route, Schema, Surroundings, path_of, unity_catalog};

/// Parses a schema file, or a table as Unity Catalog describes it.
pub(super) fn parse(text: &str) -> Result<Document, Problems> {
    let value = exact::parse(text).map_err(Problems::one)?;
    Ok(if unity_catalog::is_table(&value) {
        Schema::from_unity_catalog(text)?.into()
    } else {
        Document::Written(value)
    })
}

pub(super) fn read(document: Value, surroundings: Surroundings) -> Result<Schema, Problems> {
    let mut options = match document {
        Value::Object(options) => options,
        columns @ Value::Array(_) => RawOptions::from_iter([("columns".to_owned(), columns)]),
        _ => return Err(Problems::one(r#"expected an object such as {"columns": [...]}"#)),
    };
    options.shift_remove(SCHEMA_KEY);
    let mut reader = Reader { problems: Problems::default(), words: &surroundings.words };
    let (found, problems) = (reader.take_columns(&mut options, "columns", ""), reader.problems);
    let Some((columns, hidden)) = found else { return Err(problems) };
    Schema { hidden, surroundings, options, ..Schema::unresolved(columns) }.resolve(problems)
}

impl Schema {
    pub fn from_json(text: &str) -> Result<Schema, Problems> {
        parse(text)?.resolve(Surroundings::default())
    }

    /// A schema file that gives this schema again, with a line for each column.
    pub fn to_json(&self) -> String {
        let mut text = "{\n".to_owned();
        for (key, value) in &self.options {
            text += &format!("  {}: {},\n", Value::from(key.as_str()), inline(value));
        }
        text + "  \"columns\": " + &column_list(&self.columns, &self.hidden, "  ") + "\n}\n"
    }
}

struct Reader<'a> {
    problems: Problems,
    /// The omitted columns that may be in use.
    words: &'a BTreeSet<String>,
}

impl Reader<'_> {
    /// Removes the list at `key`, and reads its columns and its hidden ones. `None` if there is no list, or
    /// nothing in it could be read.
    fn take_columns(
        &mut self,
        object: &mut RawOptions,
        key: &str,
        parent: &str,
    ) -> Option<(Vec<Column>, Vec<Column>)> {
        let Some(Value::Array(items)) = object.shift_remove(key) else {
            let expected = r#"a list such as [{"name": "id", "type": "long"}]"#;
            self.problems.push_at(parent, missing(key, expected, object));
            return None;
        };
        let known_problems = self.problems.0.len();
        let (mut columns, mut hidden) = (Vec::new(), Vec::new());
        for (index, item) in items.into_iter().enumerate() {
            let unnamed = path_of(parent, &format!("#{}", index + 1));
            let Value::Object(mut options) = item else {
                self.problems
                    .push_at(&unnamed, r#"expected an object such as {"name": "id", "type": "long"}"#);
                continue;
            };
            let Some(Value::String(name)) = options.shift_remove("name") else {
                self.problems.push_at(&unnamed, missing("name", "a string", &options));
                continue;
            };
            let path = path_of(parent, &name);
            if !take_flag(&mut options, "omit", &path, &mut self.problems) {
                columns.extend(self.column(&name, options, &path));
            } else if self.words.contains(&name.to_ascii_lowercase()) || options.contains_key("references") {
                hidden.extend(self.column(&name, options, &path));
            }
        }
        (!columns.is_empty() || self.problems.0.len() == known_problems).then_some((columns, hidden))
    }

    fn column(&mut self, name: &str, mut options: RawOptions, path: &str) -> Option<Column> {
        let required = take_flag(&mut options, "required", path, &mut self.problems);
        let type_name = match options.shift_remove("type") {
            Some(Value::String(type_name)) => type_name,
            None if options.contains_key("expr") || options.contains_key("references") => {
                let untyped = Column::unresolved(name, DataType::Boolean, required);
                return Some(Column { options, is_untyped: true, ..untyped });
            }
            _ => {
                self.problems.push_at(path, missing("type", r#"a string such as "int""#, &options));
                return None;
            }
        };
        let (fields, mut hidden);
        hidden = Vec::new();
        let data_type = match type_name.trim().to_lowercase().as_str() {
            "struct" if options.contains_key("route") && !options.contains_key("fields") => DataType::Struct(
                Route::FIELDS.map(|it| Column::unresolved(it, DataType::Double, false)).into(),
            ),
            "struct" => {
                (fields, hidden) = self.take_columns(&mut options, "fields", path)?;
                DataType::Struct(fields)
            }
            "variant" if options.contains_key("fields") => {
                (fields, hidden) = self.take_columns(&mut options, "fields", path)?;
                if fields.is_empty() {
                    let problem = "`fields` needs at least one field; leave it out to get a default object";
                    self.problems.push_at(path, problem);
                }
                DataType::Variant(fields)
            }
            "array" => DataType::Array(self.take_part(&mut options, "element", path)?),
            "map" => {
                let key = self.take_part(&mut options, "key", path);
                let value = self.take_part(&mut options, "value", path)?;
                DataType::Map { key: Box::new(Column { required: true, ..*key? }), value }
            }
            nested if nested.contains('<') => {
                self.problems.push_at(
                    path,
                    r#"write the type as "array" with `element`, "map" with `key` and `value`, or "struct" with `fields`"#,
                );
                return None;
            }
            _ => DataType::parse(&type_name).map_err(|problem| self.problems.push_at(path, problem)).ok()?,
        };
        Some(Column { options, hidden, ..Column::unresolved(name, data_type, required) })
    }

    /// An array's element, or a map's key or value: a column without a name, or just a type.
    fn take_part(&mut self, object: &mut RawOptions, key: &str, parent: &str) -> Option<Box<Column>> {
        let mut options = match object.shift_remove(key) {
            Some(Value::Object(options)) => options,
            Some(type_name @ Value::String(_)) => RawOptions::from_iter([("type".to_owned(), type_name)]),
            _ => {
                self.problems
                    .push_at(parent, missing(key, r#"an object such as {"type": "string"}"#, object));
                return None;
            }
        };
        options.shift_remove("name");
        self.column(key, options, &path_of(parent, key)).map(Box::new)
    }
}

fn take_flag(object: &mut RawOptions, key: &str, path: &str, problems: &mut Problems) -> bool {
    match object.shift_remove(key) {
        Some(Value::Bool(flag)) => flag,
        Some(Value::Null) | None => false,
        Some(other) => {
            problems.push_at(
                path,
                format!("`{key}` must be true or false, not {}", excerpt(&other.to_string(), 60)),
            );
            false
        }
    }
}

fn missing(key: &str, expected: &str, object: &RawOptions) -> String {
    match object.keys().find(|written| closest(written, [key]).is_some()) {
        Some(misspelt) => {
            format!("needs `{key}`, {expected}; is `{}` meant to be that?", excerpt(misspelt, 60))
        }
        None => format!("needs `{key}`, {expected}"),
    }
}

fn column_list(columns: &[Column], hidden: &[Column], indent: &str) -> String {
    let inner = format!("{indent}  ");
    let line = |column: &Column, end: &str| {
        let name = Value::from(column.name.as_str());
        format!("{inner}{{\"name\": {name}, {}{end}}}", column_body(column, true, &inner))
    };
    let lines =
        columns.iter().map(|it| line(it, "")).chain(hidden.iter().map(|it| line(it, ", \"omit\": true")));
    format!("[\n{}\n{indent}]", lines.collect::<Vec<_>>().join(",\n"))
}

/// A column's entries besides its name. `says_required` is false for a map's key, which is always required.
fn column_body(column: &Column, says_required: bool, indent: &str) -> String {
    let mut entries = vec![format!("\"type\": \"{}\"", column.data_type.name())];
    if column.required && says_required {
        entries.push("\"required\": true".to_owned());
    }
    entries.extend(column.options.iter().map(entry));
    let part =
        |part: &Column| format!("\"{}\": {{{}}}", part.name, column_body(part, part.name != "key", indent));
    match &column.data_type {
        DataType::Struct(fields) | DataType::Variant(fields) => {
            entries.push(format!("\"fields\": {}", column_list(fields, &column.hidden, indent)));
        }
        DataType::Array(element) => entries.push(part(element)),
        DataType::Map { key, value } => entries.extend([part(key), part(value)]),
        _ => {}
    }
    entries.join(", ")
}

fn entry((key, value): (&String, &Value)) -> String {
    format!("{}: {}", Value::from(key.as_str()), inline(value))
}

/// JSON on one line, spaced as people type it.
fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(object) => format!("{{{}}}", object.iter().map(entry).collect::<Vec<_>>().join(", ")),
        scalar => scalar.to_string(),
    }
}
