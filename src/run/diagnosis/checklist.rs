//! The steps of a diagnosis, and how each ended.

const STEPS: [&str; 7] = ["settings", "dns", "tls", "token", "grants", "table", "stream"];

#[derive(Clone, Copy)]
pub enum StepStatus {
    Passed,
    PassedWithWarning,
    Failed,
    NotTried,
}

/// Tells of each step as soon as it is settled.
pub struct Checklist {
    passed: usize,
    /// About the step in progress.
    pub(super) warnings: Vec<String>,
    /// Is given the step's name and what was found.
    on_step: fn(StepStatus, &str, &str),
}

impl Checklist {
    pub fn new(on_step: fn(StepStatus, &str, &str)) -> Self {
        Self { passed: 0, warnings: Vec::new(), on_step }
    }

    pub(super) fn pass(&mut self, finding: impl AsRef<str>) {
        let status =
            if self.warnings.is_empty() { StepStatus::Passed } else { StepStatus::PassedWithWarning };
        (self.on_step)(status, STEPS[self.passed], &self.with_warnings(finding.as_ref()));
        self.passed += 1;
    }

    /// Ends the list with the failure of the step in progress.
    pub fn fail(mut self, error: &anyhow::Error) {
        let mut left = STEPS.into_iter().skip(self.passed);
        let finding = self.with_warnings(&format!("{error:#}"));
        (self.on_step)(StepStatus::Failed, left.next().unwrap_or_default(), &finding);
        left.for_each(|step| (self.on_step)(StepStatus::NotTried, step, "not tried"));
    }

    fn with_warnings(&mut self, text: &str) -> String {
        self.warnings.drain(..).fold(text.to_owned(), |text, warning| format!("{text}\n{warning}"))
    }
}
