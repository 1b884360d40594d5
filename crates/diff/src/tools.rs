//! Pairs the tools of two contracts by name, and gathers each pair's findings.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::text::counted;
use driftless_contract::{Contract, Tool, canonical_json};
use serde_json::Value;

use crate::example_call::example_call;
use crate::renames::precedents::Precedents;
use crate::replacements::Successors;
use crate::unnamed_entries::{self, UnnamedEntries};
use crate::wording::quoted;
use crate::{Budget, Finding, Impact, input, notes, renames, rules};

/// Everything that changed, the most severe first.
pub fn diff(old: &Contract, new: &Contract) -> Vec<Finding> {
    diff_steady(old, new, &[])
}

/// As [`diff`], but the `unsteady` tools, which varied between the runs of a capture, are `unknown`.
pub fn diff_steady(old: &Contract, new: &Contract, unsteady: &[String]) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        [unnamed_entries_finding(old, "old"), unnamed_entries_finding(new, "new")].into_iter().flatten().collect();
    let Pairing { kept, removed, added } = pair_by_name(old, new, unsteady, &mut findings);
    let changed: Vec<_> = kept.iter().filter(|(old, new)| old.json() != new.json()).collect();
    let budget = Budget::shared_by(kept.iter().copied());
    let breaks_by_tool: Vec<_> = changed.iter().map(|(old, new)| input::findings(*old, *new, budget)).collect();
    let precedents = Precedents::among(breaks_by_tool.iter().flatten());
    for (&(old, new), mut breaks) in changed.into_iter().zip(breaks_by_tool) {
        precedents.relabel(old, new, &mut breaks);
        findings.extend(notes::findings(old, new, &breaks));
        findings.extend(breaks);
    }
    relabel_dependency_fault(&kept, &mut findings);
    findings.extend(added_and_removed(removed, added, &kept, new));
    findings.sort_by(|a, b| (a.severity, &a.tool, &a.path, &a.rule).cmp(&(b.severity, &b.tool, &b.path, &b.rule)));
    findings
}

/// As [`Budget::is_broken`], for lists of one tool.
pub fn is_broken(old: Tool, new: Tool) -> bool {
    Budget::OF_ONE_TOOL.is_broken(old, new)
}

/// As [`Budget::worst_impact`], for lists of one tool.
pub fn worst_impact(old: Tool, new: Tool) -> Option<Impact> {
    Budget::OF_ONE_TOOL.worst_impact(old, new)
}

impl Budget {
    /// `pairs` has the old and the new definition of each tool that both lists have.
    pub fn shared_by<'a>(pairs: impl IntoIterator<Item = (Tool<'a>, Tool<'a>)>) -> Self {
        let changed = pairs.into_iter().filter(|(old, new)| needs_comparing(*old, *new)).count();
        Self::of_one_among(changed)
    }

    /// Whether the diff would give this tool a breaking finding. It stops at the first confirmed witness.
    pub fn is_broken(self, old: Tool, new: Tool) -> bool {
        needs_comparing(old, new) && input::is_broken(old, new, self)
    }

    /// The worst impact among the findings that the diff would give this tool. `None` if it is not broken.
    pub fn worst_impact(self, old: Tool, new: Tool) -> Option<Impact> {
        if needs_comparing(old, new) { Impact::worst_of(&input::findings(old, new, self)) } else { None }
    }
}

fn needs_comparing(old: Tool, new: Tool) -> bool {
    old.input_schema() != new.input_schema() && [old, new].into_iter().all(|tool| malformation(tool).is_none())
}

/// Whether [`diff`] would give this tool a breaking finding when the new list lacks its name.
pub fn is_broken_by_absence(old: Tool, unnamed: &UnnamedEntries) -> bool {
    malformation(old).is_none() && !unnamed.may_hold(old)
}

struct Pairing<'a> {
    kept: Vec<(Tool<'a>, Tool<'a>)>,
    removed: Vec<Tool<'a>>,
    added: Vec<Tool<'a>>,
}

/// A tool that cannot be compared is left out, and gets a finding in `doubts`.
fn pair_by_name<'a>(
    old: &'a Contract,
    new: &'a Contract,
    unsteady: &[String],
    doubts: &mut Vec<Finding>,
) -> Pairing<'a> {
    let mut before = by_name(old);
    let mut after = by_name(new);
    let unsteady: BTreeSet<&str> = unsteady.iter().map(String::as_str).collect();
    for name in unsteady {
        let is_repeated = [before.remove(name), after.remove(name)].iter().flatten().any(|copies| copies.len() > 1);
        let why =
            if is_repeated { "different tools share this name" } else { "the tool varied between runs of the server" };
        doubts.push(Finding::new(&rules::TOOL_AMBIGUOUS, name, "", why));
    }
    let mut pairing = Pairing { kept: Vec::new(), removed: Vec::new(), added: Vec::new() };
    for (name, copies) in &before {
        let old_tool = sole_definition(copies, "old");
        let new_tool = after.remove(name).map(|copies| sole_definition(&copies, "new"));
        match (old_tool, new_tool) {
            (Err(doubt), _) | (_, Some(Err(doubt))) => doubts.push(*doubt),
            (Ok(old), Some(Ok(new))) => pairing.kept.push((old, new)),
            (Ok(old), None) => pairing.removed.push(old),
        }
    }
    for copies in after.values() {
        match sole_definition(copies, "new") {
            Ok(tool) => pairing.added.push(tool),
            Err(doubt) => doubts.push(*doubt),
        }
    }
    pairing
}

fn by_name(contract: &Contract) -> BTreeMap<&str, Vec<Tool<'_>>> {
    let mut tools: BTreeMap<&str, Vec<Tool>> = BTreeMap::new();
    for tool in contract.tools() {
        tools.entry(tool.name()).or_default().push(tool);
    }
    tools
}

fn unnamed_entries_finding(contract: &Contract, side: &str) -> Option<Finding> {
    let count = unnamed_entries::entries(contract).count();
    if count == 0 {
        return None;
    }
    let message = format!("the {side} list has {} without a name", counted(count, "tool"));
    Some(Finding::new(&rules::TOOL_MALFORMED, "", "", message))
}

/// None unless the name stands for one well-formed tool.
pub fn sole_tool<'a>(contract: &'a Contract, name: &str) -> Option<Tool<'a>> {
    let copies: Vec<Tool> = contract.tools().filter(|tool| tool.name() == name).collect();
    if copies.is_empty() { None } else { sole_definition(&copies, "").ok() }
}

/// The one tool that a name stands for.
fn sole_definition<'a>(copies: &[Tool<'a>], side: &str) -> Result<Tool<'a>, Box<Finding>> {
    let tool = copies[0];
    let (rule, message) = if copies[1..].iter().any(|copy| canonical_json(copy.json()) != canonical_json(tool.json())) {
        (&rules::TOOL_AMBIGUOUS, format!("the {side} list has different tools of this name"))
    } else if let Some(problem) = malformation(tool) {
        (&rules::TOOL_MALFORMED, format!("in the {side} list, {problem}"))
    } else {
        return Ok(tool);
    };
    Err(Box::new(Finding::new(rule, tool.name(), "", message)))
}

fn malformation(tool: Tool) -> Option<&'static str> {
    let Some(schema) = tool.input_schema() else { return Some("the tool has no input schema") };
    let takes_objects = match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == "object"),
        Some(name) => name == "object" || name.is_null(),
        None => schema.is_object(),
    };
    (!takes_objects).then_some("the input schema does not describe an object")
}

fn added_and_removed(removed: Vec<Tool>, added: Vec<Tool>, kept: &[(Tool, Tool)], new: &Contract) -> Vec<Finding> {
    let new_names = renames::tools::pair(removed.clone(), added.clone());
    let unnamed = UnnamedEntries::of([new]);
    let successors = LazyCell::new(|| Successors::new(&added, kept));
    let removal = |tool: &Tool| {
        let name = tool.name();
        if unnamed.may_hold(*tool) {
            return Finding::new(&rules::TOOL_MALFORMED, name, "", "an entry without a name may be this tool");
        }
        let finding = match new_names.get(name) {
            Some(&new_name) => Finding {
                renamed_to: Some(new_name.to_owned()),
                ..Finding::new(&rules::TOOL_RENAMED, name, "", format!("probably renamed to {}", quoted(new_name)))
            },
            None => Finding::new(&rules::TOOL_REMOVED, name, "", "removed from the tool list"),
        };
        successors.explain(*tool, finding.on_every_call().with_call(tool.input_schema().and_then(example_call)))
    };
    let taken: foldhash::HashSet<&str> = new_names.values().copied().collect();
    let additions = added.iter().filter(|tool| !taken.contains(tool.name()));
    let additions = additions.map(|tool| Finding::new(&rules::TOOL_ADDED, tool.name(), "", "added to the tool list"));
    removed.iter().map(removal).chain(additions).collect()
}

/// Nobody removes every parameter of every tool on purpose.
fn relabel_dependency_fault(kept: &[(Tool, Tool)], findings: &mut [Finding]) {
    let is_loss = |finding: &Finding| finding.is(&rules::PARAMETERS_EMPTIED) || finding.is(&rules::PARAMETER_REMOVED);
    let emptied: foldhash::HashSet<&str> =
        findings.iter().filter(|finding| is_loss(finding)).map(|finding| finding.tool.as_str()).collect();
    if emptied.len() < 2 || kept.iter().any(|(_, new)| input::declares_parameters(*new)) {
        return;
    }
    for finding in findings.iter_mut().filter(|finding| is_loss(finding)) {
        finding.rule = rules::PARAMETERS_EMPTIED.id.to_owned();
        finding.message = "every tool lost all its parameters at once: probably a dependency fault, such as a schema \
            library that the SDK does not support"
            .to_owned();
    }
}
