//! A typed operation, and the program that runs a graph of them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeStringArray, make_array, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use zerobus_feeder_base::select;
use zerobus_feeder_base::text::excerpt;

use super::column::{Columns, Value, narrow, widen};
use super::types::Type;

/// A batch whose computed strings outgrow this is run in halves.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Why an operation cannot be built.
pub enum Refusal {
    /// It does not take arguments of these types. The caller words that.
    Types,
    Other(String),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Refusal::Other(message)
    }
}

pub type Built = Result<Node, Refusal>;

type Kernel = dyn Fn(&Columns) -> ArrayRef + Send + Sync;

#[derive(Clone)]
pub struct Node {
    data_type: Type,
    operation: Arc<Operation>,
    /// Written as a number. Spark gives such an integer only the digits that it needs.
    pub is_literal: bool,
}

enum Operation {
    Input(usize, DataType),
    Constant(ArrayRef),
    Call(Vec<Node>, Box<Kernel>),
}

impl Node {
    fn new(data_type: Type, operation: Operation) -> Node {
        Node { data_type, operation: Arc::new(operation), is_literal: false }
    }

    pub fn input(index: usize, data_type: DataType) -> Node {
        Node::new(Type::of(&data_type), Operation::Input(index, data_type))
    }

    pub fn constant<T: Value>(data_type: Type, value: T) -> Node {
        Node::new(data_type, Operation::Constant(T::array(1, |_| value, || None)))
    }

    pub fn text(text: &str) -> Node {
        Node::new(Type::String, Operation::Constant(Arc::new(LargeStringArray::from(vec![text]))))
    }

    pub fn null(data_type: Type) -> Node {
        let array = new_null_array(&data_type.to_arrow().unwrap_or(DataType::Int64), 1);
        Node::new(data_type, Operation::Constant(widen(&array)))
    }

    pub fn call(
        data_type: Type,
        arguments: &[Node],
        kernel: impl Fn(&Columns) -> ArrayRef + Send + Sync + 'static,
    ) -> Node {
        Node::fold(data_type, arguments, Box::new(kernel))
    }

    fn fold(data_type: Type, arguments: &[Node], kernel: Box<Kernel>) -> Node {
        let constants: Option<Vec<_>> = arguments.iter().map(|node| node.as_constant().cloned()).collect();
        let operation = match constants {
            Some(arrays) => Operation::Constant(kernel(&Columns { arrays: &arrays, rows: 1 })),
            None => Operation::Call(arguments.to_vec(), kernel),
        };
        Node::new(data_type, operation)
    }

    /// The same values under another type.
    pub fn retyped(&self, data_type: Type) -> Node {
        Node { data_type, operation: self.operation.clone(), is_literal: false }
    }

    pub fn map<A: Value, R: Value>(
        &self,
        to: Type,
        each: impl Fn(A) -> Option<R> + Send + Sync + 'static,
    ) -> Node {
        Node::call(to, std::slice::from_ref(self), move |columns| {
            let value = columns.values(0);
            columns.collect(|row| each(value(row)))
        })
    }

    pub fn zip<A: Value, B: Value, R: Value>(
        &self,
        other: &Node,
        to: Type,
        each: impl Fn(A, B) -> Option<R> + Send + Sync + 'static,
    ) -> Node {
        Node::call(to, &[self.clone(), other.clone()], move |columns| {
            let (left, right) = (columns.values(0), columns.values(1));
            columns.collect(|row| each(left(row), right(row)))
        })
    }

    /// From a string to a value.
    pub fn read<R: Value>(&self, to: Type, each: impl Fn(&str) -> Option<R> + Send + Sync + 'static) -> Node {
        Node::call(to, std::slice::from_ref(self), move |columns| {
            let text = columns.texts(0);
            columns.collect(|row| each(text(row)))
        })
    }

    /// From a value to a string.
    pub fn write<A: Value>(
        &self,
        each: impl Fn(A, &mut String) -> Option<()> + Send + Sync + 'static,
    ) -> Node {
        Node::call(Type::String, std::slice::from_ref(self), move |columns| {
            let value = columns.values(0);
            columns.write(&mut |row, out| each(value(row), out))
        })
    }

    pub fn field(&self, name: &str) -> Result<Node, String> {
        let shown = excerpt(name, 60);
        let Type::Nested(DataType::Struct(fields)) = &self.data_type else {
            return Err(format!(
                "`.{shown}` follows a value of type {}; only a STRUCT has fields",
                self.data_type
            ));
        };
        let names = || fields.iter().map(|field| field.name().as_str());
        let Some(index) = names().position(|field| field.to_lowercase() == name.to_lowercase()) else {
            let known = excerpt(&names().collect::<Vec<_>>().join(", "), 300);
            return Err(format!("the struct has no field `{shown}`; its fields are {known}"));
        };
        Ok(Node::call(Type::of(fields[index].data_type()), std::slice::from_ref(self), move |columns| {
            let parent = columns.arrays[0].as_struct();
            let child = parent.column(index);
            if parent.null_count() == 0 {
                return widen(child);
            }
            let nulls = NullBuffer::union(parent.nulls(), child.nulls());
            let masked = child.to_data().into_builder().nulls(nulls).build();
            widen(&masked.map_or_else(|_| new_null_array(child.data_type(), child.len()), make_array))
        }))
    }

    pub fn data_type(&self) -> &Type {
        &self.data_type
    }

    pub fn as_constant(&self) -> Option<&ArrayRef> {
        match &*self.operation {
            Operation::Constant(array) => Some(array),
            _ => None,
        }
    }

    /// The value of a constant that is not null.
    pub fn as_value<T: Value>(&self) -> Option<T> {
        self.as_constant().filter(|array| array.is_valid(0)).map(|array| T::reader(array)(0))
    }

    pub fn as_text(&self) -> Option<&str> {
        self.as_constant()?.as_string_opt::<i64>()?.iter().next()?
    }
}

/// Operations in the order of running. One that several others use runs once.
pub struct Program {
    steps: Vec<Step>,
    data_type: DataType,
}

struct Step {
    operation: Arc<Operation>,
    arguments: Vec<usize>,
    /// The last step that reads this one's result.
    last_use: usize,
}

impl Program {
    pub fn new(root: &Node, data_type: DataType) -> Program {
        let mut program = Program { steps: Vec::new(), data_type };
        program.add(root, &mut HashMap::new());
        program
    }

    fn add(&mut self, node: &Node, added: &mut HashMap<*const Operation, usize>) -> usize {
        if let Some(step) = added.get(&Arc::as_ptr(&node.operation)) {
            return *step;
        }
        let mut arguments = Vec::new();
        if let Operation::Call(nodes, _) = &*node.operation {
            for node in nodes {
                arguments.push(self.add(node, added));
            }
        }
        let step = self.steps.len();
        arguments.iter().for_each(|argument| self.steps[*argument].last_use = step);
        self.steps.push(Step { operation: node.operation.clone(), arguments, last_use: step });
        added.insert(Arc::as_ptr(&node.operation), step);
        step
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    pub fn run(&self, inputs: &[ArrayRef], rows: usize) -> ArrayRef {
        self.try_run(inputs, rows).unwrap_or_else(|| new_null_array(&self.data_type, rows))
    }

    /// Gives nothing for no rows, or if an input is not as it was declared.
    fn try_run(&self, inputs: &[ArrayRef], rows: usize) -> Option<ArrayRef> {
        if rows == 0 {
            return None;
        }
        // Each with the bytes of string that were computed for it.
        let mut results: Vec<Option<(ArrayRef, usize)>> = Vec::with_capacity(self.steps.len());
        let mut held = 0;
        for (number, step) in self.steps.iter().enumerate() {
            if held > MAX_HELD_BYTES && rows > 1 {
                drop(results);
                return self.run_in_halves(inputs, rows);
            }
            let result = match &*step.operation {
                Operation::Input(index, data_type) => {
                    let fits = |input: &&ArrayRef| input.len() == rows && input.data_type() == data_type;
                    (widen(inputs.get(*index).filter(fits)?), 0)
                }
                Operation::Constant(array) => (array.clone(), 0),
                Operation::Call(_, kernel) => {
                    let arrays = step.arguments.iter().map(|index| Some(results[*index].as_ref()?.0.clone()));
                    let array = kernel(&Columns { arrays: &arrays.collect::<Option<Vec<_>>>()?, rows });
                    let bytes = array.as_string_opt::<i64>().map(|texts| texts.value_data());
                    let bytes = bytes.or(array.as_binary_opt::<i64>().map(|binary| binary.value_data()));
                    let length = bytes.map_or(0, <[u8]>::len);
                    (array, length)
                }
            };
            for index in step.arguments.iter().filter(|index| self.steps[**index].last_use == number) {
                held -= results[*index].take().map_or(0, |(_, bytes)| bytes);
            }
            held += result.1;
            results.push(Some(result));
        }
        let (mut result, _) = results.pop()??;
        if result.len() != rows {
            result = Columns { arrays: &[result], rows }.pick(&vec![0; rows]);
        }
        Some(narrow(result, &self.data_type))
    }

    fn run_in_halves(&self, inputs: &[ArrayRef], rows: usize) -> Option<ArrayRef> {
        let [first, second] = [(0, rows / 2), (rows / 2, rows - rows / 2)].map(|(start, length)| {
            let cut = |input: &ArrayRef| {
                if input.len() == rows { input.slice(start, length) } else { input.slice(0, 0) }
            };
            self.run(&inputs.iter().map(cut).collect::<Vec<_>>(), length)
        });
        select::gather(&[&first, &second], &[(0, 0..first.len()), (1, 0..second.len())]).ok()
    }
}
