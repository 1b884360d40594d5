//! What every capture of one process shares: the indexes, the sandbox, and the cores.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use driftless_contract::Package;
use driftless_install::{Cache, Installer, Runtimes};
use driftless_sandbox::{Limits, Sandbox};
use driftless_sources::{Catalog, Indexes, Registry, SourceError};
use futures::future::select;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use crate::CaptureError;
use crate::cores::{Cores, ReservedCore};

/// Most of a capture is a wait for late tools, so more run at once than there are cores.
const BATCH_PER_CORE: usize = 5;
/// Each release of a batch keeps a server or more in memory.
const MAX_WHOLE_BATCHES: usize = 2;

pub struct Settings {
    pub cache: Cache,
    /// For a running server. The time is what it gets to start and list its tools.
    pub limits: Limits,
    pub install_limits: Limits,
    /// How long a list must stay as it is before it is believed.
    pub settle: Duration,
    /// Whether the binary has the WASI runner.
    pub runs_wasm: bool,
    /// Whether a Node or Python that the machine lacks may be downloaded.
    pub downloads_runtimes: bool,
    /// Where to look up the listing that a package claims.
    pub registry: Option<Registry>,
}

pub struct Engine {
    pub settings: Settings,
    indexes: Arc<Indexes>,
    installer: OnceCell<Installer>,
    cores: Cores,
    releases: Semaphore,
    max_batch: usize,
}

impl Engine {
    pub fn new(settings: Settings, indexes: Indexes) -> Self {
        let max_batch = Self::cores() * BATCH_PER_CORE;
        Self {
            settings,
            indexes: Arc::new(indexes),
            installer: OnceCell::new(),
            cores: Cores::new(Self::cores() + 1),
            releases: Semaphore::new(max_batch * MAX_WHOLE_BATCHES),
            max_batch,
        }
    }

    pub fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// How many releases of one package are captured side by side.
    pub fn max_batch(&self) -> usize {
        self.max_batch
    }

    /// Held while a batch of this many releases is captured.
    pub async fn make_room_for(&self, releases: usize) -> Option<SemaphorePermit<'_>> {
        self.releases.acquire_many(u32::try_from(releases).ok()?).await.ok()
    }

    pub fn indexes(&self) -> &Indexes {
        &self.indexes
    }

    pub async fn catalog(&self, package: &Package) -> Result<Catalog, SourceError> {
        self.indexes.catalog(package).await
    }

    pub fn runtimes(&self) -> Runtimes {
        Runtimes::new(self.settings.cache.clone(), self.settings.downloads_runtimes)
    }

    /// The sandbox is looked for on first use, since endpoints need none.
    pub async fn installer(&self) -> Result<&Installer, CaptureError> {
        let make = || async {
            Ok(Installer {
                sandbox: Sandbox::find().await?,
                indexes: self.indexes.clone(),
                cache: self.settings.cache.clone(),
                runtimes: self.runtimes(),
                limits: self.settings.install_limits,
            })
        };
        self.installer.get_or_try_init(make).await
    }

    /// Held while installing or starting.
    pub(crate) async fn reserve_core(&self) -> ReservedCore<'_> {
        self.cores.reserve().await
    }

    /// For work that nothing waits for until `is_needed` ends. Till then, all other work goes first.
    pub async fn give_way_until(&self, is_needed: impl Future) {
        select(pin!(self.cores.wait_for_a_spare()), pin!(is_needed)).await;
    }

    pub async fn prune_cache(&self) {
        let cache = self.settings.cache.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || cache.prune()).await {
            tracing::warn!("cannot prune the package cache: {error}");
        }
    }
}
