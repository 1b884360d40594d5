//! How far each locked package can move.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use anstyle::AnsiColor;
use driftless_contract::text::safe_excerpt;
use driftless_diff::Finding;
use driftless_diff::usage::UsageVerdict;
use driftless_score::{Candidate, Fit, Summary, Upgrade};
use serde::Serialize;

use crate::Detail;
use crate::diff::{findings_text, overview_text};
use crate::style::{BOLD, deprecation_text};
use crate::usage::usage_sentence;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Outdated {
    pub name: String,
    pub client: String,
    pub package: String,
    pub score: Option<Summary>,
    /// The index's notice about the locked release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<String>,
    pub upgrade: Option<Upgrade>,
    /// False when no entry runs the package, so that only the tool lists of its history were compared.
    pub was_tried_as_configured: bool,
    /// The version to which the entry and the lock were moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<String>,
    /// Why they were not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_applied: Option<String>,
    /// The breaks in the newest safe version that are too mild for `fail_on`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub milder: Vec<Finding>,
    /// With `--usage`: what each later version does to the recorded calls.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub usage: BTreeMap<String, UsageVerdict>,
    /// Why there is no advice, or which tools it leaves out.
    pub could_not_tell: Option<String>,
}

impl Outdated {
    /// What the latest release does to the team's tools.
    pub fn fit(&self) -> Fit {
        let latest = |upgrade: &Upgrade| upgrade.candidates.first().map_or(Fit::Safe, |latest| latest.fit);
        match self.upgrade.as_ref().map(latest) {
            Some(Fit::Breaks) => Fit::Breaks,
            Some(fit) if self.could_not_tell.is_none() && self.not_applied.is_none() => fit,
            _ => Fit::CouldNotTell,
        }
    }

    fn is_safe_or_latest(&self, version: &str) -> bool {
        let is_latest = |upgrade: &Upgrade| upgrade.candidates.first().is_some_and(|latest| latest.version == version);
        self.upgrade.as_ref().is_some_and(|upgrade| upgrade.newest_safe == version || is_latest(upgrade))
    }

    pub fn text(&self, detail: Detail) -> String {
        fmt::from_fn(|out| {
            let headline =
                self.score.as_ref().map(|score| format!("  {}", score.headline_with_impact())).unwrap_or_default();
            writeln!(out, "{BOLD}{}{BOLD:#}  {}{headline}", shown(&self.name), shown(&self.package))?;
            let latest_notice = self.score.as_ref().and_then(|score| score.deprecation.as_ref());
            self.deprecation.iter().try_for_each(|notice| writeln!(out, "  {}", deprecation_text(notice)))?;
            if let Some(notice) = latest_notice.filter(|notice| Some(*notice) != self.deprecation.as_ref()) {
                writeln!(out, "  {} (of the latest release)", deprecation_text(notice))?;
            }
            self.could_not_tell.iter().try_for_each(|why| writeln!(out, "  Could not tell: {}.", shown(why)))?;
            self.upgrade.iter().try_for_each(|upgrade| advice(out, upgrade, detail))?;
            for (version, verdict) in self.usage.iter().filter(|(version, _)| self.is_safe_or_latest(version)) {
                writeln!(out, "  {}", usage_sentence(&shown(version), verdict))?;
            }
            if !self.milder.is_empty() {
                write!(
                    out,
                    "  The safe version has breaks too mild to fail:\n{}",
                    findings_text(&self.milder, 2, detail)
                )?;
            }
            let has_candidates = self.upgrade.as_ref().is_some_and(|upgrade| !upgrade.candidates.is_empty());
            if has_candidates && !self.was_tried_as_configured {
                writeln!(out, "  No entry here runs it, so only tool lists were compared. --config names its file.")?;
            }
            self.applied
                .iter()
                .try_for_each(|version| writeln!(out, "  The entry and the lock now pin {}.", shown(version)))?;
            self.not_applied.iter().try_for_each(|why| writeln!(out, "  Not applied: {}.", safe_excerpt(why, 1000)))
        })
        .to_string()
    }
}

fn shown(text: &str) -> String {
    safe_excerpt(text, 400)
}

fn advice(out: &mut Formatter, Upgrade { from, newest_safe, candidates, .. }: &Upgrade, detail: Detail) -> fmt::Result {
    let Some(latest) = candidates.first() else { return writeln!(out, "  {} is the latest.", shown(from)) };
    if newest_safe == from {
        writeln!(out, "  Stay on {}; the latest is {}.", shown(from), shown(&latest.version))?;
    } else {
        let style = AnsiColor::Green.on_default().bold();
        let safe = shown(newest_safe);
        let rest = if *newest_safe == latest.version { "it".to_owned() } else { shown(&latest.version) };
        writeln!(out, "  {} → {style}{safe}{style:#} keeps your tools working; {rest} is the latest.", shown(from))?;
    }
    let later: Vec<&Candidate> = candidates.iter().take_while(|later| later.fit != Fit::Safe).collect();
    let Some(first) = later.iter().rfind(|later| later.fit == Fit::Breaks).or(later.last()) else { return Ok(()) };
    match (first.fit, first.findings.is_empty()) {
        (Fit::Breaks, _) => writeln!(out, "  {} breaks your tools:", shown(&first.version))?,
        (_, true) => writeln!(out, "  Could not tell: {} gave no tool list.", shown(&first.version))?,
        (_, false) => writeln!(out, "  Could not tell whether {} keeps your tools working:", shown(&first.version))?,
    }
    write!(out, "{}{}", overview_text(&first.findings, 2), findings_text(&first.findings, 2, detail))?;
    let undecided = later.iter().rev().filter(|other| other.fit == Fit::CouldNotTell && other.version != first.version);
    let versions: Vec<&str> = undecided.map(|other| other.version.as_str()).collect();
    if versions.is_empty() {
        return Ok(());
    }
    writeln!(out, "  Could not tell for {}; --format json says why.", shown(&versions.join(", ")))
}
