//! Limits on the way in; security headers, validators and compression on the way out.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::response::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::app::App;
use crate::escape::printable_json;
use crate::problem::{Problem, Result};
use crate::unread::Unread;

pub const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_URI_BYTES: usize = 16 << 10;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn guarded(routes: Router, unread: Unread) -> Router {
    routes
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(unread, with_security_headers))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(4)))
}

/// No route uses cookies, so another origin can do nothing that any client cannot.
pub fn open_to_all_origins(routes: Router<App>) -> Router<App> {
    let wrong_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "The Allow header lists this path's methods.");
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any);
    routes.method_not_allowed_fallback(wrong_method).layer(cors)
}

async fn with_security_headers(State(unread): State<Unread>, request: Request, next: Next) -> Response {
    let mut response = respond(&unread, request, next).await.unwrap_or_else(IntoResponse::into_response);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    // A cache may keep any answer, but has to ask first: a correction must show at once.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    response
}

fn check_size(request: &Request) -> Result<()> {
    if request.uri().path_and_query().is_some_and(|address| address.as_str().len() > MAX_URI_BYTES) {
        return Err(Problem::new(StatusCode::URI_TOO_LONG, format!("An address has at most {MAX_URI_BYTES} bytes.")));
    }
    if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("A body has at most {MAX_BODY_BYTES} bytes.")));
    }
    Ok(())
}

async fn respond(unread: &Unread, request: Request, next: Next) -> Result<Response> {
    check_size(&request)?;
    let is_get = request.method() == Method::GET;
    let if_none_match = request.headers().get(header::IF_NONE_MATCH).cloned();
    let response = tokio::time::timeout(REQUEST_TIMEOUT, next.run(request)).await.map_err(|_| {
        Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("The request took over {} seconds.", REQUEST_TIMEOUT.as_secs()),
        )
    })?;
    let is_streamed = response.body().size_hint().exact().is_none();
    let (mut parts, body) = response.into_parts();
    if is_streamed {
        let is_known = is_known(&parts.headers, if_none_match.as_ref());
        return Ok(if is_known { not_modified(parts) } else { Response::from_parts(parts, body) });
    }
    let mut bytes = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
    if is_json(&parts.headers)
        && let Some(escaped) = printable_json(&bytes)
    {
        parts.headers.remove(header::CONTENT_LENGTH);
        bytes = escaped.into();
    }
    if is_get && parts.status == StatusCode::OK {
        parts.headers.insert(header::ETAG, weak_etag(blake3::hash(&bytes)).parse().map_err(Problem::internal)?);
        if is_known(&parts.headers, if_none_match.as_ref()) {
            return Ok(not_modified(parts));
        }
    }
    Ok(Response::from_parts(parts, Body::from(unread.admit(bytes)?)))
}

fn is_json(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|media_type| media_type.as_bytes().ends_with(b"json"))
}

/// It is weak, since it stands for the compressed form too.
pub(super) fn weak_etag(hash: blake3::Hash) -> String {
    format!("W/\"{}\"", &hash.to_hex()[..32])
}

/// Whether the client has the answer with these headers.
fn is_known(headers: &HeaderMap, if_none_match: Option<&HeaderValue>) -> bool {
    let Some(tag) = headers.get(header::ETAG).and_then(|tag| tag.to_str().ok()) else { return false };
    let list = if_none_match.and_then(|list| list.to_str().ok()).unwrap_or_default();
    list.split(',')
        .map(str::trim)
        .any(|known| known == "*" || known.trim_start_matches("W/") == tag.trim_start_matches("W/"))
}

fn not_modified(mut parts: Parts) -> Response {
    parts.status = StatusCode::NOT_MODIFIED;
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, Body::empty())
}
