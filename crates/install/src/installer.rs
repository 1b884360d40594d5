//! Tries the ways to install a release, from the most faithful date to the most forgiving.

use std::sync::Arc;
use std::time::Duration;

use driftless_contract::{Ecosystem, Failure, Package, Phase, Reason};
use driftless_sandbox::{Job, Limits, Sandbox};
use driftless_sources::{Indexes, Release};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cache::Shelf;
use crate::error::Stop;
use crate::mirror::{Log, Mirror, View};
use crate::tree::Tree;
use crate::{Cache, InstallError, Installed, Language, Runtime, Runtimes, npm, python};

/// With less room than this, a failed build may be our fault.
const LEAST_FREE_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// bun without install scripts, or uv.
    #[default]
    Quick,
    /// npm with install scripts, or uv with the package's `mcp` and `server` extras.
    Thorough,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub package: &'a Package,
    pub release: &'a Release,
    /// Dependencies published after this are hidden.
    pub cutoff: Option<Timestamp>,
    pub depth: Depth,
}

pub struct Installer {
    pub sandbox: Sandbox,
    pub indexes: Arc<Indexes>,
    pub cache: Cache,
    pub runtimes: Runtimes,
    /// For each Fetch and each Build.
    pub limits: Limits,
}

impl Installer {
    pub const LIMITS: Limits =
        Limits { memory: 2 << 30, processes: 128, disk: 4 << 30, time: Duration::from_secs(600) };

    pub async fn install(&self, request: Request<'_>) -> Result<Result<Installed, Failure>, InstallError> {
        let language = match request.package.ecosystem() {
            Ecosystem::Npm => Language::Node,
            Ecosystem::Pypi => Language::Python,
            Ecosystem::Oci => return Err(InstallError::Installer("an image is pulled, not installed".into())),
        };
        let (runtime, misfit) = self.runtimes.choose(language, request.release.requires_runtime.as_deref()).await?;
        let identity = format!("{} {}", self.indexes.address(request.package).await?, request.package);
        let cache = self.cache.clone();
        let shelf =
            tokio::task::spawn_blocking(move || cache.shelf(&identity)).await.map_err(std::io::Error::other)??;
        let workshop = Workshop { installer: self, request, runtime, shelf: Arc::new(shelf) };
        match workshop.with_fallbacks().await {
            Ok(mut installed) => {
                installed.notes.extend(misfit);
                Ok(Ok(installed))
            }
            Err(Stop::Failed(mut failure)) => {
                failure.detail.extend(misfit.map(|misfit| format!("; {misfit}")));
                Ok(Err(failure))
            }
            Err(Stop::Ours(error)) => Err(error),
        }
    }
}

/// One attempt at one release.
#[derive(Clone)]
pub(crate) struct Workshop<'a> {
    pub installer: &'a Installer,
    pub request: Request<'a>,
    pub runtime: &'a Runtime,
    pub shelf: Arc<Shelf>,
}

impl Workshop<'_> {
    async fn with_fallbacks(mut self) -> Result<Installed, Stop> {
        let is_unresolved =
            |failure: &Failure| (failure.phase, failure.reason) == (Phase::Fetch, Reason::InstallFailed);
        let mut failure = match self.attempt().await {
            Err(Stop::Failed(failure)) if is_unresolved(&failure) => failure,
            done => return done,
        };
        // A dependency may need a newer Python than the package itself admits to.
        if self.runtime.language == Language::Python
            && failure.stderr.contains("Python>")
            && let Some(newest) = self.installer.runtimes.all(Language::Python).await.first()
            && newest.version > self.runtime.version
        {
            self.runtime = newest;
            failure = match self.attempt().await {
                Err(Stop::Failed(failure)) if is_unresolved(&failure) => failure,
                done => return done,
            };
        }
        if self.request.cutoff.take().is_none() {
            return Err(Stop::Failed(failure));
        }
        let mut installed = self.attempt().await?;
        installed.notes.push("it does not install with the dependencies of its day, so today's were used".into());
        Ok(installed)
    }

    async fn attempt(&self) -> Result<Installed, Stop> {
        match self.runtime.language {
            Language::Node => npm::install(self).await,
            Language::Python => python::install(self).await,
        }
    }

    pub fn new_tree(&self) -> Result<Tree, Stop> {
        Ok(Tree::new(&self.shelf, &self.installer.sandbox)?)
    }

    pub fn job(&self, command: impl IntoIterator<Item = impl Into<String>>) -> Job {
        let mut job = Job::new(command, self.installer.limits);
        job.set(&[("CI", "1"), ("NO_COLOR", "1")]);
        self.runtime.lend_to(&mut job);
        job
    }

    /// Runs an installer against a mirror of the index. Also returns what the mirror was asked for and did not give.
    pub async fn fetch(&self, what: &str, mut job: Job) -> Result<(Result<(), Stop>, Log), InstallError> {
        let mirror = Mirror::start(View {
            indexes: self.installer.indexes.clone(),
            ecosystem: self.request.package.ecosystem(),
            cutoff: self.request.cutoff,
            shelf: self.shelf.clone(),
            runtime_version: self.runtime.version_text(),
            log: Default::default(),
        })?;
        job.mirror = Some(mirror.socket());
        let ended = Stop::unless_done(Phase::Fetch, what, self.installer.sandbox.run(&job).await?);
        let mut log = mirror.finish();
        // After an outage even a success is suspect: an optional dependency may have been left out.
        match log.outage.take().or_else(|| log.denial.take().filter(|_| ended.is_err())) {
            Some(error) => Err(error),
            None => Ok((ended, log)),
        }
    }

    pub async fn build(&self, what: &str, job: &Job) -> Result<(), Stop> {
        let ended = Stop::unless_done(Phase::Build, what, self.installer.sandbox.run(job).await?);
        // What a build prints is its own claim, so the disk itself is asked.
        let disk = rustix::fs::statvfs(&self.shelf.folder).map_err(std::io::Error::from)?;
        if ended.is_err() && disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES {
            return Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into());
        }
        ended
    }
}
