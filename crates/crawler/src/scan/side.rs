//! The confirming captures of one observation.

use std::time::Duration;

use driftless_capture::{CaptureError, Server};
use driftless_contract::{Contract, Failure, Phase, Reason};
use driftless_store::Record;

use super::{CONFIRMING_CAPTURES, unconfirmed};

const MAX_FAILURES: usize = 2;

pub(super) struct Side<'e> {
    server: Option<Server<'e>>,
    captures: Vec<Contract>,
    failures: Vec<Failure>,
    quiet: Duration,
    /// A tool that looks removed may only be late, so one capture waits twice as long as usual.
    waits_long: Option<Duration>,
    /// Whether the tools that it lacks came late before, so that a run which ends early proves nothing.
    pub must_stay_up: bool,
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
        let has_work = self.captures.len() < CONFIRMING_CAPTURES && self.failures.len() <= MAX_FAILURES;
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
