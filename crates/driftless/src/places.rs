//! Where driftless keeps its files.

use std::path::PathBuf;

use anyhow::Context;
use driftless_clients::Places;

pub fn data_folder() -> anyhow::Result<PathBuf> {
    Ok(dirs::data_dir().context("there is no home folder; set XDG_DATA_HOME")?.join("driftless"))
}

pub fn cache_folder() -> PathBuf {
    let named = std::env::var_os("DRIFTLESS_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("driftless"))
}

/// Where the clients' configurations and our approvals are looked for.
pub fn of_this_user() -> anyhow::Result<Places> {
    let home = dirs::home_dir().context("there is no home folder; set HOME")?;
    let folder = std::env::current_dir().context("cannot find the current folder")?;
    let config = dirs::config_dir().unwrap_or(home.join(".config"));
    Ok(Places { folder, home, config, data: data_folder()? })
}
