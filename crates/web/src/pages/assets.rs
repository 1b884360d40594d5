//! The static files, embedded in the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::problem::Problem;

const FILES: [(&str, &str, &str); 3] = [
    ("site.css", "text/css; charset=utf-8", include_str!("../../../../web/static/site.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../../../../web/static/site.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../../../web/static/icon.svg")),
];

/// The address changes with the files, so a browser may keep them for good.
pub fn href(name: &str) -> String {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let contents = FILES.map(|(.., text)| text).concat();
        blake3::hash(contents.as_bytes()).to_hex()[..12].to_owned()
    });
    format!("/static/{name}?v={}", *VERSION)
}

pub async fn serve(Path(name): Path<String>) -> Response {
    let Some((_, media_type, text)) = FILES.into_iter().find(|(known, ..)| *known == name) else {
        return super::error_page(Problem::not_found("There is no such file."));
    };
    let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    (headers, text).into_response()
}
