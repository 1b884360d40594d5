//! Image registries, by the OCI distribution API.

mod history;
mod manifest;

pub use history::{DatedTag, KnownTags, TagHistory, listed_tags};
pub use manifest::Image;
pub use oci_spec::image::{Config, Descriptor};

pub use crate::oci_repository::{Origin, Repository};
