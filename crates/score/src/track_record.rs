//! How many of the tools of some months ago still take their ordinary calls.

use driftless_diff::Impact;
use jiff::{SignedDuration, ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::is_by_start_of;
use crate::evidence::Kind;
use crate::evidence::pairing::Verdict;
use crate::timeline::{Position, Timeline};

/// In days before the date of the score.
pub const TRACK_RECORD_AGES: [u16; 3] = [90, 180, 365];

/// An endpoint that keeps failing is still visited weekly. An older visit says little of a day.
const MAX_AGE_OF_VISIT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The contract that was in force some days ago.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Survival {
    pub days: u16,
    /// For an endpoint, the time of the visit.
    pub version: String,
    /// Its steady tools.
    pub tools: usize,
    /// Those that still take their ordinary calls.
    pub surviving: usize,
}

/// The day at whose start the contract of that age was in force.
pub fn days_before(as_of: Date, days: u16) -> Date {
    as_of.saturating_sub(i32::from(days).days())
}

/// An age is left out if its contract is unknown, or cannot be compared with the newest.
pub(crate) fn track_record(timeline: &Timeline, kind: Kind, as_of: Date) -> Vec<Survival> {
    let mut record: Vec<Survival> = Vec::new();
    for days in TRACK_RECORD_AGES {
        let Some(contract) = contract_on(timeline, kind, days_before(as_of, days)) else { continue };
        let entry = &timeline.entries[contract];
        let survivals: Option<Vec<bool>> =
            entry.tools.steady.iter().map(|tool| survives(timeline, tool, contract)).collect();
        if let Some(survivals) = survivals {
            let surviving = survivals.iter().filter(|survives| **survives).count();
            record.push(Survival { days, version: entry.observation.label(), tools: survivals.len(), surviving });
        }
    }
    record
}

fn contract_on(timeline: &Timeline, kind: Kind, date: Date) -> Option<Position> {
    let known = timeline.entries.partition_point(|entry| is_by_start_of(date, entry.at));
    let contract = timeline.usable_before(known)?;
    let entry = &timeline.entries[contract];
    let is_in_force = match kind {
        Kind::Package => contract + 1 == known && entry.gap_after().is_none_or(|gap| !is_by_start_of(date, gap.from)),
        Kind::Hosted => {
            let next = timeline.usable().find(|&position| position > contract);
            let is_unchanged =
                |next: Position| timeline.entries[next].tools.first_capture() == entry.tools.first_capture();
            !is_by_start_of(date, entry.at + MAX_AGE_OF_VISIT) || next.is_some_and(is_unchanged)
        }
    };
    is_in_force.then_some(contract)
}

/// None when it may be broken, and nothing can show whether it is.
fn survives(timeline: &Timeline, tool: &str, contract: Position) -> Option<bool> {
    let mut breaks = timeline.breaks.iter().filter(|broken| broken.tool == tool && broken.to > contract);
    let shown_in = breaks.next().and_then(|broken| timeline.still_broken_in(tool, contract, broken.to));
    if shown_in.is_some_and(|newest| timeline.impact(tool, contract, newest).is_some_and(Impact::matters)) {
        return Some(false);
    }
    let newest = timeline.usable().next_back()?;
    let is_undecided = timeline.unproved.iter().any(|(suspected, verdict)| {
        suspected.tool == tool && suspected.to > contract && matches!(verdict, Verdict::CouldNotTell(_))
    });
    // When `latest` goes back, tools are lost with no break confirmed.
    let has_gone_back = timeline.entries[contract + 1..].iter().any(|entry| entry.goes_back);
    let looks_broken = timeline.impact(tool, contract, newest).is_some_and(Impact::matters);
    let may_be_broken = looks_broken && (is_undecided || has_gone_back);
    (!may_be_broken).then_some(true)
}
