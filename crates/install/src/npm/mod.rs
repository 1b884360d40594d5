//! Installs an npm release: quickly with bun, or as npx would.

mod contents;

use std::path::{Path, PathBuf};

use driftless_contract::Phase;
use driftless_contract::text::shortened;
use driftless_sandbox::{Job, Mount, is_system_path};
use serde_json::json;

use crate::error::Stop;
use crate::installed::Ground;
use crate::installer::Workshop;
use crate::tree::{SHELF_INSIDE, TREE_INSIDE, Tree};
use crate::{Contents, Depth, InstallError, Installed, Program, mirror};

const MAX_BUILDS: usize = 32;

pub(crate) async fn install(workshop: &Workshop<'_>) -> Result<Installed, Stop> {
    if workshop.request.depth == Depth::Quick && Program::Bun.path().is_some() {
        match with_bun(workshop).await {
            Ok(Some(installed)) => return Ok(installed),
            Ok(None) | Err(Stop::Failed(_) | Stop::Ours(InstallError::Installer(_))) => {}
            Err(ours) => return Err(ours),
        }
    }
    with_npm(workshop).await
}

/// None when the package's own scripts or lock file would make npm's install differ.
async fn with_bun(workshop: &Workshop<'_>) -> Result<Option<Installed>, Stop> {
    let tree = project(workshop)?;
    let (cache, registry) = (format!("{SHELF_INSIDE}/bun"), mirror::address());
    let options =
        ["--ignore-scripts", "--no-cache", "--no-save", "--no-progress", "--linker=hoisted", "--backend=hardlink"];
    let mut job = workshop
        .job(["bun", "install", "--cache-dir", &cache, "--registry", &registry].iter().chain(&options).copied());
    Program::Bun.lend_to(&mut job)?;
    workshop.installer.sandbox.make_folder(&tree.shared().join("bun"))?;
    job.mounts.push(Mount::writable(tree.shared(), SHELF_INSIDE));
    job.set(&[("BUN_TMPDIR", &cache), ("TMPDIR", &cache), ("DO_NOT_TRACK", "1")]);
    (job.folder, job.measured) = (tree.on_shelf().into(), Some(cache.into()));
    fetch(workshop, "bun", job).await?;

    let name = workshop.request.package.name();
    let contents = contents::read(&tree, workshop.request.package);
    let is_plain = !contents.scripted.iter().any(|scripted| scripted == name)
        && tree.open(format!("node_modules/{name}/npm-shrinkwrap.json")).is_none();
    Ok(is_plain.then(|| installed(workshop, tree, contents, Depth::Quick)))
}

async fn with_npm(workshop: &Workshop<'_>) -> Result<Installed, Stop> {
    let tree = project(workshop)?;
    let registry = format!("--registry={}", mirror::address());
    // A lock file names the host that its author used. This sends every such address to the mirror instead.
    let arguments = ["install", "--ignore-scripts", "--replace-registry-host=always", "--fetch-retries=0", &registry];
    fetch(workshop, "npm", npm_job(workshop, &tree, &arguments)?).await?;

    let contents = contents::read(&tree, workshop.request.package);
    // npm would go by this record of the index's documents, and not by the files, to find the scripts.
    tree.remove_file("node_modules/.package-lock.json")?;
    let (mut notes, mut failed_scripts) = (Vec::new(), Vec::new());
    // One at a time: a script that only fails for want of a network must not keep an add-on from being built.
    for name in &contents.scripted[contents.scripted.len().saturating_sub(MAX_BUILDS)..] {
        let mut job = npm_job(workshop, &tree, &["rebuild", "--foreground-scripts", "--offline", name])?;
        let headers = workshop.runtime.prefix().display().to_string();
        job.set(&[
            ("npm_config_nodedir", &headers),
            ("npm_config_dangerously_allow_all_scripts", "true"),
            ("JOBS", "2"),
        ]);
        let what = format!("the install script of {}", shortened(name, 100));
        match workshop.build(&what, &job).await {
            Err(Stop::Failed(failure)) if failure.reason == driftless_contract::Reason::InstallFailed => {
                notes.push(format!("{}, with no network", failure.detail));
                failed_scripts.push(name.clone());
            }
            done => done?,
        }
    }
    Ok(Installed { notes, failed_scripts, ..installed(workshop, tree, contents, Depth::Thorough) })
}

fn project(workshop: &Workshop<'_>) -> Result<Tree, Stop> {
    let (tree, request) = (workshop.new_tree()?, workshop.request);
    let manifest = json!({"private": true, "dependencies": {request.package.name(): request.release.version}});
    let path = tree.folder.join("package.json");
    std::fs::write(&path, manifest.to_string())?;
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    Ok(tree)
}

fn installed(workshop: &Workshop<'_>, tree: Tree, contents: Contents, depth: Depth) -> Installed {
    // With no dependency to choose and no script to run, npm would unpack the same files.
    let can_go_deeper = depth == Depth::Quick && contents.dependencies.len() > 1;
    Installed {
        contents,
        notes: Vec::new(),
        failed_scripts: Vec::new(),
        depth,
        can_go_deeper,
        ground: Ground::Runtime(workshop.runtime.clone()),
        tree,
    }
}

async fn fetch(workshop: &Workshop<'_>, what: &str, job: Job) -> Result<(), Stop> {
    match workshop.fetch(what, job).await? {
        (Err(_), log) if !log.refused.is_empty() => {
            Err(Stop::failed(Phase::Fetch, format!("{}, which is not the package index", log.refused[0])))
        }
        (ended, _) => ended,
    }
}

/// npm works in the tree alone and shares no file, so install scripts can change only their own copy.
fn npm_job(workshop: &Workshop<'_>, tree: &Tree, arguments: &[&str]) -> Result<Job, InstallError> {
    let npm = npm_folder(workshop.runtime.prefix()).ok_or(InstallError::Missing("npm"))?;
    let (node, cli) = (workshop.runtime.executable.display().to_string(), npm.join(NPM_CLI).display().to_string());
    let options = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-save", "--loglevel=error", "--logs-max=0"];
    let mut job = workshop.job([&*node, &cli].iter().chain(arguments).chain(&options).copied());
    if !is_system_path(&npm) {
        job.mounts.push(Mount::in_place(&npm));
    }
    job.mounts.push(Mount::writable(&tree.folder, TREE_INSIDE));
    job.set(&[("npm_config_cache", &format!("{TREE_INSIDE}/.npm"))]);
    (job.folder, job.measured) = (TREE_INSIDE.into(), Some(TREE_INSIDE.into()));
    Ok(job)
}

const NPM_CLI: &str = "bin/npm-cli.js";

/// The npm that came with this Node, or else the one on `PATH`.
fn npm_folder(node_prefix: &Path) -> Option<PathBuf> {
    let on_path = which::which_all("npm").into_iter().flatten();
    let on_path = on_path.filter_map(|path| Some(path.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    let mut folders = [node_prefix.join("lib/node_modules/npm")].into_iter().chain(on_path);
    folders.find(|folder| folder.join(NPM_CLI).exists())?.canonicalize().ok()
}
