//! Installs a Python release with uv, building each source distribution offline on the way.

mod build;
mod contents;

use driftless_contract::Phase;
use driftless_sandbox::Mount;
use regex::Regex;

use crate::error::Stop;
use crate::installed::Ground;
use crate::installer::Workshop;
use crate::tree::{SHELF_INSIDE, Tree};
use crate::{Depth, Installed, Program, mirror};

/// How often Fetch may hand over to Build, for one release and all its build requirements.
const MAX_BUILDS: u32 = 8;
const SERVER_EXTRAS: [&str; 2] = ["mcp", "server"];
const PRECOMPILE: &str = include_str!("precompile.py");

pub(crate) async fn install(workshop: &Workshop<'_>) -> Result<Installed, Stop> {
    let (request, depth) = (workshop.request, workshop.request.depth);
    // uv only warns of an extra that a package lacks.
    let extras = if depth == Depth::Thorough { format!("[{}]", SERVER_EXTRAS.join(",")) } else { String::new() };
    let requirement = format!("{}{extras}=={}", request.package.name(), request.release.version);
    let tree = environment(workshop, &[requirement], &mut { MAX_BUILDS }).await?;
    precompile(workshop, &tree).await?;
    let (contents, extras) = contents::read(&tree, request.package);
    let can_go_deeper = depth == Depth::Quick && extras.iter().any(|extra| SERVER_EXTRAS.contains(&&**extra));
    Ok(Installed {
        failed_scripts: Vec::new(),
        contents,
        notes: Vec::new(),
        depth,
        can_go_deeper,
        ground: Ground::Runtime(workshop.runtime.clone()),
        tree,
    })
}

/// A virtual environment that holds these requirements.
async fn environment(workshop: &Workshop<'_>, requirements: &[String], builds_left: &mut u32) -> Result<Tree, Stop> {
    loop {
        let tree = workshop.new_tree()?;
        let (folder, cache) = (tree.on_shelf(), format!("{SHELF_INSIDE}/uv"));
        let script = r#"uv venv -q --relocatable --python "$0" . || exit
            [ $# = 0 ] || exec uv pip install -q --no-build --python ./bin/python -- "$@""#;
        let python = workshop.runtime.executable.display().to_string();
        let mut job =
            workshop.job(["sh", "-c", script, &python].into_iter().chain(requirements.iter().map(|one| &**one)));
        Program::Uv.lend_to(&mut job)?;
        job.mounts.push(Mount::writable(tree.shared(), SHELF_INSIDE));
        job.set(&[
            ("UV_CACHE_DIR", &cache),
            ("UV_DEFAULT_INDEX", &mirror::address()),
            ("UV_HTTP_RETRIES", "0"),
            ("UV_HTTP_TIMEOUT", "600"),
            ("UV_LINK_MODE", "hardlink"),
            ("UV_NO_CONFIG", "1"),
            ("UV_NO_WRAP", "1"),
            ("UV_PYTHON_DOWNLOADS", "never"),
        ]);
        (job.folder, job.measured) = (folder.into(), Some(cache.into()));
        let (ended, log) = workshop.fetch("uv", job).await?;
        match (ended, log.unbuilt.first()) {
            (Ok(()), _) => return Ok(tree),
            (Err(Stop::Failed(_)), Some(source)) => {
                let too_many =
                    || Stop::failed(Phase::Build, format!("it needs over {MAX_BUILDS} source distributions built"));
                *builds_left = builds_left.checked_sub(1).ok_or_else(too_many)?;
                Box::pin(build::wheel(workshop, source, builds_left)).await?;
            }
            (Err(Stop::Failed(mut failure)), None) => {
                if let Some(dependency) = outside_dependency(&failure.stderr) {
                    failure.detail = format!("it takes {dependency}, which is not the package index");
                }
                return Err(Stop::Failed(failure));
            }
            (Err(ours), _) => return Err(ours),
        }
    }
}

fn outside_dependency(uv_output: &str) -> Option<String> {
    let found = Regex::new(r"([\w.-]+) @ ([a-z+]+://[^\s`]{1,200})").ok()?.captures(uv_output)?;
    Some(format!("{} from {}", &found[1], &found[2]))
}

/// A read-only release cannot keep its own bytecode, and would compile every module at every start.
async fn precompile(workshop: &Workshop<'_>, tree: &Tree) -> Result<(), Stop> {
    let python = workshop.runtime.executable.display().to_string();
    let mut job =
        workshop.job([&python, "-I", "-S", "-c", PRECOMPILE, &tree.on_shelf(), &format!("{SHELF_INSIDE}/bytecode")]);
    job.mounts.push(Mount::writable(tree.shared(), SHELF_INSIDE));
    // Without it the release is only slower to start.
    workshop.installer.sandbox.run(&job).await?;
    Ok(())
}
