//! The verdict on one step, from a version to a version. Asking for an unknown one queues it.

use driftless_contract::{Ecosystem, Target};
use driftless_diff::{Finding, Impact, Severity};
use driftless_report::impact_sentence;
use driftless_score::worst_impact_on_tools;
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::Call;
use crate::lookup::{Compared, Coverage, public_target};
use crate::problem::{Problem, Result};
use crate::scans::Stage;

/// A release that was not found may be published meanwhile.
const ASK_AGAIN_AFTER: SignedDuration = SignedDuration::from_hours(1);
const MAX_VERSION_BYTES: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepVerdict {
    Safe,
    EdgeValuesOnly,
    Breaks,
    CouldNotTell,
    /// A version is being captured. Ask again later.
    Queued,
}

#[derive(Serialize, JsonSchema)]
pub struct Step {
    pub target: String,
    pub from: String,
    pub to: String,
    #[serde(flatten)]
    pub answer: StepAnswer,
    /// Whether both versions were captured, and gave steady lists.
    #[serde(skip)]
    pub is_compared: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct StepAnswer {
    pub verdict: StepVerdict,
    /// In a few words, as on its badge.
    pub headline: String,
    /// In a sentence.
    pub message: String,
}

impl StepAnswer {
    pub fn new(verdict: StepVerdict, message: impl Into<String>) -> Self {
        let headline = match verdict {
            StepVerdict::Safe => "safe",
            StepVerdict::EdgeValuesOnly => "edge values only",
            StepVerdict::Breaks => "breaks",
            StepVerdict::CouldNotTell => "could not tell",
            StepVerdict::Queued => "being scanned",
        };
        Self { verdict, headline: headline.to_owned(), message: message.into() }
    }

    pub fn of(findings: &[Finding]) -> Self {
        let has_doubts = findings.iter().any(|finding| finding.severity == Severity::Unknown);
        let impact = impact_sentence(findings).unwrap_or_default();
        match Impact::worst_of(findings) {
            None if has_doubts => Self::new(StepVerdict::CouldNotTell, "Some changes could not be judged."),
            None => Self::new(StepVerdict::Safe, "Every old call still fits."),
            Some(Impact::Edge) if has_doubts => {
                Self::new(StepVerdict::CouldNotTell, "Edge values fail, and other changes could not be judged.")
            }
            Some(Impact::Edge) => Self::new(StepVerdict::EdgeValuesOnly, impact),
            Some(_) => Self {
                headline: worst_impact_on_tools(findings).unwrap_or_default(),
                ..Self::new(StepVerdict::Breaks, impact)
            },
        }
    }

    /// Says what the evidence behind the score does not show.
    pub fn within(mut self, coverage: Coverage) -> Self {
        if coverage.is_reported {
            self.headline.push_str(", maintainer-reported");
            self.message.push_str(" This rests on tool lists that the maintainer sent.");
        }
        if coverage.is_front_only {
            self.headline.push_str(", listed tools only");
            self.message.push_str(" The server keeps more tools behind these, which were not compared.");
        }
        self
    }

    /// The CSS class of its verdict.
    pub fn class(&self) -> &'static str {
        match self.verdict {
            StepVerdict::Safe => "stable",
            StepVerdict::EdgeValuesOnly => "edge",
            StepVerdict::Breaks => "unstable",
            StepVerdict::CouldNotTell => "inconclusive",
            StepVerdict::Queued => "building",
        }
    }
}

impl Call {
    pub async fn step(&self, target: &str, from: &str, to: &str) -> Result<Step> {
        let named = public_target(target)?;
        // As a tag spells it. Only an image's version can have that letter.
        let is_an_image = matches!(&named, Target::Package { package, .. } if package.ecosystem() == Ecosystem::Oci);
        let [from, to] =
            [from, to].map(|version| version.strip_prefix('v').filter(|_| !is_an_image).unwrap_or(version));
        let compared = match self.app.try_to_compare(target, from.to_owned(), Some(to.to_owned())).await {
            Err(problem) if problem.is_not_found() => Compared::Missing(vec![from.to_owned(), to.to_owned()]),
            compared => compared?,
        };
        let is_compared = matches!(compared, Compared::Both(_));
        let answer = match compared {
            Compared::Both(comparison) => StepAnswer::of(&comparison.findings).within(self.app.coverage(target).await?),
            Compared::Unusable(problem) => StepAnswer::new(StepVerdict::CouldNotTell, problem.detail),
            Compared::Missing(versions) => self.want_releases(&named, &versions).await?,
        };
        Ok(Step { target: named.to_string(), from: from.to_owned(), to: to.to_owned(), answer, is_compared })
    }

    async fn want_releases(&self, target: &Target, versions: &[String]) -> Result<StepAnswer> {
        let (app, name) = (&self.app, target.to_string());
        let Target::Package { .. } = target else { return Err(no_past()) };
        let is_exact = |version: &String| {
            let parsed = format!("npm:name@{version}").parse();
            version.len() <= MAX_VERSION_BYTES && matches!(parsed, Ok(Target::Package { version: Some(_), .. }))
        };
        if !versions.iter().all(is_exact) {
            return Err(Problem::not_found("A step goes from one exact version to another."));
        }
        let mut wanted = Vec::new();
        if let Some(subject) = app.store.public_subject(&name).await? {
            wanted = app.store.releases_wanted_since(&subject, app.now() - ASK_AGAIN_AFTER).await?;
        }
        wanted.retain(|one| versions.contains(&one.version));
        let is_asked_for = versions.iter().all(|version| wanted.iter().any(|one| one.version == *version));
        if is_asked_for {
            let scan = app.scan(&name).await?;
            match scan.state {
                Stage::Queued | Stage::Running => return Ok(StepAnswer::new(StepVerdict::Queued, scan.message)),
                Stage::Failed => return Ok(StepAnswer::new(StepVerdict::CouldNotTell, scan.message)),
                Stage::Done if wanted.iter().all(|one| one.is_tried) => {
                    let versions = versions.join("` or `");
                    let why = format!("The index has no release `{versions}` that was ever its latest.");
                    return Ok(StepAnswer::new(StepVerdict::CouldNotTell, why));
                }
                // The scan that ended had begun before this was asked for.
                Stage::Done => {}
            }
        }
        Ok(StepAnswer::new(StepVerdict::Queued, self.request_releases(&name, versions).await?.message))
    }
}

fn no_past() -> Problem {
    Problem::not_found("That is not known, and only a package's past releases can be captured.")
}
