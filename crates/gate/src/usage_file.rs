//! `driftless.usage`, beside the lock: the shapes of a team's calls. Every later version must open what this one writes.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use driftless_clients::{FileError, TextFile};
use driftless_contract::Contract;
use driftless_contract::text::printable;
use driftless_diff::usage::{CallGroup, Shape, Usage};
use serde_json::{Value, json};

use crate::Locked;
use crate::files::write_shared;

const FILE_NAME: &str = "driftless.usage";
const VERSION: u64 = 1;
/// Past it, the tools with the most shapes keep only their counts.
const MAX_BYTES: usize = 2 << 20;

/// By the name of the server, which all clients share, as in the settings.
#[derive(Debug, Clone, Default)]
pub struct UsageRecord(BTreeMap<String, Usage>);

impl UsageRecord {
    pub fn path(lockfile: &Path) -> PathBuf {
        lockfile.with_file_name(FILE_NAME)
    }

    /// Empty when there is no such file.
    pub fn read(lockfile: &Path) -> Result<Self, FileError> {
        let Some(file) = TextFile::read(&Self::path(lockfile))? else { return Ok(Self::default()) };
        let mut json = file.json()?;
        match json["usage_version"].as_u64() {
            Some(VERSION) => {
                serde_json::from_value(json["servers"].take()).map(Self).map_err(|error| file.error(error))
            }
            Some(version) => {
                Err(file.error(format!("it has format {version}, from a newer driftless; upgrade to read it")))
            }
            None => Err(file.error("it is not a record of usage: it has no number as its `usage_version`")),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(&self, server: &str) -> Option<&Usage> {
        self.0.get(server).filter(|usage| usage.calls() > 0)
    }

    /// `listed` is what the model sees in place of the lock, which the next lock will have.
    /// False for a tool that neither has, whose name is the caller's own text.
    pub fn add_call(&mut self, locked: &Locked, listed: Option<&Contract>, tool: &str, arguments: &Value) -> bool {
        let definitions = [&locked.contract].into_iter().chain(listed).flat_map(Contract::tools);
        let named = definitions.filter(|known| known.name() == tool);
        let mut schemas = Vec::from_iter(named.map(|known| known.input_schema().unwrap_or(&Value::Bool(true))));
        schemas.dedup();
        let Some((old, new)) = schemas.first().zip(schemas.last()) else { return false };
        let arguments = if arguments.is_null() { &json!({}) } else { arguments };
        let arguments = Shape::of_call_to_either(old, new, arguments);
        self.0.entry(locked.name.clone()).or_default().add(tool, CallGroup { calls: 1, arguments });
        true
    }

    pub fn extend(&mut self, other: &Self) {
        for (server, usage) in &other.0 {
            self.0.entry(server.clone()).or_default().extend(usage);
        }
    }

    /// Adds these calls to the file. Writers take turns, and a file that cannot be read is left as it is.
    pub fn add_to_file(&self, lockfile: &Path) -> Result<(), FileError> {
        let path = Self::path(lockfile);
        // The file itself is replaced, and a lock on it with it.
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
        let turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.map_err(|error| FileError::unwritten(&path, error))?;
        let mut whole = Self::read(lockfile)?;
        whole.extend(self);
        let mut text = whole.text();
        while text.len() > MAX_BYTES && whole.coarsen_the_largest_tool() {
            text = whole.text();
        }
        write_shared(&path, &text)
    }

    fn coarsen_the_largest_tool(&mut self) -> bool {
        let tools = self.0.values_mut().flat_map(|usage| usage.0.values_mut());
        let detailed = tools.filter(|groups| groups.iter().any(|group| group.arguments != Shape::Any));
        let Some(groups) = detailed.max_by_key(|groups| groups.len()) else { return false };
        let calls = groups.iter().map(|group| group.calls).fold(0, u64::saturating_add);
        *groups = vec![CallGroup { calls, arguments: Shape::Any }];
        true
    }

    /// One group of calls on each line, for a reviewer and for merges.
    fn text(&self) -> String {
        let line = |json: Value| printable(&json.to_string());
        let tool = |(name, groups): (&String, &Vec<CallGroup>)| {
            let lines = Vec::from_iter(groups.iter().map(|group| format!("        {}", line(json!(group)))));
            format!("      {}: [\n{}\n      ]", line(json!(name)), lines.join(",\n"))
        };
        let server = |(name, usage): (&String, &Usage)| {
            format!("    {}: {{\n{}\n    }}", line(json!(name)), Vec::from_iter(usage.0.iter().map(tool)).join(",\n"))
        };
        let servers = Vec::from_iter(self.0.iter().map(server)).join(",\n");
        format!("{{\n  \"usage_version\": {VERSION},\n  \"servers\": {{\n{servers}\n  }}\n}}\n")
    }
}
