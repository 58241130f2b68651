//! The messages and enums of a `.proto` file and of those that it imports.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};
use zerobus_feeder_base::files;
use zerobus_feeder_base::text::excerpt;

const MAX_IMPORT_BYTES: u64 = 8 << 20;
const MAX_IMPORTS: usize = 500;
/// The parser takes some of the stack for each.
const MAX_OPEN_BRACES: usize = 60;
/// The numbers by which a comment's place names `message_type`, `nested_type` and `field`.
const MESSAGES: i32 = 4;
const NESTED: i32 = 3;
const FIELDS: i32 = 2;

#[derive(Default)]
pub struct Definitions {
    /// By full name, which starts with a dot.
    named: BTreeMap<String, Definition>,
    /// Imports that were not found. Most of these only declare options.
    missing: Vec<String>,
}

pub enum Definition {
    Message(Box<Message>),
    Enum(Vec<String>),
}

pub struct Message {
    pub descriptor: DescriptorProto,
    /// Of each field.
    pub comments: Vec<String>,
    /// It stands at the top of the file that the user named.
    pub is_offered: bool,
}

impl Message {
    pub fn is_map_entry(&self) -> bool {
        self.descriptor.options.as_ref().is_some_and(|options| options.map_entry())
    }
}

type Comments = HashMap<Vec<i32>, String>;

impl Definitions {
    pub fn read(path: &Path, text: &str) -> Result<Definitions, String> {
        let mut definitions = Definitions::default();
        let mut imports = definitions.add_file(parse(text)?, true);
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut seen = BTreeSet::from([path.clone()]);
        while let Some(import) = imports.pop() {
            let Some(found) = locate(&import, &path) else {
                definitions.missing.push(import);
                continue;
            };
            if seen.len() > MAX_IMPORTS {
                return Err(format!("it imports more than the limit of {MAX_IMPORTS} files"));
            }
            if seen.insert(found.clone()) {
                let text = files::read_text(&found, MAX_IMPORT_BYTES).map_err(|error| error.to_string());
                let file = text.and_then(|text| parse(&text));
                let file = file.map_err(|problem| format!("its import {}: {problem}", found.display()))?;
                imports.extend(definitions.add_file(file, false));
            }
        }
        Ok(definitions)
    }

    /// Gives the file's imports, but for the well-known types, which need no file.
    fn add_file(&mut self, file: FileDescriptorProto, is_first: bool) -> Vec<String> {
        let scope = file.package.map_or_else(String::new, |package| format!(".{package}"));
        let locations = file.source_code_info.unwrap_or_default().location.into_iter();
        let comments = Comments::from_iter(locations.filter_map(|location| {
            let comment = location.trailing_comments.or(location.leading_comments)?;
            Some((location.path, Vec::from_iter(comment.split_whitespace()).join(" ")))
        }));
        self.add_enums(&scope, &file.enum_type);
        self.add_messages(&scope, file.message_type, &[MESSAGES], &comments, is_first);
        file.dependency.into_iter().filter(|import| !import.starts_with("google/protobuf/")).collect()
    }

    fn add_messages(
        &mut self,
        scope: &str,
        messages: Vec<DescriptorProto>,
        list: &[i32],
        all: &Comments,
        is_offered: bool,
    ) {
        for (index, mut descriptor) in (0..).zip(messages) {
            let name = format!("{scope}.{}", descriptor.name());
            let nested = std::mem::take(&mut descriptor.nested_type);
            self.add_messages(&name, nested, &[list, &[index, NESTED]].concat(), all, false);
            self.add_enums(&name, &descriptor.enum_type);
            let comment =
                |field| all.get(&[list, &[index, FIELDS, field]].concat()).cloned().unwrap_or_default();
            let comments = (0..).take(descriptor.field.len()).map(comment).collect();
            self.named
                .insert(name, Definition::Message(Box::new(Message { descriptor, comments, is_offered })));
        }
    }

    fn add_enums(&mut self, scope: &str, enums: &[EnumDescriptorProto]) {
        for descriptor in enums {
            let mut symbols = Vec::from_iter(descriptor.value.iter().map(|value| value.name().to_owned()));
            // By convention the first stands for a field that was not set.
            if symbols.len() > 1 && symbols[0].ends_with("UNSPECIFIED") {
                symbols.remove(0);
            }
            self.named.insert(format!("{scope}.{}", descriptor.name()), Definition::Enum(symbols));
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = (&str, &Message)> {
        self.named.iter().filter_map(|(name, definition)| match definition {
            Definition::Message(message) => Some((name.as_str(), &**message)),
            Definition::Enum(_) => None,
        })
    }

    /// The names of the types that a message outside themselves has a field of.
    pub fn used(&self) -> BTreeSet<&str> {
        let uses = self.messages().flat_map(|(user, message)| {
            let types =
                message.descriptor.field.iter().filter_map(move |it| self.find(it.type_name.as_ref()?, user));
            types
                .map(|(name, _)| name)
                .filter(move |name| !format!("{user}.").starts_with(&format!("{name}.")))
        });
        uses.collect()
    }

    /// What a type's name means within the message `scope`: the innermost definition that has it.
    pub fn find(&self, name: &str, mut scope: &str) -> Option<(&str, &Definition)> {
        loop {
            let full = if name.starts_with('.') { name.to_owned() } else { format!("{scope}.{name}") };
            if let Some((name, definition)) = self.named.get_key_value(&full) {
                return Some((name, definition));
            }
            scope = scope.rsplit_once('.')?.0;
        }
    }

    pub fn why_unknown(&self, name: &str) -> String {
        let missing = match self.missing.join(", ") {
            none if none.is_empty() => none,
            imports => format!(" (put {} beside this one)", excerpt(&imports, 200)),
        };
        format!("no file defines the type {}{missing}", excerpt(name, 80))
    }
}

/// An import names a file from a root that is not known, so each folder around the first file is tried.
fn locate(import: &str, first: &Path) -> Option<PathBuf> {
    let beside = Path::new(import).file_name().map(|name| first.with_file_name(name));
    let mut places = first.ancestors().skip(1).map(|folder| folder.join(import)).chain(beside);
    places.find(|place| place.is_file())
}

fn parse(text: &str) -> Result<FileDescriptorProto, String> {
    let mut open = 0_usize;
    for byte in text.bytes() {
        open = (open + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        if open > MAX_OPEN_BRACES {
            return Err(format!("it has over {MAX_OPEN_BRACES} braces open at once"));
        }
    }
    protox_parse::parse("", text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or(text);
        let line = before.matches('\n').count() + 1;
        format!("line {line}: not valid proto2 or proto3: {}", excerpt(&error.to_string(), 200))
    })
}
