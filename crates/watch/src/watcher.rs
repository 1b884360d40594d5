//! Checks the servers of a lock, once or round after round.

use std::path::Path;
use std::time::Duration;

use driftless_diff::Severity;
use driftless_gate::{Approver, Gate, GateError, Lock};
use tokio::time::{Instant, sleep_until};

use crate::keys::watcher_of;
use crate::log::warn_of_error;
use crate::outbox::Outbox;
use crate::round::Round;
use crate::{Services, WatchError, interval};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(300);

pub struct Watcher<'a> {
    pub gate: Gate<'a>,
    pub lock: Lock,
    pub lockfile: &'a Path,
    /// The servers that the user names. With none, all are watched.
    pub names: &'a [String],
    /// None leaves it to the settings.
    pub interval: Option<Duration>,
}

impl Watcher<'_> {
    /// Approvals are sought only here, so an entry that changes later is not run.
    pub async fn prepare(&mut self, approver: &impl Approver) -> Result<(), WatchError> {
        let servers = self.lock.chosen(self.names)?;
        if servers.is_empty() {
            return Err(WatchError::Input("the lock holds no server".into()));
        }
        self.gate.seek_approval_to_check(&servers, self.names, approver).await?;
        self.interval = Some(interval::choose(self.interval, &self.gate.settings, DEFAULT_INTERVAL)?);
        Ok(())
    }

    /// Sends the alerts that are due, and returns the severity of the worst check.
    pub async fn check_once(self, services: Services<'_>) -> Result<Severity, WatchError> {
        let outbox = self.open_outbox(services)?;
        let severity = self.run_round(&outbox, Instant::now()).await;
        outbox.flush().await;
        Ok(severity)
    }

    /// Returns only if it cannot start.
    pub async fn keep_checking(mut self, services: Services<'_>) -> Result<(), WatchError> {
        let outbox = self.open_outbox(services)?;
        tokio::join!(self.run_rounds(&outbox), outbox.keep_flushing());
        Ok(())
    }

    fn open_outbox<'s>(&self, services: Services<'s>) -> Result<Outbox<'s>, WatchError> {
        Outbox::open(services, watcher_of(self.lockfile, "lock")?, &self.gate.settings)
    }

    async fn run_round(&self, outbox: &Outbox<'_>, end: Instant) -> Severity {
        warn_of_error(outbox.log, self.lock.chosen(self.names).map(drop));
        let round = Round { gate: &self.gate, lock: &self.lock, outbox, end };
        round.run(&self.lock.matching(self.names)).await
    }

    /// The files are read again for each round, so `lock --update` ends an incident.
    async fn run_rounds(&mut self, outbox: &Outbox<'_>) {
        loop {
            let end = Instant::now() + self.interval.unwrap_or(DEFAULT_INTERVAL);
            self.run_round(outbox, end).await;
            sleep_until(end).await;
            if let Err(error) = self.read_files_again() {
                outbox.log.warn(&format!("going on with the files as they were: {error}"));
            }
        }
    }

    /// Both are replaced, or neither.
    fn read_files_again(&mut self) -> Result<(), GateError> {
        let gate = self.gate.reopen()?;
        self.lock = Lock::require(self.lockfile)?;
        self.gate = gate;
        Ok(())
    }
}
