//! Resolves a draft into a plan.

use super::{Draft, Key, Purpose, Settings, feed, transports};
use crate::load::Rate;
use crate::problems::Problems;
use crate::report::{Check, Thresholds};
use crate::run::{FeedPlan, Output, Plan, Target};

impl Draft {
    /// The feed alone, for the commands that send nothing and so need no workspace.
    pub fn preview(&self) -> Result<FeedPlan, Problems> {
        let mut problems = self.faults_where(|key| key.is_none_or(|key| !Key::CONNECTION.contains(&key)));
        let feed = feed::resolve(self, Purpose::Feed, &mut problems);
        problems.or(FeedPlan { compression: Default::default(), ..feed })
    }

    pub fn plan(&self, purpose: Purpose) -> Result<Plan, Problems> {
        let (settings, mut problems) = (&self.settings, self.faults_where(|_| true));
        let output = Output {
            verify: settings.verify,
            table_latency: !settings.disable_table_latency,
            has_table_check: settings.checks.iter().any(Check::needs_table),
        };
        let needs_sql = output.needs_sql();
        let workspace = self.workspace_plan(needs_sql && settings.warehouse_id.is_none(), &mut problems);
        let feed = feed::resolve(self, purpose, &mut problems);
        self.check_results(purpose, &mut problems);

        let is_compressible =
            matches!(purpose, Purpose::Compare(_)) || feed.transport.supports(feed.compression);
        if !is_compressible && !self.is_faulty(Key::Transport) {
            let taken = transports::compressions(|it, names| format!("{it} takes {names}")).join(", and ");
            problems.push(format!("{} does not suit {}: {taken}", Key::Compression, feed.transport));
        }
        let has_schema = self.mentions(Key::SchemaFile) || self.mentions(Key::Preset);
        if settings.create_table && !has_schema && !settings.sends_telemetry() {
            problems.push(format!("{} needs {} or {}", Key::CreateTable, Key::SchemaFile, Key::Preset));
        }
        let (profile, warehouse) = (Key::Profile, Key::WarehouseId);
        if needs_sql && !settings.local && !self.mentions(profile) && !self.mentions(warehouse) {
            problems
                .push(format!("--verify and `table.` checks run SQL, which needs {profile} or {warehouse}"));
        }
        problems.or_some(workspace.map(|workspace| Plan { workspace, output, feeds: vec![feed] }))
    }

    pub fn thresholds(&self) -> Result<Thresholds, Problems> {
        Thresholds::new(self.settings.checks.clone(), self.settings.baseline.as_deref())
    }

    /// The settings as a run uses them: with its seed, and whatever was inferred or provisioned.
    pub fn settings_used(&self, plan: &Plan, target: &Target) -> Settings {
        let mut used = self.settings.clone();
        (used.seed, used.workspace_id, used.cloud) =
            (Some(plan.feeds[0].seed), used.known_workspace_id(), self.cloud());
        if used.endpoint.is_some() {
            used.clear(&Key::Endpoint.alternatives());
        }
        if used.create_sp {
            (used.client_id, used.client_secret) = (Some(target.credentials.client_id.clone()), None);
        }
        used.warehouse_id = target.warehouse_id.clone().filter(|_| !used.local).or(used.warehouse_id);
        used
    }

    /// Notes each check that the run could not decide.
    fn check_results(&self, purpose: Purpose, problems: &mut Problems) {
        let settings = &self.settings;
        let is_bounded =
            purpose != Purpose::Feed || self.mentions(Key::Duration) || self.ends_without_duration();
        if !settings.checks.is_empty() && !is_bounded {
            problems
                .push(format!("{} need a run that ends: give --duration, --count or --stage", Key::Checks));
        }
        let (baseline, no_latency) = (Key::Baseline, Key::DisableTableLatency);
        for check in &settings.checks {
            if check.needs_baseline() && !self.mentions(baseline) {
                problems.push(format!("check `{check}` compares with an earlier run, and needs {baseline}"));
            }
            if check.needs_target_rate() && settings.eps == Some(Rate::Max) {
                problems.push(format!("check `{check}` is a share of the target rate, and max has none"));
            }
            if check.needs_table() && settings.has(no_latency) {
                problems.push(format!("check `{check}` cannot be measured with {no_latency}"));
            }
        }
        let (verify, shard) = (Key::Verify, Key::Shard);
        if settings.has(verify) && settings.has(shard) {
            problems.push(format!("{verify} cannot be used with {shard}: the other shards add rows too"));
        }
    }
}
