//! All that a server's page shows of its evidence. It is made when the server is scored, so that a view loads no tool list.

mod excerpt;
mod findings;
mod grid;

use driftless_contract::Replay;
use driftless_diff::Finding;
use driftless_score::{CHART_DAYS, Change, Evidence, Gap, Observation, Point, Score, day_of, history};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use findings::{Findings, Pair};
pub use grid::{Cell, Grid};

const MAX_BREAKS: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct PageContent {
    /// Of the score's last changes, newest first.
    pub breaks: Vec<Findings>,
    /// Of its spans, newest first.
    pub spans: Vec<Findings>,
    pub history: Vec<Point>,
    pub grid: Grid,
    /// Oldest first, with those of the track record.
    pub versions: Vec<Version>,
}

/// An observation's place in the year.
#[derive(Serialize, Deserialize)]
pub struct Version {
    pub label: String,
    pub at: Timestamp,
    pub in_force_from: Timestamp,
    pub is_usable: bool,
    pub gap_after: Option<Gap>,
}

impl Version {
    fn of(observation: &Observation) -> Self {
        Self {
            label: observation.label(),
            at: observation.at,
            in_force_from: observation.in_force_from(),
            is_usable: observation.is_usable(),
            gap_after: observation.gap_after,
        }
    }
}

impl PageContent {
    pub fn of(evidence: Evidence, score: &Score) -> Self {
        let mut evidence = if score.maintainer_reported { evidence.of_reports() } else { evidence };
        // What has been captured but not yet scored is not shown.
        evidence.observations.retain(|observation| day_of(observation.at) <= score.as_of);
        let changes: Vec<&Change> = score.earlier_changes.iter().chain(&score.changes).collect();
        let last_changes = changes.iter().rev().take(MAX_BREAKS);
        let spans = score.spans.iter().rev();
        Self {
            breaks: last_changes
                .map(|one| shown(&evidence, [&one.from, &one.to], &one.findings, &one.replays))
                .collect(),
            spans: spans.map(|one| shown(&evidence, [&one.from, &one.to], &one.findings, &[])).collect(),
            history: history(&evidence, score.as_of, CHART_DAYS.into()),
            grid: Grid::of(&evidence.versions(), &changes),
            versions: evidence.all_versions().into_iter().map(Version::of).collect(),
        }
    }
}

fn shown(evidence: &Evidence, [from, to]: [&str; 2], findings: &[Finding], replays: &[Replay]) -> Findings {
    let contract = |label| evidence.find_by_label(label).map(Observation::unordered_contract).unwrap_or_default();
    let [old, new] = [from, to].map(contract);
    Findings::of(findings, &Pair { target: &evidence.target, from, to, old: &old, new: &new }, replays)
}
