//! Loads the tool lists of a history, the newest first, for as long as they fit.

use std::collections::HashMap;
use std::sync::Arc;

use driftless_contract::{Contract, Hash, JsonSize, Surface};
use driftless_score::Evidence;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::history::{Group, Occurrence};
use crate::{History, Loaded, MAX_HISTORY_WEIGHT, Needed, Record, Standing, Store, Subject};

const TOO_HEAVY: &str = "its tool lists and the newer ones weigh too much to be compared together";
/// With lists that weigh less, and no break, a page is made in a few milliseconds.
const COSTLY_PAGE_WEIGHT: usize = 1 << 20;

struct Lists<'a> {
    store: &'a Store,
    contracts: HashMap<&'a Hash, Contract>,
    surfaces: HashMap<&'a Hash, Arc<Surface>>,
    weight: usize,
    max_weight: usize,
}

impl Store {
    pub async fn evidence(&self, subject: &Subject) -> Result<Evidence> {
        Ok(subject.evidence(&self.records_and_reports(subject).await?))
    }

    /// What driftless has captured itself, oldest first.
    pub async fn records(&self, subject: &Subject) -> Result<Vec<Record>> {
        let mut records = self.records_and_reports(subject).await?;
        records.retain(|record| record.standing != Standing::Reported);
        Ok(records)
    }

    async fn records_and_reports(&self, subject: &Subject) -> Result<Vec<Record>> {
        Ok(self.records_as_captured(subject).await?.into_iter().map(Record::without_voided_captures).collect())
    }

    pub(crate) async fn records_as_captured(&self, subject: &Subject) -> Result<Vec<Record>> {
        let history = self.history(subject).await?;
        Ok(self.load_as_captured(&history, Needed::All, MAX_HISTORY_WEIGHT).await?.records)
    }

    /// A voided observation comes without its captures.
    pub async fn load(&self, history: &History, needed: Needed, max_weight: usize) -> Result<Loaded> {
        let loaded = self.load_as_captured(history, needed, max_weight).await?;
        Ok(Loaded { records: loaded.records.into_iter().map(Record::without_voided_captures).collect(), ..loaded })
    }

    pub(crate) async fn load_as_captured(
        &self,
        history: &History,
        needed: Needed,
        max_weight: usize,
    ) -> Result<Loaded> {
        let mut lists =
            Lists { store: self, contracts: HashMap::new(), surfaces: HashMap::new(), weight: 0, max_weight };
        let mut by_group: HashMap<usize, Record> = HashMap::new();
        let mut cut_at = None;
        for &Occurrence { at, group, .. } in history.occurrences.iter().rev() {
            if by_group.contains_key(&group) {
                continue;
            }
            match lists.record_of(&history.groups[group]).await? {
                Some(record) => by_group.insert(group, record),
                None => {
                    cut_at = Some(at);
                    break;
                }
            };
        }

        let has_a_costly_page = history.has_had_a_break() || lists.weight > COSTLY_PAGE_WEIGHT;
        let mut records = Vec::new();
        for Occurrence { at, captured_at, group } in history.needed(needed, has_a_costly_page) {
            // An older visit that found a list which fits goes too. Across a hole, a break would be dated wrongly.
            let fitting = by_group.get(&group).filter(|_| cut_at.is_none_or(|cut_at| at > cut_at));
            let mut record = fitting.cloned().unwrap_or_else(|| too_heavy(&history.groups[group]));
            record.observation.at = at;
            record.observation.captured_at = Some(captured_at);
            records.push(record);
        }
        Ok(Loaded { records, is_cut: cut_at.is_some(), has_a_costly_page })
    }

    /// For a held visit whose own lists do not fit, so that its break cannot be confirmed.
    pub async fn void_held_visit(&self, subject: &Subject) -> Result<()> {
        let void =
            sqlx::query("UPDATE observations SET voided = $1, standing = $2 WHERE subject_id = $3 AND standing = $4");
        void.bind(TOO_HEAVY)
            .bind(Standing::Counts)
            .bind(subject.id)
            .bind(Standing::Held)
            .execute(&self.writers)
            .await?;
        Ok(())
    }
}

impl<'a> Lists<'a> {
    /// None when it does not fit.
    async fn record_of(&mut self, group: &'a Group) -> Result<Option<Record>> {
        let mut record = without_lists(group);
        for hash in &group.body.captures {
            if !self.contracts.contains_key(hash) {
                let Some(contract) = self.read("contracts", hash).await? else { return Ok(None) };
                self.contracts.insert(hash, contract);
            }
            record.observation.captures.push(self.contracts[hash].clone());
        }
        if let Some(hash) = &group.body.surface {
            if !self.surfaces.contains_key(hash) {
                let Some(surface) = self.read("surfaces", hash).await? else { return Ok(None) };
                self.surfaces.insert(hash, surface);
            }
            record.observation.surface = Some(self.surfaces[hash].clone());
        }
        Ok(Some(record))
    }

    async fn read<T: DeserializeOwned>(&mut self, table: &'static str, hash: &Hash) -> Result<Option<T>> {
        let text = self.store.stored_text(table, hash.as_str()).await?.ok_or(sqlx::Error::RowNotFound)?;
        self.weight += JsonSize::of(&text).weight;
        Ok((self.weight <= self.max_weight).then(|| serde_json::from_str(&text)).transpose()?)
    }
}

fn without_lists(group: &Group) -> Record {
    let mut record = Record { standing: group.standing, ..group.body.to_record() };
    record.observation.version.clone_from(&group.version);
    record.observation.voided.clone_from(&group.voided);
    record
}

fn too_heavy(group: &Group) -> Record {
    let mut record = without_lists(group);
    record.observation.voided.get_or_insert_with(|| TOO_HEAVY.to_owned());
    record.without_voided_captures()
}
