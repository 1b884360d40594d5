//! How long before a break its maintainer had announced it, with a date. It is shown, and never scored.

use driftless_contract::text::counted;
use driftless_diff::{Finding, Removal};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::day_of;
use crate::schema::CalendarDay;
use crate::timeline::{Position, Timeline};

const MAX_REMOVALS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AdvanceNotice {
    /// From the first known release or visit that announced all of the break. An earlier one may have too.
    pub days: u32,
    /// The day that was named, or the last of several.
    #[schemars(with = "CalendarDay")]
    pub announced_for: Date,
    /// Whether the break came before that day.
    pub is_early: bool,
}

impl AdvanceNotice {
    /// None unless every finding was announced.
    pub(crate) fn of(timeline: &Timeline, from: Position, to: Position, findings: &[Finding]) -> Option<Self> {
        let announced_for = day_named_in(timeline, from, findings)?;
        let earlier = timeline.usable().rev().filter(|position| *position <= from);
        let first = earlier.take_while(|position| day_named_in(timeline, *position, findings).is_some()).last()?;
        let broke_on = day_of(timeline.entries[to].at);
        let days = (broke_on - timeline.day(first)).get_days().try_into().ok()?;
        Some(Self { days, announced_for, is_early: broke_on < announced_for })
    }

    pub fn in_words(&self) -> String {
        let early = if self.is_early { ", and came early" } else { "" };
        format!("announced {} ahead for {}{early}", counted(self.days as usize, "day"), self.announced_for)
    }
}

fn day_named_in(timeline: &Timeline, position: Position, findings: &[Finding]) -> Option<Date> {
    let contract = timeline.entries[position].tools.first_capture()?;
    let day_of_one = |finding: &Finding| {
        let tool = contract.tools().find(|tool| tool.name() == finding.tool)?;
        Removal::of_tool(tool).into_iter().find(|removal| removal.covers(finding)).map(|removal| removal.on)
    };
    findings.iter().map(day_of_one).collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Those of the newest usable observation, the nearest first.
pub(crate) fn announced_removals(timeline: &Timeline) -> Vec<Removal> {
    let newest = timeline.usable().next_back().and_then(|position| timeline.entries[position].tools.first_capture());
    let mut removals = newest.map(Removal::all_in).unwrap_or_default();
    removals.sort_by_key(|removal| removal.on);
    removals.truncate(MAX_REMOVALS);
    removals
}
