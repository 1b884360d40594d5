//! Finds what is public about a target that a stranger has named.

use std::collections::BTreeSet;

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Target, TargetError};
use driftless_diff::{Finding, Impact, SurfaceFinding};
use driftless_scan::resolve::stored;
use driftless_score::{Evidence, Fit, Observation, Score, Upgrade, compare, compare_surface, upgrade, worst};
use driftless_store::{Member, ScoreText, SizedScore, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::freshness::Card;
use crate::problem::{Problem, Result};

const MAX_ADDRESS_BYTES: usize = 1024;

/// No error repeats an address, which may hold a secret.
pub fn public_target(text: &str) -> Result<Target> {
    match text.parse::<Target>().map(|target| target.unversioned()) {
        Ok(Target::Hosted(url)) if url.as_str().len() > MAX_ADDRESS_BYTES => {
            Err(Problem::not_found(format!("An address has at most {MAX_ADDRESS_BYTES} characters here.")))
        }
        Ok(target @ (Target::Package { .. } | Target::Hosted(_) | Target::Listing(_))) => Ok(target),
        Err(error @ (TargetError::Name(..) | TargetError::Version(_) | TargetError::Url(_))) => {
            Err(Problem::not_found(format!("There can be no such target: {error}.")))
        }
        _ => Err(Problem::bad_request(
            "A target is npm:NAME, pypi:NAME, cargo:NAME, nuget:NAME, mcpb:NAME, oci:IMAGE, an http(s) URL or registry:NAME.",
        )),
    }
}

pub fn no_score() -> Problem {
    Problem::not_found("This target has no public score. Ask for a scan with POST /api/v1/scans.")
}

pub fn worst_member(members: &[Member]) -> Option<&Member> {
    let scored = members.iter().filter_map(|member| Some((member, &member.brief.as_ref()?.summary)));
    worst(scored, |(_, summary)| (summary.status, summary.worst_impact, summary.score)).map(|(member, _)| member)
}

/// The scores of a registry listing.
#[derive(Serialize, JsonSchema)]
pub struct ListingScores {
    pub name: String,
    /// The score to show for the listing: the worst of its members.
    pub lowest: Option<Card>,
    /// Its packages and endpoints that have a score.
    pub members: Vec<Card>,
    /// The targets of those that have none yet.
    pub unscored: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub target: String,
    pub from: String,
    pub to: String,
    pub breaking: bool,
    /// Whether both sides are tool lists that the maintainer sent.
    pub maintainer_reported: bool,
    pub fit: Fit,
    pub worst_impact: Option<Impact>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// What changed beside the tools. The other fields are about the tools alone.
    pub surface: Vec<SurfaceFinding>,
}

/// What the evidence behind a score leaves out.
#[derive(Clone, Copy)]
pub struct Coverage {
    pub is_reported: bool,
    pub is_front_only: bool,
}

/// Keeps the first scores that have this many bytes together, and at least one. Returns whether any was dropped.
pub fn truncate_to_bytes(scores: &mut Vec<SizedScore>, max_bytes: usize) -> bool {
    let mut bytes = 0;
    let fitting = scores.iter().take_while(|score| {
        bytes += score.bytes;
        bytes <= max_bytes
    });
    let kept = fitting.count().max(1);
    let is_too_much = kept < scores.len();
    scores.truncate(kept);
    is_too_much
}

pub enum Compared {
    Both(Box<Comparison>),
    /// A version gave no steady list.
    Unusable(Problem),
    /// These versions were not captured.
    Missing(Vec<String>),
}

impl App {
    /// The name that a score is kept under. A listing stands for its worst member.
    pub async fn resolve(&self, text: &str) -> Result<String> {
        match public_target(text)? {
            Target::Listing(name) => {
                let members = self.members(&name).await?;
                Ok(worst_member(&members).ok_or_else(no_score)?.target.clone())
            }
            target => Ok(target.to_string()),
        }
    }

    pub async fn members(&self, name: &str) -> Result<Vec<Member>> {
        Ok(stored::members(&self.store, name).await?)
    }

    pub fn listing_scores(&self, name: &str, members: &[Member]) -> ListingScores {
        let card = |member: &Member| Some(Card::of(member.brief.clone()?, self.now()));
        ListingScores {
            name: name.into(),
            lowest: worst_member(members).and_then(card),
            members: members.iter().filter_map(card).collect(),
            unscored: members
                .iter()
                .filter(|member| member.brief.is_none())
                .map(|member| member.target.clone())
                .collect(),
        }
    }

    pub async fn card(&self, text: &str) -> Result<Card> {
        let name = self.resolve(text).await?;
        let brief = self.store.brief(&name).await?.ok_or_else(no_score)?;
        Ok(Card::of(brief, self.now()))
    }

    pub async fn sized_score(&self, text: &str) -> Result<SizedScore> {
        let name = self.resolve(text).await?;
        self.store.sized_scores(&[name]).await?.pop().ok_or_else(no_score)
    }

    /// Runs work on a whole score, once it is admitted.
    pub async fn with_score<T: Send + 'static>(
        &self,
        text: &str,
        work: impl FnOnce(Score) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let sized = self.sized_score(text).await?;
        let store = self.store.clone();
        self.compute(sized.bytes, async move {
            let text = store.score_text(sized).await?.ok_or_else(no_score)?;
            work(serde_json::from_str(&text.json)?)
        })
        .await
    }

    /// Only a large one has to be admitted. None if it has gone meanwhile.
    pub async fn score_text(&self, score: SizedScore) -> Result<Option<ScoreText>> {
        let _turn = if score.json.is_none() { Some(self.admission.admit(score.bytes).await?) } else { None };
        Ok(self.store.score_text(score).await?)
    }

    pub async fn coverage(&self, text: &str) -> Result<Coverage> {
        let of = |score: Score| Coverage {
            is_reported: score.maintainer_reported,
            is_front_only: score.front_only.is_some(),
        };
        self.with_score(text, move |score| Ok(of(score))).await
    }

    /// A subject whose score is published, with that score in brief.
    pub async fn subject(&self, text: &str) -> Result<(Subject, Card)> {
        let card = self.card(text).await?;
        Ok((self.subject_of(&card).await?, card))
    }

    pub async fn subject_of(&self, card: &Card) -> Result<Subject> {
        self.store.public_subject(&card.summary.target).await?.ok_or_else(no_score)
    }

    /// Our own captures, or the maintainer's reports where the score rests on those.
    pub async fn evidence_behind(&self, subject: &Subject, card: &Card) -> Result<Evidence> {
        let evidence = self.store.evidence(subject).await?;
        Ok(if card.summary.maintainer_reported { evidence.of_reports() } else { evidence })
    }

    /// Without `to`, the newest usable version.
    pub async fn compare(&self, target: &str, from: String, to: Option<String>) -> Result<Comparison> {
        match self.try_to_compare(target, from, to).await? {
            Compared::Both(comparison) => Ok(*comparison),
            Compared::Unusable(problem) => Err(problem),
            Compared::Missing(labels) => Err(not_captured(&labels[0])),
        }
    }

    pub async fn try_to_compare(&self, target: &str, from: String, to: Option<String>) -> Result<Compared> {
        let (subject, card) = self.subject(target).await?;
        self.compute_for(subject, |app, subject| async move {
            let evidence = app.evidence_behind(&subject, &card).await?;
            let to = to.or_else(|| newest_usable(&evidence).map(Observation::label)).unwrap_or_else(|| from.clone());
            let missing = missing_labels(&evidence, [&from, &to]);
            let (old, new) = match (usable(&evidence, &from), usable(&evidence, &to)) {
                (Ok(old), Ok(new)) => (old, new),
                _ if !missing.is_empty() => return Ok(Compared::Missing(missing)),
                (Err(problem), _) | (_, Err(problem)) => return Ok(Compared::Unusable(problem)),
            };
            let findings = compare(old, new);
            let fit = Fit::of(&findings);
            Ok(Compared::Both(Box::new(Comparison {
                target: evidence.target.clone(),
                from,
                to,
                breaking: fit == Fit::Breaks,
                maintainer_reported: card.summary.maintainer_reported,
                fit,
                worst_impact: Impact::worst_of(&findings),
                findings,
                surface: compare_surface(old, new),
            })))
        })
        .await
    }

    pub async fn upgrade(&self, target: &str, from: String, tools: BTreeSet<String>) -> Result<Upgrade> {
        let (subject, card) = self.subject(target).await?;
        self.compute_for(subject, |app, subject| async move {
            let evidence = app.evidence_behind(&subject, &card).await?;
            let from = usable(&evidence, &from)?;
            let contract = from.contract();
            // A misspelt name has no findings, and would make every version look safe.
            match tools.iter().find(|name| contract.tools().all(|tool| tool.name() != *name)) {
                Some(name) => Err(Problem::not_found(format!("That version has no tool {}.", quoted(name)))),
                None => Ok(upgrade(&evidence, from, tools)),
            }
        })
        .await
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", safe_excerpt(text, 80))
}

pub fn newest_usable(evidence: &Evidence) -> Option<&Observation> {
    evidence.versions().into_iter().rfind(|observation| observation.is_usable())
}

pub fn usable<'a>(evidence: &'a Evidence, label: &str) -> Result<&'a Observation> {
    match evidence.find_by_label(label) {
        Some(observation) if observation.is_usable() => Ok(observation),
        Some(_) => {
            Err(Problem::not_found(format!("{} gave no steady tool list, so it cannot be compared.", quoted(label))))
        }
        None => Err(not_captured(label)),
    }
}

pub fn missing_labels(evidence: &Evidence, labels: [&str; 2]) -> Vec<String> {
    let mut missing = Vec::from_iter(labels.into_iter().filter(|label| evidence.find_by_label(label).is_none()));
    missing.dedup();
    missing.into_iter().map(str::to_owned).collect()
}

fn not_captured(label: &str) -> Problem {
    let advice = "The score's `releases` list what was, and /api/v1/step asks for another.";
    Problem::not_found(format!("{} was not captured. {advice}", quoted(label)))
}
