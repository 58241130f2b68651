//! From the columns that a table or its definition declares to a schema of those that can be filled.

use serde_json::Value;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::excerpt;

use super::constraints::Constraints;
use super::resolve::{MAX_FIELDS_IN_ALL, column_name_problem};
use super::{Column, DataType, MAX_NESTING, RawOptions, Schema, path_of, plausible};

/// A type; or, if Zerobus does not take it or a part of it, a message that says so and names the column.
pub type DeclaredType = Result<DataType, String>;

pub fn not_taken(type_name: &str) -> String {
    format!("\"{}\" is not a type that Zerobus takes", excerpt(type_name, 60))
}

/// A table, as a reader found it.
#[derive(Default)]
pub struct Table {
    /// Without its catalog and schema; or that of the record or message.
    pub name: String,
    pub columns: Vec<Declared>,
    pub constraints: Constraints,
    pub warnings: Vec<String>,
    pub problems: Problems,
}

/// A column or a part of one, as its definition has it.
pub struct Declared {
    pub name: String,
    pub data_type: DeclaredType,
    pub required: bool,
    pub comment: String,
    /// What the type says of the values, such as the `choices` of an enum.
    pub options: RawOptions,
    /// A generated or identity column, which the table fills by itself.
    pub is_computed: bool,
    pub is_partition: bool,
}

impl Declared {
    pub fn new(name: &str, data_type: DeclaredType, required: bool) -> Declared {
        let (name, comment, options) = (name.to_owned(), String::new(), RawOptions::new());
        Declared { name, data_type, required, comment, options, is_computed: false, is_partition: false }
    }

    pub fn with_option(mut self, key: &str, value: impl Into<Value>) -> Declared {
        self.options.insert(key.to_owned(), value.into());
        self
    }

    /// A struct of these fields. Arrow cannot skip a field, so one of an unsupported type rules out the struct.
    pub fn as_struct(fields: &[Declared]) -> DeclaredType {
        fields.iter().map(Declared::column).collect::<Result<_, _>>().map(DataType::Struct)
    }

    /// An array of such values.
    pub fn in_array(&self) -> DeclaredType {
        Ok(DataType::Array(self.part("element", false)?))
    }

    /// A map to such values.
    pub fn in_map(&self, key: &Declared) -> DeclaredType {
        Ok(DataType::Map { key: key.part("key", true)?, value: self.part("value", false)? })
    }

    fn part(&self, name: &str, required: bool) -> Result<Box<Column>, String> {
        Ok(Box::new(Column { name: name.to_owned(), required, ..self.column()? }))
    }

    fn column(&self) -> Result<Column, String> {
        let mut column = Column::unresolved(&self.name, self.data_type.clone()?, self.required);
        if !self.comment.is_empty() {
            column.options.insert("comment".to_owned(), self.comment.as_str().into());
        }
        column.options.extend(self.options.clone());
        Ok(column)
    }

    /// The column, or why Zerobus cannot write to it.
    fn writable(&self) -> Result<Column, String> {
        let column = self.column()?;
        check_names(&column, "").map(|()| column)
    }
}

fn check_names(column: &Column, parent: &str) -> Result<(), String> {
    let path = path_of(parent, &column.name);
    match column_name_problem(&column.name, parent.is_empty()) {
        Some(problem) => Err(format!("column `{path}`: {problem}")),
        None => column.parts().into_iter().try_for_each(|part| check_names(part, &path)),
    }
}

/// The named types of Avro or protobuf that are being written out. They may hold themselves, or multiply.
#[derive(Default)]
pub struct Expansion {
    open: Vec<String>,
    fields: usize,
}

impl Expansion {
    /// Starts on a type of so many fields, or says why it cannot be a column. [`Self::leave`] follows success.
    pub fn enter(&mut self, name: &str, fields: usize) -> Result<(), String> {
        let shown = excerpt(name, 60);
        if self.open.iter().any(|open| open == name) {
            return Err(format!("{shown} holds itself, which no type of a table can"));
        }
        if self.open.len() > MAX_NESTING {
            return Err(format!("types nest deeper than the limit of {MAX_NESTING}"));
        }
        self.fields += fields;
        if self.fields > MAX_FIELDS_IN_ALL {
            return Err(format!("with {shown} there are over {MAX_FIELDS_IN_ALL} fields, the limit"));
        }
        self.open.push(name.to_owned());
        Ok(())
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}

impl Table {
    /// Gives each column that can be filled plausible values.
    pub fn into_schema(self) -> Result<Schema, Problems> {
        let Table { name, columns: declared, mut constraints, mut warnings, mut problems } = self;
        let (computed, to_fill): (Vec<_>, Vec<_>) = declared.iter().partition(|it| it.is_computed);
        let to_fill = Vec::from_iter(to_fill.into_iter().map(|declared| (declared, declared.writable())));
        let has_others = to_fill.iter().any(|(_, column)| column.is_ok());
        let (mut columns, mut partitions) = (Vec::new(), Vec::new());
        for (declared, column) in to_fill {
            let name = path_of("", &declared.name);
            match column {
                Ok(column) => {
                    partitions.extend(declared.is_partition.then_some(columns.len()));
                    columns.push(column);
                }
                Err(reason) if declared.required => {
                    problems.push_at("", format!("{reason}, and `{name}` is NOT NULL"))
                }
                Err(reason) if has_others => warnings.push(format!("{reason}, so `{name}` is left NULL")),
                Err(reason) => problems.push_at("", reason),
            }
        }
        if columns.is_empty() && !problems.0.is_empty() {
            return Err(problems);
        }
        // A key with an identity column is the table's own business.
        let is_computed = |name: &String| computed.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        constraints.keys.retain(|key| !key.columns.iter().any(is_computed));
        let schema = plausible::schema(&name, columns, &partitions, &constraints, problems)?;
        warnings.extend(schema.warnings.iter().cloned());
        Ok(Schema { warnings, ..schema })
    }
}
