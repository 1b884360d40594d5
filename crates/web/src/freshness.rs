//! How far a score can be trusted to describe the server today.

use driftless_diff::Impact;
use driftless_score::schema::CalendarDay;
use driftless_score::{Kind, ListingLabel, Status, Summary, day_of};
use driftless_store::{Brief, FeedEntry, ScoreText};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::show::{Dated, Text, outcome_words};

/// Scores move on, and endpoints are visited, once a day. One day more allows for the hour.
pub const FRESH_DAYS: i32 = 1;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Freshness {
    /// Days since the score was computed or, for an endpoint, since its last visit.
    pub age_days: i32,
    /// The day that `age_days` counts from.
    #[schemars(with = "CalendarDay")]
    pub checked_on: Date,
    /// After this day, treat a stored copy of this as stale.
    #[schemars(with = "CalendarDay")]
    pub stale_after: Date,
    /// Nothing is keeping the score up to date.
    pub stale: bool,
    /// The newest release or visit gave no tool list.
    pub failing: bool,
    /// All of this in one line.
    pub text: String,
}

impl Freshness {
    pub fn of(brief: &Brief, now: Timestamp) -> Self {
        let freshness = Self::at(brief, now);
        // Only a wrong clock dates a score after tomorrow.
        if (brief.summary.as_of - day_of(now)).get_days() > FRESH_DAYS {
            return Self { stale: true, text: "Stale: it was dated by a wrong clock".into(), ..freshness };
        }
        freshness
    }

    /// As it was at some time.
    pub fn at(Brief { summary, is_current }: &Brief, now: Timestamp) -> Self {
        let visited = summary.last_captured_at.filter(|_| summary.kind == Kind::Hosted).map(day_of);
        let checked = visited.map_or(summary.as_of, |visited| visited.min(summary.as_of));
        let age_days = (day_of(now) - checked).get_days().max(0);
        let stale = !is_current || age_days > FRESH_DAYS;
        let failure = summary.latest_outcome.as_deref().filter(|outcome| !["captured", "voided"].contains(outcome));
        let when = match age_days {
            0 => "today".into(),
            1 => "yesterday".into(),
            _ => format!("on {}", checked.in_words()),
        };
        let mut text = format!("{} {when}", if stale { "Stale: last checked" } else { "Checked" });
        match (failure, summary.limitation) {
            (Some(_), Some(limitation)) => text += &format!("; not captured: {}", limitation.summary()),
            (Some(outcome), None) => text += &format!("; failing: {}", outcome_words(outcome)),
            (None, _) => {}
        }
        let stale_after = checked.saturating_add(FRESH_DAYS.days());
        Self { age_days, checked_on: checked, stale_after, stale, failing: failure.is_some(), text }
    }
}

/// A score in brief.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Card {
    #[serde(flatten)]
    pub summary: Summary,
    pub freshness: Freshness,
}

impl Card {
    pub fn of(brief: Brief, now: Timestamp) -> Self {
        Self { freshness: Freshness::of(&brief, now), summary: brief.summary }
    }

    /// As it was when the entry was made.
    pub fn at_entry(entry: &FeedEntry) -> Self {
        let brief = Brief { summary: entry.score.clone(), is_current: !entry.stale };
        Self { freshness: Freshness::at(&brief, entry.at), summary: brief.summary }
    }

    /// The CSS class of its status. A break of edge values alone does not get the colour of a real one.
    pub fn class(&self) -> String {
        if self.is_edge_only() { "edge".into() } else { self.summary.status.to_string() }
    }

    pub fn is_edge_only(&self) -> bool {
        self.summary.status == Status::Unstable && self.summary.worst_impact == Some(Impact::Edge)
    }

    pub fn last_break_in_words(&self) -> String {
        let year = self.summary.year.as_ref();
        let mattered = year.and_then(|year| Some((year.last_break?, year.last_break_after)));
        match (self.summary.breaks.first(), mattered, year) {
            (Some(latest), ..) => latest.at.in_words(),
            (_, Some((day, Some(after))), _) if after < day => {
                format!("Between {} and {}", after.in_words(), day.in_words())
            }
            (_, Some((day, _)), _) => day.in_words(),
            (.., Some(year)) if year.is_complete => format!("None that mattered since {}", year.since.in_words()),
            (.., Some(year)) => format!("None that mattered is known since {}", year.since.in_words()),
            _ => "Could not tell".to_owned(),
        }
    }

    pub fn impact_in_words(&self) -> String {
        let none = if self.summary.status == Status::Inconclusive { "Could not tell" } else { "No break" };
        self.summary.impact_text.as_deref().unwrap_or(none).capitalised()
    }

    pub fn record_in_words(&self) -> String {
        match self.summary.track_record.last() {
            Some(age) => format!("{} of {} tools of {} days ago work", age.surviving, age.tools, age.days),
            None => "Too little history".to_owned(),
        }
    }

    /// For where there is no room for the whole of `freshness`.
    pub fn flagged_headline(&self) -> String {
        let mut headline = self.summary.headline_with_impact();
        if self.freshness.failing {
            headline.push_str(if self.summary.limitation.is_some() { ", not captured" } else { ", failing" });
        }
        if self.freshness.stale {
            headline.push_str(", stale");
        }
        headline
    }
}

/// A whole score: its days, its breaks and its releases.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Score")]
pub struct Served(#[schemars(with = "ServedShape")] Box<RawValue>);

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Additions<'a> {
    /// The status and the number, as they should be shown. A building score reads "day N of 30".
    headline: &'a str,
    /// The answer in one sentence.
    verdict: &'a str,
    /// The registry's listings that name it, the oldest first.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    listings: &'a [ListingLabel],
    freshness: Freshness,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct ServedShape {
    #[serde(flatten)]
    score: driftless_score::Score,
    #[serde(flatten)]
    additions: Additions<'static>,
}

impl Served {
    /// For an answer of many scores, which a damaged one must not spoil. The next roll writes that one anew.
    pub fn if_readable(text: ScoreText, now: Timestamp) -> Option<Self> {
        let target = text.brief.summary.target.clone();
        let warn = |error: &serde_json::Error| tracing::error!(target, %error, "a stored score is damaged; run `driftless rescore`");
        Self::of(text, now).inspect_err(warn).ok()
    }

    /// Joins two JSON objects as text, which spares the busiest route from building the score in memory.
    pub fn of(ScoreText { brief, mut json }: ScoreText, now: Timestamp) -> serde_json::Result<Self> {
        let additions = Additions {
            headline: &brief.summary.headline,
            verdict: &brief.summary.verdict,
            listings: &brief.summary.listings,
            freshness: Freshness::of(&brief, now),
        };
        let additions = serde_json::to_string(&additions)?;
        // A comma takes the place of the first object's `}` and the second's `{`.
        json.pop();
        json.push(',');
        json.push_str(&additions[1..]);
        RawValue::from_string(json).map(Self)
    }
}
