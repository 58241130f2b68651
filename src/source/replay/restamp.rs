//! Sets columns of replayed rows to the time at which each is sent.

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::DataType as Arrow;

use crate::schema::{Column, DataType, Draw, Schema, TimeUnit, literal};
use crate::source::arrays;
use crate::text::{closest, excerpt};

/// The index of each column, and the unit in which it counts.
#[derive(Clone, Debug)]
pub struct Restamp(Vec<(usize, TimeUnit)>);

impl Restamp {
    pub fn new(schema: &Schema, names: &[String]) -> Result<Restamp> {
        names.iter().map(|name| time_column(schema, name)).collect::<Result<_>>().map(Restamp)
    }

    /// Replaces the columns of `batch` with `times`: one for each row, in microseconds since the epoch.
    pub fn apply(&self, batch: &RecordBatch, times: &[i64]) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for &(index, unit) in &self.0 {
            let data_type = batch.column(index).data_type();
            let count = |&time: &i64| match data_type {
                Arrow::Date32 => time.div_euclid(literal::MICROS_PER_DAY),
                _ => unit.count(time),
            };
            columns[index] = arrays::integers(times.iter().map(count).collect(), data_type, None);
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}

/// A BIGINT column counts in the unit of its `format`.
fn time_column(schema: &Schema, name: &str) -> Result<(usize, TimeUnit)> {
    let shown = excerpt(name, 80);
    let Some(index) = Column::position(&schema.columns, name) else {
        let meant = closest(name, schema.columns.iter().map(|column| column.name.as_str()));
        let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        bail!("--restamp: the schema has no column `{shown}`{hint}");
    };
    let column = &schema.columns[index];
    let unit = match (&column.data_type, &column.recipe.draw) {
        (DataType::Timestamp | DataType::TimestampNtz | DataType::Date, _) => TimeUnit::Micros,
        (DataType::Long, Draw::Time(time)) => time.unit,
        (other, _) => bail!(
            "--restamp: the column `{shown}` is {}; it must be a timestamp, a date, or a long with a `format` \
             such as epoch_millis",
            other.name()
        ),
    };
    Ok((index, unit))
}
