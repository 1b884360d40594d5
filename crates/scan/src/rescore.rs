//! Rebuilds judgements from the stored captures.

use driftless_report::page::PageContent;
use driftless_score::{Score, score};
use driftless_store::{
    Loaded, MAX_HISTORY_WEIGHT, Needed, ScoreAndPage, ScoreDate, Store, StoreError, Subject, SubjectId,
};
use jiff::civil::Date;
use tokio::task::JoinError;

use crate::Clock;

#[derive(Debug, Default)]
pub struct Rescored {
    pub count: usize,
    /// The targets that had damaged captures.
    pub mended: Vec<String>,
    /// The old and the new score, where the status or the number differs.
    pub changed: Vec<(Score, Score)>,
}

/// Scores every subject again, each as of the date that it was last scored for.
pub async fn rescore(store: &Store, clock: Clock) -> Result<Rescored, StoreError> {
    let mut rescored = Rescored::default();
    let mut after = SubjectId::default();
    loop {
        let ids = store.scorable_subjects(after).await?;
        let Some(last) = ids.last() else { return Ok(rescored) };
        after = *last;
        for id in ids {
            let subject = store.subject(id).await?;
            let old = store.stored_score(&subject).await?;
            let same_date = |stored: Option<ScoreDate>| stored.unwrap_or(ScoreDate::current(clock.today()));
            let new = match score_again(store, &subject, same_date).await {
                Err(error) if error.is_damage() => {
                    store.mend(&subject, clock.now()).await?;
                    rescored.mended.push(subject.target.clone());
                    score_again(store, &subject, same_date).await?
                }
                scored => scored?,
            };
            rescored.count += 1;
            if let Some(old) = old
                && (old.status != new.status || old.score != new.score)
            {
                rescored.changed.push((old, new));
            }
        }
    }
}

/// Makes jobs that had faults due now, with their damaged captures mended: those of one subject, or all.
/// Returns how many.
pub async fn retry(store: &Store, subject: Option<&Subject>, clock: Clock) -> Result<u64, StoreError> {
    let ids = match subject {
        Some(subject) => vec![subject.id],
        None => store.subjects_with_faults().await?,
    };
    let mut mended = 0;
    for id in ids {
        mended += u64::from(store.mend(&store.subject(id).await?, clock.now()).await?);
    }
    Ok(mended + store.retry(subject, clock.now()).await?)
}

/// `choose_date` turns the stored score's date into the new score's.
///
/// No lock is held while it scores. It scores again if the evidence has changed meanwhile, so that a slower writer
/// cannot publish an older view.
pub async fn score_again(
    store: &Store,
    subject: &Subject,
    choose_date: impl Fn(Option<ScoreDate>) -> ScoreDate,
) -> Result<Score, StoreError> {
    let score = score_again_within(store, subject, choose_date, MAX_HISTORY_WEIGHT).await?;
    Ok(score.expect("every history is cut to this weight"))
}

/// None when its lists weigh more than this, and more could be loaded.
pub async fn score_again_within(
    store: &Store,
    subject: &Subject,
    choose_date: impl Fn(Option<ScoreDate>) -> ScoreDate,
    max_weight: usize,
) -> Result<Option<Score>, StoreError> {
    loop {
        let date = choose_date(store.score_date(subject).await?);
        let revision = store.evidence_revision(subject).await?;
        let history = store.history(subject).await?;
        let loaded = store.load(&history, Needed::ToScore(date.as_of), max_weight).await?;
        if loaded.is_cut && max_weight < MAX_HISTORY_WEIGHT {
            return Ok(None);
        }
        let scored = score_with_page(subject, &loaded, date.as_of).await;

        let mut writer = store.write().await?;
        let is_for_the_same_date = choose_date(writer.lock_score(subject).await?) == date;
        if is_for_the_same_date && writer.evidence_revision(subject).await? == revision {
            writer.save_score_and_page(subject, &scored, date.is_current).await?;
            writer.commit().await?;
            return Ok(Some(scored.score));
        }
    }
}

/// A page that is cheap to make is left until someone asks for it.
pub async fn score_with_page(subject: &Subject, loaded: &Loaded, as_of: Date) -> ScoreAndPage {
    let evidence = subject.evidence(&loaded.records);
    let stores_the_page = loaded.has_a_costly_page && subject.is_public();
    on_own_thread(move || {
        let score = score(&evidence, as_of);
        let page = stores_the_page.then(|| PageContent::of(evidence, &score));
        ScoreAndPage { page: page.and_then(|page| serde_json::to_string(&page).ok()), score }
    })
    .await
}

/// For comparing schemas, which can take long enough to stall every task of an async thread.
pub async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
