//! Asks an image's registry for its tags. A stranger chose the address, so it is guarded as an endpoint's is.

use driftless_contract::Package;
use driftless_net::{NetError, Politeness};
use driftless_sources::SourceError;
use driftless_sources::oci::{Repository, TagHistory};
use driftless_store::{Job, Subject};

use super::Done;
use crate::CrawlError;
use crate::scan::ImageScan;
use crate::service::Service;

/// The inner error ends the job: a registry that cannot be read is no fault of ours, and no fact about the server.
pub(super) async fn tags(
    service: &Service,
    subject: &Subject,
    package: &Package,
) -> Result<Result<TagHistory, Done>, CrawlError> {
    let history = async {
        let repository = Repository::new(package, service.client.with_politeness(Politeness::new(service.blocks())))?;
        let scan = ImageScan { package, repository, named: None, rows: Vec::new() };
        service.scanner().tag_history(subject, scan).await
    };
    let note = match history.await {
        Err(CrawlError::Source(error)) => match error {
            SourceError::Forbidden(NetError::Refused(_)) => "refused: it is not at a public address",
            SourceError::Forbidden(_) => "blocked: the operator has blocked its registry",
            _ if error.is_absence() => "not_found: the registry has no such public image",
            _ => "unreachable: its registry gave no usable answer",
        },
        history => return history.map(Ok),
    };
    Ok(Err(Done::unseen(service, Job::Poll, subject, note.into())))
}
