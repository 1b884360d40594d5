//! An endpoint's daily visit, and the captures that confirm a break over the hours after it.

use std::sync::atomic::Ordering;

use driftless_capture::{Allowance, Observed, Server};
use driftless_contract::Reason;
use driftless_net::{NetError, Obstacle};
use driftless_scan::hold::{add_confirmation, next_confirmation, next_confirmation_of, repeats_an_outage, take_held};
use driftless_scan::resolve::ResolvedServer;
use driftless_scan::{ScanError, is_unchanged, on_own_thread, score_with_page, shows_a_break, time_of_visit};
use driftless_score::day_of;
use driftless_store::{
    History, Job, Loaded, Needed, Note, NoteReason, Record, Standing, Subject, Work, drop_what_does_not_fit,
};
use jiff::{SignedDuration, Timestamp};

use super::{Finished, Visited, saved_state};
use crate::context::JobContext;
use crate::outage::OutageDetector;
use crate::room::Reservation;
use crate::timetable;

/// After this many requests to come back later, the endpoint is recorded as unreachable.
const MAX_DEFERRALS: u32 = 3;
const MAX_DEFERRAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// One endpoint must not be able to shut us out of a host that carries thousands.
const MAX_HOST_PAUSE: SignedDuration = SignedDuration::from_mins(10);

pub(super) struct Visit<'a> {
    pub context: &'a JobContext,
    pub outages: &'a OutageDetector,
    pub work: &'a Work,
    pub endpoint: ResolvedServer,
}

struct Attempt {
    observed: Observed,
    /// What ended a failed attempt without being the server's failure.
    obstacle: Option<Obstacle>,
    got_no_answer: bool,
}

impl Visit<'_> {
    pub async fn run(&self, subject: Subject) -> Result<Finished, ScanError> {
        let context = self.context;
        if context.doubts_the_clock.load(Ordering::Relaxed) {
            return Err(ScanError::Machine("the clock may be wrong, so a visit could not be dated".into()));
        }
        let at = context.clock.now();
        let history = context.store.history(&subject).await?;
        let held = history.held_visit();
        if let Some(due_at) = held.as_ref().map(next_confirmation_of)
            && due_at > at
        {
            return Ok(Finished::next(Job::Visit, due_at));
        }

        let without_room = || Finished::next(Job::Visit, timetable::next_slot(&subject.target, at, 1));
        let mut for_the_list = context.list_room.smallest().await;
        let Some(Attempt { observed, obstacle, .. }) = self.observe(held.is_some(), &mut for_the_list).await? else {
            return Ok(without_room());
        };
        let mut finished = Finished::next(Job::Visit, at);
        match obstacle {
            Some(Obstacle::Forbidden(why)) => {
                return Ok(Finished::unobserved(context, Job::Visit, &subject, note_for(&why)));
            }
            Some(Obstacle::RetryAfter(wait)) => {
                postpone(&mut finished, context.clock.now(), wait);
                let deferrals: u32 = saved_state(self.work);
                if deferrals < MAX_DEFERRALS {
                    finished.result.note =
                        Some(Note::new(NoteReason::Deferred, "the host asked us to come back later"));
                    return Ok(finished.with_state(&(deferrals + 1)));
                }
            }
            None => {}
        }

        let Some((mut loaded, for_the_history)) = self.load(&history, at).await? else { return Ok(without_room()) };
        let reports = loaded.records.extract_if(.., |record| record.standing == Standing::Reported).count();
        let held = take_held(&mut loaded.records);
        if held.as_ref().is_some_and(|held| held.observation.voided.is_some()) {
            context.store.void_held_visit(&subject).await?;
            return Ok(finished);
        }
        let is_requested = self.work.requested_at.is_some();
        if is_requested && held.is_none() && repeats_an_outage(&loaded.records, &observed, at) {
            finished.result.due_at = finished.result.due_at.max(next_visit(&subject, &loaded.records));
            return Ok(finished);
        }

        let record = match held {
            Some(held) => add_confirmation(held, observed, context.clock.now()),
            None => self.new_record(&loaded.records, observed, at).await,
        };
        let is_first_and_usable = loaded.records.is_empty() && record.observation.failure.is_none();
        let known_voids = (!is_first_and_usable).then(|| voided_times(&loaded.records));
        loaded.records.push(record.clone());
        finished.result.due_at = finished.result.due_at.max(next_visit(&subject, &loaded.records));
        let mut scored = None;
        if reports == 0 {
            if for_the_list.is_the_largest || for_the_history.is_the_largest {
                loaded = on_own_thread(move || within_the_limit(loaded)).await;
            }
            scored = Some(score_with_page(&subject, &loaded, context.clock.today()).await);
        }
        let _reservations = [for_the_list, for_the_history];
        finished.visited = Some(Visited { subject, record, scored, known_voids, _reservations });
        Ok(finished)
    }

    /// None when there is no room for the earlier lists now.
    async fn load(&self, history: &History, at: Timestamp) -> Result<Option<(Loaded, Reservation)>, ScanError> {
        let JobContext { store, history_room, .. } = self.context;
        let mut reservation = history_room.smallest().await;
        loop {
            let loaded = store.load(history, Needed::ToScore(day_of(at)), reservation.bytes).await?;
            if !loaded.is_cut || reservation.is_the_largest {
                return Ok(Some((loaded, reservation)));
            }
            drop(loaded);
            if !history_room.enlarge(&mut reservation).await {
                return Ok(None);
            }
        }
    }

    /// It is held if it shows a break.
    async fn new_record(&self, earlier: &[Record], observed: Observed, at: Timestamp) -> Record {
        let record = self.context.scanner().record(observed, time_of_visit(earlier, at), None);
        if is_unchanged(earlier, &record) {
            return record;
        }
        let (earlier, compared) = (earlier.to_vec(), record.clone());
        let is_a_break = on_own_thread(move || shows_a_break(&earlier, &compared)).await;
        Record { standing: if is_a_break { Standing::Held } else { Standing::Counts }, ..record }
    }

    /// No answer is believed only if it comes twice, with proof after each that our own network is up.
    /// None when there is no room for its list now.
    async fn observe(&self, is_confirming: bool, reservation: &mut Reservation) -> Result<Option<Attempt>, ScanError> {
        match self.attempt_with_room(is_confirming, reservation).await? {
            Some(first) if first.got_no_answer => self.attempt_with_room(is_confirming, reservation).await,
            first => Ok(first),
        }
    }

    async fn attempt_with_room(
        &self,
        is_confirming: bool,
        reservation: &mut Reservation,
    ) -> Result<Option<Attempt>, ScanError> {
        loop {
            let allowance = Allowance::of(reservation.bytes);
            let attempt = self.attempt(is_confirming, allowance.clone()).await?;
            if !allowance.was_exceeded() || reservation.is_the_largest {
                return Ok(Some(attempt));
            }
            drop(attempt);
            if !self.context.list_room.enlarge(reservation).await {
                return Ok(None);
            }
        }
    }

    async fn attempt(&self, is_confirming: bool, allowance: Allowance) -> Result<Attempt, ScanError> {
        let politeness = self.context.politeness();
        let mut server = self.context.resolver(politeness.clone()).server(&self.endpoint)?;
        server.allowance = allowance;
        let observed = if is_confirming { confirming_capture(&server).await? } else { server.observe().await? };

        let has_error_status = politeness.last_status().is_some_and(|status| !status.is_success());
        let obstacle = politeness.obstacle();
        let mut got_no_answer = false;
        if let Some(failure) = &observed.failure
            && matches!(failure.reason, Reason::Unreachable | Reason::Timeout)
            && !has_error_status
            && obstacle.is_none()
        {
            got_no_answer = true;
            self.outages.rule_out_outage(self.context, &self.work.host, failure).await?;
        } else if politeness.last_status().is_some() {
            self.outages.note_answer();
        }
        let obstacle = obstacle.filter(|_| observed.failure.is_some());
        Ok(Attempt { observed, obstacle, got_no_answer })
    }
}

async fn confirming_capture(server: &Server<'_>) -> Result<Observed, ScanError> {
    Ok(match server.capture(server.settle * 2).await? {
        Ok(capture) => Observed { captures: vec![capture.contract], ..Observed::default() },
        Err(failure) => failure.into(),
    })
}

/// The new list may push the oldest out.
fn within_the_limit(mut loaded: Loaded) -> Loaded {
    drop_what_does_not_fit(&mut loaded.records);
    loaded
}

fn voided_times(records: &[Record]) -> Vec<Timestamp> {
    let observations = records.iter().map(|record| &record.observation);
    observations.filter(|one| one.is_voided_on_purpose()).map(|one| one.at).collect()
}

fn note_for(forbidden: &NetError) -> Note {
    match forbidden {
        NetError::Refused(_) => Note::new(NoteReason::Refused, "it is not at a public address"),
        why => Note::new(NoteReason::Blocked, why.to_string()),
    }
}

fn postpone(finished: &mut Finished, now: Timestamp, asked: std::time::Duration) {
    let asked = SignedDuration::try_from(asked).unwrap_or(MAX_DEFERRAL);
    let wait = asked.clamp(SignedDuration::from_secs(1), MAX_DEFERRAL);
    finished.result.due_at = Some(now + wait);
    finished.pauses_host_until = Some(now + wait.min(MAX_HOST_PAUSE));
}

fn next_visit(subject: &Subject, records: &[Record]) -> Option<Timestamp> {
    let last = records.last()?;
    if last.standing == Standing::Held {
        return Some(next_confirmation(last));
    }
    let failures = records.iter().rev().take_while(|record| record.observation.failure.is_some()).count();
    let days_later = timetable::days_after_failures(failures);
    Some(timetable::daily_slot(&subject.target, day_of(last.observation.at), days_later))
}
