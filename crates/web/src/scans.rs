//! Takes requests for scans, and tells how they are going. The workers find them in the schedule.

use std::time::Duration;

use driftless_scan::resolve::stored;
use driftless_score::Kind;
use driftless_store::{NoteReason, SubjectKey};
use schemars::JsonSchema;
use serde::Serialize;

use crate::allowance::Allowance;
use crate::app::App;
use crate::freshness::Card;
use crate::http::Call;
use crate::lookup::public_target;
use crate::problem::{Problem, Result};

const WAIT_WHEN_FULL: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Running,
    Queued,
    Done,
    Failed,
}

#[derive(Serialize, JsonSchema)]
pub struct Scan {
    pub target: String,
    pub state: Stage,
    /// How it is going, or why it failed, in one sentence.
    pub message: String,
    /// The published score. Until the state is `done`, it is the one from before.
    pub score: Option<Card>,
}

impl App {
    /// A listing is as far along as its slowest member.
    pub async fn scan(&self, text: &str) -> Result<Scan> {
        let target = public_target(text)?;
        let mut stages = Vec::new();
        for name in stored::subject_names(&self.store, &target).await? {
            stages.extend(self.stage(&name).await?);
        }
        let (state, message) = stages
            .into_iter()
            .min()
            .ok_or_else(|| Problem::not_found("Nobody has asked for a scan of this target."))?;
        Ok(Scan { target: target.to_string(), state, message, score: self.card(text).await.ok() })
    }

    async fn is_requested(&self, key: &SubjectKey) -> Result<bool> {
        let Some(subject) = self.store.public_subject(&key.target).await? else { return Ok(false) };
        let state = self.store.scan_state(&subject).await?;
        Ok(state.is_some_and(|state| state.requested_at.is_some()))
    }

    async fn stage(&self, target: &str) -> Result<Option<(Stage, String)>> {
        const FAULT: &str = "The scan met a fault on our side, which says nothing about the server.";
        let Some(subject) = self.store.public_subject(target).await? else { return Ok(None) };
        let state = self.store.scan_state(&subject).await?;
        let is_scored = self.store.brief(target).await?.is_some();
        let done = (Stage::Done, "The score is ready.".to_owned());
        let Some(state) = state else { return Ok(is_scored.then_some(done)) };
        let is_open = state.requested_at.is_some() || (!is_scored && state.note.is_none() && state.due_at.is_some());
        Ok(Some(match (is_open, &state.note) {
            (true, _) if state.is_running => {
                let captured = self.store.captured_since(&subject, state.requested_at.unwrap_or_default()).await?;
                let message = match subject.kind {
                    Kind::Package if captured > 0 => {
                        format!("Running releases in the sandbox: {captured} captured so far.")
                    }
                    Kind::Package => "Installing releases, and running each in the sandbox.".into(),
                    Kind::Hosted => "Asking the endpoint for its tools.".into(),
                };
                (Stage::Running, message)
            }
            (true, _) if state.has_fault => (Stage::Queued, format!("{FAULT} It will be tried again.")),
            (true, _) => (Stage::Queued, "Waiting for a worker.".into()),
            _ if state.has_fault => (Stage::Failed, FAULT.into()),
            (_, Some(note)) if note.reason == NoteReason::Deferred && !is_scored => {
                (Stage::Queued, format!("It will be tried again: {}.", note.sentence()))
            }
            (_, Some(note)) => (Stage::Failed, format!("Nothing new was captured: {}.", note.sentence())),
            _ if is_scored => done,
            _ => (Stage::Failed, "The scan ended without a score.".into()),
        }))
    }
}

impl Call {
    /// Asking for what is already asked for changes nothing, and costs nothing.
    pub async fn request_scan(&self, text: &str) -> Result<Scan> {
        self.request_releases(text, &[]).await
    }

    /// A scan that also captures these releases.
    pub async fn request_releases(&self, text: &str, versions: &[String]) -> Result<Scan> {
        let app = &self.app;
        let target = public_target(text)?;
        // Held to the end, so that requests which come at once cannot pass a limit together.
        let mut allowance = app.allowance.lock().await;
        for name in stored::subject_names(&app.store, &target).await? {
            let key = stored::requested_key(&app.store, &public_target(&name)?).await?;
            if versions.is_empty() && app.is_requested(&key).await? {
                continue;
            }
            self.charge_for_a_scan(&mut allowance, &key.target).await?;
            let mut writer = app.store.write().await?;
            let subject = writer.subject(&key).await?;
            writer.request(&subject, app.now()).await?;
            for version in versions {
                writer.want_release(&subject, version, app.now()).await?;
            }
            writer.commit().await?;
        }
        drop(allowance);
        app.scan(text).await
    }

    async fn charge_for_a_scan(&self, allowance: &mut Allowance, target: &str) -> Result<()> {
        if self.is_operator() {
            return Ok(());
        }
        if self.app.store.open_requests().await? >= i64::from(self.app.settings.max_open_scans) {
            return Err(Problem::too_many("Too many scans are waiting.", WAIT_WHEN_FULL));
        }
        let charged = allowance.charge(&self.app.store, self.client(), target).await?;
        charged.map_err(|wait| Problem::too_many("You have asked for too many scans.", wait))
    }
}
