//! What crawlers, agents and upgrade bots look for at a site's root.

use askama::Template;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::Value;

use super::Fields;
use crate::address::Addressed;
use crate::app::App;
use crate::http::Call;
use crate::problem::{Problem, Result};

const ADDRESSES_PER_SITEMAP: usize = 10_000;
const RENOVATE_PRESET: &str = include_str!("../../../../web/static/renovate.json");
const LLMS_TXT: &str = include_str!("../../../../web/static/llms.txt");
/// Pairs of versions and of servers are without end, and asking for a step may queue it.
const ROBOTS_TXT: &str = "User-agent: *\nDisallow: /compare\nDisallow: /*/compare/\nDisallow: /step\n\
    Disallow: /side-by-side\nDisallow: /scan\nDisallow: /api/v1/step\nSitemap: SERVICE/sitemap.xml\n";

pub fn routes() -> Router<App> {
    Router::new()
        .route("/llms.txt", get(async |call: Call| with_origin(LLMS_TXT, &call)))
        .route("/robots.txt", get(async |call: Call| with_origin(ROBOTS_TXT, &call)))
        .route("/renovate.json", get(renovate_preset))
        .route("/sitemap.xml", get(sitemap))
}

fn with_origin(text: &str, call: &Call) -> String {
    text.replace("SERVICE", &call.origin())
}

async fn renovate_preset(call: Call) -> Result<Json<Value>> {
    Ok(Json(serde_json::from_str(&with_origin(RENOVATE_PRESET, &call))?))
}

#[derive(Template)]
#[template(path = "sitemap.xml")]
struct Sitemap {
    origin: String,
    /// With more than one, this is the index of them.
    parts: usize,
    paths: Vec<String>,
}

async fn sitemap(call: Call, uri: Uri) -> Result<Response> {
    let store = &call.app.store;
    let asked = Fields::of_query(&uri).first("part").map(str::parse::<usize>).transpose();
    let asked = asked.map_err(|_| Problem::not_found("The sitemap has no such part."))?;
    let count = *call.app.count.get(store.public_count()).await?;
    let parts = if asked.is_some() { 1 } else { count.div_ceil(ADDRESSES_PER_SITEMAP) };
    let mut paths = Vec::new();
    if parts <= 1 {
        let skipped = asked.unwrap_or(0).saturating_mul(ADDRESSES_PER_SITEMAP);
        let general = ["/", "/registry", "/method", "/rules", "/api"].into_iter().filter(|_| skipped == 0);
        paths.extend(general.map(str::to_owned));
        paths.extend(store.public_targets(skipped, ADDRESSES_PER_SITEMAP).await?.iter().map(|target| target.page()));
    }
    let text = Sitemap { origin: call.origin(), parts, paths }.render()?;
    Ok(([(header::CONTENT_TYPE, "application/xml; charset=utf-8")], text).into_response())
}
