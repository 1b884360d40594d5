//! One visit to an endpoint or to the user's own command.

use driftless_capture::Server;
use driftless_contract::Failure;
use driftless_score::changes;
use driftless_store::{Record, Subject};

use super::side::Side;
use super::{Progress, Scanner};
use crate::CrawlError;

impl Scanner<'_> {
    /// Someone is waiting, so a break is confirmed at once. The service spreads its confirming captures over hours.
    pub async fn visit(&self, subject: &Subject, server: &Server<'_>) -> Result<(), CrawlError> {
        (self.progress)(Progress::Planned(1));
        let at = self.clock.now();
        let mut record = self.record(server.observe().await?, at, None);
        if shows_a_break(subject, &self.store.records(subject).await?, &record) {
            (self.progress)(Progress::Confirming { from: "the last visit", to: "this one" });
            let mut side = Side::new(Ok(server.clone()), &record, self.engine.settings.settle, true);
            while side.capture().await? {}
            side.join(&mut record, true);
        }
        let mut writer = self.store.write().await?;
        writer.save_record(subject, &record).await?;
        Ok(writer.commit().await?)
    }
}

pub(crate) fn shows_a_break(subject: &Subject, earlier: &[Record], visit: &Record) -> bool {
    let mut observations = subject.evidence(earlier).observations;
    let is_unchanged = observations.last().is_none_or(|last| last.captures == visit.observation.captures);
    observations.push(visit.observation.clone());
    !is_unchanged && changes(&observations).iter().any(|change| change.at == visit.observation.at)
}

/// A break that cannot be confirmed is no accusation: the observation that showed it becomes unusable.
pub(crate) fn unconfirmed(record: &mut Record, failure: Failure) {
    let detail = format!("a change could not be confirmed, because {}", failure.detail);
    record.observation.captures.clear();
    record.observation.failure = Some(Failure { detail, ..failure });
}
