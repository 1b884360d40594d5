//! An image's releases: what its registry holds now, beside what was captured and what was listed.

use driftless_capture::Observed;
use driftless_contract::{Failure, Package, Phase, Reason};
use driftless_sources::oci::{Known, Repository, Seen, TagHistory, listed_tags};
use driftless_sources::{Catalog, Row};
use driftless_store::{Record, Standing, Subject};

use super::Scanner;
use crate::CrawlError;
use crate::clock::as_stored;

pub struct ImageScan<'a> {
    pub package: &'a Package,
    pub repository: Repository,
    pub named: Option<&'a str>,
    /// The versions of the listing that led here. Without any, those that a crawl has stored are used.
    pub rows: Vec<Row>,
}

fn repointed_label(tag: &str) -> String {
    format!("{tag} (re-pointed)")
}

fn is_repointing(record: &Record) -> bool {
    record.observation.failure.as_ref().is_some_and(|failure| failure.reason == Reason::Repointed)
}

fn seen(record: &Record, package: &Package) -> Seen {
    let digest = record.details.dependencies.get(package.name()).and_then(|digests| digests.first()).cloned();
    Seen { tag: record.observation.label(), at: record.observation.at, digest }
}

impl Scanner<'_> {
    pub async fn tag_history(&self, subject: &Subject, scan: ImageScan<'_>) -> Result<TagHistory, CrawlError> {
        let (records, mut rows) = (self.store.records(subject).await?, scan.rows);
        if rows.is_empty() {
            rows.extend(self.store.listing_history(subject).await?.iter().filter_map(|row| Row::parse(row)));
        }
        let captured = records.iter().filter(|record| !is_repointing(record));
        let captured: Vec<Seen> = captured.map(|record| seen(record, scan.package)).collect();
        let (mut listed, now) = (listed_tags(&rows, scan.package), as_stored(self.clock.now()));
        listed.iter_mut().for_each(|seen| seen.at = as_stored(seen.at).min(now));
        Ok(scan.repository.history(&Known { captured: &captured, listed: &listed, named: scan.named, now }).await?)
    }

    /// What a tag points at now is never compared with what it held: nobody can say which of the two its users have.
    /// If it is the newest tag, the days from now on cannot be judged.
    pub async fn record_moves(&self, subject: &Subject, history: TagHistory) -> Result<Catalog, CrawlError> {
        let (records, mut changed) = (self.store.records(subject).await?, Vec::new());
        let counted = |label: &str| {
            records.iter().find(|record| record.standing == Standing::Counts && record.observation.label() == label)
        };
        for (tag, digest) in &history.moved {
            let detail = format!("the tag {tag} was re-pointed to {digest}");
            if *tag == history.catalog.latest.version && counted(&repointed_label(tag)).is_none() {
                let observed = Observed::from(Failure::new(Phase::Resolve, Reason::Repointed, &detail));
                changed.push(self.record(observed, as_stored(self.clock.now()), Some(repointed_label(tag))));
            }
            if let Some(mut record) = counted(tag).filter(|record| !record.observation.notes.contains(&detail)).cloned()
            {
                record.observation.notes.retain(|note| !note.contains(" was re-pointed to "));
                record.observation.notes.push(detail);
                changed.push(record);
            }
        }
        let mended = history.unmoved.iter().filter_map(|tag| counted(&repointed_label(tag)));
        changed.extend(mended.map(|record| Record { standing: Standing::SetAside, ..record.clone() }));
        let mut writer = self.store.write().await?;
        for record in &changed {
            writer.save_record(subject, record).await?;
        }
        writer.commit().await?;
        Ok(history.catalog)
    }
}
