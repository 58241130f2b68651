//! Generates a schema's rows, column by column, straight into Arrow buffers.
//!
//! Each column's recipe is compiled once into a closure that fills a whole column of a batch.

mod cases;
mod cell;
mod choices;
mod distinct;
mod formats;
mod nested;
mod numbers;
mod scalars;
mod shapes;
mod text;
mod time_text;
mod words;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::SchemaRef;

use super::random::Seed;
use super::{Generate, Rows};
use crate::schema::{Column, DataType, Draw, Layout, Recipe, Schema};
use cell::Cell;

pub struct Generator {
    layout: SchemaRef,
    columns: Vec<ColumnFn>,
}

impl Generator {
    pub fn new(schema: &Schema, seed: u64) -> Self {
        let row = Siblings { seed: Seed::new(seed), entities: schema.entities, columns: &schema.columns };
        Self { layout: Layout::Generated.schema(schema), columns: row.compile() }
    }
}

impl Generate for Generator {
    fn generate(&self, rows: &Rows) -> RecordBatch {
        let cells: Vec<Cell> = rows.iter().map(|(number, time)| Cell::of_row(number, time)).collect();
        RecordBatch::try_new(self.layout.clone(), draw_all(&self.columns, &cells))
            .expect("each column is drawn in its own layout")
    }
}

type DrawFn<T> = Box<dyn Fn(&[Cell]) -> T + Send + Sync>;
/// Draws a column, or a part of one: a value for each cell.
type ColumnFn = DrawFn<ArrayRef>;
/// Draws a column, given which of its cells are null.
type FillFn = Box<dyn Fn(&[Cell], Option<NullBuffer>) -> ArrayRef + Send + Sync>;

fn draw_all(nodes: &[ColumnFn], cells: &[Cell]) -> Vec<ArrayRef> {
    nodes.iter().map(|node| node(cells)).collect()
}

/// Columns that stand side by side: those of the row or of a struct, or the parts of a collection.
#[derive(Clone, Copy)]
struct Siblings<'a> {
    seed: Seed,
    entities: u64,
    columns: &'a [Column],
}

impl<'a> Siblings<'a> {
    fn compile(self) -> Vec<ColumnFn> {
        self.columns.iter().map(|column| self.context(column).compile(&column.recipe)).collect()
    }

    fn context(self, column: &'a Column) -> Context<'a> {
        // The target table may respell a name in another case, which must not change its values.
        Context {
            seed: self.seed.child(&column.name.to_ascii_lowercase()),
            data_type: &column.data_type,
            siblings: self,
        }
    }
}

/// What compiling a recipe needs to know of its column.
#[derive(Clone, Copy)]
struct Context<'a> {
    seed: Seed,
    data_type: &'a DataType,
    siblings: Siblings<'a>,
}

impl<'a> Context<'a> {
    fn inner(self, columns: &'a [Column]) -> Siblings<'a> {
        Siblings { seed: self.seed.child("inner"), columns, ..self.siblings }
    }

    fn compile(self, recipe: &Recipe) -> ColumnFn {
        self.apply_recipe(recipe, self.fill(&recipe.draw))
    }

    /// Wraps `draw` so that it gets the recipe's nulls, and the entities' cells if the recipe is `per_entity`.
    fn apply_recipe<T>(
        self,
        recipe: &Recipe,
        draw: impl Fn(&[Cell], Option<NullBuffer>) -> T + Send + Sync + 'static,
    ) -> DrawFn<T> {
        let (seed, null_probability) = (self.seed.child("null"), recipe.null_probability);
        let with_nulls = move |cells: &[Cell]| {
            let valid = || flags(cells, &|cell| !cell.random(seed).chance(null_probability));
            draw(cells, (null_probability > 0.0).then(|| NullBuffer::new(valid())))
        };
        if !recipe.per_entity {
            return Box::new(with_nulls);
        }
        let entities = self.siblings.entities;
        Box::new(move |cells| {
            with_nulls(&cells.iter().map(|cell| cell.of_entity(entities)).collect::<Vec<_>>())
        })
    }

    fn fill(self, draw: &Draw) -> FillFn {
        match draw {
            Draw::Choices(choices) => choices::fill(self, choices),
            Draw::Cases(cases) => cases::fill(self, cases),
            Draw::Boolean { true_probability } => scalars::booleans(self, *true_probability),
            Draw::Integer(numbers) => numbers::integers(self, numbers),
            Draw::Float { numbers, precision } => numbers::floats(self, numbers, *precision),
            Draw::Decimal(numbers) => numbers::decimals(self, numbers),
            Draw::Sequence(sequence) => scalars::sequence(self, *sequence),
            Draw::TextSequence { prefix, sequence, digits } => {
                text::sequence(self, prefix, *sequence, *digits)
            }
            Draw::Text { prefix, length, alphabet } => text::characters(self, prefix, *length, alphabet),
            Draw::Formatted { prefix, format } => text::formatted(self, prefix, *format),
            Draw::Binary { length } => text::bytes(self, *length),
            Draw::Time(time) => scalars::integer_column(self, scalars::times(self, *time)),
            Draw::TimeText(time, form) => time_text::fill(self, *time, *form),
            Draw::Date { offset_days, range_days } => scalars::dates(self, *offset_days, *range_days),
            Draw::Collection { length } => nested::collection(self, *length),
            Draw::Fields => nested::fields(self),
        }
    }
}

#[inline(always)]
fn flags(cells: &[Cell], flag: &impl Fn(&Cell) -> bool) -> BooleanBuffer {
    let word =
        |cells: &[Cell]| cells.iter().rfold(0u64, |bits, cell| bits << 1 | u64::from(flag(cell))).to_le();
    BooleanBuffer::new(cells.chunks(64).map(word).collect::<Vec<_>>().into(), 0, cells.len())
}
