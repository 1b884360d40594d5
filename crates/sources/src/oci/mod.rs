//! Image registries, by the OCI distribution API.
//!
//! The ready-made client crates bring their own HTTP client, which would take redirects and token services past the
//! address guard. So the requests are ours, and only the types come from a library.

mod history;
mod manifest;
mod repository;

pub use history::{Known, Seen, TagHistory, listed_tags};
pub use manifest::Image;
pub use oci_spec::image::{Config, Descriptor};
pub use repository::Repository;

/// Where a release of an image comes from. Whoever made it has chosen whether the address is guarded.
#[derive(Debug, Clone)]
pub struct Origin {
    pub repository: Repository,
    /// A digest where one is known, so that a tag which moves in the meantime changes nothing.
    pub reference: String,
}
