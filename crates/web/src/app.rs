//! What every request shares.

use std::ops::Deref;
use std::sync::Arc;

use driftless_ownership::Verifier;
use driftless_store::{Store, Subject};
use ipnet::IpNet;
use jiff::Timestamp;
use url::Url;

use crate::admission::{self, Admission};
use crate::allowance::Allowance;
use crate::cached::Cached;
use crate::limiter::Limiter;
use crate::problem::Result;
use crate::stats::Stats;
use crate::unread::Unread;

/// For each client. Checking a report's proof asks another host for its keys.
const PROOFS_PER_HOUR: u32 = 120;

pub struct Settings {
    /// The address that links in feeds and snippets start with. Without it, the request's own host is used.
    pub public_url: Option<Url>,
    /// Where a maintainer can dispute a break.
    pub disputes: Option<Url>,
    /// Without one, operator actions are refused.
    pub operator_token: Option<String>,
    /// Only these may name the client in `X-Forwarded-For`.
    pub trusted_proxies: Vec<IpNet>,
    /// Without one, maintainers' reports are refused.
    pub verifier: Option<Verifier>,
    pub scans_per_hour: u32,
    pub max_open_scans: u32,
    pub clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
}

impl Settings {
    /// Admits no scan, no report and no operator.
    pub fn read_only(clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self {
            public_url: None,
            disputes: None,
            operator_token: None,
            trusted_proxies: Vec::new(),
            verifier: None,
            scans_per_hour: 0,
            max_open_scans: 0,
            clock: Box::new(clock),
        }
    }
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub settings: Settings,
    pub allowance: tokio::sync::Mutex<Allowance>,
    pub proof_limiter: tokio::sync::Mutex<Limiter>,
    pub metrics: Cached<String>,
    pub stats: Cached<Stats>,
    pub count: Cached<usize>,
    pub admission: Admission,
    pub unread: Unread,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub fn new(store: Store, settings: Settings) -> Self {
        Self(Arc::new(Shared {
            store,
            allowance: Allowance::new(settings.scans_per_hour).into(),
            proof_limiter: Limiter::new(PROOFS_PER_HOUR).into(),
            settings,
            metrics: Cached::default(),
            stats: Cached::default(),
            count: Cached::default(),
            admission: Admission::default(),
            unread: Unread::default(),
        }))
    }

    pub fn now(&self) -> Timestamp {
        (self.settings.clock)()
    }

    pub async fn stats(&self) -> Result<Arc<Stats>> {
        Ok(self.stats.get(Stats::count(&self.store, self.now())).await?)
    }

    /// Runs work on tool lists of this size, once it is admitted.
    pub async fn compute<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        admission::run(self.admission.admit(bytes).await?, work).await
    }

    /// Runs work that loads a subject's evidence, once it is admitted.
    pub async fn compute_for<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        subject: Subject,
        work: impl FnOnce(Self, Subject) -> F,
    ) -> Result<T> {
        let bytes = self.store.evidence_bytes(&subject).await?;
        let (app, id) = (self.clone(), subject.id);
        let turn = self.admission.admit_for(id, bytes).await?;
        let work = work(self.clone(), subject);
        admission::run(turn, async move { app.admission.measure(id, work).await }).await
    }
}
