//! The confirming captures of one observation.

use std::time::Duration;

use driftless_capture::{CaptureError, Server};
use driftless_contract::{Contract, Failure, Phase, Reason};
use driftless_score::CONFIRMING_CAPTURES;
use driftless_store::Record;

const MAX_FAILURES: usize = 2;

/// Which side of a break an observation is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Older,
    Accused,
}

pub(crate) struct Confirmation<'e> {
    server: Option<Server<'e>>,
    captures: Vec<Contract>,
    failures: Vec<Failure>,
    /// How long each capture waits for late tools.
    settle: Duration,
    /// A tool that looks removed may only be late, so one capture waits twice as long as usual.
    long_settle: Option<Duration>,
    /// Whether the tools that it lacks came late before, so that a run which ends early proves nothing.
    pub must_stay_up: bool,
}

impl<'e> Confirmation<'e> {
    pub fn new(server: Result<Server<'e>, Failure>, record: &Record, settle: Duration, lacks_tools: bool) -> Self {
        let (server, failures) = match server {
            Ok(server) => (Some(server), Vec::new()),
            Err(failure) => (None, vec![failure]),
        };
        Self {
            server,
            captures: Vec::new(),
            failures,
            settle: if record.details.has_late_tools { settle } else { Duration::ZERO },
            long_settle: lacks_tools.then_some(settle * 2),
            must_stay_up: false,
        }
    }

    fn is_complete(&self) -> bool {
        self.captures.len() >= CONFIRMING_CAPTURES
    }

    pub fn needs_capture(&self) -> bool {
        self.server.is_some() && !self.is_complete() && self.failures.len() <= MAX_FAILURES
    }

    /// Makes one capture, if it needs one.
    pub async fn capture(&mut self) -> Result<(), CaptureError> {
        let Some(server) = self.server.as_ref().filter(|_| self.needs_capture()) else { return Ok(()) };
        match server.capture(self.long_settle.unwrap_or(self.settle)).await? {
            Ok(capture) if capture.was_cut_short && self.must_stay_up => {
                let detail = "the server stopped answering before its late tools were due";
                self.failures.push(Failure::new(Phase::List, Reason::StartFailed, detail));
            }
            Ok(capture) => {
                if !capture.grew {
                    self.long_settle = None;
                }
                self.captures.push(capture.contract);
            }
            Err(failure) => self.failures.push(failure),
        }
        Ok(())
    }

    /// Both sides must be confirmed in full. The older one is excused if it has been before, or has left the index.
    pub fn add_to(mut self, record: &mut Record, side: Side) {
        if !self.is_complete()
            && let Some(failure) = self.failures.pop()
        {
            let is_excused = failure.reason == Reason::NotFound || record.observation.is_confirmed();
            if side == Side::Accused || !is_excused {
                return mark_unconfirmed(record, failure);
            }
            record.observation.notes.push(format!("it could not be captured again: {failure}"));
        }
        record.observation.captures.extend(self.captures);
    }
}

/// A break that cannot be confirmed is no accusation: the observation that showed it becomes unusable.
pub fn mark_unconfirmed(record: &mut Record, failure: Failure) {
    let detail = format!("a change could not be confirmed, because {}", failure.detail);
    record.observation.captures.clear();
    record.observation.failure = Some(Failure { detail, ..failure });
}
