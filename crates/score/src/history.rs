//! The score over time.

use jiff::{ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::Serialize;

use crate::breaks::History;
use crate::days::Window;
use crate::schema::CalendarDay;
use crate::score::{headline, status};
use crate::{Evidence, Status, day_of};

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
    // A break depends only on what came before it, so one walk serves every date.
    let mut history = History::until(&evidence.observations, as_of);
    let mut points = Vec::new();
    for date in as_of.series(-1.day()).take(days) {
        let known = history.steps.partition_point(|step| day_of(step.observation.at) <= date);
        if known == 0 {
            break;
        }
        history.steps.truncate(known);
        history.breaks.retain(|broken| broken.to < known);
        let window = Window::of(&history, evidence.kind, date);
        let (status, _) = status(&history, &window, evidence.kind);
        let score = window.percent().filter(|_| status != Status::Inconclusive);
        points.push(Point { date, status, score, headline: headline(status, score, &window.days) });
    }
    points.reverse();
    points
}
