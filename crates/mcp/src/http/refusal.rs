//! Tells an answer of the server from a refusal, be that its own or that of what stands in front of it.

use driftless_contract::text::lowercase_words;
use driftless_net::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use driftless_net::{Response, StatusCode, read_capped};
use serde_json::Value;
use url::Url;

use crate::{Fault, RpcError};

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_SCOPE_BYTES: usize = 500;
/// With which Cloudflare, AWS WAF and Vercel mark a challenge.
const CHALLENGE_HEADERS: [&str; 3] = ["cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"];
const SIGN_IN_WORDS: [&str; 9] = ["login", "logon", "signin", "sign", "sso", "saml", "authorize", "oauth", "auth"];

/// `asked` is where the request was sent, before any redirect.
pub(super) async fn successful(response: Response, asked: &Url) -> Result<Response, Fault> {
    let status = response.status();
    if is_a_challenge(&response) {
        return Err(Fault::Challenged);
    }
    if is_a_sign_in_page(&response, asked) {
        return Err(Fault::SignInPage);
    }
    if status.is_success() {
        return Ok(response);
    }
    if let Some(scope) = missing_scope(&response) {
        return Err(Fault::NeedsScope(scope));
    }
    let body = read_capped(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    Err(Fault::Status(status, body.get("error").map(RpcError::from_json)))
}

/// The protocol says 404. The examples of the TypeScript SDK, which many servers follow, say 400.
pub(super) fn means_a_lost_session(fault: &Fault) -> bool {
    match fault {
        Fault::Status(StatusCode::NOT_FOUND, error) => {
            error.as_ref().is_none_or(|error| error.code != RpcError::METHOD_NOT_FOUND)
        }
        Fault::Status(StatusCode::BAD_REQUEST, Some(error)) => error.message.to_ascii_lowercase().contains("session"),
        _ => false,
    }
}

/// In lower case.
pub(super) fn content_type(response: &Response) -> String {
    response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase()
}

fn is_a_challenge(response: &Response) -> bool {
    let mut marks = CHALLENGE_HEADERS.iter().filter_map(|name| response.headers().get(*name));
    marks.any(|mark| mark == "challenge" || mark == "captcha")
}

fn is_a_sign_in_page(response: &Response, asked: &Url) -> bool {
    if response.status().is_redirection() {
        return response.headers().contains_key(WWW_AUTHENTICATE);
    }
    let reached = response.url();
    let was_sent_elsewhere = (reached.origin(), reached.path().trim_end_matches('/'))
        != (asked.origin(), asked.path().trim_end_matches('/'));
    let words = lowercase_words(&format!("{} {}", reached.host_str().unwrap_or_default(), reached.path()));
    let speaks_mcp = ["json", "event-stream"].iter().any(|kind| content_type(response).contains(kind));
    was_sent_elsewhere && !speaks_mcp && words.iter().any(|word| SIGN_IN_WORDS.contains(&word.as_str()))
}

/// RFC 6750, section 3.1.
fn missing_scope(response: &Response) -> Option<String> {
    let challenge = response.headers().get(WWW_AUTHENTICATE)?.to_str().ok()?;
    if response.status() != StatusCode::FORBIDDEN || !challenge.contains("insufficient_scope") {
        return None;
    }
    let (_, rest) = [" scope=\"", ",scope=\""].iter().find_map(|start| challenge.split_once(start))?;
    let (scope, _) = rest.split_once('"')?;
    (!scope.is_empty() && scope.len() <= MAX_SCOPE_BYTES && !scope.contains(['\\', '\t'])).then(|| scope.to_owned())
}
