mod adapters;
mod formats;
mod forms;
mod generate;
mod impacts;
mod limits;
mod properties;
mod quoted_values;
mod renames;
mod replacements;
mod rules;
mod usage;
mod verdicts;
mod wording;

use driftless_contract::{Contract, Tool};
use driftless_diff::{Finding, Impact, Severity, diff, is_broken, worst_impact};
use serde_json::{Value, json};

fn tool(schema: &Value) -> Value {
    json!({"name": "t", "inputSchema": schema})
}

/// An input schema whose one parameter, `x`, is required.
fn taking(parameter: &Value) -> Value {
    json!({"type": "object", "properties": {"x": parameter}, "required": ["x"]})
}

fn diff_lists(old: &Value, new: &Value) -> Vec<Finding> {
    let [old, new] = [old, new].map(|list| Contract::new(list.as_array().unwrap().clone()));
    diff(&old, &new)
}

/// The breaks and doubts between two input schemas. `is_broken` and `worst_impact` must agree with them.
fn judged(old: &Value, new: &Value) -> Vec<Finding> {
    let (before, after) = (tool(old), tool(new));
    let mut findings = diff_lists(&json!([before]), &json!([after]));
    findings.retain(|finding| finding.severity <= Severity::Unknown);
    let [before, after] = [&before, &after].map(|json| Tool::new(json).unwrap());
    assert_eq!(is_broken(before, after), findings.iter().any(Finding::is_breaking), "{old}\n{new}");
    assert_eq!(worst_impact(before, after), Impact::worst_of(&findings), "{old}\n{new}");
    for finding in &findings {
        assert_eq!(finding.impact.is_some(), finding.is_breaking(), "{finding:?}");
        assert_eq!(finding.edge_reason.is_some(), finding.impact == Some(Impact::Edge), "{finding:?}");
    }
    findings
}

/// `rule /path, rule /path`; empty for a safe change.
fn verdict(old: &Value, new: &Value) -> String {
    let findings = judged(old, new);
    let entries = findings.iter().map(|finding| format!("{} {}", finding.rule, finding.path).trim().to_owned());
    entries.collect::<Vec<_>>().join(", ")
}
