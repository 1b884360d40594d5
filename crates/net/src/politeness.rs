//! Crawler politeness: it keeps off blocked hosts, and stops when it is asked to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use url::Url;

use crate::NetError;

/// For a 429 that does not say how long.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(60);

/// An operator's block list. A pattern is a whole target, or a host with all its subdomains.
#[derive(Debug, Clone, Default)]
pub struct Blocks(pub Arc<[String]>);

impl Blocks {
    pub fn has_target(&self, target: &str) -> bool {
        self.0.iter().any(|pattern| pattern == target)
    }

    pub fn has_url(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let covers =
            |pattern: &String| host.strip_suffix(pattern).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        self.has_target(url.as_str()) || self.0.iter().any(covers)
    }
}

/// What ended a visit without being the server's failure.
#[derive(Debug, Clone)]
pub enum Obstacle {
    /// By the guard or the block list.
    Forbidden(NetError),
    RetryAfter(Duration),
}

/// Watches the requests of one visit.
#[derive(Debug, Default)]
pub struct Politeness {
    blocks: Blocks,
    state: Mutex<VisitState>,
}

#[derive(Debug, Default)]
struct VisitState {
    obstacle: Option<Obstacle>,
    last_status: Option<StatusCode>,
}

impl Politeness {
    pub fn new(blocks: Blocks) -> Arc<Self> {
        Arc::new(Self { blocks, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, VisitState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.state().obstacle.clone()
    }

    /// None when the last request got no answer.
    pub fn last_status(&self) -> Option<StatusCode> {
        self.state().last_status
    }

    pub(crate) fn check(&self, url: &Url) -> Result<(), NetError> {
        if self.blocks.has_url(url) {
            return Err(NetError::Blocked);
        }
        match self.obstacle() {
            Some(Obstacle::RetryAfter(_)) => Err(NetError::Paused),
            _ => Ok(()),
        }
    }

    /// The first obstacle of a visit is the one that is kept.
    pub(crate) fn record(&self, outcome: &Result<Response, NetError>) {
        // Nothing was sent, so the status that asked for the pause stays the last.
        if matches!(outcome, Err(NetError::Paused)) {
            return;
        }
        let mut state = self.state();
        if state.obstacle.is_none() {
            state.obstacle = obstacle_in(outcome);
        }
        state.last_status = outcome.as_ref().ok().map(Response::status);
    }
}

fn obstacle_in(outcome: &Result<Response, NetError>) -> Option<Obstacle> {
    match outcome {
        Ok(response) => requested_pause(response).map(Obstacle::RetryAfter),
        Err(error @ (NetError::Refused(_) | NetError::Blocked)) => Some(Obstacle::Forbidden(error.clone())),
        Err(_) => None,
    }
}

/// How long this answer asks us to stay away, if it does.
pub fn requested_pause(response: &Response) -> Option<Duration> {
    match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Some(retry_after(response).unwrap_or(DEFAULT_RETRY_AFTER)),
        StatusCode::SERVICE_UNAVAILABLE => retry_after(response),
        _ => None,
    }
}

/// The time at which the host says that it answered.
pub fn answered_at(response: &Response) -> Option<SystemTime> {
    httpdate::parse_http_date(response.headers().get(reqwest::header::DATE)?.to_str().ok()?).ok()
}

/// The header holds seconds or a date.
pub fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse::<u64>() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_host_covers_its_subdomains_and_no_lookalike() {
        let blocks = Blocks(["a.example".into(), "https://b.example/mcp".into()].into());
        let blocked = |url: &str| blocks.has_url(&url.parse().unwrap());
        assert!(
            blocked("https://A.example./x") && blocked("http://x.a.example:81") && blocked("https://b.example/mcp")
        );
        assert!(!blocked("https://aa.example/") && !blocked("https://b.example/other"));
    }
}
