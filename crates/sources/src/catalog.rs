//! A package's releases, and which of them someone who follows `latest` installed.

use driftless_contract::Package;
use jiff::Timestamp;

use crate::SourceError;
use crate::oci_repository::Origin;

#[derive(Debug, Clone)]
pub struct Release {
    pub version: String,
    pub published: Timestamp,
    /// `engines.node` or `requires-python`.
    pub requires_runtime: Option<String>,
    /// The name that the package claims in the MCP Registry.
    pub listing_name: Option<String>,
    /// Set for an image.
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone)]
pub struct Catalog {
    pub package: Package,
    pub latest: Release,
    /// In publish order.
    pub counted: Vec<Release>,
    all: Vec<Release>,
}

/// A release with its place in its ecosystem's version order.
pub(crate) struct Ranked<V> {
    pub release: Release,
    pub rank: V,
    pub is_prerelease: bool,
}

/// Leaves out backports, and prereleases unless there is nothing else. `releases` are in publish order.
fn counted_releases<V: Ord>(releases: &[Ranked<V>], latest: &V) -> Vec<Release> {
    let only_prereleases = releases.iter().all(|ranked| ranked.is_prerelease);
    let mut highest: Option<&V> = None;
    let mut counted = Vec::new();
    for ranked in releases.iter().filter(|ranked| only_prereleases || !ranked.is_prerelease) {
        let is_backport = highest.is_some_and(|highest| *highest > ranked.rank);
        if is_backport {
            continue;
        }
        counted.push(ranked.release.clone());
        // A release above the latest must not make those after it look like backports.
        if ranked.rank <= *latest {
            highest = Some(&ranked.rank);
        }
    }
    counted
}

impl Catalog {
    pub(crate) fn new<V: Ord + Clone>(package: &Package, mut all: Vec<Ranked<V>>, latest: &str) -> Option<Self> {
        all.sort_by(|one, other| (one.release.published, &one.rank).cmp(&(other.release.published, &other.rank)));
        let latest = all.iter().position(|ranked| ranked.release.version == latest)?;
        let counted = counted_releases(&all[..=latest], &all[latest].rank);
        let latest = all[latest].release.clone();
        let all = all.into_iter().map(|ranked| ranked.release).collect();
        Some(Self { package: package.clone(), latest, counted, all })
    }

    pub(crate) fn add_uncounted(&mut self, releases: impl Iterator<Item = Release>) {
        self.all.extend(releases);
    }

    /// Any release by its version, counted or not; the latest when none is named.
    pub fn find(&self, version: Option<&str>) -> Result<&Release, SourceError> {
        let Some(version) = version else { return Ok(&self.latest) };
        let is_named = |release: &&Release| [version, version.trim_start_matches('v')].contains(&&*release.version);
        self.all.iter().find(is_named).ok_or_else(|| {
            let latest: Vec<&str> = self.counted.iter().rev().take(5).map(|release| &*release.version).collect();
            SourceError::NoSuchVersion {
                name: self.package.to_string(),
                version: version.into(),
                latest: latest.join(", "),
            }
        })
    }
}
