//! Backfills a package's history.
//!
//! Releases are stored in batches, outward from those already known, so the history never has a hole: across a
//! hole, a break would be blamed on the wrong release.

use std::collections::BTreeSet;

use driftless_capture::{Engine, Launch, Plan, Recipe, Started};
use driftless_contract::Package;
use driftless_score::{day_of, window_start};
use driftless_sources::listing::ListedPackage;
use driftless_sources::{Catalog, Release};
use driftless_store::{Record, Standing, Subject};
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp, civil::Date};

use super::confirm::recipe_of;
use super::{Progress, Scanner};
use crate::CrawlError;
use crate::clock::as_stored;

/// How far back to look when the release in force as the window opens is unusable.
const EARLIER_RELEASES: usize = 3;
const REFRESH_INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Most of a capture is a wait for late tools, so more run at once than there are cores.
const RELEASES_PER_CORE: usize = 5;

#[derive(Clone, Copy)]
pub struct PackageScan<'a> {
    pub package: &'a Package,
    pub launch: &'a Launch,
    pub listed: Option<&'a ListedPackage>,
    pub as_of: Date,
    pub since: Option<Date>,
    /// Tries failed releases again and checks for drift, as happens anyway once a week.
    pub refresh: bool,
}

pub(super) struct History<'a> {
    pub scanner: Scanner<'a>,
    pub scan: PackageScan<'a>,
    pub subject: &'a Subject,
    pub catalog: &'a Catalog,
    /// Oldest first.
    pub records: Vec<Record>,
    /// The versions whose records have changed.
    pub unsaved: BTreeSet<String>,
}

pub(crate) fn is_refresh_due(subject: &Subject, now: Timestamp) -> bool {
    subject.refreshed_at.is_none_or(|at| now.duration_since(at) >= REFRESH_INTERVAL)
}

impl Scanner<'_> {
    pub async fn backfill(
        &self,
        subject: &mut Subject,
        catalog: &Catalog,
        scan: PackageScan<'_>,
    ) -> Result<(), CrawlError> {
        let now = self.clock.now();
        let refresh = scan.refresh || is_refresh_due(subject, now);
        let records = self.store.records(subject).await?;
        let mut history = History { scanner: *self, scan, subject, catalog, records, unsaved: BTreeSet::new() };
        history.set_aside_uncounted().await?;
        history.fill(scan.refresh || (refresh && subject.refreshed_at.is_some())).await?;
        if refresh && scan.as_of >= day_of(now) {
            let drift = history.drift().await?;
            drop(history);
            (subject.drift, subject.refreshed_at) = (drift, Some(now));
            let mut writer = self.store.write().await?;
            writer.save_refresh(subject).await?;
            writer.commit().await?;
        }
        Ok(())
    }
}

impl<'a> History<'a> {
    pub fn position(&self, version: &str) -> Option<usize> {
        self.records.iter().position(|record| record.observation.version.as_deref() == Some(version))
    }

    pub fn record_of(&self, release: &Release) -> Option<&Record> {
        self.position(&release.version).map(|position| &self.records[position])
    }

    pub fn plan(&self, release: &'a Release) -> Plan<'a> {
        Plan { listed: self.scan.listed, ..Plan::new(self.scan.package, release, self.scan.launch) }
    }

    /// A release that the index has lost still counts, since someone met it, unless `latest` went back to before it.
    async fn set_aside_uncounted(&mut self) -> Result<(), CrawlError> {
        for record in &mut self.records {
            let version = record.observation.label();
            let counts = self.catalog.counted.iter().any(|release| release.version == version);
            let standing = if counts { Standing::Counts } else { Standing::SetAside };
            let is_withdrawn =
                self.catalog.latest.origin.is_none() && record.observation.at > self.catalog.latest.published;
            if record.standing != standing && (is_withdrawn || self.catalog.find(Some(&version)).is_ok()) {
                record.standing = standing;
                self.unsaved.insert(version);
            }
        }
        self.save().await
    }

    async fn fill(&mut self, retries_failures: bool) -> Result<(), CrawlError> {
        let (counted, scan) = (&self.catalog.counted, self.scan);
        let opens = window_start(scan.as_of).min(scan.since.unwrap_or(Date::MAX));
        let in_force = counted.partition_point(|release| day_of(release.published) < opens).saturating_sub(1);
        let wanted = in_force..counted.partition_point(|release| day_of(release.published) <= scan.as_of);
        if wanted.is_empty() {
            return Ok(());
        }
        let is_known = |release: &Release| self.record_of(release).is_some();
        let first_known = counted.iter().position(is_known).unwrap_or(wanted.end);
        let is_missing = |at: &usize| {
            let is_retried = |Record { observation, .. }: &Record| {
                retries_failures && wanted.contains(at) && !observation.is_usable() && observation.voided.is_none()
            };
            self.record_of(&counted[*at]).is_none_or(is_retried)
        };
        let order = (first_known..wanted.end).chain((wanted.start..first_known).rev());
        let missing: Vec<&Release> = order.filter(is_missing).map(|at| &counted[at]).collect();
        self.capture(&missing).await?;

        for at in (in_force.saturating_sub(EARLIER_RELEASES)..in_force).rev() {
            if self.record_of(&counted[at + 1]).is_some_and(|record| record.observation.is_usable()) {
                break;
            }
            if self.record_of(&counted[at]).is_none() {
                self.capture(&[&counted[at]]).await?;
            }
        }
        Ok(())
    }

    async fn capture(&mut self, releases: &[&'a Release]) -> Result<(), CrawlError> {
        let Some(first) = releases.first() else { return Ok(()) };
        let scanner = self.scanner;
        (scanner.progress)(Progress::Planned(releases.len()));
        let kept: Option<Recipe> = self.records.iter().rev().find_map(recipe_of);
        // The first goes alone: it finds the recipe, and fills the cache for the rest.
        let started = scanner.engine.start(Plan { recipe: kept.as_ref(), ..self.plan(first) }).await?;
        let recipe = started.recipe().cloned().or(kept);
        let mut started: Option<Started> = Some(started);
        let mut observations = Vec::new();
        for release in releases {
            observations.push(observe(scanner, Plan { recipe: recipe.as_ref(), ..self.plan(release) }, started.take()));
        }
        // A batch's breaks are confirmed together, since most of that too is waiting.
        let at_once = Engine::cores() * RELEASES_PER_CORE;
        while !observations.is_empty() {
            let batch: Vec<_> = observations.drain(..observations.len().min(at_once)).collect();
            try_join_all(batch).await?.into_iter().for_each(|record| self.insert(record));
            self.save().await?;
        }
        Ok(())
    }

    fn insert(&mut self, mut record: Record) {
        let version = record.observation.label();
        if let Some(position) = self.position(&version) {
            record.observation.at = self.records.remove(position).observation.at;
        }
        self.records.push(record);
        self.records.sort_by_key(|record| record.observation.at);
        self.unsaved.insert(version);
    }

    async fn save(&mut self) -> Result<(), CrawlError> {
        self.confirm_breaks().await?;
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let mut writer = self.scanner.store.write().await?;
        for record in self.records.iter().filter(|record| self.unsaved.contains(&record.observation.label())) {
            writer.save_record(self.subject, record).await?;
        }
        self.unsaved.clear();
        Ok(writer.commit().await?)
    }
}

async fn observe<'a>(scanner: Scanner<'a>, plan: Plan<'_>, started: Option<Started<'a>>) -> Result<Record, CrawlError> {
    let started = match started {
        Some(started) => started,
        None => scanner.engine.start(plan).await?,
    };
    Ok(scanner.record(started.observe().await?, as_stored(plan.release.published), Some(plan.release.version.clone())))
}
