//! Shares out the cores among installs and starts, so that no server times out because we starved it.

use tokio::sync::{Notify, Semaphore, SemaphorePermit};

pub(crate) struct Cores {
    free: Semaphore,
    released: Notify,
}

pub(crate) struct ReservedCore<'a> {
    permit: Option<SemaphorePermit<'a>>,
    released: &'a Notify,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self { free: Semaphore::new(count), released: Notify::new() }
    }

    /// In the order of asking.
    pub async fn reserve(&self) -> ReservedCore<'_> {
        ReservedCore { permit: self.free.acquire().await.ok(), released: &self.released }
    }

    /// Returns when a core is free that nobody has asked for. On a busy machine that may be never.
    pub async fn wait_for_a_spare(&self) {
        loop {
            let released = self.released.notified();
            if self.free.available_permits() > 0 {
                return;
            }
            released.await;
        }
    }
}

impl Drop for ReservedCore<'_> {
    fn drop(&mut self) {
        drop(self.permit.take());
        self.released.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_core_is_spare_only_when_nobody_waits_for_it() {
        let cores = Cores::new(1);
        let first = cores.reserve().now_or_never().unwrap();
        let (mut spare, mut second) = (pin!(cores.wait_for_a_spare()), pin!(cores.reserve()));
        assert!(spare.as_mut().now_or_never().is_none());
        assert!(second.as_mut().now_or_never().is_none());
        drop(first);
        assert!(spare.as_mut().now_or_never().is_none());
        drop(second.now_or_never().unwrap());
        assert!(spare.now_or_never().is_some());
    }
}
