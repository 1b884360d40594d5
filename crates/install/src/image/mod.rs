//! Pulls an image or a WebAssembly artefact. None of its code runs here, so this needs no sandbox.

mod layer;
mod root;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Failure, Package, Phase, Reason};
use driftless_sandbox::Limits;
use driftless_sources::SourceError;
use driftless_sources::oci::{Config, Descriptor, Origin, Repository};

use crate::cache::Shelf;
use crate::error::Stop;
use crate::installed::Ground;
use crate::tree::{TREE_INSIDE, Tree};
use crate::{Cache, Contents, Depth, Executable, InstallError, Installed};

const MODULE_TYPES: [&str; 3] = [
    "application/wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.module.wasm.content.layer.v1+wasm",
];
const MODULE_FILE: &str = "server.wasm";

/// How an image asks to be started.
#[derive(Debug)]
pub(crate) struct Start {
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
    /// Given to the entry point when nobody gives it any other.
    pub default_arguments: Vec<String>,
}

pub async fn pull(
    cache: &Cache,
    package: &Package,
    origin: &Origin,
    limits: Limits,
) -> Result<Result<Installed, Failure>, InstallError> {
    let (cache, identity) = (cache.clone(), package.to_string());
    let shelf = tokio::task::spawn_blocking(move || cache.shelf(&identity)).await.map_err(io::Error::other)??;
    match tokio::time::timeout(limits.time, install(Arc::new(shelf), package, origin, limits.disk)).await {
        Ok(Ok(installed)) => Ok(Ok(installed)),
        Ok(Err(Stop::Failed(failure))) => Ok(Err(failure)),
        Ok(Err(Stop::Ours(InstallError::Source(
            error @ (SourceError::Unusable { .. } | SourceError::NotFound { .. }),
        )))) => {
            let reason = if error.is_absence() { Reason::NotFound } else { Reason::InstallFailed };
            Ok(Err(Failure::new(Phase::Fetch, reason, error.to_string())))
        }
        Ok(Err(Stop::Ours(error))) => Err(error),
        Err(_) => Ok(Err(Failure::new(Phase::Fetch, Reason::Timeout, "the image took too long to pull"))),
    }
}

fn too_large(most_bytes: u64) -> Stop {
    let detail = format!("the image is larger than {} MiB", most_bytes >> 20);
    Stop::Failed(Failure::new(Phase::Fetch, Reason::LimitExceeded, detail))
}

async fn install(shelf: Arc<Shelf>, package: &Package, origin: &Origin, most_bytes: u64) -> Result<Installed, Stop> {
    let image = origin.repository.image(&origin.reference).await?;
    if image.layers.iter().map(Descriptor::size).fold(0, u64::saturating_add) > most_bytes {
        return Err(too_large(most_bytes));
    }
    let mut layers = Vec::new();
    for layer in &image.layers {
        layers.push((layer.media_type().to_string(), download(&shelf, &origin.repository, layer).await?));
    }
    let unpack = move || unpacked(Tree::unshared(&shelf)?, &layers, most_bytes);
    let (tree, is_artefact) = tokio::task::spawn_blocking(unpack).await.map_err(io::Error::other)??;
    let (mut command, start) = start_of(&image.config);
    if is_artefact {
        command = vec![format!("/{MODULE_FILE}")];
    }
    if let Some(program) = command.first_mut()
        && let Ok(file) = root::resolve(&tree.folder, &start.folder.join(&*program))
        && let Ok(file) = file.strip_prefix(&tree.folder)
        && tree.module(file).is_some()
    {
        *program = Path::new(TREE_INSIDE).join(file).display().to_string();
    }
    let executable = (!command.is_empty()).then(|| Executable { name: package.short_name().into(), command });
    let contents = Contents {
        dependencies: [(package.name().to_owned(), [image.digest.clone()].into())].into(),
        executables: executable.into_iter().collect(),
        ..Contents::default()
    };
    let notes = vec![format!("its digest is {}", image.digest)];
    let failed_scripts = Vec::new();
    Ok(Installed {
        contents,
        notes,
        failed_scripts,
        depth: Depth::Quick,
        can_go_deeper: false,
        ground: Ground::Image(start),
        tree,
    })
}

/// A blob gets its name only once its digest is verified.
async fn download(shelf: &Shelf, repository: &Repository, blob: &Descriptor) -> Result<PathBuf, Stop> {
    let name = blob.as_digest_sha256().ok_or_else(|| Stop::failed(Phase::Fetch, "a layer's digest is not SHA-256"))?;
    let path = shelf.folder.join(name);
    if !path.exists() {
        let (file, draft) = tempfile::NamedTempFile::new_in(&shelf.folder)?.into_parts();
        repository.copy_blob(blob, &mut tokio::fs::File::from_std(file)).await??;
        draft.persist(&path).map_err(|error| error.error)?;
    }
    Ok(path)
}

/// Also says whether it is a bare module, and no file system.
fn unpacked(tree: Tree, layers: &[(String, PathBuf)], most_bytes: u64) -> Result<(Tree, bool), Stop> {
    if let Some((_, module)) = layers.iter().find(|(kind, _)| MODULE_TYPES.contains(&&**kind)) {
        fs::copy(module, tree.folder.join(MODULE_FILE))?;
        return Ok((tree, true));
    }
    let mut allowance = most_bytes;
    for (_, path) in layers {
        match layer::apply(File::open(path)?, &tree.folder, &mut allowance) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(too_large(most_bytes)),
            Err(error) if is_our_shortage(&error) => return Err(error.into()),
            Err(error) => {
                let cause = safe_excerpt(&error.to_string(), 200);
                return Err(Stop::failed(Phase::Fetch, format!("a layer cannot be unpacked: {cause}")));
            }
        }
    }
    Ok((tree, false))
}

fn is_our_shortage(error: &io::Error) -> bool {
    use io::ErrorKind::{OutOfMemory, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem | OutOfMemory)
}

fn start_of(config: &Config) -> (Vec<String>, Start) {
    let words = |words: &Option<Vec<String>>| words.clone().unwrap_or_default();
    let (command, default_arguments) = match (words(config.entrypoint()), words(config.cmd())) {
        (entry_point, command) if entry_point.is_empty() => (command, Vec::new()),
        both => both,
    };
    let variables = config.env().iter().flatten().filter_map(|variable| variable.split_once('='));
    let mut env =
        BTreeMap::from([("PATH".into(), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin".into())]);
    env.extend(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let folder = Path::new("/").join(config.working_dir().as_deref().unwrap_or_default());
    (command, Start { env, folder, default_arguments })
}
