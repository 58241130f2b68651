//! `references`: picks, for each row, a row of another table that exists by its time.

use std::sync::{Arc, OnceLock};

use arrow_buffer::NullBuffer;
use zerobus_feeder_schema::{self as schema, Shape};

use super::Compiler;
use super::cell::Cell;
use super::frame::{Frame, Reference, Table};
use super::shapes::{RealFn, Zipf, real};
use crate::source::random::{Random, Seed};
use crate::source::scenario::Timing;

/// The numbers of a table that follows another have gaps, so a pick there may have to be repeated.
const MAX_TRIES: u64 = 500;

pub fn reference(compiler: &Compiler, reference: &schema::Reference) -> Reference {
    let table = compiler.other_table(&reference.table);
    let picker = Picker {
        table: table.clone(),
        seed: reference.path.iter().fold(compiler.seed.child("references"), |seed, name| seed.child(name)),
        shape: reference.shape.clone(),
        real: real(&reference.shape),
        zipfs: std::array::from_fn(|_| OnceLock::new()),
    };
    let per_entity = reference.per_entity;
    let pick = move |frame: &Frame| {
        let timing = frame.timing().expect("only a scenario has references");
        if per_entity { picker.pick(&frame.of_entities(), timing) } else { picker.pick(frame, timing) }
    };
    Reference { path: reference.path.clone(), table, pick: Box::new(pick) }
}

struct Picker {
    table: Arc<Table>,
    seed: Seed,
    shape: Shape,
    real: Option<RealFn>,
    /// For each power of two, since a table may grow. A rank past its last row is drawn again.
    zipfs: [OnceLock<Zipf>; 64],
}

impl Picker {
    fn pick(&self, cells: &[Cell], timing: &Timing) -> (Vec<Cell>, Option<NullBuffer>) {
        let (table, origin) = (self.table.index, timing.history().origin);
        let fixed = timing.fixed_count(table).filter(|_| cells.iter().all(|it| it.time >= origin));
        if let Some(count @ 1..) = fixed {
            let pick =
                |cell: &Cell| Cell::of_row(self.number(&mut cell.random(self.seed), count, false), origin);
            return (cells.iter().map(pick).collect(), None);
        }
        let counts = Vec::from_iter(cells.iter().map(|cell| timing.numbers_by(table, cell.time)));
        let grows = timing.fixed_count(table).is_none();
        let attempt = |cell: &Cell, count: u64| {
            if count == 0 { 0 } else { self.number(&mut cell.random(self.seed), count, grows) }
        };
        let numbers = Vec::from_iter(cells.iter().zip(&counts).map(|(cell, count)| attempt(cell, *count)));
        let mut picked = self.table.cells(&numbers, timing);
        let mut is_found = Vec::from_iter(counts.iter().map(|count| *count > 0));
        if self.table.parent.is_some() {
            let mut open = Vec::from_iter((0..cells.len()).filter(|row| is_found[*row]));
            for round in 0..=MAX_TRIES {
                let tried = open.iter().map(|row| picked[*row]).collect();
                let exists = Frame::new(&self.table, Some(timing), tried, None).exists();
                let mut exists = exists.iter();
                open.retain(|&row| {
                    let Cell { number, time, .. } = picked[row];
                    exists.next() != Some(true)
                        || time > cells[row].time
                        || !timing.is_within_repeat(table, number)
                });
                if open.is_empty() || round == MAX_TRIES {
                    break;
                }
                let numbers = Vec::from_iter(
                    open.iter().map(|&row| attempt(&cells[row].at(self.seed, round), counts[row])),
                );
                open.iter()
                    .zip(self.table.cells(&numbers, timing))
                    .for_each(|(&row, cell)| picked[row] = cell);
            }
            open.into_iter().for_each(|row| is_found[row] = false);
        }
        // A row that has no time yet must not reach the generators.
        let absent = picked.iter_mut().zip(cells).zip(&is_found).filter(|(_, is_found)| !**is_found);
        absent.for_each(|((picked, cell), _)| picked.time = cell.time);
        (picked, is_found.contains(&false).then(|| is_found.into()))
    }

    #[inline(always)]
    fn number(&self, random: &mut Random, count: u64, grows: bool) -> u64 {
        match self.shape {
            _ if let Some(real) = &self.real => ((real(random) + 0.5) as u64).min(count - 1),
            Shape::Zipf { exponent } => {
                let bits = count.next_power_of_two().trailing_zeros();
                let ranks = if grows { 1 << bits } else { count };
                let zipf = self.zipfs[bits as usize].get_or_init(|| Zipf::new(ranks, exponent));
                loop {
                    let rank = zipf.rank(random);
                    if rank < count {
                        break rank;
                    }
                }
            }
            _ => random.up_to(count - 1),
        }
    }
}
