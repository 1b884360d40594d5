//! Python's side of the mirror. It offers only wheels, so that uv never has a reason to run package code.
//!
//! A source distribution is offered as a wheel that does not exist yet. A request for it fails and is logged; the
//! wheel is then built offline, and the install is tried again.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::get};
use driftless_contract::{Ecosystem, Package};
use driftless_net::capped_stream;
use driftless_sources::pypi::{File, MEDIA_TYPE, Project};
use futures::StreamExt;
use pep440_rs::Version;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use tower_http::services::ServeFile;

use super::{MAX_FILE_BYTES, MirrorState};

/// The least preferred tag that every Python 3 accepts, so that any real wheel that fits is chosen first.
const UNBUILT_WHEEL_TAG: &str = "py30-none-any";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct SourceDistribution {
    pub name: String,
    pub archive: PathBuf,
    /// Where the mirror will look for the result.
    pub wheel: PathBuf,
}

#[derive(Serialize)]
struct Page<'a> {
    meta: Value,
    name: &'a str,
    files: Vec<OfferedFile>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "kebab-case")]
struct OfferedFile {
    filename: String,
    url: String,
    hashes: NoHashes,
    requires_python: Option<String>,
    yanked: bool,
    /// uv then downloads no wheel that it only considers.
    core_metadata: bool,
}

/// The mirror checks them itself, and a built wheel has none.
#[derive(Default, Serialize)]
struct NoHashes {}

pub(super) fn routes() -> Router<Arc<MirrorState>> {
    Router::new()
        .route("/{name}/", get(page))
        .route("/{name}/{runtime}/{file}", get(download))
        .route("/-/{number}/{file}", get(download_removed))
}

async fn project(state: &MirrorState, name: &str) -> Result<(Package, Arc<Project>), StatusCode> {
    let package = Package::new(Ecosystem::Pypi, name).map_err(|_| StatusCode::NOT_FOUND)?;
    let index = state.indexes.pypi().await.map_err(|error| state.record_error(error))?;
    let project = match state.is_for_the_public {
        true => index.default_project(&package).await,
        false => index.project(&package).await,
    };
    let project = match project {
        Err(error) if error.is_not_found() && state.earlier_versions(&package).next().is_some() => Arc::default(),
        project => project.map_err(|error| state.record_error(error))?,
    };
    Ok((package, project))
}

fn offered_name<'a>(package: &Package, file: &'a File) -> Cow<'a, str> {
    if file.is_wheel() {
        return Cow::from(&file.name);
    }
    placeholder_name(package, &file.version).into()
}

fn placeholder_name(package: &Package, version: &Version) -> String {
    format!("{}-{version}-{UNBUILT_WHEEL_TAG}.whl", package.name().replace('-', "_"))
}

async fn page(State(state): State<Arc<MirrorState>>, Path(name): Path<String>) -> Result<Response, StatusCode> {
    let (package, project) = project(&state, &name).await?;
    let cutoff = state.cutoff_for(&package);
    let existed = |file: &&File| cutoff.zip(file.uploaded).is_none_or(|(cutoff, uploaded)| uploaded <= cutoff);
    let earlier: Vec<Version> = state.earlier_versions(&package).filter_map(|version| version.parse().ok()).collect();
    let offer = |file: &File| {
        let filename = offered_name(&package, file).into_owned();
        OfferedFile {
            // What is built depends on the Python that built it, and uv remembers a wheel by its address.
            url: format!("{}/{filename}", state.runtime_version),
            filename,
            hashes: NoHashes {},
            requires_python: file.requires_python.clone(),
            yanked: file.is_yanked && !earlier.contains(&file.version),
            core_metadata: file.has_metadata(),
        }
    };
    let offer_removed = |version: &Version| {
        let filename = placeholder_name(&package, version);
        let url = format!("/-/{}/{filename}", state.offer_removed(&package, version));
        OfferedFile { filename, url, ..OfferedFile::default() }
    };
    let existing = without_other_systems(project.files.iter().filter(existed).collect());
    let removed = earlier.iter().filter(|version| project.files.iter().all(|file| file.version != **version));
    let files = existing.into_iter().map(offer).chain(removed.map(offer_removed)).collect();
    let page = Page { meta: json!({"api-version": "1.0"}), name: package.name(), files };
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE), (header::CACHE_CONTROL, "no-store")], Json(page)).into_response())
}

/// They are most of a large page. A version that has nothing else keeps them, so that uv can say why it does not fit.
fn without_other_systems(mut files: Vec<&File>) -> Vec<&File> {
    let may_fit = |file: &File| may_be_for_linux_on(std::env::consts::ARCH, &file.name);
    let versions_that_may_fit: HashSet<&Version> =
        files.iter().filter(|file| may_fit(file)).map(|file| &file.version).collect();
    files.retain(|file| may_fit(file) || !versions_that_may_fit.contains(&file.version));
    files
}

fn may_be_for_linux_on(architecture: &str, file_name: &str) -> bool {
    let Some((_, platforms)) = file_name.strip_suffix(".whl").and_then(|stem| stem.rsplit_once('-')) else {
        return true;
    };
    let fits = |platform: &str| platform == "any" || (platform.contains("linux") && platform.contains(architecture));
    platforms.split('.').any(fits)
}

async fn download_removed(
    State(state): State<Arc<MirrorState>>,
    Path((number, _)): Path<(String, String)>,
) -> StatusCode {
    state.record_choice_of_removed(&number)
}

async fn download(
    State(state): State<Arc<MirrorState>>,
    Path((name, _, wanted)): Path<(String, String, String)>,
    request: Request,
) -> Result<Response, StatusCode> {
    let (package, project) = project(&state, &name).await?;
    let distribution = wanted.strip_suffix(".metadata").unwrap_or(&wanted);
    let is_wanted = |file: &&File| offered_name(&package, file) == distribution;
    let listed = project.files.iter().find(is_wanted).ok_or(StatusCode::NOT_FOUND)?;
    let file = &if distribution == wanted { listed.clone() } else { listed.metadata().ok_or(StatusCode::NOT_FOUND)? };
    let folder = state.cache.folder.join("downloads").join(package.name());
    let mut path = folder.join(&file.name);
    if !path.exists() {
        save(&state, file, &folder).await?;
    }
    if !listed.is_wheel() {
        let wheel = folder.join(format!("{}.{}.built", file.name, state.runtime_version));
        if !wheel.exists() {
            let source = SourceDistribution { name: file.name.clone(), archive: path, wheel };
            let mut log = state.log();
            if !log.unbuilt.contains(&source) {
                log.unbuilt.push(source);
            }
            return Err(StatusCode::NOT_FOUND);
        }
        path = wheel;
    }
    // From a file, because uv reads a wheel's metadata by ranges before it asks for the whole.
    let mut response = ServeFile::new(path).try_call(request).await.map_err(|error| state.record_error(error))?;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("max-age=31536000, immutable"));
    Ok(response.map(Body::new))
}

async fn save(state: &MirrorState, file: &File, folder: &std::path::Path) -> Result<(), StatusCode> {
    let index = state.indexes.pypi().await.map_err(|error| state.record_error(error))?;
    let response = index.download(file).await.map_err(|error| state.record_error(error))?;
    std::fs::create_dir_all(folder).map_err(|error| state.record_error(error))?;
    let (partial, path) =
        tempfile::NamedTempFile::new_in(folder).map_err(|error| state.record_error(error))?.into_parts();
    let mut partial = tokio::fs::File::from_std(partial);
    let mut digest = Sha256::new();
    let mut chunks = std::pin::pin!(capped_stream(response, MAX_FILE_BYTES));
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| state.record_failed_download(&file.name, &error))?;
        digest.update(&chunk);
        partial.write_all(&chunk).await.map_err(|error| state.record_error(error))?;
    }
    partial.flush().await.map_err(|error| state.record_error(error))?;
    let digest = format!("{:x}", digest.finalize());
    if file.sha256.as_ref().is_some_and(|listed| !listed.eq_ignore_ascii_case(&digest)) {
        return Err(state.record_failed_download(&file.name, &"its hash is not the one that the index lists"));
    }
    path.persist(folder.join(&file.name)).map_err(|error| state.record_error(error.error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_wheels_for_other_systems_are_ruled_out() {
        let may_fit = |ending: &str| may_be_for_linux_on("x86_64", &format!("notes-1.0{ending}"));
        for platform in ["any", "linux_x86_64", "musllinux_1_2_x86_64", "win32.manylinux2014_x86_64"] {
            assert!(may_fit(&format!("-py3-none-{platform}.whl")), "{platform}");
        }
        for platform in ["win_amd64", "macosx_10_9_x86_64", "manylinux_2_17_aarch64.manylinux2014_aarch64"] {
            assert!(!may_fit(&format!("-py3-none-{platform}.whl")), "{platform}");
        }
        assert!(may_fit(".tar.gz"));
    }
}
