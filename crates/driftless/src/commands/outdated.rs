//! `outdated`: the newest release of each locked package that keeps a team's tools working.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use driftless_contract::{Package, Target};
use driftless_diff::Finding;
use driftless_gate::{Locked, ServerSettings, Settings};
use driftless_report::Outdated;
use driftless_score::{Evidence, Fit, Observation, upgrade_counting};
use serde_json::json;

use super::scan::{ScanOptions, Scans};
use crate::options::{EngineOptions, Global};
use crate::output::{error_text, print, print_json};
use crate::project::{chosen, own_places, read_lock};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only these, each as NAME or CLIENT:NAME
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// The lock
    #[arg(long, value_name = "FILE", default_value = "driftless.lock")]
    lockfile: PathBuf,
    /// The settings that name your tools [default: driftless.toml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
}

pub async fn run(global: &Global, arguments: Arguments) -> anyhow::Result<Status> {
    let (is_json, lock) = (global.wants_json()?, read_lock(&arguments.lockfile)?);
    let settings = Settings::read(&own_places()?, arguments.settings.as_deref())?;
    let chosen = chosen(&lock, &arguments.servers)?;
    let scans = Scans::prepare(global, ScanOptions::plain(arguments.engine)).await?;
    let mut rows: Vec<Outdated> = Vec::new();
    for locked in chosen {
        let Ok(Target::Package { package, version }) = locked.source.parse() else { continue };
        let (name, client) = (locked.name.clone(), locked.client.clone());
        let mut row = Outdated { name, client, package: package.to_string(), ..Outdated::default() };
        let inquiry = Inquiry { scans: &scans, locked, settings: settings.of(&locked.name), package, pinned: version };
        row.could_not_tell = inquiry.fill(&mut row).await.err().map(|error| error_text(&error));
        if !is_json {
            print(&format!("{}{}", if rows.is_empty() { "" } else { "\n" }, row.text()))?;
        }
        rows.push(row);
    }
    scans.store.close().await;
    if is_json {
        print_json(&json!({"servers": rows}))?;
    } else if rows.is_empty() {
        print("No locked server is a package that npx or uvx runs.\n")?;
    }
    let status = |row: &Outdated| match row.fit() {
        Fit::Safe => Status::Fine,
        Fit::Breaks => Status::Breaking,
        Fit::CouldNotTell => Status::CouldNotTell,
    };
    Ok(rows.iter().map(status).fold(Status::Fine, Status::max))
}

struct Inquiry<'a> {
    scans: &'a Scans,
    locked: &'a Locked,
    settings: &'a ServerSettings,
    package: Package,
    pinned: Option<String>,
}

impl Inquiry<'_> {
    async fn fill(&self, row: &mut Outdated) -> anyhow::Result<()> {
        let catalog = self.scans.engine.catalog(&self.package).await?;
        let pinned = self.pinned.as_deref().map(|version| catalog.find(Some(version))).transpose()?;
        // An entry that is not pinned ran whichever release gave the locked tools. Its own word is only a first guess.
        let claimed = self.locked.server_version.as_deref().and_then(|version| catalog.find(Some(version)).ok());
        let since = pinned.or(claimed).map(|release| driftless_score::day_of(release.published));
        let (score, evidence) = self.scans.history(&self.package, since).await?;
        row.score = Some(score.summary());
        let from = match pinned {
            Some(release) => self.observation(&evidence, &release.version, release.published).await?,
            None => self.release_as_locked(&evidence)?,
        };
        ensure!(from.is_usable(), "{} gave no tool list in the sandbox ({})", from.label(), from.outcome());

        let seen: BTreeSet<String> = from.contract().tools().map(|tool| tool.name().to_owned()).collect();
        let locked = self.locked.contract.tools().map(|tool| tool.name().to_owned());
        let tools: BTreeSet<String> = locked.filter(|tool| self.settings.depends_on(tool)).collect();
        ensure!(!tools.is_empty(), "the lock has none of the tools that the settings name");
        let (judged, counts) = (&tools & &seen, |finding: &Finding| self.settings.counts(finding));
        row.upgrade = (!judged.is_empty()).then(|| upgrade_counting(&evidence, &from, judged, counts));
        let unseen: Vec<&str> = tools.difference(&seen).map(String::as_str).collect();
        ensure!(unseen.is_empty(), "these tools are listed only with your entry's settings: {}", unseen.join(", "));
        Ok(())
    }

    /// A prerelease or a backport is no part of the history, and is captured apart.
    async fn observation(
        &self,
        evidence: &Evidence,
        version: &str,
        at: jiff::Timestamp,
    ) -> anyhow::Result<Observation> {
        if let Some(known) = evidence.labelled(version) {
            return Ok(known.clone());
        }
        let target = Target::Package { package: self.package.clone(), version: Some(version.to_owned()) };
        let (observed, version) = self.scans.observer().observe(&target).await?;
        Ok(Observation {
            at,
            version,
            failure: observed.failure,
            captures: observed.captures,
            ..Observation::default()
        })
    }

    fn release_as_locked(&self, evidence: &Evidence) -> anyhow::Result<Observation> {
        let is_as_locked =
            |one: &&Observation| one.captures.iter().any(|tools| tools.hash() == self.locked.contract.hash());
        let found = evidence.versions().into_iter().rfind(is_as_locked).cloned();
        found.context("it is not pinned, and no recent release lists the locked tools; pin it, and run `lock --update`")
    }
}
