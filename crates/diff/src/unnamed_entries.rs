//! Entries of a tool list that have no name. One of them may be a tool that seems to have gone.

use std::collections::BTreeMap;

use driftless_contract::{Contract, Tool, canonical_json};
use serde_json::Value;

/// The unnamed entries of some lists, one for each input schema.
pub struct UnnamedEntries<'a>(BTreeMap<String, &'a Value>);

impl<'a> UnnamedEntries<'a> {
    pub fn of(contracts: impl IntoIterator<Item = &'a Contract>) -> Self {
        let keyed = |entry: &'a Value| Some((canonical_json(input_schema(entry)?), entry));
        Self(contracts.into_iter().flat_map(entries).filter_map(keyed).collect())
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Value> {
        self.0.values().copied()
    }

    pub(crate) fn may_hold(&self, tool: Tool) -> bool {
        !self.0.is_empty() && tool.input_schema().is_some_and(|schema| self.0.contains_key(&canonical_json(schema)))
    }
}

/// In either spelling, as for a tool.
fn input_schema(entry: &Value) -> Option<&Value> {
    entry.get("inputSchema").or_else(|| entry.get("input_schema"))
}

pub(crate) fn entries(contract: &Contract) -> impl Iterator<Item = &Value> {
    contract.values().filter(|entry| Tool::new(entry).is_none())
}
