//! Which of a history's tool lists fit in memory together: the newest, up to a limit.

use std::collections::{HashMap, HashSet};

use driftless_contract::{Contract, Hash, SharedWeight};
use driftless_score::{Observation, TOO_HEAVY};
use serde::Serialize;

use crate::{Record, Standing};

/// What a subject's distinct lists may weigh together. Two of the largest that a capture accepts fit.
pub const MAX_HISTORY_WEIGHT: usize = 160 << 20;
const MAX_REPORTS_WEIGHT: usize = 64 << 20;

/// Each has a limit of its own, so that no report and no voided list pushes our own captures out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Share {
    Captured,
    Reported,
    Voided,
}

impl Share {
    pub fn of(standing: Standing, is_voided: bool) -> Self {
        match standing {
            _ if is_voided => Self::Voided,
            Standing::Reported => Self::Reported,
            _ => Self::Captured,
        }
    }

    pub fn max_weight(self) -> usize {
        if self == Self::Reported { MAX_REPORTS_WEIGHT } else { MAX_HISTORY_WEIGHT }
    }
}

impl Record {
    pub(crate) fn into_too_heavy(mut self) -> Self {
        self.observation.voided.get_or_insert_with(|| TOO_HEAVY.to_owned());
        self.without_voided_captures()
    }
}

/// Does to captures in memory what the store does as it loads them.
pub fn drop_what_does_not_fit(records: &mut [Record]) {
    // The store keeps the first spelling of a list.
    let captures = records.iter().rev().flat_map(|record| &record.observation.captures);
    let mut uncounted: HashMap<Hash, Contract> = captures.map(|list| (list.hash().clone(), list.clone())).collect();
    let mut counted_surfaces = HashSet::new();
    let mut weight = SharedWeight::default();
    let is_captured =
        |record: &&mut Record| Share::of(record.standing, record.observation.voided.is_some()) == Share::Captured;
    for record in records.iter_mut().rev().filter(is_captured) {
        let Observation { captures, surface, .. } = &record.observation;
        for capture in captures.iter().filter_map(|capture| uncounted.remove(capture.hash())) {
            let _ = weight.add_list(&as_stored(&capture));
        }
        if let Some(surface) = surface.as_ref().filter(|surface| counted_surfaces.insert(surface.hash())) {
            weight.add_other(&as_stored(surface));
        }
        if weight.total > MAX_HISTORY_WEIGHT {
            *record = std::mem::take(record).into_too_heavy();
        }
    }
}

fn as_stored(list: &impl Serialize) -> String {
    serde_json::to_string(list).unwrap_or_default()
}
