//! Reads many tool lists of one server. Most of each is as in the one before, and an entry is parsed and weighed once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Contract, JsonSize};

/// What a list takes for each of its entries, shared or not, while it is compared.
const WEIGHT_OF_A_PLACE: usize = 200;
/// Repeated text takes no memory, but it takes time to read.
const REPEATED_BYTES_PER_WEIGHT: usize = 8;

/// What some lists weigh together.
#[derive(Default)]
pub struct SharedWeight {
    weighed: HashSet<blake3::Hash>,
    pub total: usize,
}

impl SharedWeight {
    /// Returns its entries, each with the hash of its text.
    pub fn add_list<'t>(&mut self, text: &'t str) -> serde_json::Result<Vec<(blake3::Hash, &'t str)>> {
        let entries: Vec<&RawValue> = serde_json::from_str(text)?;
        let weigh = |entry: &'t RawValue| {
            let text = entry.get();
            let hash = blake3::hash(text.as_bytes());
            let is_new = self.weighed.insert(hash);
            self.total += WEIGHT_OF_A_PLACE;
            self.total += if is_new { JsonSize::of(text).weight } else { text.len() / REPEATED_BYTES_PER_WEIGHT };
            (hash, text)
        };
        Ok(entries.into_iter().map(weigh).collect())
    }

    /// JSON that shares nothing.
    pub fn add_other(&mut self, text: &str) {
        self.total += JsonSize::of(text).weight;
    }
}

pub struct SharedLists {
    pub weight: SharedWeight,
    max_weight: usize,
    entries: HashMap<blake3::Hash, Arc<Value>>,
}

impl SharedLists {
    pub fn within(max_weight: usize) -> Self {
        Self { weight: SharedWeight::default(), max_weight, entries: HashMap::new() }
    }

    /// None when it does not fit, and nothing of it is parsed.
    pub fn read_list(&mut self, text: &str) -> serde_json::Result<Option<Contract>> {
        let texts = self.weight.add_list(text)?;
        if self.weight.total > self.max_weight {
            return Ok(None);
        }
        let mut entries = Vec::with_capacity(texts.len());
        for (hash, text) in texts {
            entries.push(match self.entries.entry(hash) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(serde_json::from_str(text)?).clone(),
            });
        }
        Ok(Some(Contract::sharing(entries)))
    }

    /// The same, for what goes with the lists.
    pub fn read_other<T: serde::de::DeserializeOwned>(&mut self, text: &str) -> serde_json::Result<Option<T>> {
        self.weight.add_other(text);
        (self.weight.total <= self.max_weight).then(|| serde_json::from_str(text)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_that_differs_in_one_entry_adds_little() {
        let list = |day: usize| json!([{"name": "big", "default": vec![0; 1000]}, {"name": "news", "title": day}]);
        let mut lists = SharedLists::within(150_000);
        let read: Vec<Contract> =
            (0..30).map(|day| lists.read_list(&list(day).to_string()).unwrap().unwrap()).collect();
        assert!(Arc::ptr_eq(&read[0].entries()[0], &read[29].entries()[0]));
        assert_eq!(json!(read[29]), list(29));
        assert!(lists.read_list(&json!([vec![1; 1000]]).to_string()).unwrap().is_none());
    }
}
