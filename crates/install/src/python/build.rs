//! Builds a wheel from a source distribution, offline and on a private copy.

use std::path::Path;

use driftless_contract::Phase;
use driftless_contract::text::shortened;
use driftless_sandbox::{Job, Mount};
use serde::Deserialize;

use super::environment;
use crate::error::Stop;
use crate::installer::Workshop;
use crate::mirror::Source;
use crate::tree::{TREE_INSIDE, Tree};

const BUILD_WHEEL: &str = include_str!("build_wheel.py");
const WORK_INSIDE: &str = "/build";

/// The defaults are what PEP 517 assumes of a project that does not say.
#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct BuildSystem {
    requires: Vec<String>,
    build_backend: String,
    backend_path: Vec<String>,
}

impl Default for BuildSystem {
    fn default() -> Self {
        let build_backend = "setuptools.build_meta:__legacy__".into();
        Self { requires: vec!["setuptools>=40.8.0".into()], build_backend, backend_path: Vec::new() }
    }
}

pub(super) async fn wheel(workshop: &Workshop<'_>, source: &Source, builds_left: &mut u32) -> Result<(), Stop> {
    let work = workshop.new_tree()?;
    let what = format!("the build of {}", source.name);
    let project = unpack(workshop, source, &work, &what).await?;
    let settings = work.text(format!("{project}/pyproject.toml")).and_then(|text| text.parse::<toml::Table>().ok());
    let system = settings.and_then(|mut settings| settings.remove("build-system")?.try_into().ok());
    let system: BuildSystem = system.unwrap_or_default();

    let hook = |tools: &Tree, hook: &str| {
        let (python, output) = (format!("{TREE_INSIDE}/bin/python"), format!("{WORK_INSIDE}/{hook}"));
        let command = [&python, "-I", "-c", BUILD_WHEEL, hook, &output, &system.build_backend];
        let mut job =
            work_job(workshop, &work, command.into_iter().chain(system.backend_path.iter().map(|path| &**path)));
        job.mounts.push(Mount::read_only(&tools.folder, TREE_INSIDE));
        job.path.insert(0, format!("{TREE_INSIDE}/bin").into());
        job.folder = Path::new(WORK_INSIDE).join(&project);
        job
    };
    let mut requirements = from_index(system.requires.clone(), source)?;
    let mut tools = environment(workshop, &requirements, builds_left).await?;
    workshop.build(&what, &hook(&tools, "requires")).await?;
    let more: Vec<String> =
        work.json("requires").and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default();
    if !more.is_empty() {
        requirements.extend(from_index(more, source)?);
        tools = environment(workshop, &requirements, builds_left).await?;
    }
    workshop.build(&what, &hook(&tools, "wheel")).await?;

    let built = work.names_in("wheel").into_iter().find(|name| name.ends_with(".whl"));
    let built = built.and_then(|name| work.open(Path::new("wheel").join(name)));
    let mut built = built.ok_or_else(|| Stop::failed(Phase::Build, format!("{what} gave no wheel")))?;
    let mut copy = tempfile::NamedTempFile::new_in(&workshop.shelf.folder)?;
    std::io::copy(&mut built, &mut copy)?;
    copy.persist(&source.wheel).map_err(|error| error.error)?;
    Ok(())
}

/// Returns the project's folder within the tree. An archive that tries to leave it meets only the sandbox's walls.
async fn unpack(workshop: &Workshop<'_>, source: &Source, work: &Tree, what: &str) -> Result<String, Stop> {
    const UNPACK: &str = "import shutil, sys; shutil.unpack_archive(sys.argv[1], 'source')";
    let copy = work.folder.join(&source.name);
    std::fs::copy(&source.archive, &copy)?;
    std::fs::set_permissions(copy, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    let python = workshop.runtime.executable.display().to_string();
    workshop.build(what, &work_job(workshop, work, [&python, "-I", "-c", UNPACK, &source.name])).await?;
    Ok(match &work.names_in("source")[..] {
        [only] if work.open(Path::new("source").join(only)).is_none() => format!("source/{only}"),
        _ => "source".into(),
    })
}

fn work_job<'a>(workshop: &Workshop<'_>, work: &Tree, command: impl IntoIterator<Item = &'a str>) -> Job {
    let mut job = workshop.job(command);
    job.mounts.push(Mount::writable(&work.folder, WORK_INSIDE));
    (job.folder, job.measured) = (WORK_INSIDE.into(), Some(WORK_INSIDE.into()));
    job
}

/// These become arguments of uv, where a path or an option would mean more than a name on the index.
fn from_index(requirements: Vec<String>, source: &Source) -> Result<Vec<String>, Stop> {
    let is_named = |requirement: &&String| {
        let before_marker = requirement.split(';').next().unwrap_or_default().trim();
        requirement.len() <= 500
            && requirement.starts_with(|c: char| c.is_ascii_alphanumeric())
            && before_marker.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[],<>=!~*+() ".contains(c))
            && ![".whl", ".zip", ".gz", ".tar"].iter().any(|ending| before_marker.ends_with(ending))
    };
    match requirements.iter().find(|requirement| !is_named(requirement)) {
        Some(other) => {
            let detail =
                format!("{} needs {} to build, which is not the package index", source.name, shortened(other, 200));
            Err(Stop::failed(Phase::Build, detail))
        }
        None => Ok(requirements),
    }
}
