//! The `generate` command.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::{Exit, say, schema, warn};
use crate::config::{Draft, Feeds, Flags, Purpose};
use crate::encode::FileFormat;
use crate::problems::Problems;
use crate::run::{Export, InvalidRows, Outputs, Sources};
use crate::source::Scenario;
use crate::text::printable;
use crate::units::{parse, show};

#[derive(clap::Args)]
pub struct Args {
    /// A file, or a folder that gets a file for each table [default: stdout]
    #[arg(long, short, value_name = "PATH", value_parser = parse::path)]
    output: Option<PathBuf>,
    /// The format [default: the extension of --output, or else jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FileFormat>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(args: Args) -> Result<Exit> {
    let draft = Draft::gather(&args.flags);
    draft.warnings.iter().for_each(warn);
    let Feeds { feeds, scenario, .. } = draft.preview(Purpose::Generate)?;
    let names = match scenario.as_ref().filter(|_| draft.has_tables()) {
        Some(scenario) => scenario.tables.iter().map(|table| table.name.as_str()).collect(),
        None => vec![feeds[0].dataset.name().table()],
    };
    let outputs = Outputs::plan(args.output.as_deref(), args.format, &names, &draft.input_files)?;

    let mut sources =
        Sources::new(scenario.map(|plan| Scenario::new(plan, None, Utc::now().timestamp_micros())));
    let (invalid, mut exports) = (Arc::new(InvalidRows::new(warn)), Vec::new());
    for (index, feed) in feeds.iter().enumerate() {
        let dataset = schema::with_columns(&draft, &feed.dataset).await?;
        let (told, dataset) = (dataset.warnings().len(), feed.with_time_units(dataset)?);
        dataset.warnings().iter().skip(told).for_each(warn);
        let export = Export::open((index, feed), &dataset, &mut sources, outputs.format, invalid.clone());
        exports.push(export.await.map_err(Problems::one)?);
    }
    for (export, mut file) in exports.into_iter().zip(outputs.create()?) {
        let rows = show::counted(export.write(&mut file)?, "row");
        if let Some(path) = file.path() {
            say(printable(&format!(
                "Wrote {rows} ({}) to {}",
                show::bytes(file.bytes as f64),
                path.display()
            )));
        }
    }
    invalid.check().map(|()| Exit::Success)
}
