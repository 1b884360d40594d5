//! Begins a batch's confirmations and start trials from its first lists, while its captures wait for late tools.
//!
//! That work counts only if every capture turns out as expected. It is then the very work that would have come next.

use std::pin::pin;

use driftless_capture::Plan;
use driftless_store::Record;
use futures::channel::mpsc;
use futures::future::{Either, select};
use futures::{FutureExt, StreamExt};

use super::History;
use super::batch::Precedent;
use super::confirm::Reruns;
use super::start_trials::Trials;
use crate::ScanError;

#[derive(Default)]
pub(super) struct HeadStart {
    pub reruns: Reruns,
    pub trials: Trials,
}

impl History<'_> {
    /// `add` puts a batch's records into a history.
    pub(super) async fn observe_with_head_start(
        &self,
        plans: &[Plan<'_>],
        precedent: &mut Precedent,
        add: impl FnOnce(&mut Self, Vec<Record>),
    ) -> Result<(Vec<Record>, HeadStart), ScanError> {
        let (expectations, received) = mpsc::unbounded();
        let observed = pin!(self.scanner.observe_batch(plans, precedent, expectations));
        let each_expected = received.take(plans.len()).collect::<Vec<Option<Record>>>();
        let expected = each_expected.map(Option::<Vec<Record>>::from_iter).shared();
        let head_start = pin!(async {
            let expected = expected.clone().await.filter(|_| !self.has_had_late_tools())?;
            let mut history = self.clone();
            add(&mut history, expected);
            Some(history.head_start().await)
        });
        let (records, head_start) = match select(observed, head_start).await {
            Either::Left((records, head_start)) => (records?, Either::Left(head_start)),
            Either::Right((head_start, observed)) => (observed.await?, Either::Right(std::future::ready(head_start))),
        };
        let is_as_expected = expected.clone().await.is_some_and(|expected| are_as_expected(&records, &expected));
        let head_start = if is_as_expected { head_start.await } else { None };
        Ok((records, head_start.unwrap_or_default()))
    }

    fn has_had_late_tools(&self) -> bool {
        self.records.iter().any(|record| record.details.has_late_tools)
    }

    /// Work that meets a fault of ours is left for its usual turn, which reports it.
    async fn head_start(&self) -> HeadStart {
        let suspects = self.suspects();
        let (reruns, trials) = futures::join!(self.rerun_all(suspects.iter().collect()), self.try_starts());
        HeadStart { reruns: reruns.unwrap_or_default(), trials: trials.unwrap_or_default() }
    }
}

fn are_as_expected(records: &[Record], expected: &[Record]) -> bool {
    let is_like = |record: &Record, expected: &Record| {
        record.observation.version == expected.observation.version
            && record.observation.captures == expected.observation.captures
            && record.details == expected.details
    };
    records.iter().all(|record| expected.iter().any(|expected| is_like(record, expected)))
}
