//! The indexes of the user's own uv or pip configuration.

use std::path::Path;

use driftless_net::Client;
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::command::stdout_of;
use crate::fetch::{Fetcher, directory_url};
use crate::{ProjectSettings, SourceError};

pub(super) struct Config {
    pub default: Url,
    pub extras: Vec<Url>,
    pub fetcher: Fetcher,
}

pub(super) async fn read(project: &ProjectSettings) -> Result<Config, SourceError> {
    let failed = |cause: String| SourceError::Configuration { tool: "uv", cause };
    let folder = project.folder_to_ask_in();
    // pip is the slowest to answer, so it is asked before we know whether it has a say.
    let of_pip = AbortOnDropHandle::new(tokio::spawn(pip_index()));
    let (configured, built_in) = tokio::try_join!(uv_indexes(folder, true), uv_indexes(Path::new("/"), false))?;
    let mut default = addresses(&configured, "--index-url").next();
    if configured == built_in {
        default = of_pip.await.ok().flatten().or(default);
    }
    let mut default = default.ok_or_else(|| failed("its index is not an http(s) address".into()))?;
    let mut extras: Vec<Url> = addresses(&configured, "--extra-index-url").collect();

    let client = Client::open().map_err(|error| failed(error.to_string()))?;
    let mut fetcher = Fetcher { client, credentials: Vec::new(), setting: "your uv or pip configuration" };
    for extra in &mut extras {
        fetcher.take_credentials(extra);
    }
    fetcher.take_credentials(&mut default);
    Ok(Config { default, extras, fetcher })
}

async fn uv_indexes(folder: &Path, reads_user_config: bool) -> Result<String, SourceError> {
    let mut uv = Command::new("uv");
    // Without `--system`, uv would run the Python of a `.venv` that the project has brought.
    uv.args(["pip", "compile", "-", "--emit-index-url", "--no-header", "--offline", "--system"]).current_dir(folder);
    if !reads_user_config {
        uv.arg("--no-config");
        for name in ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CONFIG_FILE"] {
            uv.env_remove(name);
        }
    }
    stdout_of("uv", &mut uv).await
}

fn addresses<'a>(printed: &'a str, option: &'a str) -> impl Iterator<Item = Url> + 'a {
    printed.lines().filter_map(move |line| directory_url(line.strip_prefix(option)?))
}

/// uv does not read pip's configuration, but someone who set only that one means it for both.
async fn pip_index() -> Option<Url> {
    if let Ok(address) = std::env::var("PIP_INDEX_URL") {
        return directory_url(&address);
    }
    let mut pip = Command::new("python3");
    pip.args(["-I", "-m", "pip", "config", "list"]).current_dir("/");
    let printed = stdout_of("pip", &mut pip).await.ok()?;
    printed.lines().rev().find_map(|line| {
        let (_, quoted) = line.split_once(".index-url=")?;
        directory_url(quoted.trim_matches('\''))
    })
}
