//! A folder of untrusted files: read without leaving it, and removed when dropped.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftless_sandbox::Sandbox;

use crate::cache::{SHARED, Shelf, TREES};

/// Where installers see the shared part of the shelf. Hard links need the cache and the tree on one mount.
pub(crate) const SHELF_INSIDE: &str = "/shelf";
/// Where package code sees its tree. It is the same for every release, since a path can end up in a schema.
pub(crate) const TREE_INSIDE: &str = "/app";

const MAX_TEXT_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(crate) struct Tree {
    pub folder: PathBuf,
    shelf: Arc<Shelf>,
}

impl Tree {
    pub fn new(shelf: &Arc<Shelf>, sandbox: &Sandbox) -> io::Result<Self> {
        for folder in [SHARED, TREES] {
            sandbox.make_folder(&shelf.folder.join(folder))?;
        }
        let folder = tempfile::Builder::new().prefix("tree").tempdir_in(shelf.folder.join(TREES))?.keep();
        sandbox.make_folder(&folder)?;
        Ok(Self { folder: folder.canonicalize()?, shelf: shelf.clone() })
    }

    /// A tree that only driftless itself writes to.
    pub fn unshared(shelf: &Arc<Shelf>) -> io::Result<Self> {
        fs::create_dir_all(shelf.folder.join(TREES))?;
        let folder = tempfile::Builder::new().prefix("tree").tempdir_in(shelf.folder.join(TREES))?.keep();
        fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
        Ok(Self { folder: folder.canonicalize()?, shelf: shelf.clone() })
    }

    /// The file's path on the host, if it is WebAssembly.
    pub fn module(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.within(&path).filter(|_| self.start_of(&path, 4).as_deref() == Some("\0asm"))
    }

    pub fn shared(&self) -> PathBuf {
        self.shelf.folder.join(SHARED)
    }

    /// The tree as an installer that has the shelf mounted sees it.
    pub fn on_shelf(&self) -> String {
        format!("{SHELF_INSIDE}/trees/{}", self.folder.file_name().unwrap_or_default().display())
    }

    /// None for a path that leads out of the tree, as a link in an archive can.
    fn within(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.folder.join(path).canonicalize().ok().filter(|path| path.starts_with(&self.folder))
    }

    pub fn open(&self, path: impl AsRef<Path>) -> Option<File> {
        File::open(self.within(path).filter(|path| path.is_file())?).ok()
    }

    pub fn remove_file(&self, path: &str) -> io::Result<()> {
        self.within(path).map_or(Ok(()), fs::remove_file)
    }

    pub fn start_of(&self, path: impl AsRef<Path>, most_bytes: u64) -> Option<String> {
        let mut bytes = Vec::new();
        self.open(path)?.take(most_bytes).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    pub fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        self.start_of(path, MAX_TEXT_BYTES)
    }

    pub fn json(&self, path: impl AsRef<Path>) -> Option<serde_json::Value> {
        serde_json::from_str(&self.text(path)?).ok()
    }

    /// Sorted, and without symbolic links.
    pub fn names_in(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let entries = self.within(folder).and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        let mut names: Vec<String> = real.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Err(error) = remove_folder(&self.folder) {
            tracing::warn!("cannot remove {}: {error}", self.folder.display());
        }
    }
}

/// Also removes folders that a build has shut.
pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let mut shut = vec![folder.to_owned()];
            while let Some(folder) = shut.pop() {
                fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
                let entries = fs::read_dir(folder)?.flatten();
                shut.extend(
                    entries.filter(|one| one.file_type().is_ok_and(|kind| kind.is_dir())).map(|one| one.path()),
                );
            }
            fs::remove_dir_all(folder)
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        done => done,
    }
}
