//! Holds the servers to their lock.

use driftless_clients::{Entry, ProviderCheck, refusal_by};
use driftless_diff::{Finding, Removal, Severity, rules};
use driftless_report::check::{CheckReport, ServerReport};
use futures::{StreamExt, stream};

use crate::compare::strict_failure;
use crate::gate::MAX_SERVERS_AT_ONCE;
use crate::{ConnectedServer, Gate, Lock, Locked, SETTINGS_FILE, calls};

/// Sign-ins and signatures begin to fail at a few minutes.
const NOTABLE_SKEW_SECONDS: i64 = 30;

impl<'e> Gate<'e> {
    /// Checks the `chosen` servers of a lock, all at once.
    pub async fn check_all(&self, lock: &Lock, chosen: &[&Locked]) -> CheckReport {
        let checks = chosen.iter().map(|locked| self.check_and_close(lock.label(locked), locked));
        let servers = stream::iter(checks).buffered(MAX_SERVERS_AT_ONCE).collect().await;

        let mut problems = self.configuration.problems.clone();
        problems.extend(self.configuration.entries.iter().filter_map(|entry| self.unlocked_entry(entry, lock)));
        problems.extend(self.settings.servers.keys().filter_map(|name| self.unlocked_settings(name, lock)));
        if chosen.is_empty() {
            problems
                .push(Finding::about_server(&rules::NO_SERVERS, "the lock holds no server, so nothing was checked"));
        }
        CheckReport { servers, problems, lock: None }
    }

    pub(crate) async fn check_and_close(&self, label: String, locked: &Locked) -> ServerReport {
        let (report, server) = self.check(&label, locked).await;
        if let Some(server) = server {
            server.close().await;
        }
        report
    }

    fn unlocked_entry(&self, entry: &Entry, lock: &Lock) -> Option<Finding> {
        let is_in_use = entry.disabled_by.is_none() && entry.shadowed_by.is_none();
        let stands_for_it = |locked: &Locked| {
            locked.is_for(entry) || self.entry_for(locked).is_some_and(|its| std::ptr::eq(its, entry))
        };
        if !is_in_use || lock.servers.iter().any(stands_for_it) {
            return None;
        }
        let severity = if entry.belongs_in_a_lock() { self.severity_of_disagreement() } else { Severity::Info };
        let label = self.label_of(entry);
        let command = format!("driftless lock {}", shell_words::quote(&label));
        let message = format!("`{label}` is not in the lock, so it was not checked; `{command}` adds it");
        Some(entry.finding(&rules::UNLOCKED, &message).with_severity(severity))
    }

    /// Such settings may be for `--against`. Under a misspelt name, though, a team's calls would pass unmade.
    fn unlocked_settings(&self, name: &str, lock: &Lock) -> Option<Finding> {
        if lock.servers.iter().any(|locked| locked.name == name) {
            return None;
        }
        let message = format!("{SETTINGS_FILE} names `{name}`, which is not in the lock");
        let is_configured = self.configuration.entries.iter().any(|entry| entry.name == name);
        let may_be_meant = |locked: &&Locked| {
            let has_settings = self.settings.servers.contains_key(&locked.name);
            !has_settings && strsim::osa_distance(&locked.name.to_lowercase(), &name.to_lowercase()) <= 1
        };
        Some(match lock.servers.iter().find(may_be_meant) {
            Some(meant) if !is_configured => {
                let message = format!("{message}; did you mean `{}`?", meant.name);
                Finding::about_server(&rules::UNLOCKED, message).with_severity(Severity::Unknown)
            }
            _ => Finding::about_server(&rules::UNLOCKED, message),
        })
    }

    /// Also returns the server, if it is still there to listen to.
    pub async fn check(&self, label: &str, locked: &Locked) -> (ServerReport, Option<ConnectedServer<'e>>) {
        let mut report = ServerReport::named(label);
        let entry = match self.entry_in_force(locked) {
            Ok(entry) => entry,
            Err(problem) => {
                report.problems.push(*problem);
                return (report, None);
            }
        };
        report.problems.extend(note_of_a_namesake(entry, locked));
        let Some(server) = self.connect_entry(entry, Some(locked), &mut report).await else { return (report, None) };
        let server = self.check_connected(server, locked, &mut report).await;
        (report, server)
    }

    /// Checks a server that has just connected.
    pub(crate) async fn check_connected(
        &self,
        server: ConnectedServer<'e>,
        locked: &Locked,
        report: &mut ServerReport,
    ) -> Option<ConnectedServer<'e>> {
        let mut server = self.compare_and_confirm(server, locked, report).await?;
        self.examine(locked, &mut server, report).await;
        Some(server)
    }

    /// Checks a server that has said that its list changed. Only this session may have the new list.
    pub async fn check_again(
        &self,
        label: &str,
        locked: &Locked,
        mut server: ConnectedServer<'e>,
    ) -> (ServerReport, Option<ConnectedServer<'e>>) {
        let mut report = ServerReport::named(label);
        if let Err(fault) = server.list_again(self.connector.answer_timeout()).await {
            self.connector.report_fault(&fault, &server.recipe, &mut report);
            return (report, None);
        }
        self.compare(locked, &server, &[], &mut report);
        // A server may replace its tools one at a time.
        if report.findings.iter().any(Finding::is_breaking) {
            server.settle(self.connector.settle_time()).await;
            self.compare(locked, &server, &[], &mut report);
        }
        self.examine(locked, &mut server, &mut report).await;
        (report, Some(server))
    }

    /// Everything but the diff.
    async fn examine(&self, locked: &Locked, server: &mut ConnectedServer<'_>, report: &mut ServerReport) {
        let settings = self.settings.of(&locked.name);
        let is_proxied = self.entry_for(locked).is_some_and(|entry| entry.is_proxied);
        self.apply_adapters(locked, &server.contract, is_proxied, report);
        self.examine_list(locked, server, report);
        if self.settings.is_trusted {
            report
                .problems
                .extend(calls::run(server, &locked.name, &settings.calls, self.connector.answer_timeout()).await);
        } else if !settings.calls.is_empty() {
            let advice = format!("read them, then pass `--approve {SETTINGS_FILE}` or `--settings {SETTINGS_FILE}`");
            let message = format!("its calls are not approved as they stand, so they were not made; {advice}");
            report.problems.push(Finding::about_server(&rules::NOT_APPROVED, message));
        }
        report.problems.retain(|problem| !settings.accepts(problem));
    }

    /// All that needs no call.
    pub(crate) fn examine_list(&self, locked: &Locked, server: &ConnectedServer, report: &mut ServerReport) {
        let settings = self.settings.of(&locked.name);
        self.apply_usage(locked, &server.contract, report);
        let mut problems = Vec::new();
        if self.options.is_strict {
            problems.extend(strict_failure(report));
        }
        problems.extend(unchanged_version(locked, server, report));
        problems.extend(clock_skew(report));
        for removal in Removal::all_in(&server.contract).iter().filter(|removal| settings.depends_on(&removal.tool)) {
            problems.push(Finding::about_tool(&rules::REMOVAL_ANNOUNCED, &removal.tool, removal.in_words()));
        }
        for tool in settings.tools.iter().flatten() {
            let mut known_tools = locked.contract.tools().chain(server.contract.tools());
            if !known_tools.any(|known| known.name() == tool) {
                let message = format!("{SETTINGS_FILE} depends on it, but the server has no such tool");
                problems.push(Finding::about_tool(&rules::TOOL_MISSING, tool, message));
            }
        }
        let tolerated =
            Some(&locked.contract).filter(|_| !locked.follows_its_client() && server.recipe.client.is_some());
        let providers =
            ProviderCheck { chosen: self.settings.providers.as_deref(), client: server.recipe.client, tolerated };
        problems.extend(client_refusals(locked, server));
        problems.extend(providers.findings(&server.contract, |tool| settings.depends_on(tool)));
        report.problems.extend(problems.into_iter().filter(|problem| !settings.accepts(problem)));
    }
}

fn note_of_a_namesake(entry: &Entry, locked: &Locked) -> Option<Finding> {
    if locked.is_for(entry) || entry.is_client_assumed {
        return None;
    }
    let (used, own) = (entry.client.id(), &locked.client);
    let message = format!("{used}'s entry was run in place of {own}'s, whose file --config does not name");
    Some(entry.finding(&rules::ABSENT, &message).with_severity(Severity::Warning))
}

fn client_refusals(locked: &Locked, server: &ConnectedServer) -> Vec<Finding> {
    let Some(client) = server.recipe.client.filter(|_| !server.recipe.is_client_assumed) else { return Vec::new() };
    let revision = server.protocol_version();
    let refusal = |tool: &serde_json::Value| {
        let finding = refusal_by(client, tool, revision.as_deref())?;
        // The record lacks a tool that its client hides.
        let is_as_locked = locked.contract.has(tool) || !server.contract.has(tool);
        let is_forgiven = !locked.follows_its_client() && is_as_locked;
        Some(if is_forgiven { finding.with_severity(Severity::Warning) } else { finding })
    };
    server.whole_list().values().filter_map(refusal).collect()
}

fn unchanged_version(locked: &Locked, server: &ConnectedServer, report: &ServerReport) -> Option<Finding> {
    let version = locked.server_version.as_ref()?;
    let has_changed = server.contract != locked.contract && locked.unsteady.is_empty();
    if !has_changed || report.server_version.as_ref() != Some(version) {
        return None;
    }
    let message = format!("the contract changed, but serverInfo.version is still {version}");
    Some(Finding::about_server(&rules::VERSION_UNCHANGED, message))
}

fn clock_skew(report: &ServerReport) -> Option<Finding> {
    let skew = report.clock_skew_seconds.filter(|skew| skew.abs() >= NOTABLE_SKEW_SECONDS)?;
    let side = if skew > 0 { "ahead of" } else { "behind" };
    Some(Finding::about_server(&rules::CLOCK_SKEW, format!("its clock is {} seconds {side} ours", skew.abs())))
}
