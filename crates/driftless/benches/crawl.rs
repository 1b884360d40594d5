//! Crawls mock endpoints beside a bare HTTP client that makes the same requests at the same concurrency.
//!
//! Usage: cargo bench -p driftless --bench crawl [-- ENDPOINTS]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/support/postgres.rs"]
mod postgres;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router, http::StatusCode, response::IntoResponse};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::postgres::Postgres;

const CONCURRENCY: usize = 256;
const HOSTS: u8 = 250;
const DELAY_MS: usize = 100;
const TOOLS: usize = 10;

#[derive(Default)]
struct Mock {
    hosts: Vec<SocketAddr>,
    listed: AtomicUsize,
    delay_ms: AtomicUsize,
    requests: AtomicUsize,
}

impl Mock {
    async fn start() -> Arc<Self> {
        let mut listeners = Vec::new();
        for host in 1..=HOSTS {
            listeners.push(tokio::net::TcpListener::bind(SocketAddr::from(([127, 0, 1, host], 0))).await.unwrap());
        }
        let mock = Arc::new(Self {
            hosts: listeners.iter().map(|one| one.local_addr().unwrap()).collect(),
            ..Self::default()
        });
        let routes = Router::new()
            .route("/v0.1/servers", get(page))
            .route("/mcp/{number}", post(answer))
            .with_state(mock.clone());
        for listener in listeners {
            tokio::spawn(axum::serve(listener, routes.clone()).into_future());
        }
        mock
    }

    fn url(&self, number: usize) -> String {
        format!("http://{}/mcp/{number}", self.hosts[number % self.hosts.len()])
    }

    fn prepare(&self, endpoints: usize, delay_ms: usize) {
        self.listed.store(endpoints, Relaxed);
        self.delay_ms.store(delay_ms, Relaxed);
        self.requests.store(0, Relaxed);
    }
}

async fn page(State(mock): State<Arc<Mock>>, Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    let start = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
    let listed = if query.contains_key("updated_since") { 0 } else { mock.listed.load(Relaxed) };
    let row = |number| {
        let server =
            json!({"name": format!("io.example/s{number}"), "version": "1", "remotes": [{"url": mock.url(number)}]});
        json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": {"isLatest": true}}})
    };
    let rows: Value = (start..listed.min(start + 100)).map(row).collect();
    Json(
        json!({"servers": rows, "metadata": {"nextCursor": (start + 100 < listed).then(|| (start + 100).to_string())}}),
    )
}

async fn answer(
    State(mock): State<Arc<Mock>>,
    Path(number): Path<usize>,
    Json(request): Json<Value>,
) -> impl IntoResponse {
    mock.requests.fetch_add(1, Relaxed);
    tokio::time::sleep(Duration::from_millis(mock.delay_ms.load(Relaxed) as u64)).await;
    let tool = |tool| {
        let schema =
            r#"{"type":"object","properties":{"id":{"type":"string"},"limit":{"type":"integer"}},"required":["id"]}"#;
        format!(
            r#"{{"name":"tool_{tool}","description":"{}","inputSchema":{schema}}}"#,
            format!("Server {number}. ").repeat(20)
        )
    };
    let result = match request["method"].as_str() {
        Some("initialize") => r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}"#.into(),
        Some("tools/list") => format!(r#"{{"tools":[{}]}}"#, (0..TOOLS).map(tool).collect::<Vec<_>>().join(",")),
        _ => return (StatusCode::ACCEPTED, String::new()),
    };
    (StatusCode::OK, format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]))
}

/// Runs in a process of its own, as the crawl does.
async fn bare_client(urls: &str) {
    let client = reqwest::Client::builder().no_proxy().pool_idle_timeout(Duration::from_secs(5)).build().unwrap();
    let visit = |url: &str| {
        let (client, url) = (client.clone(), url.to_owned());
        tokio::spawn(async move {
            for method in ["initialize", "notifications/initialized", "tools/list"].repeat(2) {
                let request = client.post(&url).json(&json!({"jsonrpc": "2.0", "id": 1, "method": method}));
                request.send().await.unwrap().bytes().await.unwrap();
            }
        })
    };
    stream::iter(urls.lines()).map(visit).buffer_unordered(CONCURRENCY).for_each(async |done| done.unwrap()).await;
}

struct Measured {
    seconds: f64,
    cpu_seconds: f64,
    peak_megabytes: f64,
}

fn measure(command: &mut Command) -> Measured {
    let (began, mut child) = (Instant::now(), command.stdout(Stdio::null()).spawn().unwrap());
    let (process, mut measured) =
        (format!("/proc/{}", child.id()), Measured { seconds: 0.0, cpu_seconds: 0.0, peak_megabytes: 0.0 });
    loop {
        let read = |name| std::fs::read_to_string(format!("{process}/{name}")).unwrap_or_default();
        let peak = read("status")
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
        measured.peak_megabytes = peak.map_or(measured.peak_megabytes, |kibibytes| kibibytes * 1024.0 / 1e6);
        measured.cpu_seconds =
            read("stat").split(' ').skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0;
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success());
            return Measured { seconds: began.elapsed().as_secs_f64(), ..measured };
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

struct Database {
    folder: tempfile::TempDir,
    postgres: Option<Postgres>,
}

impl Database {
    fn new(name: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), postgres: (name == "Postgres").then(Postgres::on_its_own_server) }
    }

    fn crawl(&self, mock: &Mock, day: usize, endpoints: usize, delay_ms: usize) -> Measured {
        let url = self
            .postgres
            .as_ref()
            .map_or_else(|| format!("sqlite:{}/bench.db", self.folder.path().display()), Postgres::url);
        let now = "2027-01-01T23:00Z".parse::<jiff::Timestamp>().unwrap() + Duration::from_secs(86_400 * day as u64);
        let mut command =
            Command::new(std::env::var("DRIFTLESS_BINARY").unwrap_or(env!("CARGO_BIN_EXE_driftless").into()));
        command.args(["crawl", "--once", "--allow-net=127.0.0.0/8", "--database", &url, "--now", &now.to_string()]);
        command.args([format!("--registry=http://{}", mock.hosts[0]), format!("--endpoints={CONCURRENCY}")]);
        mock.prepare(endpoints, delay_ms);
        let measured = measure(command.env("DRIFTLESS_LOG", "warn").env("NO_PROXY", "127.0.0.0/8"));
        assert_eq!(mock.requests.load(Relaxed), endpoints * 6);
        measured
    }

    /// Without the queue, which is emptied as it goes, and without the dead rows that a vacuum frees.
    fn bytes(&self) -> f64 {
        let Some(postgres) = &self.postgres else {
            return self.folder.path().join("bench.db").metadata().unwrap().len() as f64;
        };
        postgres.execute("VACUUM FULL");
        let tables = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'public'";
        postgres.execute(tables).trim().parse().unwrap()
    }

    /// After the first 30 days, in which the score changes daily and each change is kept.
    fn bytes_per_day(&self, mock: &Mock) -> (f64, f64) {
        const ENDPOINTS: usize = 500;
        let after = |days: std::ops::Range<usize>| {
            days.for_each(|day| _ = self.crawl(mock, day, ENDPOINTS, 0));
            self.bytes() / ENDPOINTS as f64
        };
        let (first, settled, later) = (after(0..1), after(1..31), after(31..41));
        ((settled - first) / 30.0, (later - settled) / 10.0)
    }
}

fn main() {
    let (runtime, arguments) = (Runtime::new().unwrap(), std::env::args().skip(1).collect::<Vec<_>>());
    if let [mode, urls] = &arguments[..]
        && mode == "bare"
    {
        return runtime.block_on(bare_client(&std::fs::read_to_string(urls).unwrap()));
    }
    let endpoints = arguments.iter().find_map(|argument| argument.parse().ok()).unwrap_or(30_000);
    let (mock, urls) = (runtime.block_on(Mock::start()), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&urls, (0..endpoints).map(|number| mock.url(number) + "\n").collect::<String>()).unwrap();
    mock.prepare(endpoints, DELAY_MS);
    let bare = measure(Command::new(std::env::current_exe().unwrap()).arg("bare").arg(urls.path()));
    println!("Bare client: {endpoints} endpoints in {:.1} s, {CONCURRENCY} at once", bare.seconds);

    for name in ["SQLite", "Postgres"] {
        let (tenth, database) = (Database::new(name).crawl(&mock, 0, endpoints / 10, DELAY_MS), Database::new(name));
        let Measured { seconds, cpu_seconds, peak_megabytes } = database.crawl(&mock, 0, endpoints, DELAY_MS);
        let (rate, growth, each) = (bare.seconds / seconds, seconds / tenth.seconds, 1.0 / endpoints as f64);
        println!(
            "{name}: {seconds:.1} s, {rate:.2} of the bare rate, {growth:.1} times a tenth's time, {peak_megabytes:.0} MB"
        );
        println!(
            "  each endpoint: {:.1} ms of CPU, {:.0} bytes at first",
            cpu_seconds * 1e3 * each,
            database.bytes() * each
        );
        let (building, unchanged) = Database::new(name).bytes_per_day(&mock);
        println!("  each day after: {building:.0} bytes in its first 30 days, then {unchanged:.0}");
    }
}
