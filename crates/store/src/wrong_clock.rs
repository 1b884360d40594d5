//! Recovers from a crawl whose clock was ahead, which has dated the schedule and the scores in the future.

use driftless_score::{day_of, start_of};
use jiff::{SignedDuration, Timestamp};

use crate::columns::Millis;
use crate::error::Result;
use crate::{Job, Standing, Store};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// The clocks of two workers may differ by this much, with no harm.
const TOLERANCE: SignedDuration = SignedDuration::from_hours(1);
/// Nothing is planned further ahead than a week.
const LONGEST_PLAN: SignedDuration = SignedDuration::from_hours(9 * 24);
const SHOWN_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
pub(crate) const REASON: &str = "it was dated by a clock that was ahead";

/// A clock that has lost its time starts from long before any database.
const FIRST_PLAUSIBLE_YEAR: i16 = 2026;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClockTrust {
    Unchecked,
    /// Another host's clock agrees. That one may be wrong in the same way.
    Corroborated,
    /// The operator says that this clock is right.
    Confirmed,
}

#[derive(sqlx::FromRow)]
struct FutureCaptures {
    first_ahead: Option<Millis>,
    last_ahead: Option<Millis>,
}

impl FutureCaptures {
    /// A clock that is behind sees the same schedule. So only captures that are far off are taken for a mistake.
    fn look_like_a_mistake(&self, now: Timestamp, may_be_long: bool) -> bool {
        let is_a_jump = |(Millis(first), Millis(last)): (Millis, Millis)| {
            first.duration_since(now) > DAY * 2 && (may_be_long || last.duration_since(first) < DAY * 2)
        };
        day_of(now).year() >= FIRST_PLAUSIBLE_YEAR && self.first_ahead.zip(self.last_ahead).is_none_or(is_a_jump)
    }
}

impl Store {
    /// The day that the last chore took for today, if that is still to come.
    pub async fn future_day(&self, now: Timestamp) -> Result<Option<Timestamp>> {
        let query = sqlx::query_as("SELECT job, due_at FROM schedule WHERE id < 0 AND due_at > $1");
        let chores: Vec<(Job, Millis)> = query.bind(Millis(now + DAY * 2)).fetch_all(&self.readers).await?;
        // A roll is due at the next midnight, and the others within hours.
        let ran_on = |(job, Millis(due_at))| day_of(if job == Job::Roll { due_at - DAY } else { due_at });
        Ok(chores.into_iter().map(ran_on).min().map(start_of))
    }

    /// Voids the visits from the future, and makes all that is planned there due. Returns whether there was any need.
    pub async fn return_to_the_present(&self, now: Timestamp, trust: ClockTrust) -> Result<bool> {
        let Some(ahead_until) = self.future_day(now).await? else { return Ok(false) };
        let present = Millis(now + TOLERANCE);
        let query = sqlx::query_as(
            "SELECT min(captured_at) AS first_ahead, max(captured_at) AS last_ahead
             FROM observations WHERE captured_at > $1 AND voided IS NULL",
        );
        let captures: FutureCaptures = query.bind(present).fetch_one(&self.readers).await?;
        let past = sqlx::query("SELECT 1 FROM observations WHERE captured_at <= $1 LIMIT 1").bind(present);
        let may_be_long = trust == ClockTrust::Corroborated && past.fetch_optional(&self.readers).await?.is_some();
        if trust != ClockTrust::Confirmed && !captures.look_like_a_mistake(now, may_be_long) {
            return Ok(false);
        }

        let mut writer = self.write().await?;
        let chores = sqlx::query("UPDATE schedule SET due_at = $1, memory = NULL WHERE id < 0 AND due_at > $2");
        let chores = chores.bind(Millis(now)).bind(Millis(now + DAY * 2)).execute(writer.connection()).await?;
        // Another worker has done it.
        if chores.rows_affected() == 0 {
            return Ok(false);
        }
        let planned_by_it = (now + LONGEST_PLAN).min(ahead_until);
        let due = sqlx::query("UPDATE schedule SET due_at = $1, memory = NULL WHERE due_at >= $2");
        due.bind(Millis(now)).bind(Millis(planned_by_it)).execute(writer.connection()).await?;
        sqlx::query("DELETE FROM pauses WHERE ends_at > $1")
            .bind(Millis(now + DAY))
            .execute(writer.connection())
            .await?;
        let visits = sqlx::query(
            "UPDATE observations SET voided = $1, standing = CASE WHEN standing = $2 THEN $3 ELSE standing END
             WHERE version = '' AND at > $4 AND voided IS NULL",
        );
        let visits = visits.bind(REASON).bind(Standing::Held).bind(Standing::Counts).bind(present);
        let voided = visits.execute(writer.connection()).await?.rows_affected();
        let releases = sqlx::query("UPDATE observations SET captured_at = $1 WHERE captured_at > $2 AND version <> ''");
        releases.bind(Millis(now)).bind(present).execute(writer.connection()).await?;
        for (table, column) in
            [("subjects", "refreshed_at"), ("listing_versions", "seen_at"), ("listing_versions", "updated_at")]
        {
            let sql = sqlx::AssertSqlSafe(format!("UPDATE {table} SET {column} = $1 WHERE {column} > $2"));
            sqlx::query(sql).bind(Millis(now)).bind(present).execute(writer.connection()).await?;
        }
        // The roll then scores each of them again.
        let scores = sqlx::query("UPDATE scores SET as_of = $1 WHERE as_of > $2");
        let [yesterday, today] = [now - DAY, now].map(|at| day_of(at).to_string());
        scores.bind(yesterday).bind(today).execute(writer.connection()).await?;
        let record = sqlx::query("INSERT INTO clock_corrections (at, ahead_until, voided_visits) VALUES ($1, $2, $3)");
        record.bind(Millis(now)).bind(Millis(ahead_until)).bind(voided as i64).execute(writer.connection()).await?;
        writer.commit().await?;
        Ok(true)
    }

    /// What an operator should know of the clock, if anything.
    pub async fn clock_notice(&self, now: Timestamp) -> Result<Option<String>> {
        if let Some(day) = self.future_day(now).await?.map(day_of) {
            return Ok(Some(format!(
                "The last crawl was dated {day}, which is in the future: its clock or this one is wrong. \
                 If this one is right, `driftless retry --clock-is-right` voids the visits from the future."
            )));
        }
        let query =
            "SELECT at, ahead_until, voided_visits FROM clock_corrections WHERE at > $1 ORDER BY at DESC LIMIT 1";
        let last = sqlx::query_as(query).bind(Millis(now - SHOWN_FOR)).fetch_optional(&self.readers).await?;
        Ok(last.map(|(Millis(at), Millis(ahead_until), visits): (Millis, Millis, i64)| {
            let (at, ahead_until) = (day_of(at), day_of(ahead_until));
            format!("A crawl ran on a clock that read {ahead_until}. On {at} that was undone; visits voided: {visits}.")
        }))
    }
}
