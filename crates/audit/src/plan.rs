//! Every call that an audit will make, settled before the first is made.

use std::collections::BTreeMap;

use driftless_contract::text::{counted, shortened};
use driftless_contract::{Contract, Tool};
use driftless_diff::{Finding, accepts, example_call, rules};
use serde_json::Value;

use crate::probes::{Probe, Purpose, probes};

const MAX_READS: usize = 4;

/// What the user has asked for.
#[derive(Default)]
pub struct Selection {
    /// If any are named, only these are probed.
    pub tools: Vec<String>,
    /// A good call for a tool, in place of the one made from its schema. This names the tool too.
    pub calls: BTreeMap<String, Value>,
    /// A write and the read that shows it. This names both.
    pub pairs: Vec<(String, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("the server has no tool `{0}`")]
    NoSuchTool(String),
    #[error("the call given for `{0}` does not fit its input schema")]
    BadCall(String),
}

/// A tool that claims to be idempotent, and the reads that may show its effect.
pub(crate) struct Repetition {
    pub write: Probe,
    pub reads: Vec<Probe>,
}

impl Repetition {
    /// Two rounds of reads, and then twice the write with a round after it.
    pub fn calls(&self) -> impl Iterator<Item = &Probe> {
        let writes = [None, None, Some(&self.write), Some(&self.write)];
        writes.into_iter().flat_map(|write| write.into_iter().chain(&self.reads))
    }
}

#[derive(Default)]
pub struct Plan {
    pub(crate) repetitions: Vec<Repetition>,
    /// Those of one tool are together.
    pub(crate) probes: Vec<Probe>,
    pub notes: Vec<Finding>,
}

fn claims(tool: Tool, hint: &str) -> bool {
    tool.json()["annotations"][hint] == true
}

/// A tool that may be called, with a valid call for it.
struct Callable<'a> {
    tool: Tool<'a>,
    schema: &'a Value,
    call: Value,
}

impl Callable<'_> {
    fn probe(&self, purpose: Purpose) -> Probe {
        Probe { tool: self.tool.name().to_owned(), purpose, arguments: self.call.clone(), is_valid: true }
    }
}

impl Selection {
    fn names(&self) -> impl Iterator<Item = &String> {
        let paired = self.pairs.iter().flat_map(|(write, read)| [write, read]);
        self.tools.iter().chain(self.calls.keys()).chain(paired)
    }

    fn names_tool(&self, tool: Tool) -> bool {
        self.names().any(|name| name == tool.name())
    }
}

/// If two tools share a name, a call may reach either.
fn is_read_only(contract: &Contract, tool: Tool) -> bool {
    contract.tools().filter(|other| other.name() == tool.name()).all(|same| claims(same, "readOnlyHint"))
}

/// The reads that the user paired with a write, or else the read-only tools.
fn reads_for(write: Tool, callable: &[Callable], contract: &Contract, selection: &Selection) -> Vec<Probe> {
    let pairs = selection.pairs.iter().filter(|(paired, _)| paired == write.name());
    let paired: Vec<&str> = pairs.map(|(_, read)| read.as_str()).collect();
    let may_show_it =
        |read: Tool| if paired.is_empty() { is_read_only(contract, read) } else { paired.contains(&read.name()) };
    let mut reads: Vec<&Callable> = callable.iter().filter(|read| may_show_it(read.tool)).collect();
    // A read without arguments is the likeliest to show everything.
    reads.sort_by_key(|read| read.call.as_object().map_or(0, |arguments| arguments.len()));
    reads.iter().take(MAX_READS).map(|read| read.probe(Purpose::PairedRead)).collect()
}

impl Plan {
    /// Outside the sandbox, only a tool that is named or marked read-only is ever called.
    pub(crate) fn new(contract: &Contract, selection: &Selection, is_sandboxed: bool) -> Result<Self, PlanError> {
        if let Some(name) = selection.names().find(|name| contract.tools().all(|tool| tool.name() != *name)) {
            return Err(PlanError::NoSuchTool(name.clone()));
        }
        let mut plan = Self::default();
        let mut callable = Vec::new();
        let mut left_out = Vec::new();
        for tool in contract.tools() {
            let is_allowed = is_sandboxed || is_read_only(contract, tool) || selection.names_tool(tool);
            let Some(schema) = tool.input_schema().filter(|schema| is_allowed && schema.is_object()) else {
                left_out.push(shortened(tool.name(), 60));
                continue;
            };
            match selection.calls.get(tool.name()).cloned().or_else(|| example_call(schema)) {
                Some(call) if accepts(schema, &call) == Ok(false) => {
                    return Err(PlanError::BadCall(tool.name().to_owned()));
                }
                Some(call) => callable.push(Callable { tool, schema, call }),
                None => plan.note_not_probed(tool.name(), "no valid call was found; give one with --call"),
            }
        }

        let probes_all = selection.tools.is_empty();
        for one in callable.iter().filter(|one| probes_all || selection.names_tool(one.tool)) {
            plan.probes.extend(probes(one.tool.name(), one.schema, &one.call));
            if claims(one.tool, "idempotentHint") && !claims(one.tool, "readOnlyHint") {
                plan.add_repetition(one, reads_for(one.tool, &callable, contract, selection));
            }
        }
        if probes_all && !left_out.is_empty() {
            let count = counted(left_out.len(), "tool");
            let names = left_out.join(", ");
            plan.note_not_probed("", &format!("{count} may change something, and --tool does not name them: {names}"));
        }
        if plan.probes.is_empty() {
            let message = "no tool could be called, so nothing was learnt";
            plan.notes.push(Finding::about_server(&rules::NOTHING_PROBED, message));
        }
        Ok(plan)
    }

    fn add_repetition(&mut self, write: &Callable, reads: Vec<Probe>) {
        if reads.is_empty() {
            self.note_not_probed(write.tool.name(), "no read can show whether it is idempotent; name one with --pair");
        } else {
            self.repetitions.push(Repetition { write: write.probe(Purpose::RepeatedWrite), reads });
        }
    }

    fn note_not_probed(&mut self, tool: &str, message: &str) {
        self.notes.push(Finding::about_tool(&rules::NOT_PROBED, tool, message));
    }

    /// Repetitions go first, while their writes are still new to the server.
    pub fn calls(&self) -> impl Iterator<Item = &Probe> {
        self.repetitions.iter().flat_map(Repetition::calls).chain(&self.probes)
    }
}
