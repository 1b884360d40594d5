//! Hosted MCP servers on loopback, one for each path, whose behaviour a test changes as it goes.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::Loopback;

#[derive(Clone)]
pub enum Behaviour {
    Lists(Value),
    /// Lists only for this `Authorization` header.
    ListsFor(&'static str, Value),
    Status(u16),
    RetryAfter(u64),
    RedirectsTo(String),
    Page(&'static str),
    /// Lists this JSON text, which need not be one that Rust would write.
    ListsText(Arc<str>),
}

#[derive(Clone)]
pub struct Seen {
    pub path: String,
    pub method: String,
    pub user_agent: String,
}

#[derive(Default)]
struct Shared {
    behaviours: HashMap<String, Behaviour>,
    delay: Duration,
    seen: Vec<Seen>,
    open: HashMap<String, usize>,
    open_in_all: usize,
    most_at_once: usize,
    most_at_one_path: usize,
}

pub struct Endpoints {
    server: Option<Loopback>,
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
}

impl Endpoints {
    pub fn start() -> Self {
        Self::on_host(1)
    }

    /// On `127.0.0.HOST`.
    pub fn on_host(host: u8) -> Self {
        let mut endpoints = Self { server: None, address: ([127, 0, 0, host], 0).into(), shared: Arc::default() };
        endpoints.set_up(true);
        endpoints
    }

    /// While it is down, connections are refused.
    pub fn set_up(&mut self, is_up: bool) {
        self.server = None;
        self.server = is_up
            .then(|| Loopback::serve_at(self.address, Router::new().fallback(answer).with_state(self.shared.clone())));
        self.address = self.server.as_ref().map_or(self.address, |server| server.address);
    }

    /// Returns the endpoint's URL.
    pub fn set(&self, path: &str, behaviour: Behaviour) -> String {
        self.shared.lock().unwrap().behaviours.insert(path.into(), behaviour);
        format!("http://{}{path}", self.address)
    }

    pub fn set_delay(&self, delay: Duration) {
        self.shared.lock().unwrap().delay = delay;
    }

    /// Returns the requests since the last call.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.shared.lock().unwrap().seen)
    }

    /// The most requests that were open at once: in all, and at any one path.
    pub fn most_at_once(&self) -> (usize, usize) {
        let shared = self.shared.lock().unwrap();
        (shared.most_at_once, shared.most_at_one_path)
    }
}

async fn answer(State(shared): State<Arc<Mutex<Shared>>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let (path, request) = (uri.path().to_owned(), serde_json::from_str::<Value>(&body).unwrap_or_default());
    let method = request["method"].as_str().unwrap_or_default().to_owned();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let delay = {
        let shared = &mut *shared.lock().unwrap();
        shared.seen.push(Seen {
            path: path.clone(),
            method: method.clone(),
            user_agent: header(header::USER_AGENT).into(),
        });
        *shared.open.entry(path.clone()).or_default() += 1;
        shared.open_in_all += 1;
        shared.most_at_once = shared.most_at_once.max(shared.open_in_all);
        shared.most_at_one_path = shared.most_at_one_path.max(shared.open[&path]);
        shared.delay
    };
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let mut shared = shared.lock().unwrap();
    shared.open_in_all -= 1;
    shared.open.entry(path.clone()).and_modify(|open| *open -= 1);
    let tools = match shared.behaviours.get(&path).cloned().unwrap_or(Behaviour::Status(404)) {
        Behaviour::Lists(tools) => tools,
        Behaviour::ListsText(text) if method == "tools/list" => {
            let reply = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"tools":{text}}}}}"#, request["id"]);
            return ([(header::CONTENT_TYPE, "application/json")], reply).into_response();
        }
        Behaviour::ListsText(_) => Value::Null,
        Behaviour::ListsFor(authorization, tools) if header(header::AUTHORIZATION) == authorization => tools,
        Behaviour::ListsFor(..) => return StatusCode::UNAUTHORIZED.into_response(),
        Behaviour::Status(status) => return StatusCode::from_u16(status).unwrap().into_response(),
        Behaviour::RetryAfter(seconds) => {
            return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds)]).into_response();
        }
        Behaviour::RedirectsTo(url) => {
            return (StatusCode::TEMPORARY_REDIRECT, [(header::LOCATION, url)]).into_response();
        }
        Behaviour::Page(html) => return axum::response::Html(html).into_response(),
    };
    let result = match &*method {
        "initialize" => {
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"version": "1"}})
        }
        "tools/list" => json!({"tools": tools}),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}
