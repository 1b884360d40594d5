//! A scan that a user waits for: from what they typed to a stored score.

use std::collections::HashMap;
use std::sync::Arc;

use driftless_capture::{Engine, redacted_target};
use driftless_contract::{Package, Target};
use driftless_score::{Evidence, Observation, Score};
use driftless_sources::Catalog;
use driftless_store::{Store, Subject};
use futures::lock::{Mutex, OwnedMutexGuard};
use futures::{Stream, StreamExt, stream};
use jiff::civil::Date;

use crate::resolve::{ProfileOptions, Resolved, ResolvedPackage, ResolvedServer, Resolver};
use crate::{Backfill, Clock, ImageScan, Progress, ProgressDisplay, Reach, ScanError, Scanner};

/// The engine shares out the cores, so this only bounds how much waits at once.
const TARGETS_PER_CORE: usize = 2;

#[derive(Debug, Clone, Copy, Default)]
pub struct ScanDates {
    /// The last day of the window. None for today.
    pub as_of: Option<Date>,
    /// Releases from this date on are captured and listed too.
    pub since: Option<Date>,
}

impl ScanDates {
    pub fn validate(self, today: Date) -> Result<Self, ScanError> {
        let as_of = self.as_of.unwrap_or(today);
        if as_of > today {
            return Err(ScanError::Input(format!("--as-of {as_of} is in the future; today is {today} in UTC")));
        }
        if self.since.is_some_and(|since| since > as_of) {
            return Err(ScanError::Input(format!("--since is later than the date scored, {as_of}")));
        }
        Ok(self)
    }
}

pub struct UserScan<'a> {
    pub resolver: Resolver<'a>,
    pub store: Store,
    pub clock: Clock,
    pub profile: ProfileOptions,
    pub dates: ScanDates,
    /// Tries failed releases again and checks for drift, as happens anyway once a week.
    pub refresh: bool,
    /// Whether the releases for the track record are left uncaptured.
    pub is_window_only: bool,
    /// Whether the operator asks for the target to be public.
    pub publishes: bool,
    pub display: &'a dyn ProgressDisplay,
    pub turns: Turns,
}

/// Lets one scan of a target run at a time. Two visits at once would each report the same break.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Arc<Mutex<()>>>>);

impl Turns {
    async fn wait_for(&self, target: &Target) -> OwnedMutexGuard<()> {
        let turn = self.0.lock().await.entry(target.to_string()).or_default().clone();
        turn.lock_owned().await
    }
}

impl UserScan<'_> {
    pub fn engine(&self) -> &Engine {
        self.resolver.engine
    }

    /// Scans side by side, and answers in the order of the targets.
    pub fn scores_of_each<'t>(
        &'t self,
        targets: &'t [Target],
    ) -> impl Stream<Item = (&'t Target, Result<Vec<Score>, ScanError>)> {
        let scans = targets.iter().map(async |target| (target, self.scores(target).await));
        stream::iter(scans).buffered(Engine::cores() * TARGETS_PER_CORE)
    }

    /// One score, or one for each package and endpoint of a listing.
    pub async fn scores(&self, target: &Target) -> Result<Vec<Score>, ScanError> {
        let mut scores = Vec::new();
        for resolved in self.resolver.resolve(target).await? {
            let (score, _) = self.scan(&resolved, self.dates.since).await?;
            scores.push(score);
        }
        Ok(scores)
    }

    /// A package's score, and its releases from the start of the window or from an earlier date.
    pub async fn history(&self, package: &Package, since: Option<Date>) -> Result<(Score, Evidence), ScanError> {
        let resolved = self.resolver.resolve_one(&package.clone().into()).await?;
        let (score, subject) = self.scan(&resolved, since).await?;
        Ok((score, self.store.evidence(&subject).await?))
    }

    /// It is asked anew at each step, so that a scan which runs past midnight still sees its own visit.
    fn as_of(&self) -> Date {
        self.dates.as_of.unwrap_or_else(|| self.clock.today())
    }

    async fn scan(&self, resolved: &Resolved, since: Option<Date>) -> Result<(Score, Subject), ScanError> {
        let _turn = self.turns.wait_for(&resolved.target()).await;
        let line = self.display.start(&redacted_target(&resolved.target()), "looking it up");
        let scanner = Scanner { progress: &*line, ..Scanner::new(self.engine(), &self.store, self.clock) };
        let (subject, own_visit) = match resolved {
            Resolved::Package(package) => (self.backfill(scanner, package, since).await?, None),
            Resolved::Server(server) => self.visit(scanner, server).await?,
        };
        let mut score = scanner.publish(&subject, self.as_of()).await?;
        if let Some(own_visit) = own_visit {
            let mut evidence = self.store.evidence(&subject).await?;
            evidence.observations.push(own_visit);
            score = driftless_score::score(&evidence, self.as_of());
        }
        if let Some(since) = since {
            score.list_changes_since(since);
        }
        Ok((score, subject))
    }

    /// Also returns the visit, if it was not stored.
    async fn visit(
        &self,
        scanner: Scanner<'_>,
        resolved: &ResolvedServer,
    ) -> Result<(Subject, Option<Observation>), ScanError> {
        let server = self.resolver.server(resolved)?;
        let subject = self.subject(&Resolved::Server(resolved.clone()), None).await?;
        let is_for_today = self.dates.as_of.is_none_or(|as_of| as_of >= self.clock.today());
        let own_visit = if is_for_today { scanner.visit(&subject, &server).await? } else { None };
        Ok((subject, own_visit))
    }

    async fn backfill(
        &self,
        scanner: Scanner<'_>,
        resolved: &ResolvedPackage,
        since: Option<Date>,
    ) -> Result<Subject, ScanError> {
        let (mut subject, catalog) = if resolved.is_image() {
            self.image_catalog(scanner, resolved).await?
        } else if resolved.is_bundle() {
            self.bundle_catalog(resolved).await?
        } else {
            self.index_catalog(scanner, resolved).await?
        };
        let launch = &self.resolver.launch;
        let backfill =
            Backfill { resolved, launch, as_of: self.as_of(), since, refresh: self.refresh, is_for_score_only: false };
        scanner.backfill(&mut subject, &catalog, backfill).await?;
        if !self.is_window_only && scanner.lacks_an_age(&subject, &catalog, backfill).await? {
            scanner.progress.show(Progress::Scored(&scanner.publish(&subject, self.as_of()).await?));
            scanner.backfill_earlier(&subject, &catalog, backfill, Reach::Ages).await?;
        }
        Ok(subject)
    }

    /// The subject is made last, so that a misspelt name or version leaves nothing in the database.
    async fn index_catalog(
        &self,
        scanner: Scanner<'_>,
        resolved: &ResolvedPackage,
    ) -> Result<(Subject, Catalog), ScanError> {
        let mut catalog = self.engine().catalog(&resolved.package).await?;
        catalog.find(resolved.version.as_deref())?;
        let subject = self.subject(&Resolved::Package(resolved.clone()), Some(&catalog)).await?;
        scanner.count_by_tags(&subject, &mut catalog).await?;
        Ok((subject, catalog))
    }

    async fn bundle_catalog(&self, bundle: &ResolvedPackage) -> Result<(Subject, Catalog), ScanError> {
        let catalog = self.resolver.listed_bundle(&bundle.package, self.clock.now()).await?;
        catalog.find(bundle.version.as_deref())?;
        Ok((self.subject(&Resolved::Package(bundle.clone()), None).await?, catalog))
    }

    async fn image_catalog(
        &self,
        scanner: Scanner<'_>,
        image: &ResolvedPackage,
    ) -> Result<(Subject, Catalog), ScanError> {
        let repository = self.resolver.repository(image)?;
        // A misspelt name or tag must leave nothing in the database.
        repository.release(image.image_reference(), self.clock.now()).await?;
        let rows = match &image.listing {
            Some(listing) => self.resolver.listing_versions(&listing.name).await?,
            None => Vec::new(),
        };
        let subject = self.subject(&Resolved::Package(image.clone()), None).await?;
        let history = match scanner.tag_history(&subject, ImageScan { image, repository, rows }).await {
            // The user's own tag exists, so a missing one is no slip of theirs.
            Err(ScanError::Source(error)) => return Err(ScanError::NoToolList(error.to_string())),
            history => history?,
        };
        let catalog = scanner.record_moves(&subject, history).await?;
        Ok((subject, catalog))
    }
}
