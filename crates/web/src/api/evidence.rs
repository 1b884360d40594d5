//! Writes evidence as JSON. Every visit repeats its tools, and each distinct one is held in memory once.

use std::collections::HashMap;
use std::sync::Arc;

use driftless_contract::{Contract, Hash};
use driftless_score::Observation;
use driftless_store::PublicEvidence;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::escape::to_printable_json;
use crate::http::{Piece, RepeatingText, Sequence};
use crate::problem::Result;

struct EvidenceWriter<'a> {
    json: &'a mut RepeatingText,
    lists: HashMap<Hash, Sequence>,
    /// Tools and surfaces, by the address of the value, which the evidence shares.
    values: HashMap<usize, Piece>,
}

pub fn write_evidence(json: &mut RepeatingText, mut public: PublicEvidence) -> Result<()> {
    let lists = [
        ("observations", std::mem::take(&mut public.evidence.observations)),
        ("earlier_observations", std::mem::take(&mut public.evidence.earlier_observations)),
        ("reports", std::mem::take(&mut public.evidence.reports)),
        ("voided", std::mem::take(&mut public.voided)),
    ];
    let filled: Vec<_> = lists.iter().filter(|(_, observations)| !observations.is_empty()).collect();
    let mut writer = EvidenceWriter { json, lists: HashMap::new(), values: HashMap::new() };
    writer.open_object(&public, filled.iter().map(|(name, _)| *name))?;
    for (name, observations) in filled {
        writer.json.push(format!(r#","{name}":["#).as_bytes());
        for (position, observation) in observations.iter().enumerate() {
            writer.separate(position);
            writer.observation(observation)?;
        }
        writer.json.push(b"]");
    }
    writer.json.push(b"}");
    Ok(())
}

impl EvidenceWriter<'_> {
    fn observation(&mut self, observation: &Observation) -> Result<()> {
        self.open_object(&Observation { captures: Vec::new(), surface: None, ..observation.clone() }, ["captures"])?;
        self.json.push(br#","captures":["#);
        for (position, capture) in observation.captures.iter().enumerate() {
            self.separate(position);
            self.list(capture)?;
        }
        self.json.push(b"]");
        if let Some(surface) = &observation.surface {
            let member = self.keep_once(br#","surface":"#, surface)?;
            let member = self.json.sequence([member]);
            self.json.push_sequence(member);
        }
        self.json.push(b"}");
        Ok(())
    }

    fn list(&mut self, list: &Contract) -> Result<()> {
        if !self.lists.contains_key(list.hash()) {
            let mut pieces = vec![self.json.keep(b"[")];
            for (position, entry) in list.entries().iter().enumerate() {
                // Kept with its comma, a run of entries that two lists share is one piece.
                let with_comma = self.keep_once(b",", entry)?;
                pieces.push(with_comma.start + usize::from(position == 0)..with_comma.end);
            }
            pieces.push(self.json.keep(b"]"));
            self.lists.insert(list.hash().clone(), self.json.sequence(pieces));
        }
        self.json.push_sequence(self.lists[list.hash()]);
        Ok(())
    }

    fn keep_once(&mut self, prefix: &[u8], value: &Arc<impl Serialize>) -> Result<Piece> {
        let address = Arc::as_ptr(value).addr();
        if !self.values.contains_key(&address) {
            let text = [prefix, &to_printable_json(value)?].concat();
            self.values.insert(address, self.json.keep(&text));
        }
        Ok(self.values[&address].clone())
    }

    /// Writes all but the members that are to follow, and the closing brace.
    fn open_object<'a>(&mut self, value: &impl Serialize, to_follow: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let mut members: Map<String, Value> = serde_json::from_value(serde_json::to_value(value)?)?;
        for name in to_follow {
            members.shift_remove(name);
        }
        let mut text = to_printable_json(&members)?;
        text.pop();
        self.json.push(&text);
        Ok(())
    }

    fn separate(&mut self, position: usize) {
        if position > 0 {
            self.json.push(b",");
        }
    }
}
