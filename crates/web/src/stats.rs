//! The state of the registry, counted over every public score.

use std::collections::BTreeMap;

use driftless_score::schema::Instant;
use driftless_score::{Status, Summary};
use driftless_store::{Store, StoreError};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

pub type Counts = BTreeMap<String, usize>;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Stats {
    /// Targets with a public score.
    pub servers: usize,
    /// Those that are stable or unstable. A share of stable servers is of these alone.
    pub judged: usize,
    #[schemars(with = "Instant")]
    pub counted_at: Timestamp,
    /// Targets by status.
    pub statuses: Counts,
    /// Targets by the outcome of their newest release or visit.
    pub outcomes: Counts,
    /// Breaks inside the window, by `silent` or `announced`.
    pub notices: Counts,
    /// Breaks inside the window, by each rule that they have a finding of.
    pub rules: Counts,
}

impl Stats {
    pub async fn count(store: &Store, now: Timestamp) -> Result<Self, StoreError> {
        let mut stats = Self { counted_at: now, ..Self::default() };
        store.for_each_summary(|summary| stats.add(summary)).await?;
        Ok(stats)
    }

    fn add(&mut self, summary: Summary) {
        self.servers += 1;
        self.judged += usize::from(matches!(summary.status, Status::Stable | Status::Unstable));
        increment(&mut self.statuses, summary.status.to_string());
        if let Some(outcome) = summary.latest_outcome {
            increment(&mut self.outcomes, outcome);
        }
        for change in summary.breaks {
            if let Some(label) = change.label {
                increment(&mut self.notices, label.as_str().into());
            }
            for rule in change.rules {
                increment(&mut self.rules, rule);
            }
        }
    }
}

fn increment(counts: &mut Counts, key: String) {
    *counts.entry(key).or_default() += 1;
}
