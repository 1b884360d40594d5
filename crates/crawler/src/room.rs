//! Bounds the memory that all visits take together, for the lists that they capture and for those that they load.
//!
//! A visit starts with a small allowance. One that exceeds it starts again with the next, when there is room for that.

use std::sync::Arc;

use driftless_capture::Allowance;
use driftless_store::MAX_HISTORY_WEIGHT;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A visit that waits keeps its slot, and the others need slots too.
const MAX_WAITING: usize = 32;

struct Size {
    bytes: usize,
    visits: Arc<Semaphore>,
    /// Whether its holders are soon done, so that any number may wait for it.
    is_brief: bool,
}

impl Size {
    fn of(bytes: usize, visits: usize) -> Self {
        Self { bytes, visits: Arc::new(Semaphore::new(visits)), is_brief: false }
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
        Self::of(Size { is_brief: true, ..Size::of(16 << 20, 4) }, Size::of(MAX_HISTORY_WEIGHT, 1))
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

    /// Gives up the smaller one before it waits. False when too many wait already.
    pub async fn enlarge(&self, reservation: &mut Reservation) -> bool {
        let size = reservation.size + 1;
        let places = u32::from(!self.sizes[size].is_brief);
        let Ok(_place) = self.waiting.try_acquire_many(places) else { return false };
        reservation.permit = None;
        *reservation = self.reserve(size).await;
        true
    }

    async fn reserve(&self, size: usize) -> Reservation {
        let Size { bytes, visits, .. } = &self.sizes[size];
        let is_the_largest = size + 1 == self.sizes.len();
        Reservation { size, bytes: *bytes, is_the_largest, permit: visits.clone().acquire_owned().await.ok() }
    }
}
