//! Which of a server's tools a client or a model API would reject, and whether that matters.

use std::collections::{BTreeMap, BTreeSet};

use driftless_contract::{Contract, Tool};
use driftless_diff::{Finding, Severity, rules};
use serde_json::Value;

use crate::list_readers::ListReader;
use crate::repairs::repaired;
use crate::{Client, Provider, conventions};

const MAX_GEMINI_TOOLS: usize = 512;

/// A rejection by a chosen provider fails. With none chosen, one by the client's own provider does, unless it is for
/// the tool's name, which clients rewrite. Every other rejection is a warning.
pub struct ProviderCheck<'a> {
    pub chosen: Option<&'a [Provider]>,
    /// None for a server that no client configures.
    pub client: Option<Client>,
    /// Tools for which a fault that is known only from bug reports is a warning.
    pub tolerated: Option<&'a Contract>,
}

/// The providers that reject a tool for one reason.
#[derive(Default)]
struct Rejection {
    providers: Vec<&'static str>,
    fails: bool,
}

impl ProviderCheck<'_> {
    /// A tool that is not `depended_on` fails nothing.
    pub fn findings(&self, contract: &Contract, depended_on: impl Fn(&str) -> bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut names = BTreeSet::new();
        let repairs = self.client.map(|client| conventions::of(client).repairs()).unwrap_or_default();
        for tool in contract.tools() {
            let is_repeated = !names.insert(tool.name());
            let is_tolerated = self.tolerated.is_some_and(|tolerated| tolerated.has(tool.json()));
            let as_sent_on = repaired(tool.json(), repairs);
            for (reason, rejection) in
                self.rejections(Tool::new(&as_sent_on).unwrap_or(tool), is_repeated, is_tolerated)
            {
                let message = format!("{} would reject it: {reason}", rejection.providers.join(" and "));
                let finding = Finding::about_tool(&rules::PROVIDER_REJECTS, tool.name(), message);
                findings.push(finding.with_severity(severity(rejection.fails && depended_on(tool.name()))));
            }
        }
        if names.len() > MAX_GEMINI_TOOLS
            && let Some(gemini) = self.providers().iter().find(|provider| provider.is_gemini())
        {
            let message = format!("gemini would reject the list: it takes at most {MAX_GEMINI_TOOLS} tools");
            let finding = Finding::about_server(&rules::PROVIDER_REJECTS, message);
            findings.push(finding.with_severity(severity(self.matters(*gemini))));
        }
        findings
    }

    fn providers(&self) -> &[Provider] {
        self.chosen.unwrap_or(&Provider::DEFAULT)
    }

    /// A client that has no provider of its own may talk to any.
    fn matters(&self, provider: Provider) -> bool {
        self.own_provider().is_none() || self.is_surely_used(provider)
    }

    fn is_surely_used(&self, provider: Provider) -> bool {
        self.chosen.is_some() || self.own_provider() == Some(provider)
    }

    fn own_provider(&self) -> Option<Provider> {
        conventions::of(self.client?).provider()
    }

    fn rejections(&self, tool: Tool, is_repeated: bool, is_tolerated: bool) -> BTreeMap<String, Rejection> {
        let mut by_reason: BTreeMap<String, Rejection> = BTreeMap::new();
        let mut add = |reason: String, provider: Provider, fails: bool| {
            let rejection = by_reason.entry(reason).or_default();
            rejection.providers.push(provider.id());
            rejection.fails |= fails;
        };
        for &provider in self.providers() {
            let repetition = is_repeated.then(|| "two tools have this name".to_owned());
            if let Some(reason) = provider.name_fault(tool.name()).or(repetition) {
                add(reason, provider, self.chosen.is_some());
            }
            if let Some(reason) = provider.schema_fault(tool) {
                add(reason, provider, self.matters(provider));
            } else if self.is_surely_used(provider)
                && let Some((reason, is_certain)) = provider.reported_fault(tool)
            {
                add(reason, provider, is_certain && !is_tolerated);
            }
        }
        by_reason
    }
}

/// What a client would hold against one entry of a list, as the server sent it.
pub fn refusal_by(client: Client, tool: &Value, revision: Option<&str>) -> Option<Finding> {
    let reader = conventions::of(client).list_reader();
    let name = tool["name"].as_str().unwrap_or_default();
    let finding =
        |message: String| Finding::about_tool(&rules::CLIENT_REJECTS, name, format!("{} {message}", client.id()));
    if let Some(fault) = reader.fault(tool, revision) {
        return Some(finding(format!("would load none of this server's tools: {fault}")));
    }
    let is_draft_7 = tool["outputSchema"]["$schema"].as_str().is_some_and(|dialect| dialect.contains("draft-07"));
    let message = "is known to refuse every call of a tool whose output schema declares draft 7";
    (is_draft_7 && reader == ListReader::TypeScriptSdkWithoutDraft7)
        .then(|| finding(message.to_owned()).with_severity(Severity::Warning))
}

fn severity(fails: bool) -> Severity {
    if fails { Severity::Breaking } else { Severity::Warning }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_client_refuses_what_its_reader_cannot_read() {
        let object = json!({"type": "object"});
        let dangling = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/A"}}});
        let unused = json!({"type": "object", "$defs": {"A": {"$ref": "#/$defs/B"}}});
        let sdk = "claude-code claude-desktop cursor gemini-cli opencode";
        for (tool, refusing) in [
            (json!({"inputSchema": object, "outputSchema": unused}), ""),
            (json!({"input_schema": object}), "claude-code claude-desktop codex cursor gemini-cli opencode zed"),
            (json!({"inputSchema": {"type": "object", "properties": {"a": true}}}), sdk),
            (json!({"inputSchema": {"type": "object", "properties": {"a": {"items": true}}}}), ""),
            (json!({"inputSchema": {"type": "object", "required": null}}), sdk),
            (json!({"inputSchema": object, "description": null}), sdk),
            (json!({"inputSchema": object, "annotations": {"readOnlyHint": "true"}}), sdk),
            (json!({"inputSchema": object, "outputSchema": {"type": "array"}}), sdk),
            (json!({"inputSchema": object, "outputSchema": dangling}), "claude-code claude-desktop cursor"),
        ] {
            let mut tool = tool;
            tool["name"] = json!("a");
            let found =
                Client::ALL.into_iter().filter(|client| refusal_by(*client, &tool, Some("2025-11-25")).is_some());
            assert_eq!(found.map(Client::id).collect::<Vec<_>>().join(" "), refusing, "{tool}");
        }
        let array = json!({"name": "a", "inputSchema": object, "outputSchema": {"type": "array"}});
        assert_eq!(refusal_by(Client::ClaudeCode, &array, Some("2026-07-28")), None);
    }
}
