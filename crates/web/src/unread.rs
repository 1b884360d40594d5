//! Bounds the memory of the answers that clients have yet to read.

use std::sync::Arc;

use axum::body::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::{Problem, Result};

/// A socket's own buffer takes such an answer at once.
const FREE_BYTES: usize = 64 << 10;
const LARGE_BYTES: usize = 1 << 20;
/// For the large answers, and again for the others, so that stalled downloads leave room for ordinary ones.
const ROOM_BYTES: usize = 64 << 20;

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
        let room = match bytes.len() {
            ..FREE_BYTES => return Ok(bytes),
            FREE_BYTES..LARGE_BYTES => &self.ordinary,
            _ => &self.large,
        };
        let room = room.clone().try_acquire_many_owned(bytes.len().min(ROOM_BYTES) as u32);
        Ok(Bytes::from_owner(Counted { bytes, _room: room.map_err(|_| Problem::busy())? }))
    }

    /// For an export. There are few of those, so only a large part of one counts.
    pub async fn wait_for_room(&self, bytes: Bytes) -> Result<Bytes> {
        if bytes.len() < LARGE_BYTES {
            return Ok(bytes);
        }
        let room = self.large.clone().acquire_many_owned(bytes.len().min(ROOM_BYTES) as u32).await;
        Ok(Bytes::from_owner(Counted { bytes, _room: room.map_err(Problem::internal)? }))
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
