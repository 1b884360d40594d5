//! Breaks, repairs and corrections, for a feed reader.

use askama::Template;
use driftless_contract::text::counted;
use driftless_score::BreakSummary;
use driftless_store::{EntryKind, FeedEntry};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalog::Atom;
use super::inputs::TargetName;
use crate::address::Addressed;
use crate::freshness::Card;
use crate::http::Call;
use crate::problem::Result;
use crate::show::{Dated, Text};

const MAX_ENTRIES: u32 = 50;

#[derive(Deserialize, JsonSchema)]
pub struct Following {
    /// One server; all unless given.
    target: Option<TargetName>,
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct AtomFeed<'a> {
    origin: String,
    target: Option<String>,
    updated: Timestamp,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    id: String,
    at: Timestamp,
    kind: EntryKind,
    breaks: &'a [BreakSummary],
    entry: &'a FeedEntry,
}

impl<'a> Item<'a> {
    /// Each new break is an item of its own, dated when it happened, however late it was found.
    fn all_of(entry: &'a FeedEntry) -> Vec<Self> {
        let whole = Self { id: entry.id.0.to_string(), at: entry.at, kind: entry.kind, breaks: &entry.breaks, entry };
        if !matches!(entry.kind, EntryKind::First | EntryKind::Break) || entry.breaks.is_empty() {
            return vec![whole];
        }
        let of_break = |(number, one): (usize, &'a BreakSummary)| Self {
            id: if number == 0 { whole.id.clone() } else { format!("{}.{number}", whole.id) },
            at: one.at,
            kind: EntryKind::Break,
            breaks: std::slice::from_ref(one),
            entry,
        };
        entry.breaks.iter().enumerate().map(of_break).collect()
    }

    fn of_earlier(one: &'a BreakSummary, newest: &'a FeedEntry) -> Self {
        let id = format!("{}/{}/{}", newest.score.target, one.from, one.to).in_query();
        Self { id, at: one.at, kind: EntryKind::Break, breaks: std::slice::from_ref(one), entry: newest }
    }

    fn title(&self) -> String {
        let tools = counted(self.breaks.iter().map(|one| one.tool_count).sum(), "tool");
        let what = match self.kind {
            EntryKind::Break => match self.breaks.iter().filter_map(|one| one.impact).min() {
                Some(impact) => format!("{tools} broke, {}", impact.in_words()),
                None => format!("{tools} broke"),
            },
            EntryKind::Restored => format!("{tools} restored"),
            EntryKind::Correction => "a correction".into(),
            EntryKind::First | EntryKind::Update | EntryKind::Refresh => "scored".into(),
        };
        format!("{}: {what}", self.entry.score.target)
    }

    fn status_line(&self) -> String {
        format!("As of {}: {}.", self.entry.score.as_of.in_words(), Card::at_entry(self.entry).flagged_headline())
    }
}

pub async fn feed(call: Call, Following { target }: Following) -> Result<Atom> {
    let subject = match target {
        Some(target) => Some(call.app.subject(&target.0).await?.0),
        None => None,
    };
    let entries = call.app.store.news(subject.as_ref(), MAX_ENTRIES).await?;
    let mut earlier = Vec::new();
    if let Some(subject) = &subject {
        earlier = call.app.with_score(&subject.target, |score| Ok(score.breaks_before_the_window())).await?;
    }
    earlier.retain(|one| {
        !entries.iter().flat_map(|entry| &entry.breaks).any(|told| (&told.from, &told.to) == (&one.from, &one.to))
    });
    let updated = entries.first().map(|entry| entry.at).unwrap_or_default();
    let mut items = Vec::from_iter(entries.iter().flat_map(Item::all_of));
    // A scan of older history adds no entry, since that is no news of the registry. It is news of this server.
    if let Some(newest) = entries.first() {
        items.extend(earlier.iter().take(MAX_ENTRIES as usize).map(|one| Item::of_earlier(one, newest)));
    }
    items.sort_by_key(|item| std::cmp::Reverse(item.at));
    let target = subject.map(|subject| subject.target);
    Ok(Atom::new(AtomFeed { origin: call.origin(), target, updated, items }.render()?))
}
