//! What a replay changes in its rows: `--restamp`, `--regenerate` and `--shift-times`; and their pace under `--speed`.

mod retime;
mod time_form;
mod units;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::{Fields, SchemaRef};
use retime::Retimer;
pub use retime::{InputTimes, TimedBatch};
use time_form::TimeForm;
pub use units::settle_time_units;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Column, DataType, Layout, Schema};

use super::{Generate, Generator, Replay, ReplayOptions, Rows};

#[derive(Clone, Debug, Default)]
pub struct ReplayChanges {
    /// How many times as fast as the input's own times its rows are due.
    pub speed: Option<f64>,
    pub shift_times: bool,
    /// The column that holds a row's time.
    pub time_column: Option<String>,
    pub regenerate: Vec<String>,
    /// Under `speed`, the rows that are due after this long are left out.
    pub until: Option<Duration>,
}

/// Opens a replay. `origin` is the time that counts as now, in microseconds. It may block on the input.
pub fn replay(
    options: ReplayOptions,
    changes: &ReplayChanges,
    schema: &Schema,
    (seed, origin): (u64, i64),
) -> Result<(impl Iterator<Item = Result<TimedBatch>> + Send + use<>, Option<Rewrite>)> {
    let rewrite = Rewrite::new(schema, &options.restamp, &changes.regenerate, (seed, origin))?;
    let restamp = [options.restamp.clone(), changes.regenerate.clone()].concat();
    // A field that will be set need not be in the input.
    let fields = restamp.iter().filter_map(|name| schema.locate(name).ok()).map(|(indices, _)| indices);
    let read_as = schema.with_optional(fields.filter(|indices| indices.len() > 1));
    let retimer = Retimer::new(&read_as, changes, origin)?;
    // The times that set the pace must be read, also where they are replaced afterwards.
    let is_needed = |name: &String| {
        retimer.as_ref().is_some_and(|it| schema.locate(name).is_ok_and(|(at, _)| it.reads(&at)))
    };
    let restamp = restamp.into_iter().filter(|name| !is_needed(name)).collect();
    let options = ReplayOptions { restamp, ..options };
    let batches: Box<dyn Iterator<Item = _> + Send> = match retimer {
        Some(retimer) => Box::new(retimer.open(options)?),
        None => Box::new(Replay::open(options, &read_as)?.map(|batch| batch.map(TimedBatch::from))),
    };
    Ok((batches, rewrite))
}

/// Sets columns of replayed rows as they are sent.
pub struct Rewrite {
    layout: SchemaRef,
    /// Where each restamped column is, and how it holds a time.
    stamps: Vec<(Vec<usize>, TimeForm)>,
    /// The positions of the regenerated columns, and what draws them.
    drawn: Option<(Vec<usize>, Generator)>,
}

impl Rewrite {
    fn new(
        schema: &Schema,
        restamp: &[String],
        regenerate: &[String],
        run: (u64, i64),
    ) -> Result<Option<Self>> {
        let stamp = |name: &String| {
            let (indices, column) = schema.locate(name).map_err(|problem| anyhow!("--restamp: {problem}"))?;
            Ok((indices, TimeForm::named("--restamp", column)?))
        };
        let position = |name: &String| {
            let (indices, column) =
                schema.locate(name).map_err(|problem| anyhow!("--regenerate: {problem}"))?;
            let shown = excerpt(name, 80);
            ensure!(indices.len() == 1, "--regenerate takes a whole column, and `{shown}` is a field of one");
            ensure!(!has_variant(column), "--regenerate cannot draw `{shown}`, which holds a VARIANT");
            Ok(indices[0])
        };
        let stamps = restamp.iter().map(stamp).collect::<Result<Vec<_>>>()?;
        let mut positions = regenerate.iter().map(position).collect::<Result<Vec<_>>>()?;
        positions.sort_unstable();
        positions.dedup();
        let drawn = (!positions.is_empty()).then(|| schema.regenerating(&positions)).transpose()?;
        let drawn = drawn.map(|drawn| (positions, Generator::starting_at(&drawn, run.0, run.1, None)));
        Ok((!stamps.is_empty() || drawn.is_some()).then(|| Self {
            layout: Layout::Replayed.schema(schema),
            stamps,
            drawn,
        }))
    }

    /// `rows` has the number and the time of each row of `batch`.
    pub fn apply(&self, batch: &RecordBatch, rows: &Rows) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        if let Some((positions, generator)) = &self.drawn {
            let made = generator.make(rows.clone())?;
            made.invalid.first().map_or(Ok(()), |(_, cause)| Err(anyhow!("--regenerate: {cause}")))?;
            positions
                .iter()
                .zip(made.batch.columns())
                .for_each(|(index, drawn)| columns[*index] = drawn.clone());
        }
        let stamps = Vec::from_iter(self.stamps.iter().map(|(indices, form)| (&indices[..], *form)));
        Ok(RecordBatch::try_new(
            self.layout.clone(),
            stamp(columns, self.layout.fields(), &stamps, &rows.times)?,
        )?)
    }
}

fn stamp(
    mut columns: Vec<ArrayRef>,
    fields: &Fields,
    stamps: &[(&[usize], TimeForm)],
    times: &[i64],
) -> Result<Vec<ArrayRef>> {
    for (index, field) in fields.iter().enumerate() {
        let own = stamps.iter().filter(|(indices, _)| indices[0] == index);
        let own = Vec::from_iter(own.map(|(indices, form)| (&indices[1..], *form)));
        match (own.first(), field.data_type()) {
            (Some(([], form)), data_type) => columns[index] = form.write(times, data_type),
            (Some(_), arrow_schema::DataType::Struct(fields)) => {
                let array = columns[index].as_struct();
                let parts = stamp(array.columns().to_vec(), fields, &own, times)?;
                // A struct that the input lacks is made for the time, unless it needs other values too.
                let is_unset = |part: usize| own.iter().all(|(indices, _)| indices[0] != part);
                let needs_more =
                    fields.iter().enumerate().any(|(part, field)| !field.is_nullable() && is_unset(part));
                let nulls = array.nulls().filter(|_| needs_more).cloned();
                columns[index] = Arc::new(StructArray::try_new(fields.clone(), parts, nulls)?);
            }
            _ => {}
        }
    }
    Ok(columns)
}

fn has_variant(column: &Column) -> bool {
    matches!(column.data_type, DataType::Variant(_)) || column.parts().into_iter().any(has_variant)
}
