//! Errors, as RFC 9457 problem documents.

use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use driftless_contract::text::{counted, safe_excerpt};
use driftless_scan::resolve::stored::Unresolved;
use driftless_store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// An error, as RFC 9457 describes.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Problem {
    r#type: &'static str,
    pub title: &'static str,
    pub status: u16,
    /// The cause, and the next step.
    pub detail: String,
    #[serde(skip)]
    retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: safe_excerpt(detail.as_ref(), 500),
            retry_after: None,
        }
    }

    pub fn bad_request(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn not_found(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn too_many(why: &str, wait: Duration) -> Self {
        let seconds = wait.as_secs_f64().ceil() as u64;
        let minutes = counted(seconds.div_ceil(60) as usize, "minute");
        let detail = format!("{why} Try again in {minutes}, or run `driftless scan` on your own machine.");
        Self { retry_after: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    pub fn busy() -> Self {
        let detail = "The service is busy with requests of this size. Try again shortly.";
        Self { retry_after: Some(10), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, detail) }
    }

    /// The cause goes to the log, and not to the client.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "The service failed. The operator's log has the cause.")
    }

    pub fn is_not_found(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
    }

    pub fn is_too_many(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
    }

    /// This problem's status and headers, around any body.
    pub fn respond_with(&self, body: impl IntoResponse) -> Response {
        let mut response = (StatusCode::from_u16(self.status).unwrap_or_default(), body).into_response();
        let headers = response.headers_mut();
        if let Some(seconds) = self.retry_after {
            headers.insert(header::RETRY_AFTER, HeaderValue::from(seconds));
        }
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // The rest of the body is left unread, so the client must not send another request after it.
        if self.status == StatusCode::PAYLOAD_TOO_LARGE {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        self.respond_with(([(header::CONTENT_TYPE, "application/problem+json")], Json(&self)))
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a request failed");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The database did not answer. Try again shortly.")
    }
}

impl From<Unresolved> for Problem {
    fn from(error: Unresolved) -> Self {
        match error {
            Unresolved::NoListing | Unresolved::NoMembers(_) => Self::not_found(error.to_string()),
            Unresolved::MayHoldSecret => {
                Self::new(StatusCode::FORBIDDEN, format!("{error} Run `driftless scan` on your own machine instead."))
            }
            Unresolved::Store(error) => error.into(),
        }
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}
