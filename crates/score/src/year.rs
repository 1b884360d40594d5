//! The breaks of the last year that mattered, and those that fell between two captures with releases missing.

use std::collections::BTreeSet;

use driftless_contract::text::counted;
use driftless_diff::{Finding, Impact, Label};
use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::day_of;
use crate::changes::Change;
use crate::evidence::pairing::Verdict;
use crate::schema::{CalendarDay, Instant};
use crate::timeline::{Entry, Timeline};
use crate::track_record::days_before;

pub const YEAR_DAYS: u16 = 365;

/// Tools that broke somewhere after one release and no later than another. No one release is blamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub from: String,
    pub to: String,
    #[schemars(with = "Instant")]
    pub from_at: Timestamp,
    #[schemars(with = "Instant")]
    pub to_at: Timestamp,
    /// When the first release that may have done it came into force.
    #[schemars(with = "Instant")]
    pub earliest_at: Timestamp,
    pub impact: Option<Impact>,
    pub findings: Vec<Finding>,
}

impl Span {
    pub(crate) fn of(Change { from, to, from_at, at, impact, findings, .. }: Change, timeline: &Timeline) -> Self {
        let mut from_on = timeline.entries.iter().skip_while(|entry| entry.observation.label() != from);
        let first_missing = from_on.next().and_then(Entry::gap_after).map(|gap| gap.from);
        let earliest_at = first_missing.or(from_on.next().map(|next| next.at)).unwrap_or(at);
        Self { from, to, from_at, to_at: at, earliest_at, impact, findings }
    }
}

/// A break mattered if an ordinary call failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Year {
    /// A year ago, or where the evidence starts.
    #[schemars(with = "CalendarDay")]
    pub since: Date,
    /// False while some releases since then have not been captured, or could not be judged. The counts are then the least that there were.
    pub is_complete: bool,
    /// The releases with a break that mattered. A span that lies within the year counts as one.
    pub breaks: usize,
    /// Those of them that are known to have come with no major version or deprecation.
    pub unannounced: usize,
    /// The day of the last one, or of the end of its span.
    #[schemars(with = "Option<CalendarDay>")]
    pub last_break: Option<Date>,
    /// The earliest day of that span.
    #[schemars(with = "Option<CalendarDay>")]
    pub last_break_after: Option<Date>,
}

impl Year {
    /// None without a usable observation.
    pub(crate) fn of<'a>(
        timeline: &Timeline,
        changes: impl Iterator<Item = &'a Change>,
        spans: &[Span],
        as_of: Date,
    ) -> Option<Self> {
        let since = timeline.day(timeline.usable().next()?).max(days_before(as_of, YEAR_DAYS));
        let counts = |at: Timestamp, impact: Option<Impact>| day_of(at) >= since && impact.is_some_and(Impact::matters);
        let changes: Vec<&Change> = changes.filter(|change| counts(change.at, change.impact)).collect();
        let spans: Vec<&Span> = spans.iter().filter(|span| counts(span.earliest_at, span.impact)).collect();
        let dated = changes.iter().map(|change| (change.at, None));
        let last = dated.chain(spans.iter().map(|span| (span.to_at, Some(span.earliest_at)))).max();
        let broke_at = changes.iter().map(|change| change.at).chain(spans.iter().map(|span| span.to_at));
        let unannounced = changes.iter().filter(|change| change.notice.label == Some(Label::Silent));
        Some(Self {
            since,
            is_complete: is_complete(timeline, since),
            breaks: broke_at.collect::<BTreeSet<_>>().len(),
            unannounced: unannounced.map(|change| change.at).collect::<BTreeSet<_>>().len(),
            last_break: last.map(|(at, _)| day_of(at)),
            last_break_after: last.and_then(|(_, after)| after.map(day_of)),
        })
    }

    pub fn in_words(&self) -> String {
        let since = self.since;
        let Some(last) = self.last_break else {
            let scope = if self.is_complete { "" } else { ", as far as is known" };
            return format!("No break that mattered since {since}{scope}.");
        };
        let when = match self.last_break_after {
            Some(after) if after < last => format!("between {after} and {last}"),
            _ => format!("on {last}"),
        };
        let at_least = if self.is_complete { "" } else { "at least " };
        let unannounced = match self.unannounced {
            0 if self.is_complete => ", none unannounced".to_owned(),
            0 => "; how many came unannounced is not known".to_owned(),
            count => format!(", {at_least}{count} unannounced"),
        };
        let breaks = counted(self.breaks, "such break");
        format!("The last break that mattered was {when}: {at_least}{breaks} since {since}{unannounced}.")
    }
}

fn is_complete(timeline: &Timeline, since: Date) -> bool {
    let in_force_before = timeline.entries.partition_point(|entry| day_of(entry.at) < since).saturating_sub(1);
    let is_unknown = |entry: &Entry| entry.hides_a_release() || entry.observation.is_too_heavy();
    let hides_a_release = timeline.entries[in_force_before..].iter().any(is_unknown);
    let mut unproved = timeline.unproved.iter().filter(|(suspected, _)| timeline.day(suspected.to) >= since);
    !hides_a_release && !unproved.any(|(_, verdict)| matches!(verdict, Verdict::CouldNotTell(_)))
}
