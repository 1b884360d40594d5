//! Judges each later release by starting it as the entry would, and holding it to the lock as `check` would.

use driftless_capture::Engine;
use driftless_contract::Failure;
use driftless_contract::text::shortened;
use driftless_diff::usage::UsageVerdict;
use driftless_diff::{Finding, Impact, Severity, rules};
use driftless_report::Outdated;
use driftless_report::check::ServerReport;
use driftless_scan::ScanError;
use driftless_score::{Candidate, Fit, Upgrade, doubted};
use driftless_sources::Catalog;
use futures::{StreamExt, TryStreamExt, stream};

use crate::trial::{DependencyChoice, EntryTrial};
use crate::{Gate, Locked};

/// Much of a trial is a wait for late tools.
const TRIALS_PER_CORE: usize = 2;

pub(super) struct Candidates<'a, 'e> {
    pub gate: &'a Gate<'e>,
    pub trial: &'a EntryTrial<'a, 'e>,
    pub locked: &'a Locked,
    pub catalog: &'a Catalog,
}

/// What `check` would say of a release, as far as the sandbox shows.
struct Tried {
    has_listed: bool,
    /// The breaking and the unknown.
    findings: Vec<Finding>,
    milder: Vec<Finding>,
    usage: Option<UsageVerdict>,
}

impl Candidates<'_, '_> {
    /// `upgrade` comes from the package's history, whose breaks stand where a trial cannot tell.
    pub async fn judge(&self, mut upgrade: Upgrade, row: &mut Outdated) -> Result<(), ScanError> {
        let trials = upgrade.candidates.iter().map(|candidate| self.try_release(&candidate.version));
        let tried: Vec<Tried> = stream::iter(trials).buffered(Engine::cores() * TRIALS_PER_CORE).try_collect().await?;
        // What the locked release shows too comes from the sandbox or a placeholder, and not from the upgrade.
        let control = match tried.iter().any(|tried| !tried.findings.is_empty()) {
            true => Some(self.try_release(&upgrade.from).await?),
            false => None,
        };
        self.gate.connector.engine.prune_cache().await;
        upgrade.newest_safe = upgrade.from.clone();
        for (candidate, tried) in upgrade.candidates.iter_mut().zip(tried).rev() {
            let findings =
                tried.findings.into_iter().map(|finding| in_the_light_of(control.as_ref(), finding)).collect();
            replace_verdict(candidate, findings, tried.has_listed);
            row.usage.extend(tried.usage.map(|verdict| (candidate.version.clone(), verdict)));
            if candidate.fit == Fit::Safe {
                upgrade.newest_safe = candidate.version.clone();
                row.milder = tried.milder;
            }
        }
        row.upgrade = Some(upgrade);
        Ok(())
    }

    async fn try_release(&self, version: &str) -> Result<Tried, ScanError> {
        let name = &self.locked.name;
        let unlisted =
            |finding| Ok(Tried { has_listed: false, findings: vec![finding], milder: Vec::new(), usage: None });
        let untried = |why: &str| unlisted(Finding::about_tool(&rules::NOT_TRIED, name, why));
        if let Some(obstacle) = &self.trial.obstacle {
            return untried(obstacle);
        }
        let Ok(release) = self.catalog.find(Some(version)) else { return untried("it has left the index") };
        self.gate.tell(&format!("{name}: trying {version} as your entry would start it"));
        let server = match self.trial.install_and_start(release, DependencyChoice::Todays(&[])).await? {
            Ok(server) => server,
            Err(failure) if self.trial.is_its_own(&failure) => {
                return unlisted(Finding::about_tool(&rules::CRASHED, name, in_words(&failure)));
            }
            Err(failure) => return untried(&format!("in the sandbox, with placeholders, {}", in_words(&failure))),
        };
        let mut report = ServerReport::named(name);
        let Some(server) = self.gate.compare_and_confirm(server, self.locked, &mut report).await else {
            return untried("it started once, and not again");
        };
        self.gate.examine_list(self.locked, &server, &mut report);
        let slowness = self.trial.slowness_of(&server).map(|why| Finding::about_tool(&rules::NOT_TRIED, name, why));
        server.close().await;
        let findings = report.all_findings().filter(|finding| !finding.severity.passes()).chain(slowness).collect();
        Ok(Tried { has_listed: true, findings, milder: report.milder, usage: report.usage })
    }
}

/// With the line of its output that most likely says why.
fn in_words(failure: &Failure) -> String {
    let mut lines = failure.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    let says_why = |line: &&str| line.to_lowercase().contains("error") || line.to_lowercase().starts_with("cause");
    let cause = lines.clone().rfind(says_why).or(lines.next_back());
    match cause {
        Some(cause) => format!("{}: {}", failure.detail, shortened(cause, 300)),
        None => failure.detail.clone(),
    }
}

fn in_the_light_of(control: Option<&Tried>, finding: Finding) -> Finding {
    let Some(control) = control.filter(|_| finding.severity == Severity::Breaking) else { return finding };
    let is_the_same =
        |other: &Finding| (&other.rule, &other.tool, &other.path) == (&finding.rule, &finding.tool, &finding.path);
    if !control.has_listed {
        doubted(finding, "your own release does not start in the sandbox either")
    } else if control.findings.iter().any(is_the_same) {
        doubted(finding, "your own release shows the same in the sandbox")
    } else {
        finding
    }
}

/// A break in the history stands unless the release has listed the tool without it, or is shown to break anyway.
fn replace_verdict(candidate: &mut Candidate, findings: Vec<Finding>, has_listed: bool) {
    let is_still_in_doubt =
        |broken: &Finding| !has_listed || findings.iter().any(|finding| finding.tool == broken.tool);
    let keeps_its_break = Fit::of(&findings) == Fit::CouldNotTell
        && candidate.findings.iter().any(|one| one.is_breaking() && is_still_in_doubt(one));
    if !keeps_its_break {
        candidate.fit = Fit::of(&findings);
        candidate.worst_impact = if has_listed {
            Impact::worst_of(&findings)
        } else {
            (candidate.fit == Fit::Breaks).then_some(Impact::EveryCall)
        };
        candidate.findings = findings;
    }
}
