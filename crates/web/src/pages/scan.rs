//! The box that takes anything, and the page that waits for a score.

use askama::Template;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use driftless_contract::Target;

use super::{Fields, error_page_about, home, render};
use crate::address::Addressed;
use crate::app::App;
use crate::http::Call;
use crate::lookup::public_target;
use crate::problem::{Problem, Result};
use crate::scans::{Scan, Stage};
use crate::show::Text;
use crate::sought::Sought;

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

fn to_the_scan_of(target: &str) -> Response {
    Redirect::to(&format!("/scan?target={}", target.in_query())).into_response()
}

/// In place of a page about a target that has no score: its scan, or the offer of one.
pub async fn instead_of_a_score(app: &App, target: &Target) -> Result<Option<Response>> {
    let target = target.to_string();
    match app.card(&target).await {
        Ok(_) => Ok(None),
        Err(problem) if !problem.is_not_found() => Err(problem),
        Err(_) if app.scan(&target).await.is_ok() => Ok(Some(to_the_scan_of(&target))),
        Err(_) => Ok(Some((StatusCode::NOT_FOUND, render(&UnscoredPage { target })?).into_response())),
    }
}

pub async fn show(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    let target = fields.target()?.to_string();
    match app.scan(&target).await {
        Ok(Scan { state: Stage::Done, .. }) => Ok(Redirect::to(&target.page()).into_response()),
        Ok(scan) => render(&ScanPage { scan }),
        Err(problem) if problem.is_not_found() => {
            Ok((StatusCode::NOT_FOUND, render(&UnscoredPage { target })?).into_response())
        }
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
    match &sought.targets[..] {
        [] if sought.phrases.is_empty() && !typed.is_empty() => Err(Problem::not_found(
            "That names no package and no hosted endpoint. A server of your own can be scanned on your machine, with `driftless scan`.",
        )),
        [] => Ok(Redirect::to(&format!("/?q={}", typed.trim().in_query())).into_response()),
        [target] => {
            for spelling in sought.spellings().into_iter().filter(|_| !is_again) {
                if app.card(&spelling).await.is_ok() {
                    return Ok(Redirect::to(&spelling.page()).into_response());
                }
            }
            Ok(to_the_scan_of(&call.request_scan(&target.to_string()).await?.target))
        }
        // An address among them may hold a key, which must not get into a link.
        several => {
            let names = Vec::from_iter(several.iter().map(Target::to_string)).join(" ");
            home::show(call, Fields::default().and("q", &names)).await
        }
    }
}
