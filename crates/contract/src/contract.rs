//! A server's tool list, kept as the raw JSON that it sent.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Hash, canonical_json};

/// One complete answer to `tools/list`. Entries may be malformed and names may repeat.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Contract {
    entries: Arc<Vec<Arc<Value>>>,
    #[serde(skip)]
    hash: Arc<OnceLock<Hash>>,
}

impl Contract {
    pub fn new(entries: Vec<Value>) -> Self {
        Self::sharing(entries.into_iter().map(Arc::new).collect())
    }

    /// Of entries that other lists may have too.
    pub fn sharing(entries: Vec<Arc<Value>>) -> Self {
        Self { entries: Arc::new(entries), hash: Arc::default() }
    }

    /// For a list that was stored under its hash, which need not be worked out again.
    pub fn with_known_hash(self, hash: Hash) -> Self {
        Self { hash: Arc::new(hash.into()), ..self }
    }

    /// Every entry as sent, malformed ones too.
    pub fn entries(&self) -> &[Arc<Value>] {
        &self.entries
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.iter().map(Arc::as_ref)
    }

    pub fn has(&self, entry: &Value) -> bool {
        self.values().any(|own| own == entry)
    }

    /// The entries that have a name, in the order sent.
    pub fn tools(&self) -> impl Iterator<Item = Tool<'_>> {
        self.values().filter_map(Tool::new)
    }

    /// The names that more than one entry has.
    pub fn repeated_names(&self) -> BTreeSet<&str> {
        let mut seen = BTreeSet::new();
        self.tools().map(Tool::name).filter(|name| !seen.insert(*name)).collect()
    }

    /// The hash of the canonical entries in sorted order, so that a shuffled list keeps its hash.
    pub fn hash(&self) -> &Hash {
        self.hash.get_or_init(|| {
            let mut entries: Vec<String> = self.values().map(canonical_json).collect();
            entries.sort();
            Hash::of_bytes(format!("[{}]", entries.join(",")).as_bytes())
        })
    }
}

impl PartialEq for Contract {
    fn eq(&self, other: &Self) -> bool {
        self.hash() == other.hash()
    }
}

/// A view of one named entry of a contract.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tool<'a> {
    name: &'a str,
    json: &'a Value,
}

impl<'a> Tool<'a> {
    pub fn new(json: &'a Value) -> Option<Self> {
        Some(Self { name: json.get("name")?.as_str()?, json })
    }

    pub fn name(self) -> &'a str {
        self.name
    }

    pub fn json(self) -> &'a Value {
        self.json
    }

    /// Model APIs spell the key `input_schema`, and people save lists in that form too.
    pub fn input_schema(self) -> Option<&'a Value> {
        self.json.get("inputSchema").or_else(|| self.json.get("input_schema"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_hash_ignores_tool_order_but_not_content() {
        let (a, b) = (json!({"name": "a"}), json!({"name": "b", "description": "x"}));
        let contract = Contract::new(vec![a.clone(), b.clone()]);
        assert_eq!(contract.hash(), Contract::new(vec![b, a.clone()]).hash());
        assert_ne!(contract.hash(), Contract::new(vec![a, json!({"name": "b", "description": "y"})]).hash());
    }

    #[test]
    fn nameless_entries_are_kept_but_are_not_tools() {
        let contract = Contract::new(vec![json!(7), json!({"name": 1}), json!({"name": "a"})]);
        assert_eq!(contract.entries().len(), 3);
        assert_eq!(contract.tools().map(Tool::name).collect::<Vec<_>>(), ["a"]);
    }
}
