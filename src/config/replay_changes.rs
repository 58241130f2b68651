//! Resolves what a replay changes in its rows, and whether it keeps their pace.

use anyhow::Result;

use super::{Draft, Key, Purpose};
use crate::problems::Problems;
use crate::source::ReplayChanges;
use crate::units::parse::{self, expected};

const MAX_SPEED: f64 = 1e6;

pub(super) fn resolve(draft: &Draft, purpose: Purpose, problems: &mut Problems) -> ReplayChanges {
    let settings = &draft.settings;
    for key in [Key::Speed, Key::ShiftTimes, Key::Regenerate] {
        if settings.has(key) && !draft.mentions(Key::InputFile) {
            problems.push(format!("{key} needs {}", Key::InputFile));
        }
    }
    if settings.speed.is_some() && purpose.is_search() {
        problems.push(format!("{} does not go with find-max, which sets the rate itself", Key::Speed));
    }
    ReplayChanges {
        speed: settings.speed.map(|speed| speed.0),
        shift_times: settings.shift_times,
        time_column: settings.time_column.clone(),
        regenerate: settings.regenerate.clone(),
        until: settings.duration.filter(|_| purpose == Purpose::Generate && settings.speed.is_some()),
    }
}

/// A factor on the pace of an input.
#[derive(Clone, Copy, Debug)]
pub struct Speed(f64);

impl std::str::FromStr for Speed {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let factor = parse::number(text.trim_end_matches(['x', 'X', '×'])).ok();
        let factor = factor.filter(|factor| (MAX_SPEED.recip()..=MAX_SPEED).contains(factor));
        factor.map(Self).ok_or_else(|| expected("a factor such as 1x, 10x or 0.5x, up to a million", text))
    }
}

impl std::fmt::Display for Speed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}x", self.0)
    }
}
