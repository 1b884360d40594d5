//! What is due: one row for each public subject, and one for each chore.

use driftless_contract::Target;
use jiff::Timestamp;

use crate::columns::{Flag, Millis, OptionalMillis, ScheduleId, SubjectId};
use crate::error::Result;
use crate::{Job, Note, NoteReason, Priority, Store, Subject, Writer};

/// Where a target stands in the schedule.
#[derive(Debug, Clone, PartialEq, Eq, sqlx::FromRow)]
pub struct ScanState {
    /// Set until a requested scan is done.
    #[sqlx(try_from = "OptionalMillis")]
    pub requested_at: Option<Timestamp>,
    #[sqlx(try_from = "Flag")]
    pub is_running: bool,
    /// None when nothing is planned.
    #[sqlx(try_from = "OptionalMillis")]
    pub due_at: Option<Timestamp>,
    /// Whether its last run ended in a fault of ours. The cause is for the operator alone.
    #[sqlx(try_from = "Flag")]
    pub has_fault: bool,
    /// Why there is no new observation.
    pub note: Option<Note>,
}

fn row_of_chore(job: Job) -> ScheduleId {
    ScheduleId(-(job as i64))
}

fn host_of(target: &str) -> String {
    match target.parse() {
        Ok(Target::Hosted(url)) => url.host_str().unwrap_or_default().trim_end_matches('.').to_owned(),
        _ => String::new(),
    }
}

impl Writer {
    /// Plans a first look at a public subject, unless something is planned or it rests after faults.
    pub async fn plan(&mut self, subject: &Subject, now: Timestamp) -> Result<()> {
        sqlx::query(
            "INSERT INTO schedule (id, job, host, due_at, priority) VALUES ($1, $2, $3, $4, 0) ON CONFLICT (id)
             DO UPDATE SET due_at = excluded.due_at, job = excluded.job, note = NULL
             WHERE schedule.due_at IS NULL AND schedule.faults = 0",
        )
        .bind(subject.id)
        .bind(Job::first_for(subject.kind))
        .bind(host_of(&subject.target))
        .bind(Millis(now))
        .execute(self.connection())
        .await?;
        Ok(())
    }

    /// Puts a scan of a public subject first in line. Asking again before it is done changes nothing.
    pub async fn request(&mut self, subject: &Subject, now: Timestamp) -> Result<()> {
        self.plan(subject, now).await?;
        sqlx::query(
            "UPDATE schedule SET job = $1, due_at = $2, requested_at = $2, priority = 2, is_pinned = 1, faults = 0,
                 claim = CASE WHEN worker IS NULL THEN NULL ELSE claim END
             WHERE id = $3 AND requested_at IS NULL",
        )
        .bind(Job::first_for(subject.kind))
        .bind(Millis(now))
        .bind(subject.id)
        .execute(self.connection())
        .await?;
        Ok(())
    }

    /// Has the service, if it follows the subject, come back no later than this.
    pub async fn bring_forward(&mut self, subject: &Subject, due_at: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE schedule SET due_at = $1 WHERE id = $2 AND due_at > $1");
        query.bind(Millis(due_at)).bind(subject.id).execute(self.connection()).await?;
        Ok(())
    }

    /// Stops following a subject that no listing names any more, unless someone asked for it.
    pub(crate) async fn retire_if_unlisted(&mut self, id: SubjectId) -> Result<()> {
        let query = sqlx::query(
            "UPDATE schedule SET due_at = NULL, claim = NULL, worker = NULL, faults = 0, note = $2
             WHERE id = $1 AND is_pinned = 0 AND NOT EXISTS (SELECT 1 FROM listing_members WHERE subject_id = $1)",
        );
        let note = Note::new(NoteReason::Unlisted, "no listing names it any more");
        let retired = query.bind(id).bind(note).execute(self.connection()).await?;
        if retired.rows_affected() > 0 {
            self.stop_rolling(id).await?;
        }
        Ok(())
    }

    /// A score that nothing keeps fresh must not gain clean days.
    pub async fn stop_rolling(&mut self, id: SubjectId) -> Result<()> {
        self.publish_as_stopped(id, true).await
    }

    async fn publish_as_stopped(&mut self, id: SubjectId, was_current: bool) -> Result<()> {
        let query = "UPDATE scores SET is_current = 0 WHERE subject_id = $1 AND is_current = $2 RETURNING body";
        let body: Option<String> =
            sqlx::query_scalar(query).bind(id).bind(Flag(was_current)).fetch_optional(self.connection()).await?;
        match body.and_then(|body| serde_json::from_str(&body).ok()) {
            Some(score) => self.publish(id, &score, false, None).await,
            None => Ok(()),
        }
    }

    /// Forgets a request for something that turned out not to be there, unless a listing names it.
    pub async fn drop_if_never_scored(&mut self, id: SubjectId) -> Result<()> {
        sqlx::query(
            "UPDATE schedule SET due_at = NULL, is_pinned = 0 WHERE id = $1 AND requested_at IS NULL
             AND NOT EXISTS (SELECT 1 FROM scores WHERE subject_id = $1)
             AND NOT EXISTS (SELECT 1 FROM listing_members WHERE subject_id = $1)",
        )
        .bind(id)
        .execute(self.connection())
        .await?;
        Ok(())
    }
}

impl Store {
    /// A score that is not rolled still ages, and a copy has to hear of that.
    pub async fn publish_stopped_scores(&self) -> Result<()> {
        let query = "SELECT subject_id FROM summaries JOIN scores USING (subject_id) WHERE is_current = 0";
        for id in sqlx::query_scalar::<_, SubjectId>(query).fetch_all(&self.readers).await? {
            let mut writer = self.write().await?;
            writer.publish_as_stopped(id, false).await?;
            writer.commit().await?;
        }
        Ok(())
    }

    /// Plans a chore if it is new. With `at_once`, it is due now whenever it last ran.
    pub async fn plan_chore(&self, job: Job, now: Timestamp, at_once: bool) -> Result<()> {
        sqlx::query(
            "INSERT INTO schedule (id, job, host, due_at, priority) VALUES ($1, $2, '', $3, 1) ON CONFLICT (id)
             DO UPDATE SET due_at = excluded.due_at, faults = 0 WHERE $4 = 1 AND schedule.worker IS NULL",
        )
        .bind(row_of_chore(job))
        .bind(job)
        .bind(Millis(now))
        .bind(Flag(at_once))
        .execute(&self.writers)
        .await?;
        Ok(())
    }

    /// What a chore kept from its last run, as JSON.
    pub async fn chore_state(&self, job: Job) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT memory FROM schedule WHERE id = $1").bind(row_of_chore(job));
        Ok(query.fetch_optional(&self.readers).await?.flatten())
    }

    /// Every package that the service follows.
    pub async fn followed_packages(&self) -> Result<Vec<(SubjectId, String)>> {
        let query = "SELECT id, target FROM schedule JOIN public_subjects USING (id)
                     WHERE job IN ('poll', 'backfill') AND due_at IS NOT NULL";
        Ok(sqlx::query_as(query).fetch_all(&self.readers).await?)
    }

    /// Makes a package's poll due. False when a worker has the package, and may have read its index too early.
    pub async fn poll_now(&self, id: SubjectId, now: Timestamp) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE schedule SET due_at = CASE WHEN faults = 0 AND due_at > $1 THEN $1 ELSE due_at END
             WHERE id = $2 AND claim IS NULL",
        );
        Ok(query.bind(Millis(now)).bind(id).execute(&self.writers).await?.rows_affected() > 0)
    }

    /// Names a subject in `status`. Its next job reads all its records, so that the fault shows until it is mended.
    pub async fn report_fault(&self, subject: &Subject, cause: &str) -> Result<()> {
        let query = sqlx::query("UPDATE schedule SET faults = 1, fault = $1, job = $2 WHERE id = $3 AND faults = 0");
        query.bind(cause).bind(Job::first_for(subject.kind)).bind(subject.id).execute(&self.writers).await?;
        Ok(())
    }

    /// The subjects whose last job ended in a fault of ours.
    pub async fn subjects_with_faults(&self) -> Result<Vec<SubjectId>> {
        let query = "SELECT id FROM schedule WHERE faults > 0 AND id > 0 ORDER BY id";
        Ok(sqlx::query_scalar(query).fetch_all(&self.readers).await?)
    }

    /// Takes over the public subjects that `scan` has made.
    pub async fn adopt_scanned(&self, now: Timestamp) -> Result<()> {
        let query = "SELECT subject_id FROM scores JOIN public_subjects ON id = subject_id
                     WHERE NOT EXISTS (SELECT 1 FROM schedule WHERE schedule.id = subject_id)";
        for id in sqlx::query_scalar(query).fetch_all(&self.readers).await? {
            let subject = self.subject(id).await?;
            let mut writer = self.write().await?;
            writer.plan(&subject, now).await?;
            sqlx::query("UPDATE schedule SET is_pinned = 1 WHERE id = $1")
                .bind(id)
                .execute(writer.connection())
                .await?;
            writer.commit().await?;
        }
        Ok(())
    }

    pub async fn scan_state(&self, subject: &Subject) -> Result<Option<ScanState>> {
        let query = sqlx::query_as(
            "SELECT requested_at, due_at, note, CASE WHEN worker IS NULL THEN 0 ELSE 1 END AS is_running,
                 CASE WHEN faults > 0 THEN 1 ELSE 0 END AS has_fault
             FROM schedule WHERE id = $1",
        );
        Ok(query.bind(subject.id).fetch_optional(&self.readers).await?)
    }

    /// Whether no package waits for a worker with a sandbox.
    pub async fn is_idle(&self, now: Timestamp) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM schedule WHERE job = $1 AND due_at <= $2 AND worker IS NULL LIMIT 1");
        Ok(query.bind(Job::Backfill).bind(Millis(now)).fetch_optional(&self.readers).await?.is_none())
    }

    /// Once no package waits and the first pass has ended, makes due the work that a first pass has put off, for this many packages.
    pub async fn resume_put_off(&self, now: Timestamp, packages: usize) -> Result<()> {
        let find = sqlx::query_scalar(
            "SELECT id FROM schedule WHERE job = $1 AND priority = $2 AND due_at IS NOT NULL AND faults = 0
             AND claim IS NULL ORDER BY due_at LIMIT $3",
        );
        let find = find.bind(Job::Poll).bind(Priority::AfterFirstPass).bind(packages as i64);
        let put_off: Vec<SubjectId> = find.fetch_all(&self.readers).await?;
        if put_off.is_empty() || !self.is_idle(now).await? || self.is_in_a_first_pass(now).await? {
            return Ok(());
        }
        for id in put_off {
            let resume = sqlx::query(
                "UPDATE schedule SET job = $1, due_at = $2 WHERE id = $3 AND job = $4 AND due_at IS NOT NULL
                 AND claim IS NULL",
            );
            resume.bind(Job::Backfill).bind(Millis(now)).bind(id).bind(Job::Poll).execute(&self.writers).await?;
        }
        Ok(())
    }

    async fn is_in_a_first_pass(&self, now: Timestamp) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM schedule WHERE job = $1 AND priority = $2 AND due_at <= $3 LIMIT 1");
        let query = query.bind(Job::Backfill).bind(Priority::Backfill).bind(Millis(now));
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// How many requested scans are not done yet.
    pub async fn open_requests(&self) -> Result<i64> {
        let query =
            "SELECT count(*) FROM schedule WHERE job IN ('visit', 'backfill') AND priority = 2 AND due_at IS NOT NULL";
        Ok(sqlx::query_scalar(query).fetch_one(&self.readers).await?)
    }

    /// Makes jobs that had faults due now: those of one subject, or all. Returns how many.
    pub async fn retry(&self, subject: Option<&Subject>, now: Timestamp) -> Result<u64> {
        let query = sqlx::query(
            "UPDATE schedule SET due_at = $1, faults = 0, interruptions = 0 WHERE faults > 0 AND ($2 = 0 OR id = $2)",
        )
        .bind(Millis(now))
        .bind(subject.map(|subject| subject.id).unwrap_or_default());
        Ok(query.execute(&self.writers).await?.rows_affected())
    }

    /// Endpoints that answered on their last visit, each on a host of its own other than `host`.
    pub async fn healthy_endpoints(&self, host: &str, count: i64) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT min(target) FROM (
                 SELECT host, target FROM scores JOIN schedule ON schedule.id = subject_id
                 JOIN public_subjects ON public_subjects.id = subject_id
                 WHERE job = 'visit' AND latest_outcome = 'captured' AND host <> $1 AND note IS NULL LIMIT 1000
             ) AS healthy GROUP BY host ORDER BY random() LIMIT $2",
        );
        Ok(query.bind(host).bind(count).fetch_all(&self.readers).await?)
    }
}
