//! `--like`: learns an ordinary schema from a sample of rows.
//!
//! The sample becomes a tree of fields, and each field the options of a column. `personal` decides which text may
//! reach those options, and `quantiles` which numbers.

mod clock;
mod columns;
mod dependence;
mod field;
mod numbers;
mod patterns;
mod personal;
mod quantiles;
mod sample;
mod stand_in;
mod text;
mod times;
mod words;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use zerobus_feeder_schema::Schema;

use self::columns::Learner;
use self::field::Field;
use self::personal::Secrets;
use self::sample::Sample;
use self::times::RowTime;
use super::{ReplayOptions, infer};

/// By what share of the rows' size a `format` may differ from the values that it stands for.
const SPARE_SHARE: f64 = 0.015;

/// A schema whose rows are like those of the input. `time_column` names the one that holds the row's time.
pub fn learn(input: &ReplayOptions, time_column: Option<&str>) -> Result<Schema> {
    let inferred = infer(input)?;
    let sample = Sample::read(input, &inferred)?;
    // Which keys may become fields depends on what the other fields hold, so the tree is built twice.
    let mut secrets = Secrets::default();
    Field::of_rows(&sample.rows, &inferred, &Secrets::default()).add_secrets(&mut secrets);
    let row = Field::of_rows(&sample.rows, &inferred, &secrets);
    let row_time = RowTime::find(&row, time_column)?;
    let spare_bytes = row.bytes() as f64 * SPARE_SHARE;
    let learner = Learner { secrets: &secrets, row_time: &row_time, thinning: sample.thinning, spare_bytes };

    let mut columns = learner.fields(&row);
    columns.push(json!({"name": row_time.name, "type": "timestamp", "omit": true}));
    let mut schema = Schema::from_json(&json!({"columns": Value::from(columns)}).to_string())
        .context("its rows cannot be described by a schema")?;
    // What inference and replay have to say quotes the sample, and so is not passed on.
    schema.warnings = [sample.warnings.clone(), row.warnings()].concat();
    Ok(schema)
}
