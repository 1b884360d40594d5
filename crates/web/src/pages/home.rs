//! The home page: the scan box, the latest breaks, and the list.

use askama::Template;
use axum::response::Response;
use driftless_contract::Target;
use driftless_diff::Impact;
use driftless_score::{Status, WINDOW_DAYS};
use driftless_store::{MAX_COUNTED, Search, Sort};
use serde::Deserialize;

use super::{Fields, render};
use crate::address::Addressed;
use crate::api::Source;
use crate::app::App;
use crate::finding::Query;
use crate::freshness::Card;
use crate::http::Call;
use crate::problem::Result;
use crate::show::{Dated, Strip, Text, grouped};
use crate::sought::Sought;

const PAGE_SIZE: u32 = 25;
const LATEST_BREAKS: u32 = 3;

/// A field's name, its label, and each choice as a value and a label.
type Menu = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const MENUS: [Menu; 4] = [
    (
        "status",
        "Status",
        &[
            ("", "Any status"),
            ("stable", "Stable"),
            ("building", "Building"),
            ("unstable", "Unstable"),
            ("inconclusive", "Could not tell"),
        ],
    ),
    (
        "impact",
        "Worst impact",
        &[("", "Any impact"), ("every-call", "Every call"), ("some-calls", "Some calls"), ("edge", "Edge values only")],
    ),
    (
        "source",
        "Source",
        &[
            ("", "Any source"),
            ("npm", "npm"),
            ("pypi", "PyPI"),
            ("oci", "Image"),
            ("mcpb", "MCPB"),
            ("cargo", "Cargo"),
            ("nuget", "NuGet"),
            ("hosted", "Hosted"),
        ],
    ),
    (
        "sort",
        "Order",
        &[
            ("", "Best match"),
            ("updated", "Newest release"),
            ("broken", "Latest break"),
            ("highest", "Highest score"),
            ("lowest", "Lowest score"),
            ("track_record", "Best track record"),
            ("name", "Name"),
        ],
    ),
];

const FILTERS: [&str; 3] = ["status", "impact", "source"];

#[derive(Deserialize)]
struct SearchForm {
    status: Option<Status>,
    impact: Option<Impact>,
    source: Option<Source>,
    #[serde(default)]
    sort: Sort,
}

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    /// It has a `cursor` for each page before this one, so that there is a way back.
    fields: Fields,
    broken: Vec<Card>,
    cards: Vec<Card>,
    next: Option<String>,
    matches: usize,
    /// Whether there are more than were counted.
    has_more_matches: bool,
    /// What was searched for, since all the words find nothing.
    looser_phrase: Option<String>,
    /// Matches of the text that a filter hides.
    hidden: usize,
    /// What the text may name, and has no score.
    unscored: Vec<String>,
}

impl HomePage {
    fn is_browsing(&self) -> bool {
        !self.fields.is_empty()
    }

    fn is_chosen(&self, name: &str, value: &str) -> bool {
        self.fields.all(name).any(|chosen| chosen == value)
    }

    fn next_href(&self, cursor: &str) -> String {
        format!("/?{}", self.fields.clone().and("cursor", cursor).encoded())
    }

    fn previous_href(&self) -> Option<String> {
        let cursors = Vec::from_iter(self.fields.all("cursor"));
        let earlier = cursors.split_last()?.1.iter();
        let fields = earlier.fold(self.fields.clone().without("cursor"), |fields, cursor| fields.and("cursor", cursor));
        Some(format!("/?{}", fields.encoded()))
    }

    fn unfiltered_href(&self) -> String {
        format!("/?{}", FILTERS.into_iter().fold(self.fields.clone().without("cursor"), Fields::without).encoded())
    }

    fn count_in_words(&self) -> String {
        let before = self.fields.all("cursor").count() * PAGE_SIZE as usize;
        let all = match self.has_more_matches {
            true => format!("over {} servers", grouped(MAX_COUNTED)),
            false => format!("{} server{}", grouped(self.matches), if self.matches == 1 { "" } else { "s" }),
        };
        if self.cards.len() == self.matches || self.cards.is_empty() {
            return all;
        }
        format!("{}–{} of {all}", grouped(before + 1), grouped(before + self.cards.len()))
    }
}

pub async fn show(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    let SearchForm { status, impact, source, sort } = fields.read()?;
    let text = fields.first("q").unwrap_or_default();
    let (source, after) = (source.map(Source::as_str), fields.all("cursor").last());
    let filters = Search { status, impact, source, sort, after, limit: PAGE_SIZE, ..Search::default() };
    let mut query = app.query_for(text).await?;
    let mut looser_phrase = None;
    if !text.is_empty()
        && app.count_unfiltered(&query).await? == 0
        && let Some(looser) = app.looser_query(text).await?
    {
        looser_phrase = Some(looser.phrase.clone());
        query = looser;
    }
    let (cards, next) = app.find(&query, &filters).await?;

    let is_filtered = FILTERS.iter().any(|name| fields.first(name).is_some());
    let is_whole_list = text.is_empty() && !is_filtered;
    let matches = match (&next, after) {
        (None, None) => cards.len(),
        _ if is_whole_list => *app.count.get(app.store.public_count()).await?,
        _ => app.store.count_matches(&query.with(&filters)).await?,
    };
    let mut hidden = 0;
    if is_filtered && !text.is_empty() {
        hidden = app.count_unfiltered(&query).await?.saturating_sub(matches);
    }
    let unscored = unscored_targets(&app, text, matches + hidden).await?;
    let broken = if fields.is_empty() { latest_broken(&app).await? } else { Vec::new() };
    let has_more_matches = !is_whole_list && matches > MAX_COUNTED;
    render(&HomePage { fields, broken, cards, next, matches, has_more_matches, looser_phrase, hidden, unscored })
}

/// A plain word that finds servers was not meant as the name of a package.
async fn unscored_targets(app: &App, text: &str, matches: usize) -> Result<Vec<String>> {
    let Sought { targets, guesses, .. } = Sought::of(text);
    let mut unscored = Vec::new();
    for target in targets.iter().chain(&guesses).map(Target::to_string) {
        match app.card(&target).await {
            Ok(_) if targets.is_empty() => return Ok(Vec::new()),
            Ok(_) => {}
            Err(_) => unscored.push(target),
        }
    }
    let is_spelt_like_a_package = text.contains(['-', '@', '=', ':']) && !text.contains("://");
    let may_be_meant = matches == 0 || targets.len() > 1 || is_spelt_like_a_package;
    Ok(if may_be_meant { unscored } else { Vec::new() })
}

async fn latest_broken(app: &App) -> Result<Vec<Card>> {
    let search = Search { sort: Sort::Broken, limit: LATEST_BREAKS, ..Search::default() };
    let (mut broken, _) = app.find(&Query::default(), &search).await?;
    broken.retain(|card| !card.summary.breaks.is_empty());
    Ok(broken)
}
