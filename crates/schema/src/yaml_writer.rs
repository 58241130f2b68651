//! Writes a schema file as YAML, with a line for each column.

use serde_json::Value;

use super::json::exact;
use super::{RawOptions, Schema};

/// What some readers of YAML take for a boolean.
const OLD_BOOLEANS: [&str; 4] = ["yes", "no", "on", "off"];

impl Schema {
    /// The same as [`Self::to_json`] gives, as YAML.
    pub fn to_yaml(&self) -> anyhow::Result<String> {
        let file = exact::parse(&self.to_json()).map_err(anyhow::Error::msg)?;
        Ok(file.as_object().into_iter().flat_map(block).map(|line| line + "\n").collect())
    }
}

/// The lines of a mapping that has a list of columns somewhere in it.
fn block(mapping: &RawOptions) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in mapping {
        let below = match value {
            Value::Array(columns) if lists_columns((key, value)) => columns.iter().flat_map(item).collect(),
            Value::Object(part) if part.iter().any(lists_columns) => block(part),
            _ => {
                lines.push(entry((key, value)));
                continue;
            }
        };
        lines.push(format!("{}:", scalar(key)));
        lines.extend(below.iter().map(|line| format!("  {line}")));
    }
    lines
}

fn item(column: &Value) -> Vec<String> {
    let lines = match column {
        Value::Object(options) if options.iter().any(lists_columns) => block(options),
        _ => vec![flow(column)],
    };
    let marks = ["- "].into_iter().chain(std::iter::repeat("  "));
    marks.zip(lines).map(|(mark, line)| format!("{mark}{line}")).collect()
}

fn lists_columns((key, value): (&String, &Value)) -> bool {
    match value {
        Value::Array(items) => (key == "columns" || key == "fields") && !items.is_empty(),
        Value::Object(part) => part.iter().any(lists_columns),
        _ => false,
    }
}

fn entry((key, value): (&String, &Value)) -> String {
    format!("{}: {}", scalar(key), flow(value))
}

fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(options) => format!("{{{}}}", Vec::from_iter(options.iter().map(entry)).join(", ")),
        Value::String(text) => scalar(text),
        other => other.to_string(),
    }
}

/// Text without quotes where that is sure to read back as the same text.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && text.chars().all(|it| it.is_alphanumeric() || " _-./()*+=<>'|@".contains(it))
        && !OLD_BOOLEANS.iter().any(|word| word.eq_ignore_ascii_case(text))
        && serde_yaml::from_str::<Value>(text).is_ok_and(|read| read == text);
    if is_plain {
        return text.to_owned();
    }
    // JSON leaves these as they are, and YAML refuses them or takes them for a line break.
    let escape = |it: char| match it {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(it))
        }
        _ => it.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
