//! The result of `--verify`: what a count of the table proves about the acknowledged rows.

use serde::{Deserialize, Serialize};

use crate::metrics::Ledger;
use crate::units::show;

/// What `--verify` found in the table. It passes only if the count rules out the loss of an acknowledged row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// The acknowledged rows.
    expected: u64,
    /// The rows that the table gained, copies included.
    pub found: Option<i64>,
    pub passed: bool,
    /// Why `found` or `distinct` could not be counted.
    pub error: Option<String>,
    /// The different rows among those found: exactly with a `unique_column`, and otherwise at least.
    distinct: Option<i64>,
    unique_column: Option<String>,
    /// At most this many of the rows found are copies.
    #[serde(default)]
    resent: u64,
    /// Rows that were not acknowledged, and may be in the table all the same.
    #[serde(default)]
    unacknowledged: u64,
    /// No row may have a copy, however often it was resent.
    #[serde(default)]
    exactly_once: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Conclusion {
    NotCounted,
    Short(u64),
    /// Copies or unacknowledged rows may stand in for lost ones.
    Undecided,
    Complete,
    /// Rows that the run cannot have sent, which may stand in for lost ones too.
    Surplus(u64),
}

impl Verification {
    /// `growth` is the number of rows that the table gained, or why it is not known.
    pub fn new(rows: Ledger, growth: Result<i64, String>) -> Self {
        // A refused row can be in the table only through an earlier try.
        let unacknowledged = rows.unconfirmed.saturating_add(rows.failed.min(rows.resent));
        let (found, error) = (growth.as_ref().ok().copied(), growth.err());
        Self { expected: rows.acked, found, error, resent: rows.resent, unacknowledged, ..Self::default() }
            .judged()
    }

    /// For a run that was to store each row exactly once.
    pub fn without_copies(self) -> Self {
        Self { exactly_once: true, resent: 0, ..self }.judged()
    }

    /// Adds the number of different rows, or why it is not known.
    pub fn with_distinct(self, distinct: Result<i64, String>, unique_column: Option<String>) -> Self {
        match distinct {
            Ok(distinct) => Self { distinct: Some(distinct), unique_column, ..self }.judged(),
            Err(error) => Self { error: Some(error), ..self },
        }
    }

    fn judged(self) -> Self {
        Self { passed: self.expected > 0 && self.conclusion() == Conclusion::Complete, ..self }
    }

    /// For a table of a scenario, which need not have a row in a short run.
    pub(super) fn allowing_no_rows(self) -> Self {
        Self { passed: self.conclusion() == Conclusion::Complete, ..self }
    }

    /// The counts of several tables together. It passes if each does, and some table had rows.
    pub(super) fn total<'a>(tables: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let total = tables.cloned().reduce(|total, table| Self {
            expected: total.expected + table.expected,
            found: total.found.zip(table.found).map(|(a, b)| a.saturating_add(b)),
            passed: total.passed && table.passed,
            error: total.error.or(table.error),
            distinct: None,
            unique_column: None,
            resent: total.resent + table.resent,
            unacknowledged: total.unacknowledged + table.unacknowledged,
            exactly_once: total.exactly_once && table.exactly_once,
        })?;
        Some(Self { passed: total.passed && total.has_rows(), ..total })
    }

    pub(super) fn has_rows(&self) -> bool {
        self.expected > 0
    }

    /// Whether the table is known to lack acknowledged rows.
    pub fn is_short(&self) -> bool {
        matches!(self.conclusion(), Conclusion::Short(_))
    }

    /// Whether the table gained rows that the run cannot have sent.
    pub fn has_surplus(&self) -> bool {
        matches!(self.conclusion(), Conclusion::Surplus(_))
    }

    fn conclusion(&self) -> Conclusion {
        let Some(found) = self.found.map(i128::from) else { return Conclusion::NotCounted };
        // The bounds of the number of different rows in the table.
        let (least, most) = match self.distinct.map(i128::from) {
            Some(distinct) if self.unique_column.is_some() => (distinct, distinct),
            distinct => ((found - i128::from(self.resent)).max(distinct.unwrap_or(0)), found),
        };
        let acked = i128::from(self.expected);
        let may_be_stored = acked + i128::from(self.unacknowledged);
        let gap = |rows: i128| u64::try_from(rows).unwrap_or(u64::MAX);
        if most < acked {
            Conclusion::Short(gap(acked - most))
        } else if self.exactly_once && found > may_be_stored {
            Conclusion::Surplus(gap(found - may_be_stored))
        } else if least < may_be_stored {
            Conclusion::Undecided
        } else if least == may_be_stored {
            Conclusion::Complete
        } else {
            Conclusion::Surplus(gap(least - may_be_stored))
        }
    }

    pub fn describe(&self) -> String {
        let acked = show::counted(self.expected, "acknowledged row");
        let error = self.error.as_deref().unwrap_or_default();
        let extra = self.found.and_then(|found| u64::try_from(found).ok()?.checked_sub(self.expected));
        let grew = match extra.unwrap_or(0) {
            0 => format!("the table grew by exactly the {acked}"),
            extra => format!("the table grew by the {acked} and {} more", show::count(extra)),
        };
        match self.conclusion() {
            Conclusion::NotCounted => format!("the table could not be counted: {error}"),
            _ if self.expected == 0 && self.passed => "no row was due, and the table gained none".to_owned(),
            _ if self.expected == 0 => "no data".to_owned(),
            Conclusion::Short(rows) => format!("the table is {} short of the {acked}", show::count(rows)),
            Conclusion::Complete if extra == Some(0) => grew,
            Conclusion::Complete => format!("{grew}, which are resent or unacknowledged rows"),
            // An older saved report may have passed with a surplus, and keeps its verdict.
            Conclusion::Surplus(_) if self.passed => grew,
            Conclusion::Surplus(_) if self.exactly_once => {
                format!(
                    "{grew}, though each was to be stored exactly once: they are copies, or another writer's"
                )
            }
            Conclusion::Surplus(rows) => format!(
                "{grew}; {} cannot be from this run and may hide a loss, so use a table without other writers",
                show::count(rows)
            ),
            Conclusion::Undecided => {
                let (resent, unacknowledged) = (show::count(self.resent), show::count(self.unacknowledged));
                let reason = match &self.error {
                    Some(error) => format!("; the different rows could not be counted: {error}"),
                    None if self.unacknowledged > 0 => String::new(),
                    None => "; a time column and a unique column, such as a uuid, would tell".to_owned(),
                };
                format!(
                    "{grew}, but {resent} resent and {unacknowledged} unacknowledged may hide a loss{reason}"
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_that_rules_out_a_loss_passes() {
        let (unique, alike) = (|rows| Some((rows, Some("id".to_owned()))), |rows| Some((rows, None)));
        for (resent, unconfirmed, found, distinct, passed, words) in [
            (0, 0, 1000, None, true, "exactly"),
            (0, 0, 999, None, false, "1 short"),
            (0, 0, -5, None, false, "1,005 short"),
            (0, 0, 1003, None, false, "3 cannot be from this run"),
            (50, 0, 1050, None, true, "50 more, which are resent"),
            (50, 0, 1049, None, false, "50 resent"),
            (50, 0, 1000, None, false, "may hide a loss"),
            (50, 0, 1051, None, false, "1 cannot be from this run"),
            (50, 0, 1020, unique(1000), true, "20 more"),
            (50, 0, 1050, unique(997), false, "3 short"),
            (0, 0, 1000, unique(997), false, "3 short"),
            (50, 0, 1020, unique(1001), false, "1 cannot be from this run"),
            (50, 0, 1020, alike(1000), true, "20 more"),
            (50, 0, 1020, alike(997), false, "may hide a loss"),
            (50, 0, 1050, alike(997), true, "50 more"),
            (0, 7, 1000, unique(1000), false, "7 unacknowledged"),
            (0, 7, 1007, unique(1007), true, "7 more"),
        ] {
            let rows = Ledger { acked: 1000, resent, unconfirmed, ..Ledger::default() };
            let mut verification = Verification::new(rows, Ok(found));
            if let Some((distinct, column)) = distinct {
                verification = verification.with_distinct(Ok(distinct), column);
            }
            assert_eq!(verification.passed, passed, "{verification:?}");
            assert!(verification.describe().contains(words), "{}", verification.describe());
        }
    }

    #[test]
    fn exactly_once_passes_on_the_exact_count_alone_whatever_was_resent() {
        let rows = Ledger { acked: 1000, resent: 50, ..Ledger::default() };
        for (found, distinct, passed, words) in [
            (1000, None, true, "exactly the 1,000"),
            (1050, None, false, "copies"),
            (1020, Some(1000), false, "copies"),
            (1000, Some(997), false, "3 short"),
        ] {
            let mut verification = Verification::new(rows, Ok(found)).without_copies();
            if let Some(distinct) = distinct {
                verification = verification.with_distinct(Ok(distinct), Some("id".into()));
            }
            assert_eq!(verification.passed, passed, "{verification:?}");
            assert!(verification.describe().contains(words), "{}", verification.describe());
        }
    }

    #[test]
    fn an_unknown_count_fails_with_its_cause() {
        let verification =
            Verification::new(Ledger { acked: 1, ..Ledger::default() }, Err("no warehouse".into()));
        assert!(!verification.passed && verification.describe().contains("no warehouse"));
    }
}
