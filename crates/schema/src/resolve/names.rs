//! What the names in an expression stand for: columns beside it and around it, and those of related rows.

use arrow_schema::DataType as Arrow;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::{closest, excerpt};
use zerobus_feeder_expr::{Expression, Input};

use super::options::Options;
use super::references::{self, Target};
use crate::{
    Column, DataType, Formula, Layout, Link, Operand, OperandValue, Path, Reference, Schema, Surroundings,
};

const ROW_INDEX: &str = "row_index";

/// Everything that a table's expressions may name.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// The row, as a struct.
    pub row: &'a Column,
    pub references: &'a [Reference],
    pub surroundings: &'a Surroundings,
}

/// The names as the column at `path` sees them.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub names: Names<'a>,
    pub path: &'a [String],
}

/// What a name was found to be.
pub struct Found<'a> {
    pub operand: Operand,
    /// `None` for `row_index`.
    pub column: Option<&'a Column>,
    /// How many parts of the name lead to it. The rest are its fields.
    pub parts: usize,
}

impl Names<'_> {
    /// Compiles a `where`, which a problem calls `place`.
    pub fn condition(self, text: &str, place: &str, problems: &mut Problems) -> Option<Formula> {
        let compiled = Scope { names: self, path: &[String::new()] }.compile(text, &mut |_| Ok(()));
        let checked = compiled.and_then(|formula| match formula.expression.data_type() {
            Arrow::Boolean => Ok(formula),
            _ => Err("it must be true or false of a row, as in `status = 'ok'`".to_owned()),
        });
        checked.map_err(|problem| problems.push_at("", format_args!("{place}: {problem}"))).ok()
    }
}

impl<'a> Scope<'a> {
    /// Reads a column's `expr` or `references`, as a formula of the column's type.
    pub fn read(self, options: &mut Options, column: &Column) -> Option<Formula> {
        let (key, text) = if options.has("expr") {
            ("expr", options.get("expr", "an SQL expression", expression_text)?)
        } else {
            options.allow(references::OPTIONS);
            // What is wrong with it was reported when the references were gathered.
            let target = Target::of(options.written())?;
            self.reference(&target.name.to_ascii_lowercase())?;
            ("references", target.expression())
        };
        let typed = self.compile(&text, &mut |_| Ok(())).and_then(|Formula { expression, operands }| {
            let expression = expression.cast_to(&Layout::Generated.data_type(&column.data_type))?;
            Ok(Formula { expression, operands })
        });
        typed.map_err(|problem| options.report(key, format_args!("cannot be used: {problem}"))).ok()
    }

    /// Compiles an expression. `check` sees what each of its names was found to be, and may refuse it.
    pub fn compile(
        self,
        text: &str,
        check: &mut dyn FnMut(&Found<'a>) -> Result<(), String>,
    ) -> Result<Formula, String> {
        let mut operands = Vec::new();
        let expression = Expression::compile(text, &mut |name| {
            let found = self.find(&Vec::from_iter(name.iter().map(|part| part.to_ascii_lowercase())))?;
            check(&found)?;
            let Found { operand, parts, .. } = found;
            let data_type = operand.data_type.clone();
            let index = operands.iter().position(|known| *known == operand).unwrap_or_else(|| {
                operands.push(operand);
                operands.len() - 1
            });
            Ok(Input { index, data_type, parts })
        })?;
        Ok(Formula { expression, operands })
    }

    /// The row and each column around this one, outermost first.
    fn owners(self) -> Vec<&'a Column> {
        let mut owners = vec![self.names.row];
        for name in &self.path[..self.path.len() - 1] {
            owners.extend(part(owners[owners.len() - 1], name));
        }
        owners
    }

    /// The path of the innermost array or map around this column; empty if there is none.
    pub fn collection(self) -> &'a [String] {
        &self.path[..self.owners().into_iter().rposition(is_collection).unwrap_or(0)]
    }

    fn find(self, name: &[String]) -> Result<Found<'a>, String> {
        let related = name.get(1).and_then(|_| self.related(&name[0]));
        if let Some((links, is_outside_collection, schema)) = related.clone()
            && let Some(found) = column_of(schema, &name[1])
        {
            return Ok(Found { operand: Operand { links, is_outside_collection, ..found.operand }, ..found });
        }
        self.own(name).ok_or_else(|| match related {
            Some((.., schema)) => {
                let names = schema.columns.iter().chain(&schema.hidden).map(|column| column.name.as_str());
                format!("`{}` has no column {}", excerpt(&name[0], 60), with_advice(&name[1], names))
            }
            None => self.unknown(name),
        })
    }

    /// A column of the same row: the nearest that has the name. Between two collections there is none in reach.
    fn own(self, name: &[String]) -> Option<Found<'a>> {
        let owners = self.owners();
        let first_collection = owners.iter().position(|owner| is_collection(owner)).unwrap_or(owners.len());
        let last_collection = self.collection().len();
        let in_reach = (0..owners.len()).rev().filter(|&it| it < first_collection || it > last_collection);
        let found = in_reach.into_iter().find_map(|depth| Some((depth, part(owners[depth], &name[0])?)));
        let Some((mut depth, mut column)) = found else {
            let is_index = name[0] == ROW_INDEX && self.names.surroundings.parent.is_some();
            return is_index.then(|| row_index(1, last_collection > 0));
        };
        // A struct cannot be made before its fields, so one of them reaches another without going through it.
        let mut parts = 1;
        while owners.get(depth + 1).is_some_and(|owner| std::ptr::eq(*owner, column) && !is_collection(owner))
            && let Some(field) = name.get(parts).and_then(|name| part(column, name))
        {
            (depth, column, parts) = (depth + 1, field, parts + 1);
        }
        let path = [&self.path[..depth], &[column.name.to_ascii_lowercase()]].concat();
        let operand = Operand { is_outside_collection: depth < last_collection, ..operand(path, column) };
        Some(Found { operand, column: Some(column), parts })
    }

    /// The reference of this name that is in reach, and whether it is made outside this column's collection.
    fn reference(self, name: &str) -> Option<(&'a Reference, bool)> {
        let made_in = |collection: &[String]| {
            let path = [collection, &[name.to_owned()]].concat();
            self.names.references.iter().find(|reference| reference.path == path)
        };
        made_in(self.collection()).map(|it| (it, false)).or_else(|| made_in(&[]).map(|it| (it, true)))
    }

    /// The way to the row that `name` stands for: one that this row or an ancestor refers to, or an ancestor.
    fn related(self, name: &str) -> Option<(Vec<Link>, bool, &'a Schema)> {
        let surroundings = self.names.surroundings;
        if let Some((reference, is_outside)) = self.reference(name) {
            let link = Link::Reference(reference.path.clone());
            return Some((vec![link], is_outside, surroundings.table(&reference.table)?));
        }
        let (mut links, mut parent) = (Vec::new(), surroundings.parent.as_ref());
        let is_outside = !self.collection().is_empty();
        while let Some(table) = parent.map(|parent| &parent.table) {
            links.push(Link::Parent);
            let schema = surroundings.table(table)?;
            if table == name {
                return Some((links, is_outside, schema));
            }
            if let Some(reference) = schema.references.iter().find(|reference| reference.path == [name]) {
                links.push(Link::Reference(reference.path.clone()));
                return Some((links, is_outside, surroundings.table(&reference.table)?));
            }
            parent = schema.surroundings.parent.as_ref();
        }
        None
    }

    fn unknown(self, name: &[String]) -> String {
        let first = excerpt(&name[0], 60);
        if name[0] == ROW_INDEX {
            return format!("{ROW_INDEX} numbers the rows of one parent, so it needs `for_each`");
        }
        // Only a column with fields can stand before a dot.
        let columns = self.owners().into_iter().flat_map(Column::parts);
        let columns =
            columns.filter(|it| name.len() == 1 || !it.parts().is_empty()).map(|it| it.name.as_str());
        if name.len() == 1 {
            let surroundings = self.names.surroundings;
            let has_it = |table: &&String| {
                let mut columns =
                    surroundings.table(table).into_iter().flat_map(|it| it.columns.iter().chain(&it.hidden));
                columns.any(|column| column.name.eq_ignore_ascii_case(&name[0]))
            };
            if let Some(parent) = surroundings.parent.as_ref().map(|parent| &parent.table).filter(has_it) {
                return format!("there is no column `{first}`; did you mean `{parent}.{first}`?");
            }
            return format!("there is no column {}", with_advice(&name[0], columns));
        }
        let references = self.names.references.iter().filter_map(|reference| reference.path.last());
        let tables = references.chain(self.names.surroundings.parent.iter().map(|parent| &parent.table));
        match closest(&name[0], columns.chain(tables.map(String::as_str))) {
            Some(meant) => format!("there is no column or table `{first}` here; did you mean `{meant}`?"),
            None => format!("`{first}` is no column here, nor a table that this one references or follows"),
        }
    }
}

/// YAML reads an expression such as `0` or `true` as a value of its own.
pub fn expression_text(value: &serde_json::Value) -> Option<String> {
    let plain = || (value.is_number() || value.is_boolean()).then(|| value.to_string());
    value.as_str().map(str::to_owned).or_else(plain)
}

pub fn part<'a>(owner: &'a Column, name: &str) -> Option<&'a Column> {
    owner.parts().into_iter().find(|part| part.name.eq_ignore_ascii_case(name))
}

/// Calls `visit` with each column within `owner`, and its path.
pub fn each_column<'a>(owner: &'a Column, path: &mut Path, visit: &mut dyn FnMut(&'a Column, &Path)) {
    for part in owner.parts() {
        path.push(part.name.to_ascii_lowercase());
        visit(part, path);
        each_column(part, path, visit);
        path.pop();
    }
}

/// The name in backticks, and the one of `known` that was probably meant.
pub fn with_advice<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let advice = closest(name, known).map(|meant| format!("; did you mean `{}`?", excerpt(meant, 60)));
    format!("`{}`{}", excerpt(name, 60), advice.unwrap_or_default())
}

fn is_collection(column: &Column) -> bool {
    matches!(column.data_type, DataType::Array(_) | DataType::Map { .. })
}

/// The column of another table, after that table's name.
fn column_of<'a>(schema: &'a Schema, name: &str) -> Option<Found<'a>> {
    match schema.columns.iter().chain(&schema.hidden).find(|column| column.name.eq_ignore_ascii_case(name)) {
        Some(column) => {
            Some(Found { operand: operand(vec![name.to_owned()], column), column: Some(column), parts: 2 })
        }
        None => (name == ROW_INDEX && schema.surroundings.parent.is_some()).then(|| row_index(2, false)),
    }
}

fn operand(path: Path, column: &Column) -> Operand {
    let data_type = Layout::Generated.data_type(&column.data_type);
    Operand { is_outside_collection: false, links: Vec::new(), value: OperandValue::Column(path), data_type }
}

fn row_index<'a>(parts: usize, is_outside_collection: bool) -> Found<'a> {
    let (links, value) = (Vec::new(), OperandValue::RowIndex);
    Found {
        operand: Operand { is_outside_collection, links, value, data_type: Arrow::Int32 },
        column: None,
        parts,
    }
}
