//! Transports side by side: which of them can be ranked, and which are the cheapest, quickest and highest.

use super::Report;
use super::estimate::Estimate;
use super::headline::Headline;
use super::ranking::{Score, leaders};
use super::search::SearchReport;
use crate::metrics::{Bottleneck, KEEPING_UP, Outcome};
use crate::transport::{Carries, Transport};

pub(super) const OTHER_DATA: &str = "sent other data, and cannot be ranked";
const NO_RATE: &str = "sustained no rate";

pub(super) struct Standings<'a> {
    pub entries: Vec<Entry<'a>>,
    pub contest: Contest,
    pub cheapest: Ranking,
    /// Only at the same rate, since latency depends on the load.
    pub quickest: Ranking,
    pub highest: Ranking,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contest {
    /// The ranked transports all held this rate.
    SameRate(f64),
    /// Each went as fast as it could: at `max`, or at a rate that none of them held.
    FullSpeed,
    Searches,
}

pub(super) struct Entry<'a> {
    /// The transport, numbered if it ran more than once.
    pub name: String,
    /// Of a search, the step that confirmed its result.
    pub headline: Headline<'a>,
    /// Why it is not ranked, as the words that follow its name.
    pub excuse: Option<&'static str>,
    /// Whether its rate says more about this machine than about the service.
    pub is_client_limited: bool,
    /// Whether its search ended at the ceiling.
    pub is_at_ceiling: bool,
}

/// Indexes of entries.
#[derive(Default)]
pub(super) struct Ranking {
    /// Those that have the figure.
    pub field: Vec<usize>,
    /// Those that are clearly ahead of the rest of the field, best first.
    pub leaders: Vec<usize>,
}

impl<'a> Standings<'a> {
    pub fn of_runs(runs: &[&'a Report]) -> Self {
        let mut standings = Self::new(runs.iter().map(|run| Entry::of(run)).collect(), Contest::FullSpeed);
        let held = standings.ranked().map(|entry| entry.headline).filter(|it| it.has_kept_up());
        if let Some(rate) = held.filter_map(|it| it.figures.eps.target).reduce(f64::max) {
            standings.contest = Contest::SameRate(rate);
            standings.excuse("fell short of that rate", &|entry| {
                !entry.headline.has_kept_up() || entry.headline.rate() < Some(rate * KEEPING_UP)
            });
            standings.quickest =
                standings.rank(&|_, headline| Score::of_latency(headline)).if_whole(&standings);
        } else {
            standings.highest = standings.rank(&|_, headline| Score::of_rate(headline)).if_whole(&standings);
        }
        Self { cheapest: standings.rank(&|_, headline| Score::of_cost(headline)), ..standings }
    }

    /// A search that has no step is left out.
    pub fn of_searches(searches: &[&'a SearchReport]) -> Self {
        let entry = |search: &&'a SearchReport| {
            let entry = Entry {
                excuse: search.max_eps.is_none().then_some(NO_RATE),
                is_client_limited: search.is_client_limited(),
                is_at_ceiling: search.is_at_ceiling(),
                ..Entry::of(search.confirmed().or(search.runs.last())?)
            };
            Some((*search, entry))
        };
        let (searches, entries): (Vec<_>, _) = searches.iter().filter_map(entry).unzip();
        let standings = Self::new(entries, Contest::Searches);
        let score = |index: usize, _: Headline| {
            Some(Score::of_search(searches[index].max_eps?, searches[index].bound()))
        };
        let cheapest = standings.rank(&|_, headline| Score::of_cost(headline));
        Self { highest: standings.rank(&score), cheapest, ..standings }
    }

    fn new(mut entries: Vec<Entry<'a>>, contest: Contest) -> Self {
        let names = numbered(entries.iter().map(|entry| entry.name.as_str()).collect());
        entries.iter_mut().zip(names).for_each(|(entry, name)| entry.name = name);
        let [cheapest, quickest, highest] = Default::default();
        let mut standings = Self { entries, contest, cheapest, quickest, highest };
        // Telemetry is not the table's rows.
        let workloads = Vec::from_iter(standings.ranked().map(|entry| &entry.headline.run.workload));
        let usual = workloads.iter().rev().max_by_key(|it| {
            let has_rows = Transport::named(&it.transport).is_none_or(|it| it.carries == Carries::Rows);
            (has_rows, workloads.iter().filter(|other| other.schema_digest == it.schema_digest).count())
        });
        let usual = usual.map(|workload| workload.schema_digest.clone()).unwrap_or_default();
        standings.excuse(OTHER_DATA, &|entry| entry.headline.run.workload.schema_digest != usual);
        standings
    }

    pub fn ranked(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| entry.excuse.is_none())
    }

    pub fn names(&self, indexes: &[usize]) -> Vec<&str> {
        indexes.iter().map(|index| self.entries[*index].name.as_str()).collect()
    }

    /// A search's cost is that of the rate that it found, so one that found none has no estimate.
    pub fn estimates(&self) -> Vec<Estimate> {
        let entries = self.entries.iter().filter(|entry| entry.excuse != Some(NO_RATE));
        entries.filter_map(|entry| Estimate::of(&entry.name, entry.headline)).collect()
    }

    fn excuse(&mut self, excuse: &'static str, applies: &dyn Fn(&Entry) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| entry.excuse.is_none() && applies(entry)) {
            entry.excuse = Some(excuse);
        }
    }

    fn rank(&self, score: &dyn Fn(usize, Headline) -> Option<Score>) -> Ranking {
        let ranked = self.entries.iter().enumerate().filter(|(_, entry)| entry.excuse.is_none());
        let scores =
            Vec::from_iter(ranked.filter_map(|(index, it)| Some((index, score(index, it.headline)?))));
        Ranking { field: scores.iter().map(|(index, _)| *index).collect(), leaders: leaders(scores) }
    }
}

impl Ranking {
    /// A transport whose run was too short to be scored may be the best, so then none is.
    fn if_whole(self, standings: &Standings) -> Self {
        if self.field.len() == standings.ranked().count() { self } else { Self::default() }
    }

    /// The entry that the leaders are held against: the first that they beat.
    pub fn beaten(&self) -> Option<usize> {
        self.field.iter().copied().find(|index| !self.leaders.contains(index))
    }
}

impl<'a> Entry<'a> {
    fn of(run: &'a Report) -> Self {
        let headline = Headline::of(run);
        let excuse = match run.outcome {
            _ if run.failure.is_some() => Some("failed"),
            outcome if outcome != Outcome::Completed => Some("did not complete"),
            _ if run.rows.lost() > 0 => Some("lost rows"),
            _ if run.deviation.is_some() => Some("did not run as planned"),
            _ if headline.rate().is_none() => Some("had no row acknowledged in the measured time"),
            _ => None,
        };
        Self {
            name: run.workload.transport.clone(),
            headline,
            excuse,
            is_client_limited: headline.figures.bottleneck.is_some_and(Bottleneck::is_client),
            is_at_ceiling: false,
        }
    }
}

/// Tells apart the names that repeat: `rest #1`, `rest #2`.
pub(super) fn numbered(names: Vec<&str>) -> Vec<String> {
    let count = |names: &[&str], name: &str| names.iter().filter(|other| **other == name).count();
    let number = |(index, name): (usize, &&str)| match count(&names, name) {
        1 => (*name).to_owned(),
        _ => format!("{name} #{}", count(&names[..=index], name)),
    };
    names.iter().enumerate().map(number).collect()
}
