//! Decides which breaks a team's recorded calls would meet.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Contract, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use super::{CallGroup, Shape, Usage, calls_in};
use crate::embedded::Embedded;
use crate::path::Path;
use crate::tools::sole_tool;
use crate::{Budget, Finding, Impact, Severity, input};

/// What a change does to the recorded calls of one server.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct UsageVerdict {
    pub calls: u64,
    /// How many tools it breaks, used or not.
    pub broken_tools: usize,
    /// The calls that are sure to fail.
    pub broken_calls: u64,
    /// The calls whose shapes do not decide it.
    pub undecided_calls: u64,
    pub breakages: Vec<Breakage>,
}

/// Calls of one tool that fail at the same parameters.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Breakage {
    pub tool: String,
    /// Empty when the tool itself is gone.
    pub parameters: BTreeSet<String>,
    pub calls: u64,
}

/// What a change does to one group of calls.
#[derive(Default)]
struct Fate {
    broken: u64,
    undecided: u64,
    /// Where the calls may fail, each as the keys of a path. An empty one stands for anywhere.
    places: BTreeSet<Vec<String>>,
}

impl Usage {
    /// Takes out of `findings` the breaks that no call would meet, and returns them. Those in doubt become `unknown`.
    pub fn judge(
        &self,
        locked: &Contract,
        listed: &Contract,
        findings: &mut Vec<Finding>,
    ) -> (UsageVerdict, Vec<Finding>) {
        let is_judged = |finding: &Finding| !finding.severity.passes() && !finding.tool.is_empty();
        let mut faults_by_tool: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        for fault in findings.extract_if(.., |finding| is_judged(finding)) {
            faults_by_tool.entry(fault.tool.clone()).or_default().push(fault);
        }
        let mut verdict = UsageVerdict { calls: self.calls(), ..UsageVerdict::default() };
        let mut unmet = Vec::new();
        for (tool, faults) in faults_by_tool {
            verdict.broken_tools += usize::from(faults.iter().any(Finding::is_breaking));
            let groups = self.0.get(&tool).map_or(&[][..], Vec::as_slice);
            let fates = fates(groups, &faults, sole_tool(locked, &tool).zip(sole_tool(listed, &tool)));
            fates.iter().for_each(|fate| verdict.add(&tool, fate));
            let known_places: Vec<Vec<String>> = faults.iter().map(place_of).collect();
            for fault in faults {
                // A call may fail at a place for which the diff, with all calls in view, named another.
                let is_met = |place: &Vec<String>| *place == place_of(&fault) || !known_places.contains(place);
                match fates.iter().filter(|fate| fate.places.iter().any(is_met)).map(|fate| fate.broken).max() {
                    None => unmet.push(fault),
                    Some(0) => findings.push(undecided(fault)),
                    Some(_) => findings.push(fault),
                }
            }
        }
        findings.sort_by_key(|finding| finding.severity);
        (verdict, unmet)
    }
}

impl UsageVerdict {
    fn add(&mut self, tool: &str, fate: &Fate) {
        self.broken_calls = self.broken_calls.saturating_add(fate.broken);
        self.undecided_calls = self.undecided_calls.saturating_add(fate.undecided);
        if fate.broken == 0 {
            return;
        }
        let parameters = fate.places.iter().filter(|place| !place.is_empty()).map(|place| place.join(".")).collect();
        match self.breakages.iter_mut().find(|known| known.tool == tool && known.parameters == parameters) {
            Some(known) => known.calls = known.calls.saturating_add(fate.broken),
            None => self.breakages.push(Breakage { tool: tool.to_owned(), parameters, calls: fate.broken }),
        }
    }
}

fn undecided(fault: Finding) -> Finding {
    if !fault.is_breaking() {
        return fault;
    }
    let message = format!("{}, and the shapes of your calls do not tell whether they meet that", fault.message);
    Finding { message, ..fault }.with_severity(Severity::Unknown)
}

fn place_of(finding: &Finding) -> Vec<String> {
    Path::parse(&finding.path).0.iter().filter_map(|step| step.as_key().map(str::to_owned)).collect()
}

impl Fate {
    fn of_all(calls: u64, is_sure: bool) -> Self {
        let (broken, undecided) = if is_sure { (calls, 0) } else { (0, calls) };
        Self { broken, undecided, places: [Vec::new()].into() }
    }
}

/// `tools` has the locked and the new definition, unless one is missing.
fn fates(groups: &[CallGroup], faults: &[Finding], tools: Option<(Tool, Tool)>) -> Vec<Fate> {
    if groups.is_empty() {
        return Vec::new();
    }
    let has_a_break = faults.iter().any(Finding::is_breaking);
    let is_about_the_tool = |fault: &Finding| fault.is_about_a_lost_tool() || fault.is(&crate::rules::TOOL_AMBIGUOUS);
    let change = tools.filter(|_| !faults.iter().any(is_about_the_tool)).and_then(|(old, new)| Change::new(old, new));
    if let Some(change) = change {
        let fate = |group| change.fate_of(group, has_a_break).unwrap_or_else(|| change.fate_of_misfits(group));
        return groups.iter().map(fate).collect();
    }
    let breaks_all = faults.iter().any(|fault| fault.known_impact() == Some(Impact::EveryCall));
    vec![Fate::of_all(calls_in(groups), breaks_all)]
}

struct Change<'a> {
    locked: Embedded,
    new: Tool<'a>,
    new_schema: &'a Value,
}

impl<'a> Change<'a> {
    fn new(old: Tool, new: Tool<'a>) -> Option<Self> {
        Some(Self { locked: Embedded::new(old.input_schema()?)?, new, new_schema: new.input_schema()? })
    }

    /// The locked calls that also fit these schemas.
    fn locked_calls(&self, schemas: &[&Value]) -> Value {
        let reference = Embedded::reference();
        self.locked.around(json!({"type": "object", "allOf": ([&[&reference], schemas].concat())}))
    }

    /// Calls that the lock does not allow were mistakes, or worked anyway, or were made under an earlier lock.
    /// So they are never sure to break, and are safe only if what they have in common with the lock is.
    fn fate_of_misfits(&self, group: &CallGroup) -> Fate {
        let fits = |name: &str, shape: &Shape| {
            let member = json!({"properties": {name: shape.schema()}, "required": [name]});
            !input::allows_no_call(&self.locked_calls(&[&member]))
        };
        let fitting = CallGroup { calls: group.calls, arguments: group.arguments.with_members_that(fits) };
        self.fate_of(&fitting, false).unwrap_or_else(|| Fate::of_all(group.calls, false))
    }

    /// None for calls that the lock does not allow.
    fn fate_of(&self, group: &CallGroup, has_a_break: bool) -> Option<Fate> {
        let shape = group.arguments.schema();
        let recorded = json!({"name": self.new.name(), "inputSchema": self.locked_calls(&[&shape])});
        let mut faults = input::findings(Tool::new(&recorded)?, self.new, Budget::OF_ONE_TOOL);
        faults.retain(|fault| !fault.severity.passes());
        if faults.is_empty() {
            return (!input::allows_no_call(&recorded["inputSchema"])).then(Fate::default);
        }
        let all_break = |schemas: &[&Value]| input::breaks_every_call(&self.locked_calls(schemas), self.new_schema);
        let broken = if !has_a_break {
            0
        } else if all_break(&[&shape]) {
            group.calls
        } else {
            group.arguments.extremes().iter().any(|extreme| all_break(&[&shape, extreme])).into()
        };
        if faults.iter().any(|fault| fault.impact == Some(Impact::EveryCall)) {
            faults.retain(|fault| fault.impact == Some(Impact::EveryCall));
        }
        Some(Fate {
            broken,
            undecided: group.calls.saturating_sub(broken),
            places: faults.iter().map(place_of).collect(),
        })
    }
}
