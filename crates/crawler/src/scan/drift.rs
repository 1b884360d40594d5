//! Installs the latest release again with today's dependencies, to see whether it is still the same server.

use std::collections::BTreeSet;

use driftless_capture::{Plan, dependency_cutoff};
use driftless_contract::{Contract, Drift, MovedDependency};
use driftless_diff::{Severity, diff_steady};
use driftless_score::unsteady_tools;

use super::Progress;
use super::confirm::recipe_of;
use super::package::History;
use crate::CrawlError;

impl History<'_> {
    pub(super) async fn drift(&self) -> Result<Option<Drift>, CrawlError> {
        let Some(release) = self.catalog.counted.last() else { return Ok(None) };
        let record = self.record_of(release).filter(|record| record.observation.is_usable());
        let Some((record, recipe)) = record.and_then(|record| Some((record, recipe_of(record)?))) else {
            return Ok(None);
        };
        let (engine, then) = (self.scanner.engine, &record.details.dependencies);
        if then.len() <= 1 || dependency_cutoff(release) > self.scanner.clock.now() {
            return Ok(None);
        }
        (self.scanner.progress)(Progress::CheckingDrift);
        let mut started = engine.start(Plan { cutoff: None, recipe: Some(&recipe), ..self.plan(release) }).await?;
        if !record.details.has_late_tools {
            started.skip_waiting();
        }
        let today = started.observe().await?;
        let moved = match today.dependencies.is_empty() {
            true => Vec::new(),
            false => MovedDependency::between(then, &today.dependencies),
        };
        let changed_tools = changed_tools(&record.observation.captures, &today.captures);
        // With the same dependencies, a difference is the server's own doing.
        let has_drifted = (today.failure.is_some() || !changed_tools.is_empty()) && today.dependencies != *then;
        Ok(has_drifted.then(|| Drift {
            version: release.version.clone(),
            changed_tools,
            failure: today.failure,
            moved,
        }))
    }
}

/// New wording and new spellings of a schema come with every update of an SDK, and are no drift.
fn changed_tools(then: &[Contract], today: &[Contract]) -> Vec<String> {
    let Some((old, new)) = then.first().zip(today.first()) else { return Vec::new() };
    let unsteady = [unsteady_tools(then), unsteady_tools(today)].concat();
    let is_new = |tool: &str| !tool.is_empty() && old.tools().all(|known| known.name() != tool);
    let findings = diff_steady(old, new, &unsteady).into_iter();
    let changed = findings.filter(|finding| finding.severity == Severity::Breaking || is_new(&finding.tool));
    let changed: BTreeSet<String> =
        changed.map(|finding| finding.tool).filter(|tool| !unsteady.contains(tool)).collect();
    changed.into_iter().collect()
}
