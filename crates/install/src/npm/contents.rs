//! Reads what npm or bun has installed.

use std::path::{Component, Path, PathBuf};

use driftless_contract::{Ecosystem, Package};
use serde_json::Value;

use crate::tree::{TREE_MOUNT, Tree};
use crate::{Contents, Executable, Program};

pub(super) fn read(tree: &Tree, package: &Package) -> Contents {
    let mut contents = Contents::default();
    let mut pending = vec![PathBuf::from("node_modules")];
    while let Some(folder) = pending.pop() {
        for name in tree.names_in(&folder).iter().filter(|name| !name.starts_with('.')) {
            let path = folder.join(name);
            if name.starts_with('@') {
                pending.push(path);
            } else {
                record_package(tree, &path, &mut contents);
                pending.push(path.join("node_modules"));
            }
        }
    }
    contents.with_install_scripts.sort_by_key(|name| (name == package.name(), name.clone()));
    contents.with_install_scripts.dedup();

    let root = Path::new("node_modules").join(package.name());
    let readme = tree.names_in(&root).into_iter().find(|name| name.to_lowercase().starts_with("readme"));
    contents.readme = readme.and_then(|name| tree.text(root.join(name))).unwrap_or_default();
    contents.server_json = tree.json(root.join("server.json"));
    contents.executables = executables(tree, &root, package);
    contents
}

fn record_package(tree: &Tree, folder: &Path, contents: &mut Contents) {
    let Some(manifest) = tree.json(folder.join("package.json")) else { return };
    let Some(name) = manifest["name"].as_str() else { return };
    let Some(version) = manifest["version"].as_str() else { return };
    if Package::new(Ecosystem::Npm, name).is_err() {
        return;
    }
    contents.dependencies.entry(name.into()).or_default().insert(version.chars().take(100).collect());
    let has_script = ["preinstall", "install", "postinstall"].iter().any(|hook| manifest["scripts"][hook].is_string());
    if has_script || tree.open(folder.join("binding.gyp")).is_some() {
        contents.with_install_scripts.push(name.into());
    }
}

fn executables(tree: &Tree, root: &Path, package: &Package) -> Vec<Executable> {
    let mut executables = Vec::new();
    for (name, file) in executable_files(tree, root, package) {
        let parts = Path::new(&file).components().filter(|part| matches!(part, Component::Normal(_)));
        let file = root.join(parts.collect::<PathBuf>());
        let mut command = interpreter(&tree.read_start(&file, 256).unwrap_or_default());
        command.push(Path::new(TREE_MOUNT).join(file).display().to_string());
        executables.push(Executable { name, command });
    }
    executables
}

/// Each executable's name and file.
/// With no `bin`, the server can only be the main module, or else a WASI command at the top of the package.
fn executable_files(tree: &Tree, root: &Path, package: &Package) -> Vec<(String, String)> {
    let manifest = tree.json(root.join("package.json")).unwrap_or_default();
    let mut files: Vec<(String, String)> = match &manifest["bin"] {
        Value::String(file) => vec![(package.short_name().into(), file.clone())],
        Value::Object(all) => {
            all.iter().filter_map(|(name, file)| Some((name.clone(), file.as_str()?.into()))).collect()
        }
        _ => Vec::new(),
    };
    if files.is_empty()
        && let Some(folder) = manifest["directories"]["bin"].as_str()
    {
        files.extend(tree.names_in(root.join(folder)).iter().map(|name| (name.clone(), format!("{folder}/{name}"))));
    }
    if files.is_empty()
        && let Some(main) = manifest["main"].as_str()
    {
        files.push((package.short_name().into(), main.into()));
    }
    if files.is_empty() {
        let modules = tree.names_in(root).into_iter().filter(|name| name.ends_with(".wasm"));
        files.extend(modules.map(|name| (name.clone(), name)));
    }
    files
}

/// Naming the interpreter also starts scripts whose first line is missing, ends in CRLF, or names their author's path.
fn interpreter(start: &str) -> Vec<String> {
    if start.starts_with("\x7fELF") || start.starts_with("\0asm") {
        return Vec::new();
    }
    let line = start.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("node");
    let words = line
        .split_whitespace()
        .skip_while(|word| word.ends_with("/env") || word.starts_with('-') || word.contains('='));
    let mut words: Vec<String> = words.map(str::to_owned).collect();
    match words.first().and_then(|program| program.rsplit('/').next()) {
        Some("bun") if Program::Bun.path().is_none() => words = vec!["node".into()],
        Some(program) => words[0] = program.into(),
        None => words.push("node".into()),
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interpreter_comes_from_the_first_line() {
        assert_eq!(interpreter("#!/usr/bin/env node\r\nrun()"), ["node"]);
        assert_eq!(interpreter("#!/usr/bin/env -S A=1 node --no-warnings\n"), ["node", "--no-warnings"]);
        assert_eq!(interpreter("#!/home/me/bin/node\n"), ["node"]);
        assert_eq!(interpreter("run()"), ["node"]);
        assert_eq!(interpreter("#!/bin/sh\n"), ["sh"]);
        assert!(interpreter("\x7fELF").is_empty());
    }
}
