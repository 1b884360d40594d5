//! The score over time.

use jiff::{ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::Serialize;

use crate::days::Window;
use crate::evidence::Evidence;
use crate::schema::CalendarDay;
use crate::status::{Rating, Status, headline};
use crate::timeline::Timeline;

/// What [`score`](crate::score) gives for one date.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Point {
    #[schemars(with = "CalendarDay")]
    pub date: Date,
    pub status: Status,
    pub score: Option<u8>,
    /// The status and the number, as they should be shown.
    pub headline: String,
}

/// The last `days` dates up to `as_of`, oldest first, but none before the first observation.
pub fn history(evidence: &Evidence, as_of: Date, days: usize) -> Vec<Point> {
    let mut timeline = Timeline::until(&evidence.observations, as_of);
    let mut points = Vec::new();
    // Going backwards lets one timeline serve every date.
    for date in as_of.series(-1.day()).take(days) {
        timeline.truncate_after(date);
        if timeline.entries.is_empty() {
            break;
        }
        let window = Window::of(&timeline, evidence.kind, date);
        let Rating { status, score, .. } = Rating::of(&timeline, &window, evidence.kind);
        points.push(Point { date, status, score, headline: headline(status, score, &window.days) });
    }
    points.reverse();
    points
}
