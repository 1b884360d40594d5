//! The time that dates observations and drives the schedule.

use driftless_score::day_of;
use jiff::{SignedDuration, Timestamp, civil::Date};

#[derive(Debug, Clone, Copy, Default)]
pub struct Clock {
    ahead: SignedDuration,
}

impl Clock {
    /// A clock that reads `start` now, and runs on from there.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { ahead: start.duration_since(Timestamp::now()) }
    }

    /// Whether it is the machine's own, and has not been moved.
    pub fn is_the_machines(self) -> bool {
        self.ahead.is_zero()
    }

    pub fn now(self) -> Timestamp {
        as_stored(Timestamp::now() + self.ahead)
    }

    pub fn today(self) -> Date {
        day_of(self.now())
    }
}

/// The store keeps milliseconds. Cutting first makes a score the same before and after it is stored.
pub(crate) fn as_stored(at: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(at.as_millisecond()).unwrap_or(at)
}

/// `now`, unless the clock is behind `last`. Visits are named to the second, so the step is one second.
pub(crate) fn after(last: Option<Timestamp>, now: Timestamp) -> Timestamp {
    match last {
        Some(last) if last >= now => last + SignedDuration::from_secs(1),
        _ => now,
    }
}
