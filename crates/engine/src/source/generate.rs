//! Generates a schema's rows, column by column, straight into Arrow buffers.
//!
//! Each column's recipe is compiled once into a closure that fills a whole column of a batch.

mod cases;
mod cell;
mod choices;
mod counter;
mod distinct;
mod formats;
mod formula;
mod frame;
mod incidents;
mod languages;
mod lengths;
mod mix;
mod nested;
mod numbers;
mod pattern;
mod permutation;
mod picks;
mod places;
mod pool;
mod quantiles;
mod roads;
mod route;
mod scalars;
mod shapes;
mod subject;
mod text;
mod time_text;
mod unique;
mod words;

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::SchemaRef;
use cell::Cell;
use chrono::Utc;
use frame::{Frame, Table};
pub(super) use time_text::time_texts;
use zerobus_feeder_base::select::{gather_batches, slices_where};
use zerobus_feeder_schema::{Column, DataType, Draw, Format, Layout, Path, Recipe, RowLimit, Schema};

use super::random::Seed;
use super::scenario::{Scenario, Timing};
use super::{Generate, Made, Rows};
use crate::load::Position;

/// Clones share the compiled columns.
#[derive(Clone)]
pub struct Generator {
    layout: SchemaRef,
    table: Arc<Table>,
    scenario: Option<Scenario>,
    row_limit: Option<Arc<RowLimit>>,
}

/// A table's place in a scenario.
pub struct InScenario<'a> {
    pub scenario: &'a Scenario,
    /// The generators of the tables before it, where they have one.
    pub earlier: &'a [Option<Generator>],
}

impl Generator {
    /// A table by itself, in a run that starts now.
    pub fn new(schema: &Schema, seed: u64) -> Self {
        Self::starting_at(schema, seed, Utc::now().timestamp_micros(), None)
    }

    /// `origin` is the time of the first row, from which values that grow with time count.
    pub fn starting_at(schema: &Schema, seed: u64, origin: i64, place: Option<InScenario>) -> Self {
        let all = || schema.columns.iter().chain(&schema.hidden);
        let earlier = place.iter().flat_map(|place| place.scenario.plan().tables.iter().zip(place.earlier));
        let tables =
            earlier.filter_map(|(plan, it)| Some((plan.name.as_str(), &it.as_ref()?.table))).collect();
        let slots = RefCell::new(all().map(|column| vec![column.name.to_ascii_lowercase()]).collect());
        let unique_formats = subject::unique_formats(schema);
        let compiler = Compiler { schema, seed: Seed::new(seed), origin, tables, slots, unique_formats };
        let index = place.as_ref().map_or(0, |place| place.earlier.len());
        let (table, scenario) = (compiler.table(index).into(), place.map(|place| place.scenario.clone()));
        Self {
            layout: Layout::Generated.schema(schema),
            table,
            scenario,
            row_limit: schema.row_limit().map(Arc::new),
        }
    }

    /// Its scenario, and its position among that one's tables.
    pub(super) fn place(&self) -> Option<(&Scenario, usize)> {
        Some((self.scenario.as_ref()?, self.table.index))
    }

    /// Drops the rows that a `where` rules out: this table's, or that of one which it follows.
    pub(super) fn retain_existing(&self, rows: &mut Vec<Position>, timing: &Timing) {
        if self.table.is_filtered() && !rows.is_empty() {
            let cells = rows.iter().map(|row| Cell::of_row(row.number, row.time)).collect();
            let exists = Frame::new(&self.table, Some(timing), cells, None).exists();
            let mut exists = exists.iter();
            rows.retain(|_| exists.next() == Some(true));
        }
    }

    /// All the rows, and the index and the cause of each invalid one.
    fn draw(&self, rows: &Rows) -> (RecordBatch, Vec<(usize, Arc<str>)>) {
        let last_time = || rows.times.iter().copied().max().unwrap_or(i64::MIN);
        let (timing, lacking) = (self.scenario.as_ref().map(|it| it.timing(last_time())), RefCell::default());
        let cells = rows.iter().map(|(number, time)| Cell::of_row(number, time)).collect();
        let frame = Frame::new(&self.table, timing.as_deref(), cells, Some(&lacking));
        let columns = (0..self.layout.fields().len()).map(|slot| frame.column(slot)).collect();
        let batch = RecordBatch::try_new(self.layout.clone(), columns);
        (batch.expect("each column is drawn in its own layout"), frame.invalid_rows())
    }
}

impl Generate for Generator {
    fn generate(&self, rows: &Rows) -> RecordBatch {
        self.draw(rows).0
    }

    fn make(&self, mut rows: Rows) -> Result<Made> {
        if let Some(limit) = &self.row_limit
            && rows.iter().any(|(number, _)| number >= limit.rows)
        {
            bail!(limit.too_few_for("this run"));
        }
        let (mut batch, invalid) = self.draw(&rows);
        if !invalid.is_empty() {
            let mut is_valid = vec![true; batch.num_rows()];
            invalid.iter().for_each(|(row, _)| is_valid[*row] = false);
            rows = (0..is_valid.len()).filter(|row| is_valid[*row]).map(|row| rows.position(row)).collect();
            batch = gather_batches(&[batch], &slices_where(&is_valid.into()))?;
        }
        Ok(Made { batch, invalid, rows: self.scenario.is_some().then_some(rows) })
    }

    fn sample(&self, sent: u64, rows: usize) -> RecordBatch {
        let Some(scenario) = &self.scenario else {
            return self.generate(&Rows::stepped(sent, 1, vec![Utc::now().timestamp_micros(); rows]));
        };
        let now = scenario.now();
        let (timing, table) = (scenario.timing(now), self.table.index);
        // The latest rows that have surely come, or else the first ones.
        let root_rows = timing.numbers_by(timing.root(table), now.saturating_sub(timing.lag(table).1));
        let end = (root_rows * timing.numbers_per_root_row(table)).max(SAMPLED_NUMBERS);
        let at = |number| Position { time: timing.time_of(table, number), number };
        let latest = (end - SAMPLED_NUMBERS..end).filter(|number| timing.is_within_repeat(table, *number));
        let mut latest = Vec::from_iter(latest.map(at).filter(|row| row.time < timing.horizon()));
        self.retain_existing(&mut latest, &timing);
        let come = latest.iter().rposition(|row| row.time <= now).map_or(0, |last| last + 1);
        let shown = latest.into_iter().skip(come.saturating_sub(rows)).take(rows);
        match Rows::from_iter(shown) {
            none if none.times.is_empty() => self.generate(&Rows::stepped(sent, 1, vec![now; rows])),
            shown => self.generate(&shown),
        }
    }
}

/// How many numbers a sample of a scenario's table is chosen from.
const SAMPLED_NUMBERS: u64 = 1024;

type DrawFn<T> = Box<dyn Fn(&[Cell]) -> T + Send + Sync>;
/// Draws a column, or a part of one: a value for each cell.
type ColumnFn<T = ArrayRef> = Box<dyn Fn(&Frame) -> T + Send + Sync>;
/// Draws a column, given which of its cells are null.
type FillFn = Box<dyn Fn(&Frame, Option<NullBuffer>) -> ArrayRef + Send + Sync>;

/// What compiling any of a table's columns needs to know.
struct Compiler<'a> {
    schema: &'a Schema,
    seed: Seed,
    origin: i64,
    /// The tables that it may reach, by name.
    tables: Vec<(&'a str, &'a Arc<Table>)>,
    /// The columns that a frame keeps: those of the row, and the nested ones that expressions use.
    slots: RefCell<Vec<Path>>,
    /// The label and the format of each column that has both `of` and `unique`.
    unique_formats: Vec<(&'a str, Format)>,
}

impl Compiler<'_> {
    fn table(&self, index: usize) -> Table {
        let schema = self.schema;
        let condition = |filter: &Option<_>| filter.as_ref().map(|filter| formula::condition(self, filter));
        let (filter, incident_filters) =
            (condition(&schema.filter), schema.incident_filters.iter().map(condition));
        let names = schema.surroundings.incidents.iter().map(|incident| incident.name.clone());
        let incidents = names.zip(incident_filters).collect();
        // Compiling a column may add slots.
        let mut columns = Vec::new();
        while let Some(path) = { self.slots.borrow().get(columns.len()).cloned() } {
            columns.push(self.context(&path, columns.len()).column());
        }
        Table {
            index,
            entities: schema.entities,
            columns,
            paths: self.slots.take(),
            parent: schema.surroundings.parent.as_ref().map(|parent| self.other_table(&parent.table)),
            filter,
            references: schema.references.iter().map(|it| picks::reference(self, it)).collect(),
            incidents,
        }
    }

    fn other_table(&self, name: &str) -> Arc<Table> {
        let (_, table) = self.tables.iter().find(|(known, _)| *known == name).expect("tables come in order");
        Arc::clone(table)
    }

    fn slot(&self, path: &Path) -> usize {
        let mut slots = self.slots.borrow_mut();
        slots.iter().position(|known| known == path).unwrap_or_else(|| {
            slots.push(path.clone());
            slots.len() - 1
        })
    }

    fn context(&self, path: &[String], slot: usize) -> Context<'_> {
        let (columns, hidden) = (&self.schema.columns[..], &self.schema.hidden[..]);
        let row = Siblings { seed: self.seed, compiler: self, columns, hidden };
        let named = |column: &&Column, name: &String| column.name.eq_ignore_ascii_case(name);
        let first = row.all().nth(slot).or_else(|| row.all().find(|column| named(column, &path[0])));
        path[1..].iter().fold(row.context(first.expect("operands name columns")), |owner, name| {
            let part = owner.column.parts().into_iter().find(|part| named(part, name));
            owner.part(part.expect("operands name columns"))
        })
    }
}

/// Columns that stand side by side: those of the row or of a struct.
#[derive(Clone, Copy)]
struct Siblings<'a> {
    seed: Seed,
    compiler: &'a Compiler<'a>,
    columns: &'a [Column],
    hidden: &'a [Column],
}

impl<'a> Siblings<'a> {
    fn all(self) -> impl Iterator<Item = &'a Column> {
        self.columns.iter().chain(self.hidden)
    }

    fn context(self, column: &'a Column) -> Context<'a> {
        // The target table may respell a name in another case, which must not change its values.
        let seed = self.seed.child(&column.name.to_ascii_lowercase());
        Context { seed, column, data_type: &column.data_type, is_entry: false, siblings: self }
    }
}

/// What compiling a recipe needs to know of its column.
#[derive(Clone, Copy)]
struct Context<'a> {
    seed: Seed,
    column: &'a Column,
    data_type: &'a DataType,
    /// It is an array's element, or a map's key or value.
    is_entry: bool,
    siblings: Siblings<'a>,
}

impl<'a> Context<'a> {
    fn entities(self) -> u64 {
        self.siblings.compiler.schema.entities
    }

    /// The context of one of its fields, its element, its key or its value.
    fn part(self, part: &'a Column) -> Self {
        let (columns, is_entry) = match self.data_type {
            DataType::Struct(fields) | DataType::Variant(fields) => (&fields[..], false),
            _ => (&[][..], true),
        };
        let seed = self.seed.child("inner");
        Self {
            is_entry,
            ..Siblings { seed, columns, hidden: &self.column.hidden, ..self.siblings }.context(part)
        }
    }

    /// Compiles the whole column.
    fn column(self) -> ColumnFn {
        formula::demand_values(self, incidents::apply(self, self.compile(&self.column.recipe)))
    }

    fn compile(self, recipe: &Recipe) -> ColumnFn {
        self.apply_recipe(recipe, self.fill(&recipe.draw))
    }

    /// Wraps `draw` so that it gets the recipe's nulls, and the entities' cells if the recipe is `per_entity`.
    fn apply_recipe<T>(
        self,
        recipe: &Recipe,
        draw: impl Fn(&Frame, Option<NullBuffer>) -> T + Send + Sync + 'static,
    ) -> ColumnFn<T> {
        let (seed, null_probability) = (self.seed.child("null"), recipe.null_probability);
        let with_nulls = move |frame: &Frame| {
            let valid = || flags(frame, &|cell| !cell.random(seed).chance(null_probability));
            draw(frame, (null_probability > 0.0).then(|| NullBuffer::new(valid())))
        };
        if !recipe.per_entity {
            return Box::new(with_nulls);
        }
        Box::new(move |frame| with_nulls(&frame.of_entities()))
    }

    fn fill(self, draw: &Draw) -> FillFn {
        match draw {
            Draw::Choices(choices) => choices::fill(self, choices),
            Draw::Cases(cases) => cases::fill(self, cases),
            Draw::Formula(formula) => formula::fill(self, formula),
            Draw::Boolean { true_probability } => scalars::booleans(self, *true_probability),
            Draw::Integer(numbers) => numbers::integers(self, numbers),
            Draw::Float { numbers, precision } => numbers::floats(self, numbers, *precision),
            Draw::Decimal(numbers) => numbers::decimals(self, numbers),
            Draw::Sequence(sequence) => scalars::sequence(self, *sequence),
            Draw::TextSequence { prefix, sequence, digits } => {
                text::sequence(self, prefix, *sequence, *digits)
            }
            Draw::Text { prefix, length, alphabet } => text::characters(self, prefix, length, alphabet),
            Draw::Formatted { prefix, format, of } => of
                .is_none()
                .then(|| formats::fill(self, prefix, *format))
                .flatten()
                .unwrap_or_else(|| subject::text(self, prefix, *format, of.as_deref(), false)),
            Draw::Coordinate { axis, places, of } => subject::coordinate(self, *axis, *places, of.as_deref()),
            Draw::Pattern(pattern) => pattern::fill(self, pattern, None),
            Draw::Counter(counter) => counter::fill(self, *counter),
            Draw::Route(route) => route::fill(self, route),
            Draw::Unique { draw, count } => unique::fill(self, draw, *count),
            Draw::Mix { parts, weights } => mix::fill(self, parts, weights),
            Draw::Pool { draw, picks } => pool::fill(self, draw, picks),
            Draw::Binary { length } => text::bytes(self, length),
            Draw::Time(time) => scalars::integer_column(self, scalars::times(self, *time)),
            Draw::TimeText(time, form) => time_text::fill(scalars::times(self, *time), *form),
            Draw::TimeTextWithin(steps, form) => time_text::of_steps(numbers::evenly(self, *steps), *form),
            Draw::Date { offset_days, range_days } => scalars::dates(self, *offset_days, *range_days),
            Draw::Collection { length } => nested::collection(self, length),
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
