//! A message of a `.proto` file as a table.

mod files;

use std::path::Path;

use prost_types::FieldDescriptorProto;
use prost_types::field_descriptor_proto::{Label, Type};
use zerobus_feeder_base::text::excerpt;

use self::files::{Definition, Definitions, Message};
use super::declared::{Declared, DeclaredType, Expansion, Table, not_taken};
use super::{DataType, Width, path_of};

const STRING: DataType = DataType::String(Width::Unlimited);

/// Reads `text`, the content of the file at `path`. Among several messages, `wanted` says which.
pub fn table(path: &Path, text: &str, wanted: Option<&str>) -> Result<Table, String> {
    let definitions = Definitions::read(path, text)?;
    let (name, message) = pick(&definitions, wanted)?;
    let columns =
        Reader { definitions: &definitions, expansion: Expansion::default() }.fields(name, message, "")?;
    Ok(Table { name: message.descriptor.name().to_owned(), columns, ..Table::default() })
}

/// The message of that name, or else the file's only one that no other uses.
fn pick<'a>(definitions: &'a Definitions, wanted: Option<&str>) -> Result<(&'a str, &'a Message), String> {
    let names = |messages: &[(&str, &Message)]| {
        excerpt(&Vec::from_iter(messages.iter().map(|(name, _)| &name[1..])).join(", "), 400)
    };
    let own = Vec::from_iter(definitions.messages().filter(|(_, message)| message.is_offered));
    let candidates = match wanted {
        Some(wanted) => {
            let ending = format!(".{}", wanted.trim_start_matches('.').to_lowercase());
            let mut named =
                Vec::from_iter(definitions.messages().filter(|it| it.0.to_lowercase().ends_with(&ending)));
            if named.iter().any(|(_, message)| message.is_offered) {
                named.retain(|(_, message)| message.is_offered);
            }
            named
        }
        None => {
            let used = definitions.used();
            own.iter().copied().filter(|(name, _)| !used.contains(name)).collect()
        }
    };
    match (&candidates[..], wanted) {
        ([only], _) => Ok(*only),
        ([], _) if own.is_empty() => Err("this .proto file defines no message".to_owned()),
        ([], Some(wanted)) => {
            Err(format!("none of the messages ({}) is {}", names(&own), excerpt(wanted, 80)))
        }
        (several, _) => {
            let names = names(if several.is_empty() { &own } else { several });
            Err(format!("there are several messages ({names}); pick one with --message"))
        }
    }
}

struct Reader<'a> {
    definitions: &'a Definitions,
    expansion: Expansion,
}

impl Reader<'_> {
    fn fields(&mut self, name: &str, message: &Message, path: &str) -> Result<Vec<Declared>, String> {
        let fields = &message.descriptor.field;
        self.expansion
            .enter(&name[1..], fields.len())
            .map_err(|reason| format!("column `{path}`: {reason}"))?;
        let fields = fields.iter().zip(&message.comments).map(|(field, comment)| {
            let mut value = self.value(field, name, &path_of(path, field.name()));
            if field.label() == Label::Repeated && !matches!(value.data_type, Ok(DataType::Map { .. })) {
                value = Declared::new("", value.in_array(), false);
            }
            let required = field.label() == Label::Required;
            Declared { name: field.name().to_owned(), comment: comment.clone(), required, ..value }
        });
        let fields = fields.collect();
        self.expansion.leave();
        Ok(fields)
    }

    /// One value of a field of the message `scope`.
    fn value(&mut self, field: &FieldDescriptorProto, scope: &str, path: &str) -> Declared {
        let of = |data_type| Declared::new("", data_type, false);
        let in_column = |reason| format!("column `{path}`: {reason}");
        let Some(type_name) = &field.type_name else { return of(Ok(scalar(field.r#type()))) };
        if let Some(name) = type_name.trim_start_matches('.').strip_prefix("google.protobuf.") {
            return of(well_known(name).map_err(in_column));
        }
        match self.definitions.find(type_name, scope) {
            Some((_, Definition::Enum(symbols))) => of(Ok(STRING)).with_option("choices", &symbols[..]),
            Some((name, Definition::Message(message))) => {
                of(self.fields(name, message, path).and_then(|fields| match &fields[..] {
                    [] => Err(in_column(format!("{} has no fields", excerpt(&name[1..], 60)))),
                    [key, value] if message.is_map_entry() => value.in_map(key),
                    _ => Declared::as_struct(&fields),
                }))
            }
            None => of(Err(in_column(self.definitions.why_unknown(type_name)))),
        }
    }
}

fn scalar(wire_type: Type) -> DataType {
    match wire_type {
        Type::Bool => DataType::Boolean,
        Type::Int32 | Type::Sint32 | Type::Sfixed32 => DataType::Int,
        Type::Float => DataType::Float,
        Type::Double => DataType::Double,
        Type::String => STRING,
        Type::Bytes => DataType::Binary,
        _ => DataType::Long,
    }
}

fn well_known(name: &str) -> DeclaredType {
    match name {
        "Timestamp" => Ok(DataType::Timestamp),
        "Struct" | "Value" | "ListValue" | "Any" => Ok(DataType::Variant(Vec::new())),
        _ => {
            let wrapped = name.strip_suffix("Value").map(|name| format!("TYPE_{}", name.to_uppercase()));
            let wire_type = wrapped.and_then(|name| Type::from_str_name(&name));
            wire_type.map(scalar).ok_or_else(|| not_taken(&format!("google.protobuf.{name}")))
        }
    }
}
