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
        let mut line = String::new();
        let mut building = String::new();
        let mut area = String::new();
        let mut previous_y: Option<u8> = None;
        let mut was_building = false;
        for (x, point) in points.iter().enumerate() {
            let Some(score) = point.score else {
                previous_y = None;
                continue;
            };
            let y = 100 - score;
            let start_y = previous_y.unwrap_or(y);
            let next_x = x + 1;
            let is_building = point.status == Status::Building;
            let path = if is_building { &mut building } else { &mut line };
            let continues_path = previous_y.is_some() && was_building == is_building;
            if !continues_path {
                let _ = write!(path, "M{x} {start_y}");
            }
            let _ = write!(path, "L{x}.5 {y}H{next_x}");
            let _ = write!(area, "M{x} 100V{start_y}L{x}.5 {y}H{next_x}V100Z");
            previous_y = Some(y);
            was_building = is_building;
        }
        Self { points, line, building, area }
    }

    pub fn in_words(&self) -> String {
        let judged = self.points.iter().filter(|point| point.status != Status::Building);
        let lowest = match judged.filter_map(|point| Some((point.score?, point.date))).min() {
            Some((score, date)) if score < 100 => format!(" Its lowest was {score}, on {date}."),
            _ => String::new(),
        };
        let first = self.points.first().map_or("", |point| &point.headline);
        let last = self.points.last().map_or("", |point| &point.headline);
        format!("The score went from {first} to {last}.{lowest}")
    }
}
