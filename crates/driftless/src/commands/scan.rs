//! `scan`: backfill, store, score and report.

use anyhow::{Context, ensure};
use driftless_capture::{Engine, Launch, Profile, is_private, shown_target};
use driftless_contract::text::printable;
use driftless_contract::{Ecosystem, Package, Target};
use driftless_crawler::Clock;
use driftless_crawler::scan::{ImageScan, PackageScan, Scanner};
use driftless_net::IpNet;
use driftless_report::score_text;
use driftless_score::{Evidence, Kind, Score, lowest};
use driftless_sources::Catalog;
use driftless_sources::listing::Listing;
use driftless_store::{Store, Subject};
use jiff::civil::Date;
use serde_json::json;

use crate::observation::{Observer, runnable_targets};
use crate::options::{self, EngineOptions, Global, LaunchOptions};
use crate::output::{error_text, print, print_json_line, report_error, say};
use crate::places;
use crate::progress::Meter;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// npm:NAME, pypi:NAME, oci:IMAGE, wasm:FILE, a URL, registry:NAME or "cmd:COMMAND LINE"
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    options: ScanOptions,
}

#[derive(clap::Args)]
pub struct ScanOptions {
    /// Score the 30 days that end with this date [default: today, in UTC]
    #[arg(long, value_name = "DATE", value_parser = options::date)]
    as_of: Option<Date>,
    /// Capture and list the changes from this date on too
    #[arg(long, value_name = "DATE", value_parser = options::date)]
    since: Option<Date>,
    /// Try failed releases again and check for dependency drift, as happens anyway once a week
    #[arg(long)]
    refresh: bool,
    /// Confine a cmd: target too, with the current folder read-only
    #[arg(long)]
    sandbox: bool,
    /// Let a listing's endpoints be on this private network
    #[arg(long, value_name = "CIDR")]
    allow_net: Vec<IpNet>,
    #[command(flatten)]
    launch: LaunchOptions,
    /// A name for these settings, which keeps their history together when a token rotates
    #[arg(long, value_name = "LABEL")]
    profile: Option<String>,
    #[command(flatten)]
    engine: EngineOptions,
}

impl ScanOptions {
    /// As of today, and with none of the user's own settings.
    pub fn plain(engine: EngineOptions) -> Self {
        let (allow_net, launch) = Default::default();
        Self { as_of: None, since: None, refresh: false, sandbox: false, allow_net, launch, profile: None, engine }
    }
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let is_json = global.wants_json()?;
    let targets = arguments.targets.iter().map(|text| options::target(text)).collect::<anyhow::Result<Vec<_>>>()?;
    let scans = Scans::prepare(global, arguments.options).await?;
    let mut status = Status::Fine;
    for (place, target) in targets.iter().enumerate() {
        match scans.scan(target).await {
            Ok(scores) => {
                scores.iter().for_each(|score| note_other_version(target, score));
                status = scores.iter().map(|score| score.status.into()).fold(status, Status::max);
                match is_json {
                    true => print_json_line(&json_of(target, &scores))?,
                    false => print(&format!("{}{}", if place > 0 { "\n" } else { "" }, text_of(target, &scores)))?,
                }
            }
            Err(error) => {
                if is_json {
                    print_json_line(&json!({"target": shown_target(target), "error": error_text(&error)}))?;
                }
                status = status.max(report_error(&error));
            }
        }
    }
    scans.store.close().await;
    Ok(status)
}

fn note_other_version(target: &Target, score: &Score) {
    if let Target::Package { version: Some(named), .. } = target
        && score.version.as_ref() != Some(named)
    {
        let named = printable(named);
        say(&format!("note: a score is of the whole package, not of {named}; --as-of DATE scores an earlier day"));
    }
}

/// A listing shows the lowest score of its packages and endpoints.
fn json_of(target: &Target, scores: &[Score]) -> serde_json::Value {
    let mut json = json!(lowest(scores));
    if let Target::Listing(_) = target {
        json["lowest"] = json["target"].take();
        json["target"] = target.to_string().into();
        json["members"] = json!(scores);
    }
    json
}

fn text_of(target: &Target, scores: &[Score]) -> String {
    let mut parts: Vec<String> = scores.iter().map(score_text).collect();
    if let (Target::Listing(_), Some(lowest)) = (target, lowest(scores)) {
        parts.push(format!(
            "{target} is {}, by its lowest score, that of {}.\n",
            lowest.status,
            printable(&lowest.target)
        ));
    }
    parts.join("\n")
}

pub struct Scans {
    options: ScanOptions,
    pub engine: Engine,
    launch: Launch,
    pub store: Store,
    clock: Clock,
    as_of: Date,
}

impl Scans {
    pub async fn prepare(global: &Global, options: ScanOptions) -> anyhow::Result<Self> {
        let (clock, launch, engine) = (global.clock(), options.launch.launch()?, options.engine.engine()?);
        let as_of = options.as_of.unwrap_or(clock.today());
        ensure!(as_of <= clock.today(), "--as-of {as_of} is in the future; today is {} in UTC", clock.today());
        ensure!(options.since.is_none_or(|since| since <= as_of), "--since is later than the date scored, {as_of}");
        Ok(Self { options, engine, launch, store: global.store().await?, clock, as_of })
    }

    /// One score, or one for each package and endpoint of a listing.
    pub async fn scan(&self, target: &Target) -> anyhow::Result<Vec<Score>> {
        let since = self.options.since;
        let Target::Listing(name) = target else { return Ok(vec![self.scan_one(target, None, since).await?.0]) };
        let listing = self.observer().listing(name).await?;
        let mut scores = Vec::new();
        for member in runnable_targets(&listing)? {
            scores.push(self.scan_one(&member, Some(&listing), since).await?.0);
        }
        Ok(scores)
    }

    /// A package's score, and its releases from the start of the window or from an earlier date.
    pub async fn history(&self, package: &Package, since: Option<Date>) -> anyhow::Result<(Score, Evidence)> {
        let (score, subject) = self.scan_one(&package.clone().into(), None, since).await?;
        Ok((score, self.store.evidence(&subject).await?))
    }

    pub fn observer(&self) -> Observer<'_> {
        let ScanOptions { sandbox, allow_net, .. } = &self.options;
        Observer { engine: &self.engine, launch: &self.launch, is_sandboxed: *sandbox, allowed: allow_net }
    }

    async fn scan_one(
        &self,
        target: &Target,
        listing: Option<&Listing>,
        since: Option<Date>,
    ) -> anyhow::Result<(Score, Subject)> {
        let (as_of, refresh) = (self.as_of, self.options.refresh);
        let meter = Meter::start(&shown_target(&target.unversioned()), "looking it up");
        let progress = |progress: driftless_crawler::scan::Progress| meter.show(progress);
        let scanner = Scanner { engine: &self.engine, store: &self.store, clock: self.clock, progress: &progress };
        let subject = if let Target::Package { package, version } = target {
            let (mut subject, catalog) = if package.ecosystem() == Ecosystem::Oci {
                self.image(scanner, package, version.as_deref(), listing).await?
            } else {
                let catalog = self.engine.catalog(package).await?;
                catalog.find(version.as_deref())?;
                (self.subject(target, Kind::Package, false).await?, catalog)
            };
            let listed = listing.and_then(|listing| listing.entry_for(package));
            let scan = PackageScan { package, launch: &self.launch, listed, as_of, since, refresh };
            let filled = scanner.backfill(&mut subject, &catalog, scan).await;
            self.engine.prune_cache().await;
            filled.map(|()| subject)?
        } else {
            let server = self.observer().server(target, listing.is_some())?.context("nothing to scan")?;
            let subject = self.subject(target, Kind::Hosted, listing.is_some()).await?;
            if as_of >= self.clock.today() {
                scanner.visit(&subject, &server).await?;
            }
            subject
        };
        // A scan that runs past midnight must still see its own visit.
        let mut score = scanner.publish(&subject, self.options.as_of.unwrap_or(self.clock.today())).await?;
        since.iter().for_each(|since| score.list_changes_since(*since));
        Ok((score, subject))
    }

    async fn image(
        &self,
        scanner: Scanner<'_>,
        package: &Package,
        named: Option<&str>,
        listing: Option<&Listing>,
    ) -> anyhow::Result<(Subject, Catalog)> {
        let repository = self.observer().repository(package, listing.is_some())?;
        let listed = listing.and_then(|listing| listing.entry_for(package)?.reference.as_deref());
        // A name that is misspelt must leave nothing in the database.
        repository.release(named.or(listed), self.clock.now()).await?;
        let rows = match listing {
            Some(listing) => self.observer().listing_versions(&listing.name).await?,
            None => Vec::new(),
        };
        let subject = self.subject(&package.clone().into(), Kind::Package, false).await?;
        let history = scanner.tag_history(&subject, ImageScan { package, repository, named, rows }).await?;
        let catalog = scanner.record_moves(&subject, history).await?;
        Ok((subject, catalog))
    }

    /// An address from a listing is public already, whatever it holds.
    async fn subject(&self, target: &Target, kind: Kind, is_listed: bool) -> anyhow::Result<Subject> {
        let (target, label) = (target.unversioned(), self.options.profile.as_deref());
        let is_private = label.is_some() || !self.launch.is_empty() || (!is_listed && is_private(&target));
        let (name, profile) = match is_private {
            true => (shown_target(&target), self.launch.private_profile(&target, label, &places::profile_key()?)),
            false => (target.to_string(), Profile::default()),
        };
        let mut writer = self.store.write().await?;
        let subject = writer.subject(&name, kind, &profile.id, &profile.text).await?;
        writer.commit().await?;
        Ok(subject)
    }
}
