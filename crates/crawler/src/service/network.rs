//! Tells an endpoint that is down from a network of ours that is.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use driftless_contract::Failure;
use driftless_net::{Client, Method, Politeness};
use futures::future::join_all;
use url::Url;

use super::Service;
use crate::CrawlError;

const WITNESSES: usize = 3;
const PATIENCE: Duration = Duration::from_secs(10);
/// Time for another visit to get an answer, which saves asking anyone.
const LISTENING: Duration = Duration::from_millis(300);
/// How the system says that this machine has run out of sockets, ports or memory.
const OUR_SHORTAGES: [&str; 5] =
    ["os error 12)", "os error 23)", "os error 24)", "os error 105)", "Too many open files"];

#[derive(Default)]
pub(crate) struct Network {
    answered_at: Mutex<Option<Instant>>,
    /// When the last probe began, and whether it found the network up. Held while probing.
    probe: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl Network {
    pub fn note_answer(&self) {
        *self.answered_at.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Some(Instant::now());
    }

    fn has_answer_since(&self, failed_at: Instant) -> bool {
        self.answered_at.lock().is_ok_and(|at| at.is_some_and(|at| at > failed_at))
    }

    /// Fails, as a fault of ours, unless something else answers after this failure.
    pub async fn rule_out_outage(&self, service: &Service, host: &str, failure: &Failure) -> Result<(), CrawlError> {
        if OUR_SHORTAGES.iter().any(|shortage| failure.detail.ends_with(shortage)) {
            return Err(CrawlError::Machine(format!("this machine cannot open a connection: {}", failure.detail)));
        }
        let failed_at = Instant::now();
        tokio::time::sleep(LISTENING).await;
        let mut probe = self.probe.lock().await;
        let is_up = match *probe {
            _ if self.has_answer_since(failed_at) => true,
            Some((began, is_up)) if began > failed_at => is_up,
            _ => probe.insert((Instant::now(), is_up(service, host).await?)).1,
        };
        if is_up { Ok(()) } else { Err(CrawlError::Machine("our network seems to be down: no host answers".into())) }
    }
}

/// Asks endpoints that answered last time. The registry may be on our side of an outage, so it is only a stand-in.
async fn is_up(service: &Service, host: &str) -> Result<bool, CrawlError> {
    let healthy = service.store.healthy_endpoints(host, WITNESSES as i64).await?;
    let guest = service.client.with_politeness(Politeness::new(service.blocks()));
    let mut witnesses: Vec<(Client, Url)> =
        healthy.iter().filter_map(|url| Some((guest.clone(), url.parse().ok()?))).collect();
    if let Some(registry) = service.engine.settings.registry.as_ref().filter(|_| witnesses.len() < WITNESSES) {
        witnesses.extend(Client::open().ok().map(|client| (client, registry.address().clone())));
    }
    let answers = join_all(witnesses.into_iter().map(answers)).await;
    Ok(answers.is_empty() || answers.contains(&true))
}

async fn answers((client, url): (Client, Url)) -> bool {
    matches!(
        tokio::time::timeout(PATIENCE, client.send(Method::OPTIONS, url, Default::default(), None)).await,
        Ok(Ok(_))
    )
}
