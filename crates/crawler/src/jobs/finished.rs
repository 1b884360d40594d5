//! What a job leaves to be written, in the transaction that ends its claim.

use std::time::Duration;

use driftless_contract::text::safe_excerpt;
use driftless_store::{Job, JobResult, Note, NoteReason, Priority, Record, ScoreAndPage, Subject, Work};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::JobContext;
use crate::room::Reservation;
use crate::timetable;

const MAX_INTERRUPTIONS: u32 = 2;

pub(crate) struct Finished {
    pub result: JobResult,
    pub visited: Option<Visited>,
    pub pauses_host_until: Option<Timestamp>,
    /// Whether the subject is out of our sight, so that its score must stay at its date.
    pub stops_rolling: bool,
}

pub(crate) struct Visited {
    pub subject: Subject,
    /// New, or with one more confirming capture.
    pub record: Record,
    /// None when a maintainer's reports may decide the score.
    pub scored: Option<ScoreAndPage>,
    /// The times of the voided visits that the score knew of. None for a first usable visit, which no void can concern.
    pub known_voids: Option<Vec<Timestamp>>,
    pub _reservations: [Reservation; 2],
}

impl Finished {
    fn new(result: JobResult) -> Self {
        Self { result, visited: None, pauses_host_until: None, stops_rolling: false }
    }

    pub fn next(job: Job, due_at: Timestamp) -> Self {
        let priority = Priority::Regular;
        Self::new(JobResult { job, due_at: Some(due_at), priority, fault: None, note: None, state: None })
    }

    pub(super) fn with_priority(mut self, priority: Priority) -> Self {
        self.result.priority = priority;
        self
    }

    /// The subject could not be observed, for a reason that is no fault of ours. It is tried again tomorrow.
    pub(super) fn unobserved(context: &JobContext, job: Job, subject: &Subject, note: Note) -> Self {
        let tomorrow = timetable::daily_slot(&subject.target, context.clock.today(), 1);
        let mut finished = Self::next(job, tomorrow);
        finished.result.note = Some(note);
        finished.stops_rolling = true;
        finished
    }

    /// A source is paused. The job is as it was, and goes on after that.
    pub fn deferred(job: Job, work: &Work, now: Timestamp, pause: Duration) -> Self {
        let due_at = Some(timetable::after_pause(&seed_of(work), now, pause));
        let note = Some(Note::new(NoteReason::Deferred, "its source is down, or asked us to come back later"));
        Self::new(JobResult { job, due_at, priority: work.priority, fault: None, note, state: work.state.clone() })
    }

    /// Our own fault: nothing is recorded, and the job is tried again later.
    pub fn fault(job: Job, work: &Work, now: Timestamp, cause: &str) -> Self {
        let due_at = timetable::after_fault(job, work.faults, now);
        let is_resting = due_at.is_none();
        // A job that rests stops its score, which only a run from scratch starts again.
        let state = if is_resting { None } else { work.state.clone() };
        let fault = Some(safe_excerpt(cause, 500));
        let result = JobResult { job, due_at, priority: work.priority, fault, note: None, state };
        Self { stops_rolling: is_resting, ..Self::new(result) }
    }

    /// None unless workers keep dying while they run it. Such jobs are run apart once more, and then they rest.
    pub fn set_aside(job: Job, work: &Work, now: Timestamp) -> Option<Self> {
        let is_its_run_apart = work.interruptions == MAX_INTERRUPTIONS && work.faults > 0;
        if work.interruptions < MAX_INTERRUPTIONS || is_its_run_apart || work.claim.id.subject().is_none() {
            return None;
        }
        let cause = format!("its worker died while it ran, {} times in a row", work.interruptions);
        let mut finished = Self::fault(job, work, now, &cause);
        let may_run_again = work.interruptions == MAX_INTERRUPTIONS;
        finished.result.due_at = may_run_again.then(|| timetable::next_slot(&seed_of(work), now, 1));
        if !may_run_again {
            finished.result.state = None;
            finished.stops_rolling = true;
        }
        Some(finished)
    }

    /// The next run gets it back from `saved_state`.
    pub(super) fn with_state(mut self, state: &impl Serialize) -> Self {
        self.result.state = serde_json::to_string(state).ok();
        self
    }
}

fn seed_of(work: &Work) -> String {
    format!("{:?}", work.claim.id)
}

pub(super) fn saved_state<T: DeserializeOwned + Default>(work: &Work) -> T {
    work.state.as_deref().and_then(|state| serde_json::from_str(state).ok()).unwrap_or_default()
}
