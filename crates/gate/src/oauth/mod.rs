//! MCP's OAuth flow, and the tokens that it leaves.

mod discovery;
mod flow;
mod redirect;
mod tokens;

use driftless_contract::text::{safe_excerpt, shortened};
use driftless_net::header::{ACCEPT, HeaderMap, HeaderValue};
use driftless_net::{Client, Method, NetError, read_capped};
use serde_json::Value;
use url::Url;

pub use flow::{Login, LoginOptions};
pub use redirect::Redirects;
pub(crate) use tokens::authorize;
pub use tokens::{forget, sign};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);

/// No variant holds a token, a code or the server's own URL.
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    File(#[from] crate::FileError),
    #[error("{0}")]
    Refused(String),
}

fn refused(why: impl AsRef<str>) -> OAuthError {
    OAuthError::Refused(safe_excerpt(why.as_ref(), 400))
}

/// The JSON of a successful answer. A body may hold a secret, so a POST follows no redirect.
async fn exchange(
    client: &Client,
    url: &Url,
    mut headers: HeaderMap,
    body: Option<String>,
) -> Result<Value, OAuthError> {
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    let attempt = async {
        let response = match body {
            Some(body) => client.send_once(Method::POST, url.clone(), headers, Some(body.into())).await?,
            None => client.get(url.clone(), headers).await?,
        };
        Ok::<_, NetError>((response.status(), read_capped(response, 1 << 20).await?))
    };
    let (status, body) = tokio::time::timeout(PATIENCE, attempt).await.map_err(|_| NetError::TimedOut)??;
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    match json["error"].as_str() {
        Some(code) => Err(refused(format!("the authorization server answered `{}`", shortened(code, 40)))),
        None if status.is_success() && json.is_object() => Ok(json),
        None => Err(refused(format!("the authorization server answered {status}, without the JSON expected"))),
    }
}
