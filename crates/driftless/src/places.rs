//! Where driftless keeps its files.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

pub fn data_folder() -> anyhow::Result<PathBuf> {
    Ok(dirs::data_dir().context("there is no home folder; set XDG_DATA_HOME")?.join("driftless"))
}

pub fn cache_folder() -> PathBuf {
    let named = std::env::var_os("DRIFTLESS_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("driftless"))
}

/// The key of profile hashes. It is kept out of the database, so that a copy of that cannot be used to guess a token.
pub fn profile_key() -> anyhow::Result<[u8; 32]> {
    let folder = data_folder()?;
    let path = folder.join("profile.key");
    if !path.exists() {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| anyhow::anyhow!("no source of randomness: {error}"))?;
        let made = std::fs::create_dir_all(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder));
        let mut file = made.with_context(|| format!("cannot write to {}", folder.display()))?;
        file.write_all(&key)?;
        // If another process was first, its key is the one.
        let _ = file.persist_noclobber(&path);
    }
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    bytes
        .try_into()
        .ok()
        .with_context(|| format!("{} is damaged; remove it to start new private histories", path.display()))
}
