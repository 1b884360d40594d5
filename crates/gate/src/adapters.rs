//! The adapters of `driftless.toml` that are in force: approved, and verified against what the server lists now.

use driftless_contract::Contract;
use driftless_diff::adapter::Adapter;
use driftless_diff::{Finding, Severity, rules};
use driftless_report::check::ServerReport;
use serde_json::json;

use crate::{ApprovalRequest, Gate, Locked, SETTINGS_FILE};

impl Gate<'_> {
    /// Apart from the file's calls and alerts, so that approving these approves nothing else.
    pub(crate) fn request_for_adapters(&self, server: &str, adapters: &[Adapter]) -> ApprovalRequest {
        let (path, content) = (&self.settings.path, json!({"server": server, "adapters": adapters}));
        ApprovalRequest::new(&self.places, path, SETTINGS_FILE, self.places.shown(path), content)
    }

    /// None when there is nothing to approve. A trusted client's file does not vouch for them, since `proxy install`
    /// is what names that.
    pub(crate) fn unapproved_adapters(&self, server: &str) -> Option<ApprovalRequest> {
        let adapters = &self.settings.of(server).adapters;
        let request = self.request_for_adapters(server, adapters);
        let is_vouched_for = self.options.settings_file.is_some() && !self.options.are_from_an_entry;
        (!adapters.is_empty() && !is_vouched_for && !request.is_approved()).then_some(request)
    }

    /// Moves the breaks that an adapter mends out of the report's findings, and returns the adapters in force.
    pub(crate) fn apply_adapters(
        &self,
        locked: &Locked,
        listed: &Contract,
        is_proxied: bool,
        report: &mut ServerReport,
    ) -> Vec<Adapter> {
        let is_approved = self.unapproved_adapters(&locked.name).is_none();
        let mut in_force: Vec<Adapter> = Vec::new();
        for adapter in &self.settings.of(&locked.name).adapters {
            let tool = &adapter.tool;
            if !has_changed(tool, &locked.contract, listed) || in_force.iter().any(|other| other.tool == *tool) {
                continue;
            }
            let is_its_fault = |finding: &Finding| finding.tool == *tool && !finding.severity.passes();
            let why = match adapter.verify(&locked.contract, listed) {
                Ok(cautions) if is_approved => {
                    for findings in [&mut report.findings, &mut report.ignored] {
                        report.adapted.extend(findings.extract_if(.., |finding| is_its_fault(finding)));
                    }
                    report.milder.retain(|finding| finding.tool != *tool);
                    report.problems.push(note_of(adapter, &report.name, is_proxied));
                    // For a tool that kept its name, the diff has them already.
                    report.findings.extend(cautions.into_iter().filter(|_| adapter.to.is_some()));
                    in_force.push(adapter.clone());
                    continue;
                }
                Ok(_) => "is not approved as it stands".to_owned(),
                Err(refusal) => format!("does not fit: {}", refusal.why),
            };
            if report.findings.iter().any(is_its_fault) {
                let message = format!("its adapter {why}; see `driftless adapt {}`", shell_words::quote(&report.name));
                report.problems.push(Finding::about_tool(&rules::ADAPTER_UNUSED, tool, message));
            }
        }
        in_force
    }
}

/// An adapter rests while the server has the tool as it was locked, and once the lock has lost the tool.
pub(crate) fn has_changed(name: &str, locked: &Contract, listed: &Contract) -> bool {
    locked.tools().any(|tool| tool.name() == name && !listed.has(tool.json()))
}

fn note_of(adapter: &Adapter, label: &str, is_proxied: bool) -> Finding {
    let message = format!("it has changed, and its calls are adapted to `{}`", adapter.target());
    if is_proxied {
        return Finding::about_tool(&rules::ADAPTED, &adapter.tool, message);
    }
    let advice = format!("`driftless proxy install {}` puts that into its entry", shell_words::quote(label));
    let message = format!("{message}, but only behind the proxy; {advice}");
    Finding::about_tool(&rules::ADAPTED, &adapter.tool, message).with_severity(Severity::Warning)
}
