//! The year's releases on a line of days, with the breaks marked.

use driftless_contract::text::counted;
use driftless_diff::Impact;
use driftless_report::page::Version;
use driftless_score::{Kind, Score, YEAR_DAYS, day_of, days_before};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::show::{Dated, Text};

pub struct YearChart {
    pub first_day: Date,
    /// The day of the oldest observation, which may be before the year.
    pub history_start: Date,
    /// What a mark stands for.
    noun: &'static str,
    pub marks: Vec<Mark>,
    /// The stretches with no evidence, each as its start and its width.
    pub unknown: Vec<(f32, f32)>,
    pub releases_not_captured: usize,
}

pub struct Mark {
    /// As a percentage of the year.
    pub x: f32,
    pub kind: MarkKind,
    pub title: String,
}

#[derive(Clone, Copy, PartialEq)]
pub struct MarkKind {
    pub class: &'static str,
    meaning: &'static str,
    pub is_break: bool,
}

const ORDINARY: MarkKind = MarkKind { class: "ordinary", meaning: "no break", is_break: false };
const UNUSABLE: MarkKind = MarkKind { class: "unusable", meaning: "no tool list", is_break: false };
const BROKE: MarkKind = MarkKind { class: "broke", meaning: "broke calls", is_break: true };
const BROKE_EDGE_VALUES: MarkKind = MarkKind { class: "edge", meaning: "broke edge values", is_break: true };
/// No one release is blamed.
const BROKEN_BY_THEN: MarkKind = MarkKind { class: "by-then", meaning: "calls broken by then", is_break: true };
const EDGE_VALUES_BY_THEN: MarkKind =
    MarkKind { class: "by-then edge", meaning: "edge values broken by then", is_break: true };

impl YearChart {
    /// None without an observation.
    pub fn of(versions: &[Version], score: &Score) -> Option<Self> {
        let first_day = days_before(score.as_of, YEAR_DAYS);
        let x = |at: Timestamp| (100.0 * (day_of(at) - first_day).get_days() as f32 / f32::from(YEAR_DAYS)).max(0.0);
        let start = versions.iter().map(|version| version.in_force_from).min()?;
        let mut unknown = vec![(0.0, x(start))];
        let mut releases_not_captured = 0;
        for pair in versions.windows(2).filter(|pair| day_of(pair[1].in_force_from) >= first_day) {
            if let Some(gap) = &pair[0].gap_after {
                unknown.push((x(gap.from), x(pair[1].in_force_from) - x(gap.from)));
                releases_not_captured += gap.releases;
            }
        }
        unknown.retain(|(_, width)| *width > 0.0);
        let mark = |version: &Version| {
            let kind = kind_of(version, score);
            let title = format!("{}, {}: {}", version.label.as_version(), version.at.in_words(), kind.meaning);
            Mark { x: x(version.in_force_from), kind, title }
        };
        let in_the_year = versions.iter().filter(|version| day_of(version.in_force_from) >= first_day);
        let mut marks = Vec::from_iter(in_the_year.map(mark));
        // A break is drawn over its neighbours.
        marks.sort_by_key(|mark| mark.kind.is_break);
        let noun = if score.kind == Kind::Hosted { "tool list" } else { "release" };
        Some(Self { noun, first_day, history_start: day_of(start), marks, unknown, releases_not_captured })
    }

    /// The CSS class and the meaning of each kind of mark that it has.
    pub fn legend(&self) -> Vec<(&'static str, &'static str)> {
        let kinds = [ORDINARY, BROKE, BROKE_EDGE_VALUES, BROKEN_BY_THEN, EDGE_VALUES_BY_THEN, UNUSABLE].into_iter();
        let drawn = kinds.filter(|kind| self.marks.iter().any(|mark| mark.kind == *kind));
        drawn.map(|kind| (kind.class, kind.meaning)).collect()
    }

    pub fn in_words(&self) -> String {
        let breaks = self.marks.iter().filter(|mark| mark.kind.is_break).count();
        let all = counted(self.marks.len() + self.releases_not_captured, self.noun);
        let start = self.history_start.in_words();
        format!(
            "Captured: {} of {all} in the last year, and {breaks} of those showed a break. Its history here starts on {start}.",
            self.marks.len()
        )
    }
}

fn kind_of(version: &Version, score: &Score) -> MarkKind {
    let label = &*version.label;
    let changes = score.earlier_changes.iter().chain(&score.changes).filter(|change| change.to == label);
    let spans = score.spans.iter().filter(|span| span.to == label);
    match changes.map(|change| change.impact.unwrap_or(Impact::SomeCalls)).min() {
        Some(Impact::Edge) => BROKE_EDGE_VALUES,
        Some(_) => BROKE,
        None if spans.clone().any(|span| span.impact != Some(Impact::Edge)) => BROKEN_BY_THEN,
        None if spans.clone().next().is_some() => EDGE_VALUES_BY_THEN,
        None if !version.is_usable => UNUSABLE,
        None => ORDINARY,
    }
}
