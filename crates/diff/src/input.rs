//! Compares the input schemas of one tool.

use driftless_contract::Tool;
use serde_json::Value;

use crate::{Finding, rules};

pub enum Extent {
    First,
    Every,
}

pub fn findings(old: Tool, new: Tool, _: Extent) -> Vec<Finding> {
    let changed = old.input_schema() != new.input_schema();
    changed.then(|| Finding::new(&rules::UNDECIDED, old.name(), "", "the input schema changed")).into_iter().collect()
}

pub fn smallest_call(_: Tool) -> Option<Value> {
    None
}

pub fn declares_parameters(_: Tool) -> bool {
    true
}
