//! One subject of a document, with its own conclusion and tables: a feed, a comparison, or some searches.

use super::answer::Answer;
use super::search::{self, SearchReport};
use super::standings::{Standings, numbered};
use super::table::Table;
use super::verdict::Finding;
use super::workload::Workload;
use super::{Report, comparison, estimate, sections};
use crate::metrics::tables_title;
use crate::text::printable;

/// The settings that change a run's figures, besides those of its workload.
const SHAPING: [&str; 12] = [
    "duration",
    "count",
    "warmup",
    "traffic",
    "arrivals",
    "input_file",
    "speed",
    "streams",
    "concurrency",
    "batch_size",
    "max_in_flight",
    "compression",
];

pub(super) enum Part<'a> {
    Feed(&'a Report),
    /// Those of `compare`, or feeds that differ only in their transport.
    Comparison(Vec<&'a Report>),
    Search(&'a SearchReport),
    /// Several on one table.
    Searches(Vec<&'a SearchReport>),
}

impl<'a> Part<'a> {
    /// Puts each feed or search beside the earlier ones that it can be compared with.
    pub fn grouped(parts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        // With whether it may grow, which the result of a `compare` may not.
        let mut groups = Vec::<(Self, bool)>::new();
        for part in parts {
            let mut open = groups.iter_mut().filter(|(_, may_grow)| *may_grow);
            match open.find_map(|(group, _)| Some((group.joined(&part)?, group))) {
                Some((joined, group)) => *group = joined,
                None => {
                    let may_grow = !matches!(part, Self::Comparison(_));
                    groups.push((part, may_grow));
                }
            }
        }
        groups.into_iter().map(|(group, _)| group).collect()
    }

    fn joined(&self, other: &Self) -> Option<Self> {
        let (ours, theirs) = (*self.runs().first()?, *other.runs().first()?);
        match (self, other) {
            (Self::Feed(_) | Self::Comparison(_), Self::Feed(_)) => {
                let is_new =
                    self.runs().iter().all(|run| run.workload.transport != theirs.workload.transport);
                let alike =
                    Workload { transport: ours.workload.transport.clone(), ..theirs.workload.clone() };
                let is_alike = || {
                    ours.workload.differences(&alike).is_empty()
                        && SHAPING.iter().all(|key| ours.settings.get(*key) == theirs.settings.get(*key))
                };
                let is_plain = ours.tables.is_empty() && theirs.tables.is_empty();
                (is_new && is_plain && is_alike())
                    .then(|| Self::Comparison([self.runs(), vec![theirs]].concat()))
            }
            (Self::Search(_) | Self::Searches(_), Self::Search(search)) => {
                let has_same_checks = ours.settings.get("checks") == theirs.settings.get("checks");
                (has_same_checks && ours.workload.has_the_target_of(&theirs.workload))
                    .then(|| Self::Searches([self.searches(), &[*search]].concat()))
            }
            _ => None,
        }
    }

    pub fn searches(&self) -> &[&'a SearchReport] {
        match self {
            Self::Feed(_) | Self::Comparison(_) => &[],
            Self::Search(search) => std::slice::from_ref(search),
            Self::Searches(searches) => searches,
        }
    }

    /// The transport of each search.
    pub fn search_names(&self) -> Vec<String> {
        let transport =
            |search: &&'a SearchReport| search.runs.first().map_or("", |it| &it.workload.transport);
        numbered(self.searches().iter().map(transport).collect())
    }

    pub fn runs(&self) -> Vec<&'a Report> {
        match self {
            Self::Feed(run) => vec![run],
            Self::Comparison(runs) => runs.clone(),
            Self::Search(_) | Self::Searches(_) => self.searches().iter().flat_map(|it| &it.runs).collect(),
        }
    }

    pub fn title(&self) -> String {
        let Some(Report { workload, .. }) = self.runs().first().copied() else { return "no runs".to_owned() };
        let subject = match self {
            Self::Feed(report) if report.tables.len() > 1 => {
                tables_title(report.tables.iter().map(|table| table.workload.table.as_str()))
            }
            Self::Feed(_) => format!("{} over {}", workload.table, workload.transport),
            Self::Comparison(_) => format!("Transports compared on {}", workload.table),
            Self::Search(_) => format!("Capacity of {} over {}", workload.table, workload.transport),
            Self::Searches(_) => format!("Capacity of {} by transport", workload.table),
        };
        let shard = workload.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
        printable(&format!("{subject}{shard}{}", if workload.emulator { " (emulated)" } else { "" }))
    }

    pub fn answer(&self) -> Answer {
        match self {
            Self::Feed(run) => Answer::of_feed(run),
            Self::Comparison(runs) => match runs[..] {
                [only] => Answer::of_feed(only),
                _ => Answer::of_standings(&Standings::of_runs(runs)),
            },
            Self::Search(search) => Answer::of_search(search),
            Self::Searches(searches) => Answer::of_standings(&Standings::of_searches(searches)),
        }
    }

    /// The tables that have something to show.
    pub fn tables(&self) -> Vec<Table> {
        let costs = || estimate::table(&self.answer().costs);
        let written = || estimate::written(&self.runs());
        let mut tables = match self {
            Self::Feed(run) => sections::tables(run, costs()),
            Self::Comparison(runs) => comparison::tables(runs),
            Self::Search(search) => vec![search.steps().with_note(written()), search.result(), costs()],
            Self::Searches(searches) => {
                let [rates, limits] = search::results(searches, self.search_names());
                vec![rates.with_note(written()), limits, costs()]
            }
        };
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// The settings, less those in which the runs differ.
    pub fn settings(&self) -> Table {
        let runs = self.runs();
        let first = runs.iter().take(1).flat_map(|run| &run.settings);
        let shared =
            first.filter(|(name, value)| runs.iter().all(|run| run.settings.get(*name) == Some(value)));
        Table::labelled("Settings", shared.map(|(name, value)| (name, value.clone())))
    }

    pub fn findings(&self) -> Vec<Finding> {
        match self {
            Self::Feed(run) => run.findings(),
            Self::Comparison(runs) => comparison::findings(runs),
            Self::Search(search) => vec![search.finding()],
            Self::Searches(searches) => {
                searches.iter().zip(self.search_names()).map(|(it, name)| it.finding().about(&name)).collect()
            }
        }
    }
}
