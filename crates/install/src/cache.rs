//! The cache: one folder for each scanned package, so that nothing which one writes is read by another.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use driftless_contract::Hash;

use crate::remove::remove_folder;

/// The part of a package's cache that installers may write to.
pub(crate) const SHARED_FOLDER: &str = "shared";
/// Installed releases, each removed after use.
pub(crate) const TREES_FOLDER: &str = "shared/trees";

#[derive(Debug, Clone)]
pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// One package's part of the cache. While this is held, no process prunes it.
#[derive(Debug)]
pub(crate) struct PackageCache {
    pub folder: PathBuf,
    _lock: File,
}

/// A package's cache that no process holds. It sorts by last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IdlePackage {
    last_used: SystemTime,
    bytes: u64,
    name: String,
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: &Path, max_bytes: u64) -> io::Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)?, max_bytes })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Waits while the package's cache is being pruned.
    pub(crate) async fn open_package(&self, identity: String) -> io::Result<Arc<PackageCache>> {
        let cache = self.clone();
        let opened = tokio::task::spawn_blocking(move || cache.open_package_blocking(&identity)).await;
        opened.map_err(io::Error::other)?.map(Arc::new)
    }

    fn open_package_blocking(&self, identity: &str) -> io::Result<PackageCache> {
        let name = Hash::of_bytes(identity.as_bytes()).as_str()[..32].to_owned();
        let lock = self.lock_file(&name)?;
        lock.lock_shared()?;
        lock.set_modified(SystemTime::now())?;
        let folder = self.folder.join("packages").join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        Ok(PackageCache { folder, _lock: lock })
    }

    /// Lock files outlive their folders: removing one would let two processes lock different files of one name.
    fn lock_file(&self, name: &str) -> io::Result<File> {
        let locks = self.folder.join("locks");
        DirBuilder::new().recursive(true).mode(0o700).create(&locks)?;
        File::options().create(true).append(true).open(locks.join(name))
    }

    /// Removes the least recently used packages until the rest fit the cap. Packages in use are left alone.
    pub fn prune(&self) -> io::Result<()> {
        let mut idle = self.idle_packages()?;
        idle.sort();
        let mut total_bytes: u64 = idle.iter().map(|package| package.bytes).sum();
        for package in idle {
            let lock = self.lock_file(&package.name)?;
            if total_bytes > self.max_bytes && lock.try_lock().is_ok() {
                remove_folder(&package.folder)?;
                total_bytes -= package.bytes;
            }
        }
        Ok(())
    }

    fn idle_packages(&self) -> io::Result<Vec<IdlePackage>> {
        let Ok(entries) = fs::read_dir(self.folder.join("packages")) else { return Ok(Vec::new()) };
        let mut idle = Vec::new();
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let folder = entry.path();
            let lock = self.lock_file(&name)?;
            if lock.try_lock().is_ok() && folder.exists() {
                let last_used = lock.metadata()?.modified()?;
                let bytes = clean_and_measure(&folder, last_used)?;
                idle.push(IdlePackage { last_used, bytes, name, folder });
            }
        }
        Ok(idle)
    }
}

/// Once after each use, removes the trees that a killed process left, and measures the rest.
fn clean_and_measure(folder: &Path, last_used: SystemTime) -> io::Result<u64> {
    let record = folder.join("size");
    if let Some(bytes) = recorded_size(&record, last_used) {
        return Ok(bytes);
    }
    remove_folder(&folder.join(TREES_FOLDER))?;
    let files = walkdir::WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    let bytes: u64 = files.map(|file| file.blocks() * 512).sum();
    // On a full disk the record cannot be written, which is when pruning matters most.
    let _ = fs::write(record, bytes.to_string());
    Ok(bytes)
}

/// None unless the record was written after the last use.
fn recorded_size(record: &Path, last_used: SystemTime) -> Option<u64> {
    let measured = record.metadata().ok()?.modified().ok()?;
    if measured <= last_used {
        return None;
    }
    fs::read_to_string(record).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_idle_packages_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path(), 150_000).unwrap();
        let fill = |name: &str, age: u64| {
            let package = cache.open_package_blocking(name).unwrap();
            fs::write(package.folder.join("file"), vec![1; 100_000]).unwrap();
            package._lock.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
            package
        };
        let in_use = fill("in use", 30);
        let (old, new) = (fill("old", 20).folder, fill("new", 10).folder);
        cache.prune().unwrap();
        assert_eq!([in_use.folder.exists(), old.exists(), new.exists()], [true, false, true]);
    }
}
