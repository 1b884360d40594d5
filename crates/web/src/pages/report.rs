//! The maintainer's report.

use askama::Template;
use axum::response::Response;
use driftless_contract::text::{counted, shortened};
use driftless_report::{call_text, fix_prompt, maintainer_advice};
use driftless_score::{BreakSummary, Kind, Release, Score, Status, WINDOW_DAYS};

use super::scan::instead_of_a_score;
use super::{Fields, invitation, render};
use crate::address::{Addressed, badge_markdown};
use crate::freshness::Card;
use crate::http::Call;
use crate::problem::Result;
use crate::show::{Dated, Text, failure_words};

const MAX_RELEASES: usize = 20;
const MAX_BREAKS: usize = 10;
const MAX_FINDINGS: usize = 10;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage {
    card: Card,
    score: Score,
    disputes: String,
    origin: String,
    /// The workflow that would give it a reported score.
    invitation: Option<String>,
}

impl ReportPage {
    fn failed_release(&self) -> Option<&Release> {
        self.score.releases.last().filter(|release| release.failure.is_some())
    }

    /// Newest first.
    fn noted_releases(&self) -> Vec<&Release> {
        self.score.releases.iter().rev().filter(|release| !release.notes.is_empty()).take(MAX_RELEASES).collect()
    }

    fn earlier_breaks(&self) -> Vec<BreakSummary> {
        self.score.breaks_before_the_window().into_iter().take(MAX_BREAKS).collect()
    }

    fn has_open_break(&self) -> bool {
        self.score.changes.iter().any(|change| change.restored_in.is_none())
    }

    fn prompt(&self) -> Option<String> {
        let failure = self.failed_release().and_then(|release| release.failure.as_ref());
        let is_for_the_maintainer = failure.is_some_and(|failure| failure.likely_limitation().is_none());
        (self.has_open_break() || is_for_the_maintainer).then(|| fix_prompt(&self.score))
    }

    /// An address is the server's own text, and `${{ … }}` in it would be run by the workflow.
    fn ci_step(&self) -> String {
        let target = self.score.target.replace('$', "%24");
        format!(
            "- name: Keep the tool contract\n  run: |\n    driftless diff --format github \\\n      {} \\\n      \
             \"cmd:<the command that starts your build>\"",
            shell_words::quote(&target)
        )
    }
}

pub async fn show(call: Call, fields: Fields) -> Result<Response> {
    let target = fields.target()?.to_string();
    let card = match call.app.card(&target).await {
        Ok(card) => card,
        Err(problem) => return instead_of_a_score(&call.app, target, problem).await,
    };
    let origin = call.origin();
    let disputes = super::about::disputes_href(&call);
    let takes_reports = call.app.settings.verifier.is_some();
    let page = move |score: Score| {
        let invitation = invitation::workflow(&score, &origin).filter(|_| takes_reports);
        render(&ReportPage { card, score, origin, invitation, disputes })
    };
    call.app.with_score(&target, page).await
}
