//! Lists the server's tools whenever they are in doubt, and compares them with the lock.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use driftless_contract::{Contract, Hash};
use driftless_diff::Finding;
use driftless_gate::{Gate, GateError, ListView, Lock, Locked};
use driftless_mcp::{Fault, HttpRelay};
use driftless_report::check::ServerReport;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::Log;
use crate::policy::Policy;
use crate::traffic::Traffic;

const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that sends notices without end is listed once in this time, unless a request waits.
const MIN_LISTING_GAP: Duration = Duration::from_secs(1);

/// How the server's list differs from the lock, each time that this changes.
pub struct Comparison {
    pub locked: Arc<Locked>,
    pub report: ServerReport,
}

pub(crate) struct Monitor<'a, 'e> {
    pub gate: &'a Gate<'e>,
    pub lockfile: &'a Path,
    pub locked: Arc<Locked>,
    pub label: &'a str,
    pub view: &'a ListView,
    pub is_enforced: bool,
    pub relay: Option<HttpRelay>,
    pub comparisons: mpsc::UnboundedSender<Comparison>,
    pub log: Log,
}

/// What stays from one listing to the next.
#[derive(Default)]
struct Memory {
    told: Option<Hash>,
    /// Of the lock and the adapters, which decide what the client sees.
    presented: Option<Hash>,
    /// When a tool that seems gone is believed to be.
    confirm_at: Option<Instant>,
}

impl<'e> Monitor<'_, 'e> {
    pub fn policy_by(&self, gate: &Gate) -> Policy {
        let has_adapters = !gate.settings.of(&self.locked.name).adapters.is_empty();
        Policy::new(self.locked.clone(), self.label, self.view, self.is_enforced, has_adapters)
    }

    /// Returns once the client has gone, and nothing is left to list or to tell.
    pub async fn run(mut self, traffic: &Traffic, mut has_client: watch::Receiver<bool>) {
        let mut memory = Memory::default();
        loop {
            while !traffic.is_in_doubt() && memory.confirm_at.is_none_or(|at| Instant::now() < at) {
                tokio::select! {
                    () = traffic.doubts.notified() => {}
                    () = sleep_until(memory.confirm_at.unwrap_or_else(Instant::now)), if memory.confirm_at.is_some() => {}
                    _ = has_client.wait_for(|has| !has), if memory.confirm_at.is_none() => {
                        if !traffic.is_in_doubt() {
                            return;
                        }
                    }
                }
            }
            self.list(traffic, &mut memory).await;
            tokio::select! {
                () = sleep(MIN_LISTING_GAP) => {}
                () = traffic.holds.notified() => {}
                _ = has_client.wait_for(|has| !has) => {}
            }
        }
    }

    async fn list(&mut self, traffic: &Traffic, memory: &mut Memory) {
        let mut listing = traffic.begin_listing();
        let policy = match timeout(LIST_TIMEOUT, listing.session.list_tools()).await.unwrap_or(Err(Fault::TimedOut)) {
            Ok(listed) => Some(self.compare(&listed, traffic, memory)),
            Err(fault) => {
                let why = self.view.secrets.scrub(&fault.to_string());
                (self.log)(&format!("warning: its tools could not be listed, so they were not compared: {why}"));
                memory.confirm_at = None;
                None
            }
        };
        traffic.end_listing(&listing, policy);
    }

    fn compare(&mut self, listed: &Contract, traffic: &Traffic, memory: &mut Memory) -> Policy {
        self.relay.iter().for_each(|relay| relay.learn_tools(listed));
        let reopened = memory.presented.as_ref().and_then(|_| {
            self.read_files_again()
                .inspect_err(|error| (self.log)(&format!("warning: going on with the files as they were: {error}")))
                .ok()
        });
        let gate = reopened.as_ref().unwrap_or(self.gate);
        let (report, adapters) = gate.judge_list(self.label, &self.locked, &self.view.visible(listed));
        let policy = self.policy_by(gate).for_list(listed, &report, &adapters);

        let presented =
            Hash::of_json(&json!([self.is_enforced.then(|| self.locked.contract.hash()), adapters, policy.withdrawn]));
        if memory.presented.replace(presented.clone()).is_some_and(|before| before != presented) {
            traffic.announce_list_change();
        }
        self.tell(report, memory);
        policy
    }

    /// So that `adapt` and `lock --update` take effect in a running session.
    fn read_files_again(&mut self) -> Result<Gate<'e>, GateError> {
        let gate = self.gate.reopen()?;
        let lock = Lock::require(self.lockfile)?;
        let name = format!("{}:{}", self.locked.client, self.locked.name);
        self.locked = Arc::new(gate.one_locked(&lock, &name)?.clone());
        Ok(gate)
    }

    /// Some servers list a few tools at once and the rest later, so a loss has to last before it is told.
    fn tell(&self, report: ServerReport, memory: &mut Memory) {
        let news = Hash::of_json(&json!([report.findings, report.problems]));
        let confirm_at = memory.confirm_at.take().unwrap_or(Instant::now() + self.gate.connector.settle_time());
        if memory.told.as_ref() == Some(&news) {
            return;
        }
        if report.findings.iter().any(Finding::is_about_a_lost_tool) && Instant::now() < confirm_at {
            memory.confirm_at = Some(confirm_at);
            return;
        }
        memory.told = Some(news);
        let _ = self.comparisons.send(Comparison { locked: self.locked.clone(), report });
    }
}
