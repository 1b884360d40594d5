//! Makes a lock, and brings one up to date.

use std::time::Duration;

use driftless_report::check::{CheckReport, Level, Problem, ServerReport};
use driftless_score::unsteady_tools;
use futures::{StreamExt, stream};

use crate::check::MAX_AT_ONCE;
use crate::gate::{label, shadow_message};
use crate::{Entry, Gate, Lock, Locked};

impl Gate<'_> {
    /// The entries to lock: those `named`, or else the project's and those that are locked already.
    pub fn entries_to_lock(&self, lock: &Lock, named: &[String]) -> Vec<&Entry> {
        let entries = &self.configuration.entries;
        let of_one_name = entries.chunk_by(|one, other| (&one.name, one.client) == (&other.name, other.client));
        let chosen = of_one_name.filter_map(|rivals| {
            let is_named = named.iter().any(|name| rivals[0].answers_to(name));
            let is_locked = lock.servers.iter().any(|locked| locked.personal && locked.is_for(&rivals[0]));
            let entry =
                rivals.iter().find(|entry| entry.belongs_in_a_lock()).or((is_named || is_locked).then_some(&rivals[0]));
            entry.filter(|_| is_named || named.is_empty())
        });
        chosen.collect()
    }

    /// Adds what is new. With `update`, also accepts what changed and drops what is no longer configured.
    /// A server that does not answer keeps what it had.
    pub async fn pin_all(&self, lock: &mut Lock, named: &[String], update: bool) -> CheckReport {
        let entries = self.entries_to_lock(lock, named);
        let (active, disabled): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| entry.disabled_by.is_none());
        let mut problems = self.configuration.problems.clone();
        for entry in disabled {
            let message = format!(
                "`{}` is left out: it is turned off in {}",
                entry.name,
                entry.disabled_by.as_deref().unwrap_or_default()
            );
            problems.push(Problem::new(Level::Note, "disabled", message));
        }
        let old = lock.clone();
        let pins = active.iter().map(|entry| {
            let name =
                label(entry.client.id(), &entry.name, active.iter().map(|other| (other.client.id(), &*other.name)));
            self.pin(name, entry, old.servers.iter().find(|locked| locked.is_for(entry)), update)
        });
        let pinned: Vec<_> = stream::iter(pins).buffered(MAX_AT_ONCE).collect().await;
        let mut servers = Vec::new();
        for (entry, (report, new)) in active.iter().zip(pinned) {
            if let Some(new) = new {
                lock.servers.retain(|locked| !locked.is_for(entry));
                lock.servers.push(new);
            }
            servers.push(report);
        }
        let clients = &self.configuration.named_clients;
        lock.servers.retain(|locked| {
            // What a named file does not speak of, and a teammate's own server, are dropped only by name.
            let is_in_view =
                !locked.personal && (clients.is_empty() || clients.iter().any(|client| client.id() == locked.client));
            let is_meant = if named.is_empty() { is_in_view } else { named.iter().any(|name| locked.answers_to(name)) };
            let is_gone = is_meant && !active.iter().any(|entry| locked.is_for(entry));
            let (level, fate) =
                if update { (Level::Note, "was dropped") } else { (Level::Warning, "--update drops it") };
            let message = format!("`{}` is no longer configured and turned on, and {fate}", locked.name);
            problems.extend(is_gone.then(|| Problem::new(level, "absent", message)));
            !(is_gone && update)
        });
        CheckReport { servers, problems, lock: None }
    }

    /// The report, and the record to keep in place of the old one.
    async fn pin(
        &self,
        name: String,
        entry: &Entry,
        old: Option<&Locked>,
        update: bool,
    ) -> (ServerReport, Option<Locked>) {
        let mut report = ServerReport::named(&name);
        let rivals = self
            .configuration
            .entries
            .iter()
            .filter(|other| (&other.name, other.client) == (&entry.name, entry.client));
        let shadows = rivals.filter_map(|other| Some(shadow_message(other, other.shadowed_by.as_ref()?)));
        report.problems.extend(shadows.map(|message| Problem::warning("shadowed", message)));
        let new = self.observe(entry, old, &mut report).await;
        report.problems.retain(|problem| !self.settings.of(&entry.name).accepts(problem));
        let (action, is_kept) = match (&new, old) {
            (None, _) => ("not locked", false),
            (Some(_), None) => ("locked", true),
            (Some(new), Some(old)) if new == old => ("unchanged", false),
            (Some(_), Some(_)) if update => ("updated", true),
            (Some(_), Some(_)) => ("differs from the lock (--update accepts that)", false),
        };
        if update {
            // They are shown as what was accepted, and no longer fail anything.
            report
                .findings
                .iter_mut()
                .for_each(|one| one.severity = one.severity.max(driftless_diff::Severity::Warning));
        }
        report.action = if new.is_none() && old.is_some() { "kept as it was" } else { action }.to_owned();
        (report, new.filter(|_| is_kept))
    }

    /// Two runs, which tell the steady tools from the others.
    async fn observe(&self, entry: &Entry, old: Option<&Locked>, report: &mut ServerReport) -> Option<Locked> {
        let (mut live, quiet) = (self.open(entry, report).await?, self.engine.settings.settle);
        let has_late_tools = live.settle(quiet).await;
        let (first, way) = (live.contract.clone(), live.way.clone());
        live.close().await;
        let mut live = self.connect(way, report).await?;
        live.settle(if has_late_tools { quiet } else { Duration::ZERO }).await;
        let unsteady = unsteady_tools(&[first, live.contract.clone()]);
        live.describe(report);
        old.iter().for_each(|old| self.compare(old, &live, &unsteady, report));
        report
            .problems
            .extend(unsteady.iter().map(|tool| Problem::warning("unsteady", "it varies between runs").of_tool(tool)));
        let locked = Locked {
            name: entry.name.clone(),
            client: entry.client.id().to_owned(),
            personal: entry.is_personal(),
            source: live.way.source.clone(),
            server_version: report.server_version.clone(),
            protocol_version: live.shown(live.connection.session.protocol_version()),
            unsteady,
            contract: live.contract.clone(),
        };
        live.close().await;
        Some(locked)
    }
}
