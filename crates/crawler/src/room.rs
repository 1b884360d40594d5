//! Bounds the memory that all visits take together, for the lists that they capture and for those that they load.
//!
//! A visit starts with a small allowance. One that exceeds it starts again with the next, when there is room for that.

use std::sync::Arc;
use std::time::Duration;

use driftless_capture::Allowance;
use driftless_store::MAX_HISTORY_WEIGHT;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A visit that waits keeps its slot, and the others need slots too.
const MAX_WAITING: usize = 32;
/// What any number may wait.
const BRIEF_WAIT: Duration = Duration::from_secs(3);

struct Size {
    bytes: usize,
    visits: Arc<Semaphore>,
}

impl Size {
    fn of(bytes: usize, visits: usize) -> Self {
        Self { bytes, visits: Arc::new(Semaphore::new(visits)) }
    }
}

pub(crate) struct Room {
    /// The smallest first.
    sizes: [Size; 3],
    waiting: Semaphore,
}

/// It is held until the visit is stored.
pub(crate) struct Reservation {
    size: usize,
    pub bytes: usize,
    pub is_the_largest: bool,
    permit: Option<OwnedSemaphorePermit>,
}

impl Room {
    pub fn for_new_lists() -> Self {
        Self::of(Size::of(8 << 20, 8), Size::of(Allowance::MAX_BYTES, 1))
    }

    pub fn for_histories() -> Self {
        Self::of(Size::of(16 << 20, 4), Size::of(MAX_HISTORY_WEIGHT, 1))
    }

    fn of(medium: Size, largest: Size) -> Self {
        Self {
            sizes: [Size::of(1 << 20, Semaphore::MAX_PERMITS), medium, largest],
            waiting: Semaphore::new(MAX_WAITING),
        }
    }

    pub async fn smallest(&self) -> Reservation {
        self.reserve(0).await
    }

    pub async fn largest(&self) -> Reservation {
        self.reserve(self.sizes.len() - 1).await
    }

    /// Gives up the smaller one before it waits. False when too many wait already, and no room comes soon.
    pub async fn enlarge(&self, reservation: &mut Reservation) -> bool {
        reservation.permit = None;
        let place = self.waiting.try_acquire();
        let max_wait = if place.is_ok() { Duration::MAX } else { BRIEF_WAIT };
        let Ok(larger) = tokio::time::timeout(max_wait, self.reserve(reservation.size + 1)).await else { return false };
        *reservation = larger;
        true
    }

    async fn reserve(&self, size: usize) -> Reservation {
        let Size { bytes, visits, .. } = &self.sizes[size];
        let is_the_largest = size + 1 == self.sizes.len();
        Reservation { size, bytes: *bytes, is_the_largest, permit: visits.clone().acquire_owned().await.ok() }
    }
}
