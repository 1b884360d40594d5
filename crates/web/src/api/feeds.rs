//! Ways to keep a copy up to date: the export and the change feed.

use std::collections::HashSet;

use axum::Json;
use axum::body::{Body, Bytes};
use driftless_store::{FeedEntry, FeedId, SizedScore, Subject};
use futures::future::OptionFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalog::Lines;
use super::evidence::write_evidence;
use super::inputs::Count;
use crate::admission;
use crate::app::App;
use crate::escape::to_printable_json;
use crate::freshness::{Card, Freshness, Served};
use crate::http::{Call, RepeatingText};
use crate::lookup::truncate_to_bytes;
use crate::problem::{Problem, Result};

const EXPORT_PAGE_SIZE: u32 = 100;
const EXPORT_PAGE_BYTES: usize = 512 << 10;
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

fn parse_cursor(cursor: &str) -> Option<FeedId> {
    let is_number = cursor.len() <= 18 && cursor.bytes().all(|byte| byte.is_ascii_digit());
    if is_number { cursor.parse().ok().map(FeedId) } else { None }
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
    let mut last = entries.last().map_or(after, |entry| entry.id);
    if entries.len() < limit as usize {
        last = last.max(head);
    }
    let (mut changes, mut sent_targets, mut bytes) = (Vec::new(), HashSet::new(), 0);
    for entry in entries {
        if bytes > COPY_PAGE_BYTES {
            last = FeedId(entry.id.0 - 1);
            break;
        }
        let mut current = None;
        if copy && sent_targets.insert(entry.score.target.clone()) {
            let sized = app.store.sized_scores(std::slice::from_ref(&entry.score.target)).await?.pop();
            let text = OptionFuture::from(sized.map(|sized| app.score_text(sized))).await.transpose()?.flatten();
            bytes += text.as_ref().map_or(0, |text| text.json.len());
            current = text.and_then(|text| Served::if_readable(text, app.now()));
        }
        changes.push(FeedItem { freshness: Card::at_entry(&entry).freshness, current, entry });
    }
    Ok(Json(FeedPage { changes, next_cursor: last.0.to_string(), has_more: last < head }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Exporting {
    /// Makes each line `{"score": …, "evidence": …}` instead of a score.
    #[serde(default)]
    evidence: bool,
}

/// A fault on the way aborts the connection, so a reader cannot take a part for the whole.
pub async fn export(Call { app, .. }: Call, Exporting { evidence }: Exporting) -> Result<Lines> {
    // Read first, so that whatever changes during the export is in the feed after it.
    let head = app.store.feed_head().await?;
    let place = app.admission.admit_export()?;
    let pages = futures::stream::try_unfold(String::new(), move |after| {
        let _held_by_the_stream = &place;
        export_page(app.clone(), after, evidence)
    });
    let chunks = pages.map_ok(|page| page.map(Ok::<_, Problem>)).try_flatten();
    let mut lines = Lines::new(Body::from_stream(chunks.map_err(|problem| problem.detail)));
    lines.0.headers_mut().insert("feed-cursor", head.0.into());
    Ok(lines)
}

/// The lines, and the last target among them.
async fn export_page(
    app: App,
    after: String,
    with_evidence: bool,
) -> Result<Option<(BoxStream<'static, Bytes>, String)>> {
    let page_size = if with_evidence { 1 } else { EXPORT_PAGE_SIZE };
    let mut scores = app.store.sized_scores_after(&after, page_size).await?;
    truncate_to_bytes(&mut scores, EXPORT_PAGE_BYTES);
    let Some(last) = scores.last().map(|last| last.brief.summary.target.clone()) else { return Ok(None) };
    let mut bytes = scores.iter().filter(|score| score.json.is_none()).map(|score| score.bytes).sum();
    let subject = if with_evidence { app.store.public_subject(&last).await? } else { None };
    if let Some(subject) = &subject {
        bytes += app.store.evidence_bytes(subject).await?;
    }
    let room = app.unread.wait_for_room(bytes).await?;
    let turn = app.admission.wait_for_a_turn(bytes).await?;
    let lines = admission::run(turn, async move { export_lines(&app, scores, subject).await }).await?;
    // The stored lists repeat their tools, so it holds less than was reserved.
    let room = room.map(|mut reserved| reserved.split(lines.held_bytes()).unwrap_or(reserved));
    Ok(Some((lines.into_stream(room).boxed(), last)))
}

/// With a subject, there is one score, and its line has the evidence too.
async fn export_lines(app: &App, scores: Vec<SizedScore>, subject: Option<Subject>) -> Result<RepeatingText> {
    let mut lines = RepeatingText::default();
    for score in scores {
        let text = app.store.score_text(score).await?;
        let Some(score) = text.and_then(|text| Served::if_readable(text, app.now())) else { continue };
        let score = to_printable_json(&score)?;
        if let Some(subject) = &subject {
            lines.push(br#"{"score":"#);
            lines.push(&score);
            lines.push(br#","evidence":"#);
            write_evidence(&mut lines, app.store.public_evidence(subject).await?)?;
            lines.push(b"}");
        } else {
            lines.push(&score);
        }
        lines.push(b"\n");
    }
    Ok(lines)
}
