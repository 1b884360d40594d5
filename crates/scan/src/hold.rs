//! A public endpoint's break is held until it has lasted six hours, whoever saw it first.

use driftless_capture::Observed;
use driftless_score::{CONFIRMING_CAPTURES, MIN_CAPTURES};
use driftless_store::{HeldVisit, Record, Standing};
use jiff::{SignedDuration, Timestamp};

use crate::confirmation::mark_unconfirmed;

/// Before each confirming capture. An outage shorter than their sum is never called a break.
const CONFIRMING_GAPS: [SignedDuration; CONFIRMING_CAPTURES] =
    [SignedDuration::from_hours(1), SignedDuration::from_hours(2), SignedDuration::from_hours(3)];
const MAX_CONFIRMATION_TIME: SignedDuration = SignedDuration::from_hours(24);
const SAME_OUTAGE_WITHIN: SignedDuration = SignedDuration::from_hours(12);

pub fn take_held(records: &mut Vec<Record>) -> Option<Record> {
    let position = records.iter().position(|record| record.standing == Standing::Held)?;
    Some(records.remove(position))
}

fn confirmations(held: &Record) -> usize {
    held.observation.captures.len().saturating_sub(MIN_CAPTURES)
}

pub fn next_confirmation(held: &Record) -> Timestamp {
    let last_captured_at = held.observation.captured_at.unwrap_or_default().max(held.observation.at);
    next_confirmation_of(&HeldVisit { last_captured_at, captures: held.observation.captures.len() })
}

pub fn next_confirmation_of(held: &HeldVisit) -> Timestamp {
    let gap = CONFIRMING_GAPS.get(held.captures.saturating_sub(MIN_CAPTURES));
    held.last_captured_at + gap.copied().unwrap_or_default()
}

/// Adds one capture. The record is held until it has all that it needs, or until time is up.
pub fn add_confirmation(mut held: Record, observed: Observed, now: Timestamp) -> Record {
    held.observation.captured_at = Some(now);
    held.observation.add_captures(observed.captures.into_iter().take(1).collect(), None);
    match observed.failure {
        Some(failure) if now.duration_since(held.observation.at) >= MAX_CONFIRMATION_TIME => {
            mark_unconfirmed(&mut held, failure)
        }
        _ if confirmations(&held) < CONFIRMING_CAPTURES => return held,
        _ => {}
    }
    Record { standing: Standing::Counts, ..held }
}

/// A visit that someone asked for is then not stored. Otherwise three during one outage would take the score away.
pub fn repeats_an_outage(earlier: &[Record], observed: &Observed, now: Timestamp) -> bool {
    let Some(Record { observation: last, .. }) = earlier.last() else { return false };
    observed.failure.is_some() && last.failure.is_some() && now.duration_since(last.at) < SAME_OUTAGE_WITHIN
}
