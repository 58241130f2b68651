//! A comparison: the same rows over each transport in turn.

#[cfg(test)]
mod tests;

use anyhow::Result;
use futures::future::join_all;

use super::{FeedPlan, Finished, Plan, Session, Signals, StopSignal, Target};
use crate::load::Rate;
use crate::metrics::RunInfo;
use crate::net::Failure;
use crate::problems::Problems;
use crate::report::{Document, Report, Thresholds};
use crate::units::show;

pub struct Comparison<'a> {
    /// For each transport, a plan of one feed and what the settings tell of it.
    plans: Vec<&'a (Plan, RunInfo)>,
    target: &'a Target,
    /// For each plan, its session or why it has none.
    sessions: Vec<Result<Session<'a>>>,
    /// Why each of the other transports is left out.
    notes: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Prepares a session for each plan. It fails only on input that suits no transport.
    ///
    /// If it `may_skip`, it leaves out the transports that cannot carry the rows, or that the workspace lacks.
    pub async fn prepare(plans: &'a [(Plan, RunInfo)], target: &'a Target, may_skip: bool) -> Result<Self> {
        let mut sessions: Vec<Result<Session>> = Vec::new();
        for (plan, info) in plans {
            // All sign in at one workspace, so one that does not answer is waited for once.
            let mut failures = sessions.iter().filter_map(|it| it.as_ref().err()?.downcast_ref::<Failure>());
            let session = match failures.find(|failure| failure.is_transient()).cloned() {
                Some(outage) => Err(outage.into()),
                None => Session::prepare(plan, target, info).await,
            };
            let estimate = sessions.iter().flatten().next().and_then(|first| first.first().0.peak_rate);
            let estimate = estimate.filter(|_| plan.feeds[0].load.volume_rate().is_some());
            sessions.push(session.and_then(|session| at_rate(session, estimate)));
        }
        if sessions.iter().all(|session| session.as_ref().is_err_and(|error| error.is::<Problems>())) {
            sessions.drain(..).try_for_each(|session| session.map(drop))?;
        }
        let reasons = sessions.iter().zip(plans).map(async |(session, (plan, _))| {
            let reason = if may_skip { reason_to_skip(session, &plan.feeds[0]).await } else { None };
            reason.map(|reason| format!("{} is left out: {reason}", plan.feeds[0].transport))
        });
        let notes = join_all(reasons).await;
        notes.iter().flatten().for_each(|note| target.console.say(&format_args!("note: {note}")));
        let kept = plans.iter().zip(sessions).zip(&notes).filter(|(_, note)| note.is_none());
        let (plans, sessions) = kept.map(|(kept, _)| kept).unzip();
        Ok(Self { plans, target, sessions, notes: notes.into_iter().flatten().collect() })
    }

    /// The runs that are ready.
    pub fn infos(&self) -> Vec<&RunInfo> {
        self.sessions.iter().flatten().flat_map(Session::infos).collect()
    }

    /// The session of each plan, for a command that runs them in a way of its own.
    pub fn into_sessions(self) -> Vec<Result<Session<'a>>> {
        self.sessions
    }

    /// Runs one session after another. One that fails gets a report too, and a signal ends them all.
    pub async fn run(self, thresholds: &Thresholds, signals: &mut Signals) -> Finished<Document> {
        let (mut runs, mut cut_short_by, mut backlog_warning) = (Vec::<Report>::new(), None, None);
        let (console, count) = (&self.target.console, self.plans.len());
        for ((plan, info), session) in self.plans.iter().zip(self.sessions) {
            let (feed, number) = (&plan.feeds[0], runs.len() + 1);
            console.say(&format_args!("\n{} ({number} of {count})", feed.transport));
            let rate = runs.iter().find_map(Report::target_rate).filter(|rows| *rows > 0.0);
            let rate = rate.filter(|_| feed.load.volume_rate().is_some());
            let mut report = match signals.race(async { at_rate(session?, rate)?.connect().await }).await {
                Ok(connected) => {
                    let metrics = connected.session.first().1.clone();
                    let mut finished = connected.checked_by(thresholds).run(signals).await;
                    // A signal that came after this run's last ack still cancels the runs that are to follow.
                    cut_short_by = finished.cut_short_by.or(signals.received.filter(|_| number < count));
                    let mut report = finished.result.remove(0);
                    report.deviation = report.deviation.or(backlog_warning.take());
                    backlog_warning = (metrics.recorder().live().has_left_rows_behind).then(|| {
                        format!("the service may still have been working on rows of {}", feed.transport)
                    });
                    report
                }
                Err(error) => {
                    cut_short_by = error.downcast_ref::<StopSignal>().copied();
                    if cut_short_by.is_none() {
                        console.warn(&error);
                    }
                    Report::not_started(&self.target.describe(feed, info), &error)
                }
            };
            report.notes.extend(self.notes.iter().cloned());
            thresholds.judge(&mut report);
            runs.push(report);
            if cut_short_by.is_some() {
                break;
            }
        }
        Finished { result: Document::comparison(runs), cut_short_by }
    }
}

async fn reason_to_skip(session: &Result<Session<'_>>, feed: &FeedPlan) -> Option<String> {
    let session = match session {
        Ok(session) => session,
        Err(error) => return error.downcast_ref::<Problems>().map(|problems| problems.0.join("; ")),
    };
    let (row_bytes, limit) = (session.first().0.row_bytes, feed.transport.limits.row_bytes as f64);
    // A packet may have to hold the table's name too.
    let limit = limit - feed.dataset.name().to_string().len() as f64;
    if row_bytes > limit {
        return Some(format!(
            "a row of {} is over its limit of {}",
            show::bytes(row_bytes),
            show::bytes(limit)
        ));
    }
    if !feed.transport.is_optional {
        return None;
    }
    // A service in trouble is a result, and no reason to look away.
    let failure = session.try_stream().await.err().filter(|it| !(it.is_transient() && it.is_from_zerobus))?;
    Some(failure.to_string())
}

/// Paces a session at the first transport's rows a second, if given. A volume rate would otherwise be another
/// number of rows on each transport.
fn at_rate(session: Session, rows_per_second: Option<f64>) -> Result<Session> {
    let Some(rate) = rows_per_second.map(Rate::RowsPerSecond) else { return Ok(session) };
    session.repaced(|feed| feed.at_rate(rate))
}
