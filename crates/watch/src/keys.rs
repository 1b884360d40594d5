//! What a watcher's history is kept under.

use std::path::Path;

use driftless_contract::text::printable;
use driftless_gate::Locked;
use driftless_store::{WatchKey, WatcherId};

use crate::WatchError;

/// A watcher is known by the path of its file. `role` names that file in an error.
pub(crate) fn watcher_of(file: &Path, role: &str) -> Result<WatcherId, WatchError> {
    let path = file.canonicalize().map_err(|error| WatchError::Input(format!("cannot find the {role}: {error}")))?;
    Ok(WatcherId(path.display().to_string()))
}

pub(crate) fn key_of(watcher: &WatcherId, locked: &Locked) -> WatchKey {
    WatchKey { watcher: watcher.clone(), server: printable(&format!("{}:{}", locked.client, locked.name)) }
}
