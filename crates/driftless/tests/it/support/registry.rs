//! The MCP Registry's read API on loopback.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Loopback;

const META: &str = "io.modelcontextprotocol.registry/official";
const SMALLEST_PAGE: usize = 7;
const MAX_PAGES: usize = 500;

#[derive(Default)]
struct Holdings {
    rows: Vec<Value>,
    /// Statuses for the next requests. 200 stands for an empty page that has a cursor.
    mishaps: VecDeque<u16>,
    fails_after: Option<(usize, u16)>,
    queries: Vec<HashMap<String, String>>,
}

pub struct Registry {
    server: Loopback,
    holdings: Arc<Mutex<Holdings>>,
}

pub fn npm_entry(name: &str) -> Value {
    json!({"packages": [{"registryType": "npm", "identifier": name, "transport": {"type": "stdio"}}]})
}

pub fn remote_entry(url: &str) -> Value {
    json!({"remotes": [{"type": "streamable-http", "url": url}]})
}

impl Registry {
    pub fn start() -> Self {
        let holdings = Arc::<Mutex<Holdings>>::default();
        let routes =
            Router::new().route("/v0.1/servers", get(page)).route("/v0.1/servers/{name}/versions/latest", get(latest));
        let routes = routes.route("/v0.1/servers/{name}/versions", get(versions));
        Self { server: Loopback::serve(routes.with_state(holdings.clone())), holdings }
    }

    pub fn url(&self) -> String {
        self.server.url("")
    }

    /// Publishes a new version of `io.example/NAME`. As in the real registry, the old one's `updatedAt` stays.
    pub fn publish(&self, date: &str, name: &str, mut server: Value) {
        let (rows, at) = (&mut self.holdings.lock().unwrap().rows, format!("{date}T00:00:00Z"));
        (server["name"], server["version"]) =
            (format!("io.example/{name}").into(), format!("1.0.{}", rows.len()).into());
        for row in rows.iter_mut().filter(|row| row["server"]["name"] == server["name"]) {
            row["_meta"][META]["isLatest"] = false.into();
        }
        rows.push(json!({"server": server, "_meta": {META: {"status": "active", "isLatest": true, "publishedAt": at, "updatedAt": at}}}));
    }

    pub fn set_status(&self, date: &str, name: &str, status: &str) {
        let (rows, name) = (&mut self.holdings.lock().unwrap().rows, format!("io.example/{name}"));
        for row in rows.iter_mut().filter(|row| row["server"]["name"] == name) {
            row["_meta"][META]["status"] = status.into();
            row["_meta"][META]["updatedAt"] = format!("{date}T00:00:00Z").into();
        }
    }

    /// The version before it becomes the latest, and keeps its `updatedAt`.
    pub fn delete_last_row(&self, date: &str) {
        let rows = &mut self.holdings.lock().unwrap().rows;
        let [.., before, last] = &mut rows[..] else { panic!("it takes two rows") };
        before["_meta"][META]["isLatest"] = true.into();
        last["_meta"][META] = json!({"status": "deleted", "isLatest": false, "updatedAt": format!("{date}T00:00:00Z")});
    }

    /// Answers only so many more pages, and then with this status. 0 stands for no answer.
    pub fn fail_after(&self, pages: Option<(usize, u16)>) {
        self.holdings.lock().unwrap().fails_after = pages;
    }

    pub fn add_raw(&self, row: Value) {
        self.holdings.lock().unwrap().rows.push(row);
    }

    /// Drops all but the first rows, and says nothing of it.
    pub fn truncate(&self, rows: usize) {
        self.holdings.lock().unwrap().rows.truncate(rows);
    }

    pub fn suffer(&self, statuses: &[u16]) {
        self.holdings.lock().unwrap().mishaps.extend(statuses);
    }

    /// Returns the queries since the last call.
    pub fn take_queries(&self) -> Vec<HashMap<String, String>> {
        std::mem::take(&mut self.holdings.lock().unwrap().queries)
    }
}

async fn page(State(holdings): State<Arc<Mutex<Holdings>>>, Query(query): Query<HashMap<String, String>>) -> Response {
    let response = page_now(&mut holdings.lock().unwrap(), &query);
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

fn page_now(holdings: &mut Holdings, query: &HashMap<String, String>) -> Option<Response> {
    holdings.queries.push(query.clone());
    match &mut holdings.fails_after {
        Some((0, status)) => return StatusCode::from_u16(*status).ok().map(IntoResponse::into_response),
        Some((pages, _)) => *pages -= 1,
        None => {}
    }
    Some(rows_or_mishap(holdings, query))
}

fn rows_or_mishap(holdings: &mut Holdings, query: &HashMap<String, String>) -> Response {
    let start: usize = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
    match holdings.mishaps.pop_front() {
        Some(200) => {
            return Json(json!({"servers": null, "metadata": {"nextCursor": format!("0{start}")}})).into_response();
        }
        Some(429) => return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")]).into_response(),
        Some(status) => return StatusCode::from_u16(status).unwrap().into_response(),
        None => {}
    }
    let is_sent = |row: &&Value| match query.get("updated_since") {
        Some(since) => {
            row["_meta"][META]["updatedAt"].as_str().and_then(|at| at.parse::<Timestamp>().ok()) > since.parse().ok()
        }
        None => row["_meta"][META]["status"] != "deleted",
    };
    let page_size = SMALLEST_PAGE.max(holdings.rows.len() / MAX_PAGES);
    let rows: Vec<&Value> = holdings.rows.iter().filter(is_sent).skip(start).take(page_size).collect();
    let next = (rows.len() == page_size).then(|| (start + page_size).to_string());
    Json(json!({"servers": rows, "metadata": {"count": rows.len(), "nextCursor": next}})).into_response()
}

async fn versions(State(holdings): State<Arc<Mutex<Holdings>>>, Path(name): Path<String>) -> Json<Value> {
    let rows = &holdings.lock().unwrap().rows;
    Json(json!({"servers": rows.iter().filter(|row| row["server"]["name"] == name).collect::<Vec<_>>()}))
}

async fn latest(
    State(holdings): State<Arc<Mutex<Holdings>>>,
    Path(name): Path<String>,
) -> Result<Json<Value>, StatusCode> {
    let rows = &holdings.lock().unwrap().rows;
    rows.iter().rfind(|row| row["server"]["name"] == name).cloned().map(Json).ok_or(StatusCode::NOT_FOUND)
}
