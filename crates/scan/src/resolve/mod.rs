//! The one resolver: from a target to what is run, and to the subject that its score is kept under.
//!
//! A command resolves a listing through the registry, with [`Resolver`]. The service resolves it through the
//! listings that its crawl has stored, with [`stored`].

mod profile_key;
mod resolver;
pub mod stored;

use std::path::PathBuf;
use std::sync::Arc;

use driftless_capture::{Launch, is_private, redacted_target};
use driftless_contract::{Ecosystem, Package, Target};
use driftless_score::Kind;
use driftless_sources::listing::{ListedPackage, Listing};
use driftless_store::SubjectKey;
use url::Url;

pub use resolver::Resolver;

use crate::ScanError;

/// One thing that can be captured. A listing stands for several.
#[derive(Clone)]
pub enum Resolved {
    Package(ResolvedPackage),
    Server(ResolvedServer),
}

/// It has releases, and each is captured once.
#[derive(Clone)]
pub struct ResolvedPackage {
    pub package: Package,
    /// The one that was named, if any.
    pub version: Option<String>,
    /// The listing that led here.
    pub listing: Option<Arc<Listing>>,
}

/// It has no releases, and is captured at each visit.
#[derive(Clone)]
pub enum ResolvedServer {
    Endpoint { url: Url, is_listed: bool },
    Command(Vec<String>),
    Module(PathBuf),
}

/// What keeps a user's own history apart from the public one, beside their arguments, variables and headers.
#[derive(Default)]
pub struct ProfileOptions {
    /// It stands in for those values, so that a history outlives a token.
    pub label: Option<String>,
    /// Where the key of profile hashes is kept. None on a machine without a home folder.
    pub data_folder: Option<PathBuf>,
}

impl ResolvedPackage {
    pub fn is_image(&self) -> bool {
        self.package.ecosystem() == Ecosystem::Oci
    }

    /// The tag or digest that was named, else the one that its listing names.
    pub(crate) fn image_reference(&self) -> Option<&str> {
        self.version.as_deref().or_else(|| self.listed()?.reference.as_deref())
    }

    /// What its listing says about starting it.
    pub fn listed(&self) -> Option<&ListedPackage> {
        self.listing.as_ref()?.entry_for(&self.package)
    }
}

impl Resolved {
    /// None for a listing, which has to be looked up.
    pub fn of(target: &Target) -> Option<Self> {
        Self::new(target.clone(), None)
    }

    /// Every package and endpoint that a listing names.
    pub fn members_of(listing: &Arc<Listing>) -> Vec<Self> {
        listing.targets().into_iter().filter_map(|target| Self::new(target, Some(listing))).collect()
    }

    fn new(target: Target, listing: Option<&Arc<Listing>>) -> Option<Self> {
        Some(match target {
            Target::Package { package, version } => {
                Self::Package(ResolvedPackage { package, version, listing: listing.cloned() })
            }
            Target::Hosted(url) => Self::Server(ResolvedServer::Endpoint { url, is_listed: listing.is_some() }),
            Target::Command(words) => Self::Server(ResolvedServer::Command(words)),
            Target::Wasm(path) => Self::Server(ResolvedServer::Module(path)),
            Target::Listing(_) => return None,
        })
    }

    /// Without a version, since a score is of the whole package.
    pub fn target(&self) -> Target {
        match self {
            Self::Package(resolved) => resolved.package.clone().into(),
            Self::Server(ResolvedServer::Endpoint { url, .. }) => Target::Hosted(url.clone()),
            Self::Server(ResolvedServer::Command(words)) => Target::Command(words.clone()),
            Self::Server(ResolvedServer::Module(path)) => Target::Wasm(path.clone()),
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Package(_) => Kind::Package,
            Self::Server(_) => Kind::Hosted,
        }
    }

    /// None when the target is the user's own, or may hold a secret. An address from a listing is public already.
    pub fn public_subject_key(&self) -> Option<SubjectKey> {
        let target = self.target();
        let is_listed = matches!(self, Self::Server(ResolvedServer::Endpoint { is_listed: true, .. }));
        (is_listed || !is_private(&target)).then(|| SubjectKey::public(target.to_string(), self.kind()))
    }

    /// Whatever is captured with the user's own settings has a private subject.
    pub(crate) fn key(&self, launch: &Launch, options: &ProfileOptions) -> Result<SubjectKey, ScanError> {
        let has_own_settings = options.label.is_some() || !launch.is_empty();
        if !has_own_settings && let Some(key) = self.public_subject_key() {
            return Ok(key);
        }
        let target = self.target();
        let hash_key = profile_key::read_or_create(options.data_folder.as_deref()).map_err(ScanError::Input)?;
        let profile = launch.private_profile(&target, options.label.as_deref(), &hash_key);
        Ok(SubjectKey {
            target: redacted_target(&target),
            kind: self.kind(),
            profile: profile.id,
            profile_text: profile.text,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WITH_A_KEY: &str = "https://notes.example/mcp?key=planted";

    fn resolved(text: &str) -> Resolved {
        Resolved::of(&text.parse().unwrap()).unwrap()
    }

    #[test]
    fn every_spelling_and_version_of_a_package_has_one_subject() {
        for text in ["pypi:a-b", "PyPI:A_B==2.0", "pypi:a.b@latest"] {
            assert_eq!(
                resolved(text).public_subject_key(),
                Some(SubjectKey::public("pypi:a-b", Kind::Package)),
                "{text}"
            );
        }
    }

    #[test]
    fn what_may_hold_a_secret_is_public_only_when_a_listing_names_it() {
        for text in [WITH_A_KEY, "cmd:node server.js", "wasm:server.wasm"] {
            assert_eq!(resolved(text).public_subject_key(), None, "{text}");
        }
        let row = json!({"name": "io.example/notes", "remotes": [{"type": "streamable-http", "url": WITH_A_KEY}]});
        let members = Resolved::members_of(&Arc::new(Listing::from_json(&row)));
        assert_eq!(members[0].public_subject_key(), Some(SubjectKey::public(WITH_A_KEY, Kind::Hosted)));
    }

    #[test]
    fn the_users_own_settings_give_a_private_subject_that_holds_no_value() {
        let folder = tempfile::tempdir().unwrap();
        let options = ProfileOptions { label: None, data_folder: Some(folder.path().into()) };
        let launch = Launch::parse(&[], &["TOKEN=planted".into()], &[]).unwrap();
        for (text, launch) in [("npm:notes", &launch), (WITH_A_KEY, &Launch::default())] {
            let key = resolved(text).key(launch, &options).unwrap();
            assert!(!key.profile.is_empty() && !format!("{key:?}").contains("planted"), "{key:?}");
            assert_eq!(resolved(text).key(launch, &options).unwrap(), key);
        }
    }
}
