//! Captures both sides of a break again before it is recorded, and replays its witnesses.

use std::collections::{BTreeMap, BTreeSet};

use driftless_capture::{CaptureError, Outcome, Recipe, Server, make_comparable, replay};
use driftless_contract::{Contract, Failure, Phase, Reason, Replay};
use driftless_score::{Change, changes};
use driftless_store::{Record, Standing};
use futures::future::try_join_all;

use super::package::History;
use super::side::Side;
use super::{Progress, unconfirmed};
use crate::CrawlError;

/// A break that has yet to be confirmed, with the places of its two records.
struct Suspect {
    old: usize,
    new: usize,
    change: Change,
}

enum Trial<'a> {
    /// How the two releases' runs would differ.
    Unlike(String),
    Held(Box<[Side<'a>; 2]>, Vec<Replay>),
}

impl<'a> History<'a> {
    /// Confirming can make a tool unsteady, which pairs other releases, so this goes on until no break is new.
    pub(super) async fn confirm_breaks(&mut self) -> Result<(), CrawlError> {
        loop {
            let suspects = self.suspects();
            if suspects.is_empty() {
                return Ok(());
            }
            for Suspect { change, .. } in &suspects {
                (self.scanner.progress)(Progress::Confirming { from: &change.from, to: &change.to });
            }
            let places: BTreeSet<usize> = suspects.iter().flat_map(|suspect| [suspect.old, suspect.new]).collect();
            let installed = try_join_all(places.iter().map(|place| self.server(*place))).await?;
            let servers: BTreeMap<usize, _> = places.into_iter().zip(installed).collect();
            let sides = |suspect: &Suspect| [suspect.old, suspect.new].map(|place| servers[&place].clone());
            let trials = try_join_all(suspects.iter().map(|suspect| self.trial(suspect, sides(suspect)))).await?;
            suspects.into_iter().zip(trials).for_each(|(suspect, trial)| self.conclude(suspect, trial));
        }
    }

    fn suspects(&self) -> Vec<Suspect> {
        let suspect = |change: Change| {
            let (old, new) = (self.position(&change.from)?, self.position(&change.to)?);
            (!self.records[new].details.confirmed_against.contains(&change.from)).then_some(Suspect {
                old,
                new,
                change,
            })
        };
        self.changes().into_iter().filter_map(suspect).collect()
    }

    fn changes(&self) -> Vec<Change> {
        let counted = self.records.iter().filter(|record| record.standing == Standing::Counts);
        changes(&counted.map(|record| record.observation.clone()).collect::<Vec<_>>())
    }

    async fn trial(
        &self,
        Suspect { old, new, change }: &Suspect,
        mut servers: [Result<Server<'a>, Failure>; 2],
    ) -> Result<Trial<'a>, CaptureError> {
        let (old, new) = (&self.records[*old], &self.records[*new]);
        let is_listed =
            |tool: &str| new.observation.captures.iter().flat_map(Contract::tools).any(|one| one.name() == tool);
        let (settle, lacks_tools) = (self.scanner.engine.settings.settle, !change.tools().into_iter().all(is_listed));
        if let [Ok(before), Ok(after)] = &mut servers
            && let Some(difference) = make_comparable(before, after, lacks_tools).await?
        {
            return Ok(Trial::Unlike(difference));
        }
        let mut before = Side::new(servers[0].clone(), old, settle, false);
        let mut after = Side::new(servers[1].clone(), new, settle, lacks_tools);
        after.must_stay_up = lacks_tools && old.details.has_late_tools;
        let capture_in_turns = async {
            while before.capture().await? | after.capture().await? {}
            Ok(())
        };
        let witnesses: Vec<_> = change.findings.iter().filter_map(|finding| finding.witness.as_ref()).collect();
        let replays = async {
            let [Ok(before), Ok(after)] = &servers else { return Ok(Vec::new()) };
            replay(before, after, &change.from, &witnesses).await
        };
        let ((), replays) = tokio::try_join!(capture_in_turns, replays)?;
        Ok(Trial::Held(Box::new([before, after]), replays))
    }

    fn conclude(&mut self, Suspect { old, new, change }: Suspect, trial: Trial<'a>) {
        // A side that is given up may be captured again one day, and its break must then be confirmed anew.
        let is_given_up =
            |records: &[Record]| [old, new].iter().any(|side| records[*side].observation.failure.is_some());
        if is_given_up(&self.records) {
            return;
        }
        self.unsaved.extend([change.from.clone(), change.to.clone()]);
        let ([before, after], mut replays) = match trial {
            Trial::Held(sides, replays) => (*sides, replays),
            // Giving up the older side starts a new history. Giving up the newer would leave no score for good.
            Trial::Unlike(difference) => {
                let detail = format!("it cannot be run like {}: {difference}", change.to);
                return unconfirmed(&mut self.records[old], Failure::new(Phase::Start, Reason::NeedsConfig, detail));
            }
        };
        before.join(&mut self.records[old], false);
        after.join(&mut self.records[new], true);
        if !is_given_up(&self.records) {
            let standing = self.changes().into_iter().find(|one| (&one.from, &one.to) == (&change.from, &change.to));
            replays.retain(|replay| standing.as_ref().is_some_and(|change| change.tools().contains(&*replay.tool)));
            self.records[new].observation.replays.extend(replays);
            self.records[new].details.confirmed_against.push(change.from);
        }
    }

    async fn server(&self, position: usize) -> Outcome<Server<'a>> {
        let record = &self.records[position];
        let version = record.observation.label();
        let (Ok(release), Some(recipe)) = (self.catalog.find(Some(&version)), recipe_of(record)) else {
            return Ok(Err(Failure::new(Phase::Resolve, Reason::NotFound, "it has left the index")));
        };
        let plan = self.plan(release);
        match self.scanner.engine.prepare(plan, &recipe).await? {
            Ok(server) => server.as_users_get(plan).await,
            failed => Ok(failed),
        }
    }
}

pub(super) fn recipe_of(record: &Record) -> Option<Recipe> {
    serde_json::from_value(record.details.recipe.clone()?).ok()
}
