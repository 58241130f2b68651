//! How a check stands while the run lasts, as the live views show it.

use std::fmt;

use serde::{Deserialize, Serialize};
use zerobus_feeder_base::text::printable;

#[derive(Clone, Debug, Serialize)]
pub struct CheckStatus {
    pub check: String,
    /// The scenario's table whose own check it is.
    pub table: Option<String>,
    pub state: CheckState,
    /// The figure so far, in the unit of the report's.
    pub value: Option<f64>,
    /// Why it can no longer pass.
    pub reason: Option<String>,
}

/// In the order of their claim to attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    /// It can no longer pass.
    Failed,
    /// It does not hold now, and the rest of the run may change that.
    Failing,
    /// Its baseline is missing.
    NotChecked,
    /// Nothing has been measured for it yet.
    Pending,
    Passing,
}

/// The check for which `--fail-fast` stopped a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlyStop {
    pub check: String,
    pub table: Option<String>,
    pub reason: String,
}

impl CheckStatus {
    /// The check, after the name of its table if it has one.
    pub fn name(&self) -> String {
        name(&self.check, self.table.as_deref())
    }
}

impl EarlyStop {
    /// `None` for a check that can still pass.
    pub fn of(status: &CheckStatus) -> Option<Self> {
        Some(Self {
            reason: status.reason.clone()?,
            check: status.check.clone(),
            table: status.table.clone(),
        })
    }
}

fn name(check: &str, table: Option<&str>) -> String {
    printable(&table.map_or(check.to_owned(), |table| format!("{table}: {check}")))
}

impl fmt::Display for CheckState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Failed => "FAILED",
            Self::Failing => "failing",
            Self::NotChecked => "not checked",
            Self::Pending => "pending",
            Self::Passing => "passing",
        })
    }
}

impl fmt::Display for EarlyStop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = name(&self.check, self.table.as_deref());
        write!(formatter, "--fail-fast stopped the run, since {name} could no longer pass")
    }
}
