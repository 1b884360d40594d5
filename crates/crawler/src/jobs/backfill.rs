//! Captures a package's new releases in the sandbox, and publishes its score.

use driftless_capture::Launch;
use driftless_contract::{Ecosystem, Package};
use driftless_sources::listing::Listing;
use driftless_sources::{SourceError, Validator};
use driftless_store::{Job, Subject, Work};

use super::poll::{Memory, absent};
use super::{Done, image};
use crate::CrawlError;
use crate::scan::PackageScan;
use crate::service::{Service, timetable};

pub(super) async fn run(
    service: &Service,
    work: &Work,
    mut subject: Subject,
    package: &Package,
) -> Result<Done, CrawlError> {
    let mut validator = Validator::default();
    let mut moved = Vec::new();
    let catalog = if package.ecosystem() == Ecosystem::Oci {
        match image::tags(service, &subject, package).await? {
            Ok(history) => {
                moved = history.moved.clone();
                service.scanner().record_moves(&subject, history).await?
            }
            Err(done) => return Ok(done),
        }
    } else {
        let catalog = service.engine.indexes().poll(package, &mut validator).await;
        match catalog.and_then(|catalog| catalog.ok_or_else(|| SourceError::unasked(package))) {
            Ok(catalog) => catalog,
            Err(error) => return absent(service, &subject, error),
        }
    };
    let listings = service.store.listings_of(&subject).await?;
    let mut listings = listings.iter().filter_map(|row| Some(Listing::from_json(&serde_json::from_str(row).ok()?)));
    // A package names the listing that may speak for it. Without that, the oldest one does.
    let owner = catalog.latest.listing_name.as_ref();
    let listing = listings.find(|listing| owner.is_none_or(|owner| *owner == listing.name));
    let listed = listing.as_ref().and_then(|listing| listing.entry_for(package));

    let (scanner, as_of, launch) = (service.scanner(), service.clock.today(), Launch::default());
    let scan =
        PackageScan { package, launch: &launch, listed, as_of, since: None, refresh: work.requested_at.is_some() };
    let filled = scanner.backfill(&mut subject, &catalog, scan).await;
    service.engine.prune_cache().await;
    filled?;
    scanner.publish(&subject, service.clock.today()).await?;
    let next_poll = timetable::hourly_slot(&subject.target, service.clock.now());
    Ok(Done::next(Job::Poll, next_poll).remembering(&Memory::of(&catalog, validator, as_of).with_moves(moved)))
}
