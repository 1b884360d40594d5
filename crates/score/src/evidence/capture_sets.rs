//! An observation's captures, grouped by the conditions that they were made under.

use driftless_contract::{Conditions, Contract};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Observation;
use crate::steady::Steadiness;

/// Captures that were made one after another, under the same conditions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaptureSet {
    /// Positions in the observation's `captures`.
    pub captures: Vec<usize>,
    /// Such a set confirms a break against an earlier observation, and is read for nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_track_record: bool,
    #[serde(flatten)]
    pub conditions: Conditions,
}

/// What one set shows, together with every other usable set that ran the same files in the same way.
pub(crate) struct SetView<'a> {
    /// The position of the set's first capture, by which a confirmation names it.
    pub first_capture: usize,
    pub conditions: Option<&'a Conditions>,
    pub is_for_track_record: bool,
    pub tools: Steadiness<'a>,
}

impl Observation {
    /// Returns the position of the first one added. No capture is ever removed or changed.
    pub fn add_captures(&mut self, captures: Vec<Contract>, conditions: Option<Conditions>) -> usize {
        let first = self.captures.len();
        for capture in captures {
            // Equal lists share their memory.
            let known = self.captures.iter().find(|known| **known == capture).cloned();
            self.captures.push(known.unwrap_or(capture));
        }
        let positions: Vec<usize> = (first..self.captures.len()).collect();
        if let Some(conditions) = conditions.filter(|_| !positions.is_empty()) {
            self.conditions.push(CaptureSet { captures: positions, is_for_track_record: false, conditions });
        }
        first
    }

    /// As `add_captures`, but these cannot move the score.
    pub fn add_captures_for_track_record(&mut self, captures: Vec<Contract>, conditions: Option<Conditions>) -> usize {
        let known_sets = self.conditions.len();
        let first = self.add_captures(captures, conditions);
        for set in &mut self.conditions[known_sets..] {
            set.is_for_track_record = true;
        }
        first
    }

    /// The first usable set, which stands for the observation wherever no other is named.
    pub(crate) fn main_set(&self) -> SetView<'_> {
        if self.conditions.is_empty() {
            return self.unrecorded_set();
        }
        let mut sets = self.sets();
        let first = sets.next().unwrap_or_else(|| self.unrecorded_set());
        if first.tools.is_usable() { first } else { sets.find(|set| set.tools.is_usable()).unwrap_or(first) }
    }

    /// Oldest first.
    pub(crate) fn sets(&self) -> impl Iterator<Item = SetView<'_>> {
        let unrecorded = Some(self.unrecorded_set()).filter(|set| set.tools.first_capture().is_some());
        unrecorded.into_iter().chain(self.conditions.iter().map(|set| self.view_of(set)))
    }

    /// The captures that have no conditions. They come before all that do.
    fn unrecorded_set(&self) -> SetView<'_> {
        let first_recorded = self.conditions.iter().flat_map(|set| &set.captures).min();
        let captures = self.captures.iter().take(first_recorded.copied().unwrap_or(usize::MAX));
        SetView { first_capture: 0, conditions: None, is_for_track_record: false, tools: Steadiness::of(captures) }
    }

    fn view_of<'a>(&'a self, set: &'a CaptureSet) -> SetView<'a> {
        let own = Steadiness::of(self.captures_of(set));
        let joins = |other: &&CaptureSet| {
            let may_join = set.is_for_track_record || !other.is_for_track_record;
            may_join
                && other.conditions.is_same_set_up(&set.conditions)
                && Steadiness::of(self.captures_of(other)).is_usable()
        };
        let tools = if own.is_usable() && self.conditions.len() > 1 {
            Steadiness::of(self.conditions.iter().filter(joins).flat_map(|other| self.captures_of(other)))
        } else {
            own
        };
        SetView {
            first_capture: set.captures.first().copied().unwrap_or(0),
            conditions: Some(&set.conditions),
            is_for_track_record: set.is_for_track_record,
            tools,
        }
    }

    fn captures_of<'a>(&'a self, set: &'a CaptureSet) -> impl Iterator<Item = &'a Contract> {
        set.captures.iter().filter_map(|position| self.captures.get(*position))
    }
}
