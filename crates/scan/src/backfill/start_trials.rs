//! Finds the release with which a command line stopped working, with as few starts as it can.

use std::collections::BTreeMap;

use driftless_capture::TrialSide;
use driftless_contract::StartTrial;
use driftless_score::day_of;
use driftless_store::{Record, Standing};

use super::{History, recipe_of};
use crate::ScanError;

/// By the version of the newer release.
pub(super) type Trials = BTreeMap<String, StartTrial>;

impl History<'_> {
    /// Tries the first and the last of the releases that have had no trial, and halves the span while they differ.
    pub(super) async fn try_starts(&self) -> Result<Trials, ScanError> {
        let mut trials = Trials::new();
        // The user's own values would be part of every command line.
        let has_user_values = !self.backfill.launch.is_empty();
        if has_user_values || self.backfill.is_for_score_only {
            return Ok(trials);
        }
        let started = self.started_releases();
        let lacks_a_trial = |step: &usize| self.lacks_a_trial(started[*step], started[*step + 1]);
        let untried: Vec<usize> = (0..started.len().saturating_sub(1)).filter(lacks_a_trial).collect();
        let Some((first, last)) = untried.first().zip(untried.last()) else { return Ok(trials) };
        let mut spans = vec![&started[*first..=*last + 1]];
        while let Some(span) = spans.pop() {
            let trial = self.trial(span[0], span[span.len() - 1]).await?;
            if span.len() > 2 && !trial.found_nothing() {
                let middle = span.len() / 2;
                spans.extend([&span[..=middle], &span[middle..]]);
                continue;
            }
            for pair in span.windows(2).filter(|pair| self.lacks_a_trial(pair[0], pair[1])) {
                let [from, to] = [pair[0], pair[1]].map(|position| self.records[position].observation.label());
                trials.insert(to, StartTrial { from, ..trial.clone() });
            }
        }
        Ok(trials)
    }

    /// Positions among the records, in the order in which they came into force.
    fn started_releases(&self) -> Vec<usize> {
        let has_started = |position: &usize| {
            let Record { standing, observation, .. } = &self.records[*position];
            *standing == Standing::Counts && observation.startup.is_some() && !observation.captures.is_empty()
        };
        let positions = self.catalog.counted.iter().filter_map(|release| self.position(&release.version));
        positions.filter(has_started).collect()
    }

    fn lacks_a_trial(&self, old: usize, new: usize) -> bool {
        let (old, new) = (&self.records[old].observation, &self.records[new].observation);
        let is_shown = day_of(new.in_force_from()) >= self.first_day();
        let tried_from = new.startup.as_ref().map(|startup| startup.trial.as_ref().map(|trial| &trial.from));
        is_shown && tried_from.is_some_and(|from| from != old.version.as_ref())
    }

    async fn trial(&self, old: usize, new: usize) -> Result<StartTrial, ScanError> {
        let recipes = [old, new].map(|position| recipe_of(&self.records[position]));
        let side = |position: usize, recipe| {
            let observation = &self.records[position].observation;
            let release = self.catalog.find(observation.version.as_deref()).ok()?;
            let options = &observation.startup.as_ref()?.options;
            Some(TrialSide { plan: self.plan(release), recipe: Option::as_ref(recipe)?, options })
        };
        let Some((old, new)) = side(old, &recipes[0]).zip(side(new, &recipes[1])) else {
            return Ok(StartTrial::default());
        };
        Ok(self.scanner.engine.try_starts(old, new).await?)
    }

    pub(super) fn keep_trials(&mut self, trials: Trials) {
        for (version, trial) in trials {
            let Some(position) = self.position(&version) else { continue };
            if let Some(startup) = &mut self.records[position].observation.startup {
                startup.trial = Some(trial);
            }
            self.unsaved.insert(version);
        }
    }
}
