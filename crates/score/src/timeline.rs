//! Puts the observations in order and finds each break between them.

use std::collections::BTreeMap;

use jiff::civil::Date;

use crate::calendar::day_of;
use crate::evidence::Observation;
use crate::steady::Steadiness;

/// An index into [`Timeline::entries`].
pub(crate) type Position = usize;

pub(crate) struct Entry<'a> {
    pub observation: &'a Observation,
    pub tools: Steadiness<'a>,
}

/// A tool that was last steady at `from`, and is broken at `to`.
pub(crate) struct Break<'a> {
    pub tool: &'a str,
    pub from: Position,
    pub to: Position,
}

pub(crate) struct Timeline<'a> {
    /// Oldest first.
    pub entries: Vec<Entry<'a>>,
    pub breaks: Vec<Break<'a>>,
}

impl<'a> Timeline<'a> {
    /// Leaves out the observations made after the day `as_of`.
    pub fn until(observations: &'a [Observation], as_of: Date) -> Self {
        let mut entries: Vec<Entry> = observations
            .iter()
            .filter(|observation| day_of(observation.at) <= as_of)
            .map(|observation| Entry { observation, tools: Steadiness::of(&observation.captures) })
            .collect();
        entries.sort_by_key(|entry| entry.observation.at);
        let mut timeline = Self { entries, breaks: Vec::new() };
        timeline.breaks = timeline.find_breaks();
        timeline
    }

    /// Drops all that was observed after a day. A break depends only on what came before it, so the rest still holds.
    pub fn truncate_after(&mut self, date: Date) {
        let kept = self.entries.partition_point(|entry| day_of(entry.observation.at) <= date);
        self.entries.truncate(kept);
        self.breaks.retain(|broken| broken.to < kept);
    }

    /// The positions of the usable observations, oldest first.
    pub fn usable(&self) -> impl DoubleEndedIterator<Item = Position> {
        (0..self.entries.len()).filter(move |&position| self.entries[position].tools.is_usable())
    }

    pub fn day(&self, position: Position) -> Date {
        day_of(self.entries[position].observation.at)
    }

    pub fn is_broken(&self, tool: &str, from: Position, to: Position) -> bool {
        self.entries[from].tools.is_broken_in(tool, &self.entries[to].tools)
    }

    /// Compares each tool with the last observation in which it was steady.
    fn find_breaks(&self) -> Vec<Break<'a>> {
        let mut breaks = Vec::new();
        let mut last_steady: BTreeMap<&str, Position> = BTreeMap::new();
        for to in self.usable() {
            last_steady.retain(|&tool, &mut from| {
                let is_broken = self.is_broken(tool, from, to);
                if is_broken {
                    breaks.push(Break { tool, from, to });
                }
                !is_broken
            });
            for &tool in &self.entries[to].tools.steady {
                last_steady.insert(tool, to);
            }
        }
        breaks
    }
}
