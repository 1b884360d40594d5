//! Reads evidence that is too long to hold as text. Every visit repeats its tool lists, and each is parsed once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::{fmt, io};

use driftless_contract::{Contract, Drift, Hash, SharedLists, Surface};
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Evidence, Kind, Observation};

/// Of one list of observations, with each tool list counted once. It is well above what the service publishes.
const MAX_WEIGHT: usize = 512 << 20;

#[derive(Deserialize)]
struct LongEvidence {
    target: String,
    kind: Kind,
    observations: Observations,
    #[serde(default)]
    earlier_observations: Observations,
    #[serde(default)]
    reports: Observations,
    #[serde(default)]
    drift: Option<Drift>,
}

struct Observations {
    all: Vec<Observation>,
    /// By the hash of their text.
    lists: HashMap<Hash, Contract>,
    surfaces: HashMap<Hash, Option<Arc<Surface>>>,
    shared: SharedLists,
}

impl Default for Observations {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            lists: HashMap::new(),
            surfaces: HashMap::new(),
            shared: SharedLists::within(MAX_WEIGHT),
        }
    }
}

impl Evidence {
    pub fn from_reader(reader: impl io::Read) -> serde_json::Result<Self> {
        let LongEvidence { target, kind, observations, earlier_observations, reports, drift } =
            serde_json::from_reader(reader)?;
        let [observations, earlier_observations, reports] =
            [observations, earlier_observations, reports].map(|list| list.all);
        Ok(Self { target, kind, observations, earlier_observations, reports, drift })
    }
}

impl Observations {
    fn add(&mut self, text: &str) -> serde_json::Result<()> {
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
        let captures: Vec<&RawValue> = serde_json::from_str(members.remove("captures").map_or("[]", RawValue::get))?;
        let surface = members.remove("surface").map_or("null", RawValue::get);
        let mut observation: Observation = fitting(self.shared.read_other(&serde_json::to_string(&members)?)?)?;
        for capture in captures {
            let hash = Hash::of_bytes(capture.get().as_bytes());
            if !self.lists.contains_key(&hash) {
                let list = fitting(self.shared.read_list(capture.get())?)?;
                self.lists.insert(hash.clone(), list);
            }
            observation.captures.push(self.lists[&hash].clone());
        }
        let hash = Hash::of_bytes(surface.as_bytes());
        if !self.surfaces.contains_key(&hash) {
            self.surfaces.insert(hash.clone(), fitting(self.shared.read_other(surface)?)?);
        }
        observation.surface = self.surfaces[&hash].clone();
        self.all.push(observation);
        Ok(())
    }
}

fn fitting<T>(read: Option<T>) -> serde_json::Result<T> {
    read.ok_or_else(|| Error::custom(format!("it would take over {} MiB once it is parsed", MAX_WEIGHT >> 20)))
}

impl<'de> Deserialize<'de> for Observations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Observations {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of observations")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            self.add(item.get()).map_err(Error::custom)?;
        }
        Ok(self)
    }
}
