//! Two versions side by side, and the newest that keeps the reader's tools working.

use std::collections::BTreeSet;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use driftless_contract::text::{counted, safe_excerpt};
use driftless_diff::{Finding, Severity, SurfaceFinding};
use driftless_report::page::{Findings, Pair};
use driftless_score::{Evidence, Fit, Kind, Upgrade, compare, compare_surface, upgrade};

use super::scan::instead_of_a_score;
use super::{Fields, render};
use crate::address::{Addressed, InJson, step_query};
use crate::freshness::Card;
use crate::http::Call;
use crate::lookup::{missing_labels, usable};
use crate::problem::Result;
use crate::show::{Dated, Text};
use crate::steps::{Step, StepAnswer, StepVerdict};

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    card: Card,
    /// None with fewer than two versions.
    compared: Option<Compared>,
    origin: String,
}

impl ComparePage {
    fn badge_address(&self, pair: &Compared) -> String {
        format!("/api/v1/step.svg?{}", step_query(&self.card.summary.target, &pair.from, &pair.to))
    }

    fn badge_markdown(&self, pair: &Compared) -> String {
        let (origin, page) = (&self.origin, self.card.summary.target.step_page(&pair.from, &pair.to));
        format!("[![MCP tools]({origin}{})]({origin}{page})", self.badge_address(pair))
    }
}

struct Compared {
    /// Newest first.
    versions: Vec<String>,
    from: String,
    to: String,
    /// Each tool of `from`, and whether the reader chose it.
    tools: Vec<(String, bool)>,
    chosen: BTreeSet<String>,
    /// What the reader asked about, and `from` does not have.
    unknown: Vec<String>,
    answer: StepAnswer,
    serious: Findings,
    harmless: Findings,
    surface: Vec<SurfaceFinding>,
    advice: Upgrade,
}

impl Compared {
    fn of(evidence: &Evidence, mut versions: Vec<String>, from: String, to: String, fields: &Fields) -> Result<Self> {
        let old = usable(evidence, &from)?;
        let new = usable(evidence, &to)?;
        // An endpoint's menu has only the first of its identical visits, and a break starts from the last.
        for label in [&from, &to] {
            if !versions.contains(label) {
                versions.insert(versions.partition_point(|later| later > label), label.clone());
            }
        }
        let old_tools = old.contract();
        let new_tools = new.contract();
        let asked: BTreeSet<&str> = fields.all("tool").collect();
        let tools: Vec<(String, bool)> =
            old_tools.tools().map(|tool| (tool.name().to_owned(), asked.contains(tool.name()))).collect();
        let chosen: BTreeSet<String> =
            tools.iter().filter(|(_, is_chosen)| *is_chosen).map(|(name, _)| name.clone()).collect();
        let unknown: Vec<String> =
            asked.iter().filter(|name| !chosen.contains(**name)).map(|name| safe_excerpt(name, 80)).collect();
        let findings =
            compare(old, new).into_iter().filter(|finding| chosen.is_empty() || chosen.contains(&finding.tool));
        let (serious, harmless): (Vec<Finding>, _) = findings.partition(|finding| finding.severity < Severity::Info);
        let replays: Vec<_> = new.replays.iter().filter(|replay| replay.from == from).cloned().collect();
        let pair = Pair { target: &evidence.target, from: &from, to: &to, old: &old_tools, new: &new_tools };
        let shown = |findings: &[Finding]| Findings::of(findings, &pair, &replays);
        let advice = upgrade(evidence, old, chosen.clone());
        let mut answer = StepAnswer::of(&serious);
        if !unknown.is_empty() && answer.verdict != StepVerdict::Breaks {
            answer = StepAnswer::new(
                StepVerdict::CouldNotTell,
                "Untick what it lacks, or choose the version that you are on.",
            );
        }
        Ok(Self {
            versions,
            answer,
            serious: shown(&serious),
            harmless: shown(&harmless),
            surface: compare_surface(old, new),
            from,
            to,
            tools,
            chosen,
            unknown,
            advice,
        })
    }

    fn chosen_in_words(&self) -> String {
        match self.chosen.len() {
            0 => "all its tools".into(),
            1 => "your tool".into(),
            count => format!("your {count} tools"),
        }
    }

    fn query_for(&self, to: &str) -> String {
        let tools: String =
            self.chosen.iter().chain(&self.unknown).map(|tool| format!("&tool={}", tool.in_query())).collect();
        format!("from={}&to={}{tools}", self.from.in_query(), to.in_query())
    }
}

fn broken_tools(findings: &[Finding]) -> String {
    let tools: BTreeSet<&str> = findings.iter().filter(|one| one.is_breaking()).map(|one| &*one.tool).collect();
    counted(tools.len(), "tool")
}

/// For a step that is not known yet.
#[derive(Template)]
#[template(path = "step.html")]
struct StepPage {
    target: String,
    from: String,
    to: String,
    /// None until someone asks for it.
    answer: Option<StepAnswer>,
}

/// An unknown version is queued.
pub async fn show_step(call: Call, fields: Fields) -> Result<Response> {
    let fields = if fields.first("to") == Some("latest") { fields.without("to") } else { fields };
    let Some((from, to)) = fields.first("from").zip(fields.first("to")) else { return show(call, fields).await };
    let Step { target, from, to, answer, is_compared } = call.step(&fields.target()?.to_string(), from, to).await?;
    let fields = fields.with("from", &from).with("to", &to);
    if is_compared { show(call, fields).await } else { render(&StepPage { target, from, to, answer: Some(answer) }) }
}

/// An unknown version is offered for a scan.
pub async fn show(call: Call, fields: Fields) -> Result<Response> {
    let target = fields.target()?.to_string();
    let card = match call.app.card(&target).await {
        Ok(card) => card,
        Err(problem) => return instead_of_a_score(&call.app, target, problem).await,
    };
    let subject = call.app.subject_of(&card).await?;
    let origin = call.origin();
    let coverage = call.app.coverage(&target).await?;
    let page = call.app.compute_for(subject, |app, subject| async move {
        let evidence = app.evidence_behind(&subject, &card).await?;
        let versions = evidence.all_versions().into_iter().rev().filter(|version| version.is_usable());
        let versions = Vec::from_iter(versions.map(|version| version.label()));
        let before_the_latest_break = card.summary.breaks.first().map(|latest| &latest.from);
        let from = fields.first("from").or(before_the_latest_break.or(versions.get(1)).map(String::as_str));
        let to = fields.first("to").or(versions.first().map(String::as_str));
        let Some((from, to)) = from.zip(to).map(|(from, to)| (from.to_owned(), to.to_owned())) else {
            return render(&ComparePage { card, compared: None, origin });
        };
        if !missing_labels(&evidence, [&from, &to]).is_empty() {
            let no_past = || StepAnswer::new(StepVerdict::CouldNotTell, "It was not visited at that time.");
            let answer = (card.summary.kind == Kind::Hosted).then(no_past);
            let page = render(&StepPage { target: subject.target, from, to, answer })?;
            return Ok((StatusCode::NOT_FOUND, page).into_response());
        }
        let compared = Compared::of(&evidence, versions, from, to, &fields)?;
        let compared = Some(Compared { answer: compared.answer.within(coverage), ..compared });
        render(&ComparePage { card, compared, origin })
    });
    page.await
}
