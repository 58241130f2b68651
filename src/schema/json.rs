//! The schema file: reads its columns, types and nesting, and writes it. `resolve` reads the value options.

mod exact;

use serde_json::Value;

use super::{Column, DataType, RawOptions, Schema, path_of, unity_catalog};
use crate::problems::Problems;
use crate::text::{closest, excerpt};

impl Schema {
    /// Reads a schema file, or a table as Unity Catalog describes it.
    pub fn from_json(text: &str) -> Result<Schema, Problems> {
        let document = exact::parse(text).map_err(Problems::one)?;
        if unity_catalog::is_table(&document) {
            return Schema::from_unity_catalog(text);
        }
        let mut options = match document {
            Value::Object(options) => options,
            columns @ Value::Array(_) => RawOptions::from_iter([("columns".to_owned(), columns)]),
            _ => return Err(Problems::one(r#"expected an object such as {"columns": [...]}"#)),
        };
        let mut problems = Problems::default();
        match take_columns(&mut options, "columns", "", &mut problems) {
            Some(columns) => Schema::resolve(columns, options, problems),
            None => Err(problems),
        }
    }

    /// A schema file that gives this schema again, with a line for each column.
    pub fn to_json(&self) -> String {
        let mut text = "{\n".to_owned();
        for (key, value) in &self.options {
            text += &format!("  {}: {},\n", Value::from(key.as_str()), inline(value));
        }
        text + "  \"columns\": " + &column_list(&self.columns, "  ") + "\n}\n"
    }
}

/// Removes the list of columns at `key` and reads it. `None` if there is none, or nothing in it could be read.
fn take_columns(
    object: &mut RawOptions,
    key: &str,
    parent: &str,
    problems: &mut Problems,
) -> Option<Vec<Column>> {
    let Some(Value::Array(items)) = object.shift_remove(key) else {
        problems.add(parent, missing(key, r#"a list such as [{"name": "id", "type": "long"}]"#, object));
        return None;
    };
    let known_problems = problems.0.len();
    let mut columns = Vec::new();
    for (index, item) in items.into_iter().enumerate() {
        let unnamed = path_of(parent, &format!("#{}", index + 1));
        let Value::Object(mut options) = item else {
            problems.add(&unnamed, r#"expected an object such as {"name": "id", "type": "long"}"#);
            continue;
        };
        let Some(Value::String(name)) = options.shift_remove("name") else {
            problems.add(&unnamed, missing("name", "a string", &options));
            continue;
        };
        let path = path_of(parent, &name);
        if !take_flag(&mut options, "omit", &path, problems) {
            columns.extend(read_column(&name, options, &path, problems));
        }
    }
    (!columns.is_empty() || problems.0.len() == known_problems).then_some(columns)
}

fn read_column(name: &str, mut options: RawOptions, path: &str, problems: &mut Problems) -> Option<Column> {
    let required = take_flag(&mut options, "required", path, problems);
    let Some(Value::String(type_name)) = options.shift_remove("type") else {
        problems.add(path, missing("type", r#"a string such as "int""#, &options));
        return None;
    };
    let data_type = match type_name.trim().to_lowercase().as_str() {
        "struct" => DataType::Struct(take_columns(&mut options, "fields", path, problems)?),
        "variant" if options.contains_key("fields") => {
            let fields = take_columns(&mut options, "fields", path, problems)?;
            if fields.is_empty() {
                problems.add(path, "`fields` needs at least one field; leave it out to get a default object");
            }
            DataType::Variant(fields)
        }
        "array" => DataType::Array(take_part(&mut options, "element", path, problems)?),
        "map" => {
            let key = take_part(&mut options, "key", path, problems);
            let value = take_part(&mut options, "value", path, problems)?;
            DataType::Map { key: Box::new(Column { required: true, ..*key? }), value }
        }
        nested if nested.contains('<') => {
            problems.add(
                path,
                r#"write the type as "array" with `element`, "map" with `key` and `value`, or "struct" with `fields`"#,
            );
            return None;
        }
        _ => DataType::parse(&type_name).map_err(|problem| problems.add(path, problem)).ok()?,
    };
    Some(Column { options, ..Column::unresolved(name, data_type, required) })
}

/// An array's element, or a map's key or value: a column without a name, or just a type.
fn take_part(
    object: &mut RawOptions,
    key: &str,
    parent: &str,
    problems: &mut Problems,
) -> Option<Box<Column>> {
    let mut options = match object.shift_remove(key) {
        Some(Value::Object(options)) => options,
        Some(type_name @ Value::String(_)) => RawOptions::from_iter([("type".to_owned(), type_name)]),
        _ => {
            problems.add(parent, missing(key, r#"an object such as {"type": "string"}"#, object));
            return None;
        }
    };
    options.shift_remove("name");
    read_column(key, options, &path_of(parent, key), problems).map(Box::new)
}

fn take_flag(object: &mut RawOptions, key: &str, path: &str, problems: &mut Problems) -> bool {
    match object.shift_remove(key) {
        Some(Value::Bool(flag)) => flag,
        Some(Value::Null) | None => false,
        Some(other) => {
            problems
                .add(path, format!("`{key}` must be true or false, not {}", excerpt(&other.to_string(), 60)));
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

fn column_list(columns: &[Column], indent: &str) -> String {
    let inner = format!("{indent}  ");
    let lines = columns.iter().map(|column| {
        format!(
            "{inner}{{\"name\": {}, {}}}",
            Value::from(column.name.as_str()),
            column_body(column, true, &inner)
        )
    });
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
            entries.push(format!("\"fields\": {}", column_list(fields, indent)));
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
