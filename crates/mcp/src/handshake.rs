//! Finds a protocol revision that the server speaks.
//!
//! `initialize` goes first. Many older servers exit or hang on `server/discover`, and a server that speaks both ways
//! is then always captured the same way.

use std::time::Duration;

use driftless_contract::ClientIdentity;
use driftless_contract::text::safe_excerpt;
use serde_json::{Value, json};

use crate::{Fault, RpcError, Session};

pub const CLIENT_NAME: &str = ClientIdentity::OWN_NAME;

pub const STATELESS_REVISION: &str = "2026-07-28";
/// Where in its `_meta` each request of that revision names it.
pub const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// Newest first.
const HANDSHAKE_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// How long one kind of handshake gets alone. No reply may mean a slow start or a server that ignores `initialize`,
/// so after this `server/discover` is sent too, and either reply will do.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);

/// Which handshake to try first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Handshake {
    #[default]
    Initialize,
    /// For a slow server that exits on `server/discover`.
    InitializeAlone,
    /// For a server that exits on `initialize`.
    Discover,
    /// For an endpoint that is to be spoken to without a session, if it can be.
    DiscoverFirst,
}

impl Session {
    fn client_info(&self) -> Value {
        json!({"name": self.identity.name, "version": self.identity.version})
    }

    fn stateless_meta(&self) -> Value {
        json!({
            REVISION_KEY: STATELESS_REVISION,
            "io.modelcontextprotocol/clientCapabilities": self.identity.capabilities,
            "io.modelcontextprotocol/clientInfo": self.client_info(),
        })
    }

    pub async fn handshake(&mut self, handshake: Handshake) -> Result<(), Fault> {
        if handshake == Handshake::Discover {
            return self.discover().await;
        }
        if handshake == Handshake::DiscoverFirst {
            match self.discover().await {
                Err(fault) if fault.allows_another_handshake() => {}
                done => return done,
            }
        }
        let timeout = if handshake == Handshake::InitializeAlone { Duration::MAX } else { HANDSHAKE_TIMEOUT };
        let refusal = match self.initialize_within(HANDSHAKE_REVISIONS[0], timeout).await {
            Err(fault) if fault.allows_another_handshake() => fault,
            done => return done,
        };
        match self.discover().await {
            Ok(()) => return Ok(()),
            Err(fault) if fault.is_a_refusal_of_access() => return Err(fault),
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
        self.initialize_within(revision, HANDSHAKE_TIMEOUT).await
    }

    async fn initialize_within(&mut self, revision: &str, timeout: Duration) -> Result<(), Fault> {
        self.revision = None;
        self.meta = None;
        let capabilities = &self.identity.capabilities;
        let params =
            json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": self.client_info()});
        let initialize_id = self.send_request("initialize", params).await?;
        let reply = match tokio::time::timeout(timeout, self.reply_to(initialize_id)).await {
            Ok(reply) => reply?,
            Err(_) => {
                let params = json!({"_meta": self.stateless_meta()});
                let discover_id = self.send_request("server/discover", params).await.ok();
                match self.first_reply_to(&[initialize_id, discover_id.unwrap_or(initialize_id)]).await? {
                    (id, reply) if id == initialize_id => reply,
                    (_, Ok(result)) if self.accept_discovery(&result).is_ok() => return Ok(()),
                    _ => self.reply_to(initialize_id).await?,
                }
            }
        };
        let result = reply.map_err(Fault::Rpc)?;
        self.accept_initialization(result, revision).await
    }

    async fn accept_initialization(&mut self, mut result: Value, revision: &str) -> Result<(), Fault> {
        if !result.is_object() {
            return Err(Fault::Protocol("the answer to initialize is not an object".into()));
        }
        self.revision = Some(safe_excerpt(result["protocolVersion"].as_str().unwrap_or(revision), 32));
        self.capabilities = result["capabilities"].take();
        self.server_info = result["serverInfo"].take();
        self.instructions = result["instructions"].as_str().map(str::to_owned);
        if self.revision.as_deref() == Some(STATELESS_REVISION) {
            self.use_stateless_revision();
        }
        // Some servers refuse the notification and list all the same.
        let _ = self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        Ok(())
    }

    async fn discover(&mut self) -> Result<(), Fault> {
        self.use_stateless_revision();
        let offers_ours = |error: &RpcError| {
            let supported = error.data["supported"].as_array();
            error.code == RpcError::UNSUPPORTED_VERSION
                && supported.is_some_and(|all| all.contains(&json!(STATELESS_REVISION)))
        };
        let result = match self.ask_to_discover().await {
            // Replicas may differ during a deployment.
            Err(fault) if fault.rpc_error().is_some_and(offers_ours) => self.ask_to_discover().await,
            answer => answer,
        };
        self.accept_discovery(&result?)
    }

    async fn ask_to_discover(&mut self) -> Result<Value, Fault> {
        let answer = tokio::time::timeout(HANDSHAKE_TIMEOUT, self.request_once("server/discover", json!({}))).await;
        answer.unwrap_or(Err(Fault::TimedOut))
    }

    fn use_stateless_revision(&mut self) {
        self.revision = Some(STATELESS_REVISION.into());
        self.meta = Some(self.stateless_meta());
    }

    fn accept_discovery(&mut self, result: &Value) -> Result<(), Fault> {
        let supported = result["supportedVersions"].as_array();
        if !supported.is_some_and(|revisions| revisions.iter().any(|revision| revision == STATELESS_REVISION)) {
            return Err(Fault::Protocol("the server speaks no protocol revision that driftless knows".into()));
        }
        self.use_stateless_revision();
        self.capabilities = result["capabilities"].clone();
        self.server_info = result["_meta"]["io.modelcontextprotocol/serverInfo"].clone();
        self.instructions = result["instructions"].as_str().map(str::to_owned);
        Ok(())
    }
}
