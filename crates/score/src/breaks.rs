//! Walks the observations in order and dates each break.

use std::collections::BTreeMap;

use jiff::civil::Date;

use crate::steady::Steadiness;
use crate::{Observation, day_of};

pub(crate) struct Step<'a> {
    pub observation: &'a Observation,
    pub tools: Steadiness<'a>,
}

/// `from` and `to` are positions in the history.
pub(crate) struct Break<'a> {
    pub tool: &'a str,
    pub from: usize,
    pub to: usize,
}

pub(crate) struct History<'a> {
    /// Oldest first.
    pub steps: Vec<Step<'a>>,
    pub breaks: Vec<Break<'a>>,
}

impl<'a> History<'a> {
    pub fn until(observations: &'a [Observation], as_of: Date) -> Self {
        let mut steps: Vec<Step> = observations
            .iter()
            .filter(|observation| day_of(observation.at) <= as_of)
            .map(|observation| Step { observation, tools: Steadiness::of(&observation.captures) })
            .collect();
        steps.sort_by_key(|step| step.observation.at);
        let mut history = Self { steps, breaks: Vec::new() };
        history.breaks = history.find_breaks();
        history
    }

    pub fn usable(&self) -> impl DoubleEndedIterator<Item = (usize, &Step<'a>)> {
        self.steps.iter().enumerate().filter(|(_, step)| step.tools.is_usable())
    }

    pub fn day(&self, position: usize) -> Date {
        day_of(self.steps[position].observation.at)
    }

    pub fn is_broken(&self, tool: &str, from: usize, to: usize) -> bool {
        self.steps[from].tools.is_broken_in(tool, &self.steps[to].tools)
    }

    fn find_breaks(&self) -> Vec<Break<'a>> {
        let mut breaks = Vec::new();
        let mut last_steady: BTreeMap<&str, usize> = BTreeMap::new();
        for (to, step) in self.usable() {
            last_steady.retain(|&tool, &mut from| {
                let broken = self.is_broken(tool, from, to);
                if broken {
                    breaks.push(Break { tool, from, to });
                }
                !broken
            });
            last_steady.extend(step.tools.steady.iter().map(|&tool| (tool, to)));
        }
        breaks
    }
}
