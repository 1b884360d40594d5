//! Finds each break between the observations.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use driftless_diff::Impact;
use jiff::{Timestamp, civil::Date};

use crate::calendar::{day_of, window_start};
use crate::evidence::order::{InForce, in_order};
use crate::evidence::pairing::{ConfirmationOutcome, Pairing, Verdict};
use crate::evidence::{Gap, Observation};
use crate::steady::Steadiness;

/// How many earlier releases are tried in place of one that cannot be compared.
const MAX_STAND_INS: usize = 3;

/// An index into [`Timeline::entries`].
pub(crate) type Position = usize;

pub(crate) struct Entry<'a> {
    pub observation: &'a Observation,
    /// When it came into force.
    pub at: Timestamp,
    day: Date,
    /// Visits in a row that found the same share it.
    pub tools: Rc<Steadiness<'a>>,
    is_return: bool,
    pub goes_back: bool,
}

impl Entry<'_> {
    pub fn gap_after(&self) -> Option<Gap> {
        self.observation.gap_after.filter(|_| !self.is_return)
    }

    /// Whether the tools of this release, or of one that directly follows it, are unknown.
    pub fn hides_a_release(&self) -> bool {
        let is_unusable_release = self.observation.version.is_some() && !self.tools.is_usable();
        is_unusable_release || self.gap_after().is_some()
    }
}

/// A tool that was last steady at `from`, and looks broken at `to`.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Break<'a> {
    pub tool: &'a str,
    pub from: Position,
    pub to: Position,
}

pub(crate) struct Timeline<'a> {
    /// Oldest first.
    pub entries: Vec<Entry<'a>>,
    /// Those that stand.
    pub breaks: Vec<Break<'a>>,
    /// Those that do not, each with the reason.
    pub unproved: Vec<(Break<'a>, Verdict)>,
    /// Many days ask for the same ones, and comparing schemas is the costly part.
    verdicts: RefCell<HashMap<Break<'a>, Option<Verdict>>>,
}

impl<'a> Timeline<'a> {
    /// Leaves out the observations made after the day `as_of`.
    pub fn until(observations: impl IntoIterator<Item = &'a Observation>, as_of: Date) -> Self {
        let known = in_order(observations).into_iter().filter(|one| day_of(one.from) <= as_of);
        let mut entries: Vec<Entry> = Vec::new();
        for InForce { observation, from, is_return, goes_back } in known {
            let repeated = entries.last().filter(|last| observation.repeats(last.observation));
            let tools = repeated.map_or_else(|| Rc::new(observation.steadiness()), |last| last.tools.clone());
            entries.push(Entry { observation, at: from, day: day_of(from), tools, is_return, goes_back });
        }
        let mut timeline = Self { entries, breaks: Vec::new(), unproved: Vec::new(), verdicts: RefCell::default() };
        timeline.find_breaks();
        timeline
    }

    /// Drops all that was observed after a day. A break depends only on what came before it, so the rest still holds.
    pub fn truncate_after(&mut self, date: Date) {
        let kept = self.entries.partition_point(|entry| entry.day <= date);
        self.entries.truncate(kept);
        self.breaks.retain(|broken| broken.to < kept);
        self.unproved.retain(|(unproved, _)| unproved.to < kept);
    }

    /// The positions of the usable observations, oldest first.
    pub fn usable(&self) -> impl DoubleEndedIterator<Item = Position> {
        (0..self.entries.len()).filter(move |&position| self.entries[position].tools.is_usable())
    }

    /// The newest usable observation before a position.
    pub fn usable_before(&self, end: Position) -> Option<Position> {
        self.entries[..end].iter().rposition(|entry| entry.tools.is_usable())
    }

    pub fn lacks_heavy_lists(&self) -> bool {
        self.entries.iter().any(|entry| entry.observation.is_too_heavy())
    }

    pub fn entries_on(&self, date: Date) -> &[Entry<'a>] {
        let from_then = &self.entries[self.entries.partition_point(|entry| entry.day < date)..];
        &from_then[..from_then.partition_point(|entry| entry.day == date)]
    }

    pub fn day(&self, position: Position) -> Date {
        self.entries[position].day
    }

    pub fn pairing(&self, from: Position, to: Position) -> Result<Pairing<'a>, String> {
        Pairing::of(self.entries[from].observation, self.entries[to].observation)
    }

    /// None when the tool does not even look broken.
    pub fn verdict(&self, tool: &str, from: Position, to: Position) -> Option<Verdict> {
        let (old, new) = (&self.entries[from].tools, &self.entries[to].tools);
        if Rc::ptr_eq(old, new) {
            return None;
        }
        let tool = *old.steady.get(tool)?;
        let mut verdicts = self.verdicts.borrow_mut();
        verdicts.entry(Break { tool, from, to }).or_insert_with(|| self.new_verdict(tool, from, to)).clone()
    }

    fn new_verdict(&self, tool: &str, from: Position, to: Position) -> Option<Verdict> {
        let (old, new) = (&self.entries[from], &self.entries[to]);
        if !old.tools.is_broken_in(tool, &new.tools) {
            let verdict = self.may_be_hidden(tool, from, to).then(|| Verdict::of(tool, &self.pairing(from, to)));
            return verdict.filter(|verdict| !matches!(verdict, Verdict::NotReproduced));
        }
        let has_only_main_sets = old.observation.conditions.is_empty() && new.observation.conditions.is_empty();
        if has_only_main_sets && new.observation.confirmations.is_empty() {
            return Some(Verdict::Broken);
        }
        Some(Verdict::of(tool, &self.pairing(from, to)))
    }

    fn may_be_hidden(&self, tool: &str, from: Position, to: Position) -> bool {
        let (old, new) = (&self.entries[from], &self.entries[to]);
        old.tools.steady.contains(tool) && new.observation.may_hide_tools_of(old.observation)
    }

    /// For a tool that broke at `broke_at`: the newest observation that can tell, if it is broken from `from` to that.
    pub fn still_broken_in(&self, tool: &str, from: Position, broke_at: Position) -> Option<Position> {
        for later in self.usable().rev().take_while(|&later| later >= broke_at) {
            match self.verdict(tool, from, later) {
                Some(Verdict::Broken) => return Some(later),
                None | Some(Verdict::NotReproduced) => return None,
                Some(Verdict::CouldNotTell(_)) => {}
            }
        }
        // It looks broken in each, and the break itself was proved.
        Some(broke_at)
    }

    /// None when the tool does not look broken.
    pub fn impact(&self, tool: &str, from: Position, to: Position) -> Option<Impact> {
        if !self.may_be_hidden(tool, from, to) {
            return self.entries[from].tools.impact_in(tool, &self.entries[to].tools);
        }
        match self.pairing(from, to) {
            Ok(pairing) => pairing.old.tools.impact_in(tool, &pairing.new.tools),
            // Nothing shows that it is still listed.
            Err(_) => Some(Impact::EveryCall),
        }
    }

    /// Compares each tool with the last observation in which it was steady.
    fn find_breaks(&mut self) {
        let mut last_steady: BTreeMap<&str, Position> = BTreeMap::new();
        for to in self.usable().collect::<Vec<_>>() {
            last_steady.retain(|&tool, &mut from| self.compare(Break { tool, from, to }));
            for proved in self.proved_and_unrecorded(to) {
                last_steady.remove(proved.tool);
                self.breaks.push(proved);
            }
            for &tool in &self.entries[to].tools.steady {
                last_steady.insert(tool, to);
            }
        }
    }

    /// Returns whether the tool is still to be compared with `from`.
    fn compare(&mut self, suspected: Break<'a>) -> bool {
        let Break { tool, from, to } = suspected;
        let new = &self.entries[to];
        let was_examined = new.observation.confirmation_against(self.entries[from].observation).is_some();
        // Going back to an earlier release withdraws what came after it, which is no new break.
        if new.goes_back && !was_examined {
            return false;
        }
        // A tool that has been in doubt for so long did not break now.
        let first_doubt = self.unproved.iter().find(|(doubt, _)| doubt.tool == tool && doubt.from == from);
        if first_doubt.is_some_and(|(doubt, _)| self.day(doubt.to) < window_start(self.day(to))) {
            return false;
        }
        match self.verdict(tool, from, to) {
            None => true,
            Some(Verdict::Broken) => {
                self.breaks.push(suspected);
                false
            }
            Some(verdict) => {
                let stays_open = was_examined && matches!(verdict, Verdict::CouldNotTell(_));
                if stays_open && let Some(from) = self.earlier_that_shows(&suspected) {
                    self.breaks.push(Break { from, ..suspected });
                    return false;
                }
                self.unproved.push((suspected, verdict));
                stays_open
            }
        }
    }

    /// A release before `from` can stand in for it, if the tool has not changed since.
    fn earlier_that_shows(&self, &Break { tool, from, to }: &Break) -> Option<Position> {
        let earlier = self.usable().rev().filter(|&position| position < from).take(MAX_STAND_INS);
        let mut unchanged = earlier.take_while(|&position| {
            self.entries[position].tools.steady.contains(tool) && self.verdict(tool, position, from).is_none()
        });
        unchanged.find(|&position| matches!(self.verdict(tool, position, to), Some(Verdict::Broken)))
    }

    /// A confirmed break stays, even if a release between its two is captured later and cannot be judged.
    fn proved_and_unrecorded(&self, to: Position) -> Vec<Break<'a>> {
        let new = &self.entries[to];
        let mut proved: Vec<Break> = Vec::new();
        if new.is_return || new.observation.confirmations.is_empty() {
            return proved;
        }
        for from in self.usable().rev().filter(|&from| from < to) {
            let outcome = new.observation.confirmation_against(self.entries[from].observation);
            if !matches!(outcome, Some(ConfirmationOutcome::Compared { .. })) {
                continue;
            }
            for &tool in &self.entries[from].tools.steady {
                let is_recorded = self.breaks.iter().chain(&proved).any(|known| known.tool == tool && known.to > from);
                if !is_recorded && matches!(self.verdict(tool, from, to), Some(Verdict::Broken)) {
                    proved.push(Break { tool, from, to });
                }
            }
        }
        proved
    }
}
