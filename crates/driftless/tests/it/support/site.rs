//! The service's routes, a client for them, and histories to fill them with.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::net::TcpStream;
use std::process::{Command, Stdio};

use axum::Router;
use axum::extract::ConnectInfo;
use driftless_contract::Contract;
use driftless_scan::score_again;
use driftless_score::{Kind, Observation};
use driftless_store::{PublicBecause, Record, ScoreDate, Store, SubjectKey};
use driftless_web::Settings;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tower::ServiceExt;

use super::{Background, Service, tool};

pub const NOW: &str = "2027-06-30T18:00:00Z";
pub const TOKEN: &str = "the-operators-own-token";

pub struct Site {
    server: Server,
    runtime: Runtime,
}

enum Server {
    InProcess(Router),
    Running { process: Background, url: String, client: Client },
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} in\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

impl Site {
    /// The routes alone, with no process, socket or worker.
    pub fn in_process(service: &Service) -> Self {
        let runtime = runtime();
        let store = runtime.block_on(Store::open(&service.machine.database.parse().unwrap())).unwrap();
        let clock = driftless_scan::Clock::starting_at(NOW.parse().unwrap());
        let settings = Settings {
            operator_token: Some(TOKEN.into()),
            scans_per_hour: 20,
            max_open_scans: 200,
            ..Settings::read_only(move || clock.now())
        };
        let router = runtime.block_on(async { driftless_web::router(store, settings) });
        Self { server: Server::InProcess(router), runtime }
    }

    /// A running `serve`. It has no workers, so a requested scan reaches nothing.
    pub fn start(service: &Service, options: &[&str]) -> Self {
        Self::of(Self::command(service).args(["--workers", "0"]).args(options))
    }

    pub fn start_at(service: &Service, now: &str) -> Self {
        Self::of(&mut service.machine.command(&["serve", "--listen", "127.0.0.1:0", "--workers", "0", "--now", now]))
    }

    /// Its workers reach the service's loopback index and endpoints.
    pub fn with_workers(service: &Service, options: &[&str]) -> Self {
        Self::of(Self::command(service).args(["--allow-net", "127.0.0.0/8"]).args(options))
    }

    fn command(service: &Service) -> Command {
        let mut command = service.machine.command(&["serve", "--listen", "127.0.0.1:0", "--now", NOW]);
        command.env("DRIFTLESS_OPERATOR_TOKEN", TOKEN);
        command
    }

    fn of(command: &mut Command) -> Self {
        let (process, url) = Background::listening(command.stderr(Stdio::null()));
        let client = Client::builder().no_proxy().no_gzip().redirect(reqwest::redirect::Policy::none());
        // The server closes a connection that idles, as one does while a browser runs. So none is kept.
        let client = client.pool_max_idle_per_host(0).tls_certs_only([]).build().unwrap();
        Self { server: Server::Running { process, url, client }, runtime: runtime() }
    }

    pub fn url(&self) -> &str {
        let Server::Running { url, .. } = &self.server else { panic!("routes in this process have no address") };
        url
    }

    #[allow(dead_code, reason = "a benchmark uses it")]
    pub fn process(&self) -> &Background {
        let Server::Running { process, .. } = &self.server else { panic!("routes in this process have none") };
        process
    }

    /// Sends a request, and reads no more than the status of its answer.
    pub fn stall_on(&self, path: &str) -> (u16, TcpStream) {
        let mut stream = TcpStream::connect(self.url().trim_start_matches("http://")).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let mut start = [0; "HTTP/1.1 200".len()];
        stream.read_exact(&mut start).unwrap();
        (String::from_utf8_lossy(&start[9..]).parse().unwrap(), stream)
    }

    /// Returns the exit status.
    pub fn stop(self, signal: Signal) -> Option<i32> {
        let Server::Running { mut process, .. } = self.server else { panic!("there is no process to stop") };
        process.stop(signal)
    }

    pub fn send(&self, method: Method, path: &str, headers: &[(&str, &str)], body: String) -> Reply {
        let mut request = axum::http::Request::builder().method(method);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.runtime.block_on(async {
            let response = match &self.server {
                Server::InProcess(router) => {
                    let peer = ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 50_000)));
                    let url = url::Url::parse(&format!("http://scores.test{path}")).unwrap();
                    let request = request.uri(&url[url::Position::BeforePath..]).header("host", "scores.test");
                    router.clone().oneshot(request.extension(peer).body(body).unwrap()).await.unwrap()
                }
                Server::Running { url, client, .. } => {
                    let url = url::Url::parse(&format!("{url}{path}")).unwrap();
                    let request = request.uri(url.as_str()).body(body).unwrap().try_into().unwrap();
                    axum::http::Response::from(client.execute(request).await.unwrap()).map(axum::body::Body::new)
                }
            };
            let (head, body) = response.into_parts();
            let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            Reply { status: head.status.as_u16(), headers: head.headers, text: String::from_utf8_lossy(&bytes).into() }
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, &[], String::new())
    }

    /// A route under `/api/v1/` that must succeed.
    #[track_caller]
    pub fn api(&self, route: &str) -> Value {
        self.get(&format!("/api/v1/{route}")).is(200).json()
    }

    pub fn post(&self, route: &str, headers: &[(&str, &str)], body: Value) -> Reply {
        self.send(Method::POST, &format!("/api/v1/{route}"), headers, body.to_string())
    }

    /// Follows `next_cursor` to the end, and returns every target.
    pub fn walk(&self, route: &str) -> Vec<String> {
        let (mut targets, mut page) = (Vec::new(), self.api(route));
        loop {
            targets.extend(
                page["scores"].as_array().unwrap().iter().map(|score| score["target"].as_str().unwrap().to_owned()),
            );
            let Some(cursor) = page["next_cursor"].as_str() else { return targets };
            page = self.api(&format!("{route}&cursor={cursor}"));
        }
    }
}

/// Two equal captures at noon of a day in 2027, such as `06-10`. A visit has an empty version.
pub fn seen(day: &str, version: &str, tools: Value) -> Observation {
    Observation {
        at: format!("2027-{day}T12:00:00Z").parse().unwrap(),
        version: Some(version.to_owned()).filter(|version| !version.is_empty()),
        captures: vec![Contract::new(tools.as_array().unwrap().clone()); 2],
        ..Observation::default()
    }
}

/// `find` gains a required parameter on 10 June.
pub fn broken_history() -> Vec<Observation> {
    vec![
        seen("04-01", "1.0.0", json!([tool("find", &["text"]), tool("ping", &[])])),
        seen("05-01", "1.0.1", json!([tool("find", &["text"]), tool("ping", &[]), tool("count", &[])])),
        seen("06-10", "1.1.0", json!([tool("find", &["text", "scope"]), tool("ping", &[]), tool("count", &[])])),
    ]
}

impl Service {
    /// Adds observations to a public target, and scores it as of `NOW`.
    pub fn seed(&self, target: &str, observations: Vec<Observation>) {
        self.seed_as(target, "", "06-30", observations);
    }

    pub fn seed_as(&self, target: &str, profile: &str, as_of: &str, observations: Vec<Observation>) {
        self.with_store(async |store| {
            let kind = if target.starts_with("http") { Kind::Hosted } else { Kind::Package };
            let mut writer = store.write().await.unwrap();
            let key = match profile {
                "" => SubjectKey::public(target, kind, PublicBecause::Listed),
                _ => SubjectKey::private(target.into(), kind, profile.into(), ""),
            };
            let subject = writer.subject(&key).await.unwrap();
            for observation in observations {
                writer.save_record(&subject, &Record { observation, ..Record::default() }).await.unwrap();
            }
            writer.commit().await.unwrap();
            let date = ScoreDate::current(format!("2027-{as_of}").parse().unwrap());
            score_again(store, &subject, |_| date).await.unwrap();
        });
    }
}
