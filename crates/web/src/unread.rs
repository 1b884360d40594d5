//! Bounds the memory of the answers that clients have yet to read.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::{Problem, Result};

/// A socket's own buffer takes such an answer at once.
const FREE_BYTES: usize = 64 << 10;
const LARGE_BYTES: usize = 1 << 20;
/// For the large answers, and again for the others, so that stalled downloads leave room for ordinary ones.
const ROOM_BYTES: usize = 64 << 20;
const TRIES_FOR_ROOM: usize = 1200;
const WAIT_BETWEEN_TRIES: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Unread {
    ordinary: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

struct Counted {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for Unread {
    fn default() -> Self {
        Self { ordinary: Arc::new(Semaphore::new(ROOM_BYTES)), large: Arc::new(Semaphore::new(ROOM_BYTES)) }
    }
}

impl Unread {
    /// The same bytes, which count until the last of them is sent or their client is dropped.
    pub fn admit(&self, bytes: Bytes) -> Result<Bytes> {
        Ok(match self.room_for(bytes.len())? {
            Some(room) => Bytes::from_owner(Counted { bytes, _room: room }),
            None => bytes,
        })
    }

    /// None when so few bytes need none.
    pub fn room_for(&self, bytes: usize) -> Result<Option<OwnedSemaphorePermit>> {
        let room = match bytes {
            ..FREE_BYTES => return Ok(None),
            FREE_BYTES..LARGE_BYTES => &self.ordinary,
            _ => &self.large,
        };
        room.clone().try_acquire_many_owned(bytes.min(ROOM_BYTES) as u32).map(Some).map_err(|_| Problem::busy())
    }

    /// For a part of an export. There are few of those, so only a large one counts.
    pub async fn wait_for_room(&self, bytes: usize) -> Result<Option<OwnedSemaphorePermit>> {
        if bytes < LARGE_BYTES {
            return Ok(None);
        }
        // In the semaphore's own queue, it would be given all the room that comes free.
        for _ in 0..TRIES_FOR_ROOM {
            if let Ok(room) = self.room_for(bytes) {
                return Ok(room);
            }
            tokio::time::sleep(WAIT_BETWEEN_TRIES).await;
        }
        Err(Problem::busy())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_answers_take_no_room_from_ordinary_ones_and_give_theirs_back() {
        let (unread, large) = (Unread::default(), Bytes::from(vec![0; ROOM_BYTES / 2 + 1]));
        let held = unread.admit(large.clone()).unwrap().slice(..1);
        assert_eq!(unread.admit(large.clone()).unwrap_err().status, 503);
        assert!(unread.admit(large.slice(..FREE_BYTES)).is_ok());
        drop(held);
        assert!(unread.admit(large).is_ok());
    }
}
