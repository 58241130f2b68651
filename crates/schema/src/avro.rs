//! An Avro schema as a table, with the types that Spark gives its fields.

use std::collections::HashMap;

use serde_json::Value;
use zerobus_feeder_base::text::excerpt;

use super::declared::{Declared, DeclaredType, Expansion, Table, not_taken};
use super::{DataType, Width, path_of};

const STRING: DataType = DataType::String(Width::Unlimited);

/// The record that a document describes. Of a list of types it is the last, which may use the others.
pub fn record(document: &Value) -> Option<&Value> {
    let last = document.as_array().map_or(Some(document), |types| types.last())?;
    (last["type"] == "record" && last["fields"].is_array()).then_some(last)
}

pub fn table(document: &Value, record: &Value) -> Result<Table, String> {
    let mut reader = Reader::default();
    reader.define(document, "");
    let name = text(&record["name"]).rsplit('.').next().unwrap_or_default().to_owned();
    Ok(Table { name, columns: reader.fields(record, "", "")?, ..Table::default() })
}

#[derive(Default)]
struct Reader<'a> {
    /// Records, enums and fixed types, by their full names.
    named: HashMap<String, &'a Value>,
    expansion: Expansion,
}

impl<'a> Reader<'a> {
    /// Notes the named types in `schema`.
    fn define(&mut self, schema: &'a Value, namespace: &str) {
        match schema {
            Value::Array(items) => items.iter().for_each(|item| self.define(item, namespace)),
            Value::Object(entries) => {
                let is_named = matches!(text(&schema["type"]), "record" | "enum" | "fixed");
                let name = full_name(schema, namespace);
                let inner = if is_named { namespace_of(&name) } else { namespace };
                for key in ["type", "fields", "items", "values"] {
                    entries.get(key).into_iter().for_each(|part| self.define(part, inner));
                }
                if is_named {
                    self.named.insert(name, schema);
                }
            }
            _ => {}
        }
    }

    fn fields(&mut self, record: &'a Value, namespace: &str, path: &str) -> Result<Vec<Declared>, String> {
        let (name, fields) = (full_name(record, namespace), list(&record["fields"]));
        self.expansion.enter(&name, fields.len()).map_err(|reason| format!("column `{path}`: {reason}"))?;
        let fields = fields.iter().map(|field| {
            let (own, comment) = (text(&field["name"]), text(&field["doc"]).to_owned());
            let value = self.value(&field["type"], namespace_of(&name), &path_of(path, own));
            Declared { name: own.to_owned(), comment, ..value }
        });
        let fields = fields.collect();
        self.expansion.leave();
        Ok(fields)
    }

    /// A value of this type, without a name.
    fn value(&mut self, schema: &'a Value, namespace: &str, path: &str) -> Declared {
        let of = |data_type| Declared::new("", data_type, true);
        let in_column = |reason| format!("column `{path}`: {reason}");
        let kind = schema.as_str().unwrap_or_else(|| text(&schema["type"]));
        if let Some(data_type) = logical(schema).or_else(|| primitive(kind)) {
            let value = of(data_type.map_err(in_column));
            let is_uuid = kind == "string" && schema["logicalType"] == "uuid";
            return if is_uuid { value.with_option("format", "uuid") } else { value };
        }
        match (schema, kind) {
            (Value::Array(members), _) => self.union(members, namespace, path),
            (Value::Object(_), "record") => {
                of(self.fields(schema, namespace, path).and_then(|fields| Declared::as_struct(&fields)))
            }
            (Value::Object(_), "enum") => of(Ok(STRING)).with_option("choices", list(&schema["symbols"])),
            (Value::Object(_), "fixed") => {
                of(Ok(DataType::Binary)).with_option("length", schema["size"].clone())
            }
            (Value::Object(_), "array") => of(self.part(&schema["items"], namespace, path).in_array()),
            (Value::Object(_), "map") => {
                of(self.part(&schema["values"], namespace, path).in_map(&of(Ok(STRING))))
            }
            (_, name) => {
                let spellings = [format!("{namespace}.{name}"), name.to_owned()];
                match spellings.into_iter().find_map(|name| Some((*self.named.get(&name)?, name))) {
                    Some((schema, name)) => self.value(schema, namespace_of(&name), path),
                    None => {
                        of(Err(in_column(format!("this file defines no type \"{}\"", excerpt(name, 60)))))
                    }
                }
            }
        }
    }

    /// What a collection holds. Each level counts, since a name can put any depth inside any other.
    fn part(&mut self, schema: &'a Value, namespace: &str, path: &str) -> Declared {
        let path = path_of(path, "element");
        if let Err(reason) = self.expansion.enter(&path, 1) {
            return Declared::new("", Err(format!("column `{path}`: {reason}")), false);
        }
        let part = self.value(schema, namespace, &path);
        self.expansion.leave();
        part
    }

    fn union(&mut self, members: &'a [Value], namespace: &str, path: &str) -> Declared {
        let others = Vec::from_iter(members.iter().filter(|member| **member != "null"));
        let required = others.len() == members.len();
        let are_among = |names: [&str; 2]| others.iter().all(|member| names.contains(&text(member)));
        let data_type = match others[..] {
            [only] if !only.is_array() => return Declared { required, ..self.value(only, namespace, path) },
            _ if are_among(["int", "long"]) => DataType::Long,
            _ if are_among(["float", "double"]) => DataType::Double,
            _ => DataType::Variant(Vec::new()),
        };
        Declared::new("", Ok(data_type), required)
    }
}

fn primitive(name: &str) -> Option<DeclaredType> {
    match name {
        "boolean" | "int" | "long" | "float" | "double" | "string" => Some(DataType::parse(name)),
        "bytes" => Some(Ok(DataType::Binary)),
        "null" => Some(Err(not_taken(name))),
        _ => None,
    }
}

/// Any other logical type counts as the type beneath it, as Avro's specification says.
fn logical(schema: &Value) -> Option<DeclaredType> {
    Some(match schema["logicalType"].as_str()? {
        "date" => Ok(DataType::Date),
        "decimal" => DataType::parse(&format!(
            "decimal({},{})",
            schema["precision"],
            schema["scale"].as_u64().unwrap_or(0)
        )),
        name if name.starts_with("timestamp-") => Ok(DataType::Timestamp),
        name if name.starts_with("local-timestamp-") => Ok(DataType::TimestampNtz),
        _ => return None,
    })
}

fn full_name(schema: &Value, namespace: &str) -> String {
    match (schema["namespace"].as_str().unwrap_or(namespace), text(&schema["name"])) {
        (namespace, name) if namespace.is_empty() || name.contains('.') => name.to_owned(),
        (namespace, name) => format!("{namespace}.{name}"),
    }
}

fn namespace_of(full_name: &str) -> &str {
    full_name.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
