//! Proves that every call which the lock allows is, once rewritten, one that the new tool takes.

use driftless_contract::{Contract, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use super::Adapter;
use super::image::{Obstacle, image};
use crate::tools::sole_tool;
use crate::wording::quoted;
use crate::{Budget, CallCheck, Finding, Witness, example_call, input, notes, rules};

/// Why an adapter is not used.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Refusal {
    pub why: String,
    /// A call that the lock allows, and that fails once it is rewritten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Witness>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<Witness>,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, call: None, rewritten: None }
    }
}

impl Adapter {
    /// On success, what may still make a rewritten call do or return something else.
    pub fn verify(&self, locked: &Contract, listed: &Contract) -> Result<Vec<Finding>, Box<Refusal>> {
        let refusal = |why: String| Box::new(Refusal::from(why));
        let no_tool = |owner: &str, name: &str| refusal(format!("the {owner} has no usable tool {}", quoted(name)));
        let old = sole_tool(locked, &self.tool).ok_or_else(|| no_tool("lock", &self.tool))?;
        let new = sole_tool(listed, self.target()).ok_or_else(|| no_tool("server", self.target()))?;
        let rewritten = self.rewritten_tool(old).map_err(refusal)?;
        let Some(rewritten) = Tool::new(&rewritten) else { return Err(no_tool("lock", &self.tool)) };
        let mut faults = input::findings(rewritten, new, Budget::OF_ONE_TOOL);
        faults.retain(|finding| !finding.severity.passes());
        if let Some(first) = faults.first() {
            let shown = faults.iter().find_map(|fault| self.refusal_with_call(fault, old, new));
            return Err(Box::new(shown.unwrap_or(format!("could not prove that it fits: {}", first.message).into())));
        }
        if let Some(promise) = lost_promise(old, new).filter(|_| !self.allow_destructive) {
            let target = quoted(self.target());
            return Err(refusal(format!(
                "the locked tool is {promise}, and {target} is not; `allow_destructive = true` accepts that"
            )));
        }
        let mut cautions = notes::findings(rewritten, new, &[]);
        cautions.retain(|note| note.may_change_behaviour() && !note.is(&rules::TOOL_AMBIGUOUS));
        Ok(cautions)
    }

    /// The locked definition, with the schema of its rewritten calls.
    pub(super) fn rewritten_tool(&self, old: Tool) -> Result<Value, Obstacle> {
        let mut tool = old.json().clone();
        tool["inputSchema"] = image(old.input_schema().unwrap_or(&Value::Null), &self.rules)?;
        Ok(tool)
    }

    /// None unless the validator confirms the fault with a locked call.
    fn refusal_with_call(&self, fault: &Finding, old: Tool, new: Tool) -> Option<Refusal> {
        let mut undone = fault.witness.as_ref()?.arguments.clone();
        self.undo(&mut undone);
        let mut completed = example_call(old.input_schema()?).unwrap_or_else(|| json!({}));
        completed.as_object_mut()?.extend(undone.as_object()?.clone());
        let (before, after) = (CallCheck::new(old.input_schema()?), CallCheck::new(new.input_schema()?));
        [undone, completed].into_iter().find_map(|arguments| {
            let mut rewritten = arguments.clone();
            self.rewrite(&mut rewritten);
            let is_confirmed = before.allows(&arguments) == Ok(true) && after.allows(&rewritten) == Ok(false);
            is_confirmed.then(|| Refusal {
                why: fault.message.clone(),
                call: Some(Witness { tool: self.tool.clone(), arguments }),
                rewritten: Some(Witness { tool: self.target().to_owned(), arguments: rewritten }),
            })
        })
    }
}

/// With the protocol's defaults, by which a tool that says nothing may destroy.
pub fn lost_promise(old: Tool, new: Tool) -> Option<&'static str> {
    let is_read_only = |tool: Tool| tool.json()["annotations"]["readOnlyHint"] == true;
    let only_adds = |tool: Tool| is_read_only(tool) || tool.json()["annotations"]["destructiveHint"] == false;
    if is_read_only(old) && !is_read_only(new) {
        Some("read-only")
    } else {
        (only_adds(old) && !only_adds(new)).then_some("free of destructive effects")
    }
}
