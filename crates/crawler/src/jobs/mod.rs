//! The service's jobs, one file each.

mod backfill;
mod image;
mod poll;
mod roll;
mod sync;
mod visit;

use driftless_contract::Target;
use driftless_contract::text::safe_excerpt;
use driftless_store::{Ending, Job, Priority, Record, Subject, Work};
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use crate::CrawlError;
use crate::service::{Service, timetable};

/// What a job leaves to be written, in the transaction that ends its claim.
pub(crate) struct Done {
    pub ending: Ending,
    /// An endpoint's records, of which the last is new or changed.
    pub visited: Option<(Subject, Vec<Record>)>,
    pub pauses_host_until: Option<Timestamp>,
    /// Whether the subject is out of our sight, so that its score must stay at its date.
    pub stops_rolling: bool,
}

impl Done {
    pub fn next(job: Job, due_at: Timestamp) -> Self {
        let ending =
            Ending { job, due_at: Some(due_at), priority: Priority::Regular, fault: None, note: None, memory: None };
        Self { ending, visited: None, pauses_host_until: None, stops_rolling: false }
    }

    /// The subject could not be looked at, for a reason that is no fault of ours. It is tried again tomorrow.
    fn unseen(service: &Service, job: Job, subject: &Subject, note: String) -> Self {
        let mut done = Self::next(job, timetable::daily_slot(&subject.target, service.clock.today(), 1));
        (done.ending.note, done.stops_rolling) = (Some(note), true);
        done
    }

    fn remembering(mut self, memory: &impl Serialize) -> Self {
        self.ending.memory = serde_json::to_string(memory).ok();
        self
    }

    /// Our own fault: nothing is recorded, and the job is tried again later.
    pub fn fault(job: Job, work: &Work, now: Timestamp, cause: &str) -> Self {
        let due_at = timetable::after_fault(job, work.faults, now);
        let fault = Some(safe_excerpt(cause, 500));
        // A job that rests stops its score, which only a run from scratch starts again.
        let memory = work.memory.clone().filter(|_| due_at.is_some());
        let ending = Ending { job, due_at, priority: work.priority, fault, note: None, memory };
        Self { ending, visited: None, pauses_host_until: None, stops_rolling: due_at.is_none() }
    }
}

fn recall<T: DeserializeOwned + Default>(work: &Work) -> T {
    work.memory.as_deref().and_then(|memory| serde_json::from_str(memory).ok()).unwrap_or_default()
}

pub(crate) async fn run(service: &Service, job: Job, work: &Work) -> Result<Done, CrawlError> {
    match job {
        Job::Sync => return sync::run(service, work).await,
        Job::Roll => return roll::run(service).await,
        _ => {}
    }
    let subject = service.store.subject(work.claim.id).await?;
    tracing::Span::current().record("subject", &subject.target);
    if service.blocks().has_target(&subject.target) {
        return Ok(Done::unseen(service, job, &subject, "blocked: the operator has blocked it".into()));
    }
    match (job, subject.target.parse()) {
        (Job::Visit, Ok(Target::Hosted(url))) => visit::run(service, work, subject, &url).await,
        (Job::Poll, Ok(Target::Package { package, .. })) => poll::run(service, work, &subject, &package).await,
        (Job::Backfill, Ok(Target::Package { package, .. })) => backfill::run(service, work, subject, &package).await,
        _ => {
            Ok(Done::unseen(service, job, &subject, "unsupported: the service does not run this kind of target".into()))
        }
    }
}
