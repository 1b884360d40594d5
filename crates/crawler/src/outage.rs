//! Tells an endpoint that is down from a network of ours that is.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use driftless_contract::Failure;
use driftless_net::{Client, Method};
use driftless_scan::ScanError;
use futures::future::join_all;
use url::Url;

use crate::context::JobContext;

const PROBED_HOSTS: usize = 3;
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// Time for another visit to get an answer, which saves asking anyone.
const WAIT_BEFORE_PROBE: Duration = Duration::from_millis(300);
/// How the system says that this machine has run out of sockets, ports or memory.
const RESOURCE_ERRORS: [&str; 5] =
    ["os error 12)", "os error 23)", "os error 24)", "os error 105)", "Too many open files"];

#[derive(Default)]
pub(crate) struct OutageDetector {
    answered_at: Mutex<Option<Instant>>,
    /// When the last probe began, and whether it found the network up. Held while probing.
    probe: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl OutageDetector {
    pub fn note_answer(&self) {
        *self.answered_at.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Some(Instant::now());
    }

    fn has_answer_since(&self, failed_at: Instant) -> bool {
        self.answered_at.lock().is_ok_and(|at| at.is_some_and(|at| at > failed_at))
    }

    /// Fails, as a fault of ours, unless something else answers after this failure.
    pub async fn rule_out_outage(&self, context: &JobContext, host: &str, failure: &Failure) -> Result<(), ScanError> {
        if RESOURCE_ERRORS.iter().any(|error| failure.detail.ends_with(error)) {
            return Err(ScanError::Machine(format!("this machine cannot open a connection: {}", failure.detail)));
        }
        let failed_at = Instant::now();
        tokio::time::sleep(WAIT_BEFORE_PROBE).await;
        let mut probe = self.probe.lock().await;
        let is_up = match *probe {
            _ if self.has_answer_since(failed_at) => true,
            Some((began, is_up)) if began > failed_at => is_up,
            _ => {
                let began = Instant::now();
                let is_up = any_host_answers(context, host).await?;
                *probe = Some((began, is_up));
                is_up
            }
        };
        if is_up { Ok(()) } else { Err(ScanError::Machine("our network seems to be down: no host answers".into())) }
    }
}

/// Asks endpoints that answered last time. The registry may be on our side of an outage, so it is only a stand-in.
async fn any_host_answers(context: &JobContext, host: &str) -> Result<bool, ScanError> {
    let healthy = context.store.healthy_endpoints(host, PROBED_HOSTS as i64).await?;
    let client = context.client(context.politeness());
    let mut probes: Vec<(Client, Url)> =
        healthy.iter().filter_map(|url| Some((client.clone(), url.parse().ok()?))).collect();
    if let Some(registry) = context.engine.settings.registry.as_ref().filter(|_| probes.len() < PROBED_HOSTS) {
        probes.extend(Client::open().ok().map(|client| (client, registry.address().clone())));
    }
    let answers = join_all(probes.into_iter().map(answers)).await;
    Ok(answers.is_empty() || answers.contains(&true))
}

async fn answers((client, url): (Client, Url)) -> bool {
    let request = client.send(Method::OPTIONS, url, Default::default(), None);
    matches!(tokio::time::timeout(PROBE_TIMEOUT, request).await, Ok(Ok(_)))
}
