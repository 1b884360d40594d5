//! Finds the newest release of a locked package that keeps a team's tools working.

mod apply;
mod tried;

use std::collections::BTreeSet;

use driftless_capture::Observed;
use driftless_clients::Entry;
use driftless_contract::text::printable_lines;
use driftless_contract::{Conditions, Contract, Ecosystem, Package, Target};
use driftless_diff::{Finding, Impact};
use driftless_report::Outdated;
use driftless_scan::{ScanError, UserScan};
use driftless_score::{Candidate, Evidence, Fit, Observation, Upgrade, compare, day_of, upgrade_with_filter};
use jiff::Timestamp;

use crate::trial::EntryTrial;
use crate::usage_check::no_usage;
use crate::{Gate, Locked, Settings};

impl Gate<'_> {
    /// None for a server that is no npm or PyPI package.
    pub async fn outdated(&self, scan: &UserScan<'_>, locked: &Locked) -> Option<Outdated> {
        let Ok(Target::Package { package, version }) = locked.source.parse() else { return None };
        if !matches!(package.ecosystem(), Ecosystem::Npm | Ecosystem::Pypi) {
            return None;
        }
        let mut row = Outdated {
            name: locked.name.clone(),
            client: locked.client.clone(),
            package: package.to_string(),
            ..Outdated::default()
        };
        let entry = self.entry_for(locked);
        if entry.is_some_and(Entry::runs_a_launcher) {
            return None;
        }
        let trial = entry.and_then(|entry| self.trial_of(entry, Some(locked)));
        let trial = trial.filter(|trial| trial.runner.package == package);
        row.was_tried_as_configured = trial.is_some();
        let search =
            UpgradeSearch { gate: self, scan, locked, settings: &self.settings, package, pinned: version, trial };
        if let Err(error) = search.fill(&mut row).await {
            row.could_not_tell = Some(printable_lines(&error.to_string()));
        }
        Some(row)
    }
}

struct UpgradeSearch<'a, 'e> {
    gate: &'a Gate<'e>,
    scan: &'a UserScan<'a>,
    locked: &'a Locked,
    settings: &'a Settings,
    package: Package,
    pinned: Option<String>,
    /// None when no entry runs the package.
    trial: Option<EntryTrial<'a, 'e>>,
}

impl UpgradeSearch<'_, '_> {
    /// An error is why there is no advice, or which tools the advice leaves out.
    async fn fill(&self, row: &mut Outdated) -> Result<(), ScanError> {
        let catalog = self.scan.engine().catalog(&self.package).await?;
        let pinned = self.pinned.as_deref().map(|version| catalog.find(Some(version))).transpose()?;
        row.deprecation = pinned.unwrap_or(&catalog.latest).deprecation.clone();
        // An entry that is not pinned ran whichever release gave the locked tools. Its own word is only a first guess.
        let claimed = self.locked.server_version.as_deref().and_then(|version| catalog.find(Some(version)).ok());
        let since = pinned.or(claimed).map(|release| day_of(release.published));
        let (score, evidence) = self.scan.history(&self.package, since).await?;
        row.score = Some(score.summary());

        let current = match pinned {
            Some(release) => self.observation(&evidence, &release.version, release.published).await?,
            None => self.release_as_locked(&evidence)?,
        };
        if !current.is_usable() && self.trial.is_none() {
            let message = format!("{} gave no tool list in the sandbox ({})", current.label(), current.outcome());
            return Err(ScanError::NoToolList(message));
        }
        let locked_tools = self.locked.contract.tools().map(|tool| tool.name().to_owned());
        let used: BTreeSet<String> =
            locked_tools.filter(|tool| self.settings.of(&self.locked.name).depends_on(tool)).collect();
        if used.is_empty() {
            return Err(ScanError::Input("the lock has none of the tools that the settings name".into()));
        }
        let listed = current.contract();
        let is_listed = |name: &String| listed.tools().any(|tool| tool.name() == name);
        let (judged, unlisted): (BTreeSet<String>, BTreeSet<String>) = used.iter().cloned().partition(is_listed);
        let counts = |finding: &Finding| self.settings.counts(&self.locked.name, finding);
        let mut upgrade = upgrade_with_filter(&evidence, &current, judged.clone(), counts);
        self.apply_usage(&evidence, &mut upgrade, row);
        if let Some(trial) = &self.trial {
            let candidates = tried::Candidates { gate: self.gate, trial, locked: self.locked, catalog: &catalog };
            return candidates.judge(Upgrade { tools: used, ..upgrade }, row).await;
        }
        if !judged.is_empty() {
            if let Some(safe) = evidence.find_by_label(&upgrade.newest_safe) {
                row.milder = compare(&current, safe);
                row.milder.retain(|finding| {
                    judged.contains(&finding.tool) && self.settings.is_too_mild_to_fail(&self.locked.name, finding)
                });
            }
            row.upgrade = Some(upgrade);
        }
        if !unlisted.is_empty() {
            let names = Vec::from_iter(unlisted).join(", ");
            return Err(ScanError::NoToolList(format!(
                "these tools are listed only with your entry's settings: {names}"
            )));
        }
        Ok(())
    }

    fn apply_usage(&self, evidence: &Evidence, upgrade: &mut Upgrade, row: &mut Outdated) {
        let Some(record) = &self.gate.options.usage else { return };
        if record.is_empty() || (record.of(&self.locked.name).is_none() && !upgrade.candidates.is_empty()) {
            row.could_not_tell = Some(no_usage(&self.locked.name));
        }
        for candidate in &mut upgrade.candidates {
            let Some(release) = evidence.find_by_label(&candidate.version).filter(|one| one.is_usable()) else {
                continue;
            };
            let judged = self.gate.judge_by_usage(self.locked, &release.contract(), &mut candidate.findings);
            row.usage.extend(judged.map(|(verdict, _)| (candidate.version.clone(), verdict)));
            candidate.fit = Fit::of(&candidate.findings);
            candidate.worst_impact = Impact::worst_of(&candidate.findings);
        }
        upgrade.newest_safe = Candidate::newest_safe(&upgrade.candidates).unwrap_or(&upgrade.from).to_owned();
    }

    /// A prerelease or a backport is no part of the history, and is captured apart.
    async fn observation(&self, evidence: &Evidence, version: &str, at: Timestamp) -> Result<Observation, ScanError> {
        if let Some(known) = evidence.find_by_label(version) {
            return Ok(known.clone());
        }
        let target = Target::Package { package: self.package.clone(), version: Some(version.to_owned()) };
        let captured = self.scan.resolver.observe(&target, self.scan.display).await?;
        let Observed { failure, captures, conditions, .. } = captured.observed;
        let mut observation = Observation { at, version: captured.version, failure, ..Observation::default() };
        observation.add_captures(captures, conditions);
        Ok(observation)
    }

    fn release_as_locked(&self, evidence: &Evidence) -> Result<Observation, ScanError> {
        let locked = &self.locked.contract;
        let is_as_locked = |observation: &&Observation| {
            let lists_more = observation.main_captures().1.is_some_and(Conditions::was_asked_for_more);
            let has_all_locked = |listed: Contract| locked.values().all(|tool| listed.has(tool));
            observation.captures.contains(locked) || (lists_more && has_all_locked(observation.contract()))
        };
        let found = evidence.versions().into_iter().rfind(is_as_locked).cloned();
        let advice = "it is not pinned, and no recent release lists the locked tools; pin it, and run `lock --update`";
        found.ok_or_else(|| ScanError::Input(advice.into()))
    }
}
