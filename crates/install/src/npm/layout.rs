//! Which package is in which folder. bun nests some deeper than npm does, and those are moved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use driftless_sandbox::Mount;

use super::contents::package_folders;
use crate::InstallError;
use crate::attempt::InstallAttempt;
use crate::tree::{TREE_MOUNT, Tree};

/// The name and version of the package in each folder.
pub(super) type Layout = BTreeMap<PathBuf, (String, String)>;

/// Takes pairs of folders. It runs in the sandbox, since a package has a say in the paths.
const MOVE_EACH: &str = r#"while [ $# != 0 ]; do mkdir -p -- "${2%/*}" && mv -T -- "$1" "$2" || exit; shift 2; done"#;
const MAX_MOVES: usize = 100;

/// Returns whether the tree then has that layout.
pub(super) async fn rearrange(
    attempt: &InstallAttempt<'_>,
    tree: &Tree,
    planned: &Layout,
) -> Result<bool, InstallError> {
    let Some(installed) = layout_of(tree) else { return Ok(false) };
    let Some(moves) = moves_between(&installed, planned) else { return Ok(false) };
    if moves.is_empty() {
        return Ok(true);
    }
    if moves.len() > MAX_MOVES || moves.iter().any(|(from, _)| has_executables(tree, from)) {
        return Ok(false);
    }
    let mut job = attempt.job(["sh", "-c", MOVE_EACH, "sh"]);
    job.command.extend(moves.iter().flat_map(|(from, to)| [from, to]).map(|folder| folder.display().to_string()));
    job.mounts.push(Mount::writable(&tree.folder, TREE_MOUNT));
    job.folder = TREE_MOUNT.into();
    attempt.sandbox.run(&job).await?;
    Ok(layout_of(tree).as_ref() == Some(planned))
}

fn layout_of(tree: &Tree) -> Option<Layout> {
    let mut layout = Layout::new();
    for folder in package_folders(tree) {
        let manifest = tree.json(folder.join("package.json"))?;
        let (name, version) = manifest["name"].as_str().zip(manifest["version"].as_str())?;
        layout.insert(folder, (name.to_owned(), version.to_owned()));
    }
    Some(layout)
}

/// The links to them would be left behind.
fn has_executables(tree: &Tree, folder: &Path) -> bool {
    let manifest = tree.json(folder.join("package.json")).unwrap_or_default();
    !manifest["bin"].is_null() || !manifest["directories"]["bin"].is_null()
}

/// None unless both have the same packages, as often.
fn moves_between<'a>(installed: &'a Layout, planned: &'a Layout) -> Option<Vec<(&'a Path, &'a Path)>> {
    let mut misplaced = entries_only_in(installed, planned);
    let mut moves = Vec::new();
    for (to, wanted) in entries_only_in(planned, installed) {
        let position = misplaced.iter().position(|(_, package)| *package == wanted)?;
        let (from, _) = misplaced.remove(position);
        moves.push((from, to));
    }
    misplaced.is_empty().then_some(moves)
}

fn entries_only_in<'a>(layout: &'a Layout, other: &Layout) -> Vec<(&'a Path, &'a (String, String))> {
    let entries = layout.iter().filter(|(folder, package)| other.get(*folder) != Some(package));
    entries.map(|(folder, package)| (folder.as_path(), package)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a folder and a version, as `a/b@1`.
    fn layout(words: &str) -> Layout {
        let entry = |word: &str| {
            let (folder, version) = word.split_once('@').unwrap();
            (folder.into(), (folder.rsplit('/').next().unwrap().to_owned(), version.to_owned()))
        };
        words.split(' ').map(entry).collect()
    }

    #[test]
    fn only_the_same_packages_in_other_folders_are_moved() {
        let installed = layout("a@1 a/b@1 a/b/c@1 c@2");
        assert_eq!(moves_between(&installed, &installed), Some(Vec::new()));
        let shallower = layout("a@1 a/b@1 a/c@1 c@2");
        assert_eq!(moves_between(&installed, &shallower), Some(vec![(Path::new("a/b/c"), Path::new("a/c"))]));
        for other in ["a@1 a/b@1 a/c@3 c@2", "a@1 a/b@1 c@2", "a@1 a/b@1 a/b/c@1 a/c@1 c@2"] {
            assert_eq!(moves_between(&installed, &layout(other)), None, "{other}");
        }
    }
}
