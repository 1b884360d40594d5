//! The JSON API. Within version 1, fields and routes are only ever added.

mod actions;
mod atom;
mod badge;
mod catalog;
mod evidence;
mod feeds;
mod inputs;
mod registry;
mod scores;
mod versions;

use axum::Router;
use axum::body::Bytes;
use axum::http::header;
use axum::routing::get;
use serde_json::Value;

pub use inputs::{Source, TargetName};

use self::catalog::{Access, Catalog};
use crate::app::App;

/// Also returns the OpenAPI document.
#[rustfmt::skip]
pub fn routes() -> (Router<App>, Value) {
    let (routes, document) = Catalog::new()
        .section("Scores")
        .get(("getScore", "/api/v1/score", "One score. Show its `headline` and its `freshness`, never the bare number."), scores::one)
        .post(("getScores", "/api/v1/scores/batch", "Up to 1,000 scores at once."), scores::batch)
        .get(("listScores", "/api/v1/scores", "Every score, a page at a time. They come in the order of their targets."), scores::list)
        .get(("search", "/api/v1/search", "Search, filter and sort scores in brief."), scores::search)
        .get(("getListing", "/api/v1/listing", "The scores of a registry listing, by its name."), scores::listing)
        .get(("getHistory", "/api/v1/history", "The score of each day. Each is recomputed from today's evidence."), versions::history)
        .get(("getStats", "/api/v1/stats", "The state of the registry."), scores::stats)
        .section("Choosing")
        .get(("getAlternatives", "/api/v1/alternatives", "Servers that do the same job."), scores::alternatives)
        .get(("getSideBySide", "/api/v1/side-by-side", "Two to four servers side by side, with the names of their tools."), scores::side_by_side)
        .section("Versions and evidence")
        .get(("getStep", "/api/v1/step", "The verdict on one upgrade. An unknown version is queued, which counts as a scan."), versions::step)
        .get(("getStepBadge", "/api/v1/step.svg", "That verdict as a badge."), badge::step)
        .get(("getDiff", "/api/v1/diff", "What changed between two versions."), versions::diff)
        .get(("getUpgrade", "/api/v1/upgrade", "The newest version that keeps your tools working."), versions::upgrade)
        .get(("getEvidence", "/api/v1/evidence", "The evidence behind a score. `driftless score` recomputes the score from it."), versions::evidence)
        .get(("getContract", "/api/v1/contracts/{hash}", "A tool list, by its hash. The hashes are in a score's `releases`."), versions::contract)
        .get(("getFix", "/api/v1/fix", "The fix-it prompt. A maintainer pastes it into a coding agent."), versions::fix)
        .section("Following changes")
        .get(("getChanges", "/api/v1/changes", "The change feed, oldest first. Keep `next_cursor`, and you miss nothing."), feeds::changes)
        .get(("export", "/api/v1/export", "Every score, streamed as lines of JSON. Follow the change feed from the `Feed-Cursor` header."), feeds::export)
        .get(("getAtom", "/api/v1/feed.atom", "Breaks, repairs and corrections, as an Atom feed."), atom::feed)
        .get(("getBadge", "/api/v1/badge.svg", "A badge."), badge::svg)
        .get(("getShield", "/api/v1/badge.json", "A badge in the endpoint form of Shields."), badge::shields)
        .section("Scans and corrections")
        .post(("requestScan", "/api/v1/scans", "Ask for a scan. Over a limit, the answer is 429 with `Retry-After`."), actions::request_scan)
        .get(("getScan", "/api/v1/scans", "How a scan is going."), actions::scan)
        .post(("report", "/api/v1/reports", "Send your own server's tool lists. `driftless publish` does this, with a proof of ownership."), actions::report)
        .post_for(Access::Operator, ("void", "/api/v1/voids", "Void an observation, with a public reason. It needs the operator's token."), actions::void)
        .section("Sub-registry")
        .get(("listServers", "/v0.1/servers", "The MCP Registry's list of servers. Each has its scores in `_meta`, under `dev.driftless/stability`."), registry::list)
        .get(("listVersions", "/v0.1/servers/{serverName}/versions", "Every version of a listing, newest first."), registry::versions)
        .get(("getVersion", "/v0.1/servers/{serverName}/versions/{version}", "One version of a listing."), registry::version)
        .finish();
    let text = Bytes::from(document.to_string());
    let serve = move || std::future::ready(([(header::CONTENT_TYPE, "application/json")], text.clone()));
    (routes.route("/api/openapi.json", get(serve)), document)
}
