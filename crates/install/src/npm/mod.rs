//! Installs an npm release: quickly with bun, or as npx would.

mod contents;
mod layout;
mod lock;

use std::path::PathBuf;

use driftless_contract::text::shortened;
use driftless_contract::{
    Ecosystem, Failure, InstallerName, Package, Phase, Reason, ScriptOutcome, split_name_and_version,
};
use driftless_sandbox::{Job, Mount, is_system_path};
use serde_json::json;

use crate::attempt::InstallAttempt;
use crate::error::AttemptError;
use crate::installed::RunsOn;
use crate::runtimes::Libraries;
use crate::tree::{CACHE_MOUNT, TREE_MOUNT, Tree};
use crate::{Contents, Depth, InstallError, Installed, Program, Runtime, mirror};

const MAX_INSTALL_SCRIPTS: usize = 32;
/// For one release. Each is a download.
const MAX_LIBRARY_SETS: usize = 3;
const BUNDLED_NPM: &str = "lib/node_modules/npm";
const NPM_CLI: &str = "bin/npm-cli.js";

pub(crate) async fn install(attempt: &InstallAttempt<'_>) -> Result<Installed, AttemptError> {
    if attempt.request.depth == Depth::Quick && Program::Bun.path().is_some() {
        match install_with_bun(attempt).await {
            Ok(Some(quick)) if attempt.request.must_match_npm && quick.thorough_may_help => {
                return match_npm(attempt, quick).await;
            }
            Ok(Some(quick)) => return Ok(quick),
            Ok(None) | Err(AttemptError::Failed(_) | AttemptError::Internal(InstallError::Installer(_))) => {}
            // The release's own lock file, which only npm reads, may rule that version out.
            Err(AttemptError::Internal(InstallError::Removed(_))) => {}
            Err(internal) => return Err(internal),
        }
    }
    install_with_npm(attempt, new_project(attempt)?).await
}

/// Keeps bun's files if npm chooses the same packages and has no script to run. Unpacking is half of npm's work.
async fn match_npm(attempt: &InstallAttempt<'_>, mut quick: Installed) -> Result<Installed, AttemptError> {
    let tree = new_project(attempt)?;
    if quick.contents.with_install_scripts.is_empty() {
        fetch_with_npm(attempt, &tree, "--package-lock-only").await?;
        if let Some(planned) = lock::planned(&tree, &attempt.runtime)
            && layout::rearrange(attempt, &quick.tree, &planned).await?
        {
            quick.conditions.installer = InstallerName::Npm;
            quick.thorough_may_help = false;
            return Ok(quick);
        }
    }
    install_with_npm(attempt, tree).await
}

/// None when the package's own scripts or lock file would make npm's install differ.
async fn install_with_bun(attempt: &InstallAttempt<'_>) -> Result<Option<Installed>, AttemptError> {
    let tree = new_project(attempt)?;
    let job = bun_job(attempt, &tree)?;
    fetch(attempt, "bun", job).await?;

    let name = attempt.request.package.name();
    let contents = contents::read(&tree, attempt.request.package);
    let has_own_script = contents.with_install_scripts.iter().any(|other| other == name);
    if has_own_script || tree.open(format!("node_modules/{name}/npm-shrinkwrap.json")).is_some() {
        return Ok(None);
    }
    Ok(Some(installed(attempt, tree, contents, InstallerName::Bun)))
}

async fn fetch_with_npm(attempt: &InstallAttempt<'_>, tree: &Tree, mode: &str) -> Result<(), AttemptError> {
    let registry = format!("--registry={}", mirror::address());
    // A lock file names the host that its author used. This sends every such address to the mirror instead.
    let hosts = "--replace-registry-host=always";
    let job = npm_job(attempt, tree, &["install", mode, "--ignore-scripts", hosts, "--fetch-retries=0", &registry])?;
    fetch(attempt, "npm", job).await
}

async fn install_with_npm(attempt: &InstallAttempt<'_>, tree: Tree) -> Result<Installed, AttemptError> {
    fetch_with_npm(attempt, &tree, "--no-save").await?;
    let contents = contents::read(&tree, attempt.request.package);
    // npm would go by this record of the index's documents, and not by the files, to find the scripts.
    tree.remove_file("node_modules/.package-lock.json")?;
    let scripts = contents.with_install_scripts.clone();
    let mut installed = installed(attempt, tree, contents, InstallerName::Npm);
    let skipped = scripts.len().saturating_sub(MAX_INSTALL_SCRIPTS);
    // One at a time: a script that only fails for want of a network must not keep an add-on from being built.
    for name in scripts.into_iter().skip(skipped) {
        let outcome = match run_with_needed_libraries(attempt, &mut installed, &name).await {
            Ok(()) => ScriptOutcome::Ran,
            Err(AttemptError::Failed(failure)) if failure.reason == Reason::InstallFailed => {
                installed.notes.push(format!("{}, with no network", failure.detail));
                ScriptOutcome::Failed
            }
            Err(error) => return Err(error),
        };
        installed.conditions.install_scripts.insert(name, outcome);
    }
    Ok(installed)
}

/// A build that fails for want of a system library is tried again with conda-forge's.
async fn run_with_needed_libraries(
    attempt: &InstallAttempt<'_>,
    installed: &mut Installed,
    name: &str,
) -> Result<(), AttemptError> {
    let failure = match run_install_script(attempt, &installed.tree, name, None).await {
        Err(AttemptError::Failed(failure)) if lacks_library(&failure) => failure,
        result => return result,
    };
    let needed = installed.contents.system_libraries.get(name).cloned().unwrap_or_default();
    if needed.is_empty() || installed.libraries.len() == MAX_LIBRARY_SETS {
        return Err(AttemptError::Failed(failure));
    }
    let names = Vec::from_iter(needed.iter().map(String::as_str)).join(", ");
    let libraries = match attempt.runtimes.libraries(&needed).await {
        Ok(libraries) => libraries,
        Err(cause) => {
            installed.notes.push(format!("{name} needs {names} to build, and {cause}"));
            return Err(AttemptError::Failed(failure));
        }
    };
    installed.libraries.push(libraries.clone());
    run_install_script(attempt, &installed.tree, name, Some(&libraries)).await?;
    installed.notes.push(format!("{name} was built with conda-forge's {names}"));
    Ok(())
}

fn lacks_library(failure: &Failure) -> bool {
    let signs = ["pkg-config", ".h: No such file", "cannot find -l"];
    failure.reason == Reason::InstallFailed && signs.iter().any(|sign| failure.stderr.contains(sign))
}

async fn run_install_script(
    attempt: &InstallAttempt<'_>,
    tree: &Tree,
    name: &str,
    libraries: Option<&Libraries>,
) -> Result<(), AttemptError> {
    let mut job = npm_job(attempt, tree, &["rebuild", "--foreground-scripts", "--offline", name])?;
    let headers = attempt.runtime.prefix().display().to_string();
    job.set(&[("npm_config_nodedir", &headers), ("npm_config_dangerously_allow_all_scripts", "true"), ("JOBS", "2")]);
    // conda-forge keeps the headers of the libraries that Node links to beside Node's own folder of headers.
    if !is_system_path(&attempt.runtime.executable) {
        job.set(&[("CPATH", &format!("{headers}/include"))]);
    }
    if let Some(libraries) = libraries {
        libraries.expose_to_build(&mut job);
    }
    let what = format!("the install script of {}", shortened(name, 100));
    attempt.build(&what, &job).await
}

/// An empty project that depends on the release.
fn new_project(attempt: &InstallAttempt<'_>) -> Result<Tree, AttemptError> {
    let tree = attempt.new_tree()?;
    let request = attempt.request;
    let mut manifest = json!({"private": true, "dependencies": {request.package.name(): request.release.version}});
    for requirement in &request.additions.requirements {
        let (name, range) = split_name_and_version(requirement);
        let range = range.unwrap_or("latest");
        if Package::new(Ecosystem::Npm, name).is_err() || !mirror::is_npm_range(range) {
            return Err(AttemptError::outside_addition());
        }
        manifest["dependencies"][name] = range.into();
    }
    let path = tree.folder.join("package.json");
    std::fs::write(&path, manifest.to_string())?;
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    Ok(tree)
}

/// No script has run yet.
fn installed(attempt: &InstallAttempt<'_>, tree: Tree, contents: Contents, installer: InstallerName) -> Installed {
    let mut conditions = attempt.conditions(installer, &contents);
    let scripts = contents.with_install_scripts.iter();
    conditions.install_scripts = scripts.map(|name| (name.clone(), ScriptOutcome::Skipped)).collect();
    // With no dependency to choose and no script to run, npm would unpack the same files.
    let thorough_may_help = installer == InstallerName::Bun && !conditions.dependencies.is_empty();
    Installed {
        contents,
        notes: Vec::new(),
        conditions,
        thorough_may_help,
        runs_on: RunsOn::Runtime(attempt.runtime.clone()),
        libraries: Vec::new(),
        tree: tree.into(),
    }
}

async fn fetch(attempt: &InstallAttempt<'_>, what: &str, job: Job) -> Result<(), AttemptError> {
    let (result, log) = attempt.fetch(what, job).await?;
    if result.is_err()
        && let Some(refused) = log.refused.first()
    {
        return Err(AttemptError::failed(Phase::Fetch, format!("{refused}, which is not the package index")));
    }
    result
}

fn bun_job(attempt: &InstallAttempt<'_>, tree: &Tree) -> Result<Job, InstallError> {
    let cache = format!("{CACHE_MOUNT}/bun");
    let registry = mirror::address();
    let command: [&str; 6] = ["bun", "install", "--cache-dir", &cache, "--registry", &registry];
    let options =
        ["--ignore-scripts", "--no-cache", "--no-save", "--no-progress", "--linker=hoisted", "--backend=hardlink"];
    let mut job = attempt.job(command.into_iter().chain(options));
    Program::Bun.expose_to(&mut job)?;
    attempt.sandbox.make_folder(&tree.shared_folder().join("bun"))?;
    job.mounts.push(Mount::writable(tree.shared_folder(), CACHE_MOUNT));
    job.set(&[("BUN_TMPDIR", &cache), ("TMPDIR", &cache), ("DO_NOT_TRACK", "1")]);
    job.folder = tree.path_in_cache_mount().into();
    job.measured = Some(cache.into());
    Ok(job)
}

/// npm works in the tree alone and shares no file, so install scripts can change only their own copy.
fn npm_job(attempt: &InstallAttempt<'_>, tree: &Tree, arguments: &[&str]) -> Result<Job, InstallError> {
    let npm = npm_folder(&attempt.runtime).ok_or(InstallError::Missing("npm"))?;
    let node = attempt.runtime.executable.display().to_string();
    let cli = npm.join(NPM_CLI).display().to_string();
    let options = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--logs-max=0"];
    let mut job = attempt.job([&*node, &cli].iter().chain(arguments).chain(&options).copied());
    let is_in_download = attempt.runtime.is_downloaded() && npm.starts_with(attempt.runtime.prefix());
    if !is_system_path(&npm) && !is_in_download {
        job.mounts.push(Mount::in_place(&npm));
    }
    job.mounts.push(Mount::writable(&tree.folder, TREE_MOUNT));
    job.set(&[("npm_config_cache", &format!("{TREE_MOUNT}/.npm"))]);
    job.folder = TREE_MOUNT.into();
    job.measured = Some(TREE_MOUNT.into());
    Ok(job)
}

/// The npm that came with this Node, or else the one on `PATH`, as a job sees it.
fn npm_folder(node: &Runtime) -> Option<PathBuf> {
    let bundled = node.prefix_on_host().join(BUNDLED_NPM);
    if node.is_downloaded() && bundled.join(NPM_CLI).exists() {
        return Some(node.prefix().join(BUNDLED_NPM));
    }
    let on_path = which::which_all("npm").into_iter().flatten();
    let on_path = on_path.filter_map(|path| Some(path.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    let mut folders = [bundled].into_iter().chain(on_path);
    folders.find(|folder| folder.join(NPM_CLI).exists())?.canonicalize().ok()
}
