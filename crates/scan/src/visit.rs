//! One visit to an endpoint or to the user's own command.

use driftless_capture::{Observed, Server};
use driftless_score::{Observation, changes};
use driftless_store::{Record, Standing, Subject};
use jiff::Timestamp;

use crate::clock::after;
use crate::confirmation::{ConfirmingCaptures, mark_unconfirmed};
use crate::{Progress, ScanError, Scanner, hold};

const HELD_NOTE: &str = "the public is shown this break only once it has lasted six hours";

impl Scanner<'_> {
    /// Someone is waiting, so for them a break is confirmed at once. For the public it is held.
    ///
    /// Returns the visit if it is no part of the stored evidence, and is theirs alone to see.
    pub(crate) async fn visit(&self, subject: &Subject, server: &Server<'_>) -> Result<Option<Observation>, ScanError> {
        self.progress.show(Progress::Planned(1));
        let began = self.clock.now();
        let observed = server.observe().await?;
        let earlier = self.store.records(subject).await?;
        let first_seen = self.record(observed.clone(), time_of_visit(&earlier, began), None);
        let mut visit = first_seen.clone();
        let is_break = shows_a_break(&earlier, &visit);
        if is_break {
            self.confirm_at_once(server, &mut visit).await?;
        }
        let is_held = earlier.iter().any(|record| record.standing == Standing::Held);
        let must_wait = is_break || is_held || hold::repeats_an_outage(&earlier, &observed, began);
        if !subject.is_public() || !must_wait {
            self.save_visit(subject, &visit).await?;
            return Ok(None);
        }
        let held = Record { standing: Standing::Held, ..first_seen };
        let is_published = self.advance_hold(subject, earlier, observed, is_break.then_some(held)).await?;
        if is_break && !is_published {
            visit.observation.notes.push(HELD_NOTE.into());
        }
        Ok((!is_published).then_some(visit.observation))
    }

    async fn confirm_at_once(&self, server: &Server<'_>, visit: &mut Record) -> Result<(), ScanError> {
        self.progress.show(Progress::Confirming { from: "the last visit", to: "this one" });
        let mut confirming = ConfirmingCaptures::new(server, visit, self.engine.settings.settle, true);
        while confirming.needs_capture() {
            confirming.capture().await?;
        }
        match confirming.finish() {
            Ok(captures) => visit.observation.captures.extend(captures),
            Err(failure) => mark_unconfirmed(visit, failure),
        }
        Ok(())
    }

    /// Confirms the held break if that is due, or else starts to hold `new_break`. Returns whether the hold has ended.
    async fn advance_hold(
        &self,
        subject: &Subject,
        mut earlier: Vec<Record>,
        observed: Observed,
        new_break: Option<Record>,
    ) -> Result<bool, ScanError> {
        let now = self.clock.now();
        let record = match hold::take_held(&mut earlier) {
            Some(held) => (hold::next_confirmation(&held) <= now).then(|| hold::add_confirmation(held, observed, now)),
            None => new_break,
        };
        let Some(record) = record else { return Ok(false) };
        self.save_visit(subject, &record).await?;
        Ok(record.standing == Standing::Counts)
    }

    async fn save_visit(&self, subject: &Subject, record: &Record) -> Result<(), ScanError> {
        let mut writer = self.store.write().await?;
        if record.standing == Standing::Held {
            writer.bring_forward(subject, hold::next_confirmation(record)).await?;
        }
        writer.save_record(subject, record).await?;
        Ok(writer.commit().await?)
    }
}

/// A clock that is behind must not put a visit before an earlier one. One from a clock that was ahead can be voided.
pub fn time_of_visit(earlier: &[Record], now: Timestamp) -> Timestamp {
    let counted = earlier.iter().filter(|record| record.observation.voided.is_none());
    after(counted.map(|record| record.observation.at).max(), now)
}

/// Whether it lists what the last visit did, so that nothing need be compared.
pub fn is_unchanged(earlier: &[Record], visit: &Record) -> bool {
    let last = earlier.iter().rfind(|record| record.standing == Standing::Counts);
    last.is_none_or(|last| last.observation.captures == visit.observation.captures)
}

pub fn shows_a_break(earlier: &[Record], visit: &Record) -> bool {
    let counted = earlier.iter().filter(|record| record.standing == Standing::Counts);
    let observations = counted.chain([visit]).map(|record| &record.observation);
    !is_unchanged(earlier, visit) && changes(observations).iter().any(|change| change.at == visit.observation.at)
}
