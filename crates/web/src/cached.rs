//! Keeps a value that is costly to make, for a time in proportion to its cost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

/// A small database is always seen fresh, and a large one spends a hundredth of its time on this.
const KEPT_PER_COST: u32 = 100;
const LONGEST: Duration = Duration::from_secs(60);

pub struct Cached<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Cached<T> {
    pub async fn get<E>(&self, make: impl Future<Output = Result<T, E>>) -> Result<Arc<T>, E> {
        let mut kept = self.0.lock().await;
        let started = Instant::now();
        if let Some((_, value)) = kept.as_ref().filter(|(until, _)| started < *until) {
            return Ok(value.clone());
        }
        let value = Arc::new(make.await?);
        *kept = Some((Instant::now() + (started.elapsed() * KEPT_PER_COST).min(LONGEST), value.clone()));
        Ok(value)
    }
}
