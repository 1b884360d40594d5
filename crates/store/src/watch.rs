//! The history that `watch` keeps of a team's own servers. None of it is ever served.

use driftless_diff::Finding;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Result, Store, Writer, timestamp};

#[derive(Debug, Clone, Copy)]
pub struct WatchedCheck {
    pub at: Timestamp,
    pub is_up: bool,
    pub latency_ms: Option<u64>,
    pub skew_seconds: Option<i64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ToolChange {
    pub server: String,
    pub tool: String,
    pub at: Timestamp,
    /// When the old definition was last seen; none if that was in the lock.
    pub since: Option<Timestamp>,
    /// Empty for a change that no rule names, such as a loosened limit.
    pub findings: Vec<Finding>,
}

/// One server's checks in one hour of the day, in UTC, over many days.
#[derive(Debug, Clone, Serialize)]
pub struct Hour {
    pub hour: i64,
    pub checks: i64,
    pub up: i64,
    pub mean_latency_ms: Option<i64>,
    pub days_with_failures: i64,
}

impl Writer {
    pub async fn save_check(&mut self, watcher: &str, server: &str, check: WatchedCheck) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO watch_checks (watcher, server, at, is_up, latency_ms, skew_seconds) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let query = query.bind(watcher).bind(server).bind(check.at.as_millisecond()).bind(i64::from(check.is_up));
        query
            .bind(check.latency_ms.map(|latency| latency as i64))
            .bind(check.skew_seconds)
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn forget_checks(&mut self, watcher: &str, server: &str, before: Timestamp) -> Result<()> {
        let query = sqlx::query("DELETE FROM watch_checks WHERE watcher = $1 AND server = $2 AND at < $3");
        query.bind(watcher).bind(server).bind(before.as_millisecond()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn save_change(&mut self, watcher: &str, change: &ToolChange) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO watch_changes (watcher, server, at, since, tool, findings) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let query = query.bind(watcher).bind(&change.server).bind(change.at.as_millisecond());
        let query = query.bind(change.since.map(Timestamp::as_millisecond)).bind(&change.tool);
        query.bind(serde_json::to_string(&change.findings)?).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn save_watch_memory(&mut self, watcher: &str, server: &str, body: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO watch_memories (watcher, server, body) VALUES ($1, $2, $3)
             ON CONFLICT (watcher, server) DO UPDATE SET body = excluded.body",
        );
        query.bind(watcher).bind(server).bind(body).execute(&mut *self.0).await?;
        Ok(())
    }
}

impl Store {
    pub async fn watch_memory(&self, watcher: &str, server: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT body FROM watch_memories WHERE watcher = $1 AND server = $2");
        Ok(query.bind(watcher).bind(server).fetch_optional(&self.readers).await?)
    }

    pub async fn hours(&self, watcher: &str, server: &str, since: Timestamp) -> Result<Vec<Hour>> {
        let query = sqlx::query_as(
            "SELECT at / 3600000 % 24, count(*), CAST(sum(is_up) AS BIGINT), CAST(coalesce(avg(latency_ms), -1) AS BIGINT),
                    count(DISTINCT CASE WHEN is_up = 0 THEN at / 86400000 END)
             FROM watch_checks WHERE watcher = $1 AND server = $2 AND at >= $3 GROUP BY 1 ORDER BY 1",
        );
        let rows: Vec<(i64, i64, i64, i64, i64)> =
            query.bind(watcher).bind(server).bind(since.as_millisecond()).fetch_all(&self.readers).await?;
        let hour = |(hour, checks, up, latency, days_with_failures)| Hour {
            hour,
            checks,
            up,
            mean_latency_ms: Some(latency).filter(|latency| *latency >= 0),
            days_with_failures,
        };
        Ok(rows.into_iter().map(hour).collect())
    }

    pub async fn last_skew(&self, watcher: &str, server: &str) -> Result<Option<i64>> {
        let query = sqlx::query_scalar(
            "SELECT skew_seconds FROM watch_checks WHERE watcher = $1 AND server = $2 AND skew_seconds IS NOT NULL
             ORDER BY at DESC LIMIT 1",
        );
        Ok(query.bind(watcher).bind(server).fetch_optional(&self.readers).await?)
    }

    /// Newest first. An empty `tool` stands for all.
    pub async fn tool_changes(&self, watcher: &str, server: &str, tool: &str, limit: u32) -> Result<Vec<ToolChange>> {
        let query = sqlx::query_as(
            "SELECT tool, at, since, findings FROM watch_changes
             WHERE watcher = $1 AND server = $2 AND ($3 = '' OR tool = $3) ORDER BY at DESC, tool LIMIT $4",
        );
        let rows: Vec<(String, i64, Option<i64>, String)> =
            query.bind(watcher).bind(server).bind(tool).bind(i64::from(limit)).fetch_all(&self.readers).await?;
        let change = |(tool, at, since, findings): (String, i64, Option<i64>, String)| {
            let (at, since, findings) = (timestamp(at), since.map(timestamp), serde_json::from_str(&findings)?);
            Ok(ToolChange { server: server.to_owned(), tool, at, since, findings })
        };
        rows.into_iter().map(change).collect()
    }
}
