//! The result of `--verify`.

use serde::{Deserialize, Serialize};

use crate::units::show;

/// What `--verify` found in the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    expected: u64,
    found: Option<i64>,
    pub(super) passed: bool,
    error: Option<String>,
}

impl Verification {
    /// `growth` is the table's row count after the run less that before it, or why it is not known.
    pub fn new(acked: u64, growth: Result<i64, String>) -> Self {
        let found = growth.as_ref().ok().copied();
        let passed = acked > 0 && found.is_some_and(|found| i128::from(found) >= acked.into());
        Self { expected: acked, found, passed, error: growth.err() }
    }

    pub(super) fn describe(&self) -> String {
        let Some(found) = self.found else {
            return format!("the table could not be counted: {}", self.error.as_deref().unwrap_or_default());
        };
        let acked = show::counted(self.expected, "acknowledged row");
        let surplus = i128::from(found) - i128::from(self.expected);
        let gap = show::count(u64::try_from(surplus.abs()).unwrap_or(u64::MAX));
        match surplus {
            _ if self.expected == 0 => "no data".to_owned(),
            0 => format!("the table grew by exactly the {acked}"),
            1.. => format!("the table grew by the {acked} and {gap} more (resends, or other writers)"),
            _ => format!("the table is {gap} short of the {acked}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shortfall_or_an_unknown_count_fails_verification() {
        for (growth, passed, words) in [
            (Ok(1000), true, "exactly"),
            (Ok(1003), true, "3 more (resends"),
            (Ok(999), false, "1 short"),
            (Ok(-5), false, "1,005 short"),
            (Err("no warehouse".to_owned()), false, "no warehouse"),
        ] {
            let verification = Verification::new(1000, growth);
            assert_eq!(verification.passed, passed);
            assert!(verification.describe().contains(words), "{verification:?}");
        }
    }
}
