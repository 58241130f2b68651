//! From the columns that a table or its DDL declares to a schema of those that can be filled.

use serde_json::json;

use super::{Column, DataType, Schema, path_of, plausible};
use crate::problems::Problems;
use crate::text::excerpt;

/// A type; or, if Zerobus does not take it or a part of it, a message that says so and names the column.
pub type DeclaredType = Result<DataType, String>;

pub fn not_taken(type_name: &str) -> String {
    format!("\"{}\" is not a type that Zerobus takes", excerpt(type_name, 60))
}

/// A column or a struct's field, as its definition has it.
pub struct Declared {
    pub name: String,
    pub data_type: DeclaredType,
    pub required: bool,
    pub comment: String,
    /// A generated or identity column, which the table fills by itself.
    pub is_computed: bool,
    pub is_partition: bool,
}

impl Declared {
    pub fn new(name: &str, data_type: DeclaredType, required: bool) -> Declared {
        let (name, comment) = (name.to_owned(), String::new());
        Declared { name, data_type, required, comment, is_computed: false, is_partition: false }
    }

    /// A struct of these fields. Arrow cannot skip a field, so one of an unsupported type rules out the struct.
    pub fn as_struct(fields: &[Declared]) -> DeclaredType {
        fields.iter().map(Declared::column).collect::<Result<_, _>>().map(DataType::Struct)
    }

    fn column(&self) -> Result<Column, String> {
        let mut column = Column::unresolved(&self.name, self.data_type.clone()?, self.required);
        if !self.comment.is_empty() {
            column.set(json!({"comment": self.comment}));
        }
        Ok(column)
    }
}

impl Schema {
    /// Gives each column plausible values. `warnings` and `problems` are those that the reader found.
    pub(super) fn from_declared(
        declared: &[Declared],
        mut warnings: Vec<String>,
        mut problems: Problems,
    ) -> Result<Schema, Problems> {
        let to_fill = || declared.iter().filter(|declared| !declared.is_computed);
        let has_others = to_fill().any(|declared| declared.data_type.is_ok());
        let partition_values =
            plausible::partition_values(to_fill().filter(|declared| declared.is_partition).count());
        let mut columns = Vec::new();
        for declared in to_fill() {
            let name = path_of("", &declared.name);
            match declared.column() {
                Ok(column) => columns
                    .push(plausible::with_values(column, declared.is_partition.then_some(partition_values))),
                Err(reason) if declared.required => {
                    problems.add("", format!("{reason}, and `{name}` is NOT NULL"))
                }
                Err(reason) if has_others => warnings.push(format!("{reason}, so `{name}` is left NULL")),
                Err(reason) => problems.add("", reason),
            }
        }
        Ok(Schema { warnings, ..Schema::unresolved(columns).resolve(problems)? })
    }
}
