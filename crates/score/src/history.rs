//! The score over time.

use jiff::{ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::days::Window;
use crate::evidence::{Evidence, Kind};
use crate::schema::CalendarDay;
use crate::status::{Rating, Status, headline};
use crate::timeline::Timeline;

/// How many days of its history a server's page shows.
pub const CHART_DAYS: u16 = 90;

/// The score of one day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    let mut own = Timeline::until(&evidence.observations, as_of);
    let mut reported = Timeline::until(evidence.scored_reports(), as_of);
    let mut points = Vec::new();
    // Going backwards lets one timeline serve every date.
    for date in as_of.series(-1.day()).take(days) {
        own.truncate_after(date);
        reported.truncate_after(date);
        if own.entries.is_empty() && reported.entries.is_empty() {
            break;
        }
        let mut window = Window::of(&own, evidence.kind, date);
        let mut rating = Rating::of(&own, &window, evidence.kind);
        let last_report = evidence.deciding_report_day(date, window.observed_days());
        if let Some(last_report) = last_report {
            window = Window::of(&reported, Kind::Hosted, date);
            rating = Rating::of(&reported, &window, Kind::Hosted).unless_lapsed(last_report, date);
        }
        let Rating { status, score, .. } = rating;
        let headline = headline(status, score, &window.days, last_report.is_some());
        points.push(Point { date, status, score, headline });
    }
    points.reverse();
    points
}
