//! npm's side of the mirror: documents cut to a date, and tarballs.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use driftless_contract::text::shortened;
use driftless_contract::{Ecosystem, Package};
use driftless_net::capped_stream;
use driftless_sources::npm::Manifest;
use futures::TryStreamExt;
use serde::Serialize;

use super::{MAX_FILE_BYTES, View, address};

/// A dependency from outside the index is swapped for a package of this scope, so that a request for it names it.
const REFUSED_SCOPE: &str = "@driftless-refused/";

pub(super) fn routes() -> Router<Arc<View>> {
    Router::new().route("/{*path}", get(answer))
}

async fn answer(State(view): State<Arc<View>>, Path(path): Path<String>) -> Result<Response, StatusCode> {
    if let Some(number) = path.strip_prefix(REFUSED_SCOPE) {
        let mut log = view.log();
        let refusal = number.parse().ok().and_then(|number: usize| log.refusable.get(number).cloned());
        log.refused.extend(refusal);
        return Err(StatusCode::NOT_FOUND);
    }
    let (name, file) = path.split_once("/-/").map_or((&*path, None), |(name, file)| (name, Some(file)));
    let package = Package::new(Ecosystem::Npm, name).map_err(|_| StatusCode::NOT_FOUND)?;
    match file {
        Some(file) => tarball(view, &package, file).await,
        None => document(&view, &package).await,
    }
}

#[derive(Serialize)]
struct Dated<'a> {
    name: &'a str,
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<&'a str, &'a str>,
    versions: BTreeMap<&'a str, Manifest>,
}

async fn document(view: &View, package: &Package) -> Result<Response, StatusCode> {
    let index = view.indexes.npm().await.map_err(|error| view.note(error))?;
    let document = index.document(package).await.map_err(|error| view.note(error))?;
    let versions = document.versions_at(view.cutoff);
    let tags = document.tags_among(&versions);
    let (name, short_name, mirror) = (package.name(), package.short_name(), address());
    let rewritten = |version: &str, mut manifest: Manifest| {
        manifest.set_tarball(format!("{mirror}{name}/-/{short_name}-{version}.tgz"));
        for (dependency, specifier) in manifest.specifiers_mut() {
            if let Some(source) = specifier.as_str().filter(|specifier| !is_from_index(specifier)) {
                let (dependency, source) = (shortened(dependency, 100), shortened(source, 200));
                let mut log = view.log();
                *specifier = format!("npm:{REFUSED_SCOPE}{}@1.0.0", log.refusable.len()).into();
                log.refusable.push(format!("{name}@{version} takes {dependency} from {source}"));
            }
        }
        manifest
    };
    let versions = versions.into_iter().map(|(version, one)| (version, rewritten(version, one.clone()))).collect();
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Dated { name, tags, versions })).into_response())
}

/// Ranges and tags hold no colon or slash. Git addresses, their short forms, URLs and paths do, or end like a tarball.
fn is_from_index(specifier: &str) -> bool {
    let range = match specifier.trim().strip_prefix("npm:") {
        Some(alias) => alias.get(1..).and_then(|rest| rest.split_once('@')).map_or("", |(_, range)| range),
        None => specifier.trim(),
    };
    !range.contains([':', '/', '\\'])
        && !range.starts_with('.')
        && ![".tgz", ".tar", ".tar.gz"].iter().any(|ending| range.ends_with(ending))
}

async fn tarball(view: Arc<View>, package: &Package, file: &str) -> Result<Response, StatusCode> {
    let file = file.rsplit('/').next().and_then(|file| file.strip_suffix(".tgz")?.strip_prefix(package.short_name()));
    let version = file.and_then(|file| file.strip_prefix('-')).ok_or(StatusCode::NOT_FOUND)?;
    let index = view.indexes.npm().await.map_err(|error| view.note(error))?;
    let response = index.tarball(package, version).await.map_err(|error| view.note(error))?;
    let name = package.to_string();
    let body = capped_stream(response, MAX_FILE_BYTES).inspect_err(move |error| {
        view.note_cut_download(&name, error);
    });
    Ok(Body::from_stream(body).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ranges_tags_and_aliases_are_from_the_index() {
        for specifier in ["", "*", "^1.2 || ~2", "latest", "npm:other", "npm:@scope/other@^2", "npm:@scope/other"] {
            assert!(is_from_index(specifier), "{specifier}");
        }
        for specifier in ["ann/repo#v1", "git+ssh://h/r", "http://h/a", "file:../a", "..", "a.tgz", "npm:a@file:b"] {
            assert!(!is_from_index(specifier), "{specifier}");
        }
    }
}
