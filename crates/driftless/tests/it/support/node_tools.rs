//! Other people's programs that need a newer Node than the machine may have.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Ran;

/// The folder that has `node/` and `node_modules/`.
pub fn node_tool(name: &str, node: &str, package: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if std::fs::read_to_string(folder.join("installed")).ok().as_deref() != Some(package) {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", node, "--prefix"]);
        Ran::of(micromamba.arg(folder.join("node"))).exits(0);
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-package-lock", package, "--prefix"]);
        Ran::of(npm.arg(&folder)).exits(0);
        std::fs::write(folder.join("installed"), package).unwrap();
    }
    folder
}
