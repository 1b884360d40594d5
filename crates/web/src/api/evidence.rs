//! Writes evidence as JSON. Every visit repeats its tools, and each distinct one is held in memory once.

use driftless_contract::Contract;
use driftless_score::Observation;
use driftless_store::PublicEvidence;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::escape::to_printable_json;
use crate::http::RepeatingText;
use crate::problem::Result;

pub fn write_evidence(json: &mut RepeatingText, mut public: PublicEvidence) -> Result<()> {
    let lists = [
        ("observations", std::mem::take(&mut public.evidence.observations)),
        ("earlier_observations", std::mem::take(&mut public.evidence.earlier_observations)),
        ("reports", std::mem::take(&mut public.evidence.reports)),
        ("voided", std::mem::take(&mut public.voided)),
    ];
    let filled: Vec<_> = lists.into_iter().filter(|(_, observations)| !observations.is_empty()).collect();
    open_object(json, &public, filled.iter().map(|(name, _)| *name))?;
    for (name, observations) in filled {
        json.push(format!(r#","{name}":["#).as_bytes());
        for (position, observation) in observations.into_iter().enumerate() {
            separate(json, position);
            write_observation(json, observation)?;
        }
        json.push(b"]");
    }
    json.push(b"}");
    Ok(())
}

fn write_observation(json: &mut RepeatingText, mut observation: Observation) -> Result<()> {
    let captures = std::mem::take(&mut observation.captures);
    let surface = observation.surface.take();
    open_object(json, &observation, ["captures"])?;
    json.push(br#","captures":["#);
    for (position, capture) in captures.iter().enumerate() {
        separate(json, position);
        write_list(json, capture)?;
    }
    json.push(b"]");
    if let Some(surface) = surface {
        json.push(br#","surface":"#);
        let part = json.keep_once(&surface, || to_printable_json(&surface))?;
        json.push_kept(part);
    }
    json.push(b"}");
    Ok(())
}

fn write_list(json: &mut RepeatingText, list: &Contract) -> Result<()> {
    json.push(b"[");
    for (position, entry) in list.entries().iter().enumerate() {
        // Kept with its comma, a run of entries that two lists share is one part.
        let with_comma = || to_printable_json(entry).map(|text| [b",", &text[..]].concat());
        let part = json.keep_once(entry, with_comma)?;
        json.push_kept(part.start + usize::from(position == 0)..part.end);
    }
    json.push(b"]");
    Ok(())
}

/// Writes all but the members that are to follow, and the closing brace.
fn open_object<'a>(
    json: &mut RepeatingText,
    value: &impl Serialize,
    to_follow: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let mut members: Map<String, Value> = serde_json::from_value(serde_json::to_value(value)?)?;
    for name in to_follow {
        members.shift_remove(name);
    }
    let mut text = to_printable_json(&members)?;
    text.pop();
    json.push(&text);
    Ok(())
}

fn separate(json: &mut RepeatingText, position: usize) {
    if position > 0 {
        json.push(b",");
    }
}
