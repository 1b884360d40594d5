//! Captures both sides of a break again before it is recorded, and replays its witnesses.

use std::time::Duration;

use driftless_capture::{CaptureError, Outcome, Recipe, Server, make_alike, replay};
use driftless_contract::{Contract, Failure, Phase, Reason};
use driftless_score::{Change, changes};
use driftless_store::{Record, Standing};

use super::package::History;
use super::{CONFIRMING_CAPTURES, Progress, unconfirmed};
use crate::CrawlError;

const MOST_FAILURES: usize = 2;

/// The confirming captures of one observation.
pub(super) struct Side<'e> {
    server: Option<Server<'e>>,
    captures: Vec<Contract>,
    failures: Vec<Failure>,
    quiet: Duration,
    /// A tool that looks removed may only be late, so one capture waits twice as long as usual.
    waits_long: Option<Duration>,
    /// Whether the tools that it lacks came late before, so that a run which ends early proves nothing.
    must_stay_up: bool,
}

impl<'e> Side<'e> {
    pub fn new(server: Result<Server<'e>, Failure>, record: &Record, settle: Duration, lacks_tools: bool) -> Self {
        let quiet = if record.details.has_late_tools { settle } else { Duration::ZERO };
        let failures = server.as_ref().err().cloned().into_iter().collect();
        Self {
            server: server.ok(),
            captures: Vec::new(),
            failures,
            quiet,
            waits_long: lacks_tools.then_some(settle * 2),
            must_stay_up: false,
        }
    }

    /// Returns false once there is nothing more to do.
    pub async fn capture(&mut self) -> Result<bool, CaptureError> {
        let has_work = self.captures.len() < CONFIRMING_CAPTURES && self.failures.len() <= MOST_FAILURES;
        let Some(server) = self.server.as_ref().filter(|_| has_work) else { return Ok(false) };
        match server.capture(self.waits_long.unwrap_or(self.quiet)).await? {
            Ok(capture) if capture.was_cut_short && self.must_stay_up => {
                let detail = "the server stopped answering before its late tools were due";
                self.failures.push(Failure::new(Phase::List, Reason::StartFailed, detail));
            }
            Ok(capture) => {
                self.waits_long = self.waits_long.filter(|_| capture.grew);
                self.captures.push(capture.contract);
            }
            Err(failure) => self.failures.push(failure),
        }
        Ok(true)
    }

    /// Both sides must be confirmed in full. The older one is excused if it has been before, or has left the index.
    pub fn join(mut self, record: &mut Record, is_accused: bool) {
        let is_excused = |failure: &Failure| failure.reason == Reason::NotFound || record.observation.is_confirmed();
        match self.failures.pop().filter(|_| self.captures.len() < CONFIRMING_CAPTURES) {
            Some(failure) if is_accused || !is_excused(&failure) => return unconfirmed(record, failure),
            Some(failure) => record.observation.notes.push(format!("it could not be captured again: {failure}")),
            None => {}
        }
        record.observation.captures.extend(self.captures);
    }
}

impl<'a> History<'a> {
    /// Confirming can make a tool unsteady, which pairs other releases, so this goes on until no break is new.
    pub(super) async fn confirm_breaks(&mut self) -> Result<(), CrawlError> {
        while let Some((old, new, change)) = self.unconfirmed_break() {
            (self.scanner.progress)(Progress::Confirming { from: &change.from, to: &change.to });
            self.confirm(old, new, &change).await?;
            // A side that was given up may be captured again one day, and its break must then be confirmed anew.
            if [old, new].iter().all(|side| self.records[*side].observation.failure.is_none()) {
                self.records[new].details.confirmed_against.push(change.from.clone());
            }
            self.unsaved.extend([change.from, change.to]);
        }
        Ok(())
    }

    fn unconfirmed_break(&self) -> Option<(usize, usize, Change)> {
        self.changes().into_iter().find_map(|change| {
            let (old, new) = (self.position(&change.from)?, self.position(&change.to)?);
            (!self.records[new].details.confirmed_against.contains(&change.from)).then_some((old, new, change))
        })
    }

    fn changes(&self) -> Vec<Change> {
        let counted = self.records.iter().filter(|record| record.standing == Standing::Counts);
        changes(&counted.map(|record| record.observation.clone()).collect::<Vec<_>>())
    }

    async fn confirm(&mut self, old: usize, new: usize, change: &Change) -> Result<(), CrawlError> {
        let mut servers = tokio::try_join!(self.server(old), self.server(new))?;
        self.servers = [(change.from.clone(), servers.0.clone()), (change.to.clone(), servers.1.clone())].into();
        let is_listed = |tool: &str| {
            self.records[new].observation.captures.iter().flat_map(Contract::tools).any(|one| one.name() == tool)
        };
        let (settle, lacks_tools) = (self.scanner.engine.settings.settle, !change.tools().into_iter().all(is_listed));
        if let (Ok(before), Ok(after)) = &mut servers
            && let Some(difference) = make_alike(before, after, lacks_tools).await?
        {
            // Giving up the older side starts a new history. Giving up the newer would leave no score for good.
            let detail = format!("it cannot be run like {}: {difference}", change.to);
            unconfirmed(&mut self.records[old], Failure::new(Phase::Start, Reason::NeedsConfig, detail));
            return Ok(());
        }
        let mut before = Side::new(servers.0.clone(), &self.records[old], settle, false);
        let mut after = Side::new(servers.1.clone(), &self.records[new], settle, lacks_tools);
        after.must_stay_up = lacks_tools && self.records[old].details.has_late_tools;
        while before.capture().await? | after.capture().await? {}
        before.join(&mut self.records[old], false);
        after.join(&mut self.records[new], true);

        let standing = self.changes().into_iter().find(|one| (&one.from, &one.to) == (&change.from, &change.to));
        if let ((Ok(before), Ok(after)), Some(change)) = (servers, standing) {
            let witnesses: Vec<_> = change.findings.iter().filter_map(|finding| finding.witness.as_ref()).collect();
            self.records[new].observation.replays.extend(replay(&before, &after, &change.from, &witnesses).await?);
        }
        Ok(())
    }

    async fn server(&self, position: usize) -> Outcome<Server<'a>> {
        let record = &self.records[position];
        let version = record.observation.label();
        if let Some(known) = self.servers.get(&version) {
            return Ok(known.clone());
        }
        let (Ok(release), Some(recipe)) = (self.catalog.find(Some(&version)), recipe_of(record)) else {
            return Ok(Err(Failure::new(Phase::Resolve, Reason::NotFound, "it has left the index")));
        };
        let plan = self.plan(release);
        match self.scanner.engine.prepare(plan, &recipe).await? {
            Ok(server) => server.as_users_get(plan).await,
            failed => Ok(failed),
        }
    }
}

pub(super) fn recipe_of(record: &Record) -> Option<Recipe> {
    serde_json::from_value(record.details.recipe.clone()?).ok()
}
