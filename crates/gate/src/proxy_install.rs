//! Puts the proxy in front of locked servers in their clients' files, and takes it out.

use std::collections::BTreeMap;
use std::path::Path;

use driftless_clients::proxied::{with_proxy, without_proxy};
use driftless_clients::{Entry, FileError};
use serde::Serialize;

use crate::files::rewrite;
use crate::{ApprovalRequest, Gate, GateError, Lock, Locked};

const PROGRAM: &str = "driftless";
const DEFAULT_LOCK: &str = "driftless.lock";
/// A server of such a name is given with its client's.
const SUBCOMMANDS: [&str; 3] = ["install", "uninstall", "help"];

pub struct ProxyOptions<'a> {
    pub lockfile: &'a Path,
    pub enforces: bool,
    pub records: bool,
}

/// What was done to one entry.
#[derive(Serialize)]
pub struct EntryEdit {
    pub name: String,
    pub place: String,
    pub changed: bool,
    pub cautions: Vec<String>,
}

impl Gate<'_> {
    /// A failure changes no file.
    pub fn install_proxy(
        &self,
        lock: &Lock,
        names: &[String],
        options: &ProxyOptions,
    ) -> Result<Vec<EntryEdit>, GateError> {
        let mut edits = Vec::new();
        for locked in lock.chosen(names)? {
            let is_its_own =
                self.entry_for(locked).is_some_and(|entry| locked.is_for(entry) || entry.is_client_assumed);
            if names.is_empty() && (!is_its_own || self.entry_in_force(locked).is_err()) {
                continue;
            }
            let entry = self.entry_in_force(locked).map_err(|problem| GateError::Input(problem.message))?;
            // The proxy will be given the file by name, and so will trust it.
            self.approved_definition(entry).map_err(|problem| GateError::Input(problem.message))?;
            ApprovalRequest::for_entry(&self.places, &entry.without_empty_args())
                .iter()
                .try_for_each(ApprovalRequest::approve)?;
            self.keep_approvals(locked)?;
            edits.push((entry, Some(self.proxy_words(entry, locked, options)?)));
        }
        if edits.is_empty() {
            return Err(GateError::Input(
                "no locked server is configured here; name a client's file with --config".into(),
            ));
        }
        self.edit_entries(&edits)
    }

    /// What this run trusts of the settings, the proxy may use as it stands now.
    fn keep_approvals(&self, locked: &Locked) -> Result<(), GateError> {
        let of_alerts = self.settings.approval_request(&self.places).filter(|_| self.settings.is_trusted);
        let adapters = &self.settings.of(&locked.name).adapters;
        let are_trusted = !adapters.is_empty() && self.unapproved_adapters(&locked.name).is_none();
        let of_adapters = are_trusted.then(|| self.request_for_adapters(&locked.name, adapters));
        Ok(of_alerts.iter().chain(&of_adapters).try_for_each(ApprovalRequest::approve)?)
    }

    /// What the user may not expect of an entry with these words.
    fn cautions(&self, entry: &Entry, words: &[String]) -> Vec<String> {
        let has_a_full_path = words.iter().any(|word| Path::new(word).is_absolute());
        let is_shared = entry.is_shared_with_the_project(&self.places);
        let cautions = [
            (entry.is_personal(), "The entry is your own, so every project that uses it now has this project's lock."),
            (is_shared && has_a_full_path, "The entry now names a path of this machine, which teammates may not have."),
            (
                !self.settings.is_trusted,
                "The settings are not approved, so no alert is sent; see --approve driftless.toml.",
            ),
        ];
        cautions.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned()).collect()
    }

    /// It needs no lock.
    pub fn uninstall_proxy(&self, names: &[String]) -> Result<Vec<EntryEdit>, GateError> {
        let entries = &self.configuration.entries;
        if let Some(name) = names.iter().find(|name| !entries.iter().any(|entry| entry.is_named_by(name))) {
            return Err(GateError::Input(format!("no configuration has a server `{name}`")));
        }
        let is_chosen = |entry: &&Entry| match names {
            [] => entry.is_proxied,
            _ => names.iter().any(|name| entry.is_named_by(name)),
        };
        self.edit_entries(&Vec::from_iter(entries.iter().filter(is_chosen).map(|entry| (entry, None))))
    }

    /// Each entry comes with the words of its proxy, or with none to be without.
    fn edit_entries(&self, edits: &[(&Entry, Option<Vec<String>>)]) -> Result<Vec<EntryEdit>, GateError> {
        let mut changed_files = BTreeMap::<&Path, Vec<u8>>::new();
        let mut done = Vec::new();
        for (entry, words) in edits {
            let before = match changed_files.get(entry.file.as_path()) {
                Some(bytes) => bytes.clone(),
                None => std::fs::read(&entry.file).map_err(|error| FileError::new(&entry.file, error))?,
            };
            let after = match words {
                Some(words) => with_proxy(entry, &before, words)?,
                None => without_proxy(entry, &before)?,
            };
            let changed = after != before;
            if changed {
                changed_files.insert(&entry.file, after);
            }
            let cautions = words.iter().flat_map(|words| self.cautions(entry, words)).collect();
            done.push(EntryEdit { name: self.label_of(entry), place: entry.place.clone(), changed, cautions });
        }
        changed_files.iter().try_for_each(|(path, bytes)| rewrite(path, bytes))?;
        Ok(done)
    }

    fn proxy_words(&self, entry: &Entry, locked: &Locked, options: &ProxyOptions) -> Result<Vec<String>, GateError> {
        let is_misread = SUBCOMMANDS.contains(&locked.name.as_str()) || locked.name.starts_with('-');
        let name = if is_misread { format!("{}:{}", locked.client, locked.name) } else { locked.name.clone() };
        let in_the_project = |path: &Path| path.strip_prefix(&self.places.folder).unwrap_or(path).display().to_string();
        let valued = [
            ("--project", entry.project_argument(&self.places)),
            ("--config", Some(in_the_project(&entry.file))),
            ("--lockfile", Some(in_the_project(options.lockfile)).filter(|path| path != DEFAULT_LOCK)),
            ("--settings", self.options.settings_file.as_deref().map(in_the_project)),
        ];
        let mut words = vec![self.own_program(entry)?, "proxy".to_owned(), name];
        words.extend(valued.into_iter().filter_map(|(option, value)| Some([option.to_owned(), value?])).flatten());
        words.extend(options.enforces.then(|| "--enforce".to_owned()));
        words.extend(options.records.then(|| "--record".to_owned()));
        Ok(words)
    }

    /// A shared file gets the bare name, if that finds this program. A desktop client has a `PATH` of its own.
    fn own_program(&self, entry: &Entry) -> Result<String, GateError> {
        let own =
            std::env::current_exe().map_err(|error| GateError::Input(format!("cannot find this program: {error}")))?;
        let on_the_path = which::which(PROGRAM).ok().filter(|found| found.canonicalize().is_ok_and(|real| real == own));
        Ok(match on_the_path {
            Some(_) if entry.is_shared_with_the_project(&self.places) => PROGRAM.to_owned(),
            found => found.unwrap_or(own).display().to_string(),
        })
    }
}
