//! Values that come from other values: expressions, and the columns and tables that they reach.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::DataType as Arrow;
use zerobus_feeder_expr::Expression;

use super::{RawOptions, Schema, Shape};

/// The names that lead from the row to a column, in lower case.
pub type Path = Vec<String>;

/// An expression, and where each of its inputs comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub expression: Expression,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// The expression stands in an array or a map, and this value belongs to the row around that.
    pub is_outside_collection: bool,
    /// The way to the row that has the value. Empty for the expression's own.
    pub links: Vec<Link>,
    pub value: OperandValue,
    /// What the expression was compiled for. Another table's column may since have been fitted to other widths.
    pub data_type: Arrow,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OperandValue {
    Column(Path),
    /// Which of its parent's rows this is, from 0.
    RowIndex,
}

/// A step from a row to a row of another table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Parent,
    /// By its [`Reference::path`].
    Reference(Path),
}

/// The choice of a row in another table. All columns that refer to it under one name see the same row.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The path of the array or map in whose entries it is made, if any, and then its name.
    pub path: Path,
    pub table: String,
    /// Over the rows' numbers, from 0.
    pub shape: Shape,
    pub per_entity: bool,
}

/// What a scenario adds to the columns of one of its tables. Names of tables are in lower case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// The tables that it may refer to or follow, and theirs in turn.
    pub tables: Vec<(String, Arc<Schema>)>,
    pub parent: Option<Parent>,
    pub incidents: Vec<IncidentChanges>,
    /// The words in the scenario's expressions. An omitted column that is not among them is not read at all.
    pub words: Arc<BTreeSet<String>>,
}

impl Surroundings {
    pub(super) fn table(&self, name: &str) -> Option<&Schema> {
        self.tables.iter().find(|(table, _)| table == name).map(|(_, schema)| &**schema)
    }
}

/// `for_each`, and its `where`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parent {
    pub table: String,
    pub filter: Option<String>,
}

/// What an incident does to the values of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct IncidentChanges {
    pub name: String,
    pub filter: Option<String>,
    /// Options for each column, by its dotted path.
    pub set: RawOptions,
}
