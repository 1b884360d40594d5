//! How the crawl is doing.

use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, Serializer};

use crate::columns::Millis;
use crate::error::Result;
use crate::{Job, Priority, Store};

type Counts = BTreeMap<String, i64>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, sqlx::FromRow)]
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
    /// The first few jobs with a fault of ours.
    pub faults: Vec<JobFault>,
    /// How many scored packages wait for their track record, until a first pass ends.
    pub put_off: i64,
    /// How many endpoints show a break that has yet to be confirmed.
    pub held_breaks: i64,
    /// The first few of those, oldest first.
    pub held: Vec<HeldBreak>,
    /// Set when a clock is wrong, or lately was.
    pub clock: Option<String>,
    /// The hosts that have asked to be left alone, each with the end of its pause.
    pub paused: BTreeMap<String, Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, sqlx::FromRow)]
pub struct HeldBreak {
    pub target: String,
    #[sqlx(try_from = "Millis")]
    pub since: Timestamp,
}

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct JobFault {
    /// A chore's name stands in for its target.
    pub target: String,
    pub cause: String,
}

/// The JSON of `status` has each as a pair.
impl Serialize for JobFault {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.target, &self.cause).serialize(serializer)
    }
}

#[derive(sqlx::FromRow)]
struct CountRow {
    /// A status, an outcome, or a whole note.
    label: String,
    total: i64,
}

#[derive(sqlx::FromRow)]
struct BacklogRow {
    job: Job,
    #[sqlx(flatten)]
    backlog: Backlog,
}

#[derive(sqlx::FromRow)]
struct FreshnessRow {
    visited_within_26h: i64,
    visited_earlier: i64,
    scored_today: i64,
    scored_earlier: i64,
}

impl Store {
    /// Reads whole tables, so whoever serves it often should cache it.
    pub async fn status(&self, now: Timestamp) -> Result<ServiceStatus> {
        let scores = "SELECT status AS label, count(*) AS total FROM scores
                      JOIN public_subjects ON id = subject_id GROUP BY label";
        let outcomes =
            "SELECT coalesce(note, latest_outcome, 'waiting') AS label, count(*) AS total FROM public_subjects
                        LEFT JOIN schedule USING (id) LEFT JOIN scores ON subject_id = id
                        GROUP BY label";
        // A digit in front ranks the answers, so that a listing with one scored member counts as scored.
        let listings = "SELECT substr(best, 2) AS label, count(*) AS total FROM (
                SELECT min(CASE WHEN score IS NOT NULL THEN '0scored'
                    WHEN latest_outcome = 'captured' THEN '1inconclusive'
                    WHEN coalesce(listings.note, schedule.note, latest_outcome) IS NOT NULL
                    THEN '2' || coalesce(listings.note, schedule.note, latest_outcome)
                    WHEN faults > 0 THEN '3fault' ELSE '4waiting' END) AS best
                FROM listings LEFT JOIN listing_members USING (name) LEFT JOIN scores USING (subject_id)
                LEFT JOIN schedule ON id = subject_id GROUP BY name
            ) AS each_listing GROUP BY label";
        let faults =
            "SELECT coalesce(target, job) AS target, fault AS cause FROM schedule LEFT JOIN public_subjects USING (id)
                      WHERE faults > 0 ORDER BY faults DESC, id LIMIT 20";
        let held = "SELECT target, at AS since FROM observations JOIN public_subjects ON id = subject_id
                    WHERE standing = 1 ORDER BY at";
        let mut held: Vec<HeldBreak> = sqlx::query_as(held).fetch_all(&self.readers).await?;
        let held_breaks = held.len() as i64;
        held.truncate(20);
        Ok(ServiceStatus {
            put_off: self.put_off().await?,
            held_breaks,
            held,
            paused: self.pauses(now).await?.into_iter().collect(),
            clock: self.clock_notice(now).await?,
            backlog: self.backlog(now).await?,
            listings: self.counts(listings).await?,
            scores: self.counts(scores).await?,
            outcomes: self.counts(outcomes).await?,
            freshness: self.freshness(now).await?,
            faults: sqlx::query_as(faults).fetch_all(&self.readers).await?,
        })
    }

    async fn put_off(&self) -> Result<i64> {
        let query =
            sqlx::query_scalar("SELECT count(*) FROM schedule WHERE job = $1 AND priority = $2 AND due_at IS NOT NULL");
        Ok(query.bind(Job::Poll).bind(Priority::AfterFirstPass).fetch_one(&self.readers).await?)
    }

    /// Notes count under their reason, which comes before the colon.
    async fn counts(&self, query: &'static str) -> Result<Counts> {
        let rows: Vec<CountRow> = sqlx::query_as(query).fetch_all(&self.readers).await?;
        let mut counts = Counts::new();
        for CountRow { label, total } in rows {
            let name = label.split(':').next().unwrap_or_default();
            *counts.entry(name.to_owned()).or_default() += total;
        }
        Ok(counts)
    }

    async fn backlog(&self, now: Timestamp) -> Result<BTreeMap<&'static str, Backlog>> {
        let rows: Vec<BacklogRow> = sqlx::query_as(
            "SELECT job, count(CASE WHEN due_at <= $1 THEN 1 END) AS due,
                 count(worker) AS running,
                 ($1 - coalesce(min(CASE WHEN due_at <= $1 THEN due_at END), $1)) / 1000 AS oldest_seconds,
                 count(CASE WHEN faults > 0 THEN due_at END) AS retrying,
                 count(CASE WHEN faults > 0 AND due_at IS NULL THEN 1 END) AS resting
             FROM schedule GROUP BY job",
        )
        .bind(Millis(now))
        .fetch_all(&self.readers)
        .await?;
        let mut by_job = BTreeMap::from(Job::ALL.map(|job| (job.as_str(), Backlog::default())));
        by_job.extend(rows.into_iter().map(|row| (row.job.as_str(), row.backlog)));
        Ok(by_job)
    }

    async fn freshness(&self, now: Timestamp) -> Result<Counts> {
        let row: FreshnessRow = sqlx::query_as(
            "SELECT count(CASE WHEN kind = 'hosted' AND last_captured_at >= $1 THEN 1 END) AS visited_within_26h,
                 count(CASE WHEN kind = 'hosted' AND last_captured_at < $1 THEN 1 END) AS visited_earlier,
                 count(CASE WHEN as_of >= $2 THEN 1 END) AS scored_today,
                 count(CASE WHEN as_of < $2 THEN 1 END) AS scored_earlier
             FROM scores JOIN public_subjects ON id = subject_id WHERE is_current = 1",
        )
        .bind(Millis(now - SignedDuration::from_hours(26)))
        .bind(driftless_score::day_of(now).to_string())
        .fetch_one(&self.readers)
        .await?;
        let named = [
            ("visited_within_26h", row.visited_within_26h),
            ("visited_earlier", row.visited_earlier),
            ("scored_today", row.scored_today),
            ("scored_earlier", row.scored_earlier),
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
        let notices = vec![("clock", i64::from(self.clock.is_some())), ("paused_host", self.paused.len() as i64)];
        gauge("notices", "What `status` says of a wrong clock, and of paused hosts.", "about", notices);
        gauge("breaks_held", "Breaks that have yet to be confirmed.", "kind", vec![("hosted", self.held_breaks)]);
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
