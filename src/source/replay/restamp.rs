//! Sets columns of replayed rows to the time at which each is sent.

use anyhow::{Result, bail};
use arrow_array::{ArrayRef, RecordBatch};

use crate::schema::{Column, DataType, Draw, Layout, Schema, TimeUnit, literal};
use crate::source::arrays;
use crate::text::{closest, excerpt};

#[derive(Clone, Debug)]
pub struct Restamp(Vec<StampedColumn>);

#[derive(Clone, Debug)]
struct StampedColumn {
    index: usize,
    data_type: DataType,
    unit: TimeUnit,
}

impl Restamp {
    pub fn new(schema: &Schema, names: &[String]) -> Result<Restamp> {
        names.iter().map(|name| StampedColumn::new(schema, name)).collect::<Result<_>>().map(Restamp)
    }

    /// Replaces the columns of `batch` with `times`: one for each row, in microseconds since the epoch.
    pub fn apply(&self, batch: &RecordBatch, times: &[i64]) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for column in &self.0 {
            columns[column.index] = column.values(times);
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}

impl StampedColumn {
    /// A BIGINT column counts in the unit of its `format`.
    fn new(schema: &Schema, name: &str) -> Result<Self> {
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
        Ok(Self { index, data_type: column.data_type.clone(), unit })
    }

    fn values(&self, times: &[i64]) -> ArrayRef {
        let count = |&time: &i64| match self.data_type {
            DataType::Date => time.div_euclid(literal::MICROS_PER_DAY),
            _ => self.unit.count(time),
        };
        arrays::integers(
            times.iter().map(count).collect(),
            &Layout::Replayed.data_type(&self.data_type),
            None,
        )
    }
}
