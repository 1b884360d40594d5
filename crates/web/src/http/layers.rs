//! Limits on the way in; security headers, validators and compression on the way out.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use super::{Problem, Result};
use crate::app::App;

pub const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_ADDRESS_BYTES: usize = 16 << 10;
const MAX_TIME: Duration = Duration::from_secs(30);

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn guarded(routes: Router) -> Router {
    routes
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(guard))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(4)))
}

/// No route uses cookies, so another origin can do nothing that any client cannot.
pub fn open_to_all_origins(routes: Router<App>) -> Router<App> {
    let wrong_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "The Allow header lists this path's methods.");
    let cors = CorsLayer::new().allow_origin(Any).allow_methods([Method::GET, Method::POST]).expose_headers(Any);
    routes.method_not_allowed_fallback(wrong_method).layer(cors.allow_headers(AllowHeaders::mirror_request()))
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = answer(request, next).await.unwrap_or_else(IntoResponse::into_response);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    // A cache may keep any answer, but has to ask first: a correction must show at once.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    response
}

async fn answer(request: Request, next: Next) -> Result<Response> {
    if request.uri().path_and_query().is_some_and(|address| address.as_str().len() > MAX_ADDRESS_BYTES) {
        return Err(Problem::new(
            StatusCode::URI_TOO_LONG,
            format!("An address has at most {MAX_ADDRESS_BYTES} bytes."),
        ));
    }
    if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("A body has at most {MAX_BODY_BYTES} bytes.")));
    }
    let (is_read, known) = (request.method() == Method::GET, request.headers().get(header::IF_NONE_MATCH).cloned());
    let response = tokio::time::timeout(MAX_TIME, next.run(request)).await.map_err(|_| {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("The request took over {} seconds.", MAX_TIME.as_secs()))
    })?;
    let is_whole = response.body().size_hint().exact().is_some();
    if is_read && is_whole && response.status() == StatusCode::OK {
        tagged(response, known).await
    } else {
        Ok(response)
    }
}

/// The tag is weak, since it stands for the compressed form too.
async fn tagged(response: Response, known: Option<HeaderValue>) -> Result<Response> {
    let (mut parts, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
    let tag = format!("W/\"{}\"", &blake3::hash(&bytes).to_hex()[..32]);
    let mut known = known.iter().filter_map(|tags| tags.to_str().ok()).flat_map(|tags| tags.split(',')).map(str::trim);
    let is_known = known.any(|one| one == "*" || one.trim_start_matches("W/") == &tag[2..]);
    parts.headers.insert(header::ETAG, tag.parse().map_err(Problem::internal)?);
    if is_known {
        parts.status = StatusCode::NOT_MODIFIED;
        parts.headers.remove(header::CONTENT_LENGTH);
    }
    Ok(Response::from_parts(parts, if is_known { Body::empty() } else { bytes.into() }))
}
