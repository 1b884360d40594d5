//! The key of profile hashes. It is kept out of the database, so that a copy of that cannot be used to guess a token.

use std::io::Write;
use std::path::Path;

type Key = [u8; 32];

pub(super) fn read_or_create(data_folder: Option<&Path>) -> Result<Key, String> {
    let folder = data_folder.ok_or("there is no home folder; set XDG_DATA_HOME")?;
    let path = folder.join("profile.key");
    if !path.exists() {
        create(folder, &path).map_err(|error| format!("cannot write to {}: {error}", folder.display()))?;
    }
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    bytes.try_into().map_err(|_| format!("{} is damaged; remove it to start new private histories", path.display()))
}

fn create(folder: &Path, path: &Path) -> std::io::Result<()> {
    let mut key = Key::default();
    getrandom::fill(&mut key).map_err(std::io::Error::other)?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&key)?;
    // If another process was first, its key is the one.
    let _ = file.persist_noclobber(path);
    Ok(())
}
