//! The package cache: one shelf for each scanned package, so that nothing which one writes is read by another.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use driftless_contract::Hash;

use crate::tree::remove_folder;

/// The part of a shelf that installers may write to.
pub(crate) const SHARED: &str = "shared";
/// Installed releases, each removed after use.
pub(crate) const TREES: &str = "shared/trees";

#[derive(Debug, Clone)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

/// While this is held, no process prunes the shelf.
#[derive(Debug)]
pub(crate) struct Shelf {
    pub folder: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn new(folder: &Path, most_bytes: u64) -> io::Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)?, most_bytes })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Blocks while the shelf is being pruned.
    pub(crate) fn shelf(&self, identity: &str) -> io::Result<Shelf> {
        let name = Hash::of_bytes(identity.as_bytes()).as_str()[..32].to_owned();
        let lock = self.lock_file(&name)?;
        lock.lock_shared()?;
        lock.set_modified(SystemTime::now())?;
        let folder = self.folder.join("packages").join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        Ok(Shelf { folder, _lock: lock })
    }

    /// Lock files outlive their shelves: removing one would let two processes lock different files of one name.
    fn lock_file(&self, name: &str) -> io::Result<File> {
        let locks = self.folder.join("locks");
        DirBuilder::new().recursive(true).mode(0o700).create(&locks)?;
        File::options().create(true).append(true).open(locks.join(name))
    }

    /// Removes the shelves used longest ago until the rest fit the cap. Shelves in use are left alone.
    pub fn prune(&self) -> io::Result<()> {
        let Ok(entries) = fs::read_dir(self.folder.join("packages")) else { return Ok(()) };
        let mut idle = Vec::new();
        for entry in entries {
            let (name, folder) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
            let lock = self.lock_file(&name)?;
            if lock.try_lock().is_ok() && folder.exists() {
                let used = lock.metadata()?.modified()?;
                idle.push((used, size_since(&folder, used)?, name, folder));
            }
        }
        idle.sort();
        let mut total: u64 = idle.iter().map(|(_, bytes, ..)| bytes).sum();
        for (_, bytes, name, folder) in idle {
            let lock = self.lock_file(&name)?;
            if total > self.most_bytes && lock.try_lock().is_ok() {
                remove_folder(&folder)?;
                total -= bytes;
            }
        }
        Ok(())
    }
}

/// Measures a shelf once after each use, and then clears away what a killed process left on it.
fn size_since(folder: &Path, used: SystemTime) -> io::Result<u64> {
    let record = folder.join("size");
    let is_current = record.metadata().and_then(|record| record.modified()).is_ok_and(|measured| measured > used);
    if let Some(bytes) = fs::read_to_string(&record).ok().filter(|_| is_current).and_then(|text| text.parse().ok()) {
        return Ok(bytes);
    }
    remove_folder(&folder.join(TREES))?;
    let files = walkdir::WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    let bytes: u64 = files.map(|file| file.blocks() * 512).sum();
    // On a full disk the record cannot be written, which is when pruning matters most.
    let _ = fs::write(record, bytes.to_string());
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_idle_shelves_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path(), 150_000).unwrap();
        let fill = |name: &str, age: u64| {
            let shelf = cache.shelf(name).unwrap();
            fs::write(shelf.folder.join("file"), vec![1; 100_000]).unwrap();
            shelf._lock.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
            shelf
        };
        let in_use = fill("in use", 30);
        let (old, new) = (fill("old", 20).folder, fill("new", 10).folder);
        cache.prune().unwrap();
        assert_eq!([in_use.folder.exists(), old.exists(), new.exists()], [true, false, true]);
    }
}
