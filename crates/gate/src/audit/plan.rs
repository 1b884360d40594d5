//! Every call that an audit will make, settled before the first is made.

use std::collections::BTreeMap;

use driftless_contract::text::{counted, shortened};
use driftless_contract::{Contract, Tool};
use driftless_diff::{accepts, example_call};
use driftless_report::check::{Level, Problem};
use serde_json::Value;

use super::probes::{Probe, Purpose, probes};

const MAX_READS: usize = 4;

/// What the user has asked for.
#[derive(Default)]
pub struct Wishes {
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
pub(super) struct Repetition {
    pub write: Probe,
    pub reads: Vec<Probe>,
}

impl Repetition {
    /// Two rounds of reads, and then twice the write with a round after it.
    pub fn calls(&self) -> impl Iterator<Item = &Probe> {
        (0..4).flat_map(|round| (round >= 2).then_some(&self.write).into_iter().chain(&self.reads))
    }
}

#[derive(Default)]
pub struct Plan {
    pub(super) repetitions: Vec<Repetition>,
    /// Those of one tool are together.
    pub(super) probes: Vec<Probe>,
    pub notes: Vec<Problem>,
}

fn claims(tool: Tool, hint: &str) -> bool {
    tool.json()["annotations"][hint] == true
}

impl Plan {
    /// Outside the sandbox, only a tool that is named or marked read-only is ever called.
    pub fn new(contract: &Contract, wishes: &Wishes, is_sandboxed: bool) -> Result<Self, PlanError> {
        let paired = wishes.pairs.iter().flat_map(|(write, read)| [write, read]);
        let named: Vec<&str> =
            wishes.tools.iter().chain(wishes.calls.keys()).chain(paired).map(String::as_str).collect();
        if let Some(name) = named.iter().find(|name| contract.tools().all(|tool| tool.name() != **name)) {
            return Err(PlanError::NoSuchTool((*name).to_owned()));
        }
        // If two tools share a name, a call may reach either.
        let is_read_only =
            |tool: Tool| contract.tools().all(|same| same.name() != tool.name() || claims(same, "readOnlyHint"));
        let (mut plan, mut callable, mut passed_over) = (Self::default(), Vec::new(), Vec::new());
        for tool in contract.tools() {
            let is_allowed = is_sandboxed || is_read_only(tool) || named.contains(&tool.name());
            let Some(schema) = tool.input_schema().filter(|schema| is_allowed && schema.is_object()) else {
                passed_over.push(shortened(tool.name(), 60));
                continue;
            };
            match wishes.calls.get(tool.name()).cloned().or_else(|| example_call(schema)) {
                Some(call) if accepts(schema, &call) == Ok(false) => {
                    return Err(PlanError::BadCall(tool.name().to_owned()));
                }
                Some(call) => callable.push((tool, schema, call)),
                None => plan.note("not-probed", tool.name(), "no valid call was found; give one with --call"),
            }
        }
        let probe = |tool: Tool, purpose, call: &Value| Probe {
            tool: tool.name().to_owned(),
            purpose,
            arguments: call.clone(),
            is_valid: true,
        };
        let chosen = callable.iter().filter(|(tool, ..)| wishes.tools.is_empty() || named.contains(&tool.name()));
        for (tool, schema, call) in chosen {
            plan.probes.extend(probes(tool.name(), schema, call));
            if !claims(*tool, "idempotentHint") || claims(*tool, "readOnlyHint") {
                continue;
            }
            let given: Vec<&str> =
                wishes.pairs.iter().filter(|(write, _)| write == tool.name()).map(|(_, read)| &**read).collect();
            let fits = |read: Tool| if given.is_empty() { is_read_only(read) } else { given.contains(&read.name()) };
            let mut reads: Vec<_> = callable.iter().filter(|(read, ..)| fits(*read)).collect();
            // A read without arguments is the likeliest to show everything.
            reads.sort_by_key(|(.., call)| call.as_object().map_or(0, |members| members.len()));
            let reads: Vec<Probe> =
                reads.iter().take(MAX_READS).map(|(read, _, call)| probe(*read, Purpose::PairedRead, call)).collect();
            match reads.is_empty() {
                true => plan.note(
                    "not-probed",
                    tool.name(),
                    "no read can show whether it is idempotent; name one with --pair",
                ),
                false => plan.repetitions.push(Repetition { write: probe(*tool, Purpose::RepeatedWrite, call), reads }),
            }
        }
        if !passed_over.is_empty() && wishes.tools.is_empty() {
            let (count, names) = (counted(passed_over.len(), "tool"), passed_over.join(", "));
            plan.note(
                "not-probed",
                "",
                &format!("{count} may change something, and --tool does not name them: {names}"),
            );
        }
        if plan.probes.is_empty() {
            plan.notes.push(Problem::new(
                Level::Unknown,
                "nothing-probed",
                "no tool could be called, so nothing was learnt",
            ));
        }
        Ok(plan)
    }

    fn note(&mut self, rule: &'static str, tool: &str, message: &str) {
        self.notes.push(Problem::new(Level::Note, rule, message).of_tool(tool));
    }

    /// Repetitions go first, while their writes are still new to the server.
    pub fn calls(&self) -> impl Iterator<Item = &Probe> {
        self.repetitions.iter().flat_map(Repetition::calls).chain(&self.probes)
    }
}
