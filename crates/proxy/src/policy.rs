//! What the client gets to see and to call, given the lock and the server's last list.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Contract, Tool};
use driftless_diff::adapter::{Adapter, lost_promise};
use driftless_diff::{CallCheck, rules};
use driftless_gate::{ListView, Locked};
use driftless_report::check::ServerReport;
use serde_json::{Value, json};

use crate::refusal::{Change, changes_in_words};

/// What the protocol has in a list's result beside its tools and its cursor.
const RESULT_KEYS: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];

pub(crate) enum Verdict {
    Pass,
    /// The call's `params` have been rewritten.
    Adapted,
    /// With what the model is told.
    Refused(String),
}

enum Treatment {
    /// A call passes if the new tool still takes it. Without `checks` the tool is gone.
    Check {
        checks: Option<[CallCheck; 2]>,
        changes: Vec<Change>,
        has_unused_adapter: bool,
    },
    Adapt {
        adapter: Adapter,
        locked: CallCheck,
    },
}

pub(crate) struct Policy {
    locked: Arc<Locked>,
    is_enforced: bool,
    label: String,
    view: ListView,
    /// Whether the settings have adapters, which a list may bring into force.
    has_adapters: bool,
    /// As the server sent it. None before the first list.
    listed: Option<Contract>,
    /// As the lock would hold it.
    visible: Option<Arc<Contract>>,
    /// By tool, the keys of its locked definition that promise what the server no longer does.
    pub withdrawn: BTreeMap<String, Vec<&'static str>>,
    /// For the tools whose calls do not simply pass.
    treatments: HashMap<String, Treatment>,
}

fn named<'a>(contract: &'a Contract, name: &str) -> Option<Tool<'a>> {
    contract.tools().find(|tool| tool.name() == name)
}

fn schema_of(contract: &Contract, name: &str) -> Option<CallCheck> {
    named(contract, name).and_then(Tool::input_schema).map(CallCheck::new)
}

/// A client would reject results by an outdated schema, and might run a tool unasked that says it only reads.
fn outdated_promises(locked: Tool, listed: Tool) -> Vec<&'static str> {
    let has_other_results = locked.json().get("outputSchema").is_some_and(|own| *own != listed.json()["outputSchema"]);
    let keys = [has_other_results.then_some("outputSchema"), lost_promise(locked, listed).map(|_| "annotations")];
    keys.into_iter().flatten().collect()
}

impl Policy {
    pub fn new(locked: Arc<Locked>, label: &str, view: &ListView, is_enforced: bool, has_adapters: bool) -> Self {
        let (label, view) = (label.to_owned(), view.clone());
        Self {
            locked,
            is_enforced,
            label,
            view,
            has_adapters,
            listed: None,
            visible: None,
            withdrawn: BTreeMap::new(),
            treatments: HashMap::new(),
        }
    }

    /// `report` compares the list with the lock, and `adapters` are those in force.
    pub fn for_list(mut self, listed: &Contract, report: &ServerReport, adapters: &[Adapter]) -> Self {
        // What the team has accepted for its checks still breaks a call.
        let faults = report.findings.iter().chain(&report.ignored).filter(|finding| !finding.severity.passes());
        for fault in faults.filter(|_| self.is_enforced) {
            let treatment = self.treatments.entry(fault.tool.clone()).or_insert_with(|| {
                let checks = schema_of(&self.locked.contract, &fault.tool).zip(schema_of(listed, &fault.tool));
                let mut notes = report.problems.iter().filter(|problem| problem.tool == fault.tool);
                let has_unused_adapter = notes.any(|note| note.is(&rules::ADAPTER_UNUSED));
                Treatment::Check { checks: checks.map(Into::into), changes: Vec::new(), has_unused_adapter }
            });
            if let Treatment::Check { changes, .. } = treatment {
                changes.push(Change::of(fault, named(&self.locked.contract, &fault.tool), named(listed, &fault.tool)));
            }
        }
        for adapter in adapters {
            if let Some(locked) = schema_of(&self.locked.contract, &adapter.tool) {
                self.treatments.insert(adapter.tool.clone(), Treatment::Adapt { adapter: adapter.clone(), locked });
            }
        }
        let visible = self.view.visible(listed);
        for tool in self.locked.contract.tools() {
            let adapter = adapters.iter().find(|adapter| adapter.tool == tool.name());
            let called = named(&visible, adapter.map_or(tool.name(), Adapter::target));
            let keys = called.map(|called| outdated_promises(tool, called)).unwrap_or_default();
            if !keys.is_empty() && (self.is_enforced || adapter.is_some()) {
                self.withdrawn.insert(tool.name().to_owned(), keys);
            }
        }
        let visible =
            Some(visible).filter(|visible| !self.is_enforced && visible.hash() != self.locked.contract.hash());
        Self { listed: Some(listed.clone()), visible: visible.map(Arc::new), ..self }
    }

    /// The lock, and the tools that the model sees if they are others.
    pub fn offered(&self) -> (Arc<Locked>, Option<Arc<Contract>>) {
        (self.locked.clone(), self.visible.clone())
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.view.secrets.scrub(text)
    }

    pub fn is_enforced(&self) -> bool {
        self.is_enforced
    }

    /// Whether lists and calls have to wait for the server's current list.
    pub fn depends_on_the_list(&self) -> bool {
        self.is_enforced || self.has_adapters
    }

    /// Whether a page that the server has sent shows that its list has changed.
    pub fn is_outdated_by(&self, result: &Value, is_first_page: bool) -> bool {
        let Some((known, page)) = self.listed.as_ref().zip(result["tools"].as_array()) else { return false };
        let is_whole = is_first_page && result["nextCursor"].is_null();
        (is_whole && page.len() != known.entries().len()) || page.iter().any(|tool| !known.has(tool))
    }

    /// Rewrites the result of a `tools/list`, and says whether it did.
    pub fn present_list(&self, result: &mut Value, is_first_page: bool) -> bool {
        if !self.is_enforced && self.treatments.is_empty() {
            return false;
        }
        let is_held = |name: &str| self.is_enforced || self.treatments.contains_key(name);
        let sent = Contract::new(result["tools"].as_array().cloned().unwrap_or_default());
        let others = sent.values().filter(|tool| !is_held(tool["name"].as_str().unwrap_or_default()));
        let held = self.locked.contract.tools().filter(|tool| is_first_page && is_held(tool.name()));
        // The lock lacks the user's own values, which the model should still see where nothing else differs.
        let redacted = self.view.secrets.scrub_contract(sent.clone());
        let as_sent = |tool: Tool| {
            let position = redacted.values().position(|other| other == tool.json());
            let mut definition = position.map_or(tool.json(), |position| &*sent.entries()[position]).clone();
            if let Some((members, keys)) = definition.as_object_mut().zip(self.withdrawn.get(tool.name())) {
                members.retain(|key, _| !keys.contains(&key.as_str()));
            }
            definition
        };
        let tools: Value = others.cloned().chain(held.map(as_sent)).collect();
        let mut members = result.as_object().cloned().unwrap_or_default();
        members.retain(|key, _| !self.is_enforced || RESULT_KEYS.contains(&key.as_str()));
        members.insert("tools".to_owned(), tools);
        *result = members.into();
        true
    }

    /// Puts the locked instructions into the server's greeting, and says whether they were others.
    pub fn present_greeting(&self, result: &mut Value) -> bool {
        let surface = &self.locked.surface;
        let are_as_locked = self.view.instructions(result["instructions"].as_str()) == surface.instructions;
        let Some(members) = result.as_object_mut().filter(|_| surface.is_recorded() && !are_as_locked) else {
            return false;
        };
        members.shift_remove("instructions");
        members.extend(surface.instructions.iter().map(|text| ("instructions".to_owned(), json!(text))));
        true
    }

    pub fn judge_call(&self, params: &mut Value) -> Verdict {
        let name = params["name"].as_str().unwrap_or_default().to_owned();
        let label = shell_words::quote(&self.label);
        let shown = safe_excerpt(&name, 100);
        if self.is_enforced && !self.locked.contract.tools().any(|tool| tool.name() == name) {
            let advice = format!(
                "Ask the user to run `driftless check {label}`, and `driftless lock --update {label}` to approve it"
            );
            return Verdict::Refused(format!("`{shown}` is not among the approved tools of this server. {advice}."));
        }
        let Some(treatment) = self.treatments.get(&name) else { return Verdict::Pass };
        let mut arguments = params.get("arguments").filter(|given| !given.is_null()).cloned().unwrap_or(json!({}));
        match treatment {
            Treatment::Adapt { adapter, locked } if locked.allows(&arguments) == Ok(true) => {
                adapter.rewrite(&mut arguments);
                params["name"] = json!(adapter.target());
                params["arguments"] = arguments;
                Verdict::Adapted
            }
            // An adapter is verified for the calls that the lock allows, and for no others.
            Treatment::Adapt { .. } => Verdict::Refused(format!(
                "These arguments do not fit the input schema of `{shown}`. Send only the parameters that it declares, with values that it allows."
            )),
            Treatment::Check { checks, changes, has_unused_adapter } => {
                let is_taken = checks.as_ref().map_or(Ok(false), |[old, new]| new.still_takes(&arguments, old));
                if is_taken.unwrap_or(!changes.iter().any(|change| change.is_breaking)) {
                    return Verdict::Pass;
                }
                let advice = match has_unused_adapter {
                    true => format!(
                        "Its adapter is not approved here, or does not fit. Ask the user to run `driftless adapt {label}`"
                    ),
                    false => format!(
                        "Ask the user to run `driftless adapt {label}` to repair such calls, or `driftless lock --update {label}` to accept the change"
                    ),
                };
                let changes = changes_in_words(changes, &arguments);
                Verdict::Refused(format!(
                    "`{shown}` has changed since it was locked, and no longer takes this call: {changes}. {advice}."
                ))
            }
        }
    }
}
