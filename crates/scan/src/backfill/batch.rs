//! Observes several releases of one package side by side.

use driftless_capture::{CaptureError, Observed, Plan, Recipe, Started, Unstarted};
use driftless_contract::Contract;
use driftless_sources::Release;
use driftless_store::Record;
use futures::FutureExt;
use futures::channel::{mpsc, oneshot};
use futures::future::try_join_all;
use tokio::sync::OnceCell;

use crate::clock::as_stored;
use crate::{ScanError, Scanner};

/// How another release was started, and what it listed.
#[derive(Clone, Default)]
pub(super) struct Precedent {
    pub recipe: Option<Recipe>,
    pub tools: Option<Contract>,
    /// False for what a stored record gave.
    pub is_of_this_scan: bool,
}

impl Precedent {
    fn added_to<'a>(&'a self, plan: Plan<'a>) -> Plan<'a> {
        Plan { recipe: self.recipe.as_ref(), known_tools: self.tools.as_ref(), ..plan }
    }

    fn updated_by(&self, started: &Started<'_>) -> Self {
        let recipe = started.recipe().or(self.recipe.as_ref());
        let tools = started.first_list().or(self.tools.as_ref());
        Self { recipe: recipe.cloned(), tools: tools.cloned(), is_of_this_scan: true }
    }
}

/// Takes what each release of a batch is expected to give, as soon as it has started.
pub(super) type Expectations = mpsc::UnboundedSender<Option<Record>>;

impl Scanner<'_> {
    /// Sets `precedent`, if the batch is the first of a scan.
    pub(super) async fn observe_batch(
        &self,
        plans: &[Plan<'_>],
        precedent: &mut Precedent,
        expectations: Expectations,
    ) -> Result<Vec<Record>, ScanError> {
        if precedent.is_of_this_scan || plans.is_empty() {
            return self.observe_all(plans, precedent, &expectations).await;
        }
        let records;
        (records, *precedent) = self.observe_all_after_first(plans, precedent, &expectations).await?;
        Ok(records)
    }

    async fn observe_all(
        &self,
        plans: &[Plan<'_>],
        precedent: &Precedent,
        expectations: &Expectations,
    ) -> Result<Vec<Record>, ScanError> {
        let observations = plans.iter().map(async |plan| {
            let started = self.engine.start(precedent.added_to(*plan)).await?;
            self.record_release(*plan, started, expectations).await
        });
        try_join_all(observations).await
    }

    /// The first finds the recipe, while the others are installed.
    async fn observe_all_after_first(
        &self,
        plans: &[Plan<'_>],
        known: &Precedent,
        expectations: &Expectations,
    ) -> Result<(Vec<Record>, Precedent), ScanError> {
        let engine = self.engine;
        let first_install = OnceCell::new();
        let (announce, announced) = oneshot::channel();
        let announced = announced.shared();
        let first_observation = async {
            let first = known.added_to(plans[0]);
            let unstarted = match self.install_if_first_ready(first, &first_install).await? {
                Some(unstarted) => unstarted,
                None => engine.install_ahead(first).await?,
            };
            let started = engine.start_installed(first, unstarted).await?;
            let precedent = known.updated_by(&started);
            let _ = announce.send(precedent.clone());
            Ok((self.record_release(first, started, expectations).await?, precedent))
        };
        let other_observations = plans[1..].iter().map(async |plan| {
            let unstarted = match self.install_if_first_ready(known.added_to(*plan), &first_install).await? {
                Some(unstarted) => unstarted,
                None => {
                    engine.give_way_until(announced.clone()).await;
                    engine.install_ahead(known.added_to(*plan)).await?
                }
            };
            let precedent = announced.clone().await.unwrap_or_default();
            let started = engine.start_installed(precedent.added_to(*plan), unstarted).await?;
            self.record_release(*plan, started, expectations).await
        });
        let ((record, precedent), mut records) =
            futures::try_join!(first_observation, try_join_all(other_observations))?;
        records.insert(0, record);
        Ok((records, precedent))
    }

    /// The release whose runtime is ready first is installed alone, which fills the cache. The others wait for that.
    async fn install_if_first_ready(
        &self,
        plan: Plan<'_>,
        first_install: &OnceCell<()>,
    ) -> Result<Option<Unstarted>, CaptureError> {
        self.engine.provide_runtime(plan).await?;
        let mut installed = None;
        first_install.get_or_init(async || installed = Some(self.engine.install_ahead(plan).await)).await;
        installed.transpose()
    }

    async fn record_release(
        &self,
        plan: Plan<'_>,
        started: Started<'_>,
        expectations: &Expectations,
    ) -> Result<Record, ScanError> {
        let without_progress = Scanner::new(self.engine, self.store, self.clock);
        let expected = started.expected().map(|expected| without_progress.release_record(plan.release, expected));
        let _ = expectations.unbounded_send(expected);
        Ok(self.release_record(plan.release, started.observe().await?))
    }

    fn release_record(&self, release: &Release, observed: Observed) -> Record {
        let mut record = self.record(observed, as_stored(release.published), Some(release.version.clone()));
        record.observation.became_latest = release.became_latest.clone();
        record.observation.deprecation = release.deprecation.clone();
        record
    }
}
