//! Captures both sides of a break again before it is recorded, and replays its witnesses.

use std::collections::{BTreeMap, BTreeSet};

use driftless_capture::{CaptureError, Outcome, Server, make_comparable, replay};
use driftless_contract::{Contract, Failure, Phase, Reason, Replay};
use driftless_score::{Change, Observation, changes};
use driftless_store::{Record, Standing};
use futures::future::try_join_all;

use super::{History, recipe_of};
use crate::confirmation::{Confirmation, Side, mark_unconfirmed};
use crate::{Progress, ScanError};

/// A break that has yet to be confirmed, with the positions of its two records.
struct UnconfirmedBreak {
    old: usize,
    new: usize,
    change: Change,
}

/// A release installed again, or why it could not be.
type Reinstalled<'a> = Result<Server<'a>, Failure>;

enum Rerun<'a> {
    /// How the two releases' runs would differ.
    NotComparable(String),
    Done {
        old: Box<Confirmation<'a>>,
        new: Box<Confirmation<'a>>,
        replays: Vec<Replay>,
    },
}

impl<'a> History<'a> {
    /// Confirming can make a tool unsteady, which pairs other releases, so this goes on until no break is new.
    pub(super) async fn confirm_breaks(&mut self) -> Result<(), ScanError> {
        loop {
            let breaks = self.unconfirmed_breaks();
            if breaks.is_empty() {
                return Ok(());
            }
            for UnconfirmedBreak { change, .. } in &breaks {
                self.scanner.progress.show(Progress::Confirming { from: &change.from, to: &change.to });
            }
            let servers = self.reinstall_sides(&breaks).await?;
            let reruns = breaks.iter().map(|one| self.rerun(one, servers[&one.old].clone(), servers[&one.new].clone()));
            let reruns = try_join_all(reruns).await?;
            for (one, rerun) in breaks.into_iter().zip(reruns) {
                self.conclude(one, rerun);
            }
        }
    }

    fn unconfirmed_breaks(&self) -> Vec<UnconfirmedBreak> {
        let mut breaks = Vec::new();
        for change in self.changes() {
            let Some(old) = self.position(&change.from) else { continue };
            let Some(new) = self.position(&change.to) else { continue };
            if !self.records[new].details.confirmed_against.contains(&change.from) {
                breaks.push(UnconfirmedBreak { old, new, change });
            }
        }
        breaks
    }

    fn changes(&self) -> Vec<Change> {
        let counted = self.records.iter().filter(|record| record.standing == Standing::Counts);
        let observations: Vec<Observation> = counted.map(|record| record.observation.clone()).collect();
        changes(&observations)
    }

    /// Each release once, by the position of its record.
    async fn reinstall_sides(
        &self,
        breaks: &[UnconfirmedBreak],
    ) -> Result<BTreeMap<usize, Reinstalled<'a>>, ScanError> {
        let positions: BTreeSet<usize> = breaks.iter().flat_map(|one| [one.old, one.new]).collect();
        let installs = positions.iter().map(|position| self.reinstall(&self.records[*position]));
        let servers = try_join_all(installs).await?;
        Ok(positions.into_iter().zip(servers).collect())
    }

    async fn reinstall(&self, record: &Record) -> Outcome<Server<'a>> {
        let version = record.observation.label();
        let (Ok(release), Some(recipe)) = (self.catalog.find(Some(&version)), recipe_of(record)) else {
            return Ok(Err(Failure::new(Phase::Resolve, Reason::NotFound, "it has left the index")));
        };
        let plan = self.plan(release);
        match self.scanner.engine.prepare(plan, &recipe).await? {
            Ok(server) => server.with_user_install(plan).await,
            failed => Ok(failed),
        }
    }

    async fn rerun(
        &self,
        unconfirmed: &UnconfirmedBreak,
        mut old_server: Reinstalled<'a>,
        mut new_server: Reinstalled<'a>,
    ) -> Result<Rerun<'a>, CaptureError> {
        let change = &unconfirmed.change;
        let old_record = &self.records[unconfirmed.old];
        let new_record = &self.records[unconfirmed.new];
        let lacks_tools = change.tools().into_iter().any(|tool| !lists(new_record, tool));
        if let (Ok(old), Ok(new)) = (&mut old_server, &mut new_server)
            && let Some(difference) = make_comparable(old, new, lacks_tools).await?
        {
            return Ok(Rerun::NotComparable(difference));
        }

        let settle = self.scanner.engine.settings.settle;
        let mut old = Confirmation::new(old_server.clone(), old_record, settle, false);
        let mut new = Confirmation::new(new_server.clone(), new_record, settle, lacks_tools);
        new.must_stay_up = lacks_tools && old_record.details.has_late_tools;
        let captures = capture_alternately(&mut old, &mut new);
        let replays = replay_witnesses(change, &old_server, &new_server);
        let ((), replays) = futures::try_join!(captures, replays)?;
        Ok(Rerun::Done { old: Box::new(old), new: Box::new(new), replays })
    }

    fn conclude(&mut self, unconfirmed: UnconfirmedBreak, rerun: Rerun<'a>) {
        // A side that is given up may be captured again one day, and its break must then be confirmed anew.
        if self.has_given_up_a_side(&unconfirmed) {
            return;
        }
        let change = &unconfirmed.change;
        self.unsaved.insert(change.from.clone());
        self.unsaved.insert(change.to.clone());
        match rerun {
            // Giving up the older side starts a new history. Giving up the newer would leave no score for good.
            Rerun::NotComparable(difference) => {
                let detail = format!("it cannot be run like {}: {difference}", change.to);
                let failure = Failure::new(Phase::Start, Reason::NeedsConfig, detail);
                mark_unconfirmed(&mut self.records[unconfirmed.old], failure);
            }
            Rerun::Done { old, new, replays } => {
                old.add_to(&mut self.records[unconfirmed.old], Side::Older);
                new.add_to(&mut self.records[unconfirmed.new], Side::Accused);
                if !self.has_given_up_a_side(&unconfirmed) {
                    self.mark_confirmed(unconfirmed, replays);
                }
            }
        }
    }

    fn has_given_up_a_side(&self, unconfirmed: &UnconfirmedBreak) -> bool {
        [unconfirmed.old, unconfirmed.new].iter().any(|side| self.records[*side].observation.failure.is_some())
    }

    /// Keeps only the replays of the tools that are still broken after the confirming captures.
    fn mark_confirmed(&mut self, UnconfirmedBreak { new, change, .. }: UnconfirmedBreak, mut replays: Vec<Replay>) {
        let changes = self.changes();
        let remaining = changes.iter().find(|one| one.from == change.from && one.to == change.to);
        let still_broken = remaining.map(Change::tools).unwrap_or_default();
        replays.retain(|replay| still_broken.contains(replay.tool.as_str()));
        let record = &mut self.records[new];
        record.observation.replays.extend(replays);
        record.details.confirmed_against.push(change.from);
    }
}

fn lists(record: &Record, tool: &str) -> bool {
    record.observation.captures.iter().flat_map(Contract::tools).any(|listed| listed.name() == tool)
}

async fn capture_alternately(old: &mut Confirmation<'_>, new: &mut Confirmation<'_>) -> Result<(), CaptureError> {
    while old.needs_capture() || new.needs_capture() {
        old.capture().await?;
        new.capture().await?;
    }
    Ok(())
}

async fn replay_witnesses(
    change: &Change,
    old: &Reinstalled<'_>,
    new: &Reinstalled<'_>,
) -> Result<Vec<Replay>, CaptureError> {
    let (Ok(old), Ok(new)) = (old, new) else { return Ok(Vec::new()) };
    let witnesses: Vec<_> = change.findings.iter().filter_map(|finding| finding.witness.as_ref()).collect();
    replay(old, new, &change.from, &witnesses).await
}
