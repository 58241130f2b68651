//! The tallies of a run's warm-up, of each stage, and of all stages together.

use std::sync::Arc;

use super::{Ledger, Tally};

/// The part of a run in which a row was due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Warmup,
    Stage(usize),
}

/// Tallies sit behind `Arc`s, which keeps a copy cheap.
#[derive(Clone, Default)]
pub(super) struct Sections {
    pub warmup: Arc<Tally>,
    /// Its rate does not follow from those of the stages, so it is counted by itself.
    pub measured: Arc<Tally>,
    /// `None` in a run without stages.
    pub stages: Option<Vec<Arc<Tally>>>,
    /// The last that the schedule has reached.
    pub latest: Option<Section>,
}

impl Sections {
    /// The tallies in which a row of this section counts.
    pub fn of(&mut self, section: Section) -> impl Iterator<Item = &mut Tally> {
        let (whole, stage) = match section {
            Section::Warmup => (&mut self.warmup, None),
            Section::Stage(index) => {
                let stage = self.stages.as_mut().map(|stages| {
                    stages.resize_with(stages.len().max(index + 1), Arc::default);
                    &mut stages[index]
                });
                (&mut self.measured, stage)
            }
        };
        [whole].into_iter().chain(stage).map(Arc::make_mut)
    }

    /// Every row, the warm-up's too.
    pub fn rows(&self) -> Ledger {
        let mut rows = self.measured.rows;
        rows += self.warmup.rows;
        rows
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Tally> {
        self.stages.iter_mut().flatten().chain([&mut self.warmup, &mut self.measured]).map(Arc::make_mut)
    }

    /// Each section that the schedule has reached, the latest first, with its start and end so far.
    pub fn passed(&self) -> impl Iterator<Item = (Section, (f64, f64))> {
        let reached = if let Some(Section::Stage(index)) = self.latest { index + 1 } else { 0 };
        let stages = self.stages.as_deref().unwrap_or(std::slice::from_ref(&self.measured));
        let stages =
            stages.iter().take(reached).enumerate().rev().map(|(index, it)| (Section::Stage(index), it));
        stages
            .chain([(Section::Warmup, &self.warmup)])
            .filter_map(|(section, it)| Some((section, it.planned?)))
    }

    /// Frees the histograms of a stage that is over and has no row in flight.
    pub fn shrink_if_done(&mut self, section: Section) {
        if let Section::Stage(index) = section
            && self.latest != Some(section)
            && let Some(stage) = self.stages.as_mut().and_then(|stages| stages.get_mut(index))
            && stage.rows.in_flight() == 0
        {
            Arc::make_mut(stage).shrink();
        }
    }
}
