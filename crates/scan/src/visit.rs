//! One visit to an endpoint or to the user's own command.

use driftless_capture::Server;
use driftless_score::changes;
use driftless_store::{Record, Subject};

use crate::confirmation::{Confirmation, Side};
use crate::{Progress, ScanError, Scanner};

impl Scanner<'_> {
    /// Someone is waiting, so a break is confirmed at once. The service spreads its confirming captures over hours.
    pub(crate) async fn visit(&self, subject: &Subject, server: &Server<'_>) -> Result<(), ScanError> {
        self.progress.show(Progress::Planned(1));
        let at = self.clock.now();
        let mut record = self.record(server.observe().await?, at, None);
        let earlier = self.store.records(subject).await?;
        if shows_a_break(subject, &earlier, &record) {
            self.progress.show(Progress::Confirming { from: "the last visit", to: "this one" });
            let mut confirmation = Confirmation::new(Ok(server.clone()), &record, self.engine.settings.settle, true);
            while confirmation.needs_capture() {
                confirmation.capture().await?;
            }
            confirmation.add_to(&mut record, Side::Accused);
        }
        let mut writer = self.store.write().await?;
        writer.save_record(subject, &record).await?;
        Ok(writer.commit().await?)
    }
}

pub fn shows_a_break(subject: &Subject, earlier: &[Record], visit: &Record) -> bool {
    let mut observations = subject.evidence(earlier).observations;
    let is_unchanged = observations.last().is_none_or(|last| last.captures == visit.observation.captures);
    observations.push(visit.observation.clone());
    !is_unchanged && changes(&observations).iter().any(|change| change.at == visit.observation.at)
}
