//! Makes a lock, and brings one up to date.

use std::path::Path;
use std::time::Duration;

use driftless_clients::{Entry, FileError};
use driftless_contract::{Surface, SurfaceKind};
use driftless_diff::{Finding, Severity, rules};
use driftless_report::check::{CheckReport, ServerReport};
use driftless_score::unsteady_tools;
use futures::{StreamExt, stream};

use crate::gate::{MAX_SERVERS_AT_ONCE, shadowing};
use crate::lockfile::label;
use crate::{Approver, Gate, GateError, Lock, Locked};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockOutcome {
    Complete,
    /// Some server gave no list. That breaks nothing that `lock` knows of.
    Incomplete,
    Broken,
    InvalidEntry,
}

pub struct Pinned {
    pub report: CheckReport,
    pub was_written: bool,
}

pub fn lock_outcome(report: &CheckReport) -> LockOutcome {
    let mut changes = report.servers.iter().flat_map(ServerReport::changes);
    if report.severity().passes() {
        LockOutcome::Complete
    } else if report.servers.iter().any(|server| server.outcome() == rules::INVALID_ENTRY.id) {
        LockOutcome::InvalidEntry
    } else if changes.any(|change| change.is_breaking()) {
        LockOutcome::Broken
    } else {
        LockOutcome::Incomplete
    }
}

impl Gate<'_> {
    /// Makes sure that there is something to lock, and gets the approvals for it.
    pub async fn prepare_to_lock(
        &mut self,
        lock: &Lock,
        named: &[String],
        approver: &impl Approver,
    ) -> Result<(), GateError> {
        let entries = self.entries_to_lock(lock, named);
        for name in named {
            let is_locked = lock.servers.iter().any(|locked| locked.is_named_by(name));
            if !is_locked && !entries.iter().any(|entry| entry.is_named_by(name)) {
                return Err(GateError::Input(format!("no configuration has a server `{name}`")));
            }
        }
        if named.is_empty() && entries.iter().all(|entry| entry.disabled_by.is_some()) {
            return Err(self.nothing_to_lock());
        }
        self.seek_approval(&entries, named, approver).await?;
        self.seek_approval_of_settings(approver).await
    }

    fn nothing_to_lock(&self) -> GateError {
        let turned_on = self.configuration.entries.iter().filter(|entry| entry.disabled_by.is_none());
        let mut personal: Vec<&str> = turned_on.map(|entry| entry.name.as_str()).collect();
        personal.dedup();
        let mut message = "no server is configured and turned on for this project; ".to_owned();
        if personal.is_empty() {
            message += "name a client's file with --config";
        } else {
            message += &format!("name any of your personal ones to lock them: {}", personal.join(", "));
        }
        for unreadable in &self.configuration.problems {
            message += &format!("\n{}", unreadable.message);
        }
        GateError::Input(message)
    }

    /// Those `named`, or else the project's and those that are locked already.
    fn entries_to_lock(&self, lock: &Lock, named: &[String]) -> Vec<&Entry> {
        let mut entries = Vec::new();
        for rivals in self.configuration.entries.chunk_by(Entry::has_same_name_and_client) {
            let winner = &rivals[0];
            let is_named = named.iter().any(|name| winner.is_named_by(name));
            if !is_named && !named.is_empty() {
                continue;
            }
            let is_locked = lock.servers.iter().any(|locked| locked.personal && locked.is_for(winner));
            match rivals.iter().find(|entry| entry.belongs_in_a_lock()) {
                Some(entry) => entries.push(entry),
                None if is_named || is_locked => entries.push(winner),
                None => {}
            }
        }
        entries
    }

    /// Pins the servers, and then writes the file, unless the lock held no server before or after.
    pub async fn lock_all(
        &self,
        lock: &mut Lock,
        path: &Path,
        named: &[String],
        update: bool,
    ) -> Result<Pinned, FileError> {
        let had_servers = !lock.servers.is_empty();
        let report = self.pin_all(lock, named, update).await;
        let was_written = had_servers || !lock.servers.is_empty();
        if was_written {
            lock.write(path)?;
        }
        Ok(Pinned { report, was_written })
    }

    /// Adds what is new. With `update`, also accepts what changed and drops what is no longer configured.
    /// A server that does not answer keeps what it had.
    async fn pin_all(&self, lock: &mut Lock, named: &[String], update: bool) -> CheckReport {
        let mut problems = self.configuration.problems.clone();
        let mut active = Vec::new();
        for entry in self.entries_to_lock(lock, named) {
            match &entry.disabled_by {
                None => active.push(entry),
                Some(place) => {
                    let message = format!("`{}` is left out: it is turned off in {place}", entry.name);
                    problems.push(Finding::about_server(&rules::DISABLED, message).with_severity(Severity::Info));
                }
            }
        }

        let pins = active.iter().map(|entry| {
            let all = active.iter().map(|other| (other.client.id(), other.name.as_str()));
            let old = lock.servers.iter().find(|locked| locked.is_for(entry));
            self.pin(label(entry.client.id(), &entry.name, all), entry, old, update)
        });
        let pinned: Vec<_> = stream::iter(pins).buffered(MAX_SERVERS_AT_ONCE).collect().await;
        let mut servers = Vec::new();
        for (entry, (report, new)) in active.iter().zip(pinned) {
            if let Some(new) = new {
                lock.servers.retain(|locked| !locked.is_for(entry));
                lock.servers.push(new);
            }
            servers.push(report);
        }

        let is_gone =
            |locked: &Locked| self.may_drop(locked, named) && !active.iter().any(|entry| locked.is_for(entry));
        problems.extend(
            lock.servers.iter().filter(|locked| is_gone(locked)).map(|locked| absence(&lock.label(locked), update)),
        );
        if update {
            lock.servers.retain(|locked| !is_gone(locked));
        }
        CheckReport { servers, problems, lock: None }
    }

    /// What a named file does not speak of, and a teammate's own server, are dropped only by name.
    fn may_drop(&self, locked: &Locked, named: &[String]) -> bool {
        if !named.is_empty() {
            return named.iter().any(|name| locked.is_named_by(name));
        }
        let clients = &self.configuration.named_clients;
        let is_of_a_read_client = clients.is_empty() || clients.iter().any(|client| client.id() == locked.client);
        !locked.personal && is_of_a_read_client
    }

    /// The report, and the record to keep in place of the old one.
    pub(crate) async fn pin(
        &self,
        name: String,
        entry: &Entry,
        old: Option<&Locked>,
        update: bool,
    ) -> (ServerReport, Option<Locked>) {
        let mut report = ServerReport::named(&name);
        let rivals = self.configuration.entries.iter().filter(|other| other.has_same_name_and_client(entry));
        for shadowed in rivals.filter_map(shadowing) {
            report.problems.push(shadowed.with_severity(Severity::Warning));
        }
        let new = self.capture(entry, old, update, &mut report).await;
        report.problems.retain(|problem| !self.settings.of(&entry.name).accepts(problem));
        if update {
            // They are shown as what was accepted, and no longer fail anything.
            for finding in report.findings.iter_mut().filter(|finding| !finding.severity.passes()) {
                finding.set_severity(Severity::Warning);
            }
            report.surface.iter_mut().for_each(|finding| finding.lower_to(Severity::Warning));
        }
        let (action, kept) = match (new, old) {
            (None, None) => ("not locked", None),
            (None, Some(_)) => ("kept as it was", None),
            (Some(new), None) => ("locked", Some(new)),
            (Some(new), Some(old)) if new.records_the_same_as(old) => ("unchanged", None),
            (Some(new), Some(_)) if update => ("updated", Some(new)),
            (Some(_), Some(_)) => ("differs from the lock (--update accepts that)", None),
        };
        report.action = action.to_owned();
        (report, kept)
    }

    /// Two runs, which tell the steady tools from the others. A record that stays is held only to what it recorded.
    async fn capture(
        &self,
        entry: &Entry,
        old: Option<&Locked>,
        update: bool,
        report: &mut ServerReport,
    ) -> Option<Locked> {
        let settle_time = self.connector.settle_time();
        let kept = old.filter(|_| !update);
        let mut server = self.connect_entry(entry, kept, report).await?;
        let has_late_tools = server.settle(settle_time).await;
        server.read_surface(kept.map(|kept| &kept.surface)).await;
        let (first, first_surface) = (server.contract.clone(), server.surface.clone());

        let mut server = self.connector.reconnect(server, report).await?;
        server.settle(if has_late_tools { settle_time } else { Duration::ZERO }).await;
        server.read_surface(Some(&first_surface)).await;
        server.surface = first_surface.shared_with(&server.surface);
        let unsteady = unsteady_tools(&[first, server.contract.clone()]);
        server.describe(report);
        if let Some(old) = old {
            self.compare(old, &server, &unsteady, report);
        }
        if kept.is_none() {
            report.problems.extend(keep_what_was_not_listed(&mut server.surface, old));
        }
        let repeated = server.contract.repeated_names();
        for tool in &unsteady {
            let why =
                if repeated.contains(&**tool) { "different tools share this name" } else { "it varies between runs" };
            report.problems.push(Finding::about_tool(&rules::UNSTEADY, tool, why));
        }
        if server.contract.entries().is_empty() && server.surface.capabilities.as_ref().is_none_or(should_have_tools) {
            let message = "it lists no tool, so the lock holds it to none; if it is still starting, lock it again";
            report.problems.push(Finding::about_server(&rules::NO_TOOLS, message));
        }
        let kept_source = kept.map(|kept| &kept.source).filter(|source| server.recipe.has_source(source));
        let presented_as = Some(server.recipe.server.identity.name.to_owned());
        let locked = Locked {
            name: entry.name.clone(),
            client: entry.client.id().to_owned(),
            personal: entry.is_personal(),
            source: kept_source.unwrap_or(&server.recipe.source).clone(),
            server_version: report.server_version.clone(),
            protocol_version: server.protocol_version(),
            presented_as: presented_as.filter(|_| kept.is_none_or(Locked::follows_its_client)),
            unsteady,
            contract: server.contract.clone(),
            surface: server.surface.clone(),
        };
        server.close().await;
        Some(locked)
    }
}

/// A list that fails once must not take what was promised out of the lock.
fn keep_what_was_not_listed(surface: &mut Surface, old: Option<&Locked>) -> Vec<Finding> {
    let mut problems = Vec::new();
    for kind in SurfaceKind::LISTS {
        if surface.list(kind).is_some() {
            continue;
        }
        if let Some(old) = old {
            surface.copy_list(&old.surface, kind);
        }
        let result = if surface.list(kind).is_some() { "the lock keeps those that it had" } else { "none is locked" };
        let message = format!("it did not list its {}s, so {result}", kind.in_words());
        problems.push(Finding::about_server(&rules::LIST_FAILED, message));
    }
    problems
}

/// A server of prompts or resources alone is right to list no tool.
fn should_have_tools(capabilities: &serde_json::Value) -> bool {
    let declares = |capability: &str| capabilities.get(capability).is_some();
    declares("tools") || !(declares("prompts") || declares("resources"))
}

fn absence(label: &str, is_dropped: bool) -> Finding {
    let (severity, result) =
        if is_dropped { (Severity::Info, "was dropped") } else { (Severity::Warning, "--update drops it") };
    let message = format!("`{label}` is no longer configured and turned on, and {result}");
    Finding::about_server(&rules::ABSENT, message).with_severity(severity)
}
