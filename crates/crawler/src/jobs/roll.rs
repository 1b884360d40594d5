//! Moves every score's window to today, since it moves whether or not anything was captured.

use driftless_scan::{ScanError, score_again, score_again_within};
use driftless_store::{Job, ScoreDate, StoreError, Subject, SubjectId};

use super::Finished;
use crate::context::JobContext;
use crate::timetable;

const LIGHT_HISTORY: usize = 16 << 20;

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
            match roll(context, &subject, choose_date).await {
                Err(error) if error.is_damage() => store.report_fault(&subject, &error.to_string()).await?,
                scored => scored?,
            }
        }
    }
    store.publish_stopped_scores().await?;
    Ok(Finished::next(Job::Roll, timetable::midnight(today, 1)))
}

/// A heavy history takes its turn among those of the visits.
async fn roll(
    context: &JobContext,
    subject: &Subject,
    choose_date: impl Fn(Option<ScoreDate>) -> ScoreDate + Copy,
) -> Result<(), StoreError> {
    if score_again_within(&context.store, subject, choose_date, LIGHT_HISTORY).await?.is_none() {
        let _reservation = context.history_room.largest().await;
        score_again(&context.store, subject, choose_date).await?;
    }
    Ok(())
}
