//! One observation of any target that the user names.

use anyhow::{Context, ensure};
use driftless_capture::{Engine, Launch, Observed, OwnCommand, Plan, Server, shown_target};
use driftless_contract::{Ecosystem, Package, Target};
use driftless_net::{Client, Guard, IpNet, NetError};
use driftless_sources::listing::Listing;
use driftless_sources::oci::Repository;
use driftless_sources::{Registry, Row, SourceError};
use jiff::Timestamp;

use crate::progress::Meter;

pub struct Observer<'a> {
    pub engine: &'a Engine,
    pub launch: &'a Launch,
    /// Whether a `cmd:` target is confined.
    pub is_sandboxed: bool,
    /// Networks that a listing's endpoints may be on, beside the public ones.
    pub allowed: &'a [IpNet],
}

impl<'a> Observer<'a> {
    pub async fn listing(&self, name: &str) -> Result<Listing, SourceError> {
        match &self.engine.settings.registry {
            Some(registry) => registry.latest(name).await,
            None => Registry::at("official")?.latest(name).await,
        }
    }

    pub async fn listing_versions(&self, name: &str) -> Result<Vec<Row>, SourceError> {
        match &self.engine.settings.registry {
            Some(registry) => registry.versions(name).await,
            None => Registry::at("official")?.versions(name).await,
        }
    }

    /// An address that came from a listing is a stranger's, and is guarded.
    fn client(&self, is_listed: bool) -> Result<Client, NetError> {
        if is_listed { Client::guarded(Guard::allowing(self.allowed)) } else { Client::open() }
    }

    pub fn repository(&self, image: &Package, is_listed: bool) -> anyhow::Result<Repository> {
        Ok(Repository::new(image, self.client(is_listed)?)?)
    }

    /// None for a package or a listing.
    pub fn server(&self, target: &Target, is_listed: bool) -> anyhow::Result<Option<Server<'a>>> {
        Ok(match target {
            Target::Hosted(url) => Some(Server::endpoint(self.engine, self.client(is_listed)?, url, self.launch)),
            Target::Command(words) => {
                let command = OwnCommand { words: words.clone(), folder: None, is_sandboxed: self.is_sandboxed };
                Some(Server::command(self.engine, command, self.launch))
            }
            Target::Wasm(path) => {
                ensure!(path.is_file(), "there is no file {}", path.display());
                Some(Server::module(self.engine, path, self.launch))
            }
            Target::Package { .. } | Target::Listing(_) => None,
        })
    }

    /// Also returns the version: a package's own, or what any other server says. Of a listing, the first entry is taken.
    pub async fn observe(&self, target: &Target) -> anyhow::Result<(Observed, Option<String>)> {
        let _meter = Meter::start(&shown_target(target), "capturing");
        let listing = match target {
            Target::Listing(name) => Some(self.listing(name).await?),
            _ => None,
        };
        let target = match &listing {
            Some(listing) => runnable_targets(listing)?.swap_remove(0),
            None => target.clone(),
        };
        let Target::Package { package, version } = &target else {
            let observed = self.server(&target, listing.is_some())?.context("nothing to capture")?.observe().await?;
            let version = observed.server_version.clone();
            return Ok((observed, version));
        };
        let listed = listing.as_ref().and_then(|listing| listing.entry_for(package));
        let release = &if package.ecosystem() == Ecosystem::Oci {
            let named = version.as_deref().or(listed.and_then(|listed| listed.reference.as_deref()));
            self.repository(package, listing.is_some())?.release(named, Timestamp::now()).await?
        } else {
            self.engine.catalog(package).await?.find(version.as_deref())?.clone()
        };
        let observed =
            self.engine.start(Plan { listed, ..Plan::new(package, release, self.launch) }).await?.observe().await?;
        self.engine.prune_cache().await;
        Ok((observed, Some(release.version.clone())))
    }
}

/// Never empty.
pub fn runnable_targets(listing: &Listing) -> anyhow::Result<Vec<Target>> {
    let offers = if listing.skipped.is_empty() { "no package or endpoint".into() } else { listing.skipped.join(", ") };
    let nothing =
        || crate::status::CouldNotTell(format!("the listing has nothing that driftless can run; it has {offers}"));
    Ok(Some(listing.targets()).filter(|targets| !targets.is_empty()).ok_or_else(nothing)?)
}
