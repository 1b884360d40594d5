//! Finds the installers. Each is mounted alone, so it must be the program itself and not a version manager's shim.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use driftless_sandbox::{Job, Mount};

use crate::InstallError;

const TOOLS_MOUNT: &str = "/opt/tools";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Bun,
    Uv,
}

static BUN: LazyLock<Option<PathBuf>> = LazyLock::new(|| find("bun", &["--print", "process.execPath"]));
static UV: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| find("uv", &["run", "--no-project", "--offline", "printenv", "UV"]));

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bun => "bun",
            Self::Uv => "uv",
        }
    }

    pub fn path(self) -> Option<&'static Path> {
        match self {
            Self::Bun => BUN.as_deref(),
            Self::Uv => UV.as_deref(),
        }
    }

    /// Puts the program on the job's `PATH`.
    pub(crate) fn expose_to(self, job: &mut Job) -> Result<(), InstallError> {
        let path = self.path().ok_or(InstallError::Missing(self.name()))?;
        job.mounts.push(Mount::read_only(path, Path::new(TOOLS_MOUNT).join(self.name())));
        job.path.push(TOOLS_MOUNT.into());
        Ok(())
    }
}

/// `self_path_arguments` make the program print its own path, for when only a shim is on `PATH`.
fn find(name: &str, self_path_arguments: &[&str]) -> Option<PathBuf> {
    let real_binary = |path: PathBuf| path.canonicalize().ok().filter(|path| is_binary_named(path, name));
    if let Some(path) = which::which_all(name).ok()?.find_map(real_binary) {
        return Some(path);
    }
    let output = Command::new(name).args(self_path_arguments).current_dir("/").stdin(Stdio::null()).output().ok()?;
    let printed = String::from_utf8(output.stdout).ok()?;
    real_binary(PathBuf::from(printed.trim()))
}

fn is_binary_named(path: &Path, name: &str) -> bool {
    let mut magic = [0; 4];
    path.file_stem().is_some_and(|stem| stem == name)
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}
