//! The sources that have asked for a pause. It holds for the whole process, since a host counts all its requests.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use driftless_net::{Response, requested_pause};

use crate::SourceError;

const MIN_PAUSE: Duration = Duration::from_secs(1);
/// A wrong header must not stop a crawl for days.
pub(crate) const MAX_PAUSE: Duration = Duration::from_secs(6 * 3600);
/// A request waits this long for a pause to end. A longer pause is an error.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(120);

static PAUSES: Mutex<BTreeMap<String, Pause>> = Mutex::new(BTreeMap::new());

struct Pause {
    ends_at: Instant,
    /// Whether other processes have been told.
    is_shared: bool,
}

fn current() -> MutexGuard<'static, BTreeMap<String, Pause>> {
    let mut pauses = PAUSES.lock().unwrap_or_else(PoisonError::into_inner);
    pauses.retain(|_, pause| pause.ends_at > Instant::now());
    pauses
}

fn extend(host: &str, wait: Duration, is_shared: bool) {
    let ends_at = Instant::now() + wait.min(MAX_PAUSE);
    let mut pauses = current();
    if pauses.get(host).is_none_or(|known| known.ends_at < ends_at) {
        pauses.insert(host.to_owned(), Pause { ends_at, is_shared });
    }
}

/// Takes on a pause that another process was asked for.
pub fn adopt(host: &str, wait: Duration) {
    extend(host, wait, true);
}

/// Leaves a host alone that has not asked for it.
pub fn begin(host: &str, wait: Duration) {
    extend(host, wait, false);
}

/// The pauses that this process was asked for since the last call, each with what is left of it.
pub fn take_unshared() -> Vec<(String, Duration)> {
    let mut unshared = Vec::new();
    for (host, pause) in current().iter_mut().filter(|(_, pause)| !pause.is_shared) {
        pause.is_shared = true;
        unshared.push((host.clone(), pause.ends_at.saturating_duration_since(Instant::now())));
    }
    unshared
}

/// An error if the answer asks for a pause, which then begins.
pub(crate) fn heed(host: &str, response: Response, at_most: Duration) -> Result<Response, SourceError> {
    let Some(asked) = requested_pause(&response) else { return Ok(response) };
    let wait = asked.clamp(MIN_PAUSE, at_most);
    extend(host, wait, false);
    Err(SourceError::Paused { host: host.to_owned(), wait })
}

/// Returns when the host may be asked, or fails if that is after the deadline.
pub(crate) async fn wait_for(host: &str, deadline: Instant) -> Result<(), SourceError> {
    loop {
        let ends_at = current().get(host).map(|pause| pause.ends_at);
        match ends_at {
            None => return Ok(()),
            Some(ends_at) if ends_at <= deadline => tokio::time::sleep_until(ends_at.into()).await,
            Some(ends_at) => {
                let wait = ends_at.saturating_duration_since(Instant::now());
                return Err(SourceError::Paused { host: host.to_owned(), wait });
            }
        }
    }
}
