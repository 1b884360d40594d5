//! Captures both sides of a suspected break again, under comparable conditions, before it is recorded.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Failure, Replay};
use driftless_score::{Change, Confirmation, ConfirmationOutcome, changes, day_of, suspected_changes};
use driftless_store::{Record, Standing};
use futures::future::try_join_all;

use super::History;
use super::rerun::{Recaptured, Rerun};
use crate::confirmation::mark_unconfirmed;
use crate::{Progress, ScanError};

/// A break that has yet to be confirmed, with the positions of its two records.
pub(super) struct Suspect {
    pub old: usize,
    pub new: usize,
    pub change: Change,
}

/// By the versions of the older and the newer release.
pub(super) type Reruns = BTreeMap<(String, String), Rerun>;

impl Suspect {
    fn versions(&self) -> (String, String) {
        (self.change.from.clone(), self.change.to.clone())
    }
}

impl History<'_> {
    /// Confirming can make a tool unsteady, which pairs other releases, so this goes on until no break is new.
    pub(super) async fn confirm_breaks(&mut self, mut made_ahead: Reruns) -> Result<(), ScanError> {
        loop {
            let suspects = self.suspects();
            if suspects.is_empty() {
                return Ok(());
            }
            let mut reruns = std::mem::take(&mut made_ahead);
            let missing: Vec<&Suspect> = suspects.iter().filter(|one| !reruns.contains_key(&one.versions())).collect();
            reruns.extend(self.rerun_all(missing).await?);
            for suspect in suspects {
                let Some(rerun) = reruns.remove(&suspect.versions()) else { continue };
                self.examined.insert(suspect.versions());
                self.conclude(suspect, rerun);
            }
        }
    }

    pub(super) async fn rerun_all(&self, suspects: Vec<&Suspect>) -> Result<Reruns, ScanError> {
        for Suspect { change, .. } in &suspects {
            self.scanner.progress.show(Progress::Confirming { from: &change.from, to: &change.to });
        }
        let reruns = try_join_all(suspects.iter().map(|suspect| self.rerun(suspect))).await?;
        Ok(suspects.into_iter().map(Suspect::versions).zip(reruns).collect())
    }

    pub(super) fn suspects(&self) -> Vec<Suspect> {
        let evidence = self.subject.evidence(&self.records);
        let mut suspected = suspected_changes(&evidence.observations);
        if !evidence.earlier_observations.is_empty() {
            let is_from_earlier =
                |change: &Change| evidence.earlier_observations.iter().any(|one| one.label() == change.from);
            suspected.extend(suspected_changes(evidence.all_observations()).into_iter().filter(is_from_earlier));
        }
        let mut suspects = Vec::new();
        for change in suspected {
            let Some((old, new)) = self.position(&change.from).zip(self.position(&change.to)) else { continue };
            let suspect = Suspect { old, new, change };
            if self.needs_confirming(&suspect) {
                suspects.push(suspect);
            }
        }
        suspects
    }

    fn needs_confirming(&self, suspect: &Suspect) -> bool {
        let Suspect { old, new, change } = suspect;
        let is_wanted = self.backfill.refresh || day_of(change.at) >= self.first_day();
        let was_tried = self.examined.contains(&suspect.versions());
        let may_retry = self.retries_failures && is_wanted && !was_tried;
        match self.records[*new].observation.confirmation_against(&self.records[*old].observation) {
            Some(ConfirmationOutcome::Compared { .. }) => false,
            Some(ConfirmationOutcome::CouldNotTell { .. }) => may_retry,
            None if self.was_confirmed_without_conditions(suspect) => may_retry,
            None => true,
        }
    }

    fn was_confirmed_without_conditions(&self, suspect: &Suspect) -> bool {
        self.records[suspect.new].details.confirmed_against.contains(&suspect.change.from)
    }

    fn conclude(&mut self, suspect: Suspect, rerun: Rerun) {
        let outcome = match rerun {
            Rerun::Done { old, new, replays } => {
                let old_capture = self.add_captures(suspect.old, old, false);
                let new_capture = self.add_captures(suspect.new, Some(new), self.reaches_into_the_score(&suspect));
                self.add_confirmation(&suspect, ConfirmationOutcome::Compared { old_capture, new_capture });
                return self.add_replays(&suspect, replays);
            }
            Rerun::NotComparable(difference) => ConfirmationOutcome::CouldNotTell { why: difference.to_string() },
            // What was confirmed once stands until a capture says otherwise.
            _ if self.was_confirmed_without_conditions(&suspect) => return,
            Rerun::NewFails(failure) if !self.holds_a_proof(suspect.new) && !self.reaches_into_the_score(&suspect) => {
                self.unsaved.insert(suspect.change.to);
                return mark_unconfirmed(&mut self.records[suspect.new], failure);
            }
            Rerun::NewFails(failure) => could_not_capture(&suspect.change.to, &failure),
            Rerun::OldFails(failure) => could_not_capture(&suspect.change.from, &failure),
        };
        self.add_confirmation(&suspect, outcome);
    }

    /// Returns the position of the first capture that stands for this side: a new one, or else a stored one.
    fn add_captures(&mut self, position: usize, recaptured: Option<Recaptured>, is_for_track_record: bool) -> usize {
        let observation = &mut self.records[position].observation;
        let Some(Recaptured { captures, conditions }) = recaptured else { return observation.main_captures().0 };
        self.unsaved.insert(observation.label());
        if is_for_track_record {
            return observation.add_captures_for_track_record(captures, conditions);
        }
        observation.add_captures(captures, conditions)
    }

    /// Whether only the track record asks about a scored release. What is learnt then must not move the score.
    fn reaches_into_the_score(&self, suspect: &Suspect) -> bool {
        self.records[suspect.old].standing == Standing::Earlier
            && self.records[suspect.new].standing == Standing::Counts
    }

    fn add_confirmation(&mut self, suspect: &Suspect, outcome: ConfirmationOutcome) {
        let old = &self.records[suspect.old].observation;
        if self.records[suspect.new].observation.confirmation_against(old) != Some(&outcome) {
            let confirmation = Confirmation { from: suspect.change.from.clone(), outcome };
            self.records[suspect.new].observation.confirmations.push(confirmation);
            self.unsaved.insert(suspect.change.to.clone());
        }
    }

    /// Keeps only those of the tools that are still broken after the confirming captures.
    fn add_replays(&mut self, suspect: &Suspect, mut replays: Vec<Replay>) {
        let Change { from, to, .. } = &suspect.change;
        let changes = changes(self.subject.evidence(&self.records).all_observations());
        let standing = changes.iter().find(|change| change.from == *from && change.to == *to);
        let still_broken: BTreeSet<&str> = standing.map(Change::tools).unwrap_or_default();
        let known = &mut self.records[suspect.new].observation.replays;
        let was_replayed = known.iter().any(|replay| replay.from == *from);
        replays.retain(|replay| !was_replayed && still_broken.contains(replay.tool.as_str()));
        known.extend(replays);
    }

    /// Whether a confirmed break rests on this record, which must then stay usable.
    fn holds_a_proof(&self, position: usize) -> bool {
        let record = &self.records[position];
        let mut others = self.records.iter();
        others.any(|other| was_compared(record, other) || was_compared(other, record))
    }
}

fn was_compared(old: &Record, new: &Record) -> bool {
    let outcome = new.observation.confirmation_against(&old.observation);
    matches!(outcome, Some(ConfirmationOutcome::Compared { .. }))
        || new.details.confirmed_against.contains(&old.observation.label())
}

fn could_not_capture(version: &str, failure: &Failure) -> ConfirmationOutcome {
    let why = format!("driftless could not capture {version} again ({})", failure.reason);
    ConfirmationOutcome::CouldNotTell { why }
}
