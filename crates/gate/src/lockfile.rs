//! `driftless.lock`. Every later version must open what this one writes.
//!
//! A reader passes over keys that it does not know, so a key can be added freely. `lock_version` rises only when an
//! older reader would misjudge the file. The lock holds no argument, variable, header, path or time.

use std::path::Path;

use driftless_clients::{Entry, FileError, TextFile, is_named_by};
use driftless_contract::text::printable_lines;
use driftless_contract::{Contract, Hash, Surface, Tool, canonical_json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::GateError;
use crate::files::write_shared;

const VERSION: u64 = 1;

#[derive(Debug, Clone, Default)]
pub struct Lock {
    pub servers: Vec<Locked>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Locked {
    pub name: String,
    pub client: String,
    /// Whether it comes from the user's own files and not from the project's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub personal: bool,
    /// A package target, the origin of a URL, or `cmd:` and the name of a program.
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// The name under which we introduced ourselves. Without one it was driftless, and what is particular to the
    /// client only warns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presented_as: Option<String>,
    /// Tools that varied between runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsteady: Vec<String>,
    #[serde(skip)]
    pub contract: Contract,
    #[serde(skip)]
    pub surface: Surface,
}

#[derive(Serialize, Deserialize)]
struct StoredServer {
    #[serde(flatten)]
    head: Locked,
    hash: Hash,
    tools: Vec<StoredTool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    surface_hash: Option<Hash>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    surface: Option<Value>,
}

#[derive(Serialize, Deserialize)]
struct StoredTool {
    name: Option<String>,
    hash: Hash,
    definition: Value,
}

impl Locked {
    pub fn is_for(&self, entry: &Entry) -> bool {
        self.name == entry.name && self.client == entry.client.id()
    }

    /// Whether it was started, and is judged, as its client would.
    pub(crate) fn follows_its_client(&self) -> bool {
        self.presented_as.is_some()
    }

    pub fn is_named_by(&self, given: &str) -> bool {
        is_named_by(&self.client, &self.name, given)
    }

    fn stored(&self) -> Result<StoredServer, serde_json::Error> {
        let tool = |json: &Value| {
            let name = Tool::new(json).map(|tool| tool.name().to_owned());
            Ok(StoredTool { name, hash: Hash::of_json(json), definition: serde_json::from_str(&canonical_json(json))? })
        };
        let mut tools = self.contract.values().map(tool).collect::<Result<Vec<_>, serde_json::Error>>()?;
        tools.sort_by(|one, other| (&one.name, &one.hash).cmp(&(&other.name, &other.hash)));
        let recorded = Some(&self.surface).filter(|surface| surface.is_recorded());
        let surface = recorded.map(|surface| serde_json::from_str(&canonical_json(&json!(surface.sorted()))));
        Ok(StoredServer {
            head: self.clone(),
            hash: self.contract.hash().clone(),
            tools,
            surface_hash: recorded.map(Surface::hash),
            surface: surface.transpose()?,
        })
    }

    /// Whether the lock would hold the same for both.
    pub(crate) fn records_the_same_as(&self, other: &Self) -> bool {
        self.surface.hash() == other.surface.hash() && *self == Self { surface: self.surface.clone(), ..other.clone() }
    }
}

/// The name, with its client where two clients share it. `all` holds each server's client and name.
pub(crate) fn label<'a>(client: &str, name: &str, mut all: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let is_shared = all.any(|(other_client, other_name)| other_name == name && other_client != client);
    if is_shared { format!("{client}:{name}") } else { name.to_owned() }
}

impl Lock {
    pub fn label(&self, locked: &Locked) -> String {
        let all = self.servers.iter().map(|other| (other.client.as_str(), other.name.as_str()));
        label(&locked.client, &locked.name, all)
    }

    /// The servers that the user names, or all of them. Every name must be in the lock.
    pub fn chosen(&self, names: &[String]) -> Result<Vec<&Locked>, GateError> {
        for name in names {
            if !self.servers.iter().any(|locked| locked.is_named_by(name)) {
                return Err(GateError::Input(format!("the lock has no server `{name}`")));
            }
        }
        Ok(self.matching(names))
    }

    /// As `chosen`, but a name that is not in the lock is passed over.
    pub fn matching(&self, names: &[String]) -> Vec<&Locked> {
        let is_chosen = |locked: &&Locked| names.is_empty() || names.iter().any(|name| locked.is_named_by(name));
        self.servers.iter().filter(is_chosen).collect()
    }

    pub fn require(path: &Path) -> Result<Self, GateError> {
        let missing = || GateError::Input(format!("there is no {}; make one with `driftless lock`", path.display()));
        Self::read(path, false)?.ok_or_else(missing)
    }

    /// None when there is no such file. Only a lock that is about to be replaced may have hashes that do not match.
    pub fn read(path: &Path, may_be_edited: bool) -> Result<Option<Self>, FileError> {
        TextFile::read(path)?.map(|file| Self::parse(&file, may_be_edited)).transpose()
    }

    fn parse(file: &TextFile, may_be_edited: bool) -> Result<Self, FileError> {
        let mut json = file.json()?;
        match json["lock_version"].as_f64() {
            Some(version) if version > VERSION as f64 => {
                return Err(file.error(format!("it has format {version}, from a newer driftless; upgrade to read it")));
            }
            Some(_) => {}
            None => return Err(file.error("it is not a driftless lock: it has no number as its `lock_version`")),
        }
        let Value::Array(servers) = json["servers"].take() else {
            return Err(file.error("it has no list of `servers`"));
        };
        let mut lock = Self::default();
        for server in servers {
            let name = server["name"].as_str().unwrap_or_default().to_owned();
            let damaged = |why: String| file.error(format!("line {}: {why}", file.line_of(&["servers", &name])));
            let StoredServer { head, hash, tools, surface_hash, surface } =
                serde_json::from_value(server).map_err(|error| damaged(error.to_string()))?;
            let contract = Contract::new(tools.into_iter().map(|tool| tool.definition).collect());
            let surface = surface.map(serde_json::from_value::<Surface>).transpose();
            let surface = surface.map_err(|error| damaged(error.to_string()))?;
            let advice = "restore the file, or run `driftless lock --update`";
            if *contract.hash() != hash && !may_be_edited {
                return Err(damaged(format!("the tools of `{name}` do not match their hash; {advice}")));
            }
            if surface.as_ref().map(Surface::hash) != surface_hash && !may_be_edited {
                return Err(damaged(format!("the surface of `{name}` does not match its hash; {advice}")));
            }
            if lock.servers.iter().any(|other| (&other.name, &other.client) == (&head.name, &head.client)) {
                return Err(damaged(format!("`{name}` is locked twice; keep one")));
            }
            lock.servers.push(Locked { contract, surface: surface.unwrap_or_default(), ..head });
        }
        Ok(lock)
    }

    /// Invisible characters are spelt out, so that a reviewer sees them.
    pub fn text(&self) -> Result<String, serde_json::Error> {
        let mut servers = self.servers.iter().map(Locked::stored).collect::<Result<Vec<_>, _>>()?;
        servers.sort_by(|one, other| (&one.head.name, &one.head.client).cmp(&(&other.head.name, &other.head.client)));
        let json = json!({"lock_version": VERSION, "servers": servers});
        Ok(printable_lines(&format!("{json:#}")) + "\n")
    }

    /// Writes nothing that could not be read back.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let text = self.text().map_err(|error| FileError::new(path, error))?;
        let file = TextFile { path: path.to_owned(), text };
        Self::parse(&file, false)?;
        write_shared(path, &file.text)
    }
}
