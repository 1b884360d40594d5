//! Captures releases from before the window, for the track record. They are kept apart, and never move the score.

use driftless_score::{Gap, TRACK_RECORD_AGES, YEAR_DAYS, days_before, is_by_start_of};
use driftless_sources::Release;
use driftless_store::Standing;
use jiff::Timestamp;

use super::{History, has_failed};
use crate::ScanError;

/// So that a worker soon looks again whether other work is waiting.
const RELEASES_PER_STEP: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The releases that were in force at the ages of the track record.
    Ages,
    /// The next few of the year's releases, the newest first.
    NextOfTheYear,
    /// Those that visitors have asked about.
    Wanted,
}

impl<'a> History<'a> {
    /// Returns whether the year still lacks a release.
    pub(super) async fn fill_earlier(&mut self, reach: Reach) -> Result<bool, ScanError> {
        let mut wanted = match reach {
            Reach::Ages => self.missing_ages(),
            Reach::NextOfTheYear => self.missing_of_the_year(),
            Reach::Wanted => return self.fill_wanted().await,
        };
        wanted.truncate(RELEASES_PER_STEP);
        self.capture(&wanted, Standing::Earlier).await?;
        Ok(!self.missing_of_the_year().is_empty())
    }

    async fn fill_wanted(&mut self) -> Result<bool, ScanError> {
        let store = self.scanner.store;
        let wanted = store.untried_releases(self.subject).await?;
        let earlier = &self.catalog.counted[..self.oldest_scored().unwrap_or(0)];
        let is_wanted = |release: &&Release| wanted.contains(&release.version);
        let missing = earlier.iter().rev().filter(is_wanted).filter(|release| self.record_of(release).is_none());
        self.capture(&Vec::from_iter(missing), Standing::Earlier).await?;
        for version in &wanted {
            store.mark_tried(self.subject, version).await?;
        }
        Ok(!self.missing_of_the_year().is_empty())
    }

    /// The position of the release that was in force some days before the date of the score.
    fn in_force_at(&self, days: u16) -> Option<usize> {
        let date = days_before(self.backfill.as_of, days);
        self.catalog.counted.iter().rposition(|release| is_by_start_of(date, release.in_force_from()))
    }

    pub(super) fn missing_ages(&self) -> Vec<&'a Release> {
        let mut positions: Vec<usize> =
            TRACK_RECORD_AGES.into_iter().filter_map(|days| self.in_force_at(days)).collect();
        positions.dedup();
        let releases = positions.into_iter().map(|position| &self.catalog.counted[position]);
        let is_missing = |release: &&Release| match self.record_of(release) {
            Some(record) => self.retries_failures && record.standing == Standing::Earlier && has_failed(record),
            None => true,
        };
        releases.filter(is_missing).collect()
    }

    fn missing_of_the_year(&self) -> Vec<&'a Release> {
        let releases = &self.catalog.counted;
        let first = self.in_force_at(YEAR_DAYS).unwrap_or(0);
        let end = self.oldest_scored().unwrap_or(0).max(first);
        releases[first..end].iter().rev().filter(|release| self.record_of(release).is_none()).collect()
    }

    /// Says of each earlier release whether the one that followed it is missing.
    pub(super) fn mark_gaps(&mut self) {
        let catalog = self.catalog;
        let captured = self.records.iter().filter(|record| record.standing.is_evidence());
        let times: Vec<_> = captured.map(|record| record.observation.in_force_from()).collect();
        let missing: Vec<&Release> =
            catalog.counted.iter().filter(|release| self.record_of(release).is_none()).collect();
        for record in self.records.iter_mut().filter(|record| record.standing.is_evidence()) {
            let start = record.observation.in_force_from();
            let end = times.iter().filter(|time| **time > start).min();
            let is_between = |time: &Timestamp| *time >= start && end.is_some_and(|end| time <= end);
            let between: Vec<_> = missing.iter().map(|release| release.in_force_from()).filter(is_between).collect();
            let first = between.first().filter(|_| record.standing == Standing::Earlier);
            let gap = first.map(|&from| Gap { from, releases: between.len() });
            if record.observation.gap_after != gap {
                record.observation.gap_after = gap;
                self.unsaved.insert(record.observation.label());
            }
        }
    }
}
