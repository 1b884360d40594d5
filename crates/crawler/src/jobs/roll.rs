//! Moves every score's window to today, since it moves whether or not anything was captured.

use driftless_scan::{ScanError, score_again};
use driftless_store::{Job, ScoreDate, SubjectId};

use super::Finished;
use crate::context::JobContext;
use crate::timetable;

pub(super) async fn run(context: &JobContext) -> Result<Finished, ScanError> {
    let store = &context.store;
    let today = context.clock.today();
    store.adopt_scanned(context.clock.now()).await?;
    // Another writer may have moved or stopped a score since it was selected.
    let choose_date = |stored: Option<ScoreDate>| match stored {
        Some(stored) if stored.as_of > today || !stored.is_current => stored,
        _ => ScoreDate::current(today),
    };
    let mut after = SubjectId::default();
    loop {
        let ids = store.subjects_to_roll(after, today).await?;
        let Some(last) = ids.last() else { break };
        after = *last;
        for id in ids {
            let subject = store.subject(id).await?;
            match score_again(store, &subject, choose_date).await {
                Err(error) if error.is_damage() => store.report_fault(&subject, &error.to_string()).await?,
                scored => drop(scored?),
            }
        }
    }
    store.publish_stopped_scores().await?;
    Ok(Finished::next(Job::Roll, timetable::midnight(today, 1)))
}
