//! What a team's calls look like, without their content, and which of them a change would break.

mod judge;
mod range;
mod shape;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use judge::{Breakage, UsageVerdict};
pub use shape::Shape;

/// Past this many, a tool's new shapes keep only their parameters' names. Past twice as many, they keep nothing.
const MAX_FULL_SHAPES: usize = 100;

/// Calls of one tool that differ only in lengths and numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallGroup {
    pub calls: u64,
    pub arguments: Shape,
}

/// The calls of one server, by tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Usage(pub BTreeMap<String, Vec<CallGroup>>);

impl Usage {
    pub fn add(&mut self, tool: &str, CallGroup { calls, arguments }: CallGroup) {
        let groups = self.0.entry(tool.to_owned()).or_default();
        let coarser = [(arguments.names_only(), 2 * MAX_FULL_SHAPES), (Shape::Any, usize::MAX)];
        for (arguments, room) in [(arguments, MAX_FULL_SHAPES)].into_iter().chain(coarser) {
            if let Some(group) = groups.iter_mut().find(|group| group.arguments.has_structure_of(&arguments)) {
                group.arguments.widen_to(&arguments);
                group.calls = group.calls.saturating_add(calls);
                return;
            }
            if groups.len() < room {
                return groups.push(CallGroup { calls, arguments });
            }
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for (tool, groups) in &other.0 {
            groups.iter().for_each(|group| self.add(tool, group.clone()));
        }
    }

    pub fn calls(&self) -> u64 {
        calls_in(self.0.values().flatten())
    }
}

fn calls_in<'a>(groups: impl IntoIterator<Item = &'a CallGroup>) -> u64 {
    groups.into_iter().fold(0, |sum, group| sum.saturating_add(group.calls))
}
