//! How the crawl is doing.

use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::{Job, Result, Store};

type Counts = BTreeMap<String, i64>;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Backlog {
    pub due: i64,
    pub running: i64,
    /// How long the oldest due job has waited.
    pub oldest_seconds: i64,
    /// Waiting to be tried again after a fault of ours.
    pub retrying: i64,
    /// Given up on after faults of ours, until an operator retries them.
    pub resting: i64,
}

/// Counts only what is public.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ServiceStatus {
    pub backlog: BTreeMap<&'static str, Backlog>,
    /// By the best that can be said of each: `scored`, `waiting`, or the reason why it has no score.
    pub listings: Counts,
    pub scores: Counts,
    /// Targets by their latest outcome, or by the reason that there is none.
    pub outcomes: Counts,
    /// Endpoints by the age of their last visit, and scores by whether they are as of today.
    pub freshness: Counts,
    /// The first few jobs with a fault, each with its target and cause.
    pub faults: Vec<(String, String)>,
}

/// A note is a reason's name, a colon, and a sentence.
fn reason(note: &str) -> String {
    note.split(':').next().unwrap_or_default().to_owned()
}

fn tally(rows: Vec<(String, i64)>) -> Counts {
    rows.into_iter().fold(Counts::new(), |mut counts, (note, count)| {
        *counts.entry(reason(&note)).or_default() += count;
        counts
    })
}

impl Store {
    /// Reads whole tables, so whoever serves it often should cache it.
    pub async fn status(&self, now: Timestamp) -> Result<ServiceStatus> {
        let counts = async |query: &'static str| {
            Ok::<_, sqlx::Error>(tally(sqlx::query_as(query).fetch_all(&self.readers).await?))
        };
        let scores =
            "SELECT status, count(*) FROM scores JOIN subjects ON id = subject_id WHERE profile = '' GROUP BY 1";
        let outcomes = "SELECT coalesce(note, latest_outcome, 'waiting'), count(*) FROM subjects
                        LEFT JOIN schedule USING (id) LEFT JOIN scores ON subject_id = id WHERE profile = '' GROUP BY 1";
        // A digit in front ranks the answers, so that a listing with one scored member counts as scored.
        let listings = "SELECT substr(best, 2), count(*) FROM (
                SELECT min(CASE WHEN score IS NOT NULL THEN '0scored'
                    WHEN latest_outcome = 'captured' THEN '1inconclusive'
                    WHEN coalesce(listings.note, schedule.note, latest_outcome) IS NOT NULL
                    THEN '2' || coalesce(listings.note, schedule.note, latest_outcome)
                    WHEN faults > 0 THEN '3fault' ELSE '4waiting' END) AS best
                FROM listings LEFT JOIN listing_members USING (name) LEFT JOIN scores USING (subject_id)
                LEFT JOIN schedule ON id = subject_id GROUP BY name
            ) AS each_listing GROUP BY 1";
        let faults = "SELECT coalesce(target, job), fault FROM schedule LEFT JOIN subjects USING (id)
                      WHERE faults > 0 ORDER BY faults DESC, id LIMIT 20";
        Ok(ServiceStatus {
            backlog: self.backlog(now).await?,
            listings: counts(listings).await?,
            scores: counts(scores).await?,
            outcomes: counts(outcomes).await?,
            freshness: self.freshness(now).await?,
            faults: sqlx::query_as(faults).fetch_all(&self.readers).await?,
        })
    }

    async fn backlog(&self, now: Timestamp) -> Result<BTreeMap<&'static str, Backlog>> {
        let query = sqlx::query_as(
            "SELECT job, count(CASE WHEN due_at <= $1 THEN 1 END), count(CASE WHEN claimed_until >= $2 THEN worker END),
                 coalesce(min(due_at), $1), count(CASE WHEN faults > 0 THEN due_at END),
                 count(CASE WHEN faults > 0 AND due_at IS NULL THEN 1 END)
             FROM schedule GROUP BY job",
        );
        let now = now.as_millisecond();
        let rows: Vec<(String, i64, i64, i64, i64, i64)> =
            query.bind(now).bind(self.wall_clock()).fetch_all(&self.readers).await?;
        let backlog = |job: Job| {
            let row = rows.iter().find(|row| row.0 == job.name());
            let backlog = row.map(|&(_, due, running, oldest, retrying, resting)| Backlog {
                due,
                running,
                oldest_seconds: (now - oldest).max(0) / 1000,
                retrying,
                resting,
            });
            (job.name(), backlog.unwrap_or_default())
        };
        Ok(Job::ALL.map(backlog).into())
    }

    async fn freshness(&self, now: Timestamp) -> Result<Counts> {
        let query = sqlx::query_as(
            "SELECT count(CASE WHEN kind = 'hosted' AND last_captured_at >= $1 THEN 1 END),
                 count(CASE WHEN kind = 'hosted' AND last_captured_at < $1 THEN 1 END),
                 count(CASE WHEN as_of >= $2 THEN 1 END), count(CASE WHEN as_of < $2 THEN 1 END)
             FROM scores JOIN subjects ON id = subject_id WHERE profile = '' AND is_current = 1",
        );
        let query = query
            .bind((now - SignedDuration::from_hours(26)).as_millisecond())
            .bind(driftless_score::day_of(now).to_string());
        let (fresh, stale, today, earlier): (i64, i64, i64, i64) = query.fetch_one(&self.readers).await?;
        let named = [
            ("visited_within_26h", fresh),
            ("visited_earlier", stale),
            ("scored_today", today),
            ("scored_earlier", earlier),
        ];
        Ok(named.map(|(name, count)| (name.to_owned(), count)).into())
    }
}

impl ServiceStatus {
    /// Prometheus text. Every label is one of our own words, so none needs escaping.
    pub fn metrics(&self) -> String {
        let mut text = String::new();
        let mut gauge = |name: &str, help: &str, label: &str, values: Vec<(&str, i64)>| {
            let _ = writeln!(text, "# HELP driftless_{name} {help}\n# TYPE driftless_{name} gauge");
            for (key, value) in values {
                let _ = writeln!(text, "driftless_{name}{{{label}=\"{key}\"}} {value}");
            }
        };
        let by_job =
            |read: fn(&Backlog) -> i64| self.backlog.iter().map(|(job, backlog)| (*job, read(backlog))).collect();
        gauge("jobs_due", "Jobs that are due.", "job", by_job(|backlog| backlog.due));
        gauge("jobs_running", "Jobs that a worker is running.", "job", by_job(|backlog| backlog.running));
        gauge(
            "jobs_oldest_seconds",
            "The wait of the oldest due job.",
            "job",
            by_job(|backlog| backlog.oldest_seconds),
        );
        gauge("jobs_retrying", "Jobs that wait after a fault of ours.", "job", by_job(|backlog| backlog.retrying));
        gauge("jobs_resting", "Jobs that need an operator.", "job", by_job(|backlog| backlog.resting));
        for (name, help, label, counts) in [
            ("listings", "Listings by how they ended.", "outcome", &self.listings),
            ("scores", "Public scores by status.", "status", &self.scores),
            ("targets", "Public targets by their latest outcome.", "outcome", &self.outcomes),
            ("freshness", "Endpoints by their last visit, and scores by their date.", "age", &self.freshness),
        ] {
            gauge(name, help, label, counts.iter().map(|(key, count)| (&**key, *count)).collect());
        }
        text
    }
}
