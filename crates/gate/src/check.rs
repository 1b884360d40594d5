//! Holds the servers to their lock.

use driftless_contract::text::counted;
use driftless_diff::{Finding, Severity, diff_steady, rules};
use driftless_report::check::{CheckReport, Level, Problem, ServerReport};
use driftless_score::unsteady_tools;
use futures::{StreamExt, stream};

use crate::gate::label;
use crate::{Gate, Live, Lock, Locked, SETTINGS_FILE, calls, providers};

/// Enough that waiting servers overlap, and few enough that processes and open files stay in bounds.
pub(crate) const MAX_AT_ONCE: usize = 64;
/// Sign-ins and signatures begin to fail at a few minutes.
const NOTABLE_SKEW_SECONDS: i64 = 30;

impl Lock {
    pub fn label(&self, locked: &Locked) -> String {
        label(&locked.client, &locked.name, self.servers.iter().map(|other| (&*other.client, &*other.name)))
    }
}

impl<'e> Gate<'e> {
    /// Checks the `chosen` servers of a lock, all at once.
    pub async fn check_all(&self, lock: &Lock, chosen: &[&Locked]) -> CheckReport {
        let check = |locked| async move {
            let (report, live) = self.check(&lock.label(locked), locked).await;
            if let Some(live) = live {
                live.close().await;
            }
            report
        };
        let servers = stream::iter(chosen.iter().copied().map(check)).buffered(MAX_AT_ONCE).collect().await;
        let mut problems = self.configuration.problems.clone();
        for entry in self.configuration.entries.iter().filter(|entry| entry.disabled_by.is_none()) {
            let is_its = |locked: &Locked| {
                locked.is_for(entry) || self.entry_for(locked).is_some_and(|its| std::ptr::eq(its, entry))
            };
            if entry.shadowed_by.is_none() && !lock.servers.iter().any(is_its) {
                let level = if entry.belongs_in_a_lock() { Level::Warning } else { Level::Note };
                let message = format!("{}: `{}` is not in the lock, so it was not checked", entry.place, entry.name);
                problems.push(Problem::new(level, "unlocked", message));
            }
        }
        for name in self.settings.servers.keys().filter(|name| lock.servers.iter().all(|locked| locked.name != **name))
        {
            problems.push(self.unlocked_settings(name, lock));
        }
        if chosen.is_empty() {
            problems.push(Problem::new(
                Level::Unknown,
                "no-servers",
                "the lock holds no server, so nothing was checked",
            ));
        }
        CheckReport { servers, problems, lock: None }
    }

    /// Such settings may be for `--against`. Under a misspelt name, though, a team's calls would pass unmade.
    fn unlocked_settings(&self, name: &str, lock: &Lock) -> Problem {
        let message = format!("{SETTINGS_FILE} names `{name}`, which is not in the lock");
        let is_configured = self.configuration.entries.iter().any(|entry| entry.name == name);
        let meant = lock.servers.iter().find(|locked| {
            !self.settings.servers.contains_key(&locked.name)
                && strsim::osa_distance(&locked.name.to_lowercase(), &name.to_lowercase()) <= 1
        });
        match meant.filter(|_| !is_configured) {
            Some(meant) => {
                Problem::new(Level::Unknown, "unlocked", format!("{message}; did you mean `{}`?", meant.name))
            }
            None => Problem::warning("unlocked", message),
        }
    }

    /// Also returns the server, if it is still there to listen to.
    pub async fn check(&self, label: &str, locked: &Locked) -> (ServerReport, Option<Live<'e>>) {
        let mut report = ServerReport::named(label);
        let live = match self.entry_in_force(locked) {
            Ok(entry) => self.open(entry, &mut report).await,
            Err(problem) => {
                report.problems.push(problem);
                None
            }
        };
        let live = self.judge_fresh(live, locked, &mut report).await;
        (report, live)
    }

    /// Judges a server that has just connected. A break is believed only when a second run shows it too.
    pub async fn judge_fresh(
        &self,
        live: Option<Live<'e>>,
        locked: &Locked,
        report: &mut ServerReport,
    ) -> Option<Live<'e>> {
        let (mut live, quiet) = (live?, self.engine.settings.settle);
        if live.contract != locked.contract {
            live.settle(quiet).await;
        }
        self.compare(locked, &live, &[], report);
        if report.findings.iter().any(Finding::is_breaking) {
            let (first, way) = (live.contract.clone(), live.way.clone());
            live.close().await;
            live = self.connect(way, report).await?;
            if live.contract != first {
                live.settle(quiet).await;
            }
            self.compare(locked, &live, &unsteady_tools(&[first, live.contract.clone()]), report);
        }
        self.examine(locked, &mut live, report).await;
        Some(live)
    }

    /// Judges a server that has said that its list changed. Only this session may have the new list.
    pub async fn judge_again(
        &self,
        label: &str,
        locked: &Locked,
        mut live: Live<'e>,
    ) -> (ServerReport, Option<Live<'e>>) {
        let mut report = ServerReport::named(label);
        if let Err(fault) = live.list_again(self.engine.settings.limits.time).await {
            self.note_fault(&fault, &live.way, &mut report);
            return (report, None);
        }
        self.compare(locked, &live, &[], &mut report);
        // A server may replace its tools one at a time.
        if report.findings.iter().any(Finding::is_breaking) {
            live.settle(self.engine.settings.settle).await;
            self.compare(locked, &live, &[], &mut report);
        }
        self.examine(locked, &mut live, &mut report).await;
        (report, Some(live))
    }

    pub(crate) fn compare(&self, locked: &Locked, live: &Live, unsteady: &[String], report: &mut ServerReport) {
        let settings = self.settings.of(&locked.name);
        live.describe(report);
        let is_same = live.contract == locked.contract && unsteady.is_empty();
        let mut findings = match is_same {
            true => Vec::new(),
            false => diff_steady(&locked.contract, &live.contract, &[&locked.unsteady, unsteady].concat()),
        };
        // A tool that varied when it was locked was never promised, unless the team names it.
        for finding in
            findings.iter_mut().filter(|finding| locked.unsteady.contains(&finding.tool) && settings.tools.is_none())
        {
            finding.severity = Severity::Warning;
        }
        (report.findings, report.ignored) = findings.into_iter().partition(|finding| settings.counts(finding));
    }

    /// Everything but the diff.
    async fn examine(&self, locked: &Locked, live: &mut Live<'_>, report: &mut ServerReport) {
        let settings = self.settings.of(&locked.name);
        let is_reworded = |finding: &&Finding| {
            (finding.severity == Severity::Warning && finding.rule != rules::TOOL_AMBIGUOUS.id)
                || [rules::DESCRIPTION_CHANGED.id, rules::TITLE_CHANGED.id].contains(&&*finding.rule)
        };
        let reworded = report.findings.iter().filter(is_reworded).count();
        if self.is_strict && reworded > 0 {
            let message = format!(
                "{} to what the tools say of themselves; `driftless lock --update` accepts",
                counted(reworded, "change")
            );
            report.problems.push(Problem::failure("strict", message));
        }
        let has_changed = live.contract != locked.contract && locked.unsteady.is_empty();
        if let Some(version) =
            locked.server_version.as_ref().filter(|_| has_changed && report.server_version == locked.server_version)
        {
            let message = format!("the contract changed, but serverInfo.version is still {version}");
            report.problems.push(Problem::new(Level::Note, "version-unchanged", message));
        }
        if let Some(skew) = report.clock_skew_seconds.filter(|skew| skew.abs() >= NOTABLE_SKEW_SECONDS) {
            let side = if skew > 0 { "ahead of" } else { "behind" };
            report
                .problems
                .push(Problem::warning("clock-skew", format!("its clock is {} seconds {side} ours", skew.abs())));
        }
        for tool in settings.tools.iter().flatten() {
            if !locked.contract.tools().chain(live.contract.tools()).any(|known| known.name() == tool) {
                let message = format!("{SETTINGS_FILE} depends on it, but the server has no such tool");
                report.problems.push(Problem::failure("tool-missing", message).of_tool(tool));
            }
        }
        report.problems.extend(providers::refusals(
            &live.contract,
            self.settings.providers.as_deref(),
            live.way.client,
            settings,
        ));
        if self.settings.is_trusted {
            report.problems.extend(calls::run(live, &settings.calls, self.engine.settings.limits.time).await);
        } else if !settings.calls.is_empty() {
            let advice = format!("read them, then pass `--approve {SETTINGS_FILE}` or `--settings {SETTINGS_FILE}`");
            let message = format!("its calls are not approved as they stand, so they were not made; {advice}");
            report.problems.push(Problem::new(Level::Unknown, "not-approved", message));
        }
        report.problems.retain(|problem| !settings.accepts(problem));
    }
}
