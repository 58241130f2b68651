//! What every format is given: a run, a comparison, a search or several of them, with a title and a conclusion.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::answer::Answer;
use super::comparison::ComparisonReport;
use super::cost::DbuPrice;
use super::part::Part;
use super::search::SearchReport;
use super::table::indented;
use super::verdict::Finding;
use super::{FORMAT, Report, Verdict};
use crate::metrics::Outcome;
use crate::text::printable;
use crate::units::show;

/// With more parts than this, their conclusions are too long for an opening, and each stays with its part.
const MAX_OPENING_PARTS: usize = 4;

pub enum Document {
    Run(Box<Report>),
    Comparison(ComparisonReport),
    Search(SearchReport),
    Collection(Collection),
}

/// Reports on one page. None of them is a collection.
#[derive(Default)]
pub struct Collection {
    pub heading: Heading,
    pub reports: Vec<Document>,
}

/// What the user calls a page.
#[derive(Default, Serialize)]
pub struct Heading {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

/// A part of a document, with what is said above its tables.
pub(super) struct Chapter<'a> {
    pub part: Part<'a>,
    /// The only part of a document needs none, unless the user has given the document another title.
    pub title: Option<String>,
    /// Unless the document opens with it.
    pub conclusion: Option<Answer>,
}

impl Document {
    pub fn run(report: Report) -> Self {
        Self::Run(Box::new(report))
    }

    pub fn comparison(runs: Vec<Report>) -> Self {
        Self::Comparison(ComparisonReport { format: FORMAT, runs })
    }

    pub fn search(steps: Vec<Report>, max_eps: Option<f64>, conclusion: String) -> Self {
        let transport = steps.first().map(|step| step.workload.transport.clone()).unwrap_or_default();
        Self::Search(SearchReport { format: FORMAT, transport, max_eps, conclusion, runs: steps })
    }

    /// A search whose `run` failed before its first step.
    pub fn search_not_started(mut run: Report) -> Self {
        let why = run.first_failure().unwrap_or_default();
        let conclusion = format!("The search could not start: {why}");
        run.shortfall = Some(why);
        Self::search(vec![run], None, conclusion)
    }

    /// Prices every run anew.
    pub fn set_price(&mut self, price: &DbuPrice) {
        match self {
            Self::Run(report) => report.set_price(price),
            Self::Comparison(ComparisonReport { runs, .. }) | Self::Search(SearchReport { runs, .. }) => {
                runs.iter_mut().for_each(|run| run.set_price(price));
            }
            Self::Collection(all) => all.reports.iter_mut().for_each(|report| report.set_price(price)),
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings())
    }

    /// The feed, if that is all that it holds.
    pub fn only_run(&self) -> Option<&Report> {
        if let [Part::Feed(run)] = self.parts()[..] { Some(run) } else { None }
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        match self {
            Self::Run(report) => vec![Part::Feed(report)],
            Self::Comparison(comparison) => vec![Part::Comparison(comparison.runs.iter().collect())],
            Self::Search(search) => vec![Part::Search(search)],
            Self::Collection(all) => Part::grouped(all.reports.iter().flat_map(Self::parts)),
        }
    }

    pub(super) fn runs(&self) -> Vec<&Report> {
        self.parts().iter().flat_map(Part::runs).collect()
    }

    pub(super) fn heading(&self) -> Option<&Heading> {
        if let Self::Collection(all) = self { Some(&all.heading) } else { None }
    }

    /// Whether the user asked for any check. Without one, a run that went well has passed nothing.
    pub(super) fn is_checked(&self) -> bool {
        self.findings().iter().any(Finding::is_checked)
    }

    /// The verdict in a word.
    pub(super) fn status(&self) -> &'static str {
        let interrupted =
            self.runs().iter().any(|run| run.outcome == Outcome::Interrupted && run.stopped_by.is_none());
        match self.verdict() {
            Verdict::Passed if self.is_checked() => "Passed",
            Verdict::Passed => "Completed",
            _ if interrupted => "Interrupted",
            Verdict::CheckFailed | Verdict::Failed => "Failed",
        }
    }

    fn given_title(&self) -> Option<&str> {
        self.heading()?.title.as_deref()
    }

    pub(super) fn title(&self) -> String {
        match (self.given_title(), &self.parts()[..], &Vec::from_iter(self.tables())[..]) {
            (Some(title), ..) => printable(title),
            (None, [only], _) => only.title(),
            (None, _, [table]) => printable(&format!("Load tests of {table}")),
            (None, parts, _) => show::counted(parts.len() as u64, "load test"),
        }
    }

    /// Each as `key: value`.
    pub(super) fn labels(&self) -> Vec<String> {
        let labels = self.heading().into_iter().flat_map(|heading| &heading.labels);
        labels.map(|(key, value)| printable(&format!("{key}: {value}"))).collect()
    }

    fn tables(&self) -> BTreeSet<&str> {
        self.runs().into_iter().map(|run| run.workload.table.as_str()).collect()
    }

    /// The paragraphs that it opens with: the conclusion of each part.
    pub(super) fn conclusion(&self) -> Vec<Answer> {
        let parts = self.parts();
        if parts.len() > MAX_OPENING_PARTS {
            let has_failed = |part: &&Part| Verdict::of(&part.findings()) != Verdict::Passed;
            let failed = parts.iter().filter(has_failed).count();
            let failed = if failed == 0 { "none".to_owned() } else { failed.to_string() };
            let count = format!("Of these {} load tests, {failed} failed.", parts.len());
            return vec![Answer::new(&[count], &["Each has its conclusion below.".to_owned()])];
        }
        // A conclusion tells its kind and its transports, but not its table or its turn.
        let kinds = Vec::from_iter(parts.iter().map(std::mem::discriminant));
        let repeats = kinds.iter().enumerate().any(|(index, kind)| kinds[..index].contains(kind));
        let needs_names = parts.len() > 1 && (repeats || self.tables().len() > 1);
        let paragraph = |(number, part): (usize, &Part)| {
            let mut answer = part.answer();
            if needs_names {
                answer.text.insert_str(0, &format!("{number}. {}: ", part.title()));
            }
            answer
        };
        (1..).zip(&parts).map(paragraph).collect()
    }

    pub(super) fn chapters(&self) -> Vec<Chapter<'_>> {
        let parts = self.parts();
        let count = parts.len();
        let chapters = (1..).zip(parts).map(|(number, part): (usize, Part)| Chapter {
            title: match count {
                1 => self.given_title().map(|_| part.title()),
                _ => Some(format!("{number}. {}", part.title())),
            },
            conclusion: (count > MAX_OPENING_PARTS).then(|| part.answer()),
            part,
        });
        chapters.collect()
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let parts = self.parts();
        if let [only] = &parts[..] {
            return only.findings();
        }
        let named = |(number, part): (usize, &Part)| {
            let title = format!("{number}. {}", part.title());
            Vec::from_iter(part.findings().into_iter().map(|finding| finding.about(&title)))
        };
        (1..).zip(&parts).flat_map(named).collect()
    }
}

/// The summary for a terminal or a log. A width, as in `{document:80}`, is that of the terminal.
impl fmt::Display for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = formatter.width().and_then(|width| u16::try_from(width).ok()).filter(|&width| width > 0);
        let paragraph = |answer: &Answer| indented(&answer.to_string(), width);
        let mut blocks = vec![format!("{}: {}", self.status(), self.title())];
        blocks.extend(
            Some(self.labels().join(", ")).filter(|it| !it.is_empty()).map(|it| indented(&it, width)),
        );
        blocks.extend(self.conclusion().iter().map(paragraph));
        for Chapter { part, title, conclusion } in self.chapters() {
            blocks.extend(title.into_iter().chain(conclusion.iter().map(paragraph)));
            blocks.extend(part.tables().iter().map(|table| table.to_text(width)));
        }
        formatter.write_str(&blocks.join("\n\n"))
    }
}
