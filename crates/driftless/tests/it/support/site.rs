//! A running `serve`, a client for it, and histories to fill it with.

use std::process::{Command, Stdio};

use driftless_contract::Contract;
use driftless_score::{Kind, Observation, score};
use driftless_store::{Record, SubjectKey};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Background, Service, tool};

pub const NOW: &str = "2027-06-30T18:00:00Z";
pub const TOKEN: &str = "the-operators-own-token";

pub struct Site {
    pub process: Background,
    pub url: String,
    client: Client,
    runtime: Runtime,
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

impl Site {
    /// Has no workers, so a requested scan reaches nothing.
    pub fn start(service: &Service, options: &[&str]) -> Self {
        Self::of(Self::command(service).args(["--workers", "0"]).args(options))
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
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { process, url, client: client.tls_certs_only([]).build().unwrap(), runtime }
    }

    pub fn send(&self, method: Method, path: &str, headers: &[(&str, &str)], body: String) -> Reply {
        let request = self.client.request(method, format!("{}{path}", self.url)).body(body);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Reply { status, headers, text: String::from_utf8_lossy(&response.bytes().await.unwrap()).into() }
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
            let key = SubjectKey { profile: profile.into(), ..SubjectKey::public(target, kind) };
            let subject = writer.subject(&key).await.unwrap();
            for observation in observations {
                writer.save_record(&subject, &Record { observation, ..Record::default() }).await.unwrap();
            }
            writer.commit().await.unwrap();
            let score = score(&store.evidence(&subject).await.unwrap(), format!("2027-{as_of}").parse().unwrap());
            let mut writer = store.write().await.unwrap();
            writer.save_score(&subject, &score, true).await.unwrap();
            writer.commit().await.unwrap();
        });
    }
}
