//! Keeps an index's documents for the installs of one scan. They are stale soon after.

use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;

/// Versions or files, summed over all documents.
const MAX_ENTRIES: u64 = 60_000;
const TIME_TO_LIVE: Duration = Duration::from_secs(300);

pub(crate) fn document_cache<T: Send + Sync + 'static>(count_entries: fn(&T) -> usize) -> Cache<String, Arc<T>> {
    Cache::builder()
        .weigher(move |_, document: &Arc<T>| u32::try_from(count_entries(document) + 1).unwrap_or(u32::MAX))
        .max_capacity(MAX_ENTRIES)
        .time_to_live(TIME_TO_LIVE)
        .build()
}
