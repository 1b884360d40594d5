//! Keeps a value that is costly to make, for a time in proportion to its cost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

/// A small database is always seen fresh, and a large one spends a hundredth of its time on this.
const LIFETIME_PER_COST: u32 = 100;
const MAX_LIFETIME: Duration = Duration::from_secs(60);

pub struct Cached<T>(Mutex<Option<Entry<T>>>);

struct Entry<T> {
    value: Arc<T>,
    expires_at: Instant,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Cached<T> {
    pub async fn get<E>(&self, make: impl Future<Output = Result<T, E>>) -> Result<Arc<T>, E> {
        let mut cached = self.0.lock().await;
        let started = Instant::now();
        if let Some(entry) = cached.as_ref()
            && started < entry.expires_at
        {
            return Ok(entry.value.clone());
        }
        let value = Arc::new(make.await?);
        let lifetime = (started.elapsed() * LIFETIME_PER_COST).min(MAX_LIFETIME);
        *cached = Some(Entry { value: value.clone(), expires_at: Instant::now() + lifetime });
        Ok(value)
    }
}
