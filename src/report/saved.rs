//! A document as JSON, and JSON reports read back.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::answer::Answer;
use super::comparison::ComparisonReport;
use super::document::{Collection, Heading};
use super::part::Part;
use super::search::SearchReport;
use super::{Document, FORMAT, Report};
use crate::files;

/// Room for the joined reports of hundreds of long runs.
const MAX_FILE_BYTES: u64 = 256 << 20;
const FOREIGN: &str = "it is not a report of zerobus-feeder";

#[derive(Serialize)]
struct Saved<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    #[serde(flatten)]
    heading: Option<&'a Heading>,
    /// For scripts. They are worked out again when the report is read.
    answers: Vec<Answer>,
}

/// It has no tag: the kind is told by the fields.
#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Run(&'a Report),
    Comparison(&'a ComparisonReport),
    Search(&'a SearchReport),
    Several { format: u32, reports: &'a [Document] },
}

impl<'a> Content<'a> {
    fn of(document: &'a Document) -> Self {
        match document {
            Document::Run(report) => Self::Run(report),
            Document::Comparison(comparison) => Self::Comparison(comparison),
            Document::Search(search) => Self::Search(search),
            Document::Collection(all) => match &all.reports[..] {
                // A title does not keep a run from being a baseline.
                [only] => Self::of(only),
                reports => Self::Several { format: FORMAT, reports },
            },
        }
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let answers = self.parts().iter().map(Part::answer).collect();
        Saved { content: Content::of(self), heading: self.heading(), answers }.serialize(serializer)
    }
}

/// The fields that tell what kind of report a file holds.
#[derive(Deserialize)]
struct Header<'a> {
    format: u32,
    runs: Option<IgnoredAny>,
    conclusion: Option<IgnoredAny>,
    #[serde(borrow)]
    reports: Option<Vec<&'a RawValue>>,
    title: Option<String>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

impl Collection {
    /// The reports in a file. There are several in that of a whole page, and where the outputs of shards were joined.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&files::read_text(path, MAX_FILE_BYTES)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut all = Self::default();
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.context("it is not JSON; save a report with --report NAME.json")?;
            let Header { reports, title, labels, .. } = header(value)?;
            all.heading.add(Heading { title, labels });
            for report in reports.unwrap_or(vec![value]) {
                all.reports.push(parse_one(report)?);
            }
        }
        ensure!(!all.reports.is_empty(), "it is empty");
        Ok(all)
    }
}

impl Heading {
    /// What `other` has replaces what this has.
    pub fn add(&mut self, other: Self) {
        self.title = other.title.or(self.title.take());
        self.labels.extend(other.labels);
    }
}

impl Document {
    /// As [`Collection::read`], without the heading.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        Ok(Collection::read(path)?.reports)
    }
}

fn header(json: &RawValue) -> Result<Header<'_>> {
    let header: Header = serde_json::from_str(json.get()).context(FOREIGN)?;
    ensure!(
        header.format == FORMAT,
        "it has format {}, and this version reads format {FORMAT}; upgrade zerobus-feeder",
        header.format
    );
    Ok(header)
}

fn parse_one(json: &RawValue) -> Result<Document> {
    let Header { runs, conclusion, .. } = header(json)?;
    let document = match (runs, conclusion) {
        (None, _) => serde_json::from_str(json.get()).map(Document::Run),
        (Some(_), None) => serde_json::from_str(json.get()).map(Document::Comparison),
        (Some(_), Some(_)) => serde_json::from_str(json.get()).map(Document::Search),
    };
    match document.context(FOREIGN)? {
        Document::Run(report) if !is_sound(&report) => bail!("it is damaged: its figures do not add up"),
        document => Ok(document),
    }
}

/// What merging and the verdict rely on.
fn is_sound(report: &Report) -> bool {
    let rows = report.rows;
    rows.acked.checked_add(rows.lost()) == Some(rows.sent)
        && report.measured.ack.count().max(report.measured.scheduled.count()) <= rows.acked
        && report.workload.shard.is_none_or(|shard| shard.index < shard.count)
        && report.timeline.width >= 1.0
        && report.tables.iter().all(|table| table.tables.is_empty() && is_sound(table))
}
