//! Scores: one, many, all, and those that match.

use std::collections::HashMap;

use axum::Json;
use axum::http::StatusCode;
use driftless_contract::Target;
use driftless_diff::Impact;
use driftless_score::Status;
use driftless_store::{Search, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::inputs::{Count, Named, Nothing, Source};
use crate::choosing::{Alternatives, SideBySide};
use crate::freshness::{Card, Served};
use crate::http::Call;
use crate::lookup::{ListingScores, no_score, public_target, truncate_to_bytes, worst_member};
use crate::problem::{Problem, Result};
use crate::stats::Stats;

const MAX_BATCH_SIZE: usize = 1000;
const MAX_BATCH_BYTES: usize = 16 << 20;

pub async fn one(Call { app, .. }: Call, Named { target }: Named) -> Result<Json<Served>> {
    let sized = app.sized_score(&target.0).await?;
    let text = app.score_text(sized).await?.ok_or_else(no_score)?;
    Ok(Json(Served::of(text, app.now())?))
}

#[derive(Deserialize, JsonSchema)]
pub struct BatchRequest {
    /// Each as for one score.
    #[schemars(length(max = MAX_BATCH_SIZE))]
    targets: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Batch {
    /// One for each target, in the order asked; null where there is no public score.
    scores: Vec<Option<Served>>,
}

pub async fn batch(Call { app, .. }: Call, BatchRequest { targets }: BatchRequest) -> Result<Json<Batch>> {
    if targets.len() > MAX_BATCH_SIZE {
        return Err(Problem::bad_request(format!("A batch has at most {MAX_BATCH_SIZE} targets.")));
    }
    let targets: Vec<Option<Target>> = targets.iter().map(|text| public_target(text).ok()).collect();
    let mut listings: Vec<&str> = Vec::new();
    for target in &targets {
        if let Some(Target::Listing(name)) = target {
            listings.push(name);
        }
    }
    let members = app.store.members(&listings).await?;
    let name = |target: &Option<Target>| match target.as_ref()? {
        Target::Listing(name) => Some(worst_member(members.get(name)?)?.target.clone()),
        other => Some(other.to_string()),
    };
    let names: Vec<String> = targets.iter().map(|target| name(target).unwrap_or_default()).collect();
    let _turn = app.admission.admit_many_scores().await?;
    let sized = app.store.sized_scores(&names).await?;
    let sizes: HashMap<&String, usize> = sized.iter().map(|score| (&score.brief.summary.target, score.bytes)).collect();
    if names.iter().filter_map(|name| sizes.get(name)).sum::<usize>() > MAX_BATCH_BYTES {
        let detail = format!("These scores have over {} MiB together. Ask for fewer at once.", MAX_BATCH_BYTES >> 20);
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    let mut found = HashMap::new();
    for text in app.store.score_texts(sized).await? {
        found.insert(text.brief.summary.target.clone(), Served::if_readable(text, app.now()));
    }
    Ok(Json(Batch { scores: names.iter().map(|name| found.get(name).cloned().flatten()).collect() }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    #[serde(default)]
    limit: Count<100, 1000>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ScorePage {
    scores: Vec<Served>,
    /// Null on the last page. A page that would have over 16 MiB ends early.
    next_cursor: Option<String>,
}

/// In hex, a target is safe in any query string, however a client pastes it there.
fn encode_cursor(target: &str) -> String {
    target.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn decode_cursor(cursor: &str) -> Option<String> {
    let mut bytes = Vec::new();
    for start in (0..cursor.len()).step_by(2) {
        let digits = cursor.get(start..start + 2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
    }
    // Postgres cannot take a NUL.
    String::from_utf8(bytes).ok().filter(|target| !target.contains('\0'))
}

pub async fn list(Call { app, .. }: Call, Paging { limit: Count(limit), cursor }: Paging) -> Result<Json<ScorePage>> {
    let after = decode_cursor(&cursor.unwrap_or_default());
    let after =
        after.ok_or_else(|| Problem::not_found("No page has that cursor. Use a page's `next_cursor` as it is."))?;
    let _turn = app.admission.admit_many_scores().await?;
    let mut sized = app.store.sized_scores_after(&after, limit + 1).await?;
    let is_over_the_limit = sized.len() > limit as usize;
    sized.truncate(limit as usize);
    let has_more = truncate_to_bytes(&mut sized, MAX_BATCH_BYTES) || is_over_the_limit;
    let last = sized.last().filter(|_| has_more);
    let next_cursor = last.map(|last| encode_cursor(&last.brief.summary.target));
    let texts = app.store.score_texts(sized).await?;
    let scores = texts.into_iter().filter_map(|text| Served::if_readable(text, app.now())).collect();
    Ok(Json(ScorePage { scores, next_cursor }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Searching {
    /// A name, a command line, an address or a purl. Other words must each begin a word of the server's names,
    /// listings or tools.
    q: Option<String>,
    status: Option<Status>,
    /// The worst impact of the breaks in the window.
    impact: Option<Impact>,
    source: Option<Source>,
    /// `best` puts names before descriptions and tools. `updated` and `broken` put the newest release or break first.
    /// `track_record` puts first those whose old tools survive best.
    sort: Option<Sort>,
    #[serde(default)]
    limit: Count<25, 100>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SearchPage {
    scores: Vec<Card>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

pub async fn search(Call { app, .. }: Call, query: Searching) -> Result<Json<SearchPage>> {
    let search = Search {
        status: query.status,
        impact: query.impact,
        source: query.source.map(Source::as_str),
        sort: query.sort.unwrap_or_default(),
        after: query.cursor.as_deref(),
        limit: query.limit.0,
        ..Search::default()
    };
    let sought = app.query_for(query.q.as_deref().unwrap_or_default()).await?;
    let (scores, next_cursor) = app.find(&sought, &search).await?;
    Ok(Json(SearchPage { scores, next_cursor }))
}

pub async fn alternatives(Call { app, .. }: Call, Named { target }: Named) -> Result<Json<Alternatives>> {
    app.alternatives(&target.0).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct Several {
    /// Two to four targets, with spaces between.
    targets: String,
}

pub async fn side_by_side(Call { app, .. }: Call, Several { targets }: Several) -> Result<Json<SideBySide>> {
    app.side_by_side(&Vec::from_iter(targets.split_whitespace())).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct ListingName {
    /// Such as io.github.owner/server.
    name: String,
}

pub async fn listing(Call { app, .. }: Call, ListingName { name }: ListingName) -> Result<Json<ListingScores>> {
    let members = app.members(&name).await?;
    Ok(Json(app.listing_scores(&name, &members)))
}

pub async fn stats(Call { app, .. }: Call, _: Nothing) -> Result<Json<Stats>> {
    let stats = app.stats().await?;
    Ok(Json(Stats::clone(&stats)))
}
