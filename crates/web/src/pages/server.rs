//! A server's page, and a listing's.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use driftless_contract::Target;
use driftless_contract::text::{counted, shortened};
use driftless_report::page::{Cell, Findings, Grid, PageContent};
use driftless_score::{Change, DayKind, Kind, ListingLabel, Release, Score, Span, Status, WINDOW_DAYS};
use driftless_store::{FeedEntry, Note, ScoreAndPage, Subject};

use super::chart::Chart;
use super::scan::instead_of_a_score;
use super::year_chart::YearChart;
use super::{Fields, invitation, render};
use crate::address::{Addressed, InJson, badge_markdown};
use crate::app::App;
use crate::choosing::Alternative;
use crate::freshness::Card;
use crate::http::Call;
use crate::lookup::{ListingScores, no_score};
use crate::problem::Result;
use crate::show::{Dated, Strip, Text, failure_words};
use crate::sought::pinned_version;

const MAX_RELEASES: usize = 20;

struct Break {
    change: Change,
    findings: Findings,
    is_scored: bool,
}

impl Break {
    /// Newest first.
    fn all_of(score: &Score, findings: Vec<Findings>) -> Vec<Self> {
        let scored = score.changes.iter().rev().map(|change| (change, true));
        let earlier = score.earlier_changes.iter().rev().map(|change| (change, false));
        let changes = scored.chain(earlier).zip(findings);
        changes.map(|((change, is_scored), findings)| Self { change: change.clone(), findings, is_scored }).collect()
    }
}

#[derive(Template)]
#[template(path = "server.html")]
struct ServerPage {
    card: Card,
    score: Score,
    /// Newest first.
    breaks: Vec<Break>,
    /// Newest first.
    spans: Vec<(Span, Findings)>,
    chart: Chart,
    year_chart: Option<YearChart>,
    alternatives: Vec<Alternative>,
    grid: Grid,
    corrections: Vec<FeedEntry>,
    /// Why nothing new is being captured.
    note: Option<Note>,
    /// The workflow that would give it a reported score.
    invitation: Option<String>,
    /// The version that the reader named, if it is not the newest.
    own_version: Option<String>,
    origin: String,
    disputes: String,
}

#[derive(Template)]
#[template(path = "listing.html")]
struct ListingPage {
    listing: ListingScores,
}

impl ListingPage {
    fn label(&self) -> Option<&ListingLabel> {
        let mut labels = self.listing.members.iter().flat_map(|card| &card.summary.listings);
        labels.find(|label| label.name == self.listing.name)
    }
}

pub async fn show_listing(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    let target = fields.target()?.to_string();
    let name = target.bare_name();
    render(&ListingPage { listing: app.listing_scores(name, &app.members(name).await?) })
}

pub async fn show(call: Call, fields: Fields) -> Result<Response> {
    let app = &call.app;
    let target = fields.target()?;
    if let Target::Listing(name) = &target {
        return match &app.members(name).await?[..] {
            [only] => Ok(Redirect::to(&only.target.page()).into_response()),
            _ => show_listing(call, fields).await,
        };
    }
    let target = target.to_string();
    let card = match app.card(&target).await {
        Ok(card) => card,
        Err(problem) => return instead_of_a_score(app, target, problem).await,
    };
    let subject = app.subject_of(&card).await?;
    let named = fields.first("from").or_else(|| pinned_version(fields.first("target")?));
    let own_version =
        named.filter(|named| card.summary.version.as_ref().is_some_and(|newest| newest != named)).map(str::to_owned);
    let view = View { card, own_version, origin: call.origin(), disputes: super::about::disputes_href(&call) };
    if let Some(bytes) = app.store.page_bytes(&subject).await?
        && let Some(page) = app.compute(bytes, view.clone().of_stored_content(app.clone(), subject.clone())).await?
    {
        return Ok(page);
    }
    app.compute_for(subject, |app, subject| view.of_evidence(app, subject)).await
}

/// What one request adds to a server's page.
#[derive(Clone)]
struct View {
    card: Card,
    own_version: Option<String>,
    origin: String,
    disputes: String,
}

impl View {
    /// None if the content has gone meanwhile, or another version of driftless has stored it in another form.
    async fn of_stored_content(self, app: App, subject: Subject) -> Result<Option<Response>> {
        let ScoreAndPage { score, page } = app.store.score_and_page(&subject).await?.ok_or_else(no_score)?;
        let Some(content) = page.and_then(|page| serde_json::from_str(&page).ok()) else { return Ok(None) };
        self.render(&app, &subject, score, content).await.map(Some)
    }

    async fn of_evidence(self, app: App, subject: Subject) -> Result<Response> {
        let score = app.store.public_score(&subject.target).await?.ok_or_else(no_score)?;
        let content = PageContent::of(app.store.evidence(&subject).await?, &score);
        self.render(&app, &subject, score, content).await
    }

    async fn render(self, app: &App, subject: &Subject, score: Score, content: PageContent) -> Result<Response> {
        let Self { card, own_version, origin, disputes } = self;
        render(&ServerPage {
            own_version,
            year_chart: YearChart::of(&content.versions, &score),
            alternatives: app.alternatives_to(subject).await?,
            card,
            breaks: Break::all_of(&score, content.breaks),
            spans: score.spans.iter().rev().cloned().zip(content.spans).collect(),
            chart: Chart::of(content.history),
            grid: content.grid,
            corrections: app.store.corrections(subject).await?,
            note: app.store.scan_state(subject).await?.and_then(|state| state.note),
            invitation: app.settings.verifier.as_ref().and_then(|_| invitation::workflow(&score, &origin)),
            score,
            origin,
            disputes,
        })
    }
}

impl ServerPage {
    /// A value and its maximum: days while the score is building, and otherwise points.
    fn dial(&self) -> Option<(usize, usize)> {
        let days = &self.score.days;
        match self.score.status {
            Status::Building => Some((days.iter().filter(|day| day.kind != DayKind::NoEvidence).count(), days.len())),
            _ => Some((self.score.score?.into(), 100)),
        }
    }

    /// The scorer's sentence names an outcome by its id.
    fn verdict(&self) -> String {
        let outcome = self.score.latest_outcome.as_deref().unwrap_or_default();
        let words = self.score.releases.last().map_or(outcome.as_outcome(), |newest| self.why_unusable(newest));
        self.card.summary.verdict.replace(&format!("({outcome})"), &format!("(it {words})"))
    }

    fn why_unusable<'a>(&self, release: &'a Release) -> &'a str {
        match &release.failure {
            Some(failure) => failure_words(failure),
            None if release.outcome == "captured" => "lists no steady tool",
            None => release.outcome.as_outcome(),
        }
    }

    /// The oldest break in the window that still stands.
    fn open_break(&self) -> Option<&Change> {
        self.score.changes.iter().find(|change| change.restored_in.is_none())
    }

    /// The command that runs one version.
    fn pin_command(&self, version: &str) -> String {
        let (runner, separator) = match self.score.target.split(':').next() {
            Some("pypi") => ("uvx", '@'),
            Some("cargo") => ("cargo install", '@'),
            Some("nuget") => ("dnx", '@'),
            // No command runs a bundle: its listing has the file to give to a client.
            Some("mcpb") => return format!("# Install the bundle that version {version} of the listing names."),
            Some("oci") => ("docker run -i --rm", if version.contains(':') { '@' } else { ':' }),
            _ => ("npx -y", '@'),
        };
        let package = format!("{}{separator}{version}", self.score.target.bare_name());
        format!("{runner} {}", shell_words::quote(&package))
    }

    fn timeline(&self) -> impl Iterator<Item = &Release> {
        self.score.releases.iter().rev().take(MAX_RELEASES)
    }

    fn releases_left_off(&self) -> usize {
        self.score.releases.len().saturating_sub(MAX_RELEASES)
    }

    fn broke_in(&self, release: &Release) -> bool {
        self.score.earlier_changes.iter().chain(&self.score.changes).any(|change| change.to == release.label)
    }

    fn unusable(&self) -> Vec<&Release> {
        self.timeline().filter(|release| !release.usable).collect()
    }

    fn breaks_left_off(&self) -> usize {
        self.score.earlier_changes.len() + self.score.changes.len() - self.breaks.len()
    }
}
