//! Reads what uv has installed.

use std::path::{Path, PathBuf};

use driftless_contract::{Ecosystem, Package};

use crate::tree::{TREE_INSIDE, Tree};
use crate::{Contents, Executable};

/// Also returns the extras that the package offers.
pub(super) fn read(tree: &Tree, package: &Package) -> (Contents, Vec<String>) {
    let (mut contents, mut extras) = (Contents::default(), Vec::new());
    let site = |python: String| Path::new("lib").join(python).join("site-packages");
    let site: PathBuf = tree.names_in("lib").into_iter().map(site).next().unwrap_or_default();
    for folder in tree.names_in(&site) {
        let Some((name, version)) = folder.strip_suffix(".dist-info").and_then(|stem| stem.rsplit_once('-')) else {
            continue;
        };
        let Ok(installed) = Package::new(Ecosystem::Pypi, name) else { continue };
        contents.dependencies.entry(installed.name().into()).or_default().insert(version.into());
        if installed == *package {
            let text = |file: &str| tree.text(site.join(&folder).join(file)).unwrap_or_default();
            let record = text("RECORD");
            let files: Vec<&str> = record.lines().filter_map(|line| line.split(',').next()).collect();
            contents.executables = executables(&files);
            let server_json = files.iter().find(|file| file.ends_with("/server.json"));
            contents.server_json = server_json.and_then(|file| tree.json(site.join(file)));
            contents.readme = text("METADATA");
            let offered = contents.readme.lines().filter_map(|line| line.strip_prefix("Provides-Extra:"));
            extras = offered.map(|extra| extra.trim().to_owned()).collect();
        }
    }
    (contents, extras)
}

/// The package's scripts, and then its modules that can be run.
fn executables(files: &[&str]) -> Vec<Executable> {
    let script = |file: &&str| {
        let name = file.strip_prefix("../../../bin/").filter(|name| !name.contains('/'))?;
        Some(Executable { name: name.into(), command: vec![format!("{TREE_INSIDE}/bin/{name}")] })
    };
    let module = |file: &&str| {
        let path = file
            .strip_suffix("/__main__.py")
            .or_else(|| file.strip_suffix(".py").filter(|path| path.ends_with("server")))?;
        let module = Some(path.replace('/', ".")).filter(|module| module.matches('.').count() <= 1)?;
        let command = vec![format!("{TREE_INSIDE}/bin/python"), "-m".into(), module.clone()];
        Some(Executable { name: format!("python -m {module}"), command })
    };
    files.iter().filter_map(script).chain(files.iter().filter_map(module)).collect()
}
