//! Ways to keep a copy up to date: the export and the change feed.

use std::collections::HashSet;

use axum::Json;
use axum::body::Body;
use driftless_store::{FeedEntry, PublicEvidence};
use futures::TryFutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalog::Lines;
use super::inputs::Count;
use crate::admission;
use crate::app::App;
use crate::escape::printable_json;
use crate::freshness::{Card, Freshness, Served};
use crate::http::Call;
use crate::problem::{Problem, Result};

const EXPORT_PAGE_SIZE: u32 = 100;
/// Each of these entries has a whole score.
const COPY_PAGE_SIZE: u32 = 100;
const COPY_PAGE_BYTES: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Resuming {
    /// The last `next_cursor` that you saw; the start of the feed unless given.
    #[schemars(pattern(r"^[0-9]{1,18}$"))]
    cursor: Option<String>,
    #[serde(default)]
    limit: Count<100, 1000>,
    /// For keeping a copy: adds `current`, and an entry for each day's new date. A page then ends at 100 entries or 1 MiB.
    #[serde(default)]
    copy: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct FeedPage {
    changes: Vec<FeedItem>,
    /// Never null: ask with it again later.
    next_cursor: String,
    has_more: bool,
}

#[derive(Serialize, JsonSchema)]
struct FeedItem {
    #[serde(flatten)]
    entry: FeedEntry,
    /// Of the entry's score, when the entry was made.
    freshness: Freshness,
    /// With `copy`: the target's line of the export, as it is now. A page has it once, on that target's first entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<Served>,
}

fn parse_cursor(cursor: &str) -> Option<i64> {
    let is_number = cursor.len() <= 18 && cursor.bytes().all(|byte| byte.is_ascii_digit());
    if is_number { cursor.parse().ok() } else { None }
}

pub async fn changes(
    Call { app, .. }: Call,
    Resuming { cursor, limit: Count(limit), copy }: Resuming,
) -> Result<Json<FeedPage>> {
    let after = parse_cursor(cursor.as_deref().unwrap_or("0"));
    let after = after.ok_or_else(|| Problem::bad_request("Bad parameter: cursor: use a `next_cursor` as it is."))?;
    let head = app.store.feed_head().await?;
    if after > head {
        return Err(Problem::not_found("That cursor is ahead of this feed. Start again from /api/v1/export."));
    }
    let limit = if copy { limit.min(COPY_PAGE_SIZE) } else { limit };
    let entries = app.store.feed(after, limit, copy).await?;
    // A short page passes over all that this reader does not get.
    let mut last =
        entries.last().map_or(after, |entry| entry.id).max(if entries.len() < limit as usize { head } else { 0 });
    let (mut changes, mut sent_targets, mut bytes) = (Vec::new(), HashSet::new(), 0);
    for entry in entries {
        if bytes > COPY_PAGE_BYTES {
            last = entry.id - 1;
            break;
        }
        let mut current = None;
        if copy && sent_targets.insert(entry.score.target.clone()) {
            let text = app.store.score_texts(std::slice::from_ref(&entry.score.target)).await?.pop();
            bytes += text.as_ref().map_or(0, |text| text.json.len());
            current = text.and_then(|text| Served::if_readable(text, app.now()));
        }
        changes.push(FeedItem { freshness: Card::at_entry(&entry).freshness, current, entry });
    }
    Ok(Json(FeedPage { changes, next_cursor: last.to_string(), has_more: last < head }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Exporting {
    /// Makes each line `{"score": …, "evidence": …}` instead of a score.
    #[serde(default)]
    evidence: bool,
}

#[derive(Serialize)]
struct WithEvidence {
    score: Served,
    evidence: PublicEvidence,
}

/// A fault on the way aborts the connection, so a reader cannot take a part for the whole.
pub async fn export(Call { app, .. }: Call, Exporting { evidence }: Exporting) -> Result<Lines> {
    // Read first, so that whatever changes during the export is in the feed after it.
    let head = app.store.feed_head().await?;
    let place = app.admission.admit_export()?;
    let pages = futures::stream::try_unfold(String::new(), move |after| {
        let _held_by_the_stream = &place;
        export_page(app.clone(), after, evidence).map_err(|problem| problem.detail)
    });
    let mut lines = Lines::new(Body::from_stream(pages));
    lines.0.headers_mut().insert("feed-cursor", head.into());
    Ok(lines)
}

/// The lines, and the last target among them.
async fn export_page(app: App, mut after: String, with_evidence: bool) -> Result<Option<(Vec<u8>, String)>> {
    let mut lines = Vec::new();
    let page_size = if with_evidence { 1 } else { EXPORT_PAGE_SIZE };
    let texts = app.store.score_texts_after(&after, page_size).await?;
    if texts.is_empty() {
        return Ok(None);
    }
    for text in texts {
        after.clone_from(&text.brief.summary.target);
        let Some(score) = Served::if_readable(text, app.now()) else { continue };
        if with_evidence && let Some(subject) = app.store.public_subject(&after).await? {
            let turn = app.admission.wait_for_a_turn(app.store.evidence_bytes(&subject).await?).await?;
            let store = app.store.clone();
            let line =
                async move { line_of(&WithEvidence { score, evidence: store.public_evidence(&subject).await? }) };
            lines = admission::run(turn, line).await?;
        } else {
            lines.extend(line_of(&score)?);
        }
    }
    Ok(Some((lines, after)))
}

fn line_of(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    let mut line = printable_json(&json).unwrap_or(json);
    line.push(b'\n');
    Ok(line)
}
