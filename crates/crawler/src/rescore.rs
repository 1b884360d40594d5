//! Rebuilds judgements from the stored captures.

use driftless_score::{Score, score};
use driftless_store::{Store, StoreError, Subject};
use jiff::civil::Date;

#[derive(Debug, Default)]
pub struct Rescored {
    pub count: usize,
    /// The old and the new score, where the status or the number differs.
    pub changed: Vec<(Score, Score)>,
}

/// Scores every subject again, each as of the date that it was last scored for.
pub async fn rescore(store: &Store, today: Date) -> Result<Rescored, StoreError> {
    let (mut rescored, mut after) = (Rescored::default(), 0);
    loop {
        let ids = store.scorable_subjects(after).await?;
        let Some(last) = ids.last() else { return Ok(rescored) };
        after = *last;
        for id in ids {
            let subject = store.subject(id).await?;
            let old = store.stored_score(&subject).await?;
            let new = score_again(store, &subject, |published| published.unwrap_or((today, true))).await?;
            rescored.count += 1;
            rescored
                .changed
                .extend(old.filter(|old| (old.status, old.score) != (new.status, new.score)).map(|old| (old, new)));
        }
    }
}

/// `date` turns the published score's date, and whether it is current, into the new score's.
/// The evidence is read while the score is locked, so that a slower writer cannot publish an older view.
pub(crate) async fn score_again(
    store: &Store,
    subject: &Subject,
    date: impl FnOnce(Option<(Date, bool)>) -> (Date, bool),
) -> Result<Score, StoreError> {
    let mut writer = store.write().await?;
    let (as_of, is_current) = date(writer.published_as_of(subject).await?);
    let score = score(&store.evidence(subject).await?, as_of);
    writer.save_score(subject, &score, is_current).await?;
    writer.commit().await?;
    Ok(score)
}
