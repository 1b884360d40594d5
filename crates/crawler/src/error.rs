//! Why a scan did not finish. None of these is held against a server.

use driftless_capture::CaptureError;
use driftless_sources::SourceError;
use driftless_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum CrawlError {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Machine(String),
}
