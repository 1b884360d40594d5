//! Loads the tool lists of a history, the newest first, for as long as they fit.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use driftless_contract::{Contract, Hash, SharedLists, Surface};
use driftless_score::{Evidence, TOO_HEAVY};
use jiff::Timestamp;

use crate::error::Result;
use crate::history::{Group, Occurrence};
use crate::weight::Share;
use crate::{History, MAX_HISTORY_WEIGHT, Needed, Record, Standing, Store, Subject};

/// With lists that weigh less, and no break, a page is made in a few milliseconds.
const COSTLY_PAGE_WEIGHT: usize = 1 << 20;

pub struct Loaded {
    /// Oldest first.
    pub records: Vec<Record>,
    /// Whether the older lists did not fit. Their observations are given as voided.
    pub is_cut: bool,
    /// Whether its page is costly to make. The records then hold all that the page shows.
    pub has_a_costly_page: bool,
}

/// Those of one share.
struct Lists<'a> {
    store: &'a Store,
    contracts: HashMap<&'a Hash, Contract>,
    surfaces: HashMap<&'a Hash, Arc<Surface>>,
    shared: SharedLists,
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
        Ok(self.load(&self.history(subject).await?, Needed::All, MAX_HISTORY_WEIGHT).await?.records)
    }

    /// With the captures of the voided ones too.
    pub(crate) async fn records_as_captured(&self, history: &History) -> Result<Vec<Record>> {
        let shares = [Share::Captured, Share::Reported, Share::Voided];
        Ok(self.load_shares(history, &shares, Needed::All, MAX_HISTORY_WEIGHT).await?.records)
    }

    /// A voided observation comes without its captures.
    pub async fn load(&self, history: &History, needed: Needed, max_weight: usize) -> Result<Loaded> {
        self.load_shares(history, &[Share::Captured, Share::Reported], needed, max_weight).await
    }

    async fn load_shares(
        &self,
        history: &History,
        shares: &[Share],
        needed: Needed,
        max_weight: usize,
    ) -> Result<Loaded> {
        let mut by_group: HashMap<usize, Record> = HashMap::new();
        let mut cuts: Vec<(Share, Timestamp)> = Vec::new();
        let mut weight = 0;
        for &share in shares {
            let mut lists = Lists::new(self, max_weight.min(share.max_weight()));
            let newest_first = history.occurrences.iter().rev();
            for one in newest_first.filter(|one| history.groups[one.group].share() == share) {
                let Entry::Vacant(unloaded) = by_group.entry(one.group) else { continue };
                let read = match lists.record_of(&history.groups[one.group]).await {
                    // No job reads a voided list, so none would mend it.
                    Err(error) if error.is_damage() && share == Share::Voided => continue,
                    read => read?,
                };
                let Some(record) = read else {
                    cuts.push((share, one.at));
                    break;
                };
                unloaded.insert(record);
            }
            weight += lists.shared.weight.total;
        }

        let has_a_costly_page = history.has_had_a_break() || weight > COSTLY_PAGE_WEIGHT;
        let mut records = Vec::new();
        for Occurrence { at, captured_at, group } in history.needed(needed, has_a_costly_page) {
            let stored = &history.groups[group];
            // An older visit that found a list which fits goes too. Across a hole, a break would be dated wrongly.
            let is_cut_off = cuts.iter().any(|(share, cut_at)| *share == stored.share() && at < *cut_at);
            let fitting = by_group.get(&group).filter(|_| !is_cut_off);
            let mut record = fitting.cloned().unwrap_or_else(|| without_lists(stored).into_too_heavy());
            record.observation.at = at;
            record.observation.captured_at = Some(captured_at);
            records.push(record);
        }
        Ok(Loaded { records, is_cut: !cuts.is_empty(), has_a_costly_page })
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
    fn new(store: &'a Store, max_weight: usize) -> Self {
        Self { store, contracts: HashMap::new(), surfaces: HashMap::new(), shared: SharedLists::within(max_weight) }
    }

    /// None when it does not fit.
    async fn record_of(&mut self, group: &'a Group) -> Result<Option<Record>> {
        let mut record = without_lists(group);
        for hash in &group.body.captures {
            if !self.contracts.contains_key(hash) {
                let text = self.text("contracts", hash).await?;
                let Some(contract) = self.shared.read_list(&text)? else { return Ok(None) };
                self.contracts.insert(hash, contract.with_known_hash(hash.clone()));
            }
            record.observation.captures.push(self.contracts[hash].clone());
        }
        if let Some(hash) = &group.body.surface {
            if !self.surfaces.contains_key(hash) {
                let text = self.text("surfaces", hash).await?;
                let Some(surface) = self.shared.read_other(&text)? else { return Ok(None) };
                self.surfaces.insert(hash, surface);
            }
            record.observation.surface = Some(self.surfaces[hash].clone());
        }
        Ok(Some(record))
    }

    async fn text(&self, table: &'static str, hash: &Hash) -> Result<String> {
        Ok(self.store.stored_text(table, hash.as_str()).await?.ok_or(sqlx::Error::RowNotFound)?)
    }
}

fn without_lists(group: &Group) -> Record {
    let mut record = Record { standing: group.standing, ..group.body.to_record() };
    record.observation.version.clone_from(&group.version);
    record.observation.voided.clone_from(&group.voided);
    record
}
