//! Groups findings so that one edit, repeated over many tools, reads as one event.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::wording::quoted;
use crate::{Finding, Severity, rules};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub rule: String,
    pub severity: Severity,
    /// The path that the findings share; empty when they share none.
    pub path: String,
    pub message: String,
    /// Never empty.
    pub findings: Vec<Finding>,
}

impl Event {
    /// Each tool once.
    pub fn tools(&self) -> Vec<&str> {
        let mut tools: Vec<&str> = self.findings.iter().map(|finding| finding.tool.as_str()).collect();
        tools.dedup();
        tools
    }
}

/// Every finding is in exactly one event. Events keep the order of their first findings.
pub fn events(findings: &[Finding]) -> Vec<Event> {
    let mut positions = HashMap::default();
    let mut events: Vec<Event> = Vec::new();
    for finding in findings {
        let (path, message) = shared_wording(finding).unwrap_or((&finding.path, finding.message.clone()));
        let position =
            *positions.entry((&finding.rule, finding.severity, path, message.clone())).or_insert(events.len());
        if let Some(event) = events.get_mut(position) {
            (event.path, event.message) = (path.to_owned(), message);
            event.findings.push(finding.clone());
        } else {
            let Finding { rule, severity, path, message, .. } = finding.clone();
            events.push(Event { rule, severity, path, message, findings: vec![finding.clone()] });
        }
    }
    events
}

/// The path and message for a group whose findings are worded differently.
fn shared_wording(finding: &Finding) -> Option<(&str, String)> {
    if finding.is(&rules::TOOL_RENAMED) {
        Some(("", renaming(&finding.tool, finding.renamed_to.as_deref()?)?))
    } else if finding.is(&rules::PARAMETERS_EMPTIED) {
        Some(("", finding.message.clone()))
    } else if finding.is(&rules::TITLE_CHANGED) {
        Some(("", "titles changed".to_owned()))
    } else {
        None
    }
}

fn renaming(old: &str, new: &str) -> Option<String> {
    if crate::wording::folded(old) == crate::wording::folded(new) {
        return Some("the names changed their case or separators".to_owned());
    }
    if let Some(suffix) = new.strip_prefix(old) {
        return Some(format!("the names gained the suffix {}", quoted(suffix)));
    }
    let (from, to) = match (new.strip_suffix(old), old.strip_suffix(new)) {
        (Some(prefix), _) => return Some(format!("the names gained the prefix {}", quoted(prefix))),
        (_, Some(prefix)) => return Some(format!("the names lost the prefix {}", quoted(prefix))),
        _ => (old.split_inclusive(SEPARATORS).next()?, new.split_inclusive(SEPARATORS).next()?),
    };
    (old[from.len()..] == new[to.len()..]).then(|| format!("the prefix {} became {}", quoted(from), quoted(to)))
}

pub(crate) const SEPARATORS: [char; 5] = ['_', '-', '.', '/', ':'];
