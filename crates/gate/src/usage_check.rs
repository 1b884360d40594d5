//! With `--usage`, holds a server only to the calls that the team has made.

use driftless_contract::Contract;
use driftless_diff::usage::UsageVerdict;
use driftless_diff::{Finding, Severity, rules};
use driftless_report::check::ServerReport;
use driftless_score::doubted;

use crate::{Gate, Locked};

impl Gate<'_> {
    pub(crate) fn apply_usage(&self, locked: &Locked, listed: &Contract, report: &mut ServerReport) {
        let Some(record) = &self.options.usage else { return };
        if let Some((verdict, unmet)) = self.judge_by_usage(locked, listed, &mut report.findings) {
            report.usage = Some(verdict);
            report.unmet = unmet;
        }
        // Only the calls of tools are recorded.
        report.surface.iter_mut().for_each(|finding| finding.lower_to(Severity::Unknown));
        let is_in_doubt = report.changes().any(|finding| !finding.severity.passes());
        if report.usage.is_none() && (is_in_doubt || record.is_empty()) {
            report.problems.push(Finding::about_server(&rules::NO_USAGE, no_usage(&report.name)));
        }
    }

    /// Leaves in `findings` what a recorded call may meet, and returns the rest. None without a record.
    pub(crate) fn judge_by_usage(
        &self,
        locked: &Locked,
        listed: &Contract,
        findings: &mut Vec<Finding>,
    ) -> Option<(UsageVerdict, Vec<Finding>)> {
        let Some(usage) = self.options.usage.as_ref()?.of(&locked.name) else {
            for finding in findings.iter_mut().filter(|finding| finding.is_breaking()) {
                *finding = doubted(finding.clone(), "no call of this server is recorded");
            }
            return None;
        };
        Some(usage.judge(&locked.contract, listed, findings))
    }
}

pub(crate) fn no_usage(label: &str) -> String {
    let command = format!("driftless proxy install {} --record", shell_words::quote(label));
    format!("none of its calls is recorded; `{command}` records them, and `driftless usage import` reads a log")
}
