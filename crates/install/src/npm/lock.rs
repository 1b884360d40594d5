//! Reads from npm's lock file which packages it would install, and where.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::layout::Layout;
use crate::Runtime;
use crate::tree::Tree;

/// Whether the Node in use is in a range of versions.
type NodeCheck<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Deserialize)]
struct Lock {
    packages: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// Given only where it is not the folder's.
    name: Option<String>,
    #[serde(default)]
    version: String,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    os: Vec<String>,
    cpu: Option<Value>,
    libc: Option<Value>,
    engines: Option<Value>,
}

impl Entry {
    fn is_for_other_systems(&self) -> bool {
        let may_mean_linux = |os: &String| os == "linux" || os == "any" || os.starts_with('!');
        self.optional && !self.os.is_empty() && !self.os.iter().any(may_mean_linux)
    }

    fn depends_on_the_machine(&self, node_is_in: NodeCheck<'_>) -> bool {
        let may_be_left_out = self.optional && !self.has_its_engines(node_is_in);
        may_be_left_out || !self.os.is_empty() || self.cpu.is_some() || self.libc.is_some()
    }

    fn has_its_engines(&self, node_is_in: NodeCheck<'_>) -> bool {
        let Some(engines) = &self.engines else { return true };
        let is_met = |(engine, range): (&String, &Value)| engine == "node" && range.as_str().is_some_and(node_is_in);
        engines.as_object().is_some_and(|engines| engines.iter().all(is_met))
    }
}

/// Where npm would put each package. None when in doubt.
pub(super) fn planned(locked: &Tree, node: &Runtime) -> Option<Layout> {
    planned_layout(&locked.text("package-lock.json")?, &|range| node.is_surely_in(range))
}

fn planned_layout(lock: &str, node_is_in: NodeCheck<'_>) -> Option<Layout> {
    let lock: Lock = serde_json::from_str(lock).ok()?;
    let mut layout = Layout::new();
    for (folder, entry) in lock.packages {
        let is_the_project = folder.is_empty();
        if is_the_project || entry.is_for_other_systems() {
            continue;
        }
        if entry.depends_on_the_machine(node_is_in) {
            return None;
        }
        let (_, folder_name) = folder.rsplit_once("node_modules/")?;
        let name = entry.name.unwrap_or_else(|| folder_name.to_owned());
        layout.insert(folder.into(), (name, entry.version));
    }
    Some(layout)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn planned(entry: Value) -> Option<Vec<String>> {
        let packages =
            json!({"": {}, "node_modules/@a/b": {"version": "1.0.0"}, "node_modules/@a/b/node_modules/c": entry});
        let layout = planned_layout(&json!({"packages": packages}).to_string(), &|range| range == ">=14")?;
        Some(layout.into_values().map(|(name, version)| format!("{name}@{version}")).collect())
    }

    #[test]
    fn a_layout_is_known_only_where_the_machine_has_no_say() {
        assert_eq!(planned(json!({"version": "2.0.0"})).unwrap(), ["@a/b@1.0.0", "c@2.0.0"]);
        assert_eq!(planned(json!({"name": "d", "version": "2.0.0"})).unwrap(), ["@a/b@1.0.0", "d@2.0.0"]);
        assert_eq!(planned(json!({"optional": true, "os": ["darwin"]})).unwrap(), ["@a/b@1.0.0"]);
        assert_eq!(planned(json!({"optional": true, "os": ["!win32"]})), None);
        assert_eq!(planned(json!({"optional": true, "libc": ["musl"]})), None);
        assert_eq!(planned(json!({"optional": true, "engines": {"node": ">=99"}})), None);
        assert_eq!(planned(json!({"optional": true, "engines": {"node": ">=14", "npm": ">=99"}})), None);
        let with_this_node = json!({"version": "2.0.0", "optional": true, "engines": {"node": ">=14"}});
        assert_eq!(planned(with_this_node).unwrap(), ["@a/b@1.0.0", "c@2.0.0"]);
        assert_eq!(planned(json!({"os": "darwin"})), None);
    }
}
