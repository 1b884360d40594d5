//! Hands each due row to one worker at a time.
//!
//! A row is claimed for the queue, started by whichever worker takes it from there, and ended in the transaction
//! that stores its result. Each step must show the claim's token, so a job that is lost, repeated or overtaken
//! changes nothing. A claim that is not renewed lapses, and its row is due again.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Job, Priority, Result, Store, Writer, timestamp};

/// What goes through the queue.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub id: i64,
    pub token: String,
}

/// One process's hold on the rows that it claims and runs.
#[derive(Debug, Clone)]
pub struct Lease {
    pub worker: String,
    pub term: Duration,
}

/// A started row.
#[derive(Debug, Clone)]
pub struct Work {
    pub claim: Claim,
    pub host: String,
    pub priority: Priority,
    pub requested_at: Option<Timestamp>,
    pub is_pinned: bool,
    pub faults: u32,
    pub memory: Option<String>,
}

/// What a row says after a run.
#[derive(Debug, Clone)]
pub struct Ending {
    pub job: Job,
    pub due_at: Option<Timestamp>,
    pub priority: Priority,
    /// A fault of ours, which leaves a request open.
    pub fault: Option<String>,
    pub note: Option<String>,
    pub memory: Option<String>,
}

const PRIORITIES: [Priority; 3] = [Priority::Requested, Priority::Regular, Priority::Backfill];

impl Store {
    fn lease_end(&self, lease: &Lease) -> i64 {
        self.wall_clock() + lease.term.as_millis() as i64
    }

    /// Claims the most urgent due rows until `room` wait in the queue. No host has over `per_host` in all workers.
    pub async fn claim(
        &self,
        lease: &Lease,
        job: Job,
        now: Timestamp,
        room: usize,
        per_host: usize,
    ) -> Result<Vec<(Claim, Priority)>> {
        if room == 0 || !self.is_due(job, now).await? {
            return Ok(Vec::new());
        }
        let (mut writer, wall_clock) = (self.write().await?, self.wall_clock());
        if !self.is_sqlite() {
            // Two dispatchers that counted at once would both find room on one host.
            sqlx::query("SELECT 1 FROM pg_advisory_xact_lock($1)")
                .bind(0x6472_6966_7400 + job as i64)
                .execute(&mut *writer.0)
                .await?;
        }
        let live =
            sqlx::query_as("SELECT host, worker, job FROM schedule WHERE claim IS NOT NULL AND claimed_until >= $1");
        let mut live: Vec<(String, Option<String>, String)> = live.bind(wall_clock).fetch_all(&mut *writer.0).await?;
        live.retain(|(.., name)| name == job.name());
        let mut room = room.saturating_sub(live.iter().filter(|(_, worker, _)| worker.is_none()).count());
        let mut load: HashMap<String, usize> = HashMap::new();
        live.into_iter().for_each(|(host, ..)| *load.entry(host).or_default() += 1);

        let (token, mut claims) = (format!("{}@{wall_clock}", lease.worker), Vec::new());
        for priority in PRIORITIES {
            while room > 0 {
                let due = writer.unclaimed(job, priority, now, wall_clock, room, per_host).await?;
                let is_last = due.len() < room;
                let mut has_room = |(_, host): &(i64, String)| {
                    let load = load.entry(host.clone()).or_default();
                    *load += 1;
                    host.is_empty() || *load <= per_host
                };
                let ids: Vec<i64> = due.iter().filter(|row| has_room(row)).map(|(id, _)| *id).collect();
                let taken = writer.mark_claimed(&ids, &token, self.lease_end(lease), now, wall_clock).await?;
                room -= taken.len();
                claims.extend(taken.iter().map(|id| (Claim { id: *id, token: token.clone() }, priority)));
                if is_last || taken.is_empty() {
                    break;
                }
            }
        }
        writer.commit().await?;
        Ok(claims)
    }

    /// Whether any row of this job is due, claimed or not, on a host that may be visited.
    pub async fn is_due(&self, job: Job, now: Timestamp) -> Result<bool> {
        // The order makes Postgres use the index. Without it, it expects an early match and scans the table.
        let first_due = PRIORITIES.map(|priority| {
            format!(
                "(SELECT id FROM schedule WHERE job = $1 AND priority = {} AND due_at <= $2
                  AND host NOT IN (SELECT host FROM pauses WHERE ends_at > $2) ORDER BY due_at LIMIT 1)",
                priority as i64
            )
        });
        let sql = format!("SELECT 1 WHERE coalesce({}) IS NOT NULL", first_due.join(", "));
        let query = sqlx::query(sqlx::AssertSqlSafe(sql));
        Ok(query.bind(job.name()).bind(now.as_millisecond()).fetch_optional(&self.readers).await?.is_some())
    }

    /// None when the claim has lapsed and been given to another, or has been started already.
    pub async fn start(&self, lease: &Lease, claim: &Claim) -> Result<Option<Work>> {
        type Row = (String, i64, Option<i64>, i64, i64, Option<String>);
        let query = sqlx::query_as(
            "UPDATE schedule SET worker = $1, claimed_until = $2 WHERE id = $3 AND claim = $4 AND worker IS NULL
             RETURNING host, priority, requested_at, is_pinned, faults, memory",
        );
        let query = query.bind(&lease.worker).bind(self.lease_end(lease)).bind(claim.id).bind(&claim.token);
        let rows: Vec<Row> = query.fetch_all(&self.writers).await?;
        Ok(rows.into_iter().next().map(|(host, priority, requested_at, is_pinned, faults, memory)| Work {
            claim: claim.clone(),
            host,
            priority: PRIORITIES.into_iter().find(|known| *known as i64 == priority).unwrap_or(Priority::Regular),
            requested_at: requested_at.map(timestamp),
            is_pinned: is_pinned == 1,
            faults: faults.try_into().unwrap_or_default(),
            memory,
        }))
    }

    /// Returns those of the rows that are still this worker's.
    pub async fn renew(&self, lease: &Lease, ids: &[i64]) -> Result<Vec<i64>> {
        if self.is_sqlite() {
            return self.renew_locking(lease, ids, "").await;
        }
        // Waiting for a row while holding the others would stall, or deadlock with, the jobs that are ending.
        let mut kept = self.renew_locking(lease, ids, "FOR UPDATE SKIP LOCKED").await?;
        let busy: Vec<i64> = ids.iter().copied().filter(|id| !kept.contains(id)).collect();
        kept.extend(self.renew_locking(lease, &busy, "ORDER BY id FOR UPDATE").await?);
        Ok(kept)
    }

    async fn renew_locking(&self, lease: &Lease, ids: &[i64], locking: &'static str) -> Result<Vec<i64>> {
        let sql = format!(
            "UPDATE schedule SET claimed_until = $1
             WHERE id IN (SELECT id FROM schedule WHERE worker = $2 AND id IN ({}) {locking}) RETURNING id",
            list(ids)
        );
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).persistent(false);
        Ok(query.bind(self.lease_end(lease)).bind(&lease.worker).fetch_all(&self.writers).await?)
    }

    /// Gives up what this worker runs or has queued, so that the next need not wait for it to lapse.
    pub async fn release(&self, lease: &Lease) -> Result<()> {
        let query = sqlx::query(
            "UPDATE schedule SET claim = NULL, worker = NULL
             WHERE claim IS NOT NULL AND (worker = $1 OR (worker IS NULL AND claim LIKE $1 || '@%'))",
        );
        query.bind(&lease.worker).execute(&self.writers).await?;
        Ok(())
    }
}

/// Never empty, which SQL does not allow. No row has the id 0.
fn list(ids: &[i64]) -> String {
    ids.iter().fold("0".into(), |list, id| format!("{list},{id}"))
}

impl Writer {
    async fn unclaimed(
        &mut self,
        job: Job,
        priority: Priority,
        now: Timestamp,
        wall_clock: i64,
        limit: usize,
        per_host: usize,
    ) -> Result<Vec<(i64, String)>> {
        let query = sqlx::query_as(
            "SELECT id, host FROM schedule
             WHERE job = $1 AND priority = $2 AND due_at <= $3 AND (claim IS NULL OR claimed_until < $4)
             AND host NOT IN (
                 SELECT host FROM schedule WHERE claim IS NOT NULL AND claimed_until >= $4 AND host <> ''
                 GROUP BY host HAVING count(*) >= $5
                 UNION ALL SELECT host FROM pauses WHERE ends_at > $3
             ) ORDER BY due_at LIMIT $6",
        );
        let query = query.bind(job.name()).bind(priority as i64).bind(now.as_millisecond()).bind(wall_clock);
        Ok(query.bind(per_host as i64).bind(limit as i64).fetch_all(&mut *self.0).await?)
    }

    /// Checks again, since a worker may have ended or renewed a row after it was read.
    async fn mark_claimed(
        &mut self,
        ids: &[i64],
        token: &str,
        until: i64,
        now: Timestamp,
        wall_clock: i64,
    ) -> Result<Vec<i64>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "UPDATE schedule SET claim = $1, claimed_until = $2, worker = NULL
             WHERE id IN ({}) AND due_at <= $3 AND (claim IS NULL OR claimed_until < $4) RETURNING id",
            list(ids)
        );
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).persistent(false).bind(token).bind(until);
        Ok(query.bind(now.as_millisecond()).bind(wall_clock).fetch_all(&mut *self.0).await?)
    }

    /// False when the row is no longer this work's, and nothing of its result may be written.
    pub async fn end(&mut self, work: &Work, ending: &Ending) -> Result<bool> {
        // A request that came in during the run has rewritten the row's job and time, and still stands.
        let query = sqlx::query(
            "UPDATE schedule SET claim = NULL, worker = NULL, faults = $1, fault = $2, note = $3, memory = $4,
                 job = CASE WHEN coalesce(requested_at, 0) = $5 THEN $6 ELSE job END,
                 due_at = CASE WHEN coalesce(requested_at, 0) = $5 THEN $7 ELSE due_at END,
                 priority = CASE WHEN coalesce(requested_at, 0) = $5 THEN $8 ELSE priority END,
                 requested_at = CASE WHEN requested_at = $5 AND $9 = 1 THEN NULL ELSE requested_at END
             WHERE id = $10 AND claim = $11",
        );
        let faults = if ending.fault.is_some() { i64::from(work.faults) + 1 } else { 0 };
        let closes_request = ending.fault.is_none() || ending.due_at.is_none();
        let query = query.bind(faults).bind(ending.fault.clone()).bind(ending.note.clone()).bind(ending.memory.clone());
        let query = query.bind(work.requested_at.map_or(0, Timestamp::as_millisecond)).bind(ending.job.name());
        let query = query.bind(ending.due_at.map(Timestamp::as_millisecond)).bind(ending.priority as i64);
        let query = query.bind(i64::from(closes_request)).bind(work.claim.id).bind(&work.claim.token);
        Ok(query.execute(&mut *self.0).await?.rows_affected() == 1)
    }
}
