//! The score over time, as SVG paths: one unit for each day across, and one for each point down.

use std::fmt::Write;

use driftless_score::{Point, Status};

pub struct Chart {
    pub points: Vec<Point>,
    pub line: String,
    /// The days on which the score was still building, which are drawn dashed.
    pub building: String,
    pub area: String,
}

impl Chart {
    pub fn of(points: Vec<Point>) -> Self {
        let (mut line, mut building, mut area) = (String::new(), String::new(), String::new());
        let mut last: Option<u8> = None;
        for (x, point) in points.iter().enumerate() {
            let y = point.score.map(|score| 100 - score);
            if let Some(y) = y {
                let (path, from, next) = (
                    if point.status == Status::Building { &mut building } else { &mut line },
                    last.unwrap_or(y),
                    x + 1,
                );
                let is_joined = x > 0
                    && last.is_some()
                    && (points[x - 1].status == Status::Building) == (point.status == Status::Building);
                if !is_joined {
                    let _ = write!(path, "M{x} {from}");
                }
                let _ = write!(path, "L{x}.5 {y}H{next}");
                let _ = write!(area, "M{x} 100V{from}L{x}.5 {y}H{next}V100Z");
            }
            last = y;
        }
        Self { points, line, building, area }
    }

    pub fn in_words(&self) -> String {
        let judged = self.points.iter().filter(|point| point.status != Status::Building);
        let lowest =
            judged.filter_map(|point| Some((point.score?, point.date))).min().filter(|(score, _)| *score < 100);
        let lowest = lowest.map(|(score, date)| format!(" Its lowest was {score}, on {date}.")).unwrap_or_default();
        let ends = [self.points.first(), self.points.last()].map(|point| point.map_or("", |point| &point.headline));
        format!("The score went from {} to {}.{lowest}", ends[0], ends[1])
    }
}
