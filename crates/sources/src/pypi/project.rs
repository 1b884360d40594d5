//! A project's files, and the releases that they make up.

use std::collections::BTreeMap;

use driftless_contract::Package;
use jiff::Timestamp;
use pep440_rs::Version;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::catalog::{Ranked, deprecation_notice};
use crate::{Catalog, Release};

#[derive(Deserialize)]
pub(super) struct Page {
    #[serde(default)]
    files: Vec<Listed>,
    /// PEP 792.
    #[serde(default, rename = "project-status")]
    status: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listed {
    filename: String,
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    requires_python: Option<String>,
    upload_time: Option<String>,
    /// A boolean, or the reason.
    #[serde(default)]
    yanked: Value,
    /// A boolean, or the hashes.
    #[serde(default)]
    core_metadata: Value,
}

#[derive(Debug, Clone)]
pub struct File {
    /// Safe as one part of a path or a URL.
    pub name: String,
    pub version: Version,
    pub sha256: Option<String>,
    pub requires_python: Option<String>,
    pub uploaded: Option<Timestamp>,
    pub is_yanked: bool,
    yank_reason: Option<String>,
    has_metadata: bool,
    metadata_sha256: Option<String>,
    pub(super) url: Url,
}

impl File {
    pub fn is_wheel(&self) -> bool {
        self.name.ends_with(".whl")
    }

    /// Whether the index has a wheel's metadata as a file of its own (PEP 658).
    pub fn has_metadata(&self) -> bool {
        self.has_metadata && self.is_wheel()
    }

    pub fn metadata(&self) -> Option<Self> {
        if !self.has_metadata() {
            return None;
        }
        let mut url = self.url.clone();
        url.set_path(&format!("{}.metadata", self.url.path()));
        let name = format!("{}.metadata", self.name);
        Some(Self { name, url, sha256: self.metadata_sha256.clone(), ..self.clone() })
    }
}

#[derive(Debug, Default)]
pub struct Project {
    /// Wheels and source distributions; eggs and installers are left out.
    pub files: Vec<File>,
    /// Whether an index other than the default one gave it.
    pub(super) is_from_extra_index: bool,
    /// Set unless the project is active.
    pub(super) status_notice: Option<String>,
}

impl Project {
    pub(super) fn new(page: Page, package: &Package, base: &Url) -> Self {
        let file = |listed: Listed| {
            Some(File {
                version: version_in(&listed.filename, package)?,
                url: base.join(&listed.url).ok()?,
                sha256: listed.hashes.get("sha256").cloned(),
                requires_python: listed.requires_python.filter(|range| !range.trim().is_empty()),
                uploaded: listed.upload_time.and_then(|time| time.parse().ok()),
                is_yanked: listed.yanked == true || listed.yanked.is_string(),
                yank_reason: listed.yanked.as_str().map(str::to_owned),
                has_metadata: listed.core_metadata == true || listed.core_metadata.is_object(),
                metadata_sha256: listed.core_metadata["sha256"].as_str().map(str::to_owned),
                name: listed.filename,
            })
        };
        let status = page.status["status"].as_str().filter(|status| *status != "active");
        let status_notice =
            status.map(|status| notice(&format!("the project is {status}"), page.status["reason"].as_str()));
        Self { files: page.files.into_iter().filter_map(file).collect(), is_from_extra_index: false, status_notice }
    }

    fn deprecation(&self, files_of_a_release: &[&File]) -> Option<String> {
        if files_of_a_release.iter().any(|file| !file.is_yanked) {
            return self.status_notice.clone();
        }
        Some(notice("the release is yanked", files_of_a_release.iter().find_map(|file| file.yank_reason.as_deref())))
    }

    pub(super) fn catalog(&self, package: &Package) -> Option<Catalog> {
        let mut by_version: BTreeMap<&Version, Vec<&File>> = BTreeMap::new();
        for file in self.files.iter().filter(|file| file.uploaded.is_some()) {
            by_version.entry(&file.version).or_default().push(file);
        }
        let (latest, _) = by_version.iter().max_by_key(|(version, files)| {
            let is_available = files.iter().any(|file| !file.is_yanked);
            (is_available, !version.any_prerelease(), **version)
        })?;
        let ranked = |(version, files): (&&Version, &Vec<&File>)| {
            let release = Release {
                version: version.to_string(),
                published: files.iter().filter_map(|file| file.uploaded).min()?,
                requires_runtime: files.iter().find_map(|file| file.requires_python.clone()),
                became_latest: Vec::new(),
                listing_name: None,
                deprecation: self.deprecation(files),
                origin: None,
            };
            Some(Ranked { release, rank: (*version).clone(), is_prerelease: version.any_prerelease() })
        };
        Catalog::new(package, by_version.iter().filter_map(ranked).collect(), &latest.to_string(), BTreeMap::new())
    }
}

fn notice(state: &str, reason: Option<&str>) -> String {
    match reason.filter(|reason| !reason.trim().is_empty()) {
        Some(reason) => deprecation_notice(&format!("{state}: {reason}")),
        None => deprecation_notice(state),
    }
}

fn version_in(filename: &str, package: &Package) -> Option<Version> {
    if !filename.chars().all(|c| c.is_ascii_alphanumeric() || "-._+!".contains(c)) || filename.starts_with(['.', '-']) {
        return None;
    }
    if filename.ends_with(".whl") {
        return filename.split('-').nth(1)?.parse().ok();
    }
    // Old source distributions leave dashes in both the name and the version.
    let stem = filename.strip_suffix(".tar.gz").or_else(|| filename.strip_suffix(".zip"))?;
    let ends_the_name =
        |dash: &usize| Package::new(package.ecosystem(), &stem[..*dash]).is_ok_and(|name| name == *package);
    let dash = stem.match_indices('-').map(|(index, _)| index).find(ends_the_name)?;
    stem[dash + 1..].parse().ok()
}

#[cfg(test)]
mod tests {
    use driftless_contract::Ecosystem;
    use serde_json::json;

    use super::*;

    #[test]
    fn releases_follow_pep_440_and_the_latest_is_not_yanked() {
        let names = [
            "My.Server-0.9.tar.gz",
            "my-server-0.10.zip",
            "my_server-1.0rc1-py3-none-any.whl",
            "my_server-1.0-py3-none-any.whl",
            "my_server-1.0.0.tar.gz",
            "my_server-0.11.tar.gz",
            "my_server-1.0.post1.tar.gz",
            "my_server-3.0-py3.8.egg",
            "my_server-2.0.tar.gz",
        ];
        let file = |(day, name): (usize, &&str)| {
            let yanked = if name.contains("2.0") { json!("broken") } else { json!(false) };
            json!({"filename": name, "url": name, "upload-time": format!("2027-01-0{}T00:00:00.5Z", day + 1), "yanked": yanked})
        };
        let page =
            serde_json::from_value(json!({"files": names.iter().enumerate().map(file).collect::<Value>()})).unwrap();
        let package = Package::new(Ecosystem::Pypi, "my-server").unwrap();
        let catalog = Project::new(page, &package, &"http://localhost/".parse().unwrap()).catalog(&package).unwrap();
        let counted: Vec<&str> = catalog.counted.iter().map(|release| &*release.version).collect();
        assert_eq!(counted, ["0.9", "0.10", "1.0", "1.0.post1"]);
        assert!(catalog.find(Some("2.0")).is_ok());
    }
}
