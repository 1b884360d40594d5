//! Finds a protocol revision that the server speaks.
//!
//! `initialize` goes first. Many older servers exit or hang on `server/discover`, and a server that speaks both ways
//! is then always captured the same way.

use std::time::Duration;

use driftless_contract::text::safe_excerpt;
use serde_json::{Value, json};

use crate::{Fault, RpcError, Session};

pub const CLIENT_NAME: &str = "driftless";

const STATELESS_REVISION: &str = "2026-07-28";
/// Newest first.
const HANDSHAKE_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// Silence may be a slow start or a server that ignores `initialize`, so after this both greetings are left open.
pub const SILENCE: Duration = Duration::from_secs(8);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Opening {
    #[default]
    Initialize,
    /// For a slow server that exits on `server/discover`.
    InitializeAlone,
    /// For a server that exits on `initialize`.
    Discover,
}

fn client_info() -> Value {
    // The version is part of what a server sees, so it changes only when the client's behaviour does.
    json!({"name": CLIENT_NAME, "version": "1"})
}

fn stateless_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": client_info(),
    })
}

impl Session {
    pub async fn greet(&mut self, opening: Opening) -> Result<(), Fault> {
        if opening == Opening::Discover {
            return self.discover().await;
        }
        let patience = if opening == Opening::InitializeAlone { Duration::MAX } else { SILENCE };
        let refusal = match self.initialize_within(HANDSHAKE_REVISIONS[0], patience).await {
            Err(fault) if fault.invites_another_greeting() => fault,
            done => return done,
        };
        match self.discover().await {
            Ok(()) => return Ok(()),
            Err(fault @ Fault::Status(..)) if !fault.invites_another_greeting() => return Err(fault),
            Err(_) => {}
        }
        // A server should counter with a revision of its own, but some only refuse ours.
        let is_about_version = |error: &RpcError| {
            error.code == RpcError::INVALID_PARAMS || error.message.to_ascii_lowercase().contains("version")
        };
        if refusal.rpc_error().is_some_and(is_about_version) {
            for revision in &HANDSHAKE_REVISIONS[1..] {
                if self.initialize(revision).await.is_ok() {
                    return Ok(());
                }
            }
        }
        Err(refusal)
    }

    pub(crate) async fn initialize(&mut self, revision: &str) -> Result<(), Fault> {
        self.initialize_within(revision, SILENCE).await
    }

    async fn initialize_within(&mut self, revision: &str, patience: Duration) -> Result<(), Fault> {
        (self.revision, self.meta) = (None, None);
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client_info()});
        let initialize = self.ask("initialize", params).await?;
        let mut result = match tokio::time::timeout(patience, self.answer(&[initialize])).await {
            Ok(answer) => answer?.1,
            Err(_) => {
                let discover = self.ask("server/discover", json!({"_meta": stateless_meta()})).await.ok();
                match self.answer(&[initialize, discover.unwrap_or(initialize)]).await? {
                    (id, answer) if id == initialize => answer,
                    (_, Ok(result)) if self.accept_discovery(&result).is_ok() => return Ok(()),
                    _ => self.answer(&[initialize]).await?.1,
                }
            }
        }
        .map_err(Fault::Rpc)?;
        if !result.is_object() {
            return Err(Fault::Protocol("the answer to initialize is not an object".into()));
        }
        self.revision = Some(safe_excerpt(result["protocolVersion"].as_str().unwrap_or(revision), 32));
        (self.capabilities, self.server_info) = (result["capabilities"].take(), result["serverInfo"].take());
        // Some servers refuse the notice and list all the same.
        let _ = self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        Ok(())
    }

    async fn discover(&mut self) -> Result<(), Fault> {
        (self.revision, self.meta) = (Some(STATELESS_REVISION.into()), Some(stateless_meta()));
        let answer = tokio::time::timeout(SILENCE, self.request("server/discover", json!({}))).await;
        self.accept_discovery(&answer.map_err(|_| Fault::TimedOut)??)
    }

    fn accept_discovery(&mut self, result: &Value) -> Result<(), Fault> {
        if !result["supportedVersions"].as_array().is_some_and(|all| all.iter().any(|one| one == STATELESS_REVISION)) {
            return Err(Fault::Protocol("the server speaks no protocol revision that driftless knows".into()));
        }
        (self.revision, self.meta) = (Some(STATELESS_REVISION.into()), Some(stateless_meta()));
        self.capabilities = result["capabilities"].clone();
        self.server_info = result["_meta"]["io.modelcontextprotocol/serverInfo"].clone();
        Ok(())
    }
}
