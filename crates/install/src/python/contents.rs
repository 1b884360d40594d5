//! Reads what uv has installed.

use std::path::{Path, PathBuf};

use driftless_contract::{Ecosystem, Package};

use crate::tree::{TREE_MOUNT, Tree};
use crate::{Contents, Executable};

/// Also returns the extras that the package offers.
pub(super) fn read(tree: &Tree, package: &Package) -> (Contents, Vec<String>) {
    let mut contents = Contents::default();
    let mut extras = Vec::new();
    let site = site_packages(tree);
    for folder in tree.names_in(&site) {
        let Some(stem) = folder.strip_suffix(".dist-info") else { continue };
        let Some((name, version)) = stem.rsplit_once('-') else { continue };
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

fn site_packages(tree: &Tree) -> PathBuf {
    match tree.names_in("lib").first() {
        Some(python) => Path::new("lib").join(python).join("site-packages"),
        None => PathBuf::new(),
    }
}

/// The package's scripts, and then its modules that can be run.
fn executables(files: &[&str]) -> Vec<Executable> {
    let scripts = files.iter().copied().filter_map(script);
    let modules = files.iter().copied().filter_map(runnable_module);
    scripts.chain(modules).collect()
}

fn script(file: &str) -> Option<Executable> {
    let name = file.strip_prefix("../../../bin/").filter(|name| !name.contains('/'))?;
    Some(Executable { name: name.into(), command: vec![format!("{TREE_MOUNT}/bin/{name}")] })
}

fn runnable_module(file: &str) -> Option<Executable> {
    let path = match file.strip_suffix("/__main__.py") {
        Some(package) => package,
        None => file.strip_suffix(".py").filter(|path| path.ends_with("server"))?,
    };
    let module = path.replace('/', ".");
    if module.matches('.').count() > 1 {
        return None;
    }
    let command = vec![format!("{TREE_MOUNT}/bin/python"), "-m".into(), module.clone()];
    Some(Executable { name: format!("python -m {module}"), command })
}
