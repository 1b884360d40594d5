//! Keeps the shapes of the calls that pass, and adds them to the file.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use driftless_contract::Contract;
use driftless_gate::{Locked, UsageRecord};
use serde_json::Value;

use crate::{Log, locked};

pub(crate) struct Recorder {
    lockfile: PathBuf,
    unsaved: Mutex<UsageRecord>,
    has_warned: AtomicBool,
    log: Log,
}

impl Recorder {
    pub fn new(lockfile: PathBuf, log: Log) -> Self {
        Self { lockfile, unsaved: Mutex::default(), has_warned: false.into(), log }
    }

    pub fn note(&self, server: &Locked, listed: Option<&Contract>, params: &Value) {
        // A call that needed input from its client comes again with it.
        let is_repeated = params.get("inputResponses").is_some() || params.get("requestState").is_some();
        if let Some(tool) = params["name"].as_str().filter(|_| !is_repeated) {
            locked(&self.unsaved).add_call(server, listed, tool, &params["arguments"]);
        }
    }

    /// What cannot be saved now is kept for the next time.
    pub fn save(&self) {
        let calls = std::mem::take(&mut *locked(&self.unsaved));
        if calls.is_empty() {
            return;
        }
        if let Err(error) = calls.add_to_file(&self.lockfile) {
            locked(&self.unsaved).extend(&calls);
            if !self.has_warned.swap(true, Ordering::Relaxed) {
                (self.log)(&format!("warning: calls are not being saved: {error}"));
            }
        }
    }
}
