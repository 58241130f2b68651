//! A frame: some cells of one table, the columns that have been drawn for them, and the rows that they lead to.
//!
//! Every value is a function of its cell. So a frame only saves drawing one twice, and is dropped with its batch.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use fnv::FnvHashMap;
use zerobus_feeder_schema::Path;

use super::cell::Cell;
use crate::source::scenario::Timing;

type FrameFn<T> = Box<dyn Fn(&Frame) -> T + Send + Sync>;

/// A table's compiled columns, and the tables that they reach.
pub struct Table {
    /// Its position in the scenario.
    pub index: usize,
    pub entities: u64,
    /// A slot for each column of the row, in order, and then those of the hidden and the nested ones.
    pub columns: Vec<FrameFn<ArrayRef>>,
    pub paths: Vec<Path>,
    pub parent: Option<Arc<Table>>,
    pub filter: Option<FrameFn<BooleanBuffer>>,
    pub references: Vec<Reference>,
    /// The name and the `where` of each incident.
    pub incidents: Vec<(String, Option<FrameFn<BooleanBuffer>>)>,
}

pub struct Reference {
    pub path: Path,
    pub table: Arc<Table>,
    /// The picked row for each cell, and where there was none to pick.
    pub pick: FrameFn<(Vec<Cell>, Option<NullBuffer>)>,
}

impl Table {
    pub fn cells(&self, numbers: &[u64], timing: &Timing) -> Vec<Cell> {
        Cell::of_rows(numbers, timing.times_of(self.index, numbers))
    }

    pub fn is_filtered(&self) -> bool {
        self.filter.is_some() || self.parent.as_ref().is_some_and(|parent| parent.is_filtered())
    }
}

/// A step from one frame to another with as many cells.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// From the entries of a collection to the rows that they are in.
    Rows,
    Entities,
    /// To the same cells as they would be without incidents.
    WithoutIncidents,
    Parent,
    Reference(usize),
}

/// The rows that lack a required value, by their number or their entity's and their time, with the cause.
pub type Lacking = RefCell<FnvHashMap<(bool, u64, i64), Arc<str>>>;

pub struct Frame<'a> {
    cells: Vec<Cell>,
    /// The cells that stand for no row, because there was none to pick.
    pub absent: Option<NullBuffer>,
    scope: Scope<'a>,
    columns: RefCell<FnvHashMap<usize, ArrayRef>>,
    related: RefCell<Vec<(Step, Rc<Frame<'a>>)>>,
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    table: &'a Table,
    timing: Option<&'a Timing>,
    /// `None` where the rows are only looked at, and not sent.
    lacking: Option<&'a Lacking>,
    has_incidents: bool,
    is_of_entities: bool,
}

impl Deref for Frame<'_> {
    type Target = [Cell];

    fn deref(&self) -> &[Cell] {
        &self.cells
    }
}

impl<'a> Frame<'a> {
    pub fn new(
        table: &'a Table,
        timing: Option<&'a Timing>,
        cells: Vec<Cell>,
        lacking: Option<&'a Lacking>,
    ) -> Self {
        Self::within(Scope { table, timing, lacking, has_incidents: true, is_of_entities: false }, cells)
    }

    /// The times of rows come from those of their parents, whose frame is then at hand too.
    fn of_numbers(table: &'a Table, timing: &'a Timing, numbers: &[u64]) -> Self {
        let Some(parent) = &table.parent else {
            return Self::new(table, Some(timing), table.cells(numbers, timing), None);
        };
        let parents = Self::of_numbers(parent, timing, &timing.parents(table.index, numbers));
        let times = timing.times_after(table.index, numbers, parents.iter().map(|cell| cell.time).collect());
        let related = vec![(Step::Parent, Rc::new(parents))].into();
        Self { related, ..Self::new(table, Some(timing), Cell::of_rows(numbers, times), None) }
    }

    fn within(scope: Scope<'a>, cells: Vec<Cell>) -> Self {
        Self { cells, absent: None, scope, columns: RefCell::default(), related: RefCell::default() }
    }

    /// Other cells of the same rows: some of these, or their entries.
    pub fn with_cells(&self, cells: Vec<Cell>) -> Self {
        Self::within(self.scope, cells)
    }

    pub fn timing(&self) -> Option<&'a Timing> {
        self.scope.timing
    }

    pub fn column(&self, slot: usize) -> ArrayRef {
        let known = self.columns.borrow().get(&slot).cloned();
        known.unwrap_or_else(|| {
            let column = self.scope.table.columns[slot](self);
            self.columns.borrow_mut().insert(slot, column.clone());
            column
        })
    }

    /// The most rows that one parent can have.
    pub fn max_repeat(&self) -> u64 {
        self.scope.timing.map_or(1, |timing| timing.max_repeat(self.scope.table.index))
    }

    pub fn of_entities(&self) -> Rc<Self> {
        self.step(Step::Entities)
    }

    pub fn step(&self, step: Step) -> Rc<Self> {
        let known = self.related.borrow().iter().find(|(known, _)| *known == step).map(|(_, it)| it.clone());
        known.unwrap_or_else(|| {
            let frame = Rc::new(self.make(step));
            self.related.borrow_mut().push((step, frame.clone()));
            frame
        })
    }

    fn make(&self, step: Step) -> Self {
        let (scope, table) = (self.scope, self.scope.table);
        match (step, table.parent.as_deref().zip(scope.timing)) {
            (Step::Entities, _) => {
                let cells = self.iter().map(|cell| cell.of_entity(table.entities)).collect();
                Self::within(Scope { is_of_entities: true, ..scope }, cells)
            }
            (Step::WithoutIncidents, _) => {
                Self::within(Scope { has_incidents: false, lacking: None, ..scope }, self.to_vec())
            }
            (Step::Reference(index), _) => {
                let reference = &table.references[index];
                let (cells, absent) = (reference.pick)(self);
                Self { absent, ..Self::new(&reference.table, scope.timing, cells, None) }
            }
            (Step::Parent, Some((parent, timing))) => {
                let numbers = Vec::from_iter(self.iter().map(|cell| cell.number));
                Self::of_numbers(parent, timing, &timing.parents(table.index, &numbers))
            }
            _ => self.with_cells(self.iter().map(|cell| Cell::of_row(cell.number, cell.time)).collect()),
        }
    }

    /// Which rows meet the `where` of their table, and of each table that it follows.
    pub fn exists(&self) -> BooleanBuffer {
        let table = self.scope.table;
        let parents =
            table.parent.iter().filter(|it| it.is_filtered()).map(|_| self.step(Step::Parent).exists());
        let all = parents.chain(table.filter.iter().map(|filter| filter(self))).reduce(|a, b| &a & &b);
        all.unwrap_or_else(|| BooleanBuffer::new_set(self.len()))
    }

    /// For each cell, the last of these incidents that reaches it, counted from 1, or else 0. `None` if all are 0.
    pub fn latest_of(&self, incidents: &[usize]) -> Option<Vec<usize>> {
        let mut latest = None;
        for (index, incident) in incidents.iter().enumerate() {
            for cell in self.reached_by(*incident).iter().flat_map(BooleanBuffer::set_indices) {
                latest.get_or_insert_with(|| vec![0; self.len()])[cell] = index + 1;
            }
        }
        latest
    }

    /// Which cells an incident reaches; `None` if it is under way for none of them.
    fn reached_by(&self, incident: usize) -> Option<BooleanBuffer> {
        let (name, filter) = &self.scope.table.incidents[incident];
        let timing = self.scope.timing.filter(|_| self.scope.has_incidents)?;
        let times = || self.iter().map(|cell| cell.time);
        let (first, last) = (times().min()?, times().max()?);
        let occurrences = timing.incidents_of(self.scope.table.index);
        let lasting =
            Vec::from_iter(occurrences.filter(|it| it.name == *name && it.start <= last && first < it.end));
        lasting.first()?;
        let during = BooleanBuffer::collect_bool(self.len(), |row| {
            lasting.iter().any(|it| it.lasts_at(self[row].time))
        });
        // The `where` may ask about a column that the incident changes.
        let unchanged = || self.step(Step::WithoutIncidents).step(Step::Rows);
        Some(filter.as_ref().map_or(during.clone(), |filter| &during & &filter(&unchanged())))
    }

    /// Notes that the row of this cell cannot be sent.
    pub fn reject(&self, cell: usize, cause: &Arc<str>) {
        if let Some(lacking) = self.scope.lacking {
            let key = (self.scope.is_of_entities, self[cell].number, self[cell].time);
            lacking.borrow_mut().entry(key).or_insert_with(|| cause.clone());
        }
    }

    /// The index and the cause of each row that was rejected.
    pub fn invalid_rows(&self) -> Vec<(usize, Arc<str>)> {
        let Some(lacking) = self.scope.lacking.map(RefCell::borrow).filter(|it| !it.is_empty()) else {
            return Vec::new();
        };
        let cause = |cell: &Cell| {
            let entity = (true, cell.number % self.scope.table.entities, cell.time);
            lacking.get(&(false, cell.number, cell.time)).or(lacking.get(&entity)).cloned()
        };
        self.iter().enumerate().filter_map(|(row, cell)| Some((row, cause(cell)?))).collect()
    }
}
