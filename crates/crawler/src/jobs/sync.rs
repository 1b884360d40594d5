//! Reads the registry: all of it at first and once a week, and in between what has changed.

use std::collections::{BTreeSet, HashSet};

use driftless_contract::Target;
use driftless_score::Kind;
use driftless_sources::listing::Listing;
use driftless_sources::{Registry, Row};
use driftless_store::{Job, ListingVersion, StoreError, Work, Writer};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Done, recall};
use crate::CrawlError;
use crate::service::Service;

const INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const FULL_INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Covers a registry whose clock is behind ours, and rows that it commits late.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
const MAX_PAGES: usize = 100_000;
/// A full list that lacks a tenth of its rows, and more than a few, may be cut short. It is believed when it repeats.
const FEW_ROWS: usize = 20;
const MAX_DOUBTS: u32 = 5;
/// So that one listing cannot fill the schedule.
const MAX_MEMBERS: usize = 20;
const LONGEST_TARGET: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    registry: String,
    synced_at: Option<Timestamp>,
    fully_synced_at: Option<Timestamp>,
    /// A pass that a fault cut short goes on from where it was.
    unfinished: Option<Pass>,
    /// How often in a row the full list has looked cut short.
    doubts: u32,
}

#[derive(Serialize, Deserialize)]
struct Pass {
    started_at: Timestamp,
    /// None for a full pass.
    since: Option<Timestamp>,
    cursor: Option<String>,
    rows: usize,
}

pub(super) async fn run(service: &Service, work: &Work) -> Result<Done, CrawlError> {
    let registry =
        service.engine.settings.registry.as_ref().ok_or_else(|| CrawlError::Machine("no registry was given".into()))?;
    let (address, now) = (registry.address().to_string(), service.clock.now());
    let known = Some(recall::<Memory>(work)).filter(|memory| memory.registry == address);
    let mut memory = known.unwrap_or(Memory { registry: address, ..Memory::default() });
    let is_full = memory.fully_synced_at.is_none_or(|at| now.duration_since(at) >= FULL_INTERVAL);
    let since = memory.synced_at.filter(|_| !is_full).map(|at| at - OVERLAP);
    // A cursor that keeps failing may itself be the cause.
    let resumed = memory.unfinished.take().filter(|_| !work.faults.is_multiple_of(4));
    let mut pass = resumed.unwrap_or(Pass { started_at: now, since, cursor: None, rows: 0 });

    let mut unsettled = BTreeSet::new();
    let mut read = read_pages(service, registry, &mut pass, &mut unsettled, memory.synced_at.is_some()).await;
    if read.is_ok() && pass.since.is_none() && memory.synced_at.is_some() && memory.doubts < MAX_DOUBTS {
        let unseen = service.store.unseen_listings(pass.started_at).await?;
        if unseen > (pass.rows / 10).max(FEW_ROWS) {
            memory.doubts += 1;
            read = Err(CrawlError::Machine(format!("the registry's list ended without {unseen} rows that it had")));
        }
    }
    let mut writer = service.store.write().await?;
    // An empty answer is more likely a fault of the registry than the end of every server.
    if read.is_ok() && pass.since.is_none() && pass.rows > 0 {
        unsettled.extend(writer.delete_unseen_listings(pass.started_at, service.clock.now()).await?);
        memory.fully_synced_at = Some(pass.started_at);
    }
    for name in &unsettled {
        settle(&mut writer, name, now).await?;
    }
    writer.commit().await?;
    Ok(match read {
        Ok(()) => Done::next(Job::Sync, now + INTERVAL).remembering(&Memory {
            synced_at: Some(pass.started_at),
            doubts: 0,
            ..memory
        }),
        Err(error @ CrawlError::Store(_)) => return Err(error),
        Err(error) => Done::fault(Job::Sync, work, now, &error.to_string())
            .remembering(&Memory { unfinished: Some(pass), ..memory }),
    })
}

/// A listing is settled with its latest row. One that has none yet waits, lest an outdated address be visited.
async fn read_pages(
    service: &Service,
    registry: &Registry,
    pass: &mut Pass,
    unsettled: &mut BTreeSet<String>,
    has_synced: bool,
) -> Result<(), CrawlError> {
    let mut cursors = HashSet::new();
    loop {
        let page = registry.page(pass.cursor.as_deref(), pass.since).await?;
        if page.unreadable > 0 {
            tracing::warn!(rows = page.unreadable, "skipped rows of the registry that cannot be read");
        }
        let (mut writer, now) = (service.store.write().await?, service.clock.now());
        for row in &page.rows {
            let mut version = version_of(row);
            // Those who follow us must get a row that changed before their last look, but reached us after it.
            version.updated_at = if has_synced { now } else { version.updated_at };
            writer.save_listing_version(&version, now).await?;
            unsettled.insert(row.name.clone());
        }
        for row in page.rows.iter().filter(|row| row.is_latest) {
            settle(&mut writer, &row.name, now).await?;
            unsettled.remove(&row.name);
        }
        writer.commit().await?;
        pass.rows += page.rows.len();
        match page.next_cursor {
            None => return Ok(()),
            Some(cursor) if cursors.len() < MAX_PAGES && cursors.insert(cursor.clone()) => pass.cursor = Some(cursor),
            Some(_) => return Err(CrawlError::Machine("the registry's pages never end".into())),
        }
    }
}

fn version_of(row: &Row) -> ListingVersion {
    let published_at = row.published_at.unwrap_or_default();
    ListingVersion {
        name: row.name.clone(),
        version: row.version.clone(),
        status: row.status.into(),
        is_latest: row.is_latest,
        published_at,
        updated_at: row.updated_at.unwrap_or(published_at),
        body: row.json.to_string(),
    }
}

/// Points a listing at what its version in force names.
async fn settle(writer: &mut Writer, name: &str, now: Timestamp) -> Result<(), StoreError> {
    let (version, status, body) = writer.listing_in_force(name).await?;
    let listing = Listing::from_json(&serde_json::from_str(&body)?);
    let mut members = Vec::new();
    for target in listing.targets().into_iter().filter(|_| status != "deleted").take(MAX_MEMBERS) {
        let kind = if matches!(target, Target::Hosted(_)) { Kind::Hosted } else { Kind::Package };
        if target.to_string().len() <= LONGEST_TARGET {
            members.push(writer.subject(&target.to_string(), kind, "", "").await?);
        }
    }
    let note = match listing.skipped.first() {
        _ if !members.is_empty() => None,
        _ if status == "deleted" => Some("deleted: the registry has deleted it".to_owned()),
        Some(offer) => Some(format!("unsupported: it has only {offer}")),
        None => Some("nothing_listed: it names no package or endpoint".to_owned()),
    };
    writer.save_listing(name, &version, &status, note).await?;
    writer.set_members(name, &members, now).await
}
