//! Resolves a draft into a plan.

use super::layer::Layer;
use super::{Draft, Feeds, Key, Purpose, Settings, scenario, transports};
use crate::load::Rate;
use crate::problems::Problems;
use crate::report::{BaselineFile, Check, Thresholds};
use crate::run::{FeedPlan, Output, Plan, Target};

impl Draft {
    /// The feeds alone, for the commands that send nothing and so need no workspace.
    pub fn preview(&self, purpose: Purpose) -> Result<Feeds, Problems> {
        let mut problems = self.faults_where(|key| key.is_none_or(|key| !Key::CONNECTION.contains(&key)));
        let feeds = scenario::resolve(self, purpose, &mut problems);
        problems.or(feeds)
    }

    pub fn plan(&self, purpose: Purpose) -> Result<Plan, Problems> {
        let (settings, mut problems) = (&self.settings, self.faults_where(|_| true));
        let output = Output {
            verify: settings.verify,
            table_latency: !settings.disable_table_latency,
            has_table_check: self.all_checks().any(Check::needs_table),
        };
        let needs_sql = output.needs_sql();
        let workspace = self.workspace_plan(needs_sql && settings.warehouse_id.is_none(), &mut problems);
        let Feeds { feeds, scenario, file } = scenario::resolve(self, purpose, &mut problems);
        self.check_results(purpose, &feeds, &mut problems);

        for feed in feeds.iter().filter(|_| !purpose.takes_turns()) {
            if !feed.transport.supports(feed.compression) && !self.is_faulty(Key::Transport) {
                let taken = transports::compressions(|family, names| format!("{family} takes {names}"))
                    .join(", and ");
                problems.push(format!("{} does not suit {}: {taken}", Key::Compression, feed.transport));
            }
            if feed.exactly_once && !feed.transport.exactly_once && !self.is_faulty(Key::Transport) {
                let (key, offering) = (Key::ExactlyOnce, transports::offering_exactly_once());
                problems
                    .push(format!("{key} does not suit {}: turn it off, or use {offering}", feed.transport));
            }
        }
        let has_columns = self.gives_columns() || self.mentions(Key::InputFile);
        if settings.create_table && !has_columns && !self.has_tables() && !settings.sends_telemetry() {
            problems.push(format!("{} needs {} or {}", Key::CreateTable, Key::SchemaFile, Key::Preset));
        }
        let (profile, warehouse) = (Key::Profile, Key::WarehouseId);
        let finds_warehouse =
            self.mentions(profile) || settings.create_table || self.environment_profile().is_some();
        if needs_sql && !settings.local && !finds_warehouse && !self.mentions(warehouse) {
            problems
                .push(format!("--verify and `table.` checks run SQL, which needs {profile} or {warehouse}"));
        }
        problems.or_some(workspace.map(|workspace| Plan {
            workspace,
            output,
            feeds,
            scenario,
            scenario_file: file,
        }))
    }

    /// Those of the whole run, and those of each table.
    fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.settings
            .checks
            .iter()
            .chain(self.content.tables.iter().flat_map(|(_, table)| &table.settings.checks))
    }

    pub fn thresholds(&self) -> Result<Thresholds, Problems> {
        let Settings { checks, baseline, allow_missing_baseline: may_be_missing, fail_fast, .. } =
            &self.settings;
        let baseline = baseline.as_deref().map(|path| BaselineFile { path, may_be_missing: *may_be_missing });
        let mut thresholds = Thresholds::new(checks.clone(), baseline)?;
        thresholds.fails_fast = *fail_fast;
        Ok(thresholds)
    }

    /// The settings as a run uses them: with its seed, and whatever was inferred or provisioned.
    pub fn settings_used(&self, plan: &Plan, target: &Target) -> Settings {
        let mut used = self.settings.clone();
        (used.seed, used.workspace_id, used.cloud) = (
            Some(plan.scenario.as_ref().map_or(plan.feeds[0].seed, |it| it.seed)),
            used.known_workspace_id(),
            self.cloud(),
        );
        if used.endpoint.is_some() {
            used.clear(&Key::Endpoint.alternatives());
        }
        if used.create_sp {
            used.clear(&[Key::ClientSecret, Key::AuthType]);
            used.client_id = target.credentials.client_id().map(str::to_owned);
        }
        used.warehouse_id = target.warehouse_id.clone().filter(|_| !used.local).or(used.warehouse_id);
        used
    }

    /// Notes each check that the run could not decide.
    fn check_results(&self, purpose: Purpose, feeds: &[FeedPlan], problems: &mut Problems) {
        let settings = &self.settings;
        let ends = |draft: &Draft| draft.mentions(Key::Duration) || draft.ends_without_duration();
        let table_ends = |(name, own): &(String, Layer)| {
            !self.content.table(name)["for_each"].is_null() || ends(&self.for_table(own, &[]))
        };
        let is_bounded = purpose != Purpose::Feed
            || if self.has_tables() { self.content.tables.iter().all(table_ends) } else { ends(self) };
        if self.all_checks().next().is_some() && !is_bounded {
            problems
                .push(format!("{} need a run that ends: give --duration, --count or --stage", Key::Checks));
        }
        if settings.fail_fast && self.all_checks().next().is_none() && !self.mentions(Key::Checks) {
            problems.push(format!("{} stops for a check, and needs {}", Key::FailFast, Key::Checks));
        }
        let (baseline, no_latency) = (Key::Baseline, Key::DisableTableLatency);
        for check in feeds.iter().flat_map(|feed| &feed.checks).filter(|check| check.needs_baseline()) {
            problems.push(format!("check `{check}` compares with an earlier run, which only the total can"));
        }
        for check in self.all_checks() {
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
