//! Moves every score's window to today, since it moves whether or not anything was captured.

use driftless_store::Job;
use jiff::civil::Date;

use super::Done;
use crate::CrawlError;
use crate::rescore::score_again;
use crate::service::{Service, timetable};

pub(super) async fn run(service: &Service) -> Result<Done, CrawlError> {
    let (store, today, mut after) = (&service.store, service.clock.today(), 0);
    store.adopt_scanned(service.clock.now()).await?;
    let date = |published: Option<(Date, bool)>| {
        published.filter(|(date, is_current)| *date > today || !is_current).unwrap_or((today, true))
    };
    loop {
        let ids = store.scored_subjects(after, Some(today)).await?;
        let Some(last) = ids.last() else { return Ok(Done::next(Job::Roll, timetable::midnight(today, 1))) };
        after = *last;
        for id in ids {
            score_again(store, &store.subject(id).await?, date).await?;
        }
    }
}
