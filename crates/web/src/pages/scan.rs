//! The scan box, and the page that waits for a score.

use askama::Template;
use axum::body::Bytes;
use axum::response::{IntoResponse, Redirect, Response};
use driftless_contract::Target;

use super::{Fields, error_page, render};
use crate::http::Call;
use crate::lookup::public_target;
use crate::problem::Result;
use crate::scans::{Scan, Stage};
use crate::show::Text;

#[derive(Template)]
#[template(path = "scan.html")]
struct ScanPage {
    scan: Scan,
}

fn redirect(path: &str, target: &str) -> Response {
    Redirect::to(&format!("{path}?target={}", target.in_query())).into_response()
}

pub async fn show(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    match app.scan(&fields.target()?).await? {
        Scan { state: Stage::Done, target, .. } => Ok(redirect("/server", &target)),
        scan => render(&ScanPage { scan }),
    }
}

pub async fn submit(call: Call, form: Bytes) -> Response {
    request(call, Fields::of(&form)).await.unwrap_or_else(error_page)
}

/// A name alone is searched for, and a target with a score is scanned only when the form says `again`.
async fn request(call: Call, fields: Fields) -> Result<Response> {
    let text = fields.target()?;
    if !Target::is_spelt_like_one(&text) && !text.contains(':') {
        return Ok(Redirect::to(&format!("/?q={}", text.in_query())).into_response());
    }
    let target = public_target(&text)?.to_string();
    if fields.all("again").next().is_none() && call.app.card(&target).await.is_ok() {
        return Ok(redirect("/server", &target));
    }
    let scan = call.request_scan(&target).await?;
    Ok(redirect("/scan", &scan.target))
}
