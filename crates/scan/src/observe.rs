//! One observation of any target, which is not stored.

use driftless_capture::{Observed, Plan, Server, Started, redacted_target};
use driftless_contract::{Target, ToolListFile};
use driftless_score::unsteady_tools;
use jiff::Timestamp;

use crate::resolve::{Resolved, ResolvedPackage, Resolver};
use crate::{ProgressDisplay, ScanError};

pub struct Captured {
    pub observed: Observed,
    /// A package's own, or what any other server says.
    pub version: Option<String>,
}

impl Captured {
    /// As if it had been saved to a file and read again.
    pub fn tool_list(&self) -> ToolListFile {
        ToolListFile {
            contract: self.observed.captures.first().cloned().unwrap_or_default(),
            version: self.version.clone(),
            could_not_tell: unsteady_tools(&self.observed.captures),
        }
    }
}

impl<'e> Resolver<'e> {
    /// Of a listing, the first member is taken.
    pub async fn observe(&self, target: &Target, display: &dyn ProgressDisplay) -> Result<Captured, ScanError> {
        let _line = display.start(&redacted_target(target), "capturing");
        match self.resolve_one(target).await? {
            Resolved::Server(server) => {
                let observed = self.server(&server)?.observe().await?;
                let version = observed.server_version.clone();
                Ok(Captured { observed, version })
            }
            Resolved::Package(package) => {
                let (started, version) = self.start_release(&package).await?;
                let observed = started.observe().await?;
                self.engine.prune_cache().await;
                Ok(Captured { observed, version: Some(version) })
            }
        }
    }

    /// A server to connect to. A package is installed first, and must have started once.
    pub async fn ready_server(&self, resolved: &Resolved) -> Result<Server<'e>, ScanError> {
        let package = match resolved {
            Resolved::Server(server) => return self.server(server),
            Resolved::Package(package) => package,
        };
        let (started, _) = self.start_release(package).await?;
        if started.recipe().is_some()
            && let Some(server) = &started.server
        {
            return Ok(server.clone());
        }
        let failure = started.observe().await?.failure;
        let why = failure.map(|failure| failure.to_string()).unwrap_or_default();
        let target = Target::Package { package: package.package.clone(), version: package.version.clone() };
        Err(ScanError::NoToolList(format!("{target} did not start: {why}")))
    }

    /// Also returns the release's version.
    async fn start_release(&self, resolved: &ResolvedPackage) -> Result<(Started<'e>, String), ScanError> {
        let release = self.release(resolved, Timestamp::now()).await?;
        let plan = Plan { listed: resolved.listed(), ..Plan::new(&resolved.package, &release, &self.launch) };
        let started = self.engine.start(plan).await?;
        Ok((started, release.version))
    }
}
