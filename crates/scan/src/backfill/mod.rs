//! Backfills a package's history.
//!
//! Releases are stored in batches, outward from those already known, so the history never has a gap: across a
//! gap, a break would be blamed on the wrong release.

mod batch;
mod confirm;
mod drift;
mod earlier;
mod head_start;
mod rerun;
mod start_trials;

use std::collections::BTreeSet;
use std::ops::Range;

use driftless_capture::{Launch, Plan, Recipe};
use driftless_contract::{Failure, Phase, Reason};
use driftless_score::{day_of, window_start};
use driftless_sources::{Catalog, Release};
use driftless_store::{PublicBecause, Record, Standing, StoreError, Subject, drop_what_does_not_fit};
use jiff::{SignedDuration, Timestamp, civil::Date};

pub use earlier::Reach;

use self::batch::Precedent;
use self::confirm::Reruns;
use crate::clock::as_stored;
use crate::resolve::ResolvedPackage;
use crate::{Progress, ScanError, Scanner};

/// How far back to look when the release in force as the window opens is unusable.
const MAX_EARLIER_RELEASES: usize = 3;
const REFRESH_INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// How often a scan reads the records, when another has added to them under its hands.
const MAX_TRIES: usize = 4;

#[derive(Clone, Copy)]
pub struct Backfill<'a> {
    pub resolved: &'a ResolvedPackage,
    pub launch: &'a Launch,
    pub as_of: Date,
    pub since: Option<Date>,
    /// Tries failed releases again and checks for drift, as happens anyway once a week.
    pub refresh: bool,
    /// Leaves the start trials and the check for drift to the next backfill.
    pub is_for_score_only: bool,
}

/// A package's records, while they are being filled in.
#[derive(Clone)]
struct History<'a> {
    scanner: Scanner<'a>,
    backfill: Backfill<'a>,
    subject: &'a Subject,
    catalog: &'a Catalog,
    /// Oldest first.
    records: Vec<Record>,
    /// The versions whose records have changed.
    unsaved: BTreeSet<String>,
    /// Whether failed releases, and breaks that could not be confirmed, are tried again.
    retries_failures: bool,
    /// The pairs of versions that this scan has tried to confirm.
    examined: BTreeSet<(String, String)>,
}

pub fn is_refresh_due(subject: &Subject, now: Timestamp) -> bool {
    subject.refreshed_at.is_none_or(|at| now.duration_since(at) >= REFRESH_INTERVAL)
}

fn is_overtaken<T>(result: &Result<T, ScanError>) -> bool {
    matches!(result, Err(ScanError::Store(StoreError::Overtaken)))
}

fn recipe_of(record: &Record) -> Option<Recipe> {
    serde_json::from_value(record.details.recipe.clone()?).ok()
}

impl Scanner<'_> {
    pub async fn backfill(
        &self,
        subject: &mut Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
    ) -> Result<(), ScanError> {
        let mut filled = Err(StoreError::Overtaken.into());
        for _ in 0..MAX_TRIES {
            if is_overtaken(&filled) {
                filled = Box::pin(self.fill_and_refresh(subject, catalog, backfill)).await;
            }
        }
        self.engine.prune_cache().await;
        filled
    }

    /// Captures only the newest release, if nothing is stored yet. Returns whether it did, and the score needs others.
    pub async fn capture_newest(
        &self,
        subject: &Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
    ) -> Result<bool, ScanError> {
        let mut history = self.history(subject, catalog, backfill, false).await?;
        let wanted = history.wanted_releases();
        if !history.records.is_empty() || wanted.is_empty() {
            return Ok(false);
        }
        let newest = &catalog.counted[wanted.end - 1];
        let captured = history.capture(&[newest], Standing::Counts).await;
        self.engine.prune_cache().await;
        if is_overtaken(&captured) {
            return Ok(false);
        }
        captured?;
        let is_usable = history.record_of(newest).is_some_and(|record| record.observation.is_usable());
        Ok(!is_usable || wanted.len() > 1)
    }

    /// Whether a release of the window has failed in a way that another try may not repeat.
    pub async fn has_a_passing_failure(
        &self,
        subject: &Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
    ) -> Result<bool, ScanError> {
        let history = self.history(subject, catalog, backfill, false).await?;
        let wanted = catalog.counted.get(history.wanted_releases()).unwrap_or_default();
        let records = wanted.iter().filter_map(|release| history.scored_record_of(release));
        Ok(records.filter_map(|record| record.observation.failure.as_ref()).any(may_pass))
    }

    pub(crate) async fn lacks_an_age(
        &self,
        subject: &Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
    ) -> Result<bool, ScanError> {
        Ok(!self.history(subject, catalog, backfill, backfill.refresh).await?.missing_ages().is_empty())
    }

    /// Goes on from a backfill, to releases from before the window. Returns whether the year still lacks one.
    pub async fn backfill_earlier(
        &self,
        subject: &Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
        reach: Reach,
    ) -> Result<bool, ScanError> {
        let filled = self.history(subject, catalog, backfill, backfill.refresh).await?.fill_earlier(reach).await;
        self.engine.prune_cache().await;
        // The other scan is capturing the same releases.
        if is_overtaken(&filled) { Ok(true) } else { filled }
    }

    async fn history<'h>(
        &'h self,
        subject: &'h Subject,
        catalog: &'h Catalog,
        backfill: Backfill<'h>,
        retries_failures: bool,
    ) -> Result<History<'h>, ScanError> {
        let records = self.store.records(subject).await?;
        let (unsaved, examined) = Default::default();
        Ok(History { scanner: *self, backfill, subject, catalog, records, unsaved, retries_failures, examined })
    }

    async fn fill_and_refresh(
        &self,
        subject: &mut Subject,
        catalog: &Catalog,
        backfill: Backfill<'_>,
    ) -> Result<(), ScanError> {
        let now = self.clock.now();
        let refreshes = backfill.refresh || is_refresh_due(subject, now);
        let is_first_scan = subject.refreshed_at.is_none();
        let retries_failures = backfill.refresh || (refreshes && !is_first_scan);

        let mut history = self.history(subject, catalog, backfill, retries_failures).await?;
        history.follow_catalog();
        history.fill().await?;
        let trials = history.try_starts().await?;
        history.keep_trials(trials);
        history.mark_gaps();
        history.confirm_breaks(Reruns::new()).await?;
        history.save().await?;

        let is_for_today = backfill.as_of >= day_of(now);
        if refreshes && is_for_today && !backfill.is_for_score_only {
            subject.drift = history.drift().await?;
            subject.refreshed_at = Some(now);
            let mut writer = self.store.write().await?;
            writer.save_refresh(subject).await?;
            writer.commit().await?;
        }
        Ok(())
    }
}

impl<'a> History<'a> {
    fn position(&self, version: &str) -> Option<usize> {
        self.records.iter().position(|record| record.observation.version.as_deref() == Some(version))
    }

    fn record_of(&self, release: &Release) -> Option<&Record> {
        self.position(&release.version).map(|position| &self.records[position])
    }

    fn scored_record_of(&self, release: &Release) -> Option<&Record> {
        self.record_of(release).filter(|record| record.standing == Standing::Counts)
    }

    /// A position among the releases that count.
    fn oldest_scored(&self) -> Option<usize> {
        self.catalog.counted.iter().position(|release| self.scored_record_of(release).is_some())
    }

    fn plan(&self, release: &'a Release) -> Plan<'a> {
        let Backfill { resolved, launch, .. } = self.backfill;
        let is_for_the_public = self.subject.public_because.is_some_and(|because| because != PublicBecause::Operator);
        let now = self.scanner.clock.now();
        Plan { listed: resolved.listed(), is_for_the_public, now, ..Plan::new(&resolved.package, release, launch) }
    }

    /// Brings up to date which records count, when `latest` moved to them, and which are deprecated.
    fn follow_catalog(&mut self) {
        let catalog = self.catalog;
        let has_no_index = catalog.latest.origin.is_some();
        for record in &mut self.records {
            let version = record.observation.label();
            let known = (record.standing, record.observation.became_latest.clone());
            match catalog.counted_release(&version) {
                Some(release) => {
                    record.observation.became_latest = release.became_latest.clone();
                    if record.standing == Standing::SetAside {
                        // Scoring one from before a gap would leave a hole in the scored history.
                        let precedes_a_gap = record.observation.gap_after.is_some();
                        record.standing = if precedes_a_gap { Standing::Earlier } else { Standing::Counts };
                    }
                }
                // The catalog of an image or a bundle has no history, and says nothing of a release that is gone.
                None if has_no_index && catalog.find(Some(&version)).is_err() => {}
                None => record.standing = Standing::SetAside,
            }
            if let Ok(release) = catalog.find(Some(&version))
                && release.deprecation != record.observation.deprecation
            {
                record.observation.deprecation = release.deprecation.clone();
                self.unsaved.insert(version.clone());
            }
            if known != (record.standing, record.observation.became_latest.clone()) {
                self.unsaved.insert(version);
            }
        }
    }

    async fn fill(&mut self) -> Result<(), ScanError> {
        let wanted = self.wanted_releases();
        if wanted.is_empty() {
            return Ok(());
        }
        let missing = self.missing_releases(&wanted);
        self.capture(&missing, Standing::Counts).await?;
        self.find_usable_start(wanted.start).await
    }

    fn first_day(&self) -> Date {
        window_start(self.backfill.as_of).min(self.backfill.since.unwrap_or(Date::MAX))
    }

    /// Positions among the releases that count: the one in force on the first day, and each later one up to the last.
    fn wanted_releases(&self) -> Range<usize> {
        let (first_day, as_of) = (self.first_day(), self.backfill.as_of);
        let releases = &self.catalog.counted;
        let published_before = releases.partition_point(|release| day_of(release.in_force_from()) < first_day);
        let in_force = published_before.saturating_sub(1);
        // `latest` may have gone back to a release from before that one.
        let in_force = releases[..in_force].iter().position(|one| one.became_latest.len() > 1).unwrap_or(in_force);
        let end = releases.partition_point(|release| day_of(release.in_force_from()) <= as_of);
        in_force..end
    }

    /// Those after the oldest known release come first, in order. Then those before it, going back.
    fn missing_releases(&self, wanted: &Range<usize>) -> Vec<&'a Release> {
        let releases = &self.catalog.counted;
        let oldest_known = self.oldest_scored().unwrap_or(wanted.end);
        let later = oldest_known..wanted.end;
        let earlier = (wanted.start..oldest_known).rev();
        let mut missing = Vec::new();
        for position in later.chain(earlier) {
            let release = &releases[position];
            let is_missing = match self.scored_record_of(release) {
                None => true,
                Some(record) => self.retries_failures && wanted.contains(&position) && has_failed(record),
            };
            if is_missing {
                missing.push(release);
            }
        }
        missing
    }

    /// Goes back from the release in force on the first day, until one is usable.
    async fn find_usable_start(&mut self, in_force: usize) -> Result<(), ScanError> {
        let releases = &self.catalog.counted;
        for position in (in_force.saturating_sub(MAX_EARLIER_RELEASES)..in_force).rev() {
            let successor = self.record_of(&releases[position + 1]);
            if successor.is_some_and(|record| record.observation.is_usable()) {
                break;
            }
            let release = &releases[position];
            if self.scored_record_of(release).is_none() {
                self.capture(&[release], Standing::Counts).await?;
            }
        }
        Ok(())
    }

    async fn capture(&mut self, releases: &[&'a Release], standing: Standing) -> Result<(), ScanError> {
        let scanner = self.scanner;
        let needs_capture = |history: &Self, release: &Release| {
            history.record_of(release).is_none_or(|record| record.standing == standing || has_failed(record))
        };
        let planned = releases.iter().filter(|release| needs_capture(self, release)).count();
        if planned > 0 {
            scanner.progress.show(Progress::Planned(planned));
        }
        let known = self.records.iter().rfind(|record| recipe_of(record).is_some());
        let tools = known.map(|record| record.observation.contract());
        let mut precedent = Precedent { recipe: known.and_then(recipe_of), tools, is_of_this_scan: false };

        // A batch's breaks are confirmed together, since most of that too is waiting.
        for batch in releases.chunks(scanner.engine.max_batch()) {
            let to_capture = batch.iter().filter(|release| needs_capture(self, release));
            let plans: Vec<Plan<'_>> = to_capture.map(|release| self.plan(release)).collect();
            let _room = scanner.engine.make_room_for(plans.len()).await;
            let add = |history: &mut Self, records| history.add_batch(batch, records, standing);
            let (records, head_start) = self.observe_with_head_start(&plans, &mut precedent, add).await?;
            add(self, records);
            self.keep_trials(head_start.trials);
            self.confirm_breaks(head_start.reruns).await?;
            self.save().await?;
            drop_what_does_not_fit(&mut self.records);
        }
        Ok(())
    }

    fn add_batch(&mut self, batch: &[&Release], records: Vec<Record>, standing: Standing) {
        for record in records {
            self.insert(Record { standing, ..record });
        }
        if standing == Standing::Counts {
            self.score_from(batch);
        }
        self.mark_gaps();
    }

    /// What was captured for the track record is scored once the scored history reaches back to it.
    fn score_from(&mut self, batch: &[&Release]) {
        let Some(oldest) = batch.iter().map(|release| as_stored(release.in_force_from())).min() else { return };
        for record in &mut self.records {
            if record.standing == Standing::Earlier && record.observation.in_force_from() >= oldest {
                record.standing = Standing::Counts;
                self.unsaved.insert(record.observation.label());
            }
        }
    }

    /// A release that is captured again keeps its date and its earlier captures.
    fn insert(&mut self, record: Record) {
        let version = record.observation.label();
        match self.position(&version) {
            Some(position) => add_retry(&mut self.records[position], record),
            None => self.records.push(record),
        }
        self.records.sort_by_key(|record| record.observation.at);
        self.unsaved.insert(version);
    }

    async fn save(&mut self) -> Result<(), ScanError> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let mut writer = self.scanner.store.write().await?;
        let is_unsaved = |record: &&Record| self.unsaved.contains(&record.observation.label());
        let unsaved: Vec<&Record> = self.records.iter().filter(is_unsaved).collect();
        writer.save_results(&unsaved).await?;
        for record in unsaved {
            writer.save_record(self.subject, record).await?;
        }
        self.unsaved.clear();
        Ok(writer.commit().await?)
    }
}

fn add_retry(known: &mut Record, mut retry: Record) {
    let conditions = retry.observation.conditions.pop().map(|set| set.conditions);
    let observation = &mut known.observation;
    observation.add_captures(retry.observation.captures, conditions);
    observation.captured_at = retry.observation.captured_at;
    observation.protocol_version = retry.observation.protocol_version;
    observation.failure = retry.observation.failure;
    observation.notes = retry.observation.notes;
    // The details describe the main captures, which are the first that are usable.
    let is_main = observation.conditions.last().is_some_and(|set| set.captures[0] == observation.main_captures().0);
    if is_main || observation.captures.is_empty() {
        observation.surface = retry.observation.surface;
        observation.startup = retry.observation.startup;
        known.details = retry.details;
    }
}

/// A busy machine, or an index that has yet to get a new release's file or dependency.
fn may_pass(failure: &Failure) -> bool {
    let is_about_time = matches!(failure.reason, Reason::Timeout | Reason::Unreachable);
    failure.limitation.is_none() && (is_about_time || failure.phase == Phase::Fetch)
}

/// A voided observation is unusable too, but by the operator's choice.
fn has_failed(record: &Record) -> bool {
    !record.observation.is_usable() && record.observation.voided.is_none()
}
