//! The box that takes anything, and the page that waits for a score.

use askama::Template;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use driftless_contract::Target;
use driftless_scan::resolve::stored;
use driftless_store::Search;

use super::{Fields, error_page_about, home, render};
use crate::address::Addressed;
use crate::app::App;
use crate::http::Call;
use crate::lookup::public_target;
use crate::problem::{Problem, Result};
use crate::scans::{Scan, Stage};
use crate::show::Text;
use crate::sought::{Sought, pinned_version};

#[derive(Template)]
#[template(path = "scan.html")]
struct ScanPage {
    scan: Scan,
}

#[derive(Template)]
#[template(path = "unscored.html")]
struct UnscoredPage {
    target: String,
}

fn to_the_page_of(target: &str, version: Option<&str>) -> Response {
    let page = target.page();
    let query = version.filter(|_| !page.contains('?')).map(|version| format!("?from={}", version.in_query()));
    Redirect::to(&(page + &query.unwrap_or_default())).into_response()
}

fn to_the_scan_of(target: &str) -> Response {
    Redirect::to(&format!("/scan?target={}", target.in_query())).into_response()
}

fn offer_a_scan(target: String) -> Result<Response> {
    Ok((StatusCode::NOT_FOUND, render(&UnscoredPage { target })?).into_response())
}

/// In place of a page about a target whose score is not found: its scan, or the offer of one.
pub async fn instead_of_a_score(app: &App, target: String, problem: Problem) -> Result<Response> {
    if !problem.is_not_found() {
        return Err(problem);
    }
    if app.scan(&target).await.is_ok() { Ok(to_the_scan_of(&target)) } else { offer_a_scan(target) }
}

pub async fn show(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    let target = fields.target()?.to_string();
    match app.scan(&target).await {
        Ok(Scan { state: Stage::Done, .. }) => Ok(Redirect::to(&target.page()).into_response()),
        Ok(scan) => render(&ScanPage { scan }),
        Err(problem) if problem.is_not_found() => offer_a_scan(target),
        Err(problem) => Err(problem),
    }
}

pub async fn submit(call: Call, form: Bytes) -> Response {
    let fields = Fields::of(&form);
    let typed = fields.first("target").unwrap_or_default();
    let is_again = fields.first("again").is_some();
    look_up(call, typed, is_again).await.unwrap_or_else(|problem| error_page_about(&problem, typed))
}

/// What names one target leads to its score. It is scanned if it has none, or if the form says `again`.
async fn look_up(call: Call, typed: &str, is_again: bool) -> Result<Response> {
    let app = &call.app;
    let sought = Sought::of(typed);
    if sought.targets.is_empty() && Target::is_spelt_like_one(typed.trim()) {
        public_target(typed)?;
    }
    // A plain word may be a job, whatever package has that name.
    let is_a_name = sought.targets.len() == 1 || (sought.targets.is_empty() && typed.contains(['-', '_', '@', '=']));
    let named = if is_again { Vec::new() } else { sought.spellings() };
    if is_a_name && !named.is_empty() {
        let scored = app.store.search(&Search { named: &named, limit: 2, ..Search::default() }).await?.briefs;
        if let [only] = &scored[..] {
            return Ok(to_the_page_of(&only.summary.target, pinned_version(typed)));
        }
    }
    match &sought.targets[..] {
        [] => {
            let why = "That names no package and no hosted endpoint. Scan a server of your own on your machine, with `driftless scan`.";
            let text = sought.public_text.ok_or_else(|| Problem::not_found(why))?;
            Ok(Redirect::to(&format!("/?q={}", text.in_query())).into_response())
        }
        [target] => {
            for spelling in named {
                if app.card(&spelling).await.is_ok() {
                    return Ok(Redirect::to(&spelling.page()).into_response());
                }
            }
            Ok(to_the_scan_of(&call.request_scan(&target.to_string()).await?.target))
        }
        several => {
            let mut names = Vec::new();
            for target in several {
                // An address that may hold a key must not get into a link.
                names.extend(stored::requested_key(&app.store, target).await.ok().map(|_| target.to_string()));
                names.extend(matches!(target, Target::Listing(_)).then(|| target.to_string()));
            }
            let names = names.join(" ");
            home::show(call, Fields::default().and("q", &names)).await
        }
    }
}
