//! Why a sign-in failed.

use driftless_clients::FileError;
use driftless_contract::text::safe_excerpt;
use driftless_net::NetError;

pub(super) const NO_METADATA: &str = "the server publishes no OAuth metadata; give it a header instead";
pub(super) const NO_PKCE: &str = "the authorization server does not offer PKCE, which MCP requires";

/// No variant holds a token, a code or the server's own URL.
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}")]
    Refused(String),
}

pub(super) fn refused(why: impl AsRef<str>) -> OAuthError {
    OAuthError::Refused(safe_excerpt(why.as_ref(), 400))
}
