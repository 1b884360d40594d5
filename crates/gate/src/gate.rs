//! What locking and checking share.

use std::sync::OnceLock;

use driftless_capture::Engine;
use driftless_net::NetError;
use driftless_report::check::Problem;

use crate::{Configuration, Entry, Locked, Places, Settings};

pub struct Gate<'e> {
    pub engine: &'e Engine,
    pub places: Places,
    pub configuration: Configuration,
    pub settings: Settings,
    /// Whether commands are confined.
    pub is_sandboxed: bool,
    /// Whether reworded tools and warnings about them fail.
    pub is_strict: bool,
    pub shows_stderr: bool,
    /// Whether the index is asked which version to pin.
    pub looks_up_versions: bool,
    http: OnceLock<Result<driftless_net::Client, NetError>>,
}

impl<'e> Gate<'e> {
    pub fn new(engine: &'e Engine, places: Places, configuration: Configuration, settings: Settings) -> Self {
        let (is_sandboxed, is_strict, shows_stderr, looks_up_versions, http) = Default::default();
        Self { engine, places, configuration, settings, is_sandboxed, is_strict, shows_stderr, looks_up_versions, http }
    }

    pub fn http(&self) -> Result<driftless_net::Client, NetError> {
        self.http.get_or_init(driftless_net::Client::open).clone()
    }

    /// The entry that a locked server stands for. A file that the user names may be another client's.
    pub fn entry_for(&self, locked: &Locked) -> Option<&Entry> {
        let entries = || self.configuration.entries.iter();
        let own = entries().find(|entry| locked.is_for(entry) && entry.is_personal() == locked.personal);
        own.or_else(|| entries().find(|entry| entry.is_named && entry.name == locked.name))
    }

    /// The entry, if the client would use it in this folder.
    pub fn entry_in_force(&self, locked: &Locked) -> Result<&Entry, Problem> {
        let Some(entry) = self.entry_for(locked) else {
            let whose = if locked.personal { "your own" } else { "the project's" };
            let advice = "name its file with --config, or drop it with `driftless lock --update`";
            let message = format!("it is locked, but not in {whose} {} configuration; {advice}", locked.client);
            return Err(Problem::failure("absent", message));
        };
        match (&entry.disabled_by, &entry.shadowed_by) {
            (Some(place), _) => Err(Problem::failure("disabled", format!("it is locked, but turned off in {place}"))),
            (_, Some(place)) => Err(Problem::failure("shadowed", shadow_message(entry, place))),
            _ => Ok(entry),
        }
    }
}

pub(crate) fn shadow_message(entry: &Entry, winner: &str) -> String {
    format!("{}: in this folder, {} uses the entry in {winner} instead", entry.place, entry.client.id())
}

/// The name, with its client where two clients share it.
pub(crate) fn label<'a>(client: &str, name: &str, all: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut all = all;
    match all.any(|(other_client, other)| other == name && other_client != client) {
        true => format!("{client}:{name}"),
        false => name.to_owned(),
    }
}
