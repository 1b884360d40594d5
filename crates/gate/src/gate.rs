//! What locking and checking share: a folder's configuration and settings, as the user's options select them.

use std::path::PathBuf;
use std::sync::OnceLock;

use driftless_capture::Engine;
use driftless_clients::{Configuration, Entry, Places, Provider};
use driftless_contract::text::printable;
use driftless_diff::{Finding, Impact, rules};
use driftless_net::{Client, NetError};
use tokio::sync::Semaphore;

use crate::lockfile::label;
use crate::{Connector, GateError, INDEX_FILES, Locked, SETTINGS_FILE, Settings, UsageRecord};

/// Enough that waiting servers overlap, and few enough that processes and open files stay in bounds.
pub(crate) const MAX_SERVERS_AT_ONCE: usize = 64;
/// More would only share the same network and disk, and each would take longer.
const MAX_INSTALLS_AT_ONCE: usize = 3;

#[derive(Clone, Default)]
pub struct GateOptions {
    /// Client configurations that the user names, and so trusts. With none, every client's are read.
    pub config_files: Vec<PathBuf>,
    pub settings_file: Option<PathBuf>,
    /// Whether `proxy install` wrote these options into an entry. Then they do not vouch for settings that came later.
    pub are_from_an_entry: bool,
    /// The entries, and perhaps the settings file, that the user approves as they stand now.
    pub approved: Vec<String>,
    /// Whether commands are confined.
    pub is_sandboxed: bool,
    pub shows_stderr: bool,
    /// Whether reworded tools and warnings about them fail.
    pub is_strict: bool,
    /// Whether a configuration that disagrees with the lock fails.
    pub is_frozen: bool,
    /// Whether an endpoint is asked for the revision without sessions first.
    pub prefers_stateless: bool,
    /// Whether the engine's time limit is the user's choice, and so goes before a client's.
    pub has_chosen_timeout: bool,
    /// Whether the index is asked about each package, and a pinned release that crashes is tried in the sandbox.
    pub examines_packages: bool,
    /// Is told of work that takes long.
    pub tell: Option<fn(&str)>,
    pub fail_on: Option<Impact>,
    /// If there are any, they replace those of the settings.
    pub providers: Vec<Provider>,
    /// With it, only the breaks that a recorded call would meet count.
    pub usage: Option<UsageRecord>,
}

impl GateOptions {
    pub(crate) fn approved_entries(&self) -> impl Iterator<Item = &String> {
        self.approved.iter().filter(|name| *name != SETTINGS_FILE && !INDEX_FILES.contains(&name.as_str()))
    }
}

pub struct Gate<'e> {
    pub connector: Connector<'e>,
    pub settings: Settings,
    pub(crate) places: Places,
    pub(crate) configuration: Configuration,
    pub(crate) options: GateOptions,
    pub(crate) installs: Semaphore,
    http: OnceLock<Result<Client, NetError>>,
}

impl<'e> Gate<'e> {
    /// Reads the clients' files and the settings. Nothing runs yet.
    pub fn open(engine: &'e Engine, places: Places, options: GateOptions) -> Result<Self, GateError> {
        let configuration = Configuration::find(&places, &options.config_files)?;
        for name in options.approved_entries() {
            if !configuration.entries.iter().any(|entry| entry.is_named_by(name)) {
                return Err(GateError::Input(format!("--approve names `{name}`, which no configuration has")));
            }
        }
        Self::new(engine, places, configuration, options)
    }

    /// For a server that no client configures.
    pub fn without_clients(engine: &'e Engine, places: Places, options: GateOptions) -> Result<Self, GateError> {
        Self::new(engine, places, Configuration::default(), options)
    }

    /// For a proxy in front of this server, whose options may be those of its entry.
    pub fn for_proxy_of(mut self, locked: &Locked) -> Result<Self, GateError> {
        self.options.are_from_an_entry = self.entry_for(locked).is_some_and(|entry| entry.is_proxied);
        Self::new(self.connector.engine, self.places, self.configuration, self.options)
    }

    /// The same gate, with its files as they are now.
    pub fn reopen(&self) -> Result<Self, GateError> {
        Self::open(self.connector.engine, self.places.clone(), self.options.clone())
    }

    fn new(
        engine: &'e Engine,
        places: Places,
        configuration: Configuration,
        options: GateOptions,
    ) -> Result<Self, GateError> {
        let mut settings = Settings::read(&places, options.settings_file.as_deref())?;
        if options.are_from_an_entry {
            settings.is_trusted = settings.is_approved(&places);
        } else if configuration.is_only_named_project_files(&places) {
            // Whoever names the project's own configuration lets the project run commands already.
            settings.is_trusted = true;
        }
        settings.override_fail_on(options.fail_on);
        if !options.providers.is_empty() {
            settings.providers = Some(options.providers.clone());
        }
        let connector = Connector { engine, shows_stderr: options.shows_stderr };
        Ok(Self {
            connector,
            settings,
            places,
            configuration,
            options,
            installs: Semaphore::new(MAX_INSTALLS_AT_ONCE),
            http: OnceLock::new(),
        })
    }

    pub(crate) fn tell(&self, message: &str) {
        if let Some(tell) = self.options.tell {
            tell(&printable(message));
        }
    }

    /// What `--approve` takes for an entry, and for no other.
    pub(crate) fn label_of(&self, entry: &Entry) -> String {
        let all = self.configuration.entries.iter().map(|other| (other.client.id(), other.name.as_str()));
        label(entry.client.id(), &entry.name, all)
    }

    pub(crate) fn http(&self) -> Result<Client, NetError> {
        self.http.get_or_init(Client::open).clone()
    }

    /// The entry that a locked server stands for. A file that the user names may be another client's.
    pub(crate) fn entry_for(&self, locked: &Locked) -> Option<&Entry> {
        let entries = &self.configuration.entries;
        let own = entries.iter().find(|entry| locked.is_for(entry) && entry.is_personal() == locked.personal);
        own.or_else(|| entries.iter().find(|entry| entry.is_from_named_file && entry.name == locked.name))
    }

    /// The entry, if the client would use it in this folder.
    pub(crate) fn entry_in_force(&self, locked: &Locked) -> Result<&Entry, Box<Finding>> {
        let Some(entry) = self.entry_for(locked) else {
            let whose = if locked.personal { "your own" } else { "the project's" };
            let advice = "name its file with --config, or drop it with `driftless lock --update`";
            let message = format!("it is locked, but not in {whose} {} configuration; {advice}", locked.client);
            return Err(Box::new(Finding::about_server(&rules::ABSENT, message)));
        };
        if let Some(place) = &entry.disabled_by {
            let message = format!("it is locked, but turned off in {place}");
            return Err(Box::new(Finding::about_server(&rules::DISABLED, message)));
        }
        match shadowing(entry) {
            Some(finding) => Err(Box::new(finding)),
            None => Ok(entry),
        }
    }
}

/// None unless the client uses another entry in this one's place.
pub(crate) fn shadowing(entry: &Entry) -> Option<Finding> {
    let winner = entry.shadowed_by.as_ref()?;
    let message = format!("in this folder, {} uses the entry in {winner} instead", entry.client.id());
    Some(entry.finding(&rules::SHADOWED, &message))
}
