//! One attempt at delivery, and when to make the next.

use std::process::Stdio;
use std::time::Duration;

use driftless_net::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use driftless_net::{Client, Method, StatusCode};
use jiff::Timestamp;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use url::Url;

use crate::{Alert, SigningKey};

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(3600);

/// Its address is a secret, so this has no `Debug`.
#[derive(Clone)]
pub enum Channel {
    Webhook(Url, Box<SigningKey>),
    Slack(Url),
    Discord(Url),
    /// Run without a shell. The alert is on its standard input.
    Command(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error("it answered 410 Gone, so it wants no more")]
    Gone,
    #[error("{why}")]
    Failed { why: String, retry_after: Duration },
}

fn failed(why: impl ToString) -> Undelivered {
    Undelivered::Failed { why: why.to_string(), retry_after: Duration::ZERO }
}

/// 2 seconds after the first failed attempt, then twice as long each time, up to an hour.
pub fn retry_delay(failed_attempts: u32, retry_after: Duration) -> Duration {
    let backoff = Duration::from_secs(1 << failed_attempts.min(12));
    backoff.max(retry_after).min(MAX_RETRY_DELAY)
}

impl Channel {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Webhook(..) => "webhook",
            Self::Slack(_) => "slack",
            Self::Discord(_) => "discord",
            Self::Command(_) => "command",
        }
    }

    /// `id` stays the same over retries, so that a receiver can drop a repeat.
    pub async fn deliver(&self, client: &Client, id: &str, alert: &Alert) -> Result<(), Undelivered> {
        let attempt = async {
            match self {
                Self::Webhook(url, key) => {
                    let body = alert.event().to_string();
                    let headers = signed_headers(key, id, &body)?;
                    post(client, url, headers, body).await
                }
                Self::Slack(url) => post(client, url, HeaderMap::new(), alert.slack().to_string()).await,
                Self::Discord(url) => post(client, url, HeaderMap::new(), alert.discord().to_string()).await,
                Self::Command(words) => run_command(words, id, alert).await,
            }
        };
        timeout(DELIVERY_TIMEOUT, attempt).await.map_err(|_| failed("no answer in time"))?
    }
}

fn signed_headers(key: &SigningKey, id: &str, body: &str) -> Result<HeaderMap, Undelivered> {
    let now = Timestamp::now().as_second();
    let mut headers = HeaderMap::new();
    headers.insert("webhook-id", id.try_into().map_err(failed)?);
    headers.insert("webhook-timestamp", now.into());
    headers.insert("webhook-signature", key.sign(id, now, body).try_into().map_err(failed)?);
    Ok(headers)
}

async fn post(client: &Client, url: &Url, mut headers: HeaderMap, body: String) -> Result<(), Undelivered> {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let response = client.send_once(Method::POST, url.clone(), headers, Some(body.into())).await.map_err(failed)?;
    let retry_seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match response.status() {
        status if status.is_success() => Ok(()),
        StatusCode::GONE => Err(Undelivered::Gone),
        status => Err(Undelivered::Failed {
            why: format!("it answered {status}"),
            retry_after: Duration::from_secs(retry_seconds.unwrap_or(0)),
        }),
    }
}

async fn run_command(words: &[String], id: &str, alert: &Alert) -> Result<(), Undelivered> {
    let (program, arguments) = words.split_first().ok_or_else(|| failed("the command is empty"))?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env("DRIFTLESS_ALERT_ID", id).env("DRIFTLESS_ALERT", alert.headline());
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn().map_err(failed)?;
    if let Some(mut input) = child.stdin.take() {
        // A command need not read its input.
        let _ = input.write_all(format!("{}\n", alert.event()).as_bytes()).await;
    }
    let status = child.wait().await.map_err(failed)?;
    if status.success() { Ok(()) } else { Err(failed(format!("it ended with {status}"))) }
}

/// Tells a heartbeat monitor that the sender is alive.
pub async fn ping(client: &Client, url: &Url) -> Result<(), Undelivered> {
    let answer = timeout(DELIVERY_TIMEOUT, client.get(url.clone(), HeaderMap::new())).await;
    let response = answer.map_err(|_| failed("no answer in time"))?.map_err(failed)?;
    let status = response.status();
    if status.is_success() { Ok(()) } else { Err(failed(format!("it answered {status}"))) }
}
