//! Compares a running server with its record in the lock.

use driftless_contract::text::counted;
use driftless_contract::{Contract, Surface, SurfaceKind};
use driftless_diff::{Finding, Severity, SurfaceFinding, diff_steady, diff_surface, rules};
use driftless_report::check::ServerReport;
use driftless_score::unsteady_tools;

use crate::{ConnectedServer, Gate, Locked};

impl<'e> Gate<'e> {
    /// A break is believed only when a second run shows it too.
    pub(crate) async fn compare_and_confirm(
        &self,
        mut server: ConnectedServer<'e>,
        locked: &Locked,
        report: &mut ServerReport,
    ) -> Option<ConnectedServer<'e>> {
        let settle_time = self.connector.settle_time();
        if server.contract != locked.contract {
            server.settle(settle_time).await;
        }
        server.read_surface(Some(&locked.surface)).await;
        self.compare(locked, &server, &[], report);
        let counts = |finding: &SurfaceFinding| self.options.is_strict || finding.severity != Severity::Info;
        let surface_differs = report.surface.iter().any(counts);
        let has_failed_list = !failed_lists(&locked.surface, &server.surface).is_empty();
        let seemed_broken = report.surface.iter().any(|finding| finding.severity == Severity::Breaking);
        // A list that failed may have ended the run, which the calls still need.
        if report.findings.iter().any(Finding::is_breaking) || surface_differs || has_failed_list {
            let (first, first_surface) = (server.contract.clone(), server.surface.clone());
            server = self.connector.reconnect(server, report).await?;
            if server.contract != first || surface_differs {
                server.settle(settle_time).await;
            }
            server.read_surface(Some(&first_surface)).await;
            server.surface = first_surface.shared_with(&server.surface);
            let unsteady = unsteady_tools(&[first, server.contract.clone()]);
            self.compare(locked, &server, &unsteady, report);
        }
        let severity = if self.options.is_strict || seemed_broken { Severity::Unknown } else { Severity::Warning };
        let failed_lists = failed_lists(&locked.surface, &server.surface);
        report.problems.extend(failed_lists.into_iter().map(|finding| finding.with_severity(severity)));
        Some(server)
    }

    pub(crate) fn compare(
        &self,
        locked: &Locked,
        server: &ConnectedServer,
        unsteady: &[String],
        report: &mut ServerReport,
    ) {
        server.describe(report);
        self.compare_tools(locked, &server.contract, unsteady, report);
        self.compare_surface(locked, &server.surface, report);
    }

    pub(crate) fn compare_tools(
        &self,
        locked: &Locked,
        listed: &Contract,
        unsteady: &[String],
        report: &mut ServerReport,
    ) {
        let settings = self.settings.of(&locked.name);
        let mut findings = Vec::new();
        if *listed != locked.contract || !unsteady.is_empty() {
            findings = diff_steady(&locked.contract, listed, &[&locked.unsteady, unsteady].concat());
        }
        for finding in &mut findings {
            // A tool that varied when it was locked was never promised, unless the team names it.
            if locked.unsteady.contains(&finding.tool) && settings.tools.is_none() {
                finding.set_severity(Severity::Warning);
            }
        }
        let counts = |finding: &Finding| self.settings.counts(&locked.name, finding);
        (report.findings, report.ignored) = findings.into_iter().partition(counts);
        let milder = report.ignored.iter().filter(|finding| self.settings.is_too_mild_to_fail(&locked.name, finding));
        report.milder = milder.cloned().collect();
    }

    fn compare_surface(&self, locked: &Locked, surface: &Surface, report: &mut ServerReport) {
        report.surface.clear();
        for change in diff_surface(&locked.surface, surface) {
            let finding = change.as_finding();
            if change.kind == SurfaceKind::Resource && finding.is(&rules::SURFACE_ADDED) {
                // One run cannot tell it from data.
            } else if self.settings.of(&locked.name).covers(&finding) {
                report.ignored.push(finding);
            } else if self.settings.is_below_fail_on(&locked.name, &finding) {
                report.milder.push(finding.clone());
                report.ignored.push(finding);
            } else {
                report.surface.push(change);
            }
        }
    }
}

fn failed_lists(locked: &Surface, listed: &Surface) -> Vec<Finding> {
    let has_failed = |kind: &SurfaceKind| locked.list(*kind).is_some() && listed.list(*kind).is_none();
    let finding = |kind: SurfaceKind| {
        let message = format!("it did not list its {}s, so they were not compared", kind.in_words());
        Finding::about_server(&rules::LIST_FAILED, message)
    };
    SurfaceKind::LISTS.into_iter().filter(has_failed).map(finding).collect()
}

/// What `--strict` makes of the changes that break no call.
pub(crate) fn strict_failure(report: &ServerReport) -> Option<Finding> {
    let rewordings = [
        &rules::DESCRIPTION_CHANGED,
        &rules::TITLE_CHANGED,
        &rules::ANNOTATION_CHANGED,
        &rules::INSTRUCTIONS_CHANGED,
        &rules::SURFACE_REWORDED,
    ];
    let counts = |finding: &Finding| {
        let is_surprising = finding.may_change_behaviour() && !finding.is(&rules::TOOL_AMBIGUOUS);
        is_surprising || rewordings.iter().any(|rule| finding.is(rule))
    };
    let count = report.changes().filter(counts).count();
    let changes = counted(count, "change");
    let message = format!("{changes} to what the server says of itself; `driftless lock --update` accepts");
    (count > 0).then(|| Finding::about_server(&rules::STRICT, message))
}
